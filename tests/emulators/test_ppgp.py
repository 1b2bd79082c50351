import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import v3n
from tests.toys import design
from v3n.emulators.gaussian.kernels import KERNELS, gaps, separable
from v3n.emulators.gaussian.kriging import Kriging, trend_basis
from v3n.emulators.gaussian.ppgp import Posterior

REFERENCE = Path(__file__).parent.parent / "fixtures" / "robustgasp"
VARIANTS = {
    "default": {},
    "nugget": {"nugget": True},
    "linear_powexp": {"trend": "linear", "kernel": "power_exponential"},
}
pytestmark = pytest.mark.filterwarnings("ignore::v3n.V3NWarning")


def reference(variant):
    arrays = {
        file.stem: np.loadtxt(file, delimiter=",") for file in (REFERENCE / variant).glob("*.csv")
    }
    fit = json.loads((REFERENCE / variant / "fit.json").read_text())
    return v3n.Ensemble(arrays["train_theta"], arrays["train_y"]), arrays, fit


@pytest.mark.parametrize("variant", VARIANTS)
def test_predictions_at_robustgasps_ranges_are_robustgasps(variant):
    ensemble, arrays, fit = reference(variant)
    settings = VARIANTS[variant] | {"nugget": fit["nugget"], "ranges": fit["range"]}
    emulator = v3n.PPGP(**settings).fit(ensemble)
    field = emulator.predict(arrays["test_theta"])
    for ours, theirs in {
        "mean": "mean",
        "sd": "sd",
        "lower": "lower95",
        "upper": "upper95",
    }.items():
        np.testing.assert_allclose(field[ours], arrays[theirs], rtol=0, atol=1e-8)
    assert emulator.fitted.state["log_posterior"] == pytest.approx(fit["log_post"], abs=1e-6)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_search_finds_robustgasps_mode(variant):
    ensemble, arrays, fit = reference(variant)
    emulator = v3n.PPGP(**VARIANTS[variant]).fit(ensemble)
    state, free = emulator.fitted.state, ~np.array(fit["at_bound"])
    np.testing.assert_allclose(
        emulator.predict(arrays["test_theta"])["mean"], arrays["mean"], atol=1e-4
    )
    np.testing.assert_allclose(state["ranges"][free], np.array(fit["range"])[free], rtol=1e-3)
    assert state["log_posterior"] == pytest.approx(fit["log_post"], abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("cells", [3, 40])
def test_the_gradient_is_the_posteriors(kernel, cells):
    rng = np.random.default_rng(0)
    posterior = Posterior(rng.random((15, 3)), rng.normal(size=(15, cells)), kernel, "linear", True)
    x = np.array([0.3, -0.2, 0.8, -3])
    np.testing.assert_allclose(
        posterior(x)[1], approx_fprime(x, lambda x: posterior(x)[0]), rtol=1e-3
    )


def test_kriging_agrees_with_the_dense_formulas():
    rng = np.random.default_rng(1)
    theta, A = rng.random((14, 2)), rng.normal(size=(14, 30))
    joint, H = A @ A.T, trend_basis("linear", theta)
    R, k, H, h = joint[:10, :10], joint[10:, :10], H[:10], H[10:]
    kriging, inverse = Kriging(R, H), np.linalg.inv(R)
    bordered = np.block([[R, H], [H.T, np.zeros((3, 3))]])
    solution = np.linalg.solve(bordered, np.hstack([k, h]).T).T
    weights, variance = kriging.weights(k, h, np.diag(joint)[10:])
    np.testing.assert_allclose(weights, solution[:, :10])
    np.testing.assert_allclose(
        variance, np.diag(joint)[10:] - np.sum(solution * np.hstack([k, h]), axis=1)
    )
    Q = inverse - inverse @ H @ np.linalg.solve(H.T @ inverse @ H, H.T @ inverse)
    np.testing.assert_allclose(kriging.whitening().T @ kriging.whitening(), Q, atol=1e-12)


def test_ranges_are_bounded_where_the_matrix_turns_singular():
    points = design(24)
    beta = v3n.PPGP().fit(v3n.Ensemble(points, points.to_numpy())).fitted.state["beta"]
    distances = gaps(*2 * [points.to_numpy()])
    conditions = [np.linalg.cond(separable("matern52", distances, k * beta)[0]) for k in (1, 4)]
    assert conditions[0] > 1e14 > conditions[1]


def test_a_start_from_a_sample_of_cells_ends_at_the_mode_of_all():
    rng = np.random.default_rng(2)
    theta = rng.random((20, 2))
    Y = np.sin(theta @ rng.normal(0, 3, (2, 2500)))
    posterior = Posterior(theta, Y, "matern52", "constant", False)
    value, x = posterior.mode(rng)
    assert all(
        posterior(x + step)[0] < value for step in 0.003 * np.vstack([np.eye(2), -np.eye(2)])
    )


@pytest.mark.skipif("V3N_CASES_DIR" not in os.environ, reason="needs the benchmark's cases")
@pytest.mark.parametrize("case", ["uvic_gmst", "uvic_gmst_gap", "psu3dice_rcp85"])
@pytest.mark.parametrize("peer", ["RobustGaSP", "RobustGaSP-nugget"])
def test_real_ensembles_give_robustgasps_error(case, peer):
    folder = Path(os.environ["V3N_CASES_DIR"])
    train, test = (v3n.open_ensemble(folder / case / f"{part}.nc") for part in ("train", "test"))
    theirs = pd.read_csv(folder / "peers.csv", index_col=["case", "peer"])["rmspe"][case, peer]
    emulator = v3n.PPGP(nugget="nugget" in peer).fit(train)
    assert v3n.score(emulator.predict(test.parameters), test)["rmspe"] == pytest.approx(
        theirs, rel=0.03
    )
