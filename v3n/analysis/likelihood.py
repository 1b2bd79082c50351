"""The likelihood of Z = emulator(θ) + discrepancy + error, in time linear in the cells.

The covariance is σ²I, plus a low-rank discrepancy, plus the emulator's own low-rank error. The
first two are diagonal in the discrepancy's basis, and the Woodbury identity adds the third.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from v3n.arrays import Array

KNOTS = 80
EMULATOR_RANK = 48


def discrepancy_basis(embedding: Array) -> tuple[Array, Array]:
    """Orthonormal patterns, (cells, knots), and their variances, by kernel mixing.

    White noise at knots spread over the field is smoothed with a Gaussian kernel (Higdon 1998).
    """
    extent = np.ptp(embedding, axis=0)
    places = embedding / np.where(extent > 0, extent, 1)
    most = min(KNOTS, 20 * np.count_nonzero(extent) ** 2, len(places) // 3)
    knots, distance = [], np.linalg.norm(places - places.mean(axis=0), axis=1) + 1
    for _ in range(max(most, 1)):  # Each knot is the cell farthest from those before.
        knots.append(distance.argmax())
        distance = np.minimum(distance, np.linalg.norm(places - places[knots[-1]], axis=1))
    kernels = np.exp(
        -0.5 * cdist(places, places[knots], "sqeuclidean") / (2 * distance.max() + 1e-9) ** 2
    )
    patterns, sizes, _ = np.linalg.svd(
        kernels / np.linalg.norm(kernels, axis=1, keepdims=True), False
    )
    kept = sizes > 1e-6 * sizes[0]
    return patterns[:, kept], (sizes[kept] / sizes[0]) ** 2


def leading_errors(patterns: Array) -> Array:
    """At most `EMULATOR_RANK` rows that carry the most of patternsᵀ patterns."""
    return np.linalg.eigh(patterns @ patterns.T)[1][:, ::-1][:, :EMULATOR_RANK].T @ patterns


@dataclass(frozen=True)
class Variances:
    """For one field, at each of several points: σ², (points,), and the discrepancy's, (points, knots)."""

    white: Array
    discrepancy: Array


class Likelihood:
    """For each field, `bases` has the discrepancy's patterns and `errors` the emulator's, (k, cells).

    The fields share the k standard normal numbers that weight the rows of `errors`.
    """

    def __init__(self, bases: Sequence[Array], errors: Sequence[Array]) -> None:
        self.bases = bases
        self.along = [rows @ basis for rows, basis in zip(errors, bases, strict=True)]
        self.across = [
            rows - along @ basis.T
            for rows, along, basis in zip(errors, self.along, bases, strict=True)
        ]
        self.across_products = [rows @ rows.T for rows in self.across]

    def __call__(
        self, residuals: Sequence[Array], variances: Sequence[Variances], sizes: Array
    ) -> Array:
        """The log density of (points, cells) residuals. `sizes`, (points, k), scales the error rows."""
        points, k = sizes.shape
        squares, log_determinant = np.zeros(points), np.zeros(points)
        capacitance, pull = np.zeros((points, k, k)), np.zeros((points, k))
        for field, (residual, variance) in enumerate(zip(residuals, variances, strict=True)):
            basis, along, white = self.bases[field], self.along[field], variance.white
            scores, total = residual @ basis, white[:, None] + variance.discrepancy
            outside = np.maximum(
                np.einsum("ij,ij->i", residual, residual) - np.sum(scores**2, axis=1), 0
            )
            squares += outside / white + np.sum(scores**2 / total, axis=1)
            log_determinant += (len(basis) - basis.shape[1]) * np.log(white) + np.log(total).sum(
                axis=1
            )
            log_determinant += len(basis) * np.log(2 * np.pi)
            pull += residual @ self.across[field].T / white[:, None] + (scores / total) @ along.T
            capacitance += (
                self.across_products[field] / white[:, None, None]
                + (along / total[:, None]) @ along.T
            )
        L = np.linalg.cholesky(np.eye(k) + capacitance * sizes[:, :, None] * sizes[:, None, :])
        absorbed = np.linalg.solve(L, (sizes * pull)[:, :, None])[:, :, 0]
        log_determinant += 2 * np.log(np.einsum("pii->pi", L)).sum(axis=1)
        return -0.5 * (squares - np.sum(absorbed**2, axis=1) + log_determinant)
