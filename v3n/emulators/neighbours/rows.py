"""The feature tables of a set of points, standardised as the training runs' were."""

import numpy as np

from v3n.emulators.neighbours import features
from v3n.emulators.neighbours.network import Tables, evaluate
from v3n.emulators.predictor import State, Training
from v3n.emulators.tensorflow import tf
from v3n.support.arrays import Array


def scaling(training: Training, m: int, C: int, offsets: tuple[int, ...], relu: bool) -> State:
    """The neighbours and the scales that training and prediction share."""
    theta, Y, geometry = training.theta, training.outputs, training.geometry()
    centre, scale = Y.mean(axis=0, dtype=float), Y.std(axis=0, dtype=float)
    overall = np.sqrt(np.mean(scale**2) + centre.var())
    # One mean and one deviation serve, unless that leaves many cells below float32's resolution.
    if np.quantile(scale, 0.05) > 1e-4 * overall:
        centre, scale = np.full_like(centre, centre.mean()), np.full_like(scale, overall)
    order, usable = features.ranked_runs(theta, theta, own=True)
    runs = features.neighbourhoods(order, features.spread_offsets(offsets, usable, m), m)
    run_part = features.run_features(theta, theta, runs)
    return {
        "theta": theta,
        "outputs": ((Y - centre) / scale).astype(np.float32),
        "centre": centre,
        "scale": scale,
        "floor": (-centre / scale if relu else np.full_like(scale, -np.inf)).astype(np.float32),
        "m": np.array(m),
        "nearby": features.nearby_cells(geometry.embedding, C).astype(np.int32),
        "coordinates": geometry.coordinates,
        "run_centre": run_part.mean(axis=(0, 1)),
        "run_scale": _deviation(run_part.reshape(-1, run_part.shape[2])),
    }


def _deviation(columns: Array) -> Array:
    deviation = columns.std(axis=0)
    return np.where(deviation > 1e-12 * np.abs(columns).max(axis=0), deviation, 1)


class Rows:
    def __init__(self, state: State) -> None:
        self.state, self.m, self.cells = state, int(state["m"]), len(state["nearby"])
        cell_part = features.cell_features(state["coordinates"], state["nearby"], self.m)
        cell_part = ((cell_part - cell_part.mean(axis=0)) / _deviation(cell_part)).astype("f4")
        shared = (cell_part, state["nearby"], state["outputs"].ravel(), state["floor"])
        self._shared = [tf.constant(array) for array in shared]
        self.width = len(state["run_centre"]) + cell_part.shape[1] + self.m * shared[1].shape[1]

    def tables(self, points: Array, among: Array, offsets: tuple[int, ...] | None = None) -> Tables:
        """Queries in order of offset, then point. Training runs pass their `offsets`."""
        theta = self.state["theta"]
        order, usable = features.ranked_runs(points, theta[among], own=offsets is not None)
        u = features.spread_offsets(offsets or (1,), usable, self.m)
        runs = features.neighbourhoods(among[order], u, self.m)
        run_part = features.run_features(points, theta, runs)
        run_part = (run_part - self.state["run_centre"]) / self.state["run_scale"]
        queries = len(u) * len(points)
        return Tables(
            tf.constant(run_part.reshape(queries, -1), tf.float32),
            tf.constant(runs.reshape(queries, self.m), tf.int32),
            *self._shared,
        )

    def fields(self, weights: list[Array], tables: Tables, cells: slice, *, spread: bool) -> Array:
        """`evaluate` on these cells of each query: (1 or 2, queries, cells)."""
        queries, within = np.mgrid[: len(tables.query_runs), cells]
        result = evaluate(weights, tables, queries.ravel(), within.ravel(), spread=spread)
        return result.reshape(-1, *queries.shape)
