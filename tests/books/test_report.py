import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import v3n
from tests.toys import design
from v3n import plots
from v3n.books import exhibits
from v3n.books.report import Report

PLACES = np.random.default_rng(0).random((2, 30))
GRIDS = {
    "scalar": xr.DataArray([1.0], dims="cell"),
    "series": xr.DataArray(np.arange(9.0), {"time": xr.date_range("2000", periods=9)}),
    "model calendar": xr.DataArray(
        np.arange(9.0), {"time": xr.date_range("0001", periods=9, calendar="noleap")}
    ),
    "map": xr.DataArray(
        np.arange(12.0).reshape(3, 4), {"lat": [30, 0, -30], "lon": [180, 270, 0, 90]}
    ),
    "volume": xr.DataArray(np.arange(24.0).reshape(2, 3, 4), dims=("depth", "y", "x")),
    "mesh over time": xr.DataArray(
        PLACES, {"lat": ("node", PLACES[0]), "lon": ("node", PLACES[1])}, ("time", "node")
    ),
}


def ensemble_on(grid, names=("a", "b")):
    points = design(12)
    a, b = (xr.DataArray(points[name].to_numpy(), dims="run") for name in "ab")
    return v3n.Ensemble(points.set_axis(names, axis=1), (np.sin(a + grid / 10) + b).rename("$h_$"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", GRIDS)
def test_every_kind_of_output_is_drawn(kind):
    ensemble = ensemble_on(GRIDS[kind])
    emulator = v3n.PPGP().fit(ensemble)
    prediction = emulator.predict(ensemble.parameters).isel(run=0)
    figures = (
        exhibits.truth_and_prediction(ensemble.outputs[0], prediction),
        exhibits.sobol_maps(v3n.sensitivity(emulator, samples=64)["total"]),
    )
    for figure in figures:
        figure.canvas.draw()
        assert bool(figure.axes[0].lines) == (kind in ("scalar", "series", "model calendar"))
    ax = plt.subplots()[1]
    assert plots.field(ensemble.outputs[0], ax) is ax
    plt.close("all")


def test_a_report_with_observations_keeps_markup_as_text(command, tmp_path):
    ensemble = ensemble_on(GRIDS["series"], ["<script>alert(1)</script>", "=1+1 $a_$"])
    ensemble.outputs.rename("h").to_netcdf(tmp_path / "it's.nc")
    ensemble.parameters.to_csv(tmp_path / "design.csv")
    ensemble.outputs[3].rename("h").to_netcdf(tmp_path / "observed.nc")
    words = [
        "--design",
        tmp_path / "design.csv",
        "--observed",
        tmp_path / "observed.nc",
        "--error",
        0.05,
    ]
    code, printed = command(
        "report", tmp_path / "it's.nc", *words, "--method", "ppgp", "--out", tmp_path
    )
    assert code == 0, printed
    for name in "index", "runs", "methods", "parameters":
        page = (tmp_path / "html" / f"{name}.html").read_text(encoding="utf-8")
        assert "<script>alert" not in page and "&lt;script&gt;alert" in page
        assert "output stderr" not in page
    assert "The posterior, allowing for" in page


def test_noise_is_not_to_be_trusted(tmp_path):
    np.savez(
        tmp_path / "noise.npz",
        parameters=design(30),
        outputs=np.random.default_rng(0).normal(size=(30, 8)),
    )
    with plt.rc_context(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("v3n.books.page.begin", lambda: None)
        assert (
            Report([str(tmp_path / "noise.npz")], None, None, None, ["ppgp"], 5, 0)
            .verdict()[0]
            .startswith("No.")
        )
