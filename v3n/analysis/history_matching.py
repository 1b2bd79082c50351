"""History matching: rule out the parameters that cannot have given the observations."""

from typing import Any

import numpy as np
import pandas as pd

from v3n.analysis import fields
from v3n.analysis.priors import Prior, spread_out
from v3n.emulators.base import Emulator
from v3n.ensembles.parameters import Points, as_table
from v3n.support.arrays import Array
from v3n.support.errors import warn


def history_match(
    emulator: Emulator,
    observed: Any,
    *,
    error: float,
    discrepancy: float = 0.0,
    points: Points | int = 4096,
    cutoff: float = 3.0,
    seed: int = 0,
) -> pd.DataFrame:
    """The points with their `implausibility`, and whether each is `ruled_out`.

    A cell's implausibility is its misfit in standard deviations of emulator error, measurement
    `error` and `discrepancy` together. A point's is the 95th percentile over cells: the largest of
    thousands would rule out the truth. `points` is a table, or how many to spread over the design.
    """
    space, seen = emulator.fitted.space, fields.Observed.of(emulator, observed)
    if isinstance(points, int):
        points = Prior(space).table(
            spread_out(points, len(space.names), np.random.default_rng(seed))
        )
    table = as_table(points)

    def judge(theta: Array) -> Array:
        mean, sd = (values[:, seen.cells] for values in fields.moments(emulator, theta))
        misfit = np.abs(mean - seen.values) / np.sqrt(sd**2 + error**2 + discrepancy**2 + 1e-300)
        return np.quantile(misfit, 0.95, axis=1)

    implausibility = np.concatenate(fields.in_batches(judge, emulator, space.theta(table)))
    if implausibility.min() > cutoff:
        warn(
            f"Every point is ruled out: the least implausibility is {implausibility.min():.3g}. No "
            "parameter setting fits, unless the discrepancy is larger or the points are too sparse."
        )
    return table[space.names].assign(
        implausibility=implausibility, ruled_out=implausibility > cutoff
    )
