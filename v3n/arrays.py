"""Array helpers that every stage shares."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

CHUNK_VALUES = 2**21


def chunks(length: int, width: int, values: int = CHUNK_VALUES) -> Iterator[slice]:
    """Slices of `length` rows, each of `width` values, that bound the working memory."""
    step = max(1, values // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
