from pathlib import Path

import numpy as np
import pytest
from scipy.stats import t as student

import v3n
from tests.toys import design, front, waves
from v3n.emulators.plus import intervals
from v3n.emulators.plus.stack import member_weights
from v3n.emulators.plus.transforms import Ranks
from v3n.scores import total_coverage

pytestmark = pytest.mark.filterwarnings("ignore::v3n.V3NWarning")


def ensembles(simulator, runs, names):
    designs = design(runs, names), design(300, names, seed=1)
    return [v3n.Ensemble(points, simulator(points)) for points in designs]


def gain(train, test, emulator=None):
    emulators = v3n.PPGP(nugget=True).fit(train), emulator or v3n.V3NPlus().fit(train)
    theirs, ours = (v3n.score(e.predict(test.parameters), test)["rmspe"] for e in emulators)
    return theirs / ours


@pytest.fixture(scope="module")
def moving_front():
    train, test = ensembles(front, 100, "abc")
    return v3n.V3NPlus().fit(train), train, test


def test_it_beats_ppgp_on_a_moving_front(moving_front):
    emulator, train, test = moving_front
    assert gain(train, test, emulator) > 1.5


@pytest.mark.parametrize(("level", "slack"), [(0.5, 0.1), (0.8, 0.07), (0.95, 0.03), (0.99, 0.015)])
def test_intervals_hold_at_every_level(moving_front, level, slack):
    emulator, _, test = moving_front
    coverage = v3n.score(emulator.predict(test.parameters, level=level), test)["coverage"]
    assert coverage == pytest.approx(level, abs=slack)


def test_the_interval_of_a_total_holds(moving_front):
    emulator, _, test = moving_front
    # Coverage is a promise over designs: one design's luck moves it by several points.
    others = (design(100, "abc", seed) for seed in (2, 3, 4))
    emulators = [emulator, *(v3n.V3NPlus().fit(v3n.Ensemble(p, front(p))) for p in others)]
    assert 0.9 <= np.mean([total_coverage(e, test.take(slice(100))) for e in emulators]) < 0.99


def test_out_of_fold_scores_foretell_the_test_scores(moving_front):
    emulator, _, test = moving_front
    ratio = (
        emulator.out_of_fold["rmspe"] / v3n.score(emulator.predict(test.parameters), test)["rmspe"]
    )
    assert 0.7 < ratio < 2.5
    assert emulator.parts["weight"].sum() == pytest.approx(1)


def test_intervals_widen_in_a_gap():
    train = waves(80)
    train = train.take(
        np.flatnonzero(np.hypot(train.parameters.a - 0.65, train.parameters.b - 0.5) > 0.3)
    )
    inside_gap, among_runs = (
        v3n.V3NPlus().fit(train).predict({"a": [0.65, 0.2], "b": 0.5}).sd.mean(["x", "y"])
    )
    assert inside_gap > 1.5 * among_runs


def test_inert_parameters_do_not_put_it_behind_ppgp():
    def simulator(p):
        return np.sin(3 * np.outer(p.a * p.b, np.linspace(1, 2, 20))) + p.c.to_numpy()[:, None] ** 2

    assert gain(*ensembles(simulator, 60, "abcdefghijklmno")) > 0.97


def test_heavy_tails_call_on_the_logarithmic_member():
    train, test = ensembles(
        lambda p: np.exp(np.outer(5 * p.a * p.b, np.linspace(1, 2, 9))), 40, "ab"
    )
    emulator = v3n.V3NPlus().fit(train)
    assert emulator.parts["weight"].idxmax() == "logarithmic" and gain(train, test, emulator) > 5


def test_weights_are_inverse_variances_for_independent_errors():
    errors = (
        np.random.default_rng(0).normal(size=(3, 50, 2000)) * np.array([1, 2, 1e3])[:, None, None]
    )
    np.testing.assert_allclose(member_weights(errors), [0.8, 0.2, 0], atol=0.01)


def test_calibration_finds_the_right_term_and_students_tails():
    rng = np.random.default_rng(0)
    terms = rng.lognormal(size=(2, 200, 500))
    blend, multiples = intervals.calibrate(
        np.sqrt(terms[1]) * rng.standard_t(5, (200, 500)), terms, 200
    )
    assert blend[0] < 0.05 * blend[1] and blend[1] == pytest.approx(5 / 3, rel=0.1)
    reach = intervals.multiple(np.array([0.674, 1.96, 2.576]), multiples) * np.sqrt(5 / 3)
    np.testing.assert_allclose(reach, student.ppf([0.75, 0.975, 0.995], 5), rtol=0.05)


def test_ranks_come_back_to_the_values():
    Y = np.random.default_rng(0).normal(size=(60, 8)).clip(0)
    Y[:, 0] = 4
    ranks = Ranks(Y)
    np.testing.assert_allclose(ranks.back(ranks.values, np.zeros_like(Y))[0], Y, atol=0.02)


def test_it_stays_sure_between_the_levels_of_a_factorial():
    data = Path(__file__).parents[2] / "data"
    train = v3n.random_split(v3n.open_ensemble(data / "ocean.nc"), 50)[0]
    between = v3n.open_ensemble(data / "ocean_truths.nc")
    emulators = v3n.V3NPlus().fit(train), v3n.PPGP(nugget=True).fit(train)
    ours, theirs = (v3n.score(e.predict(between.parameters), between) for e in emulators)
    assert ours["interval_score"] < 1.5 * theirs["interval_score"] and ours["coverage"] > 0.85


def test_an_event_in_one_run_of_few_does_not_blow_up_the_intervals():
    emulator = v3n.V3NPlus().fit(v3n.Ensemble(design(12), np.arange(12) == 4))
    assert emulator.predict(design(20, seed=1)).sd.max() <= 1
