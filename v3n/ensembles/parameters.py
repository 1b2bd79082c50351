"""Parameter tables: the forms that they come in, and which columns are parameters."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from v3n.support.arrays import Array
from v3n.support.errors import V3NError, listed

Points = pd.DataFrame | pd.Series | xr.Dataset | Mapping[str, Any]

_RUN = (
    r"(run|sim|simulation|member|ens|ensemble|exp|experiment|case|sample|reali[sz]ation|file|job)"
)
_ID = re.compile(
    rf"({_RUN}[ _.-]?){{1,2}}(id|no\.?|nr|num|number|name|index|#)?|(.*[ _.-])?id"
    r"|index|idx|name|no\.?|nr|#|unnamed: 0",
    re.IGNORECASE,
)
_REMARK = re.compile(r"(note|comment|remark|description|status|date|author|label)s?", re.IGNORECASE)


def as_table(points: Any) -> pd.DataFrame:
    """A DataFrame with text column names, from any of the forms that parameters come in."""
    if isinstance(points, xr.Dataset | xr.DataArray):
        points = _dataset_table(
            points.to_dataset(name="") if isinstance(points, xr.DataArray) else points
        )
    elif isinstance(points, pd.Series):
        points = points.to_frame().T.infer_objects().reset_index(drop=True)
    elif isinstance(points, Mapping):
        columns = [np.atleast_1d(values) for values in points.values()]
        try:
            points = pd.DataFrame(dict(zip(points, np.broadcast_arrays(*columns), strict=True)))
        except ValueError as error:
            raise V3NError("Give each parameter one value, or lists of one length.") from error
    table = pd.DataFrame(points)
    given = table.columns.tolist()
    if given == list(range(len(given))):
        table.columns = pd.Index([f"theta{number + 1}" for number in range(len(given))])
    elif given != (names := [str(column).strip() for column in given]):
        table.columns = pd.Index(names)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise V3NError(f"More than one column is named {listed(repeated)}. Rename one.")
    return table


def _dataset_table(dataset: xr.Dataset) -> pd.DataFrame:
    if "run" in dataset.dims or len(dataset.dims) == 1:
        dim = "run" if "run" in dataset.dims else next(iter(dataset.dims))
        names = [n for n, v in dataset.variables.items() if v.dims == (dim,) and n != "run"]
        index = dataset.indexes.get("run", pd.RangeIndex(dataset.sizes[dim]))
        return pd.DataFrame({name: dataset[name].values for name in names}, index)
    return pd.DataFrame({n: [v.values.item()] for n, v in dataset.variables.items() if not v.dims})


def id_column(table: pd.DataFrame) -> str | None:
    """The column that names the runs, if there is one."""
    found = _id_columns(table)
    return min(found, key=lambda name: not re.match(_RUN, name, re.IGNORECASE), default=None)


def _id_columns(table: pd.DataFrame) -> list[str]:
    def labels(column: pd.Series) -> bool:
        is_whole = column.dtype.kind != "f" or bool((column % 1 == 0).all())
        # A "case" that repeats is a setting. A "run" that repeats is a slip, for pairing to name.
        return is_whole and (column.is_unique or str(column.name).lower() == "run")

    return [name for name in table.columns.tolist() if _ID.fullmatch(name) and labels(table[name])]


def with_run_ids(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Move a column into the index."""
    ids = table[column]
    ids = (
        ids.astype(int) if ids.dtype.kind in "fiu" else ids.map(lambda x: str(x).removesuffix(".0"))
    )
    return table.drop(columns=column).set_axis(pd.Index(ids, name="run"))


def parameter_columns(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The parameters as floats, and the names of the id and remark columns that were left out."""
    left_out = _id_columns(table)
    for name in table.columns.difference(left_out, sort=False):
        column = table[name]
        if column.dtype.kind in "biuf" and column.notna().any():
            continue
        is_text = column.dtype.kind == "M" or pd.to_numeric(column, errors="coerce").isna().all()
        if _REMARK.fullmatch(name) or (is_text and column.nunique() in (0, 1, len(column))):
            left_out.append(name)
        elif is_text:
            raise V3NError(
                f"The parameter {name!r} holds text ({listed(column.dropna().unique(), 4)}). Code "
                "it as numbers, one 0/1 column per choice; or, if it is no parameter, remove it."
            )
    names = [name for name in table if name not in left_out]
    if not names:
        raise V3NError("No parameters were found. Give numeric variables along `run`, or a design.")
    return pd.DataFrame({n: finite_numbers(table, n) for n in names}, table.index), left_out


def finite_numbers(table: pd.DataFrame, name: str) -> Array:
    column = table[name]
    numbers = column if column.dtype.kind in "biuf" else pd.to_numeric(column, errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(values)):
        found = "has no value" if pd.isna(column.iloc[row]) else f"is '{column.iloc[row]}'"
        where = f"{table.index.name or 'row'} {table.index[row]}"
        raise V3NError(f"The parameter {name!r} {found} in {where}. Give it a finite number.")
    return values
