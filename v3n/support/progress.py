"""Progress bars, drawn only inside `shown()` and only on a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

T = TypeVar("T")

_bars: list[Progress] = []


@contextmanager
def shown() -> Iterator[None]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        _bars.append(bar)
        try:
            yield
        finally:
            _bars.pop()


def track(items: Sequence[T], description: str) -> Iterator[T]:
    if not _bars or len(items) < 2:
        yield from items
        return
    bar = _bars[-1]
    task = bar.add_task(escape(description), total=len(items))
    try:
        for item in items:
            yield item
            bar.advance(task)
    finally:
        bar.remove_task(task)
