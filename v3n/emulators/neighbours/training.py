"""V3N's training: early stopping on held-out targets, then intervals tuned on held-out runs."""

from dataclasses import dataclass

import numpy as np

from v3n.emulators.neighbours.network import Trainer, evaluate
from v3n.emulators.neighbours.rows import Rows
from v3n.support.arrays import Array, chunks
from v3n.support.progress import track

VALIDATION_ROWS = 16_384
MAX_RATE = 0.01  # Up to here, the first-order variance is tested against Monte Carlo.


@dataclass(frozen=True)
class Schedule:
    offsets: tuple[int, ...]
    batch_size: int
    epochs: int
    patience: int
    tau: float


class Targets:
    """The (run, cell) targets of some runs. A fifth are held out, in all their neighbourhoods."""

    def __init__(self, rows: Rows, runs: Array, schedule: Schedule, keys: list[Array]) -> None:
        self.runs, self.outputs, self.keys = runs, rows.state["outputs"], keys
        self.tables = rows.tables(rows.state["theta"][runs], runs, schedule.offsets)
        self.queries, self.cells = len(self.tables.query_runs), rows.cells
        self.training_rows = round(0.8 * self.queries * self.cells)

    def draw(self, count: int, rng: np.random.Generator, *, held: bool) -> tuple[Array, ...]:
        """Random queries and cells from one side of the split, and their outputs."""
        found = np.empty((3, 0), np.int32)
        while found.shape[1] < count:
            tries = (6 if held else 1) * (count + count // 3 + 64)
            queries = rng.integers(self.queries, size=tries, dtype=np.int32)
            cells = rng.integers(self.cells, size=tries, dtype=np.int32)
            runs = self.runs[queries % len(self.runs)]
            wanted = (self.keys[0][runs] == self.keys[1][cells]) == held
            found = np.hstack([found, np.stack([queries, cells, runs])[:, wanted]], dtype=np.int32)
        queries, cells, runs = found[:, :count]
        return queries, cells, self.outputs[runs, cells]


def train(
    trainer: Trainer, targets: Targets, schedule: Schedule, budget: float, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """The best weights within the epochs and the budget, and (step, validation error) pairs."""
    size = schedule.batch_size
    epoch = -(-targets.training_rows // size)
    steps = max(1, int(min(schedule.epochs * epoch, budget)))
    interval = min(max(50, min(epoch, steps // 25)), max(1, 2**22 // size))
    penalty = 1 / (2 * schedule.tau * targets.training_rows)
    held_queries, held_cells, held_outputs = targets.draw(VALIDATION_ROWS, rng, held=True)
    best, least, best_step, history = trainer.mean_weights(), np.inf, 0, []
    for block in track(list(chunks(steps, 1, interval)), "Training V3N"):
        queries, cells, outputs = targets.draw((block.stop - block.start) * size, rng, held=False)
        batches = np.stack([queries.reshape(-1, size), cells.reshape(-1, size)], axis=1)
        trainer.run(targets.tables, batches, outputs.reshape(-1, size), penalty)
        weights = trainer.mean_weights()
        (mean,) = evaluate(weights, targets.tables, held_queries, held_cells, spread=False)
        error = np.sqrt(np.mean((mean - held_outputs) ** 2))
        history.append((trainer.steps, error))
        if error < least:
            best, least, best_step = weights, error, block.stop
        if block.stop - best_step >= schedule.patience * epoch:
            break
    return best, np.array(history)


def tune_intervals(errors: Array, sensitivity: Array) -> tuple[float, float]:
    """The τ and dropout rate whose 95% intervals cover 95% of these errors, at the least length."""
    errors, sensitivity = np.abs(errors).ravel().astype(float), sensitivity.ravel().astype(float)
    candidates = []
    for share in np.linspace(0, 0.98, 50):  # Dropout's share of the mean variance
        floor, odds = 1 - share, share / max(sensitivity.mean(), 1e-30)
        sd = np.sqrt(floor + odds * sensitivity)
        stretch = max(np.quantile(errors / sd, 0.95) / 1.96, 1e-9)
        if odds * stretch**2 <= MAX_RATE:
            candidates.append((stretch * sd.mean(), floor * stretch**2, odds * stretch**2))
    _, variance, odds = min(candidates)
    return 1 / variance, odds / (1 + odds)
