"""The one place where labels, masks and units come off a field and go back on."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from v3n.support.arrays import Array
from v3n.support.errors import V3NError, listed, warn

_KEPT_ATTRIBUTES = ("units", "long_name", "standard_name")


@dataclass(frozen=True)
class Grid:
    """`mask` is true on active cells, and carries the field's name, coordinates and units."""

    mask: xr.DataArray

    @classmethod
    def of(cls, outputs: xr.DataArray, active: Array) -> "Grid":
        coordinates = {n: c.variable for n, c in outputs.coords.items() if "run" not in c.dims}
        for name, variable in coordinates.items():
            coordinates[name] = variable.compute()
            coordinates[name].attrs.pop("bounds", None)  # It names a variable that we do not keep.
        attributes = {k: str(v) for k, v in outputs.attrs.items() if k in _KEPT_ATTRIBUTES}
        mask = active.reshape(outputs.shape[1:])
        return cls(xr.DataArray(mask, coordinates, outputs.dims[1:], outputs.name, attributes))

    @cached_property
    def active(self) -> Array:
        """The flat index of each active cell."""
        return np.flatnonzero(self.mask.values)

    @property
    def units(self) -> str:
        return self.mask.attrs.get("units", "")

    def label(self, values: Array, *leading: str) -> xr.DataArray:
        """Put (*leading, active cells) back on the grid, with NaN on masked cells."""
        full = np.full((*values.shape[:-1], self.mask.size), np.nan, np.result_type(values, "f4"))
        full[..., self.active] = values
        field = self.variable(full.reshape(*values.shape[:-1], *self.mask.shape), *leading)
        return xr.DataArray(field, self.mask.coords, name=self.mask.name)

    def variable(self, values: Array, *leading: str) -> xr.Variable:
        """Give (*leading, *grid) its dimensions and the field's units."""
        return xr.Variable((*leading, *self.mask.dims), values, self.mask.attrs)

    def coordinates(self, labels: dict[str, Any]) -> xr.Coordinates:
        """The grid's own, and these. There is nothing to align, which would take a millisecond."""
        ours, new = self.mask.coords, xr.Coordinates(labels)
        return xr.Coordinates(
            {**ours.variables, **new.variables}, {**ours.xindexes, **new.xindexes}
        )

    def cells(self, field: xr.DataArray, what: str, *, partial: bool = False) -> Array:
        """A field's values on the active cells, as (*other dimensions, cells)."""
        values = align(field, self.mask, what, partial=partial).values
        return values.reshape(*values.shape[: values.ndim - self.mask.ndim], -1)[..., self.active]

    def observed(self, observed: Any) -> Array:
        """One measured field on the active cells, with NaN where it has no value."""
        if isinstance(observed, xr.Dataset):
            names = [self.mask.name] if self.mask.name in observed else list(observed)
            if len(names) != 1:
                raise V3NError(
                    f"The observations have no variable {self.mask.name!r}. Pass one field."
                )
            observed = observed[names[0]]
        if not isinstance(observed, xr.DataArray):
            observed = np.atleast_1d(observed)
            if observed.shape != self.mask.shape:
                raise V3NError(
                    f"The observations are on another grid: {observed.shape}, not "
                    f"{self.mask.shape}."
                )
            observed = xr.DataArray(observed, dims=self.mask.dims)
        extra = [
            dim for dim in observed.dims if dim not in self.mask.dims and observed.sizes[dim] == 1
        ]
        observed = observed.squeeze(extra, drop=True)
        observed = observed.expand_dims(
            [d for d, n in self.mask.sizes.items() if n == 1 and d not in observed.dims]
        )
        values = self.cells(observed, "The observed field", partial=True)
        if values.ndim > 1:
            raise V3NError(
                "The observations have more dimensions than the emulated field. Choose one field."
            )
        units = observed.attrs.get("units", self.units)
        if self.units and units != self.units:
            warn(
                f"The observations are in {units!r} and the runs in {self.units!r}. Check that "
                "these are the same."
            )
        return values

    def __str__(self) -> str:
        shape = " × ".join(f"{size:,} {dim}" for dim, size in self.mask.sizes.items())
        masked = self.mask.size - len(self.active)
        units = f" [{self.units}]" if self.units else ""
        return f"{self.mask.name}{units} on {shape}" + (f", {masked:,} masked" if masked else "")


def align(
    field: xr.DataArray, template: xr.DataArray, what: str, *, partial: bool = False
) -> xr.DataArray:
    """Order a field like the template, by name and coordinate. `partial` pads a subset with NaN."""
    remedy = "Regrid it to the ensemble's grid first."
    if not set(template.dims) <= set(field.dims):
        raise V3NError(
            f"{what} is on another grid: it has the dimensions {listed(field.dims)}, "
            f"not {listed(template.dims)}. {remedy}"
        )
    field = field.transpose(..., *template.dims)
    for dim in template.dims:
        size, wanted = field.sizes[dim], template.sizes[dim]
        if dim in field.indexes and dim in template.indexes:
            found = _positions(field[dim], template[dim])
        else:
            found = np.arange(size) if size == wanted else np.array([-1])
        if (found < 0).any() or len(set(found)) != size or (size != wanted and not partial):
            raise V3NError(
                f"{what} is on another grid: its {size} values of {dim} are not "
                f"{'among ' * partial}the ensemble's {wanted}. {remedy}"
            )
        if not np.array_equal(found, np.arange(wanted)):
            field = field.assign_coords({dim: found}).reindex({dim: np.arange(wanted)})
    for name, ours in template.coords.items():
        if name in field.coords and name not in template.dims and ours.dtype.kind == "f":
            theirs = field[name]
            if ours.ndim and theirs.dims == ours.dims:
                apart = _apart(theirs.values, ours.values, is_longitude(ours))
                if (apart > 1e-5 * np.nanmax(np.abs(ours.values))).any():
                    raise V3NError(f"{what} is on another grid: its {name} differs. {remedy}")
    return field.drop_vars(template.coords, errors="ignore").assign_coords(template.coords)


def is_longitude(coordinate: xr.DataArray) -> bool:
    return _is_named(coordinate, "east", r"(.*_)?lon(g|gitude)?(s|2d|cell|_.*)?")


def is_latitude(coordinate: xr.DataArray) -> bool:
    return _is_named(coordinate, "north", r"(.*_)?lat(itude)?(s|2d|cell|_.*)?")


def _is_named(coordinate: xr.DataArray, direction: str, name: str) -> bool:
    by_units = str(coordinate.attrs.get("units", "")).endswith(f"_{direction}")
    return by_units or bool(re.fullmatch(name, str(coordinate.name), re.IGNORECASE))


def _apart(a: Any, b: Any, wraps: bool) -> Array:
    return np.abs((a - b + 180) % 360 - 180 if wraps else a - b)


def _positions(theirs: xr.DataArray, ours: xr.DataArray) -> Array:
    """Where each of their coordinate values stands among ours, or -1."""
    if np.array_equal(theirs.values, ours.values):
        return np.arange(ours.size)
    if not ours.to_index().is_unique:
        return np.array([-1])
    if ours.dtype.kind not in "iuf" or theirs.dtype.kind not in "iuf":
        return ours.to_index().get_indexer(theirs.to_index())
    wraps, order = is_longitude(ours), np.argsort(ours.values)
    rising, values = ours.values[order].astype(float), theirs.values.astype(float)
    # Forgive the rounding of coordinates that were stored in single precision.
    tolerance = min(1e-6 * np.abs(rising).max(), 0.1 * np.diff(rising).min(initial=np.inf))
    if wraps:
        values = (values - rising[0] + tolerance) % 360 + rising[0] - tolerance
    nearest = np.searchsorted(rising, values - tolerance).clip(max=len(rising) - 1)
    return np.where(np.abs(rising[nearest] - values) <= tolerance, order[nearest], -1)
