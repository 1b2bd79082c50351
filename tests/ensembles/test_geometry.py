import numpy as np
import xarray as xr

from v3n.emulators.neighbours.features import nearby_cells
from v3n.ensembles.geometry import Geometry
from v3n.ensembles.grid import Grid


def neighbours(mask, cell, C):
    geometry = Geometry.of(Grid(mask), np.arange(mask.size))
    return set(nearby_cells(geometry.embedding, C)[cell, 1:].tolist())


def test_longitude_wraps_only_where_the_grid_does():
    whole = xr.DataArray(np.ones(36, bool), {"lon": np.arange(0, 360, 10)})
    assert neighbours(whole, 0, 2) == {1, 35}
    assert neighbours(whole[:10], 0, 2) == {1, 2}
    assert neighbours(whole[[0, 1, 2, 33, 34, 35]], 0, 2) == {1, 5}


def test_depth_in_metres_counts_as_much_as_latitude_in_degrees():
    mask = xr.DataArray(np.ones((5, 3), bool), {"lat": [0, 2, 4, 6, 8], "depth": [10, 300, 2000]})
    assert neighbours(mask, 7, 4) == {4, 6, 8, 10}


def test_a_curvilinear_grid_uses_its_rows_and_columns():
    j, i = np.indices((3, 3))
    mask = xr.DataArray(np.ones((3, 3), bool), {"lat": (("j", "i"), j + 0.4 * i)}, ("j", "i"))
    assert neighbours(mask, 4, 4) == {1, 3, 5, 7}


def test_a_mesh_is_measured_on_the_sphere():
    places = {"lat": ("node", [0, 40, 0, 0, 88, 88]), "lon": ("node", [359, 0, 2, 60, 0, 180])}
    mask = xr.DataArray(np.ones(6, bool), places, "node")
    assert neighbours(mask, 0, 1) == {2} and neighbours(mask, 4, 1) == {5}
