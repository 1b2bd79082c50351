"""Work on a (runs, cells) matrix, one block of cells at a time.

A matrix is a NumPy array or, if it is lazy, a Dask array over a scratch file. Dask runs the blocks
of a lazy one in threads, or on the cluster of the active client.
"""

import math
import os
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from v3n.files.scratch import ScratchArray
from v3n.support.arrays import Array, Matrix, chunks, is_lazy
from v3n.support.cluster import quiet_about_large_graphs
from v3n.support.progress import track
from v3n.support.threads import in_threads, one_thread

Result = TypeVar("Result")

READ_BYTES = 2**25  # What is copied from the source at once
TASK_VALUES = 2**21  # What one Dask task reads
BLOCK_VALUES = 2**19  # What is worked on at once
TASKS_AT_ONCE = 128  # Bounds the results that wait in memory


def tile(shape: tuple[int, ...], values: int) -> tuple[int, ...]:
    """The largest chunk within `values` that is one stretch of the flattened array."""
    return tuple(
        int(np.clip(values // math.prod(shape[axis + 1 :]), 1, size))
        for axis, size in enumerate(shape)
    )


def task_cells(runs: int) -> int:
    """Enough cells to be worth a task's factorisations."""
    return max(TASK_VALUES // runs, 2 * runs)


def lazily(array: Array | ScratchArray) -> Matrix:
    """A scratch array of (runs, *grid) in chunks of cells. One in memory stays as it is."""
    if isinstance(array, np.ndarray):
        return array
    import dask.array

    runs, *grid = array.shape
    sizes, meta = (runs, *tile(tuple(grid), task_cells(runs))), np.empty(0, array.dtype)
    return dask.array.from_array(array, sizes, name=False, meta=meta, inline_array=True)


def reading_chunks(field: xr.DataArray) -> tuple[tuple[int, ...], ...]:
    """Chunks that follow the source's own, so that nothing is decompressed twice."""
    from dask.array.core import normalize_chunks

    stored = field.encoding.get("preferred_chunks", {})
    plain = zip(field.dims, tile(field.shape, READ_BYTES // 8), strict=True)
    own = field.chunks or tuple(stored.get(dim, size) for dim, size in plain)
    return normalize_chunks("auto", field.shape, READ_BYTES, field.dtype, own)


def spooled(field: xr.DataArray, dtype: Any) -> xr.DataArray:
    """A lazy copy of the field, whose blocks of cells are quick to read.

    Simulators write run by run. Read straight from there, each block would decompress every run.
    """
    from dask.array.core import slices_from_chunks

    scratch = ScratchArray(field.shape, dtype)
    # Each open NetCDF file keeps its decompressed chunks, so only those being read stay open.
    with xr.set_options(file_cache_maxsize=4 * (os.cpu_count() or 1)):
        for index in track(slices_from_chunks(reading_chunks(field)), "Reading"):
            scratch[index] = field.variable[index].values
    return field.copy(deep=False, data=lazily(scratch)).drop_encoding()


def blank_like(Y: Matrix, dtype: Any) -> Array | ScratchArray:
    """Room for a matrix of Y's shape. Fill it, then pass it to `lazily`."""
    return ScratchArray(Y.shape, dtype) if is_lazy(Y) else np.empty(Y.shape, dtype)


def select(Y: Matrix, cells: Array, runs: Array | None = None) -> Matrix:
    """The columns where `cells` is true, of all rows or of those numbered in `runs`."""
    if runs is None and cells.all():
        return Y
    rows = np.arange(len(Y)) if runs is None else runs
    if not is_lazy(Y):
        return _picked(Y, cells, rows)
    import dask.array

    widths = tuple(int(cells[span].sum()) for span in _spans(Y))
    mask = dask.array.from_array(cells, Y.chunks[1:], name=False)
    sizes, meta = ((len(rows),), widths), np.empty((0, 0), Y.dtype)
    return Y.map_blocks(_picked, mask, rows=rows, chunks=sizes, meta=meta)


def _picked(Y: Array, cells: Array, rows: Array) -> Array:
    picked = np.empty((len(rows), np.count_nonzero(cells)), Y.dtype)
    for row, source in zip(picked, rows, strict=True):
        row[:] = Y[source][cells]
    return picked


def sample(Y: Matrix, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` random columns, in memory."""
    chosen = np.zeros(Y.shape[1], bool)
    chosen[rng.permutation(len(chosen))[:count]] = True
    return np.asfortranarray(loaded(select(Y, chosen)))


def each_block(function: Callable[[Array], Result], Y: Matrix) -> Iterator[tuple[slice, Result]]:
    """Each block's columns, and the function's result on it."""
    if not is_lazy(Y):
        blocks = _blocks(Y)
        yield from zip(blocks, in_threads(lambda b: function(Y[:, b]), blocks), strict=True)
        return
    import dask

    shared, starts = dask.delayed(function, traverse=False), [span.start for span in _spans(Y)]
    tasks = [
        dask.delayed(_on_chunk)(shared, chunk, start)
        for chunk, start in zip(Y.to_delayed().ravel(), starts, strict=True)
    ]
    for results in _computed(tasks, TASKS_AT_ONCE, "Reading"):
        yield from results


def _computed(tasks: list[Any], at_once: int, title: str) -> Iterator[Any]:
    import dask

    for wave in track(list(chunks(len(tasks), 1, at_once)), title):
        with quiet_about_large_graphs():
            results = dask.compute(*tasks[wave])
        yield from results


def loaded(array: Matrix, title: str = "Reading") -> Array:
    """In memory. Chunks are joined here, since no one worker need have room for them all."""
    if not is_lazy(array):
        return np.asarray(array, order="C")
    from dask.array.core import slices_from_chunks

    result, tasks = np.empty(array.shape, array.dtype), array.to_delayed().ravel().tolist()
    at_once = min(TASKS_AT_ONCE, max(8, 2**27 // max(math.prod(array.chunksize), 1)))
    places = slices_from_chunks(array.chunks)
    for place, chunk in zip(places, _computed(tasks, at_once, title), strict=True):
        result[place] = chunk
    return result


def by_cell(function: Callable[[Array], Any], Y: Matrix) -> Array:
    """The function's results, joined along their last axis."""
    return np.concatenate([result for _, result in each_block(function, Y)], axis=-1)


def extremes(Y: Matrix) -> Array:
    """Each cell's least and greatest value: (2, cells)."""
    return by_cell(lambda block: (block.min(axis=0), block.max(axis=0)), Y)


def _on_chunk(
    function: Callable[[Array], Result], Y: Array, start: int
) -> list[tuple[slice, Result]]:
    with one_thread():
        return [(slice(start + b.start, start + b.stop), function(Y[:, b])) for b in _blocks(Y)]


def _blocks(Y: Array) -> list[slice]:
    return list(chunks(Y.shape[1], 1, max(BLOCK_VALUES // len(Y), len(Y))))


def _spans(Y: Matrix) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *Y.chunks[1]]).tolist())]
