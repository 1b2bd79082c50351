"""Runs at the same parameters."""

import numpy as np
from scipy.spatial import cKDTree

from v3n.ensembles import blocks
from v3n.support.arrays import Array, Matrix


def twins(theta: Array) -> Array:
    """Pairs (i, j), with i < j, of runs at the same parameters."""
    return cKDTree(theta).query_pairs(1e-8, output_type="ndarray")


def without_repeats(theta: Array, Y: Matrix) -> Array:
    """The runs to learn from, in an order that does not depend on the order given."""
    pairs, keys = twins(theta), [*theta.round(9).T[::-1]]
    if not len(pairs):
        return np.lexsort(keys)

    def compare(block: Array) -> tuple[list[bool], Array]:
        slack = 1e-6 * np.ptp(block, axis=0)
        same = [(np.abs(block[i] - block[j]) <= slack).all() for i, j in pairs]
        return same, block.sum(axis=1, dtype=float)

    same, sums = zip(*(result for _, result in blocks.each_block(compare, Y)), strict=True)
    order = np.lexsort([np.sum(sums, axis=0), *keys])
    return order[~np.isin(order, pairs[np.all(same, axis=0), 1])]
