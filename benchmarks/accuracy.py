"""Accuracy on a folder of cases and on the stand-ins, beside the peers.

    python benchmarks/accuracy.py CASES [--method plus] [--record]

Each folder in CASES holds train.nc and test.nc. CASES/peers.csv, if there is one, gives the peers'
scores on them.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import v3n
from v3n.emulators.registry import METHODS
from v3n.scores import against_peers, total_coverage

DATA = Path(__file__).parent.parent / "data"


def measure(emulator, train, test):
    start = time.perf_counter()
    emulator.fit(train)
    seconds = time.perf_counter() - start
    scores = v3n.score(emulator.predict(test), test, varying=train.varying)
    for level in (0.5, 0.8, 0.99):
        other = v3n.score(emulator.predict(test, level=level), test, varying=train.varying)
        scores[f"coverage_{100 * level:g}"] = other["coverage"]
    return {
        **scores,
        "total_coverage": total_coverage(emulator, test.take(slice(100))),
        "seconds": seconds,
    }


def stand_ins():
    ocean, ice = (v3n.open_ensemble(DATA / name) for name in ("ocean.nc", "ice_sheet.nc"))
    yield "stand-in ocean gap", *v3n.gap_split(ocean, 50)
    yield "stand-in ice sheet", *v3n.random_split(ice, 425)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", type=Path)
    parser.add_argument("--method", choices=METHODS, default="plus")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--v3n-steps", type=int, help="also train V3N on the stand-ins, this long")
    parser.add_argument("--record", action="store_true", help="write data/benchmark/accuracy.csv")
    options = parser.parse_args()
    warnings.simplefilter("ignore", v3n.V3NWarning)
    cases = [
        (folder.name, *(v3n.open_ensemble(folder / f"{part}.nc") for part in ("train", "test")))
        for folder in sorted(path.parent for path in options.cases.glob("*/train.nc"))
    ]
    rows = {}
    for name, train, test in [*cases, *stand_ins()]:
        rows[name] = measure(METHODS[options.method](seed=options.seed), train, test)
        if name.startswith("stand-in"):
            rivals = {"ppgp": v3n.PPGP(), "ppgp_nugget": v3n.PPGP(nugget=True)}
            if options.v3n_steps:
                field = "ocean" if "ocean" in name else "ice_sheet"
                rivals["v3n"] = v3n.V3N.published(field, steps=options.v3n_steps)
            for rival, emulator in rivals.items():
                error = v3n.score(emulator.fit(train).predict(test), test)["rmspe"]
                rows[name][f"gain_over_{rival}"] = error / rows[name]["rmspe"]
        print(name, {key: float(f"{value:.3g}") for key, value in rows[name].items()}, flush=True)
    scores = pd.DataFrame(rows).T.rename_axis("case")
    if options.record:
        scores.to_csv(DATA / "benchmark" / "accuracy.csv", float_format="%.5g")
    if (options.cases / "peers.csv").exists():
        gains = against_peers(scores, pd.read_csv(options.cases / "peers.csv"))
        print(gains.round(2).to_string())
        print(
            "Geometric means:", np.exp(np.log(gains.filter(like="gain")).mean()).round(2).to_dict()
        )


if __name__ == "__main__":
    main()
