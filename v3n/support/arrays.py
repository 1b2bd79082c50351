"""Array helpers that every stage shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Matrix = Any  # (runs, cells): an Array or, if it is lazy, a Dask array

CHUNK_VALUES = 2**21
LAZY_BYTES = 10**9  # Outputs beyond this stay on disk, unless the user says otherwise.


def is_lazy(matrix: Matrix) -> bool:
    return hasattr(matrix, "dask")


def wants_lazy(lazy: bool | None, values: int, dtype: Any) -> bool:
    return values * np.result_type(dtype, "f4").itemsize > LAZY_BYTES if lazy is None else lazy


def chunks(length: int, width: int, values: int = CHUNK_VALUES) -> Iterator[slice]:
    """Slices of `length` rows, each of `width` values, that bound the working memory."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
