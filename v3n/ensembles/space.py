"""The box of parameters that a design spans, and its map to the unit cube."""

import difflib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from v3n.ensembles.parameters import finite_numbers
from v3n.files.netcdf import legal_name
from v3n.support.arrays import Array
from v3n.support.errors import V3NError, listed, warn


@dataclass(frozen=True)
class ParameterSpace:
    """The box that the design spans. Parameters that never vary are kept in `fixed`."""

    names: list[str]
    low: list[float]
    high: list[float]
    logarithmic: list[bool]
    fixed: dict[str, float]

    @classmethod
    def of(cls, design: pd.DataFrame) -> Self:
        low, high = design.min(), design.max()
        varies = high - low > 1e-12 * design.abs().max()
        if not varies.any():
            raise V3NError("No parameter varies between the runs. Check the design.")
        names = list(design.columns[varies])
        logarithmic = [_is_logarithmic(design[name].to_numpy()) for name in names]
        return cls(
            names, low[names].tolist(), high[names].tolist(), logarithmic, dict(low[~varies])
        )

    @property
    def spans(self) -> Array:
        return np.ptp(self._logged(np.array([self.low, self.high])), axis=0)

    def values(self, table: pd.DataFrame) -> Array:
        """The varying parameters of a table, in order, as (points, parameters)."""
        if not all(name in table for name in self.names):
            # A name that NetCDF forbids comes back from a file as it was written there.
            table = table.rename(columns={legal_name(n): n for n in self.names if n not in table})
            table = table.rename(columns=self._other_cases(table))
        if missing := [name for name in self.names if name not in table]:
            unused = [column for column in table if column not in self.names]
            close = difflib.get_close_matches(missing[0], unused, 1, 0.5)
            hint = f" Is {close[0]!r} misspelt?" if close else ""
            raise V3NError(
                f"The points lack {listed(missing)}. Expected {listed(self.names, 200)}.{hint}"
            )
        for name, value in self.fixed.items():
            if name in table and not np.allclose(finite_numbers(table, name), value, 1e-6, 0):
                raise V3NError(
                    f"{name!r} was {value:g} in every training run, so its effect is unknown. "
                    "Predict at that value, or add runs that vary it."
                )
        return np.column_stack([finite_numbers(table, name) for name in self.names])

    def _other_cases(self, table: pd.DataFrame) -> dict[str, str]:
        """The columns that are a missing parameter in other letter case, where that is clear."""
        missing = [name for name in self.names if name not in table]
        spare = [column for column in table if column not in (*self.names, *self.fixed)]
        pairs = [(c, name) for c in spare for name in missing if c.casefold() == name.casefold()]
        is_one_to_one = all(len(set(side)) == len(side) for side in zip(*pairs, strict=True))
        return dict(pairs) if is_one_to_one else {}

    def theta(self, table: pd.DataFrame) -> Array:
        """A table's points in the unit cube."""
        return self.to_unit(self.values(table))

    def to_unit(self, values: Array) -> Array:
        """Map the design's range to [0, 1], and warn of points outside it."""
        for name, column, log in zip(self.names, values.T, self.logarithmic, strict=True):
            if log and (column <= 0).any():
                raise V3NError(f"{name!r} is on a log scale. Give it a value above zero.")
        low, high = self._logged(np.array([self.low, self.high]))
        unit = (self._logged(values) - low) / (high - low)
        if (outside := np.flatnonzero((np.abs(unit - 0.5) > 0.5 + 1e-6).any(axis=0))).size:
            ranges = (f"{self.names[i]} ({self.low[i]:g} to {self.high[i]:g})" for i in outside)
            warn(f"Extrapolating: points lie outside the design's range of {listed(ranges)}.")
        return unit

    def from_unit(self, unit: Array) -> Array:
        low, high = self._logged(np.array([self.low, self.high]))
        values = low + unit * (high - low)
        return np.exp(values, out=values, where=self.logarithmic)

    def _logged(self, values: Array) -> Array:
        return np.log(values, out=values.astype(float), where=self.logarithmic)


def _is_logarithmic(values: Array) -> bool:
    """Whether the values span two decades, and their logarithms fill their range more evenly."""

    def unevenness(x: Array) -> float:
        return np.abs((x - x[0]) / (x[-1] - x[0]) - np.linspace(0, 1, len(x))).mean()

    levels = np.unique(values)
    if levels[0] <= 0 or levels[-1] < 99.9 * levels[0]:
        return False
    return bool(unevenness(np.log(levels)) < unevenness(levels))
