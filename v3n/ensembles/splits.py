"""Ways to divide an ensemble into training and test runs."""

import numpy as np

from v3n.ensembles.ensemble import Ensemble
from v3n.support.arrays import Array
from v3n.support.errors import V3NError


def random_split(ensemble: Ensemble, test: int, *, seed: int = 0) -> tuple[Ensemble, Ensemble]:
    """Training and test ensembles, with `test` runs drawn at random."""
    return _split(ensemble, np.random.default_rng(seed).permutation(len(ensemble)), test)


def gap_split(ensemble: Ensemble, test: int) -> tuple[Ensemble, Ensemble]:
    """Training and test ensembles, with the `test` most central runs cut out of the design.

    The centre is found by rank, so that unevenly spaced levels leave the gap in the middle.
    """
    ranks = ensemble.parameters.rank(method="dense").to_numpy() - 1
    offsets = ranks / np.maximum(ranks.max(axis=0), 1) - 0.5
    distance = np.linalg.norm(offsets, axis=1).round(9)
    return _split(ensemble, np.lexsort((*ranks.T, distance)), test)


def _split(ensemble: Ensemble, order: Array, test: int) -> tuple[Ensemble, Ensemble]:
    if not 0 < test < len(ensemble):
        raise V3NError(f"Cannot test on {test} of {len(ensemble)} runs. Leave some on each side.")
    return ensemble.take(np.sort(order[test:])), ensemble.take(np.sort(order[:test]))
