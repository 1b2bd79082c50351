"""Maps of each cell's values to a scale on which they are closer to normal, and back."""

import numpy as np
from scipy.special import ndtri

from v3n.support.arrays import Array

KNOTS = 64


class Identity:
    """Each transform's `values` are centred and in double precision, and are not kept."""

    def __init__(self, Y: Array) -> None:
        self.Y, self.centre = Y, Y.mean(axis=0, dtype=float)

    @property
    def values(self) -> Array:
        return self.Y - self.centre

    def back(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return self.centre + mean, variance


class Logarithm:
    """For positive fields that vary by factors."""

    def __init__(self, Y: Array) -> None:
        logged = np.log(Y, dtype=float)
        self.centre = logged.mean(axis=0)
        self.Y = (logged - self.centre).astype(Y.dtype)
        self.ceiling = logged.max(axis=0) + 3  # Far outside the design, exp would overflow.

    @property
    def values(self) -> Array:
        return self.Y.astype(float, copy=False)

    def back(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        median = np.exp(np.minimum(self.centre + mean, self.ceiling))
        return median * np.exp(np.minimum(variance, 1) / 4), median**2 * variance


class Ranks:
    """A blend of each cell's values and their normal scores.

    It stretches the values where runs pile up, as on a floor or a plateau, and shrinks the jumps
    between. A smooth prediction then comes back sharp.
    """

    def __init__(self, Y: Array) -> None:
        r, n = Y.shape
        self.centre = Y.mean(axis=0, dtype=float)
        centred = np.ascontiguousarray((Y - self.centre).T)
        order = centred.argsort(axis=1)
        centred.sort(axis=1)
        scores = ndtri(np.arange(1, 2 * r) / (2 * r))[_twice_the_ranks(centred)]
        blend = 0.7 * centred + 0.3 * centred.std(axis=1, keepdims=True) * scores
        blend -= blend.mean(axis=1, keepdims=True)
        self.Y = np.empty(Y.shape, Y.dtype)
        self.Y.reshape(-1)[order * n + np.arange(n)[:, None]] = blend
        self.first, self.last = blend[:, 0].copy(), blend[:, -1].copy()
        self.per_knot = (KNOTS - 1) / np.where(self.last > self.first, self.last - self.first, 1)
        # Lay the cells end to end, so that one call tabulates every inverse at even steps.
        self.starts = (KNOTS + 1) * np.arange(n)
        along = (blend - self.first[:, None]) * self.per_knot[:, None] + self.starts[:, None]
        knots = self.starts[:, None] + np.arange(KNOTS + 1).clip(max=KNOTS - 1)
        knots = np.minimum(knots, along[:, -1:])
        self.table = np.interp(knots.ravel(), along.ravel(), centred.ravel())

    @property
    def values(self) -> Array:
        return self.Y.astype(float, copy=False)

    def back(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """By three-point quadrature, over a spread narrowed because the errors are peaked."""
        step = np.sqrt(variance)
        below, middle, above = (self._inverse(z) for z in (mean - step, mean, mean + step))
        return self.centre + (below + 4 * middle + above) / 6, (above - below) ** 2 / 4

    def _inverse(self, z: Array) -> Array:
        inside = z.clip(self.first, self.last)
        position = (inside - self.first) * self.per_knot
        knot = position.astype(np.intp)
        position -= knot
        knot += self.starts
        left = self.table.take(knot)
        return left + position * (self.table.take(knot + 1) - left) + (z - inside)


def _twice_the_ranks(rising: Array) -> Array:
    """For sorted rows, the sum of the first and last place that each value holds."""
    places, tied = np.arange(rising.shape[1], dtype=np.int32), rising[:, 1:] == rising[:, :-1]
    first, last = np.tile(places, (2, len(rising), 1))
    first[:, 1:][tied], last[:, :-1][tied] = 0, places[-1]
    return (
        np.maximum.accumulate(first, axis=1) + np.minimum.accumulate(last[:, ::-1], axis=1)[:, ::-1]
    )
