"""The stand-in ice sheet's contribution to sea level."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from v3n.books.sources import ROOT
from v3n.ensembles.grid import Grid
from v3n.support.arrays import Array

ICE_PER_SEAWATER = 910 / 1028
OCEAN_AREA = 3.62e14  # m²


def sea_level_on(grid: Grid) -> Callable[[xr.DataArray], Array]:
    """The map from thickness to the rise in metres: the loss of ice above flotation."""
    source = xr.load_dataset(ROOT / "data" / "ice_sheet.nc", drop_variables="thickness")
    afloat = source["flotation_thickness"].sel(grid.mask.coords).values
    cell_area = 1e6 * float(grid.mask.x.diff("x")[0] * grid.mask.y.diff("y")[0])

    def sea_level(thickness: xr.DataArray) -> Array:
        left = np.maximum(thickness.values - afloat, 0).sum(axis=(-2, -1)) * cell_area
        return (source.initial_volume_above_flotation_m3 - left) * ICE_PER_SEAWATER / OCEAN_AREA

    return sea_level
