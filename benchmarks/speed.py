"""Time and peak memory beside the peers: `python benchmarks/speed.py [PART...] [--out DIR]`."""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import networks
import numpy as np
import pandas as pd
import targets
from timing import COLUMNS, LINE, Log, apart, run

import v3n

SMALL = [(30, 2, 100), (100, 30, 3000), (200, 3, 1001), (200, 4, 29_241)]  # runs, parameters, cells
LARGE = [(2000, 10, 10_000), (200, 5, 1_000_000)]
METHODS = {"plus": "V3NPlus", "gp": "GP", "ppgp": "PPGP"}
PEERS = ("RobustGaSP", "surmise", "ESEm")
TEST_RUNS = 50


def make_files(folder, runs, parameters, cells):
    import synthetic

    train = synthetic.ensemble(runs, parameters, cells)
    test = synthetic.ensemble(TEST_RUNS, parameters, cells, design_seed=1)
    train.to_netcdf(folder / "train.nc")
    test.to_netcdf(folder / "test.nc")
    noise = np.random.default_rng(0).normal(0, 0.1, test["field"].shape[1:])
    (test["field"][0] + noise).reset_coords(drop=True).to_netcdf(folder / "observed.nc")
    for name, dataset in {"theta": train, "points": test}.items():
        np.save(folder / name, np.column_stack([dataset[f"p{i}"] for i in range(parameters)]))
    np.save(folder / "outputs", train["field"].values.reshape(runs, -1))
    np.save(folder / "truth", test["field"].values.reshape(TEST_RUNS, -1))


def rmspe(mean, folder):
    truth = np.load(folder / "truth.npy", mmap_mode="r")
    mean = np.reshape(mean, truth.shape)
    return np.sqrt(np.mean([np.mean((a - b) ** 2) for a, b in zip(mean, truth, strict=True)]))


def in_python(log, folder, method, lazy=None):
    from v3n.ensembles.reading import read_points

    points, emulator = read_points(folder / "test.nc"), getattr(v3n, METHODS[method])()
    train = log.call("open", lambda: v3n.open_ensemble(folder / "train.nc", lazy=lazy))
    log.call("fit", lambda: emulator.fit(train))
    log.call("save", lambda: emulator.save(folder / f"{method}.v3n"))
    if not lazy:
        log.call("prepare", lambda: emulator.predictor)
        repeats = 501 if train.grid.mask.size < 50_000 else 15  # Outlast a neighbour's burst.
        log.call("predict 1", lambda: emulator.predict(points[:1]), repeats)
    log.call(
        f"predict {TEST_RUNS}",
        lambda: emulator.predict(points)["mean"].values,
        score=lambda mean: rmspe(mean, folder),
    )
    if not lazy:
        log.call("sample 20", lambda: emulator.sample(points[:1], 20))
    train = emulator = None
    log.call("load", lambda: v3n.load(folder / f"{method}.v3n", lazy=lazy))


def by_command(log, folder, method, *, fit):
    model = folder / f"{method}.v3n"
    if fit:
        words = "fit", folder / "train.nc", "--method", method, "-o", model
        log.command("fit", *words, repeats=3 if fit == "thrice" else 1)
    log.command(f"predict {TEST_RUNS}", "predict", model, folder / "test.nc", "-o", folder / "o.nc")


def beside_peers(log, folder, limit, peers=PEERS):
    python, script = os.environ.get("V3N_PEERS_PYTHON", sys.executable), Path(__file__).parent
    for peer in peers:
        status, seconds, peak, printed = run([python, script / "peers.py", peer, folder], limit)
        own = replace(log, method=peer)
        if not status:
            fit, predict = map(float, printed.split()[-2:])
            own.add("fit", "peer", fit, peak)
            error = rmspe(np.load(folder / "mean.npy"), folder)
            own.add(f"predict {TEST_RUNS}", "peer", predict, peak, error)
        elif seconds >= limit:
            own.add("stopped unfinished", "peer", seconds)
        else:
            print(f"{peer} is not installed, or failed: {printed.strip().splitlines()[-1:]}")
    if (folder / "ranges").exists():
        apart(compare_modes, replace(log, method="PPGP"), folder)


def compare_modes(log, folder):
    ours, theirs = v3n.load(folder / "ppgp.v3n").fitted.state, np.fromfile(folder / "ranges")
    there = v3n.PPGP(ranges=tuple(theirs)).fit(v3n.open_ensemble(folder / "train.nc")).fitted.state
    log.add("largest gap in log range", "agreement", np.abs(np.log(ours["ranges"] / theirs)).max())
    log.add("gain in log posterior", "agreement", ours["log_posterior"] - there["log_posterior"])


def analyses_in_python(log, folder):
    import xarray as xr

    emulator, observed = v3n.load(folder / "plus.v3n"), xr.load_dataarray(folder / "observed.nc")
    design = v3n.open_ensemble(folder / "train.nc").parameters
    log.call("sensitivity", lambda: v3n.sensitivity(emulator))
    posterior = log.call("calibrate", lambda: v3n.calibrate(emulator, observed, error=0.1))
    log.call("history_match", lambda: v3n.history_match(emulator, observed, error=0.1))
    log.call("propagate", lambda: v3n.propagate(emulator, posterior))
    log.call("optimise", lambda: v3n.optimise(emulator, lambda field: field.values.mean()))
    log.call("suggest", lambda: v3n.suggest(emulator, 10))
    log.call("classify", lambda: v3n.classify(design, design["p0"] + design["p1"] ** 2 > 0.8))


def analyses_by_command(log, folder):
    model, out = folder / "plus.v3n", folder / "o.nc"
    log.command("sensitivity", "sensitivity", model, "-o", out)
    log.command("calibrate", "calibrate", model, folder / "observed.nc", "--error", 0.1, "-o", out)
    log.command("suggest", "suggest", model, "-n", 10, "-o", folder / "o.csv")


def tenfold(log, folder):
    """The same fit predicts ten times the points."""
    emulator = v3n.load(folder / "plus.v3n")
    points = v3n.first_design(dict.fromkeys(emulator.fitted.space.names, (0.05, 0.95)), 200)
    emulator.predict(points)
    for copies in 1, 10:
        many, work = pd.concat([points] * copies, ignore_index=True), f"stream {200 * copies}"
        log.call(work, lambda p=many: emulator.predict(p, lazy=True).to_netcdf(folder / "o.nc"))


def sized(log, sizes):
    """For each size, its log and a folder with its files."""
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            apart(make_files, Path(folder), *size)
            yield replace(log, size=targets.label(*size), method="V3NPlus"), Path(folder)


def emulators(log):
    for own, folder in sized(log, SMALL):
        for method, name in METHODS.items():
            apart(in_python, replace(own, method=name), folder, method)
        by_command(own, folder, "plus", fit="once")
        by_command(replace(own, method="PPGP"), folder, "ppgp", fit="thrice")
        beside_peers(own, folder, limit=600)


def analyses(log):
    for own, folder in sized(log, SMALL[2:]):
        run([sys.executable, "-m", "v3n", "fit", folder / "train.nc", "-o", folder / "plus.v3n"])
        apart(analyses_in_python, own, folder)
        analyses_by_command(own, folder)
        apart(tenfold, own, folder)


def training(log):
    for own, folder in sized(log, [SMALL[2]]):
        apart(networks.our_training, replace(own, method="V3N"), folder)
        apart(networks.keras_training, replace(own, method="Keras"))
        apart(networks.default_fit, own, folder)


def intervals(log):
    for own, folder in sized(log, [SMALL[3]]):
        apart(networks.our_intervals, replace(own, method="V3N"), folder)
        apart(networks.monte_carlo_intervals, replace(own, method="Keras"), folder)


def runs(log):
    for own, folder in sized(log, [LARGE[0]]):
        for method, name in METHODS.items():
            apart(in_python, replace(own, method=name), folder, method)
        by_command(own, folder, "plus", fit=None)
        table = pd.read_csv(log.path, comment="#")
        limit = table.query("size == @own.size and work == 'fit'")["seconds"].max()
        beside_peers(own, folder, limit, ["ESEm"])  # The others take minutes on a tenth of this.


def cells(log):
    for own, folder in sized(log, [(200, 5, 100_000), LARGE[1]]):
        for method, name in METHODS.items():
            apart(in_python, replace(own, method=name), folder, method)
        by_command(replace(own, method="PPGP"), folder, "ppgp", fit="once")
        apart(in_python, replace(own, method="lazy Plus"), folder, "plus", True)


PARTS = {part.__name__: part for part in (emulators, training, intervals, analyses, runs, cells)}

if __name__ == "__main__":
    from v3n.study import records

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--out", type=Path, default=Path("_build/speed"))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part {unknown.pop()}. Choose from {', '.join(PARTS)}.")
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="1")  # For Keras too
    print(LINE.format(*COLUMNS))
    for part in options.parts or PARTS:
        records.write(pd.DataFrame(columns=COLUMNS), options.out / f"{part}.csv")
        PARTS[part](Log(options.out / f"{part}.csv"))
    print(targets.verdicts(records.read(options.out, "*.csv")).to_string())
