"""Remake the stand-in ensembles: `python -m data.simulators [ocean] [ocean_truths] [ice_sheet]`."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from rich.progress import track
from scipy.stats import qmc

from data.simulators import ice_sheet, ocean
from v3n.files.downloads import downloaded

DATA = Path(__file__).parent.parent
UNITS = {"K_bg": "cm2 s-1", "L_wr": "K", "CRH": "m yr-1 Pa-2", "TAU": "yr"}
OCEAN_FIELDS = {
    "temperature": {"long_name": "temperature", "units": "degC"},
    "cfc": {"long_name": "CFC-like tracer", "units": "pmol kg-1"},
}


def factorial(levels: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame(product(*levels.values()), columns=list(levels))


def run_all(simulate: Callable[..., Any], design: pd.DataFrame) -> tuple[dict[str, Any], list[Any]]:
    """The design as xarray coordinates, and the result of each run."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        runs = pool.map(lambda theta: simulate(**theta), design.to_dict("records"))
        results = list(track(runs, "Simulating", total=len(design)))
    coordinates = {name: ("run", design[name], {"units": UNITS.get(name, "1")}) for name in design}
    return {"run": np.arange(len(design)), **coordinates}, results


def make_ocean() -> None:
    _write_ocean(factorial(ocean.LEVELS), {"ocean.nc": "temperature", "ocean_cfc.nc": "cfc"})


def make_ocean_truths() -> None:
    """Fifty runs drawn evenly from the design's range, on which to test calibration."""
    low, high = (np.array([levels[end] for levels in ocean.LEVELS.values()]) for end in (0, -1))
    theta = qmc.scale(qmc.LatinHypercube(3, rng=0).random(50), low, high)
    _write_ocean(
        pd.DataFrame(theta, columns=list(ocean.LEVELS)), {"ocean_truths.nc": "temperature"}
    )


def _write_ocean(design: pd.DataFrame, files: dict[str, str]) -> None:
    coordinates, runs = run_all(ocean.simulate, design)
    coordinates["latitude"] = ("latitude", ocean.LATITUDE.round(1), {"units": "degrees_north"})
    coordinates["depth"] = ("depth", ocean.DEPTH, {"units": "m", "positive": "down"})
    for file, name in files.items():
        values = np.array([getattr(run, name) for run in runs], np.float32)
        xr.Dataset(
            {name: (("run", "latitude", "depth"), values, OCEAN_FIELDS[name])},
            coordinates,
            {"title": "Stand-in ocean", "source": "v3n's own simulator; not UVic ESCM output"},
        ).to_netcdf(DATA / file, encoding={name: {"zlib": True}})


def antarctica() -> tuple[ice_sheet.Continent, xr.Dataset]:
    """BedMachine at 32 km, cropped to the 171 x 171 cells around the continent."""
    source = xr.load_dataset(downloaded("ANT-32KM_TOPO-BedMachine.nc"))
    source = source.isel(yc=slice(10, 181), xc=slice(13, 184))
    fields = (source[name].values.astype(float) for name in ["z_bed", "H_ice", "lat2D", "lon2D"])
    return ice_sheet.Continent(*fields), source


def make_ice_sheet() -> None:
    start, source = antarctica()
    coordinates, runs = run_all(
        lambda **theta: ice_sheet.simulate(start, **theta), factorial(ice_sheet.LEVELS)
    )
    coordinates["y"] = ("y", source.yc.values, {"units": "km"})
    coordinates["x"] = ("x", source.xc.values, {"units": "km"})
    thickness = np.array([run.thickness for run in runs]).round().astype(np.int16)
    flotation = ice_sheet.flotation_thickness(np.mean([run.bed for run in runs], axis=0))
    afloat = {"long_name": "thickness at which ice floats on the runs' mean bed", "units": "m"}
    above_flotation = np.maximum(start.thickness - ice_sheet.flotation_thickness(start.bed), 0)
    xr.Dataset(
        {
            "thickness": (
                ("run", "y", "x"),
                thickness,
                {"long_name": "ice thickness", "units": "m"},
            ),
            "flotation_thickness": (("y", "x"), flotation.round().astype(np.int16), afloat),
        },
        coordinates,
        {
            "title": "Stand-in ice sheet",
            "source": "v3n's own simulator; not PSU3D-ICE output",
            "references": "Started from BedMachine Antarctica v2 (Morlighem et al. 2020)",
            "initial_volume_above_flotation_m3": above_flotation.sum() * ice_sheet.DX**2,
        },
    ).to_netcdf(
        DATA / "ice_sheet.nc",
        encoding={"thickness": {"zlib": True, "complevel": 9, "chunksizes": (625, 1, 19)}},
    )


if __name__ == "__main__":
    makers = {"ocean": make_ocean, "ocean_truths": make_ocean_truths, "ice_sheet": make_ice_sheet}
    for name in sys.argv[1:] or makers:
        makers[name]()
