"""The likelihood of Z = emulator(θ) + discrepancy + error, in time linear in the cells.

The covariance is σ²I, plus a low-rank discrepancy, plus the emulator's own low-rank error. The
first two are diagonal in the discrepancy's basis, and the Woodbury identity adds the third.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from v3n.support.arrays import Array

KNOTS = 80
EMULATOR_RANK = 48


def discrepancy_basis(embedding: Array) -> tuple[Array, Array]:
    """Orthonormal patterns, (cells, knots), and their variances, by kernel mixing.

    White noise at knots spread over the field is smoothed with a Gaussian kernel (Higdon 1998).
    """
    extent = np.ptp(embedding, axis=0)
    places = embedding / np.where(extent > 0, extent, 1)
    most = min(KNOTS, 20 * int(np.count_nonzero(extent)) ** 2, len(places) // 3)
    knots, distance = [], np.linalg.norm(places - places.mean(axis=0), axis=1) + 1
    for _ in range(max(most, 1)):  # Each knot is the cell farthest from those before.
        knots.append(distance.argmax())
        distance = np.minimum(distance, np.linalg.norm(places - places[knots[-1]], axis=1))
    # A wide kernel's leading patterns are broad trends, which biases mostly are.
    width = max(2 * distance.max(), 0.25)
    kernels = np.exp(-0.5 * cdist(places, places[knots], "sqeuclidean") / width**2)
    patterns, sizes, _ = np.linalg.svd(
        kernels / np.linalg.norm(kernels, axis=1, keepdims=True), False
    )
    kept = sizes > 1e-9 * sizes[0]
    return patterns[:, kept], (sizes[kept] / sizes[0]) ** 2


def leading_errors(patterns: Array) -> Array:
    """At most `EMULATOR_RANK` rows that carry the most of patternsᵀ patterns."""
    return np.linalg.eigh(patterns @ patterns.T)[1][:, ::-1][:, :EMULATOR_RANK].T @ patterns


@dataclass(frozen=True)
class Variances:
    """One field's σ², (points,), and its discrepancy's variances, (points, knots)."""

    white: Array
    discrepancy: Array


class Likelihood:
    """Each field's discrepancy patterns are in `bases`, and its emulator's in `errors`.

    The fields share the k standard normal numbers that weight the rows of `errors`.
    """

    def __init__(self, bases: Sequence[Array], errors: Sequence[Array]) -> None:
        self.rank, self.fields = len(errors[0]), []
        for basis, rows in zip(bases, errors, strict=True):
            along = rows @ basis
            across = rows - along @ basis.T
            # Each pattern's part in FA⁻¹Fᵀ, and last the part of all that lies outside the basis.
            products = np.vstack([np.einsum("aj,bj->jab", along, along), [across @ across.T]])
            self.fields.append(
                (np.hstack([basis, across.T]), along, products.reshape(len(products), -1))
            )

    def __call__(self, residuals: Sequence[Array], variances: Sequence[Variances]) -> Array:
        """The log density of residuals, which are (points, cells) for each field."""
        points, k = len(residuals[0]), self.rank
        # The capacitance matrix, bordered so that its Cholesky factor also solves for the residual.
        bordered, log_determinant = np.tile(np.eye(k + 1), (points, 1, 1)), np.zeros(points)
        for residual, variance, (axes, along, products) in zip(
            residuals, variances, self.fields, strict=True
        ):
            white, knots = variance.white[:, None], along.shape[1]
            scores, across = np.split(residual @ axes, [knots], axis=1)
            total = white + variance.discrepancy
            outside = np.einsum("ij,ij->i", residual, residual) - np.sum(scores**2, axis=1)
            bordered[:, :k, :k] += (1 / np.hstack([total, white]) @ products).reshape(points, k, k)
            bordered[:, k, :k] += across / white + (scores / total) @ along.T
            squares = outside.clip(0) / variance.white + np.sum(scores**2 / total, axis=1)
            bordered[:, k, k] += 2 * squares  # Twice, so that rounding cannot make it indefinite.
            log_determinant += (len(axes) - knots) * np.log(variance.white) + np.log(total).sum(
                axis=1
            )
            log_determinant += len(axes) * np.log(2 * np.pi)
        L = np.linalg.cholesky(bordered)
        squares = (bordered[:, k, k] - 1) / 2 - np.sum(L[:, k, :k] ** 2, axis=1)
        return -0.5 * (squares + log_determinant) - np.log(np.einsum("pii->pi", L)[:, :k]).sum(
            axis=1
        )
