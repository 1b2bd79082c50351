"""Which row of parameters belongs to which run of output, by run id or by file name."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from v3n.ensembles.parameters import id_column, with_run_ids
from v3n.support.errors import V3NError, listed


def counts_rows(index: pd.Index) -> bool:
    """Whether an index only counts rows, and so names no runs."""
    return index.name == "line" or (index.name is None and index.equals(pd.RangeIndex(len(index))))


def run_ids(table: pd.DataFrame, field: xr.DataArray) -> pd.Index:
    if name := id_column(table):
        ids = with_run_ids(table, name).index
        # An id column that is foreign to the outputs yields to an index that matches them.
        if "run" not in field.indexes or not field.indexes["run"].equals(table.index):
            return ids
        if set(ids) == set(table.index):
            return ids
    return pd.RangeIndex(len(table)) if counts_rows(table.index) else table.index.rename("run")


def check_unshuffled(ids: pd.Index | None, labelled: str, unlabelled: str) -> None:
    """The side without ids might follow the order of the shuffled side, or its numbers."""
    if ids is None or ids.dtype.kind not in "iu" or ids.is_monotonic_increasing:
        return
    if ids.max() - ids.min() + 1 == len(ids):
        raise V3NError(
            f"The run ids of the {labelled} are out of order and the {unlabelled} have none, so "
            f"the pairing is unclear. Give the {unlabelled} run ids, or put both in their order."
        )


def paired(table: pd.DataFrame, field: xr.DataArray) -> tuple[pd.DataFrame, xr.DataArray]:
    ids = field.indexes.get("run")
    if ids is not None and not counts_rows(table.index) and not ids.equals(table.index):
        _check_same_runs(table.index, ids)
        table = table.loc[ids]
    if len(table) != len(field):
        raise V3NError(
            f"There are {len(table)} rows of parameters but {len(field)} runs of output. "
            "Give one row for each run, with the runs along the first axis."
        )
    ids = table.index if ids is None else ids
    ids = (ids if ids.is_unique else pd.RangeIndex(len(ids))).rename("run")
    return table.set_axis(ids), field.assign_coords(run=np.array(ids.tolist()))


def _check_same_runs(design: pd.Index, outputs: pd.Index) -> None:
    faults = {
        "More than once": [*design[design.duplicated()], *outputs[outputs.duplicated()]],
        "In the design but with no output": list(design.difference(outputs, sort=False)),
        "With output but not in the design": list(outputs.difference(design, sort=False)),
    }
    if found := [f"{fault}: {listed(runs)}." for fault, runs in faults.items() if runs]:
        raise V3NError(f"The run ids do not match. {' '.join(found)} Add or remove those runs.")


def rows_for_files(design: pd.DataFrame, files: list[Path]) -> pd.DataFrame:
    """The design's rows in the order of the files, matched by the run id in each file's path."""
    column = id_column(design)
    if column is None and design.iloc[:, 0].map(lambda cell: isinstance(cell, str)).all():
        column = design.columns[0]
    if column is not None:
        design = with_run_ids(design, column)
    elif design.index.name in (None, "line"):
        raise V3NError(
            "The design has no column of run ids, so its rows cannot be paired with the files. "
            f"Add a column `run` with each file's name or number, such as {files[0].stem}."
        )
    ids = [re.sub(r"\.(nc4?|zarr|npy|csv)$", "", str(run)) for run in design.index]
    stems = [file.stem for file in files]
    paths = [str(file.resolve().with_suffix("")) for file in files]
    exact = len(set(stems)) == len(stems) and set(ids) & set(stems)
    row_keys, file_keys = (ids, stems) if exact else (_distinctive(ids), _distinctive(paths))
    name_of = dict(zip(file_keys, map(str, files), strict=True))
    name_of |= dict(zip(row_keys, design.index, strict=True))
    _check_same_runs(*(pd.Index([name_of[key] for key in keys]) for keys in (row_keys, file_keys)))
    return design.iloc[pd.Index(row_keys).get_indexer(file_keys)]


def _distinctive(names: list[str]) -> list[str]:
    """What tells the names apart: 7, from `runs/ens_007_out` among `runs/ens_012_out` and so on."""
    words = [re.findall(r"\d+|[^\W\d_]+", name.lower()) for name in names]
    words = [[word.lstrip("0") or "0" for word in name] for name in words]
    start = _shared_words(words)
    end = _shared_words([name[start:][::-1] for name in words])
    return ["/".join(name[start : len(name) - end]) for name in words]


def _shared_words(names: list[list[str]]) -> int:
    return sum(1 for _ in takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False)))
