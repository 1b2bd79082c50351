"""Using the cores well on many small matrices: one BLAS thread for each task."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from v3n.progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 6  # Beyond this, Python's lock is the limit and only memory grows.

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
        pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
        try:
            futures = [pool.submit(function, task) for task in tasks]
            return [future.result() for future in (track(futures, title) if title else futures)]
        finally:
            pool.shutdown(cancel_futures=True)
