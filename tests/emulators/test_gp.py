import numpy as np
import pytest
from scipy.optimize import approx_fprime

import v3n
from tests.toys import design, rmse, wave, waves
from v3n.emulators.gaussian import bands
from v3n.emulators.gaussian.covariance import Covariance, Form, prior, ramps
from v3n.emulators.gaussian.experts import Search, split
from v3n.emulators.gaussian.kernels import KERNELS

FORMS = [bands.SMOOTH, bands.ROUGH, Form("matern32", projections=1, warp=False, nugget=0.1)]
FORMS += [Form(kernel, separable=True) for kernel in KERNELS]
POINTS = 0.1 + 0.8 * design(30, seed=1)


@pytest.mark.parametrize("form", FORMS)
def test_the_covariances_gradient_is_exact(form):
    rng = np.random.default_rng(0)
    theta, G = rng.random((9, 3)), rng.normal(size=(9, 9))
    x = np.concatenate(prior(form, 3)[0]).clip(-2, None)
    x += 0.3 * rng.normal(size=len(x))

    def within(x):
        return Covariance(form, split(form, 3, x)).within(theta, ramps(theta))

    numerical = approx_fprime(x, lambda x: np.vdot(G + G.T, within(x)[0]))
    np.testing.assert_allclose(within(x)[1](G + G.T), numerical, atol=1e-5)


def test_leave_one_out_errors_equal_refitting_without_each_run():
    rng = np.random.default_rng(0)
    theta = rng.random((15, 2))
    Y = np.sin(theta @ rng.normal(size=(2, 6))) + 0.05 * rng.normal(size=(15, 6))
    Y -= Y.mean(axis=0)
    state = bands.learn([bands.ROUGH], theta, Y, Search.screen(theta, Y, rng), rng)
    fitted, expected = bands.Bands([bands.ROUGH], state, theta), np.zeros_like(Y)
    for expert, basis in zip(fitted.experts, fitted.bases, strict=True):
        R, part = expert.covariance.within(theta, ramps(theta))[0], basis @ basis.T @ Y
        for run in range(15):
            rest = np.arange(15) != run
            bordered = np.block([[R[rest][:, rest], np.ones((14, 1))], [np.ones(14), 0]])
            expected[run] += (
                part[run] - np.linalg.solve(bordered, [*R[run, rest], 1])[:14] @ part[rest]
            )
    np.testing.assert_allclose(fitted.leave_one_out @ Y, expected, atol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
def test_without_a_nugget_each_kernel_interpolates(kernel):
    ensemble = waves()
    emulator = v3n.GP(kernel=kernel, nugget=False).fit(ensemble)
    assert rmse(emulator.predict(ensemble.parameters)["mean"], ensemble.outputs) < 1e-4
    assert rmse(emulator.predict(POINTS)["mean"], wave(POINTS)) < 0.02


def test_the_nugget_smooths_noise_and_the_intervals_include_it():
    points, rng = design(80), np.random.default_rng(0)
    field = (
        v3n.GP()
        .fit(v3n.Ensemble(points, wave(points) + rng.normal(0, 0.1, (80, 4, 5))))
        .predict(POINTS)
    )
    assert rmse(field["mean"], wave(POINTS)) < 0.03
    assert float(field.sd.mean()) == pytest.approx(0.1, rel=0.2)


@pytest.mark.filterwarnings("ignore::v3n.V3NWarning")
def test_a_linear_trend_extrapolates_a_plane():
    points = design(20)
    plane = 3 * points.a - points.b + 0.01 * np.sin(40 * points.a)
    field = (
        v3n.GP(kernel="matern52", trend="linear")
        .fit(v3n.Ensemble(points, plane))
        .predict({"a": 5, "b": 1})
    )
    assert field["mean"].item() == pytest.approx(14, abs=0.2)


def test_bad_options_are_named():
    with pytest.raises(v3n.V3NError, match="kernel cannot be 'rbf'. Choose from auto, matern52"):
        v3n.GP(kernel="rbf").fit(waves())


def test_no_nugget_means_interpolation_even_where_the_runs_look_like_noise():
    theta = np.linspace(0, 20, 20)
    y = 0.3 * theta + np.sin(theta) + 0.4 * np.sin(2.3 * theta)
    emulator = v3n.GP(kernel="matern52", nugget=False, warp=False).fit(
        v3n.Ensemble({"a": theta}, y)
    )
    assert rmse(emulator.predict({"a": theta})["mean"][:, 0], y) < 1e-3
