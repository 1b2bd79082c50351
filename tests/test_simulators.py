"""The stand-ins' physics, and that the committed ensembles are what the simulators make."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from data.simulators import ice_sheet, ocean
from data.simulators.__main__ import antarctica
from v3n.files.downloads import NotDownloaded

DATA = Path(__file__).parent.parent / "data"


def factorial(file, name, levels):
    return (
        xr.load_dataset(DATA / file)[name]
        .drop_vars("run")
        .set_index(run=list(levels))
        .unstack("run")
    )


def test_the_ocean_conserves_heat_and_remakes_its_ensemble():
    theta = {"K_bg": 0.3, "A_scl": 0.75, "L_wr": 3.109988}
    run = ocean.simulate(**theta)
    assert run.heat_stored == pytest.approx(run.heat_received, rel=1e-8)
    assert 1e23 < run.heat_stored < 1e24
    for file, name in ("ocean.nc", "temperature"), ("ocean_cfc.nc", "cfc"):
        np.testing.assert_allclose(
            factorial(file, name, theta).sel(theta), getattr(run, name), atol=1e-4
        )


def test_the_oceans_parameters_act_in_the_right_direction_without_grid_noise():
    field = factorial("ocean.nc", "temperature", ocean.LEVELS).astype(float)
    assert field.shape == (77, 13, 5, 5, 10) and -2 < field.min() < -1 and 28 < field.max() < 30
    surface = field.isel(depth=0).mean("latitude")
    assert (field.sel(latitude=slice(-30, 30), depth=slice(400, 1200)).diff("K_bg") > 0).all()
    assert (surface.diff("A_scl") < 0).all()
    assert (surface.sel(A_scl=0).diff("L_wr") > 0).all()
    spectrum = np.abs(np.fft.rfft(field.values * np.hanning(77)[:, None, None, None, None], axis=0))
    assert spectrum[-5:].max() < 1e-3 * spectrum.max()


def test_ice_is_conserved_and_spreads_symmetrically():
    distance = np.hypot(*np.mgrid[-20:21, -20:21])
    bed, flat = 500 - 8 * distance**2, np.zeros_like(distance)
    start = ice_sheet.Continent(bed, 2500 * np.sqrt((1 - distance / 12).clip(0)), flat - 75, flat)
    run = ice_sheet.simulate(start, OCFAC=1, CALV=1, CRH=1e-8, TAU=3000, years=1000)
    gained = (run.thickness - start.thickness).sum() * ice_sheet.DX**2
    assert gained == pytest.approx(run.snowfall - run.melted - run.calved, rel=1e-9)
    assert min(run.snowfall, run.melted, run.calved) > 0 and run.thickness.min() >= 0
    np.testing.assert_allclose(run.thickness, run.thickness.T[::-1], atol=1e-3)
    assert (np.diff((run.bed + run.thickness)[20, 20:28]) < 0).all()  # No grid noise on the dome


def test_the_ice_sheets_parameters_act_in_the_right_direction():
    field = factorial("ice_sheet.nc", "thickness", ice_sheet.LEVELS)
    assert field.shape == (171, 171, 5, 5, 5, 5)
    volume = field.sum(["x", "y"])
    for name in "OCFAC", "CALV", "CRH":
        assert (volume.mean([other for other in volume.dims if other != name]).diff(name) < 0).all()
    west = field.sel(x=slice(-1400, -700), y=slice(-600, -100)).mean(["x", "y"])
    assert 0.2 < (west < 400).mean() < 0.6 and (west > 1200).mean() > 0.3
    assert field.sel(x=slice(800, 1400), y=slice(-400, 400)).mean(["x", "y"]).min() > 2500


def test_the_ice_sheet_remakes_its_ensemble():
    try:
        start = antarctica()[0]
    except NotDownloaded:
        pytest.skip("needs `v3n fetch`")
    theta = {"OCFAC": 0.3, "CALV": 1.0, "CRH": 1e-8, "TAU": 3000.0}
    stored = factorial("ice_sheet.nc", "thickness", theta).sel(theta)
    assert np.abs(ice_sheet.simulate(start, **theta).thickness - stored).mean() < 1
