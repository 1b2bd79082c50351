"""The V3N emulator and its published settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from v3n.emulators.base import Emulator
from v3n.emulators.neighbours.features import PUBLISHED_OFFSETS, ranked_runs
from v3n.emulators.predictor import BlockPredictor, Piece, Predictor, State, Training, unit_columns
from v3n.support.arrays import Array
from v3n.support.errors import V3NError, check_choice

# Sections 5.1.1.2 and 5.2.2 of the dissertation, where they differ from the defaults below. For
# the nearest-neighbor models it gives only "five layers of 128 to 256 units".
_NO_NEIGHBOUR = {"epochs": 150, "patience": 30}
_NEAREST = {"hidden": (128, 128, 256, 128, 128), "batch_size": 256, "epochs": 200, "patience": 30}
_NEAREST |= {"dropout": 1e-5}
_ICE_SHEET = {"hidden": (128, 128, 256, 256, 128, 128), "batch_size": 8192, "epochs": 100}
_ICE_SHEET |= {"patience": 50, "dropout": 5e-3, "tau": 2e3, "relu_output": True}


@dataclass(kw_only=True, eq=False, repr=False)
class V3N(Emulator):
    """A network that predicts one cell from its neighbours in parameters and in space.

    `model` 1 sees θ and s; 2 adds the `m` nearest runs; 3 adds their `C` nearest cells. `augment`
    trains on the neighbourhoods that start at each of `offsets`. Training stops after `epochs`,
    after `patience` epochs without progress, or after `steps`. With `tune`, a tenth of the runs
    wait out the first four fifths of training, and set the intervals' τ and dropout rate.
    """

    method = "v3n"

    model: int = 3
    augment: bool = True
    m: int = 6
    C: int = 6
    offsets: tuple[int, ...] = PUBLISHED_OFFSETS
    hidden: tuple[int, ...] = (128,) * 5
    relu_output: bool = False
    batch_size: int = 512
    epochs: int = 300
    patience: int = 100
    steps: int | None = 20_000
    dropout: float = 5e-5
    tau: float = 3e6
    tune: bool = True

    @classmethod
    def published(
        cls, field: str = "ocean", *, model: int = 3, augment: bool = True, **changes: Any
    ) -> Self:
        """The dissertation's settings for the "ocean" or the "ice_sheet", with no step budget."""
        check_choice("field", field, ["ocean", "ice_sheet"])
        ocean = _NO_NEIGHBOUR if model == 1 else {} if augment else _NEAREST
        settings: dict[str, Any] = {"steps": None, **(ocean if field == "ocean" else _ICE_SHEET)}
        return cls(model=model, augment=augment, **settings | changes)

    def _fit(self, training: Training) -> State:
        self._check(training)
        from v3n.emulators.neighbours import network, rows
        from v3n.emulators.neighbours.training import Schedule, Targets, train, tune_intervals

        rng, theta, (r, n) = (
            np.random.default_rng(self.seed),
            training.theta,
            training.outputs.shape,
        )
        settings = np.unique(theta.round(8), axis=0, return_inverse=True)[1]
        waiting = np.isin(settings, rng.permutation(settings.max() + 1)[: max(2, r // 10)])
        first, every = np.flatnonzero(~waiting), np.arange(r)
        m = min(self.m, ranked_runs(theta[first], theta[first], own=True)[1]) * (self.model > 1)
        C = min(self.C, n - 1) * (self.model > 2)
        offsets = tuple(self.offsets) if self.augment and self.model > 1 else (1,)
        state = rows.scaling(training, m, C, offsets, self.relu_output)
        table = rows.Rows(state)
        schedule = Schedule(offsets, self.batch_size, self.epochs, self.patience, self.tau)
        # A target is held out where its run's key equals its cell's.
        keys = [rng.permutation(r) % 5, rng.permutation(n) % 5]
        keys[0][first[:2]] = keys[1][0], keys[1][0] + 1  # Neither side may be empty.
        weights = network.initial_weights(table.width, self.hidden, rng)
        trainer = network.Trainer(weights, self.dropout, self.seed)
        budget = np.inf if self.steps is None else self.steps
        targets = Targets(table, first if self.tune else every, schedule, keys)
        weights, history = train(
            trainer, targets, schedule, budget * (0.8 if self.tune else 1), rng
        )
        tables = table.tables(theta[waiting], first)
        mean, sensitivity = table.fields(weights, tables, slice(0, n), spread=True)
        errors = state["outputs"][waiting] - mean
        tau, rate = self.tau, self.dropout
        if self.tune:
            tau, rate = tune_intervals(errors, sensitivity)
            targets = Targets(table, every, schedule, keys)
            weights, more = train(trainer, targets, schedule, history[-1, 0] / 4, rng)
            history = np.concatenate([history, more])
        history[:, 1] *= state["scale"].mean()
        state |= {
            "tau": np.array(tau),
            "rate": np.array(rate),
            "errors": errors,
            "history": history,
        }
        return state | {f"weights/{i:02}": array for i, array in enumerate(weights)}

    def _check(self, training: Training) -> None:
        check_choice("model", self.model, [1, 2, 3])
        counts = {
            name: getattr(self, name) for name in ("m", "C", "batch_size", "epochs", "patience")
        }
        counts |= {"steps": 1 if self.steps is None else self.steps}
        counts |= {name: min(getattr(self, name), default=0) for name in ("offsets", "hidden")}
        for name, count in counts.items():
            if not (isinstance(count, int | np.integer) and count >= 1):
                raise V3NError(
                    f"{name} cannot be {getattr(self, name)!r}. Use whole numbers from 1."
                )
        if not (0 <= self.dropout <= 0.01 and self.tau > 0):
            raise V3NError("Give a dropout rate from 0 to 0.01, and a positive tau.")
        if self.relu_output and training.outputs.min() < 0:
            raise V3NError("The field has negative values. Use relu_output=False.")

    def _predictor(self, state: State) -> Predictor:
        return _Predictor(state)


class _Predictor(BlockPredictor):
    def __init__(self, state: State) -> None:
        from v3n.emulators.neighbours.rows import Rows

        self.state, self.rows, self.runs = state, Rows(state), np.arange(len(state["theta"]))
        self.weights = [state[key] for key in sorted(state) if key.startswith("weights/")]
        self.cell_variance = state["outputs"].var(axis=0)
        super().__init__(self.rows.cells)

    def mean(self, theta: Array) -> Array:
        tables = self.rows.tables(theta, self.runs)
        means = [self.rows.fields(self.weights, tables, b, spread=False)[0] for b in self.blocks]
        return self.state["centre"] + self.state["scale"] * np.hstack(means)

    def pieces(self, theta: Array) -> Iterator[Piece]:
        state, tables = self.state, self.rows.tables(theta, self.runs)
        beyond = np.square(theta - theta.clip(0, 1)).sum(axis=1)
        for cells in self.blocks:
            mean, sensitivity = self.rows.fields(self.weights, tables, cells, spread=True)
            variance = 1 / state["tau"] + state["rate"] / (1 - state["rate"]) * sensitivity
            # Dropout knows nothing of the design's edge. Beyond it, add the ensemble's own spread.
            variance += 4 * np.outer(beyond, self.cell_variance[cells])
            scale = state["scale"][cells]
            yield cells, state["centre"][cells] + scale * mean, scale * np.sqrt(variance)

    @cached_property
    def patterns(self) -> Array:
        return unit_columns(self.state["errors"].astype(float) + 1e-12)
