"""Time and peak memory on the stand-ins: `python benchmarks/speed.py [PART...]`.

Each part runs in a process of its own, so that its peak memory is its own.
"""

import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

import v3n

DATA = Path(__file__).parent.parent / "data"


def timed(label, work):
    start = time.perf_counter()
    result = work()
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{label:44}{seconds:9.3f} s{peak / 2**20:7.2f} GB", flush=True)
    return result


def split(field):
    return v3n.random_split(
        v3n.open_ensemble(DATA / f"{field}.nc"), 50 if field == "ocean" else 425
    )


def emulators():
    for field in "ocean", "ice_sheet":
        train, test = split(field)
        for emulator in v3n.PPGP(), v3n.GP(), v3n.V3NPlus():
            name = f"{field}, {type(emulator).__name__}"
            timed(f"{name}: fit", lambda e=emulator, runs=train: e.fit(runs))
            for count in len(test), 1:
                timed(
                    f"{name}: predict {count}",
                    lambda e=emulator, p=test.parameters[:count]: e.predict(p),
                )


def analyses():
    for field, noise in ("ocean", 0.05), ("ice_sheet", 50):
        train, test = split(field)
        emulator, truth = v3n.V3NPlus().fit(train), test.outputs[len(test) // 2]
        observed = truth + np.random.default_rng(0).normal(0, noise, truth.shape)
        timed(f"{field}: sensitivity", lambda e=emulator: v3n.sensitivity(e))
        result = timed(f"{field}: calibrate", lambda e=emulator, z=observed: v3n.calibrate(e, z))
        print(f"  least effective size {result['diagnostics']['ess'].min().item():.0f}")


def v3n_ice_sheet():
    train, test = split("ice_sheet")
    emulator = v3n.V3N.published("ice_sheet", steps=200)
    timed("ice_sheet, V3N: 200 steps of 8,192", lambda: emulator.fit(train))
    timed("ice_sheet, V3N: predict 425", lambda: emulator.predict(test.parameters))


def v3n_training():
    """Our gathering loop against Keras's `Model.fit` of the same network on a built matrix."""
    from v3n.emulators.neighbours import network
    from v3n.emulators.neighbours.features import PUBLISHED_OFFSETS
    from v3n.emulators.tensorflow import tf

    rng, steps, layers = np.random.default_rng(0), 500, tf.keras.layers
    predictor = v3n.V3N(steps=1).fit(split("ocean")[0]).predictor
    tables = predictor.rows.tables(predictor.state["theta"], predictor.runs, PUBLISHED_OFFSETS)
    batches = rng.integers(
        [[len(tables.query_runs)], [predictor.rows.cells]], size=(steps, 2, 512), dtype=np.int32
    )
    targets = rng.normal(size=(steps, 512)).astype("f4")
    matrix = network.gather_rows(tables, batches[:, 0].ravel(), batches[:, 1].ravel()).numpy()
    trainer, model = network.Trainer(predictor.weights, 5e-5, 0), tf.keras.Sequential()
    for width, activation in [(128, "relu")] * 5 + [(1, None)]:
        model.add(layers.Dropout(5e-5))
        model.add(
            layers.Dense(width, activation, kernel_regularizer=tf.keras.regularizers.L2(1e-13))
        )
    model.compile("adam", "mse")
    loops = {
        "ours": lambda: trainer.run(tables, batches, targets, 1e-13),
        "Model.fit": lambda: model.fit(matrix, targets.ravel(), 512, verbose=0),
    }
    rates = {name: [] for name in loops}
    for _ in range(4):  # The first round compiles.
        for name, loop in loops.items():
            start = time.perf_counter()
            loop()
            rates[name].append(targets.size / (time.perf_counter() - start))
    ours, keras = (np.median(rate[1:]) for rate in rates.values())
    print(f"V3N training: {ours:,.0f} rows/s, {ours / keras:.2f} times Model.fit's {keras:,.0f}")


PARTS = {part.__name__: part for part in (emulators, analyses, v3n_ice_sheet, v3n_training)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", v3n.V3NWarning)
    if len(sys.argv) == 2:
        PARTS[sys.argv[1]]()
    else:
        for name in sys.argv[1:] or PARTS:
            subprocess.run([sys.executable, __file__, name], check=True)
