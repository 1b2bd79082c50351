"""V3N's compiled loops beside plain Keras, on the same networks."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

import v3n

STEPS, BATCH = 1000, 512
RECIPE_ROWS = round(0.8 * 200 * 1001 * 14)  # One epoch of Model 3+Aug on 200 × 1,001


def keras_network(emulator, width):
    """TensorFlow is imported here with its own threads, which suit Keras best."""
    import tensorflow as tf

    layers = [tf.keras.Input([width])]
    penalty = tf.keras.regularizers.L2(1e-13) if emulator.dropout else None
    for units, activation in [*((units, "relu") for units in emulator.hidden), (1, None)]:
        layers += [tf.keras.layers.Dropout(emulator.dropout)] if emulator.dropout else []
        layers += [tf.keras.layers.Dense(units, activation, kernel_regularizer=penalty)]
    return tf.keras.Sequential(layers)


def our_training(log, folder):
    from v3n.emulators.neighbours import network

    rng, emulator = np.random.default_rng(0), v3n.V3N(steps=1)
    predictor = emulator.fit(v3n.open_ensemble(folder / "train.nc")).predictor
    tables = predictor.rows.tables(predictor.state["theta"], predictor.runs, emulator.offsets)
    highs = [[len(tables.query_runs)], [predictor.rows.cells]]
    batches = rng.integers(highs, size=(STEPS, 2, BATCH), dtype=np.int32)
    targets = rng.normal(size=(STEPS, BATCH)).astype("f4")
    trainer = network.Trainer(predictor.weights, emulator.dropout, 0)
    log.call(f"{STEPS} steps", lambda: trainer.run(tables, batches, targets, 1e-13), repeats=5)
    # Each kernel is used three times a step, but the first needs no gradient in its inputs.
    sizes = [kernel.size for kernel in predictor.weights[::2]]
    operations = 2 * STEPS * BATCH * (3 * sum(sizes) - sizes[0])
    matrix, times = np.ones((3000, 3000), "f4"), []
    for _ in range(5):
        start = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - start)
    rate = 2 * len(matrix) ** 3 / min(times)
    replace(log, method="BLAS").add(f"{STEPS} steps", "Python", operations / rate)


def keras_training(log):
    """The published network, and the same with neither dropout nor a penalty."""
    matrix = np.random.default_rng(0).standard_normal((RECIPE_ROWS, 155), "f4")
    targets, part = matrix[:, 0].copy(), slice(STEPS * BATCH)
    for name, emulator in {"bare Keras": v3n.V3N(dropout=0), "Keras": v3n.V3N()}.items():
        model = keras_network(emulator, 155)
        model.compile("adam", "mse")
        fit = partial(model.fit, matrix[part], targets[part], BATCH, verbose=0)
        replace(log, method=name).call(f"{STEPS} steps", fit, repeats=3)
    log.call("one epoch", lambda: model.fit(matrix, targets, BATCH, verbose=0))


def default_fit(log, folder):
    train = v3n.open_ensemble(folder / "train.nc")
    log.call("fit and prepare", lambda: v3n.V3NPlus().fit(train).predictor)


def our_intervals(log, folder):
    emulator = v3n.V3N.published("ice_sheet", steps=200, relu_output=False)
    emulator.fit(v3n.open_ensemble(folder / "train.nc")).save(folder / "network.v3n")
    points = v3n.first_design(dict.fromkeys(emulator.fitted.space.names, (0.05, 0.95)), 425)
    log.call("predict 425", lambda: emulator.predict(points))


def monte_carlo_intervals(log, folder):
    """100 passes over one field's built rows, timed as if for 425, and compared with ours."""
    import tensorflow as tf

    from v3n.emulators.neighbours import network

    emulator = v3n.load(folder / "network.v3n")
    predictor, rate = emulator.predictor, float(emulator.fitted.state["rate"])
    tables = predictor.rows.tables(np.full((1, 4), 0.4), predictor.runs)
    cells = np.arange(predictor.rows.cells, dtype=np.int32)
    rows = network.gather_rows(tables, 0 * cells, cells)
    model = keras_network(replace(emulator, dropout=rate), rows.shape[1])
    model.set_weights(predictor.weights)
    one_pass = tf.function(lambda part: model(part, training=True))
    parts = [rows[start : start + 8192] for start in range(0, len(cells), 8192)]
    one_pass(parts[0]), one_pass(parts[-1])
    start = time.perf_counter()
    passes = np.hstack([np.vstack([one_pass(part) for part in parts]) for _ in range(100)])
    log.add("predict 425", "Python", 425 * (time.perf_counter() - start))
    mean, sensitivity = network.evaluate(predictor.weights, tables, 0 * cells, cells, spread=True)
    sd = np.sqrt(rate / (1 - rate) * sensitivity)
    ratio, gap = sd / passes.std(axis=1, ddof=1), np.abs(mean - passes.mean(axis=1)) / sd
    log.add("median sd ratio", "agreement", np.median(ratio))
    log.add("median gap of means, in sd", "agreement", np.median(gap))
