"""The parallel partial Gaussian process of Gu and Berger (2016), with RobustGaSP's defaults."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg.lapack import dtrcon
from scipy.optimize import brentq
from scipy.special import ndtr, stdtrit

from v3n.emulators.base import Emulator
from v3n.emulators.gaussian.kernels import KERNELS, gaps, separable
from v3n.emulators.gaussian.kriging import (
    Kriging,
    centred,
    check_model,
    trend_basis,
    whitened_columns,
)
from v3n.emulators.gaussian.search import maximise, polish
from v3n.emulators.predictor import BlockPredictor, Piece, Predictor, State, Training, unit_columns
from v3n.emulators.repeats import twins
from v3n.ensembles import blocks
from v3n.support.arrays import Array, Matrix, chunks
from v3n.support.errors import V3NError, check_choice, warn
from v3n.support.threads import in_threads

PRIOR_A = 0.2
FIRST_CELLS = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class PPGP(Emulator):
    """One separable correlation for all cells; each cell has its own trend and variance.

    `kernel` is "matern52", "matern32", "power_exponential" or "squared_exponential". `trend` is
    "constant" or "linear". `nugget` is False, True (estimated) or a share of the variance.
    `ranges` fixes each varying parameter's range, in its own units, in place of the search.
    """

    method = "ppgp"
    cellwise = True

    kernel: str = "matern52"
    trend: str = "constant"
    nugget: bool | float = False
    ranges: tuple[float, ...] | None = None

    def _fit(self, training: Training) -> State:
        theta, nugget = training.theta, self.nugget
        check_choice("kernel", self.kernel, KERNELS)
        check_model(self.trend, nugget, theta)
        if not nugget and len(twins(theta)):
            warn("Runs with equal parameters differ in their outputs, so a nugget is estimated.")
            nugget = True
        posterior = Posterior(theta, training.outputs, self.kernel, self.trend, nugget)
        if self.ranges is None:
            value, x = posterior.mode(np.random.default_rng(self.seed))
        else:
            if nugget is True or len(self.ranges) != theta.shape[1] or min(self.ranges) <= 0:
                raise V3NError("Give one positive range for each parameter, and a fixed nugget.")
            x = np.log(training.spans / np.array(self.ranges))
            value = posterior(x)[0]
        if self.trend == "linear":  # Report it for a trend in the parameters' own units.
            value -= training.outputs.shape[1] * np.log(training.spans).sum()
        beta, eta = posterior.unpack(x)
        state = {"theta": theta, "outputs": training.outputs, "beta": beta, "nugget": np.array(eta)}
        return state | {"ranges": training.spans / beta, "log_posterior": np.array(value)}

    def _predictor(self, state: State) -> Predictor:
        return _Predictor(state, self.kernel, self.trend)


class Posterior:
    """The marginal posterior of x = (log β, log η), under the jointly robust prior."""

    def __init__(self, theta: Array, Y: Matrix, kernel: str, trend: str, nugget: float) -> None:
        (r, v), n = theta.shape, Y.shape[1]
        self.kernel, self.nugget, self.v = kernel, nugget, v
        self.pairs = np.triu_indices(r, 1)
        self.distances = np.abs(theta[self.pairs[0]] - theta[self.pairs[1]]).T.copy()
        self.H = trend_basis(trend, theta)
        self.Y = Y
        self.C = r ** (-1 / v)
        self.b = (PRIOR_A + v) * (r * n) ** (-1 / v)

    def unpack(self, x: Array) -> tuple[Array, float]:
        return np.exp(x[: self.v]), np.exp(x[-1]) if self.nugget is True else float(self.nugget)

    def __call__(self, x: Array, sample: Array | None = None) -> tuple[float, Array]:
        """The log posterior and its gradient. `sample` is some centred cells that stand for all."""
        (beta, eta), n = self.unpack(x), self.Y.shape[1]
        R, slopes = self._correlation(beta, eta)
        kriging = Kriging(R, self.H)
        if sample is None:
            W, log_squares, M = kriging.whitening(), 0.0, np.zeros_like(R)
            for _, sums in blocks.each_block(partial(_sums, W), self.Y):
                log_squares, M = log_squares + sums[0], M + sums[1]
            value, slope = kriging.from_sums(W, n, log_squares, W.T @ M @ W)
        else:
            votes = np.full(sample.shape[1], n / sample.shape[1])
            value, slope = kriging.log_likelihood(sample, votes)
        t = self.C * beta.sum() + eta
        prior_slope = PRIOR_A / t - self.b
        gradient = slopes @ (2 * slope * R)[self.pairs] + prior_slope * self.C * beta
        if self.nugget is True:
            gradient = np.append(gradient, eta * (np.trace(slope) + prior_slope))
        return value + PRIOR_A * np.log(t) - self.b * t, gradient

    def mode(self, rng: np.random.Generator) -> tuple[float, Array]:
        """Search from three starts on a sample of the cells, then finish on all of them."""
        n, size = self.Y.shape[1], self.v + (self.nugget is True)
        sample = centred(blocks.sample(self.Y, FIRST_CELLS if n > 2 * FIRST_CELLS else n, rng))
        least, cheap = self._least_log_beta(), partial(self, sample=sample)
        low = np.append(np.full(self.v, least), np.log(1e-14))[:size]
        high = np.append(np.full(self.v, np.log(1e6)), np.log(1e4))[:size]
        half_prior = (PRIOR_A + self.v) / (2 * self.v * self.C * self.b)
        starts = [(least + np.log(50), 1e-4), (np.log(half_prior), 2e-4), (max(least, 0), 1e-3)]
        is_all = sample.shape[1] == n

        def search(start: tuple[float, float]) -> tuple[float, Array]:
            x = np.append(np.full(self.v, start[0]), np.log(start[1]))[:size]
            return maximise(cheap, x, low, high, tolerance=1e-7 if is_all else 1e-3 * n)

        value, x = max(in_threads(search, starts, "Fitting PPGP"), key=lambda found: found[0])
        if np.isfinite(value) and not is_all:
            value, x = polish(self, cheap, x, low, high, 1e-6 * n)
        if not np.isfinite(value):
            raise V3NError("Some runs are too close to interpolate. Use nugget=True.")
        return value, x

    def _correlation(self, beta: Array, eta: float) -> tuple[Array, Array]:
        R = np.diag(np.full(len(self.H), 1.0 + eta))
        correlations, slopes = separable(self.kernel, self.distances, beta)
        R[self.pairs] = R.T[self.pairs] = correlations
        return R, slopes

    def _least_log_beta(self) -> float:
        """Where a common β takes the condition number to 1e16."""

        def excess(log_beta: float) -> float:
            fixed = 0.0 if self.nugget is True else self.nugget
            R = self._correlation(np.full(self.v, np.exp(log_beta)), fixed)[0]
            return -np.log(max(dtrcon(np.linalg.qr(R, "r"))[0], 1e-300) * 1e16)

        low, high = -12.0, np.log(5)
        if excess(low) <= 0:
            return low
        return high if excess(high) >= 0 else brentq(excess, low, high, xtol=0.02)


def _sums(W: Array, Y: Array) -> tuple[float, Array]:
    log_squares, Z = whitened_columns(W, centred(Y), np.ones(Y.shape[1]))
    return log_squares, Z @ Z.T


class _Predictor(BlockPredictor):
    def __init__(self, state: State, kernel: str, trend: str) -> None:
        self.theta, self.beta, self.eta = state["theta"], state["beta"], float(state["nugget"])
        self.kernel, self.trend = kernel, trend
        self.Y, self.centre = state["outputs"], state["outputs"].mean(axis=0, dtype=float)
        super().__init__(len(self.centre))
        R, H = self._correlation(self.theta), trend_basis(trend, self.theta)
        self.kriging = Kriging.forgiving(R + self.eta * np.eye(len(R)), H)
        W = self.kriging.whitening()
        norms = blocks.by_cell(lambda Y: np.linalg.norm(W @ centred(Y), axis=0), self.Y)
        self.sigma = norms / np.sqrt(self.kriging.degrees - 2)

    def pieces(self, theta: Array) -> Iterator[Piece]:
        h = trend_basis(self.trend, theta)
        weights, left = self.kriging.weights(self._correlation(theta), h, 1 + self.eta)
        for cells in self.blocks:
            mean = self.centre[cells] + weights @ (self.Y[:, cells] - self.centre[cells])
            yield cells, mean, np.outer(np.sqrt(left), self.sigma[cells])

    @cached_property
    def patterns(self) -> Array:
        W = self.kriging.whitening()
        return blocks.by_cell(lambda Y: unit_columns(W @ centred(Y)).astype("f4"), self.Y)

    def multiple(self, score: Array) -> Array:
        if np.ndim(score):
            return np.interp(score, *self._student_table)
        degrees = self.kriging.degrees
        return stdtrit(degrees, ndtr(score)) * np.sqrt((degrees - 2) / degrees)

    @cached_property
    def _student_table(self) -> tuple[Array, Array]:
        scores = np.linspace(-6, 6, 241)
        return scores, np.array([self.multiple(score) for score in scores])

    def _correlation(self, theta: Array) -> Array:
        parts = chunks(len(theta), self.theta.size)
        blocks = [separable(self.kernel, gaps(theta[p], self.theta), self.beta)[0] for p in parts]
        return np.concatenate(blocks)
