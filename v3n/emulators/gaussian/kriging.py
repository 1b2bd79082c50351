"""Universal kriging of many outputs that share a correlation matrix R and a trend basis H.

With Q = R⁻¹ − R⁻¹H(HᵀR⁻¹H)⁻¹HᵀR⁻¹, everything follows from a whitening matrix W with WᵀW = Q.
"""

from contextlib import suppress

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dtrtri

from v3n.arrays import Array, chunks
from v3n.errors import V3NError, check_choice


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


class Kriging:
    """Raises `numpy.linalg.LinAlgError` where R is not numerically positive definite."""

    def __init__(self, R: Array, H: Array) -> None:
        self.L = cholesky(R, lower=True, check_finite=False)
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
        inverse = dtrtri(self.L, lower=True)[0]
        return inverse - self.trend @ (self.trend.T @ inverse)

    def log_likelihood(self, Y: Array, votes: Array) -> tuple[float, Array]:
        """The likelihood with each column's trend and variance integrated out, and its slope in R.

        Each column counts as often as its `votes`. The cost is O(r²n), whatever R depends on.
        """
        W, (r, n), total = self.whitening(), Y.shape, votes.sum()
        log_squares, M = 0.0, np.zeros((r, r))
        for columns in chunks(n, r):
            Z = W @ Y[:, columns]
            squares = np.maximum(np.einsum("ij,ij->j", Z, Z), 1e-200)
            log_squares += votes[columns] @ np.log(squares)
            Z *= np.sqrt(votes[columns] / squares)
            Z = W.T @ Z if n < r else Z  # Apply the outer Ws on the cheaper side.
            M += Z @ Z.T
        M = M if n < r else W.T @ M @ W
        value = -total * self.half_log_determinants - self.degrees / 2 * log_squares
        return value, self.degrees / 2 * M - total / 2 * (W.T @ W)

    def weights(self, k: Array, h: Array, prior: Array | float) -> tuple[Array, Array]:
        """The runs' weights, (points, runs), and the share of the prior variance that is left.

        Triangular solves keep the variance accurate where R is nearly singular.
        """
        a = self._forward(k.T)
        g = (
            solve_triangular(self.trend_factor, h.T, trans="T", check_finite=False)
            - self.trend.T @ a
        )
        variance = prior - np.einsum("ij,ij->j", a, a) + np.einsum("ij,ij->j", g, g)
        w = solve_triangular(self.L, a + self.trend @ g, lower=True, trans="T", check_finite=False)
        return w.T, np.maximum(variance, np.finfo(float).eps * prior)  # Any less is rounding.

    def _forward(self, B: Array) -> Array:
        return solve_triangular(self.L, B, lower=True, check_finite=False)
