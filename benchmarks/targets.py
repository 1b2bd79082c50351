"""The speed targets, each judged by measurements from one part of the benchmark."""

from contextlib import suppress

import pandas as pd


def label(runs, parameters, cells):
    return f"{runs} × {parameters} × {cells}"


OCEAN, ICE = label(200, 3, 1001), label(200, 4, 29_241)
TENTH, MILLION, RUNS = label(200, 5, 100_000), label(200, 5, 1_000_000), label(2000, 10, 10_000)


def verdicts(table):
    """Targets whose measurements were not made are left out."""
    rows = table.set_index(["size", "method", "work", "interface"]).sort_index()

    def s(size, method, work, interface="Python"):
        return rows["seconds"][size, method, work, interface]

    def whole(size):
        return sum(s(size, "V3NPlus", work) for work in ("open", "fit", "prepare", "predict 50"))

    def peer():
        return s(ICE, "RobustGaSP", "fit", "peer")

    def faster(size, work):
        return s(size, "Keras", work) / s(size, "V3N", work)

    def growth(work):
        return s(MILLION, "V3NPlus", work) / s(TENTH, "V3NPlus", work)

    at_least = {
        "PPGP's command, times RobustGaSP": (15, lambda: peer() / s(ICE, "PPGP", "fit", "command")),
        "V3NPlus's command, the same": (1, lambda: peer() / s(ICE, "V3NPlus", "fit", "command")),
        "V3NPlus, times the 300-epoch recipe": (
            100,
            lambda: 300 * s(OCEAN, "Keras", "one epoch") / s(OCEAN, "V3NPlus", "fit and prepare"),
        ),
        "V3N's training, times Model.fit": (2.5, lambda: faster(OCEAN, "1000 steps")),
        "V3N's intervals, times Monte Carlo": (20, lambda: faster(ICE, "predict 425")),
    }
    at_most = {
        "One prediction of 1,001 cells, ms": (5, lambda: 1e3 * s(OCEAN, "V3NPlus", "predict 1")),
        "One prediction of 29,241 cells, ms": (50, lambda: 1e3 * s(ICE, "V3NPlus", "predict 1")),
        "Ten times the cells: fit": (11, lambda: growth("fit")),
        "Ten times the cells: predict": (11, lambda: growth("predict 50")),
        "Ten times the points": (
            11,
            lambda: s(ICE, "V3NPlus", "stream 2000") / s(ICE, "V3NPlus", "stream 200"),
        ),
        "A million cells: fit and predict, s": (600, lambda: whole(MILLION)),
        "A million cells: GB": (
            6,
            lambda: rows["peak_gb"][MILLION, "V3NPlus", "predict 50", "Python"],
        ),
        "2,000 runs: fit, s": (600, lambda: s(RUNS, "V3NPlus", "fit")),
    }
    found = {}
    for sign, group in (1, at_least), (-1, at_most):
        for name, (target, measure) in group.items():
            with suppress(KeyError):
                value = measure()
                found[name] = target, round(value, 2), sign * (value - target) >= 0
    return pd.DataFrame(list(found.values()), list(found), ["target", "measured", "met"])
