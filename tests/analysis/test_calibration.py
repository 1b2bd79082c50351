import numpy as np
import pytest
import xarray as xr
from scipy import stats

import v3n
from tests.toys import design, quick, wave, waves
from v3n.analysis.likelihood import Likelihood, Variances
from v3n.analysis.observation_model import ObservationModel

S = np.linspace(0, 1, 30)
TRUTH = {"a": [0.4], "b": [0.6]}


def series(points, function):
    return v3n.Ensemble(points, function(*(points[name].to_numpy()[:, None] for name in points)))


def draws(result):
    return result["posterior"].to_dataset().to_dataframe()


@pytest.fixture(scope="module")
def emulator():
    return v3n.PPGP().fit(waves())


def test_the_woodbury_likelihood_is_the_dense_one():
    rng, cells = np.random.default_rng(0), (12, 9)
    bases = [np.linalg.qr(rng.normal(size=(n, 4)))[0] for n in cells]
    errors, residuals = ([rng.normal(size=(rows, n)) for n in cells] for rows in (5, 3))
    variances = [Variances(rng.random(3), rng.random((3, 4))) for _ in cells]
    ours, F = Likelihood(bases, errors)(residuals, variances), np.hstack(errors)
    for point in range(3):
        covariance = F.T @ F
        for part, U, v in zip((slice(12), slice(12, 21)), bases, variances, strict=True):
            covariance[part, part] += (
                v.white[point] * np.eye(len(U)) + U * v.discrepancy[point] @ U.T
            )
        assert ours[point] == pytest.approx(
            stats.multivariate_normal(cov=covariance).logpdf(np.hstack(residuals)[point])
        )


def test_the_reduced_model_is_the_dense_one_with_the_emulators_own_covariance():
    rough = series(design(12), lambda a, b: np.sin(5 * a + 3 * S) * np.cos(4 * b * S))
    emulator, rng = v3n.PPGP().fit(rough), np.random.default_rng(0)
    observed, uniform = rough.values[0] + 0.1, rng.random((4, 2))
    model = ObservationModel(emulator, observed, 0.05, False, None, rng)
    E, sd = (
        emulator.predictor.patterns,
        np.sqrt(np.mean(emulator.predictor.moments(model.best)[1] ** 2, axis=0)),
    )
    for value, mean in zip(
        model.log_likelihood(uniform), emulator.predictor.mean(uniform), strict=True
    ):
        covariance = np.outer(sd, sd) * (E.T @ E) + 0.05**2 * np.eye(30)
        assert value == pytest.approx(
            stats.multivariate_normal(mean, covariance).logpdf(observed), abs=1e-3
        )


def test_a_linear_simulator_gives_the_conjugate_posterior():
    G, rng = np.column_stack([np.ones(30), S]), np.random.default_rng(0)
    observed = G @ [0.4, 0.6] + rng.normal(0, 0.1, 30)
    emulator = v3n.PPGP().fit(series(design(30), lambda a, b: a + b * S - 0.5))
    priors = {"a": stats.norm(0.5, 0.05), "b": stats.norm(0.5, 0.1)}
    result = v3n.calibrate(
        emulator, observed - 0.5, error=0.1, discrepancy=False, priors=priors, ess=2000
    )
    precision = np.diag([0.05**-2, 0.1**-2])
    covariance = np.linalg.inv(G.T @ G / 0.01 + precision)
    mean = covariance @ (G.T @ observed / 0.01 + precision @ [0.5, 0.5])
    assert (np.abs(draws(result).mean() - mean) < 4 * result["diagnostics"].mcse.values).all()
    np.testing.assert_allclose(draws(result).cov(), covariance, rtol=0.12)


def test_both_modes_are_found_in_their_proportions():
    emulator = v3n.PPGP().fit(series(design(40), lambda a, b: 4 * (a - 0.5) ** 2 * S + b - 1))
    priors = {"a": stats.beta(2, 1)}  # Density 0.4 at one mode and 1.6 at the other
    result = v3n.calibrate(
        emulator, 0.36 * S - 0.5, error=0.01, discrepancy=False, priors=priors, ess=1000
    )
    a = draws(result)["a"]
    assert (np.abs(np.abs(a - 0.5) - 0.3) < 0.02).all()
    assert (a > 0.5).mean() == pytest.approx(0.8, abs=0.05)


@pytest.mark.filterwarnings("ignore::v3n.V3NWarning")
def test_the_discrepancy_keeps_a_smooth_bias_out_of_the_parameters():
    def simulator(a, b):
        return a * np.sin(9 * S) + b * S - 1

    emulator, rng = v3n.PPGP().fit(series(design(20), simulator)), np.random.default_rng(0)
    covered = {True: [], False: []}
    for seed in range(30):
        truth = rng.uniform(0.25, 0.75, 2)
        bias = rng.multivariate_normal(0 * S, 0.1**2 * np.exp(-(((S - S[:, None]) / 0.35) ** 2)))
        observed = simulator(*truth) + bias + rng.normal(0, 0.01, 30)
        for discrepancy, hits in covered.items():
            result = v3n.calibrate(
                emulator, observed, discrepancy=discrepancy, ess=100, max_steps=100, seed=seed
            )
            low, high = draws(result).quantile([0.05, 0.95]).to_numpy()
            hits += list((low < truth) & (truth < high))
    assert np.mean(covered[True]) >= 0.8 and np.mean(covered[False]) < 0.6


@pytest.mark.filterwarnings("ignore::v3n.V3NWarning")
@pytest.mark.parametrize("method", ["plus", "gp", "v3n"])
def test_every_emulator_recovers_the_truth(method):
    result = v3n.calibrate(
        quick(method).fit(waves()), wave(TRUTH), error=0.02, discrepancy=False, ess=100
    )
    np.testing.assert_allclose(draws(result).mean(), [0.4, 0.6], atol=0.05)


def test_gaps_subsets_and_reordering_use_the_observations_that_there_are(emulator):
    field = wave(TRUTH)[0]
    forms = (
        field.where(field.x > 5),
        field.sel(x=slice(5, None)),
        field.sel(x=slice(5, None))[::-1].T.to_dataset(),
    )
    first, *others = (draws(v3n.calibrate(emulator, form, error=0.05, ess=50)) for form in forms)
    assert all(first.equals(other) for other in others)
    with pytest.raises(v3n.V3NError, match="on another grid"):
        v3n.calibrate(emulator, field.assign_coords(x=field.x + 3))


def test_far_observations_are_reported_not_fitted(emulator):
    far = wave(TRUTH)[0] + 50 * waves().outputs.std("run")
    with pytest.raises(v3n.V3NError, match="No parameter setting fits"):
        v3n.calibrate(emulator, far)
    with pytest.warns(v3n.V3NWarning, match="Every point is ruled out"):
        assert v3n.history_match(emulator, far, error=0.05)["ruled_out"].all()


def test_a_short_chain_is_reported(emulator):
    with pytest.warns(v3n.V3NWarning, match="not converged"):
        result = v3n.calibrate(emulator, wave(TRUTH), error=0.05, ess=10_000, max_steps=100)
    assert result["posterior"].attrs["converged"] == 0


def test_a_second_field_adds_only_what_is_new():
    points = design(14)
    first = series(points, lambda a, b: np.sin(9 * a + 3 * S) + b * S)
    observed = np.sin(9 * 0.4 + 3 * S) + 0.6 * S
    copy = v3n.Ensemble(points, -2 * first.values + 1e-3 * np.outer(points.a, S))
    linked, uniform = (
        v3n.link(v3n.PPGP(), first, copy),
        np.array([[0.4, 0.6], [0.41, 0.55], [0.38, 0.6]]),
    )
    np.testing.assert_allclose(np.median(linked.slope), -2, rtol=0.02)

    def changes(emulator, observed):
        model = ObservationModel(emulator, observed, 0.02, False, None, np.random.default_rng(0))
        return np.diff(model.log_likelihood(uniform))

    # Twice the signal with its own noise is worth one field with a fifth of the noise variance.
    joint = changes(linked, (observed, -2 * observed + 4e-4 * S))
    single = ObservationModel(
        linked.first, observed, 0.02 / np.sqrt(5), False, None, np.random.default_rng(0)
    )
    np.testing.assert_allclose(joint, np.diff(single.log_likelihood(uniform)), rtol=0.15, atol=0.3)


def test_history_matching_keeps_the_truth_and_little_else(emulator):
    observed = wave(TRUTH)[0] + xr.DataArray(
        np.random.default_rng(0).normal(0, 0.02, (4, 5)), dims=("y", "x")
    )
    assert not v3n.history_match(emulator, observed, error=0.02, points=TRUTH)["ruled_out"].item()
    assert 0.95 < v3n.history_match(emulator, observed, error=0.02)["ruled_out"].mean() < 1
