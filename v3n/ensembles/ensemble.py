"""A set of simulator runs: a table of parameters and one field for each row."""

import copy
import html
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from v3n.ensembles import blocks
from v3n.ensembles.grid import Grid
from v3n.ensembles.pairing import check_unshuffled, counts_rows, paired, run_ids
from v3n.ensembles.parameters import as_table, id_column, parameter_columns, with_run_ids
from v3n.support.arrays import Array, Matrix, is_lazy, wants_lazy
from v3n.support.errors import V3NError, check_choice, listed, warn

MAX_RUNS = 5_000
MAX_PARAMETERS = 200
MAX_CELLS = 50_000_000
MAX_VALUES = 20_000_000_000


class Ensemble:
    """Runs of a simulator.

    `parameters` is a DataFrame, dict, Dataset or (runs, parameters) array. `outputs` is a
    DataArray with a `run` dimension, a DataFrame, or an array with the runs first. Where both
    carry run ids, they are paired by id. Failed runs and incomplete cells are set aside, with a
    warning that `notes` keeps. `groups` names a column whose equal values mark runs that
    cross-validation should hold out together. With `lazy`, the outputs stay on disk and are worked
    on in blocks of cells. That is the default beyond 1 GB.
    """

    parameters: pd.DataFrame
    outputs: xr.DataArray
    grid: Grid
    failed: pd.DataFrame
    groups: pd.Series | None
    notes: list[str]

    def __init__(
        self, parameters: Any, outputs: Any, *, groups: str | None = None, lazy: bool | None = None
    ) -> None:
        table = as_table(parameters.to_frame() if isinstance(parameters, pd.Series) else parameters)
        field = _as_field(outputs)
        check_size(len(field), field.size)
        if table.shape[1] > MAX_PARAMETERS:
            raise V3NError(
                f"There are {table.shape[1]:,} parameter columns, and the limit is "
                f"{MAX_PARAMETERS}. Check that the runs are the rows, and no outputs are among "
                "them."
            )
        ids = run_ids(table, field)
        if isinstance(parameters, pd.DataFrame) and counts_rows(ids):
            check_unshuffled(field.indexes.get("run"), "outputs", "parameters")
        elif id_column(table) and "run" not in field.indexes:
            check_unshuffled(ids, "parameters", "outputs")
        labels, table = _group_labels(table, groups)
        numbers, left_out = parameter_columns(table)
        order, field = paired(pd.DataFrame({"row": range(len(ids))}, ids), field)
        numbers = numbers.iloc[order["row"]].set_axis(order.index)
        dtype = np.result_type(field.dtype, "f4")
        if wants_lazy(lazy, field.size, dtype):
            field = blocks.spooled(field, dtype)
        else:
            field = field.astype(dtype, copy=False).compute()
        good, active, partly_missing = _usable(_flat(field))
        self.parameters, self.failed = numbers[good], numbers[~good]
        self.groups = (
            None if labels is None else labels.iloc[order["row"]].set_axis(order.index)[good]
        )
        self.outputs = field if good.all() else field[good]
        self.grid = Grid.of(field, active)
        self.notes = []
        if remarks := [name for name in left_out if name != id_column(table)]:
            self.notes.append(f"Not taken as parameters: {listed(remarks)}.")
        if len(self.failed):
            self.notes.append(f"Left out runs with no usable output: {listed(self.failed.index)}.")
        if partly_missing:
            self.notes.append(
                f"Masked {partly_missing:,} cell(s) that are missing or infinite in some runs."
            )
        for note in self.notes:
            warn(note)

    @property
    def lazy(self) -> bool:
        return is_lazy(self.outputs.data)

    @cached_property
    def matrix(self) -> Matrix:
        """The outputs as (runs, active cells)."""
        return blocks.select(_flat(self.outputs), self.grid.mask.values.ravel())

    @property
    def values(self) -> Array:
        """`matrix`, in memory."""
        return blocks.loaded(self.matrix) if self.lazy else self.matrix

    @cached_property
    def extremes(self) -> Array:
        """Each active cell's least and greatest value."""
        return blocks.extremes(self.matrix)

    @cached_property
    def varying(self) -> Array:
        """Whether each active cell differs between runs."""
        return self.extremes[1] > self.extremes[0]

    def take(self, positions: Sequence[int] | Array | slice) -> Self:
        """The runs at these positions, on the same grid."""
        part = copy.copy(self)
        part.parameters, part.outputs = self.parameters.iloc[positions], self.outputs[positions]
        part.groups = None if self.groups is None else self.groups.iloc[positions]
        return part

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves behind what is derived from the outputs."""
        return {k: v for k, v in vars(self).items() if k not in {"matrix", "extremes", "varying"}}

    def to_dataset(self) -> xr.Dataset:
        """The ensemble in the layout of an ensemble file."""
        columns = {name: ("run", self.parameters[name].to_numpy()) for name in self.parameters}
        return self.outputs.to_dataset().assign_coords(columns)

    def __len__(self) -> int:
        return len(self.parameters)

    def __repr__(self) -> str:
        names = listed(self.parameters, 30)
        return "\n".join([f"Ensemble of {len(self)} runs: {names} → {self.grid}", *self.notes])

    def _repr_html_(self) -> str:
        ranges = self.parameters.agg(["min", "median", "max", "nunique"]).T
        summary = html.escape(repr(self)).replace("\n", "<br>")
        return f"<p>{summary}</p>{ranges.to_html(float_format='{:.4g}'.format)}"


def check_size(runs: int, values: int, files: int = 1) -> None:
    """`runs` and `values` are those of one file, if there are several like it."""
    if runs > MAX_RUNS:
        raise V3NError(f"There are {runs:,} runs, and the limit is {MAX_RUNS:,}. Take a subset.")
    limits = {"values": (files * values, MAX_VALUES), "cells": (values // max(runs, 1), MAX_CELLS)}
    for name, (count, limit) in limits.items():
        if count > limit:
            raise V3NError(
                f"The outputs hold {count:,} {name}, and the limit is {limit:,}. "
                "Take a region or a period, or coarsen the grid."
            )


def _flat(field: xr.DataArray) -> Matrix:
    data = field.data.rechunk({0: -1}) if is_lazy(field.data) else field.data
    return data.reshape(len(field), -1)


def _as_field(outputs: Any) -> xr.DataArray:
    """The outputs as a named DataArray with `run` first, and no coordinate along it but ids."""
    if isinstance(outputs, xr.Dataset):
        names = [name for name, v in outputs.items() if "run" in v.dims and v.ndim > 1]
        if len(names) != 1:
            raise V3NError(
                f"Pass one output variable, such as outputs[name], of: {listed(outputs)}."
            )
        outputs = outputs[names[0]]
    if isinstance(outputs, pd.Series | pd.DataFrame):
        table = pd.DataFrame(outputs)
        if name := id_column(table.rename(columns=str)):
            table = with_run_ids(table, name)
        labels = {"cell": np.array(table.columns.tolist())}
        if not counts_rows(table.index):
            labels["run"] = np.array(table.index.tolist())
        outputs = xr.DataArray(table.to_numpy(), labels, ("run", "cell"))
    elif not isinstance(outputs, xr.DataArray):
        outputs = np.asanyarray(outputs)
        axes = ["cell"] if outputs.ndim == 2 else [f"dim_{i}" for i in range(1, outputs.ndim)]
        outputs = xr.DataArray(np.atleast_1d(outputs), dims=("run", *axes))
    if "run" not in outputs.dims:
        raise V3NError(
            f"The outputs have no `run` dimension, only {listed(outputs.dims)}. "
            "Rename the one that counts the runs to `run`."
        )
    if outputs.dtype.kind not in "biuf" or not outputs.size:
        raise V3NError("The outputs are empty or not all numbers. Give real numbers, or NaN.")
    outputs = outputs.drop_vars(
        n for n, c in outputs.coords.items() if "run" in c.dims and n != "run"
    )
    outputs = outputs.expand_dims("cell") if outputs.ndim == 1 else outputs
    return outputs.transpose("run", ...).rename(str(outputs.name or "output"))


def _group_labels(table: pd.DataFrame, groups: str | None) -> tuple[pd.Series | None, pd.DataFrame]:
    """The group labels, and the table without them unless they are measured values."""
    if groups is None:
        return None, table
    check_choice("groups", groups, table)
    labels = table[groups]
    is_parameter = labels.dtype.kind == "f" and (labels % 1 != 0).any()
    if labels.dtype.kind in "fiu" and not is_parameter:
        warn(f"Took {groups!r} for a label only. If it is also a parameter, add a copy of it.")
    return labels, table if is_parameter else table.drop(columns=groups)


def _usable(Y: Matrix) -> tuple[Array, Array, int]:
    """The runs that did not fail, the cells that all of them have, and how many only some have."""

    def counts(block: Array) -> tuple[Array, Array]:
        finite = np.isfinite(block)
        return finite.sum(axis=1), finite.sum(axis=0)

    by_run, by_cell = zip(*(result for _, result in blocks.each_block(counts, Y)), strict=True)
    good, present = np.sum(by_run, axis=0) > 0, np.concatenate(by_cell)
    if not good.any():
        raise V3NError("Every run failed: the outputs are all missing. Check the files.")
    if ((present > 0) & (present < good.sum())).any():
        # A run that stopped early would otherwise mask most of the field for all the others.
        usual = present / good.sum() >= 0.8
        filled = blocks.each_block(lambda b: np.isfinite(b).sum(axis=1), blocks.select(Y, usual))
        good &= 2 * sum(count for _, count in filled) >= usual.sum()
        present = blocks.by_cell(lambda block: np.isfinite(block[good]).sum(axis=0), Y)
    active = present == good.sum()
    if not active.any():
        raise V3NError("No cell has a value in every run. Fill the gaps, or leave those runs out.")
    return good, active, int(((present > 0) & ~active).sum())
