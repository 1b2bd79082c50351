"""One-dimensional correlation functions of a scaled distance u, and products of them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from v3n.support.arrays import Array

# A kernel gives k(u) = factor × exp(-decay), and the slope d log k / d log u. Keeping the
# exponent apart costs a product of kernels one exponential, whatever the number of parameters.
Kernel = Callable[[Array], tuple[Array | float, Array, Array]]


def _matern52(u: Array) -> tuple[Array, Array, Array]:
    a = np.sqrt(5) * u
    linear, square = 1 + a, a * a / 3
    factor = linear + square
    return factor, a, -square * linear / factor


def _matern32(u: Array) -> tuple[Array, Array, Array]:
    a = np.sqrt(3) * u
    return 1 + a, a, -a * a / (1 + a)


def _power_exponential(power: float) -> Kernel:
    def kernel(u: Array) -> tuple[float, Array, Array]:
        decay = u**power
        return 1.0, decay, -power * decay

    return kernel


KERNELS: dict[str, Kernel] = {
    "matern52": _matern52,
    "matern32": _matern32,
    "power_exponential": _power_exponential(1.9),
    "squared_exponential": _power_exponential(2),
}


def gaps(a: Array, b: Array) -> Array:
    """|a - b| as (parameters, len(a), len(b))."""
    return np.abs(a.T[:, :, None] - b.T[:, None, :])


def separable(kernel: str, distances: Array, beta: Array) -> tuple[Array, Array]:
    """The product over the first axis of k(β distance), and its log-derivatives in log β."""
    factors, decays, slopes = 1.0, 0.0, np.empty_like(distances)
    for axis, (distance, rate) in enumerate(zip(distances, beta, strict=True)):
        factor, decay, slopes[axis] = KERNELS[kernel](rate * distance)
        factors, decays = factors * factor, decays + decay  # type: ignore[assignment]
    return np.minimum(factors, 1e300) * np.exp(-decays), slopes


def radial(kernel: str, a: Array, b: Array) -> tuple[Array, Array]:
    """k of the Euclidean distance between rows, and its derivative in the squared distance."""
    squares = cdist(a, b, "sqeuclidean")
    if kernel == "squared_exponential":
        k = np.exp(np.maximum(-0.5 * squares, -100))  # Underflow is slow.
        return k, -0.5 * k
    u = np.sqrt((5 if kernel == "matern52" else 3) * squares)
    decay = np.exp(-np.minimum(u, 100))
    linear = (1 + u) * decay
    if kernel == "matern52":
        return linear + 5 / 3 * squares * decay, -5 / 6 * linear
    return linear, -1.5 * decay
