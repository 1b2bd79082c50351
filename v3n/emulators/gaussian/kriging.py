"""Universal kriging of many outputs that share a correlation matrix R and a trend basis H.

With Q = R⁻¹ − R⁻¹H(HᵀR⁻¹H)⁻¹HᵀR⁻¹, everything follows from a whitening matrix W with WᵀW = Q.
"""

from contextlib import suppress

import numpy as np
from scipy.linalg.lapack import dtrtri, dtrtrs

from v3n.support.arrays import Array
from v3n.support.errors import V3NError, check_choice

EPSILON = np.finfo(float).eps


def trend_basis(trend: str, theta: Array) -> Array:
    constant = np.ones((len(theta), 1))
    return np.hstack([constant, theta - 0.5]) if trend == "linear" else constant


def check_model(trend: str, nugget: float, theta: Array) -> None:
    check_choice("trend", trend, ["constant", "linear"])
    if not (isinstance(nugget, int | float) and 0 <= nugget < np.inf):
        raise V3NError(f"nugget cannot be {nugget!r}. Give True, False or a number, 0 or more.")
    H = trend_basis(trend, theta)
    if len(H) < H.shape[1] + 3 or np.linalg.matrix_rank(H) < H.shape[1]:
        raise V3NError(
            f"A linear trend needs at least {H.shape[1] + 3} runs, and parameters that vary "
            'independently. Add runs, or use trend="constant".'
        )


def whitened_columns(W: Array, Y: Array, votes: Array) -> tuple[float, Array]:
    """Σ votes log yᵀQy, and the columns Wy, each scaled to the length √votes."""
    Z = W @ Y
    squares = np.maximum(np.einsum("ij,ij->j", Z, Z), 1e-200)
    Z *= np.sqrt(votes / squares)
    return votes @ np.log(squares), Z


def centred(Y: Array) -> Array:
    return Y - Y.mean(axis=0, dtype=float)


def _lower_inverse(L: Array) -> Array:
    """By halves, since matrix products free Python's lock and SciPy's LAPACK does not."""
    if len(L) <= 64:
        return dtrtri(L, lower=True)[0]
    half, inverse = len(L) // 2, np.zeros_like(L)
    top = inverse[:half, :half] = _lower_inverse(L[:half, :half])
    bottom = inverse[half:, half:] = _lower_inverse(L[half:, half:])
    inverse[half:, :half] = -bottom @ (L[half:, :half] @ top)
    return inverse


class Kriging:
    """Raises `numpy.linalg.LinAlgError` where R is not numerically positive definite."""

    def __init__(self, R: Array, H: Array) -> None:
        self.L = np.linalg.cholesky(R, upper=True).T
        self.trend, self.trend_factor = np.linalg.qr(self._forward(H))
        self.degrees = len(H) - H.shape[1]
        diagonals = np.concatenate([np.diag(self.L), np.diag(self.trend_factor)])
        self.half_log_determinants = np.log(np.abs(diagonals)).sum()

    @classmethod
    def forgiving(cls, R: Array, H: Array) -> "Kriging":
        """Add the least jitter that lets R factorise.

        A mode can lie at the very edge of what does, and rounding differs between computers.
        """
        for jitter in [0, *np.logspace(-15, -7, 9)]:
            with suppress(np.linalg.LinAlgError):
                return cls(R + jitter * np.diag(np.diag(R)), H)
        raise V3NError("Some runs are too close to interpolate. Use nugget=True.")

    def whitening(self) -> Array:
        """W. It is as large as R, so it is not kept."""
        inverse = _lower_inverse(self.L)
        inverse -= self.trend @ (self.trend.T @ inverse)
        return inverse

    def log_likelihood(self, Y: Array, votes: Array) -> tuple[float, Array]:
        """The likelihood with each column's trend and variance integrated out, and its slope in R.

        Each column counts as often as its `votes`. The cost is O(r²n), whatever R depends on.
        """
        W = self.whitening()
        log_squares, Z = whitened_columns(W, Y, votes)
        if Y.shape[1] < len(Y):  # Apply the outer Ws on the cheaper side.
            Z = W.T @ Z
            return self.from_sums(W, votes.sum(), log_squares, Z @ Z.T)
        return self.from_sums(W, votes.sum(), log_squares, W.T @ (Z @ Z.T) @ W)

    def from_sums(
        self, W: Array, votes: float, log_squares: float, M: Array
    ) -> tuple[float, Array]:
        """`log_likelihood`, given Σ log yᵀQy and M = Σ Qy yᵀQ / yᵀQy over the votes."""
        value = -votes * self.half_log_determinants - self.degrees / 2 * log_squares
        return value, self.degrees / 2 * M - votes / 2 * (W.T @ W)

    def weights(self, k: Array, h: Array, prior: Array | float) -> tuple[Array, Array]:
        """The runs' weights, (points, runs), and the share of the prior variance that is left.

        Triangular solves keep the variance accurate where R is nearly singular.
        """
        a = self._forward(k.T)
        g = dtrtrs(self.trend_factor, h.T, trans=1)[0] - self.trend.T @ a
        variance = prior - np.vecdot(a.T, a.T) + np.vecdot(g.T, g.T)
        w = dtrtrs(self.L, a + self.trend @ g, lower=1, trans=1)[0]
        return w.T, np.maximum(variance, EPSILON * prior)  # Any less is rounding.

    def _forward(self, B: Array) -> Array:
        return dtrtrs(self.L, B, lower=1)[0]
