"""Ensembles, points and observations from the files that modellers have."""

import fnmatch
import glob
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from v3n.ensembles.blocks import reading_chunks
from v3n.ensembles.ensemble import Ensemble, check_size
from v3n.ensembles.grid import align, is_latitude, is_longitude
from v3n.ensembles.pairing import rows_for_files
from v3n.ensembles.parameters import as_table, id_column, with_run_ids
from v3n.files import netcdf, tables
from v3n.files.writing import PathLike
from v3n.support.arrays import wants_lazy
from v3n.support.errors import V3NError, listed, warn
from v3n.support.progress import track

Paths = PathLike | Iterable[PathLike]


def open_ensemble(
    paths: Paths,
    *,
    design: PathLike | pd.DataFrame | None = None,
    var: str | None = None,
    groups: str | None = None,
    lazy: bool | None = None,
) -> Ensemble:
    """Read an ensemble from files, a folder or a glob pattern.

    `design` is the table of parameters, where the files do not hold them. `var` names the output
    variable, where there are several. `groups` and `lazy` are as in `Ensemble`. docs/files.md
    describes each layout.
    """
    files = expand(paths)
    if isinstance(design, str | os.PathLike):
        files = [file for file in files if file.resolve() != Path(design).resolve()] or files
        design = _read_design(design)
    table = None if design is None else as_table(design)
    if files[0].suffix.lower() in {".npy", ".npz", *tables.SUFFIXES}:
        parts = [_read_plain(file, var, lazy, one_run=len(files) > 1) for file in files]
    else:
        parts = []
        for file in track(files, "Reading"):
            parts.append(_read_netcdf(file, var, len(files), lazy, with_design=table is not None))
    fields = [field for _, field in parts]
    if table is None and any(own is None for own, _ in parts):
        raise V3NError(
            f"{files[0]} holds no parameters along a `run` dimension. "
            "Give them as a table, with --design (in Python, design=)."
        )
    if any("run" not in field.dims for field in fields):
        assert table is not None
        table = rows_for_files(table, files)
        fields = [f.squeeze("run", drop=True) if "run" in f.dims else f for f in fields]
        fields = [f.drop_vars("run", errors="ignore").expand_dims("run") for f in fields]
        outputs = _stacked(fields, files).assign_coords(run=table.index.to_numpy())
        return Ensemble(table, outputs, groups=groups, lazy=lazy)
    outputs = _stacked(fields, files)
    if table is None:
        table = pd.concat([own for own, _ in parts])
        if "run" not in outputs.indexes or not outputs.indexes["run"].is_unique:
            table, outputs = table.reset_index(drop=True), outputs.drop_vars("run", errors="ignore")
    elif len(files) > 1 and not ("run" in outputs.indexes and outputs.indexes["run"].is_unique):
        if len(outputs) > len(files):
            raise V3NError("The files do not give each run its own id. Add a `run` coordinate.")
        table = rows_for_files(table, files)
        outputs = outputs.assign_coords(run=table.index.to_numpy())
    return Ensemble(table, outputs, groups=groups, lazy=lazy)


def expand(paths: Paths) -> list[Path]:
    """The files that the paths, folders and patterns stand for."""
    files = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        path = path.expanduser()
        if path.is_dir() and not netcdf.is_zarr(path):
            found = sorted(p for p in path.glob("[!.]*") if p.suffix in {".nc", ".nc4", ".zarr"})
        else:
            found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))
        if not found:
            fault = "holds no NetCDF files" if path.is_dir() else "does not exist"
            raise V3NError(f"{path} {fault}. Check the path.")
        files += found
    if not files:
        raise V3NError("No files were given. Name at least one.")
    check_size(len(files), 0)
    return list(dict.fromkeys(files))


def read_points(path: PathLike) -> pd.DataFrame:
    """Parameter settings from a table, a .npy array or an ensemble file."""
    path = Path(path).expanduser()
    if not path.exists():
        raise V3NError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() in tables.SUFFIXES:
        return as_table(tables.read_table(path))
    if path.suffix.lower() == ".npy":
        return as_table(_read_arrays(path)["outputs"])
    with netcdf.opened(path) as dataset:
        return as_table(dataset)


def _read_design(path: PathLike) -> pd.DataFrame:
    table = read_points(path)
    first, rows = table.iloc[:, 0], np.arange(len(table))
    counts_runs = any(first.tolist() == (rows + start).tolist() for start in (0, 1))
    if counts_runs and table.shape[1] > 1 and not id_column(table):
        warn(
            f"Took the column {first.name!r} for run ids. If it is a parameter, add a `run` column."
        )
        return table.rename(columns={first.name: "run"})
    return table


def read_field(path: PathLike, name: str) -> xr.DataArray:
    """The variable `name` of a file, or else its only field."""
    with netcdf.opened(Path(path).expanduser()) as dataset:
        return _output(dataset, name if name in dataset else None, Path(path)).load()


def _output(dataset: xr.Dataset, var: str | None, file: Path) -> xr.DataArray:
    """The chosen variable, with any latitudes and longitudes as its coordinates."""
    fields = {str(n): v for n, v in dataset.items() if v.dtype.kind in "biuf"}
    places = [name for name, v in fields.items() if is_latitude(v) or is_longitude(v)]
    places = [name for name in places if name != var and "run" not in fields[name].dims]
    bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    names = [
        name
        for name, variable in fields.items()
        if name not in {*places, *bounds}
        and set(variable.dims) - {"run"}
        and ("run" in variable.dims or "run" not in dataset.dims)
    ]
    if var is None and len(names) == 1:
        var = names[0]
    if var not in fields:
        fault = f"no variable {var!r}" if var else "several outputs" if names else "no field"
        choices = listed(names or fields, 40)
        raise V3NError(f"{file} has {fault}. Choose with --var (in Python, var=) from: {choices}.")
    return dataset.set_coords(places)[var]


def _read_netcdf(
    file: Path, var: str | None, copies: int, lazy: bool | None, *, with_design: bool
) -> tuple[pd.DataFrame | None, xr.DataArray]:
    with netcdf.opened(file) as dataset:
        if "run" not in dataset.dims and copies == 1:
            raise V3NError(
                f"{file} has no `run` dimension, only {listed(dataset.dims)}. Rename the one that "
                "counts the runs to `run`; or give one file for each run, and a design table."
            )
        field = _output(dataset, var, file)
        check_size(field.sizes.get("run", 1), field.size, copies)
        if wants_lazy(lazy, field.size * copies, field.dtype):
            field = field.chunk(dict(zip(field.dims, reading_chunks(field), strict=True)))
            field = field.assign_coords(field.coords.to_dataset().compute().coords)
        else:
            field = field.load()
        if with_design or "run" not in field.dims:
            return None, field
        table = as_table(dataset.drop_vars(str(field.name)))
        return (table if table.shape[1] else None), field


def _read_arrays(file: Path) -> dict[str, Any]:
    try:
        loaded = np.load(file, mmap_mode="r", allow_pickle=False)
        return {"outputs": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise V3NError(f"{file} is not a file of plain NumPy arrays. Save it again.") from error


def _read_plain(
    file: Path, var: str | None, lazy: bool | None, *, one_run: bool
) -> tuple[pd.DataFrame | None, xr.DataArray]:
    if file.suffix.lower() in tables.SUFFIXES:
        return _read_output_table(file, var, one_run=one_run)
    arrays = _read_arrays(file)
    name = var or ("outputs" if len(arrays) > 1 else next(iter(arrays), "outputs"))
    if name not in arrays:
        raise V3NError(f"{file} has no array {name!r}. Choose with --var from: {listed(arrays)}.")
    values = arrays.pop(name)
    check_size(1 if one_run else len(values), values.size)
    axes = [f"dim_{i + 1}" for i in range(values.ndim - (not one_run))]
    dims = ["run"] * (not one_run) + (["cell"] if len(axes) == 1 else axes)
    stays_mapped = values.dtype.kind in "biuf" and wants_lazy(lazy, values.size, values.dtype)
    field = xr.DataArray(values if stays_mapped else np.array(values), dims=dims, name=name)
    if one_run:
        return None, field
    if "parameters" in arrays or (len(arrays) == 1 and next(iter(arrays.values())).ndim == 2):
        matrix = arrays.get("parameters", next(iter(arrays.values())))
        return as_table(pd.DataFrame(matrix, columns=arrays.get("names"))), field
    columns = {key: array for key, array in arrays.items() if array.shape == values.shape[:1]}
    return (as_table(columns) if columns else None), field


def _read_output_table(
    file: Path, var: str | None, *, one_run: bool
) -> tuple[pd.DataFrame | None, xr.DataArray]:
    table = tables.read_table(file).rename(columns=str)
    if one_run and var is None and table.shape[1] > 1:
        raise V3NError(f"{file} has several columns. Choose with --var from: {listed(table)}.")
    ids = None if one_run else id_column(table)
    names = [n for n in table if n != ids and (n == var or fnmatch.fnmatchcase(n, var or "*"))]
    if not names:
        raise V3NError(f"{file} has no column {var!r}. Choose with --var from: {listed(table)}.")
    for name in names:
        for line, cell in table[name].items() if table[name].dtype.kind not in "biuf" else []:
            if not isinstance(cell, int | float):
                raise V3NError(f"{file}, line {line}: '{cell}' is no number. Mend it, or empty it.")
    values = table[names].to_numpy(float)
    if one_run:
        return None, xr.DataArray(values.ravel(), dims="cell", name=var)
    numbers = pd.to_numeric(pd.Index(names), errors="coerce")
    labels = {"cell": np.array(names) if numbers.isna().any() else numbers.to_numpy()}
    if ids:
        labels["run"] = np.array(with_run_ids(table, ids).index.tolist())
    own = table.drop(columns=names) if table.shape[1] > len(names) + bool(ids) else None
    name = names[0] if len(names) == 1 else "output"
    return own, xr.DataArray(values, labels, ("run", "cell"), name)


def _stacked(fields: list[xr.DataArray], files: list[Path]) -> xr.DataArray:
    """Join the files' runs on the grid of the first."""
    if len(fields) == 1:
        return fields[0]
    first = fields[0].isel(run=0, drop=True)
    for field, file in zip(fields, files, strict=True):
        ours, theirs = ((f.name, f.attrs.get("units")) for f in (first, field))
        if ours != theirs or field.ndim != fields[0].ndim:
            raise V3NError(
                f"{file} holds {theirs[0]} [{theirs[1]}] in {field.ndim - 1} dimensions, unlike "
                f"{files[0]}: {ours[0]} [{ours[1]}] in {first.ndim}. Make them the same."
            )
    aligned = [align(f, first, str(file)) for f, file in zip(fields, files, strict=True)]
    values = np.concatenate([field.data for field in aligned])
    stacked = xr.DataArray(values, first.coords, aligned[0].dims, first.name, first.attrs)
    if all("run" in field.indexes for field in fields):
        return stacked.assign_coords(run=np.concatenate([field["run"] for field in fields]))
    return stacked
