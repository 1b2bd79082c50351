"""Folds for cross-validation in which held-out runs are as far from the rest as new ones are."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from v3n.support.arrays import Array


def near_twin_groups(theta: Array, rng: np.random.Generator, fewest: int) -> Array:
    """A label for each run, shared by runs that are too alike to test one another.

    Shuffling each parameter on its own gives points like the design's, but not tied to its runs.
    Clusters grow until runs are about as far from other clusters as those points are from runs.
    """
    r = len(theta)
    shuffled = np.vstack([rng.permuted(theta, axis=0) for _ in range(1 + 500 // r)])
    typical = np.median(cdist(shuffled, theta).min(axis=1))
    distances, tree = cdist(theta, theta), linkage(theta, "average")
    groups = fcluster(tree, 0.2 * typical + 1e-8, "distance")
    if groups.max() < fewest:
        groups = fcluster(tree, 1e-8, "distance")
    count = groups.max()
    while count > 3 * fewest:
        apart = np.where(groups[:, None] == groups, np.inf, distances).min(axis=1)
        if np.median(apart) >= 0.85 * typical:
            break
        count = int(0.85 * count)
        groups = fcluster(tree, count, "maxclust")
    return groups


def assign_folds(groups: Array, folds: int, rng: np.random.Generator) -> Array:
    """A fold for each run, with groups kept whole and sizes as even as they allow."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    fold_of, filled = np.zeros(len(sizes), int), np.zeros(folds, int)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[members]
