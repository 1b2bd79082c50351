"""Array helpers that every stage shares."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Matrix = Any  # (runs, cells): an Array or, if it is lazy, a Dask array

CHUNK_VALUES = 2**21
LAZY_VALUES = 2**28  # Outputs beyond this stay on disk, unless the user says otherwise.


def is_lazy(matrix: Matrix) -> bool:
    return hasattr(matrix, "dask")


def wants_lazy(lazy: bool | None, values: int) -> bool:
    return values > LAZY_VALUES if lazy is None else lazy


def chunks(length: int, width: int, values: int = CHUNK_VALUES) -> Iterator[slice]:
    """Slices of `length` rows, each of `width` values, that bound the working memory."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
