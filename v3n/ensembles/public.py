"""Three published ensembles and one observed map, from the files of `v3n fetch`."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from v3n.ensembles.ensemble import Ensemble
from v3n.files.downloads import downloaded


def uvic_temperature() -> Ensemble:
    """UVic ESCM global temperature, 250 runs × 160 years (Olson et al. 2012)."""
    return _series("UVic", "temperature_anomaly", "K")


def sicopolis_mass() -> Ensemble:
    """SICOPOLIS Greenland ice mass, 100 runs × 661 years (Applegate et al. 2012)."""
    return _series("Sicopolis", "mass_anomaly", "Gt")


def famous_forest() -> Ensemble:
    """FAMOUS broadleaf forest fraction, 100 runs × 37 × 48 (McNeall et al. 2016)."""
    source = _read("famous_forest_fraction.RData")
    fraction = source["bl.frac.ens"].reshape(-1, len(source["lats"]), len(source["longs"]))
    design = source["full_frac"].iloc[:, 1:8].reset_index(drop=True)
    return Ensemble(design, _forest_map(source, fraction, "run"))


def observed_forest() -> xr.DataArray:
    """Observed broadleaf forest fraction on the FAMOUS grid (McNeall et al. 2016)."""
    south_first = _read("forest_fraction_obs_map.RData")["bl.dat.regrid"].to_numpy(float)
    return _forest_map(_read("famous_forest_fraction.RData"), south_first[::-1])


def _read(file: str) -> dict[str, Any]:
    import rdata

    with warnings.catch_warnings(action="ignore"):  # It warns of R classes that we do not use.
        return rdata.read_rda(downloaded(file))


def _series(model: str, name: str, units: str) -> Ensemble:
    design = _read(f"Data.{model}.par.RData")[f"Data.{model}.par"]
    runs = _read(f"Data.{model}.model.RData")[f"Data.{model}.model"]
    attributes = {"units": units, "long_name": name.replace("_", " ")}
    outputs = xr.DataArray(runs["out"], {"year": runs["t"]}, ("year", "run"), name, attributes)
    return Ensemble(pd.DataFrame(design["par"].T, columns=design["parnames"]), outputs)


def _forest_map(source: dict[str, Any], values: Any, *leading: str) -> xr.DataArray:
    coordinates = {
        "lat": ("lat", source["lats"], {"units": "degrees_north"}),
        "lon": ("lon", source["longs"], {"units": "degrees_east"}),
    }
    values = np.where(np.isnan(values), np.nan, values)  # R's NA is a NaN that raises warnings.
    dims = (*leading, "lat", "lon")
    attributes = {"units": "1", "long_name": "broadleaf fraction"}
    return xr.DataArray(values, coordinates, dims, "broadleaf_fraction", attributes)
