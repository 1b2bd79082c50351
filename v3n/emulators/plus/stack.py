"""The members together: their means, the makings of a variance, and their weights."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import nnls

from v3n.emulators.gaussian.bands import Bands, audible
from v3n.emulators.gaussian.experts import Search
from v3n.emulators.gaussian.kriging import centred
from v3n.emulators.plus import intervals
from v3n.emulators.plus.members import MEMBERS, Kriged
from v3n.emulators.predictor import State, nested, prefixed
from v3n.support.arrays import Array
from v3n.support.threads import in_threads

Parts = Callable[[list[Kriged], Array | None], tuple[Array, Array]]


def learn(names: Sequence[str], theta: Array, Y: Array, seed: int) -> State:
    """Every member's hyperparameters."""
    screened = Search.screen(theta, audible(Y), np.random.default_rng(seed))
    state: State = {}
    for name in names:
        state |= prefixed(
            MEMBERS[name].learn(theta, Y, screened, np.random.default_rng(seed)), name
        )
    return state


class Stack:
    """The first member, which must be in bands, supplies the neighbours' errors."""

    def __init__(self, names: Sequence[str], state: State, theta: Array) -> None:
        self.members = [MEMBERS[name] for name in names]
        self.processes = in_threads(lambda n: MEMBERS[n].processes(nested(state, n), theta), names)
        assert isinstance(self.processes[0], Bands)
        self.anchor = self.processes[0]

    def at(self, points: Array) -> tuple[list[Kriged], Array]:
        """Each member's kriging, and two neighbourhoods of each point as weights on the runs.

        One neighbourhood is near and one wide. Each is scaled by how much harder the point is to
        predict than its neighbours were when left out.
        """
        kriged = [processes.at(points) for processes in self.processes]
        weights, variances = kriged[0]
        neighbours = np.stack([weights**2, np.abs(weights)])
        neighbours /= neighbours.sum(axis=2, keepdims=True)
        here, there = variances @ self.anchor.loudness, neighbours @ self.anchor.left_out_variance
        return kriged, neighbours * np.sqrt(here / there)[:, :, None]

    def on_cells(self, Y: Array, bounds: tuple[float, float], *, frugal: bool = False) -> Parts:
        """The map from `at(points)` to the means and the variances, each (k, points, cells).

        The variances are each member's own, then the square of each neighbourhood's mean error.
        Without the neighbourhoods they are skipped.
        """
        members = [
            m.on_cells(p, Y, frugal=frugal)
            for m, p in zip(self.members, self.processes, strict=True)
        ]
        errors = np.abs(self.anchor.leave_one_out @ centred(Y))
        size = errors.max(axis=0) + 1e-300
        errors = (errors / size).astype(np.float32)

        def parts(kriged: list[Kriged], neighbours: Array | None) -> tuple[Array, Array]:
            means, variances = zip(
                *(m(k) for m, k in zip(members, kriged, strict=True)), strict=True
            )
            if neighbours is None:
                return np.clip(means, *bounds), np.empty(0)
            nearby = size * (neighbours.astype(np.float32) @ errors)
            return np.clip(means, *bounds), np.array([*variances, *nearby**2])

        return parts


def member_weights(errors: Array) -> Array:
    """Non-negative weights with sum 1, from out-of-fold errors as (members, runs, cells).

    They minimise the sum over runs of each run's root mean square error. The plain sum of
    squares would let one wild run choose the weights.
    """
    products = np.einsum("arn,brn->rab", errors, errors)
    products /= np.trace(products.sum(axis=0)) + 1e-300
    weights = np.full(len(errors), 1 / len(errors))
    for _ in range(6):
        A = np.tensordot((products @ weights @ weights + 1e-30) ** -0.5, products, 1)
        scale = np.sqrt(A.diagonal()) + 1e-15
        L = np.linalg.cholesky(A / np.outer(scale, scale) + 0.02 * np.eye(len(A)))
        weights = nnls(L.T, np.linalg.solve(L, scale.min() / scale))[0] / scale
        weights /= weights.sum()
    return weights


def combined(state: State, means: Array, variances: Array) -> tuple[Array, Array]:
    """The stack's mean, and the terms of its variance."""
    mean = np.tensordot(state["weights"], means, 1)
    return mean, intervals.variance_terms(means, variances, mean, state["trust"])


def blended(state: State, means: Array, variances: Array) -> tuple[Array, Array]:
    """The stack's mean and standard deviation."""
    mean, terms = combined(state, means, variances)
    return mean, np.sqrt(np.tensordot(state["blend"], terms, 1))
