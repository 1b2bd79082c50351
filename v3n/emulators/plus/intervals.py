"""Intervals from out-of-fold errors: a blend of variances, then the shape of the errors' tails."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from v3n.emulators.predictor import unit_columns
from v3n.support.arrays import Array

SCORES = np.linspace(0, 2.8, 29)
FIT_VALUES = 100_000
_GRID = np.linspace(-6, 6, 1201)
_DENSITY = np.exp(-(_GRID**2) / 2)


def variance_terms(means: Array, variances: Array, mean: Array, trust: Array) -> Array:
    """The variances, and the members' disagreement with `trust` in each."""
    return np.concatenate([variances, np.tensordot(trust, (means - mean) ** 2, 1)[None]])


def calibrate(errors: Array, terms: Array, groups: int) -> tuple[Array, Array]:
    """The coefficients that blend `terms` into sd², and the multiple of sd at each of `SCORES`.

    `errors` is (runs, cells) and `terms` is (k, runs, cells). `groups` counts independent runs.
    """
    step = -(-errors.size // FIT_VALUES)
    coefficients = _blend(np.abs(errors[:, ::step]), terms[:, :, ::step])
    sd = np.sqrt(np.tensordot(coefficients, terms, 1))
    ratios = np.abs(errors) / np.maximum(sd, 1e-6 * np.abs(errors) + 1e-300)
    multiples = np.quantile(ratios, 2 * ndtr(SCORES) - 1)
    usual = np.interp(1.96, SCORES, multiples)
    multiples = np.minimum(multiples, 6 * usual) + 1e-3 * max(usual, 1e-3) * SCORES
    spread = np.sqrt(np.average(multiple(_GRID, multiples) ** 2, weights=_DENSITY))
    # Few runs understate the tails, and the blend was fitted to those same runs.
    return coefficients * (spread * (1 + 2 / groups)) ** 2, multiples / spread


def _blend(errors: Array, terms: Array) -> Array:
    """The coefficients with the best 95% interval score, with some regard for the quiet cells."""
    size = np.sqrt(np.mean(errors**2, axis=0))
    size += 0.02 * size.mean() + 1e-150
    weights = np.broadcast_to(size**-0.5, errors.shape).ravel()
    errors, terms = errors.ravel(), terms.reshape(len(terms), -1)
    weights = weights / (weights @ errors + 1e-300)
    # Start with each term covering its equal share of the errors.
    unit = (2.5 / np.maximum(np.sqrt(terms) @ weights, 1e-6)) ** 2 / len(terms)

    def loss(x: Array) -> tuple[float, Array]:
        coefficients = unit * np.exp(x)
        reach = np.sqrt(coefficients @ terms + 1e-300)
        missed = errors > reach
        slope = coefficients * (terms @ (weights * (1 - 20 * missed) / (2 * reach)))
        return weights @ (reach + 20 * missed * (errors - reach)) + 0.004 * x @ x, slope + 0.008 * x

    start, bounds = np.zeros(len(terms)), [(-8, 8)] * len(terms)
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 40}
    )
    return unit * np.exp(found.x)


def coherence(
    truth: Array, mean: Array, sd: Array, multiples: Array, bounds: tuple[float, float]
) -> Array:
    """The share of variance that all cells must have in common for the field's total to be covered.

    Runs go wrong in many cells at once more often than the correlation of their errors suggests.
    """
    patterns = unit_columns(normal_score((truth - mean) / (sd + 1e-150), multiples) + 1e-6)
    # Cutting draws at a bound moves their total, and narrows the cells that lie on the bound.
    steps = multiple(ndtri(np.arange(0.5, 16) / 16), multiples)
    errors = truth - sum((mean + sd * step).clip(*bounds) for step in steps) / len(steps)
    sd = ((mean + sd).clip(*bounds) - (mean - sd).clip(*bounds)) / 2
    # Only the linear part of `multiple` passes correlation on.
    linear = np.average(_GRID * multiple(_GRID, multiples), weights=_DENSITY)
    loadings = sd @ patterns.T
    np.fill_diagonal(loadings, 0)  # A run's own error may not vouch for it.
    apart, together = np.sum(loadings**2, axis=1), sd.sum(axis=1) ** 2
    needed = ((errors.sum(axis=1) / (1.96 * linear)) ** 2 - apart) / np.maximum(
        together - apart, 1e-200
    )
    return np.quantile(needed, 0.95, method="higher").clip(0, 0.5)


def multiple(score: Array, multiples: Array) -> Array:
    """Interpolate the table, and carry on beyond it at the slope of its last stretch."""
    size = np.abs(score)
    slope = (multiples[-1] - multiples[-6]) / (SCORES[-1] - SCORES[-6])
    return np.sign(score) * (
        np.interp(size, SCORES, multiples) + slope * np.maximum(size - SCORES[-1], 0)
    )


def normal_score(ratio: Array, multiples: Array) -> Array:
    """The inverse of `multiple`, within the table."""
    return np.sign(ratio) * np.interp(np.abs(ratio), multiples, SCORES)
