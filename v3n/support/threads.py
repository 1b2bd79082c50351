"""Using the cores well on many small matrices: one BLAS thread for each task.

NumPy and SciPy each bring a BLAS. With more threads than that, their idle pools spin against each
other, and a fit can take twice as long.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from v3n.support.progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 6)  # With more, Python's lock is the limit.

_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS's limit is for the whole process, so it lasts until the last thread is done with it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def in_threads(
    function: Callable[[Task], Result], tasks: Sequence[Task], title: str = ""
) -> list[Result]:
    """The results in order. A `title` shows a progress bar."""
    with one_thread():
        if len(tasks) == 1:
            return [function(tasks[0])]
        pool = ThreadPoolExecutor(THREADS)
        try:
            futures = [pool.submit(function, task) for task in tasks]
            return [future.result() for future in (track(futures, title) if title else futures)]
        finally:
            pool.shutdown(cancel_futures=True)
