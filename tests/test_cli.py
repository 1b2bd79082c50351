import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import v3n
from tests.toys import design, wave, waves


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    waves().to_dataset().to_netcdf("runs.nc")
    (tmp_path / "points.csv").write_text("run;b;a\nlow;0,4;0,3\nhigh;0,6;0,7\n")
    return tmp_path


def test_fit_then_predict(command):
    code, printed = command("fit", "runs.nc", "-o", "model.v3n")
    assert code == 0 and "V3NPlus(), fitted to 24 runs of height [m]" in printed
    assert command("predict", "model.v3n", "points.csv", "-o", "out.nc")[0] == 0
    field = xr.load_dataset("out.nc")
    np.testing.assert_allclose(field["mean"], wave({"a": [0.3, 0.7], "b": [0.4, 0.6]}), atol=0.01)
    assert (
        list(field.run) == ["low", "high"] and field["mean"].units == "m" and field.x.units == "km"
    )
    assert command("predict", "model.v3n", "runs.nc", "-o", "out.nc")[0] == 0
    np.testing.assert_allclose(xr.load_dataset("out.nc")["mean"], waves().outputs, atol=0.01)


def test_names_that_netcdf_forbids_or_that_clash(command):
    table = design(12, "abcd").set_axis(["=1+1", "<script>m/s", "x", "mean"], axis=1)
    table.to_csv("design.csv", index=False)
    wave(design(12)).to_netcdf("fields.nc")
    assert (
        command("fit", "fields.nc", "--design", "design.csv", "--method", "ppgp", "-o", "m.v3n")[0]
        == 0
    )
    assert command("predict", "m.v3n", "design.csv", "-o", "out.nc")[0] == 0
    field = xr.load_dataset("out.nc")
    np.testing.assert_allclose(field["_1+1"], table["=1+1"])
    np.testing.assert_allclose(field["parameter_x"], table["x"])


def test_bounds(command):
    assert command("fit", "runs.nc", "--method", "ppgp", "--bounds", "-5,", "-o", "m.v3n")[0] == 0
    assert v3n.load("m.v3n").fitted.bounds == (-5, np.inf)


def test_validate(command):
    code, printed = command(
        "validate", "runs.nc", "--method", "ppgp", "--method", "gp", "--folds", "3"
    )
    assert code == 0 and all(
        text in printed for text in ("3 folds", "PPGP", "Mean of the runs", "predicts worst")
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit runs.nc -o runs.nc", "also an input"),
        ("fit runs.nc -o nowhere/m.v3n", "does not exist"),
        ("fit missing.nc -o m.v3n", "missing.nc does not exist"),
        ("fit runs.nc -o m.v3n --method best", "Choose from plus, gp, ppgp, v3n"),
        ("fit runs.nc -o m.v3n --var depth", "no variable 'depth'"),
        ("fit runs.nc -o m.v3n --bounds 0,1", "outside the bounds"),
        ("predict runs.nc points.csv -o out.nc", "not a v3n model"),
        ("validate runs.nc --groups batch", "Choose from a, b"),
        ("book -p stepz 3", "parameter stepz"),
        ("book -p steps", "-p NAME VALUE"),
        ("book --only oceans", "Choose from data"),
    ],
)
def test_errors_take_one_line_and_lose_nothing(command, folder, words, message):
    before = (folder / "runs.nc").read_bytes()
    code, printed = command(*words.split())
    assert (
        code == 1
        and message in printed.splitlines()[-1]
        and printed.splitlines()[-1].startswith("Error: ")
    )
    assert (folder / "runs.nc").read_bytes() == before


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "v3n", "--help"], capture_output=True, text=True
    )
    assert "Examples:" in run.stdout and "numpy" not in run.stderr
