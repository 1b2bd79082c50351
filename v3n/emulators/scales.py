"""Separate fits for groups of cells whose sizes differ by orders of magnitude.

Principal components hear only the loudest cells. A field of mixed quantities is therefore cut
wherever its cells' spreads jump a hundredfold, and each group is emulated on its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from v3n.emulators.predictor import BY_CELL, Piece, Predictor, State, Training, nested, prefixed
from v3n.ensembles import blocks
from v3n.support.arrays import Array, Matrix


def scale_groups(Y: Matrix) -> Array:
    """A group for each cell, 0 for the loudest. There are at most four."""
    size = np.log10(np.ptp(blocks.extremes(Y), axis=0).astype(float))
    falling = np.sort(size)[::-1]
    drops = -np.diff(falling)
    cuts = [i for i in np.argsort(-drops)[:3] if drops[i] > 2]
    return (size[:, None] < falling[cuts]).sum(axis=1, dtype=np.int8)


def fit_by_scale(fit: Callable[[Training], State], training: Training) -> State:
    groups = scale_groups(training.outputs)
    state = {"groups": groups}
    for group in range(groups.max() + 1):
        part = replace(training, outputs=blocks.select(training.outputs, groups == group))
        state |= prefixed(fit(part), str(group))
    return state


def group_states(state: State) -> list[State]:
    return [nested(state, str(group)) for group in range(state["groups"].max() + 1)]


def restricted(state: State, cells: slice) -> State:
    """The state of some of the cells."""
    if "groups" not in state:
        return {k: array[:, cells] if k in BY_CELL else array for k, array in state.items()}
    present, groups = np.unique(state["groups"][cells], return_inverse=True)
    result = {"groups": groups}
    for number, group in enumerate(present):
        before = int(np.count_nonzero(state["groups"][: cells.start] == group))
        within = slice(before, before + int(np.count_nonzero(groups == number)))
        result |= prefixed(restricted(nested(state, str(group)), within), str(number))
    return result


def predictor_by_scale(build: Callable[[State], Predictor], state: State) -> Predictor:
    parts = [build(part) for part in group_states(state)]
    return parts[0] if len(parts) == 1 else _Joined(parts, state["groups"])


class _Joined(Predictor):
    def __init__(self, parts: list[Predictor], groups: Array) -> None:
        self.parts, self.groups = parts, groups
        self.order = np.argsort(np.argsort(groups, kind="stable"))

    def moments(self, theta: Array) -> tuple[Array, Array]:
        means, sds = zip(*(part.moments(theta) for part in self.parts), strict=True)
        return self._joined(means), self._joined(sds)

    def pieces(self, theta: Array) -> Iterator[Piece]:
        for group, part in enumerate(self.parts):
            members = np.flatnonzero(self.groups == group)
            yield from ((members[cells], mean, sd) for cells, mean, sd in part.pieces(theta))

    @cached_property
    def patterns(self) -> Array:
        return self._joined([part.patterns for part in self.parts])

    def multiple(self, score: Array) -> Array:
        scores = np.broadcast_to(score, (*np.shape(score)[:-1], len(self.groups)))
        return self._joined(
            [p.multiple(scores[..., self.groups == g]) for g, p in enumerate(self.parts)]
        )

    def multiple_on(self, cells: slice | Array, score: Array) -> Array:
        return self.parts[self.groups[cells][0]].multiple(score)

    def _joined(self, pieces: "tuple[Array, ...] | list[Array]") -> Array:
        return np.concatenate(pieces, axis=-1)[..., self.order]
