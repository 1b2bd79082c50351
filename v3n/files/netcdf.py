"""NetCDF files and Zarr stores."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import xarray as xr
from netCDF4 import default_fillvals

from v3n.files.writing import PathLike, atomic
from v3n.support.errors import V3NError

_LIBRARY = threading.Lock()  # The C library crashes when two threads create files at once.


def is_zarr(path: Path) -> bool:
    return (path / "zarr.json").exists() or (path / ".zgroup").exists()


@contextmanager
def opened(path: Path) -> Iterator[xr.Dataset]:
    """The file's variables, read only when used."""
    if not path.exists():
        raise V3NError(f"{path} does not exist. Check the path.")
    options = {"engine": "zarr", "consolidated": False} if is_zarr(path) else {"engine": "netcdf4"}
    try:
        raw = xr.open_dataset(path.resolve(), decode_cf=False, **options)  # type: ignore[arg-type]
    except (OSError, ValueError) as error:
        raise V3NError(f"{path} is not a readable NetCDF file or Zarr store. Check it.") from error
    with raw:
        for name, variable in raw.data_vars.items():
            # NetCDF fills what a run never wrote with a default that xarray takes for a number.
            if variable.dtype.kind == "f" and not {"_FillValue", "missing_value"} & set(
                variable.attrs
            ):
                raw[name].attrs["_FillValue"] = np.array(default_fillvals["f8"], variable.dtype)[()]
        yield _decoded(raw)


def write(data: xr.Dataset | xr.DataTree, path: PathLike) -> None:
    """Write CF-style NetCDF. Characters that it forbids in a name become underscores."""
    tree = data if isinstance(data, xr.DataTree) else xr.DataTree(_writable(data))
    with atomic(path) as scratch, _LIBRARY:
        tree.map_over_datasets(_writable).to_netcdf(scratch, engine="netcdf4")


def legal_name(name: object) -> str:
    return re.sub(r"^\W|[/\x00-\x1f]", "_", str(name))


def _writable(dataset: xr.Dataset) -> xr.Dataset:
    dataset = dataset.rename(
        {name: legal_name(name) for name in dataset.variables if legal_name(name) != name}
    )
    for name in dataset.indexes:  # CF allows no missing values in a coordinate variable.
        dataset[name].encoding = dataset[name].encoding | {"_FillValue": None}
    return dataset


def to_bytes(dataset: xr.Dataset) -> bytes:
    with _LIBRARY:
        return bytes(dataset.to_netcdf(engine="netcdf4"))


def from_bytes(contents: bytes) -> xr.Dataset:
    with _LIBRARY:
        return _decoded(xr.load_dataset(contents, engine="netcdf4", decode_cf=False))


def _decoded(raw: xr.Dataset) -> xr.Dataset:
    with suppress(ValueError):  # "years since" fits no calendar: such times stay numbers.
        return xr.decode_cf(raw, decode_timedelta=False)
    return xr.decode_cf(raw, decode_times=False, decode_timedelta=False)
