"""Each training run, predicted by a stack that was fitted without it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from v3n.emulators.plus import intervals
from v3n.emulators.plus.members import Kriged
from v3n.emulators.plus.stack import Stack, blended
from v3n.emulators.predictor import (
    BY_CELL,
    State,
    interval_score,
)
from v3n.ensembles import blocks
from v3n.support.arrays import Array
from v3n.support.progress import track
from v3n.support.threads import in_threads


@dataclass(frozen=True)
class CrossFit:
    """`folds` pairs each fold's training runs with the hyperparameters learned from them."""

    theta: Array
    bounds: tuple[float, float]
    folds: list[tuple[Array, State]]

    def parts(self, names: list[str], Y: Array) -> tuple[Array, Array]:
        """The members' out-of-fold means and variances."""
        means, variances = np.empty((len(names), *Y.shape)), np.empty((len(names) + 2, *Y.shape))

        def fill(fold: tuple[Array, State]) -> None:
            runs, state = fold
            stack = Stack(names, state, self.theta[runs])
            parts = stack.on_cells(Y[runs], self.bounds)
            means[:, ~runs], variances[:, ~runs] = parts(*stack.at(self.theta[~runs]))

        in_threads(fill, self.folds, "Cross-validating")
        return means, variances

    def record(self, state: State) -> State:
        """Every cell's out-of-fold errors as normal scores, and the sums behind the scores."""
        Y, small = state["outputs"], {k: a for k, a in state.items() if k not in BY_CELL}
        scores, totals = blocks.blank_like(Y, np.float16), np.zeros(4)
        for runs, learned in track(self.folds, "Scoring"):
            stack = Stack(list(state["members"]), learned, self.theta[runs])
            score = partial(_scored, small, stack, stack.at(self.theta[~runs]), runs)
            for cells, (normal, sums) in blocks.each_block(score, Y):
                scores[~runs, cells] = normal
                totals += sums
        return {"error_scores": blocks.lazily(scores), "totals": totals}


def _scored(
    state: State, stack: Stack, at: tuple[list[Kriged], Array], runs: Array, Y: Array
) -> tuple[Array, list[float]]:
    """The normal scores of the other runs' errors, and the sums behind `out_of_fold`."""
    bounds, multiples, truth = tuple(state["bounds"]), state["multiples"], Y[~runs]
    mean, sd = blended(state, *stack.on_cells(Y[runs], bounds)(*at))
    reach = intervals.multiple(np.array(1.96), multiples) * sd
    lower, upper = (mean - reach).clip(*bounds), (mean + reach).clip(*bounds)
    covered = (lower <= truth) & (truth <= upper)
    terms = (truth - mean) ** 2, covered, upper - lower, interval_score(truth, lower, upper, 0.95)
    normal = intervals.normal_score((truth - mean) / (sd + 1e-150), multiples)
    return normal.astype(np.float16), [term.sum() for term in terms]
