"""Where the cells are: their coordinates, and a space in which nearby cells are close."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.spatial import cKDTree

from v3n.ensembles.grid import Grid, is_latitude, is_longitude
from v3n.support.arrays import Array


@dataclass(frozen=True)
class Geometry:
    """`coordinates` is s, (cells, d). In `embedding`, adjacent cells are about 1 apart."""

    coordinates: Array
    embedding: Array

    @classmethod
    def of(cls, grid: Grid, cells: Array) -> "Geometry":
        """The geometry of the given active cells."""
        indices = np.unravel_index(grid.active[cells], grid.mask.shape)
        axes = [_axis(grid.mask, str(dim)) for dim in grid.mask.dims]
        return cls(
            np.hstack([axis.coordinates[i] for axis, i in zip(axes, indices, strict=True)]),
            np.hstack([axis.embedding[i] for axis, i in zip(axes, indices, strict=True)]),
        )


def _axis(mask: xr.DataArray, dim: str) -> Geometry:
    usable = {
        name: coordinate
        for name, coordinate in mask.coords.items()
        if coordinate.dims == (dim,)
        and coordinate.dtype.kind in "iuf"
        and np.isfinite(coordinate).all()
    }
    others = [coordinate for name, coordinate in usable.items() if name != dim]
    if len(others) > 1:
        return _mesh(others)
    values = usable[dim].values.astype(float) if dim in usable else np.arange(mask.sizes[dim])
    if dim in usable and is_longitude(usable[dim]) and len(np.unique(values)) > 1:
        angle = np.radians(values)
        circle = np.column_stack([np.cos(angle), np.sin(angle)])
        return Geometry(values[:, None], circle / _spacing(circle))
    # Counting cells, not metres or degrees, makes unlike and stretched axes comparable.
    return Geometry(values[:, None], values.argsort().argsort()[:, None].astype(float))


def _mesh(coordinates: list[xr.DataArray]) -> Geometry:
    """An unstructured dimension, located by the coordinates along it."""
    latitudes = [c.values for c in coordinates if is_latitude(c)]
    longitudes = [c.values for c in coordinates if is_longitude(c)]
    if latitudes and longitudes:
        values = np.column_stack([latitudes[0], longitudes[0]]).astype(float)
        lat, lon = values.T if np.abs(values).max() <= 2 * np.pi else np.radians(values.T)
        points = np.column_stack(
            [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        )
    else:
        points = values = np.column_stack(coordinates).astype(float)
        if len({c.attrs.get("units") for c in coordinates}) > 1:
            points = values / np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
    return Geometry(values, points / _spacing(points))


def _spacing(points: Array) -> float:
    distinct = np.unique(points.round(12), axis=0)
    if len(distinct) < 2:
        return 1.0
    return float(np.median(cKDTree(distinct).query(distinct, [2])[0]))
