"""The saved-model format: a zip of NumPy arrays, one of which is JSON. Loading runs no code."""

import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from v3n.files.scratch import ScratchArray
from v3n.files.writing import PathLike, atomic
from v3n.support.arrays import Array, Matrix, is_lazy, wants_lazy
from v3n.support.errors import V3NError

FORMAT = 1


def write(path: PathLike, header: dict[str, Any], arrays: dict[str, Matrix]) -> None:
    text = json.dumps({"format": FORMAT, **header}, default=lambda value: value.tolist())
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in {"header": np.frombuffer(text.encode(), np.uint8), **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if is_lazy(array):
                    _write_by_columns(member, array)
                else:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _write_by_columns(member: IO[bytes], matrix: Matrix) -> None:
    header = {"descr": matrix.dtype.str, "fortran_order": True, "shape": matrix.shape}
    np.lib.format.write_array_header_1_0(member, header)
    for block in matrix.blocks.ravel():
        member.write(block.compute(scheduler="synchronous").tobytes("F"))


def read(
    path: PathLike, large: tuple[str, ...] = (), lazy: bool | None = None
) -> tuple[dict[str, Any], dict[str, Array | ScratchArray]]:
    """With `lazy`, the arrays whose names end in one of `large` go to scratch files."""
    if not Path(path).is_file():
        raise V3NError(f"{path} is not a file. Check the path, or make it with `v3n fit`.")
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if (version := int(header["format"])) > FORMAT:
                raise V3NError(
                    f"{path} has format {version}; this v3n reads up to {FORMAT}. Upgrade v3n."
                )
            ((runs, _), _), ((cells,), dtype) = (
                _layout(archive.zip, n) for n in ("theta", "baseline")
            )
            spill = large if wants_lazy(lazy, runs * cells, dtype) else ()
            return header, {
                name: _spilled(archive.zip, name) if name.endswith(spill) else archive[name]
                for name in archive
            }
    except V3NError:
        raise
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise V3NError(
            f"{path} is truncated, damaged or not a v3n model. Copy it again, or fit it again."
        ) from error


def _layout(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], Any]:
    with archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    return shape, dtype


def _spilled(archive: zipfile.ZipFile, name: str) -> ScratchArray:
    with archive.open(f"{name}.npy") as member:
        return ScratchArray(*_layout(archive, name), member)
