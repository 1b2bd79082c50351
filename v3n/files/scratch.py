"""Arrays too large for memory, kept in temporary files for as long as they are in use."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from v3n.support.arrays import Array
from v3n.support.errors import V3NError


class ScratchArray:
    """A .npy file that is indexed like an array. Only the process that made it writes to it."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, contents: IO[bytes] | None = None):
        """`contents` is a .npy stream to copy."""
        self.shape, self.ndim, self.dtype = shape, len(shape), np.dtype(dtype)
        size, place = math.prod(shape) * self.dtype.itemsize, tempfile.gettempdir()
        if size > shutil.disk_usage(place).free:
            raise V3NError(
                f"A working copy needs {size / 1e9:,.1f} GB, and {place} has less free. Set TMPDIR "
                "to a folder with room."
            )
        self._folder = tempfile.TemporaryDirectory(prefix="v3n-")
        self.path = Path(self._folder.name, "array.npy")
        if contents is None:
            np.lib.format.open_memmap(self.path, "w+", self.dtype, shape)
        else:
            with self.path.open("wb") as file:
                shutil.copyfileobj(contents, file, 2**22)

    # The file is mapped anew each time, so that its pages never pile up in this process.
    def __getitem__(self, index: Any) -> Array:
        if not self.path.exists():
            raise V3NError(
                f"The working copy {self.path} is out of reach. On a cluster, set TMPDIR to a "
                "folder that the workers share. To keep an emulator, use its save method."
            )
        return np.array(np.load(self.path, mmap_mode="r")[index])

    def __setitem__(self, index: Any, values: Array) -> None:
        np.load(self.path, mmap_mode="r+")[index] = values

    def __getstate__(self) -> dict[str, Any]:
        """A copy sent to a worker does not own the file."""
        return {name: value for name, value in vars(self).items() if name != "_folder"}
