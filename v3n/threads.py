"""Using the cores well on many small matrices: one BLAS thread for each task."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from v3n.progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 6  # Beyond this, Python's lock is the limit and only memory grows.


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    return _controller().limit(limits=1, user_api="blas")


def in_threads(
    function: Callable[[Task], Result], tasks: Sequence[Task], title: str = ""
) -> list[Result]:
    """The results in order. A `title` shows a progress bar."""
    with one_thread():
        if len(tasks) == 1:
            return [function(tasks[0])]
        pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
        try:
            futures = [pool.submit(function, task) for task in tasks]
            return [future.result() for future in (track(futures, title) if title else futures)]
        finally:
            pool.shutdown(cancel_futures=True)
