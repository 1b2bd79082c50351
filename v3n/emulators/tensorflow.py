"""TensorFlow, quiet and set up for small networks. Import this only to run a network.

A program that imported TensorFlow first keeps its own settings.
"""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def _silence() -> Iterator[None]:
    """oneDNN announces itself from C++, whatever the log level."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _imported() -> Any:
    if "tensorflow" in sys.modules:
        return importlib.import_module("tensorflow")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with _silence():
        module = importlib.import_module("tensorflow")
    module.get_logger().setLevel("ERROR")
    if "TF_NUM_INTRAOP_THREADS" not in os.environ:
        # Cores are used better by whole passes side by side than by sharing each small product.
        module.config.threading.set_intra_op_parallelism_threads(1)
    return module


tf = _imported()
