from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import v3n
from tests.toys import design, front, quick, waves
from v3n.emulators.neighbours import features, network, rows
from v3n.emulators.neighbours.training import MAX_RATE, Schedule, Targets, tune_intervals
from v3n.emulators.predictor import Training
from v3n.emulators.tensorflow import tf
from v3n.ensembles.geometry import Geometry

THETA = np.array(list(product([0, 0.5, 1], [0, 1 / 3, 2 / 3, 1])))  # A factorial, full of ties
CELLS = np.array(list(product(range(3), range(4))), float)


def table_of(theta, cells, m, C, offsets=(1,)):
    Y = np.random.default_rng(0).normal(size=(len(theta), len(cells)))
    training = Training(
        theta, np.ones(theta.shape[1]), Y, lambda: Geometry(cells, cells), (-np.inf, np.inf)
    )
    return rows.Rows(rows.scaling(training, m, C, offsets, relu=False)), Y


def literal_row(theta, Y, i, j, u, m, C):
    """The features of Y[i, j] in the neighbourhood N(u), word for word."""
    runs = [k for k in range(len(theta)) if tuple(theta[k]) != tuple(theta[i])]
    runs.sort(key=lambda k: (round(np.linalg.norm(theta[k] - theta[i]), 9), tuple(theta[k])))
    cells = sorted(
        set(range(len(CELLS))) - {j}, key=lambda c: (np.linalg.norm(CELLS[c] - CELLS[j]), c)
    )
    row = [*theta[i], *CELLS[j]]
    for k in runs[u - 1 : u - 1 + m]:
        row += [Y[k, j], *theta[k], *(theta[i] - theta[k])]
        for c in cells[:C]:
            row += [Y[k, c], *CELLS[c]]
    return row


@pytest.mark.parametrize(("m", "C"), [(0, 0), (3, 0), (3, 2), (2, 6)])
def test_gathered_rows_are_those_of_definitions_1_and_2(m, C):
    theta, offsets = np.vstack([THETA[::-1], THETA[:1]]), (1, 4, 7)
    table, Y = table_of(theta, CELLS, m, C, offsets)
    keys = list(product(offsets, range(len(theta)), range(len(CELLS))))
    literal = np.array([literal_row(theta, Y, i, j, u, m, C) for u, i, j in keys])
    queries, cells = np.divmod(np.arange(len(keys), dtype=np.int32), np.int32(len(CELLS)))
    tables = table.tables(theta, np.arange(len(theta)), offsets)
    gathered = network.gather_rows(tables, tf.constant(queries), tf.constant(cells)).numpy()

    def columns(matrix):
        """Standardised and sorted: neither their scale nor their order matters to a network."""
        standard = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
        return standard[:, np.argsort(np.random.default_rng(0).normal(size=len(matrix)) @ standard)]

    np.testing.assert_allclose(columns(gathered), columns(literal), atol=1e-4)


@pytest.mark.parametrize(
    ("v", "m", "C", "width"), [(3, 0, 0, 5), (3, 6, 0, 47), (3, 6, 6, 155), (4, 6, 6, 168)]
)
def test_feature_counts(v, m, C, width):
    assert table_of(np.random.default_rng(0).random((10, v)), CELLS, m, C)[0].width == width


@given(st.permutations(range(len(THETA))))
def test_ties_break_the_same_way_in_any_order(order):
    shuffled = THETA[order]
    expected = THETA[features.ranked_runs(THETA, THETA, own=True)[0]]
    np.testing.assert_array_equal(
        shuffled[features.ranked_runs(THETA, shuffled, own=True)[0]], expected
    )


@given(st.integers(6, 300))
def test_offsets_fit_the_runs_that_there_are(usable):
    offsets = features.spread_offsets(features.PUBLISHED_OFFSETS, usable, 6)
    assert offsets[0] == 1 and offsets[-1] == min(130, usable - 5)
    assert (tuple(offsets) == features.PUBLISHED_OFFSETS) == (usable >= 135)


def test_no_target_is_on_both_sides_of_the_validation_split():
    table, Y = table_of(THETA, CELLS, 3, 2, (1, 4))
    rng, schedule = np.random.default_rng(0), Schedule((1, 4), 8, 1, 1, 1.0)
    targets = Targets(table, np.arange(12), schedule, [rng.permutation(12) % 5 for _ in range(2)])
    held, trained = (set(targets.draw(5000, rng, held=side)[2]) for side in (True, False))
    assert not held & trained and len(held | trained) == Y.size
    assert len(held) / Y.size == pytest.approx(0.2, abs=0.02)


def test_training_steps_equal_keras_with_adam_and_the_penalty():
    table, rng, keras = table_of(THETA, CELLS, 3, 2)[0], np.random.default_rng(0), tf.keras
    tables, penalty = table.tables(THETA, np.arange(12), (1,)), 0.01
    start = network.initial_weights(table.width, (8, 8), rng)
    batches, targets = (
        rng.integers(12, size=(5, 2, 16), dtype=np.int32),
        rng.normal(size=(5, 16)).astype("f4"),
    )
    trainer = network.Trainer(start, 0.0, seed=0)
    trainer.run(tables, batches[:2], targets[:2], penalty)
    trainer.run(tables, batches[2:], targets[2:], penalty)
    l2 = dict.fromkeys(["kernel_regularizer", "bias_regularizer"], keras.regularizers.L2(penalty))
    hidden = [keras.layers.Dense(8, "relu", **l2) for _ in range(2)]
    model = keras.Sequential([keras.Input([table.width]), *hidden, keras.layers.Dense(1)])
    model.set_weights(start)
    model.compile(keras.optimizers.Adam(), "mse")
    for (queries, cells), y in zip(batches, targets, strict=True):
        model.train_on_batch(network.gather_rows(tables, queries, cells), y)
    for ours, theirs in zip(trainer.mean_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-6)


def test_dropout_drops_at_its_rate():
    ones = tf.ones((2000, 100))
    dropped = (
        network.forward([tf.ones((100, 1)), tf.zeros(1)], ones, 0.3, tf.constant([0, 1]))[0][
            0
        ].numpy()
        == 0
    )
    assert dropped.mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean(axis=0).std() == pytest.approx(np.sqrt(0.3 * 0.7 / 2000), rel=0.25)


@pytest.mark.parametrize("rate", [5e-4, MAX_RATE])
def test_the_first_order_variance_agrees_with_monte_carlo_dropout(rate):
    predictor = v3n.V3N(steps=500, epochs=1000, batch_size=128).fit(waves(40)).predictor
    tables = predictor.rows.tables(np.array([[0.4, 0.7]]), predictor.runs)
    queries, cells, weights = (
        np.zeros(20, np.int32),
        np.arange(20, dtype=np.int32),
        predictor.weights,
    )
    mean, sensitivity = network.evaluate(weights, tables, queries, cells, spread=True)
    rng = np.random.default_rng(0)
    h = np.repeat(network.gather_rows(tables, queries, cells).numpy()[None], 4000, axis=0)
    for layer in range(0, len(weights), 2):
        kept = (h * (rng.random(h.shape, np.float32) > rate) / (1 - rate)).reshape(-1, h.shape[2])
        linear = (kept @ weights[layer] + weights[layer + 1]).reshape(4000, 20, -1)
        h = np.maximum(linear, 0)
    sd = np.sqrt(rate / (1 - rate) * sensitivity)
    assert np.median(sd / linear[..., 0].std(axis=0)) == pytest.approx(1, abs=0.15)
    assert np.median(np.abs(mean - linear[..., 0].mean(axis=0)) / sd) < 0.3


def test_tuning_recovers_tau_and_the_rate():
    rng = np.random.default_rng(0)
    sensitivity = rng.exponential(size=200_000) ** 2
    tau, rate = tune_intervals(rng.normal(0, np.sqrt(1e-3 + 2e-3 * sensitivity)), sensitivity)
    reach = 1.96 * np.sqrt(1 / tau + rate / (1 - rate) * sensitivity)
    fresh = rng.normal(0, np.sqrt(1e-3 + 2e-3 * sensitivity))
    assert np.mean(np.abs(fresh) < reach) == pytest.approx(0.95, abs=0.005)
    assert 0.5e-3 < rate < 3e-3 and 300 < tau < 1500


def test_the_relu_output_gives_exact_zeros():
    points = design(40, "abc")
    emulator = quick("v3n", relu_output=True, bounds=None).fit(v3n.Ensemble(points, front(points)))
    mean = emulator.predict(points)["mean"].values[:, emulator.fitted.varying]
    assert mean.min() > -1e-6 and np.mean(mean < 1e-6) > 0.1


def test_training_stops_at_the_budget_the_epochs_or_the_patience():
    def steps(**settings):
        return (
            quick("v3n", tune=False, augment=False, **settings)
            .fit(waves())
            .fitted.state["history"][-1, 0]
        )

    assert steps(steps=170) == 170
    assert steps(steps=None, epochs=20) == 20 * 3  # 80% of 24 runs × 20 cells is three batches
    assert steps(steps=None, epochs=50_000, patience=1) < 20_000


@pytest.mark.filterwarnings("ignore::v3n.V3NWarning")
def test_nothing_is_traced_again_for_other_points_or_runs():
    def traces():
        return [f.experimental_get_tracing_count() for f in (network._steps, network._evaluate)]

    quick("v3n", steps=60).fit(waves()).predict(design(3))
    before, emulator = traces(), quick("v3n", steps=170, seed=1).fit(waves(30))
    for count in 1, 7, 300:
        emulator.predict(design(count))
    assert traces() == before


def test_presets_are_the_published_settings():
    ice, plain = v3n.V3N.published("ice_sheet"), v3n.V3N.published(model=2, augment=False)
    assert (ice.hidden, ice.batch_size, ice.epochs, ice.patience) == (
        (128, 128, 256, 256, 128, 128),
        8192,
        100,
        50,
    )
    assert (ice.tau, ice.dropout, ice.relu_output, ice.steps) == (2000, 0.005, True, None)
    assert (plain.batch_size, plain.epochs, plain.patience, plain.dropout) == (256, 200, 30, 1e-5)
