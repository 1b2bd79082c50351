"""The posterior of a latent f ~ N(0, K), given labels y = ±1 with a logistic link."""

import numpy as np
from scipy.special import expit

from v3n.support.arrays import Array

# An even grid, since a wide normal makes the link too steep for Gauss-Hermite nodes.
NODES = np.linspace(-7, 7, 561)[:, None]
WEIGHTS = np.exp(-(NODES**2) / 2)


def shrinkage(K: Array, precisions: Array) -> Array:
    """S = (K + diag(precisions)⁻¹)⁻¹, so that the posterior covariance is K − KSK."""
    roots = np.sqrt(np.outer(precisions, precisions))
    return roots * np.linalg.inv(np.eye(len(K)) + roots * K)


def expectation_propagation(K: Array, y: Array) -> tuple[Array, Array]:
    """(α, S): a point with correlations k has the mean k·α, and its variance falls by kSk."""
    precisions, shifts = np.zeros((2, len(y)))
    for _ in range(200):
        S = shrinkage(K, precisions)
        alpha = shifts - S @ (K @ shifts)
        mean, variance = K @ alpha, K.diagonal() - np.sum(K @ S * K, axis=1)
        cavity_precision, cavity_shift = 1 / variance - precisions, mean / variance - shifts
        f = cavity_shift / cavity_precision + NODES / np.sqrt(cavity_precision)
        tilt = WEIGHTS * expit(y * f)
        tilted_mean = np.average(f, axis=0, weights=tilt)
        tilted_variance = np.average((f - tilted_mean) ** 2, axis=0, weights=tilt)
        if np.max(np.abs(tilted_mean - mean) / np.sqrt(variance)) < 1e-3:
            break
        # All the labels update at once, so the step is damped.
        precisions = (precisions + 0.4 * (1 / tilted_variance - 1 / variance)).clip(0)
        shifts += 0.4 * (tilted_mean / tilted_variance - mean / variance)
    return alpha, S


def probability(mean: Array, variance: Array) -> Array:
    """The chance of y = 1 where f is normal."""
    return (WEIGHTS * expit(mean + np.sqrt(variance.clip(0)) * NODES)).sum(axis=0) / WEIGHTS.sum()
