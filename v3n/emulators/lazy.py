"""Fields as Dask arrays, each chunk of which is predicted when it is needed."""

import math
from collections.abc import Callable
from dataclasses import replace

import dask
import dask.array
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.delayed import Delayed

from v3n.emulators.fitted import Fitted
from v3n.emulators.predictor import State
from v3n.ensembles import blocks
from v3n.support.arrays import Array, Matrix, chunks

CHUNK_VALUES = 2**23
Work = Callable[[Array], Array]


def by_points(work: Work, fitted: Fitted, theta: Array, copies: int) -> Matrix:
    """(copies, points, *grid), in chunks of whole fields. `work` maps points to flat fields."""
    shared, grid = dask.delayed(work, traverse=False), fitted.grid.mask.shape
    width = copies * math.prod(grid)
    size = min(max(CHUNK_VALUES, 8 * width), 4 * CHUNK_VALUES)  # Fewer than 8 points are slow.
    parts = [
        _chunk(dask.delayed(_apply)(shared, theta[rows]), (copies, len(theta[rows]), *grid), fitted)
        for rows in chunks(len(theta), width, size)
    ]
    return dask.array.concatenate(parts, axis=1)


def by_cells(
    work_of: Callable[[Fitted], Work], fitted: Fitted, theta: Array, copies: int
) -> Matrix:
    """The same in chunks of cells, each of which loads only its own part of the fit."""
    grid, cells = fitted.grid.mask.shape, blocks.task_cells(len(fitted.theta))
    tiles = normalize_chunks(blocks.tile(grid, cells), grid)
    # A chunk first prepares its cells, which costs as much as predicting a few hundred points.
    batches = list(chunks(len(theta), copies * min(cells, math.prod(grid)), 2 * CHUNK_VALUES))
    pieces = np.empty((len(batches), math.prod(map(len, tiles))), object)
    shared, start = dask.delayed(work_of, traverse=False), 0
    for column, index in enumerate(slices_from_chunks(tiles)):
        shape = [side.stop - side.start for side in index]
        part = fitted.part(start, start := start + math.prod(shape))
        rest = dask.delayed(replace(part, state={}), traverse=False)
        state = dask.delayed(part.state)
        for row, rows in enumerate(batches):
            task = dask.delayed(_apply_to_part)(shared, rest, state, theta[rows])
            pieces[row, column] = _chunk(task, (copies, len(theta[rows]), *shape), fitted)
    return dask.array.block(pieces.reshape(1, len(batches), *map(len, tiles)).tolist())


def _chunk(task: Delayed, shape: tuple[int, ...], fitted: Fitted) -> Matrix:
    return dask.array.from_delayed(task.reshape(shape), shape, fitted.background.dtype)


def _apply(work: Work, theta: Array) -> Array:
    return work(theta)


def _apply_to_part(
    work_of: Callable[[Fitted], Work], rest: Fitted, state: State, theta: Array
) -> Array:
    return work_of(replace(rest, state=state))(theta)
