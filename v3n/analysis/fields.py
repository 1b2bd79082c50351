"""Observations and emulator output on the same cells, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from v3n.emulators.base import Emulator
from v3n.support.arrays import Array
from v3n.support.errors import V3NError
from v3n.support.threads import in_threads


def moments(emulator: Emulator, theta: Array) -> tuple[Array, Array]:
    """The mean and sd on the cells that vary, each (points, cells)."""
    means, sds = zip(*in_batches(emulator.predictor.moments, emulator, theta), strict=True)
    return np.vstack(means).clip(*emulator.fitted.bounds), np.vstack(sds)


def means(emulator: Emulator, theta: Array) -> Array:
    parts = in_batches(emulator.predictor.mean, emulator, theta)
    return np.vstack(parts).clip(*emulator.fitted.bounds)


def in_batches(function: Callable[[Array], Any], emulator: Emulator, theta: Array) -> list[Any]:
    return in_threads(function, [theta[rows] for rows in emulator.fitted.batches(len(theta))])


def labelled(
    emulator: Emulator, values: Array, *leading: str, constant: float | None = None
) -> xr.DataArray:
    """Put the varying cells on the grid. The others get `constant`, or their own value."""
    fitted = emulator.fitted
    active = np.empty((*values.shape[:-1], len(fitted.varying)), values.dtype)
    active[...] = fitted.baseline if constant is None else constant
    active[..., fitted.varying] = values
    return fitted.grid.label(active, *leading)


def check_varies(emulator: Emulator) -> None:
    if not emulator.fitted.varying.any():
        raise V3NError("The output is the same in every run, so the parameters make no difference.")


@dataclass(frozen=True)
class Observed:
    """`cells` are the observed ones among the emulator's varying cells."""

    cells: Array
    values: Array

    @classmethod
    def of(cls, emulator: Emulator, observed: Any) -> "Observed":
        check_varies(emulator)
        values = emulator.fitted.grid.observed(observed)[emulator.fitted.varying].astype(float)
        cells = np.flatnonzero(np.isfinite(values))
        if not len(cells):
            raise V3NError(
                "No observation falls on a cell that varies between the runs. Check the mask."
            )
        return cls(cells, values[cells])
