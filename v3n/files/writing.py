"""Writes that leave what was there intact unless they finish."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from v3n.support.errors import V3NError

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any long work, a path that cannot or must not be written."""
    path = Path(path)
    if path.is_dir():
        raise V3NError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise V3NError(f"The folder {path.parent} does not exist. Create it, or write elsewhere.")
    if not os.access(path.parent, os.W_OK):
        raise V3NError(f"The folder {path.parent} is read-only. Write elsewhere.")
    for source in inputs:
        if source and path.exists() and Path(source).exists() and path.samefile(source):
            raise V3NError(f"{path} is also an input. Choose another name for the output.")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A scratch path that takes the place of `path` when the block ends without an error."""
    check_destination(path)
    path = Path(path).resolve()
    with tempfile.TemporaryDirectory(prefix=".v3n-", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)
