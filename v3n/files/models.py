"""The saved-model format: a zip of NumPy arrays, one of which is JSON. Loading runs no code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from v3n.arrays import Array
from v3n.errors import V3NError
from v3n.files.writing import PathLike, atomic

FORMAT = 1


def write(path: PathLike, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    text = json.dumps({"format": FORMAT, **header}, default=lambda value: value.tolist())
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    if not Path(path).is_file():
        raise V3NError(f"{path} is not a file. Check the path, or make it with `v3n fit`.")
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            version = int(header["format"])
            arrays = dict(archive) if version <= FORMAT else {}
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise V3NError(
            f"{path} is truncated, damaged or not a v3n model. Copy it again, or fit it again."
        ) from error
    if version > FORMAT:
        raise V3NError(f"{path} has format {version}; this v3n reads up to {FORMAT}. Upgrade v3n.")
    return header, arrays
