"""Whole flat fields from a predictor, as (copies, points, all cells)."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from v3n.emulators.fitted import Fitted
from v3n.emulators.predictor import BLOCK_CELLS, Predictor
from v3n.support.arrays import Array, chunks
from v3n.support.threads import THREADS, in_threads


def intervals(fitted: Fitted, predictor: Predictor, theta: Array, level: float) -> Array:
    """The mean, the standard deviation, and the interval's two ends."""
    result = np.tile(fitted.background, (4, len(theta), 1))
    result[1] -= result[1]  # No spread on constant cells, and still NaN on masked ones
    score = ndtri(0.5 + level / 2)

    def fill(rows: slice) -> None:
        for cells, mean, sd in predictor.pieces(theta[rows]):
            columns, reach = fitted.place(cells), predictor.multiple_on(cells, score) * sd
            result[1][rows, columns] = sd
            for i, value in [(0, mean), (2, mean - reach), (3, mean + reach)]:
                result[i][rows, columns] = value.clip(*fitted.bounds)

    most = max(64, 2**17 // max(len(fitted.columns), 2 * len(fitted.theta)))
    size = int(np.clip(-(-len(theta) // THREADS), 8, most))
    in_threads(fill, list(chunks(len(theta), 1, size)), "Predicting")
    return result


def draws(fitted: Fitted, predictor: Predictor, theta: Array, count: int, seed: int) -> Array:
    """Plausible fields. A draw depends on neither the other points nor the other cells."""
    result = np.tile(fitted.background, (count, len(theta), 1))
    root, patterns = np.random.SeedSequence(seed), predictor.patterns
    streams, features = root.spawn(count), _random_features(fitted, np.random.default_rng(root))

    def fill(task: tuple[slice, slice]) -> None:
        part, rows = task
        distinct, which = np.unique(theta[rows], axis=0, return_inverse=True)
        basis = features(distinct)
        shape = (basis.shape[1], len(patterns))
        noise = np.vstack(
            [basis @ np.random.default_rng(s).normal(size=shape) for s in streams[part]]
        )
        for cells, mean, sd in predictor.pieces(distinct):
            scores = (noise @ patterns[:, cells]).reshape(len(streams[part]), *mean.shape)
            fields = mean + sd * predictor.multiple_on(cells, scores)
            result[part, rows, fitted.place(cells)] = fields.clip(*fitted.bounds)[:, which]

    width = max(len(patterns), min(len(fitted.columns), BLOCK_CELLS))
    batches = chunks(len(theta), 1, 64)
    tasks = [(part, b) for b in batches for part in chunks(count, len(theta[b]) * width, 2**22)]
    in_threads(fill, tasks, "Sampling")
    return result


def _random_features(fitted: Fitted, rng: np.random.Generator) -> Callable[[Array], Array]:
    """Unit vectors φ(θ), so that φ(θ)·noise is a smooth process with standard normal margins."""
    frequencies = rng.normal(size=(fitted.theta.shape[1], 32)) * 1.5 / fitted.spacing

    def features(theta: Array) -> Array:
        phase = theta @ frequencies
        return np.hstack([np.cos(phase), np.sin(phase)]) / np.sqrt(phase.shape[1])

    return features
