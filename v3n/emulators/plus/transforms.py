"""Maps of each cell's values to a scale on which they are closer to normal, and back."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from v3n.arrays import Array

KNOTS = 64


class Identity:
    def __init__(self, Y: Array) -> None:
        self.centre = Y.mean(axis=0, dtype=float)
        self.values = Y - self.centre

    def back(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return self.centre + mean, variance


class Logarithm(Identity):
    """For positive fields that vary by factors."""

    def __init__(self, Y: Array) -> None:
        logged = np.log(Y, dtype=float)
        super().__init__(logged)
        self.ceiling = logged.max(axis=0) + 3  # Far outside the design, exp would overflow.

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
        scores = ndtri(np.arange(1, 2 * r) / (2 * r))[
            (2 * rankdata(centred, axis=1)).astype(int) - 2
        ]
        blend = 0.7 * centred + 0.3 * centred.std(axis=1, keepdims=True) * scores
        blend -= blend.mean(axis=1, keepdims=True)
        self.values = np.ascontiguousarray(blend.T)
        blend.sort(axis=1)
        centred.sort(axis=1)
        self.first, self.last = blend[:, 0].copy(), blend[:, -1].copy()
        self.per_knot = (KNOTS - 1) / np.where(self.last > self.first, self.last - self.first, 1)
        # Lay the cells end to end, so that one call tabulates every inverse at even steps.
        self.starts = (KNOTS + 1) * np.arange(n)
        along = (blend - self.first[:, None]) * self.per_knot[:, None] + self.starts[:, None]
        knots = self.starts[:, None] + np.arange(KNOTS + 1).clip(max=KNOTS - 1)
        knots = np.minimum(knots, along[:, -1:])
        self.table = np.interp(knots.ravel(), along.ravel(), centred.ravel())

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
