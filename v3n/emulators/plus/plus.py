"""The default emulator."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from v3n.emulators.base import Emulator
from v3n.emulators.gaussian.bands import SAMPLE_CELLS
from v3n.emulators.plus import intervals
from v3n.emulators.plus.cross_fit import CrossFit
from v3n.emulators.plus.members import MEMBERS, varies_by_factors
from v3n.emulators.plus.stack import Stack, blended, combined, learn, member_weights
from v3n.emulators.predictor import (
    BlockPredictor,
    Piece,
    Predictor,
    State,
    Training,
    unit_columns,
)
from v3n.emulators.scales import fit_by_scale, group_states, predictor_by_scale
from v3n.ensembles import blocks
from v3n.support.arrays import Array
from v3n.support.errors import V3NError, check_choice
from v3n.support.threads import in_threads

FOLDS = 5
ANCHORS = ("smooth", "rough")


@dataclass(kw_only=True, eq=False, repr=False)
class V3NPlus(Emulator):
    """A stack of Gaussian processes, weighted and given intervals by their out-of-fold errors.

    There is nothing to tune. `members` leaves parts out, for an ablation.
    """

    method = "plus"
    cellwise = True

    members: tuple[str, ...] = tuple(MEMBERS)

    def _fit(self, training: Training) -> State:
        for name in self.members:
            check_choice("A member", name, MEMBERS)
        if not set(ANCHORS) & set(self.members):
            raise V3NError('members needs "smooth" or "rough". Add one of them.')
        return fit_by_scale(self._fit_group, training)

    def _fit_group(self, training: Training) -> State:
        rng, theta, Y = np.random.default_rng(self.seed), training.theta, training.outputs
        names = [
            n for n in MEMBERS if n in self.members and (n != "logarithmic" or varies_by_factors(Y))
        ]
        sample = blocks.sample(Y, SAMPLE_CELLS, rng)
        folds, groups = training.folds(FOLDS, rng)
        final, *learned = in_threads(
            lambda runs: learn(names, theta[runs], sample[runs], self.seed),
            [np.full(len(theta), True), *folds],
            "Fitting V3NPlus",
        )
        cross = CrossFit(theta, training.bounds, list(zip(folds, learned, strict=True)))

        means, variances = cross.parts(names, sample)
        errors = means - sample
        squares, weights = np.mean(errors**2, axis=(1, 2)) + 1e-300, member_weights(errors)
        # A member with no weight may still show, by disagreeing, where the others are unsure.
        anchor = min(
            (i for i, name in enumerate(names) if name in ANCHORS), key=squares.__getitem__
        )
        useful = np.flatnonzero((weights > 0.01) | (squares < 20 * squares.min()))
        kept = np.append(anchor, useful[useful != anchor])
        state = final | {
            "theta": theta,
            "outputs": Y,
            "bounds": np.array(training.bounds),
            "members": np.array(names)[kept],
            "weights": weights[kept] / weights[kept].sum(),
            "trust": (squares.min() / squares[kept]) / np.sum(squares.min() / squares[kept]),
            "tried": np.array(names),
            "tried_errors": np.sqrt(
                squares / (np.mean(np.tensordot(weights, errors, 1) ** 2) + 1e-300)
            ),
        }
        nearby = (cross.parts([names[anchor]], sample)[1] if anchor else variances)[-2:]
        mean, terms = combined(state, means[kept], np.concatenate([variances[kept], nearby]))
        state["blend"], state["multiples"] = intervals.calibrate(mean - sample, terms, groups)
        sd = np.sqrt(np.tensordot(state["blend"], terms, 1))
        state["coherence"] = intervals.coherence(
            sample, mean, sd, state["multiples"], training.bounds
        )
        return state | cross.record(state)

    def _predictor(self, state: State) -> Predictor:
        return predictor_by_scale(_Predictor, state)

    @property
    def out_of_fold(self) -> pd.Series:
        """The scores of the training runs, each predicted by members that had not seen it.

        The weights and intervals were set on these same errors, so they are a little kind.
        """
        fitted, names = self.fitted, ["rmspe", "coverage", "length", "interval_score"]
        if not fitted.state:
            return pd.Series([0.0, 1.0, 0.0, 0.0], names)
        totals = np.sum([state["totals"] for state in group_states(fitted.state)], axis=0)
        squares, covered, length, penalised = totals / len(fitted.theta)
        cells = len(fitted.varying)
        scores = (
            np.sqrt(squares / cells),
            covered / fitted.varying.sum(),
            length / cells,
            penalised / cells,
        )
        return pd.Series(scores, names)

    @property
    def parts(self) -> pd.DataFrame:
        """Each member's `weight`, and its out-of-fold error relative to the stack's."""
        if not self.fitted.state:
            return pd.DataFrame(columns=["weight", "relative_error"])
        state = group_states(self.fitted.state)[0]
        weights = pd.Series(state["weights"], state["members"]).reindex(
            state["tried"], fill_value=0
        )
        return pd.DataFrame({"weight": weights, "relative_error": state["tried_errors"]})

    def __repr__(self) -> str:
        if not hasattr(self, "_fitted"):
            return super().__repr__()
        weights = ", ".join(f"{name} {weight:.0%}" for name, weight in self.parts["weight"].items())
        error = f"{self.out_of_fold['rmspe']:.3g} {self.fitted.grid.units}".strip()
        return f"{super().__repr__()}\nOut-of-fold RMSPE {error}, with weights {weights}"


class _Predictor(BlockPredictor):
    def __init__(self, state: State) -> None:
        self.state, Y, bounds = state, state["outputs"], tuple(state["bounds"])
        super().__init__(Y.shape[1])
        self.stack = Stack(list(state["members"]), state, state["theta"])
        prepare = partial(self.stack.on_cells, bounds=bounds, frugal=Y.size > 2**23)
        self.parts = in_threads(prepare, [Y[:, cells] for cells in self.blocks], "Preparing")
        # An event that only one run shows can blow the blend up. Hold it to each cell's range.
        self.ceiling = np.ptp(Y, axis=0)

    def pieces(self, theta: Array) -> Iterator[Piece]:
        (kriged, neighbours), weights = self.stack.at(theta), self.state["weights"]
        # The blend vouches only for points about as hard as left-out runs were. At much harder
        # ones, as between the levels of a factorial design, the members' variance is the floor.
        novelty = (1 - 4 / (neighbours[1].sum(axis=1, keepdims=True) ** 2 + 1e-300)).clip(0)
        for cells, parts in zip(self.blocks, self.parts, strict=True):
            means, variances = parts(kriged, neighbours)
            mean, sd = blended(self.state, means, variances)
            floor = novelty * np.tensordot(weights, variances[: len(weights)], 1)
            yield cells, mean, np.maximum(np.minimum(sd, self.ceiling[cells]), np.sqrt(floor))

    def mean(self, theta: Array) -> Array:
        kriged, weights = self.stack.at(theta)[0], self.state["weights"]
        return np.hstack([np.tensordot(weights, parts(kriged, None)[0], 1) for parts in self.parts])

    @cached_property
    def patterns(self) -> Array:
        shared = np.float32(self.state["coherence"])
        scores = self.state["error_scores"]
        patterns = np.full((len(scores) + 1, scores.shape[1]), np.sqrt(shared))
        for cells in self.blocks:
            own = unit_columns(scores[:, cells].astype(np.float32) + 1e-6)
            patterns[:-1, cells] = np.sqrt(1 - shared) * own
        return patterns

    def multiple(self, score: Array) -> Array:
        return intervals.multiple(score, self.state["multiples"])
