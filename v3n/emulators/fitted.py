"""What a fit learns, and its part for a stretch of the grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.spatial import cKDTree

from v3n.emulators.predictor import State
from v3n.emulators.scales import restricted
from v3n.ensembles.grid import Grid
from v3n.ensembles.space import ParameterSpace
from v3n.support.arrays import Array, chunks, is_lazy


@dataclass(frozen=True)
class Fitted:
    """`baseline` holds each active cell's value where it is constant."""

    space: ParameterSpace
    grid: Grid
    theta: Array
    baseline: Array
    varying: Array
    bounds: tuple[float, float]
    state: State

    @property
    def lazy(self) -> bool:
        return any(map(is_lazy, self.state.values()))

    @cached_property
    def background(self) -> Array:
        """The flat field: constants where it is constant, and NaN where it is masked."""
        return self.grid.label(self.baseline).values.ravel()

    @cached_property
    def columns(self) -> Array:
        """Where the varying cells stand in the flat field."""
        return self.grid.active[self.varying]

    def place(self, cells: slice | Array) -> slice | Array:
        """Where some varying cells stand in the flat field. A slice, if it can be, is quicker."""
        return cells if len(self.columns) == self.grid.mask.size else self.columns[cells]

    def batches(self, points: int) -> list[slice]:
        """Few enough whole fields at once to bound the memory, and enough for fast products."""
        width = max(len(self.varying), self.theta.size)
        return list(chunks(points, 1, int(np.clip(2**18 // width, 16, 2048))))

    @cached_property
    def spacing(self) -> float:
        """The typical distance between runs, over which errors stay alike."""
        distinct = np.unique(self.theta, axis=0)
        return float(np.median(cKDTree(distinct).query(distinct, [2])[0]))

    def part(self, start: int, stop: int) -> "Fitted":
        """The fit of a stretch of the flat field, for a method that treats each cell alone."""
        active = slice(*np.searchsorted(self.grid.active, [start, stop]))
        varying = slice(*np.searchsorted(self.columns, [start, stop]).tolist())
        return Fitted(
            self.space,
            Grid(xr.DataArray(self.grid.mask.values.flat[start:stop], dims="cell")),
            self.theta,
            self.baseline[active],
            self.varying[active],
            self.bounds,
            restricted(self.state, varying) if varying.stop > varying.start else {},
        )
