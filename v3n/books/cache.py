"""Passing results from one notebook of a build to the next."""

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def kept(name: str, compute: Callable[[], Result]) -> Result:
    """Compute once in a build. The runner's private folder goes when the build ends."""
    if "V3N_SCRATCH_DIR" not in os.environ:
        return compute()
    path = Path(os.environ["V3N_SCRATCH_DIR"], f"{name}.pickle")
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())
