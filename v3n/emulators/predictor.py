"""What each method provides, on plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from v3n.ensembles.folds import assign_folds, near_twin_groups
from v3n.ensembles.geometry import Geometry
from v3n.support.arrays import Array, Matrix, chunks

State = dict[str, Array]
Piece = tuple[slice | Array, Array, Array]

BLOCK_CELLS = 2048
BY_CELL = ("outputs", "error_scores")  # The (runs, cells) arrays of a state, which may be lazy


@dataclass(frozen=True)
class Training:
    """`theta` is (runs, parameters) in the unit cube; `outputs` is (runs, cells that vary).

    `spans` is the length of each side of the cube, in the parameter's units or their logarithm.
    `groups` labels the runs that the user wants held out together.
    """

    theta: Array
    spans: Array
    outputs: Matrix
    geometry: Callable[[], Geometry]
    bounds: tuple[float, float]
    groups: Array | None = None

    def folds(self, count: int, rng: np.random.Generator) -> tuple[list[Array], int]:
        """Each fold's training runs, and the number of groups of runs that were kept whole."""
        groups = self.groups
        if groups is None or np.unique(groups, return_counts=True)[1].max() > len(groups) / 3:
            groups = near_twin_groups(self.theta, rng, count)
        fold_of = assign_folds(groups, count, rng)
        return [fold_of != fold for fold in np.unique(fold_of)], len(np.unique(groups))


class Predictor(ABC):
    """Built from the arrays that a fit returns and a model file stores."""

    @abstractmethod
    def moments(self, theta: Array) -> tuple[Array, Array]:
        """The mean and standard deviation, each (points, cells)."""

    @property
    @abstractmethod
    def patterns(self) -> Array:
        """E, (k, cells), such that EᵀE is the correlation of errors between cells."""

    def mean(self, theta: Array) -> Array:
        return self.moments(theta)[0]

    def pieces(self, theta: Array) -> Iterator[Piece]:
        """Some cells, with their `moments`, until all have been given."""
        yield slice(None), *self.moments(theta)

    def multiple(self, score: Array) -> Array:
        """The error, in standard deviations, that is as rare as this normal score."""
        return score

    def multiple_on(self, cells: slice | Array, score: Array) -> Array:
        """`multiple` on the cells of one piece."""
        return self.multiple(score)


class BlockPredictor(Predictor):
    """Works through blocks of cells that fit the processor's cache."""

    def __init__(self, cells: int) -> None:
        self.blocks = list(chunks(cells, 1, BLOCK_CELLS))

    @abstractmethod
    def pieces(self, theta: Array) -> Iterator[Piece]: ...

    def moments(self, theta: Array) -> tuple[Array, Array]:
        means, sds = np.empty((2, len(theta), self.blocks[-1].stop))
        for cells, mean, sd in self.pieces(theta):
            means[:, cells], sds[:, cells] = mean, sd
        return means, sds


def nested(state: State, prefix: str) -> State:
    """The arrays that were stored under `prefix`."""
    start = f"{prefix}/"
    return {key.removeprefix(start): array for key, array in state.items() if key.startswith(start)}


def prefixed(state: State, prefix: str) -> State:
    return {f"{prefix}/{key}": array for key, array in state.items()}


def interval_score(truth: Array, lower: Array, upper: Array, level: float) -> Array:
    """Gneiting and Raftery's (2007) score: the length, plus a penalty for each miss."""
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return upper - lower + 2 / (1 - level) * miss


def unit_columns(matrix: Array) -> Array:
    norms = np.linalg.norm(matrix, axis=0)
    return matrix / np.where(norms > 0, norms, 1)
