"""Three ways to the posterior of a latent f ~ N(0, K), given labels y = ±1 with a logistic link.

They serve one comparison in the book. `v3n.classify` uses scikit-learn's Laplace approximation.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, log_expit

from v3n.arrays import Array

NODES, WEIGHTS = hermegauss(60)


def _covariance(K: Array, precisions: Array) -> Array:
    return np.linalg.solve(np.eye(len(K)) + K * precisions, K)


def laplace(K: Array, y: Array) -> tuple[Array, Array]:
    """The mode, by Newton's method, and the covariance that the curvature there implies."""
    f = np.zeros(len(y))
    for _ in range(50):
        curvature = expit(f) * expit(-f)
        covariance = _covariance(K, curvature)
        f = covariance @ (curvature * f + y * expit(-y * f))
    return f, covariance


def expectation_propagation(K: Array, y: Array) -> tuple[Array, Array]:
    """The Gaussian whose margins match each label's tilted moments, by damped parallel updates."""
    precisions, shifts = np.zeros((2, len(y)))
    for _ in range(100):
        covariance = _covariance(K, precisions)
        mean, variance = covariance @ shifts, covariance.diagonal()
        cavity_precision, cavity_shift = 1 / variance - precisions, mean / variance - shifts
        f = cavity_shift / cavity_precision + NODES[:, None] / np.sqrt(cavity_precision)
        tilt = WEIGHTS[:, None] * expit(y * f)
        tilted_mean = np.average(f, axis=0, weights=tilt)
        tilted_variance = np.average((f - tilted_mean) ** 2, axis=0, weights=tilt)
        precisions += 0.3 * (1 / tilted_variance - 1 / variance)
        shifts += 0.3 * (tilted_mean / tilted_variance - mean / variance)
    return mean, covariance


def elliptical_slice(K: Array, y: Array, steps: int, rng: np.random.Generator) -> Array:
    """Draws of f, (steps, points), by elliptical slice sampling."""
    f, chain = np.zeros(len(y)), []
    for other in rng.multivariate_normal(np.zeros(len(y)), K, steps + steps // 10):
        level, angle = log_expit(y * f).sum() - rng.exponential(), rng.uniform(0, 2 * np.pi)
        low, high = angle - 2 * np.pi, angle
        while log_expit(y * (proposal := f * np.cos(angle) + other * np.sin(angle))).sum() < level:
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = rng.uniform(low, high)
        chain.append(f := proposal)
    return np.array(chain[-steps:])


def probability(mean: Array, variance: Array) -> Array:
    """The chance of y = 1 where f is normal."""
    return np.average(expit(mean + np.sqrt(variance) * NODES[:, None]), axis=0, weights=WEIGHTS)
