"""Where to run the simulator: a first design, and the next runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from v3n.analysis import fields
from v3n.analysis.priors import Prior, spread_out
from v3n.emulators.base import Emulator
from v3n.emulators.gaussian.bands import SAMPLE_CELLS, audible
from v3n.emulators.gaussian.experts import Search
from v3n.emulators.gaussian.kernels import radial
from v3n.ensembles import blocks
from v3n.ensembles.ensemble import MAX_RUNS
from v3n.ensembles.parameters import Points, as_table
from v3n.ensembles.space import ParameterSpace
from v3n.support.arrays import Array
from v3n.support.errors import V3NError

CANDIDATES = 1024


def first_design(ranges: Mapping[str, Sequence[Any]], runs: int, *, seed: int = 0) -> pd.DataFrame:
    """A space-filling Latin hypercube. Each range is (low, high) or (low, high, "log")."""
    for name, limits in ranges.items():
        low, high = pd.to_numeric([*limits, None, None][:2], errors="coerce")
        scale = list(limits[2:])
        if not (name and -np.inf < low < high < np.inf and scale in ([], ["log"] * int(low > 0))):
            raise V3NError(
                f'The range of {name} must be (low, high), or (low, high, "log") above zero.'
            )
    if not ranges or not 0 < runs <= MAX_RUNS:
        raise V3NError(f"Give at least one range, and from 1 to {MAX_RUNS:,} runs.")
    lows, highs = ([float(limits[end]) for limits in ranges.values()] for end in (0, 1))
    space = ParameterSpace(
        list(ranges), lows, highs, [len(limits) > 2 for limits in ranges.values()], {}
    )
    return Prior(space).table(
        qmc.LatinHypercube(len(ranges), optimization="random-cd", rng=seed).random(runs)
    )


def suggest(
    emulator: Emulator, runs: int, *, candidates: Points | None = None, seed: int = 0
) -> pd.DataFrame:
    """The batch of new runs that most lowers the emulator's variance over the design's range.

    Each run is chosen given those before it. With `candidates`, a table, the runs come from its
    rows, and the variance is that over its rows.
    """
    fields.check_varies(emulator)
    fitted, rng = emulator.fitted, np.random.default_rng(seed)
    if candidates is None:
        count = int(np.clip(4 * runs, CANDIDATES, MAX_RUNS))
        # Push the points outward: the ends of the ranges are where interpolation is weakest.
        uniform = (1.1 * spread_out(count, len(fitted.space.names), rng) - 0.05).clip(0, 1)
        candidates = Prior(fitted.space).table(uniform).assign(**fitted.space.fixed)
    table = as_table(candidates)
    if not 0 < runs <= len(table) <= MAX_RUNS:
        raise V3NError(
            f"Cannot choose {runs} of {len(table):,} candidates. Ask for fewer, of at most "
            f"{MAX_RUNS:,}."
        )
    theta = fitted.space.theta(table)
    sd = np.concatenate(
        [
            np.linalg.norm(fields.moments(emulator, theta[rows])[1], axis=1)
            for rows in fitted.batches(len(theta))
        ]
    )
    covariance = _error_correlation(emulator, theta, rng) * np.outer(sd, sd) / sd.max() ** 2
    chosen: list[int] = []
    for _ in range(runs):
        variance = covariance.diagonal() + 1e-6 * covariance.diagonal().max() + 1e-300
        gain = np.einsum("ij,ij->i", covariance, covariance) / variance
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / variance[best])
    return table.iloc[chosen]


def _error_correlation(emulator: Emulator, theta: Array, rng: np.random.Generator) -> Array:
    """How errors at two points go together, by a Gaussian process that mimics the emulator."""
    design = emulator.fitted.theta
    Y = fields.means(emulator, design)
    terms = Search.screen(design, audible(blocks.sample(Y, SAMPLE_CELLS, rng)), rng)
    runs, points = design * np.exp(terms.rate), theta * np.exp(terms.rate)
    nugget = max(float(np.exp(terms.nugget[0])), 1e-10)
    R, k = (
        radial("matern52", runs, runs)[0] + nugget * np.eye(len(runs)),
        radial("matern52", runs, points)[0],
    )
    covariance = (
        radial("matern52", points, points)[0]
        - k.T @ np.linalg.solve(R, k)
        + nugget * np.eye(len(theta))
    )
    sd = np.sqrt(covariance.diagonal().clip(nugget))
    return covariance / np.outer(sd, sd)
