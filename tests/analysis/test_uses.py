import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from scipy.special import expit

import v3n
from tests.toys import design, wave, waves
from v3n.analysis.latent import expectation_propagation
from v3n.study import latent

pytestmark = pytest.mark.filterwarnings("ignore::v3n.V3NWarning")


@pytest.fixture(scope="module")
def linear():
    points = design(30)
    points.iloc[:2] = [[0, 0], [1, 1]]
    return v3n.PPGP(bounds=None).fit(
        v3n.Ensemble(points, np.column_stack([2 * points.a, points.a + points.b, 7 + 0 * points.a]))
    )


def test_ishigami_with_an_inert_parameter_and_a_constant_cell():
    points = (2 * design(400, "abcd") - 1) * np.pi
    y = np.sin(points.a) * (1 + 0.1 * points.c**4) + 7 * np.sin(points.b) ** 2
    emulator = v3n.PPGP().fit(v3n.Ensemble(points, np.column_stack([y, 0 * y])))
    result = v3n.sensitivity(emulator)
    assert result.first_order.dims == ("parameter", "cell")
    np.testing.assert_allclose(result.first_order[:, 0], [0.3139, 0.4424, 0, 0], atol=0.02)
    np.testing.assert_allclose(result.total[:, 0], [0.5576, 0.4424, 0.2437, 0], atol=0.02)
    assert (result.total[:, 1] == 0).all()


def test_sobol_intervals_cover_and_main_effects_are_exact_for_a_plane(linear):
    results = [
        v3n.sensitivity(linear, samples=128, seed=seed).sel(parameter="a") for seed in range(30)
    ]
    covered = [r.first_order_lower[1] <= 0.5 <= r.first_order_upper[1] for r in results]
    assert (
        np.mean(covered) >= 0.8
        and (results[0].first_order_upper - results[0].first_order_lower)[1] < 0.5
    )
    result = v3n.sensitivity(linear).sel(parameter="a")
    np.testing.assert_allclose(result.main_effect, (3 * result.value + 7.5) / 3, atol=0.01)


def test_a_prior_changes_the_shares(linear):
    result = v3n.sensitivity(linear, priors={"b": stats.uniform(0, 0.5)})
    np.testing.assert_allclose(result.first_order[:, 1], [0.8, 0.2], atol=0.01)
    np.testing.assert_allclose(result.field_total, np.array([5, 0.25]) / 5.25, atol=0.01)


def test_propagation_matches_closed_forms(linear):
    result = v3n.propagate(linear, total=lambda fields: fields.sum("cell"), draws=2048)
    np.testing.assert_allclose(result["mean"], [1, 1, 7], atol=0.01)
    np.testing.assert_allclose(result.sd, np.sqrt([4 / 12, 2 / 12, 0]), atol=0.01)
    assert result.total.std() == pytest.approx(np.sqrt(10 / 12), abs=0.01)


def test_propagation_from_one_point_leaves_the_emulators_error():
    emulator, point = v3n.PPGP().fit(waves(10)), {"a": 0.5, "b": 0.5}
    np.testing.assert_allclose(
        v3n.propagate(emulator, point, draws=4000).sd, emulator.predict(point).sd[0], rtol=0.1
    )


def test_optimisation_finds_a_known_optimum():
    emulator, target = v3n.PPGP().fit(waves()), wave({"a": [0.3], "b": [0.7]})[0]
    best = v3n.optimise(emulator, lambda field: -((field - target) ** 2).mean(), maximise=True)
    assert best.parameters == pytest.approx({"a": 0.3, "b": 0.7}, abs=0.005)
    assert -1e-4 < best.lower <= best.upper <= 0


def test_suggested_runs_fill_a_hole_and_beat_random_ones():
    def grown(points):
        points = pd.concat([start, points], ignore_index=True)
        emulator = v3n.PPGP().fit(v3n.Ensemble(points, wave(points)))
        return v3n.score(emulator.predict(test.parameters), test)["rmspe"]

    start, test = (
        design(14).query("a < 0.4 or b < 0.3 or a > 0.9").reset_index(drop=True),
        waves(200, seed=9),
    )
    new = v3n.suggest(v3n.PPGP().fit(v3n.Ensemble(start, wave(start))), 5)
    assert pdist(new).min() > 0.1
    assert grown(new) < np.median([grown(design(5, seed=seed)) for seed in range(1, 8)])


def test_a_first_design_is_a_latin_hypercube_on_each_scale():
    table = v3n.first_design({"a": (2, 4), "k": (1e-6, 1e-2, "log")}, 20)
    assert (
        sorted(((table.a - 2) * 10).astype(int))
        == sorted(((np.log10(table.k) + 6) * 5).astype(int))
        == list(range(20))
    )


def test_a_classifier_learns_where_runs_fail():
    def fails(points):
        return np.hypot(points.a - 0.5, points.b - 0.5) > 0.4

    points, test = design(120), design(300, seed=1)
    classifier = v3n.classify(
        v3n.Ensemble(points, wave(points) * np.where(fails(points), np.nan, 1)[:, None, None])
    )
    assert np.mean((classifier.probability(test) - fails(test)) ** 2) < 0.08  # A coin scores 0.25.


def test_expectation_propagation_and_mcmc_match_quadrature_on_one_point():
    K, y, grid = np.array([[9.0]]), np.array([1]), np.linspace(-20, 20, 4001)
    weights = stats.norm(0, 3).pdf(grid) * expit(grid)
    mean = np.average(grid, weights=weights)
    variance = np.average((grid - mean) ** 2, weights=weights)
    alpha, S = expectation_propagation(K, y)
    np.testing.assert_allclose([9 * alpha[0], 9 - 81 * S[0, 0]], [mean, variance], rtol=1e-2)
    chain = latent.elliptical_slice(K, y, 20_000, np.random.default_rng(0))
    np.testing.assert_allclose([chain.mean(), chain.var()], [mean, variance], rtol=0.06)
    assert 9 * latent.laplace(K, y)[0].item() == pytest.approx(grid[weights.argmax()], abs=0.01)
