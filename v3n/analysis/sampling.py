"""Posterior draws for a likelihood on the unit cube, whose prior is uniform.

Tempering carries a population from the prior into every mode that matters. emcee then takes over,
with proposals from a mixture fitted to the population, so that walkers jump between the modes.
Both work on the normal scores of the uniform numbers, where the cube has no walls.
"""

import warnings
from collections.abc import Callable
from typing import Any

import emcee
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr, ndtri, softmax
from scipy.stats import multivariate_t
from sklearn.mixture import GaussianMixture

from v3n.analysis.priors import spread_out
from v3n.support.arrays import Array
from v3n.support.progress import track

LogLikelihood = Callable[[Array], Array]

R_HAT_LIMIT = 1.05
BLOCK = 50


def draw(
    log_likelihood: LogLikelihood,
    dimensions: int,
    ess: int,
    max_steps: int,
    rng: np.random.Generator,
) -> Array:
    """Draws as (chains, steps, dimensions): enough for `ess`, or as many as `max_steps` allows."""
    chains = max(32, 4 * dimensions)
    uniform = spread_out(max(256, 8 * chains), dimensions, rng).clip(1e-9, 1 - 1e-9)
    points, values, power = ndtri(uniform), log_likelihood(uniform), 0.0
    for _ in track(range(200), "Finding the posterior"):
        step = _next_step(values, 1 - power)
        proposal = _Mixture(points[kept := _resampled(step * values, rng)], rng)
        power = 1.0 if step == 1 - power else power + step
        points, values = _walk(log_likelihood, power, points[kept], values[kept], proposal, 2, rng)
        points, values = points[-1], values[-1]
        if power == 1:
            break
    seen, chosen = [points], rng.permutation(len(points))[:chains]
    points, values, blocks = points[chosen], values[chosen], []
    for block in track(range(max(1, max_steps // BLOCK)), "Sampling"):
        if block & (block - 1) == 0:  # The proposal adapts ever more rarely: blocks 0, 1, 2, 4, ...
            pool = np.vstack(seen[len(seen) // 4 :])
            proposal = _Mixture(pool[:: 1 + len(pool) // 3000], rng)
        walked, trail = _walk(log_likelihood, 1.0, points, values, proposal, BLOCK, rng)
        points, values = walked[-1], trail[-1]
        seen.append(walked[BLOCK // 2 :: 2].reshape(-1, dimensions))
        blocks.append(walked)
        draws = np.concatenate(blocks[max(1, len(blocks) // 4) :] or blocks).swapaxes(0, 1)
        if block >= 2 and has_converged(diagnose(ndtr(draws)), ess):
            break
    return ndtr(draws)


def diagnose(draws: Array) -> pd.DataFrame:
    """Rank-normalised split R-hat, bulk effective size, and the mean's Monte Carlo error."""
    series = np.moveaxis(draws, 2, 0)
    with np.errstate(all="ignore"):  # A chain that never moved has no variance.
        columns = {
            "r_hat": array_stats.rhat(series),
            "ess": array_stats.ess(series),
            "mcse": array_stats.mcse(series),
        }
    return pd.DataFrame(columns)


def has_converged(diagnostics: pd.DataFrame, ess: int) -> bool:
    return bool(((diagnostics["r_hat"] < R_HAT_LIMIT) & (diagnostics["ess"] >= ess)).all())


def _next_step(values: Array, left: float) -> float:
    """The rise in the likelihood's power that leaves 40% of the population's effective size."""

    def excess(log_step: float) -> float:
        return 1 / np.sum(softmax(np.exp(log_step) * values) ** 2) - 0.4 * len(values)

    return left if excess(np.log(left)) >= 0 else float(np.exp(brentq(excess, -200, np.log(left))))


def _resampled(log_weights: Array, rng: np.random.Generator) -> Array:
    marks = (rng.random() + np.arange(len(log_weights))) / len(log_weights)
    return rng.permutation(np.searchsorted(np.cumsum(softmax(log_weights))[:-1], marks))


class _Mixture:
    """An independence proposal for emcee: Student's t around each cluster of the points."""

    def __init__(self, points: Array, rng: np.random.Generator) -> None:
        centre, scale = points.mean(axis=0), points.std(axis=0) + 1e-12
        count = int(np.clip(len(points) // (12 * points.shape[1]), 2, 6))
        mixture = GaussianMixture(
            count,
            max_iter=20,
            tol=0.02,
            init_params="k-means++",
            reg_covar=1e-8,
            random_state=int(rng.integers(2**31)),
        )
        with warnings.catch_warnings(action="ignore"):  # A rough fit only costs acceptance.
            mixture.fit((points - centre) / scale)
        self.rng, self.centre, self.scale, self.weights = (
            rng,
            centre,
            scale,
            0.9 * mixture.weights_ + 0.1 / count,
        )
        # A cluster of few points underrates its spread: add a little of the others'.
        pooled = np.tensordot(mixture.weights_, mixture.covariances_, 1)
        self.parts = [
            multivariate_t(mean, spread + 0.05 * pooled, df=6)
            for mean, spread in zip(mixture.means_, mixture.covariances_, strict=True)
        ]

    def __call__(self, points: Array, _: Any) -> tuple[Array, Array]:
        counts = self.rng.multinomial(len(points), self.weights)
        parts = [
            part.rvs(n, self.rng).reshape(n, -1)
            for part, n in zip(self.parts, counts, strict=True)
            if n
        ]
        proposed = self.rng.permutation(np.vstack(parts))
        both = np.vstack([(points - self.centre) / self.scale, proposed])
        old, new = np.split(
            logsumexp([part.logpdf(both) for part in self.parts], 0, self.weights[:, None]), 2
        )
        return self.centre + self.scale * proposed, old - new


def _walk(
    log_likelihood: LogLikelihood,
    power: float,
    points: Array,
    values: Array,
    proposal: _Mixture,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The walkers' positions and log likelihoods after each step."""

    def log_density(batch: Array) -> Array:
        return power * log_likelihood(ndtr(batch.clip(-7, 7))) + _log_prior(batch)

    moves = [(emcee.moves.MHMove(proposal), 0.65), (emcee.moves.DEMove(sigma=0.4), 0.35)]
    sampler = emcee.EnsembleSampler(*points.shape, log_density, moves=moves, vectorize=True)
    state = emcee.State(
        points,
        power * values + _log_prior(points),
        random_state=np.random.RandomState(rng.integers(2**31)).get_state(),
    )
    sampler.run_mcmc(state, steps, skip_initial_state_check=True)
    chain = sampler.get_chain()
    return chain, (sampler.get_log_prob() - _log_prior(chain)) / power


def _log_prior(points: Array) -> Array:
    return -0.5 * np.sum(points**2, axis=-1)
