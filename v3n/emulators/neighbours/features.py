"""The dissertation's neighbourhoods and features (its Definitions 1 and 2), as small tables.

A row of the design matrix is a part that depends on the run alone, a part that depends on the
cell alone, and neighbouring outputs. The matrix itself is never built.
"""

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from v3n.support.arrays import Array

PUBLISHED_OFFSETS = (1, *range(10, 131, 10))


def ranked_runs(points: Array, theta: Array, *, own: bool) -> tuple[Array, int]:
    """The runs from nearest to farthest for each point, and how many every point can use.

    With `own`, the points are training runs, and neither they nor their duplicates are usable.
    Ties go to the run whose parameters sort first, whatever the order of the runs.
    """
    by_parameters = np.lexsort(theta.round(9).T[::-1])
    distance = cdist(points, theta[by_parameters]).round(9)
    if own:
        distance[distance < 1e-8] = np.inf
    order = by_parameters[np.argsort(distance, axis=1, kind="stable")]
    return order, int(np.isfinite(distance).sum(axis=1).min())


def spread_offsets(offsets: tuple[int, ...], usable: int, m: int) -> Array:
    """The offsets u, shrunk in proportion where the farthest neighbourhood would not exist."""
    u, last = np.array(offsets), usable - m + 1
    if u.max() > last:
        u = 1 + np.round((u - 1) * (last - 1) / (u.max() - 1)).astype(int)
    return np.unique(u)


def neighbourhoods(order: Array, offsets: Array, m: int) -> Array:
    """The runs ranked u to u + m - 1, as (offsets, points, m)."""
    return np.stack([order[:, u - 1 : u - 1 + m] for u in offsets])


def run_features(points: Array, theta: Array, neighbours: Array) -> Array:
    """θ, then each neighbour's θ, then each Δθ: (offsets, points, v + 2mv)."""
    own = np.broadcast_to(points, (len(neighbours), *points.shape))
    theirs = theta[neighbours]
    parts = [own[:, :, None], theirs, own[:, :, None] - theirs]
    return np.concatenate(parts, axis=2).reshape(*own.shape[:2], -1)


def nearby_cells(embedding: Array, C: int) -> Array:
    """Each cell followed by its C nearest others, as (cells, 1 + C). Ties go to the first cell."""
    own = np.arange(len(embedding))[:, None]
    if C == 0:
        return own
    ranks = range(1, min(len(embedding), 3 * C + 8) + 1)
    distance, found = cKDTree(embedding).query(embedding, list(ranks))
    distance = np.where(found == own, np.inf, distance.round(6))
    nearest = np.take_along_axis(found, np.lexsort((found, distance))[:, :C], axis=1)
    return np.hstack([own, nearest])


def cell_features(coordinates: Array, nearby: Array, m: int) -> Array:
    """s, then its C neighbours' coordinates once for each of the m runs: (cells, d + mCd)."""
    theirs = coordinates[nearby[:, 1:]].reshape(len(coordinates), -1)
    return np.hstack([coordinates, np.tile(theirs, m)])
