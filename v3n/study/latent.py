"""Two rivals of `analysis.latent.expectation_propagation`, for one comparison in the book."""

import numpy as np
from scipy.special import expit, log_expit

from v3n.analysis.latent import shrinkage
from v3n.support.arrays import Array


def laplace(K: Array, y: Array) -> tuple[Array, Array]:
    """(α, S) of the normal at the mode, which Newton's method finds."""
    f = np.zeros(len(y))
    for _ in range(50):
        curvature = expit(f) * expit(-f)
        S, shifts = shrinkage(K, curvature), curvature * f + y * expit(-y * f)
        alpha = shifts - S @ (K @ shifts)
        f = K @ alpha
    return alpha, S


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
