"""The manual's examples run as written."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import xarray as xr

import v3n
from tests.toys import design, wave

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.filterwarnings("ignore::v3n.V3NWarning")


def examples(page, language):
    blocks = re.findall(
        rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    return blocks


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fields, table = (
        wave(design(20)).rename("thickness"),
        design(20).set_axis(["melt", "calving"], axis=1),
    )
    v3n.Ensemble(table, fields).to_dataset().to_netcdf("ensemble.nc")
    Path("runs").mkdir()
    for run, field in enumerate(fields):
        field.to_netcdf(f"runs/run{run}.nc")
    table.to_excel("design.xlsx", index_label="run")
    table[:3].to_csv("points.csv", index=False)
    wave({"a": [0.4], "b": [0.6]})[0].rename("thickness").to_netcdf("observed.nc")


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/analysis.md", "docs/large.md"]
)
def test_python_examples(page):
    names = {}
    exec("\n".join(examples(page, "python")), names)
    plt.close("all")
    assert names["emulator"].predict({"melt": 0.4, "calving": 0.6})["mean"][
        0, 0, 0
    ] == pytest.approx(0.017, abs=0.01)


def test_the_example_of_a_new_emulator():
    names = {"__name__": "__main__"}
    exec(examples("docs/architecture.md", "python")[0], names)
    assert names["scores"].loc["Nearest", "explained"] > 0.7


def test_the_api_reference_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r":: v3n\.(\w+)", text)) == sorted(v3n.__all__)


def test_command_examples(command):
    for line in "".join(examples("docs/commands.md", "sh")).splitlines():
        code, printed = command(*shlex.split(line)[1:])
        assert code == 0, printed
    assert "Yes. The emulator is accurate" in Path("report/html/index.html").read_text(
        encoding="utf-8"
    )
    posterior = xr.load_dataset("posterior.nc", group="posterior")
    assert list(posterior) == ["melt", "calving"] and posterior["melt"].dims == ("chain", "draw")
    assert posterior["melt"].mean() == pytest.approx(0.4, abs=0.05)
    assert xr.load_dataset("sobol.nc")["total"].dims == ("parameter", "y", "x")
    assert command("predict", "model.v3n", "next.csv", "-o", "next.nc")[0] == 0
    assert len(Path("first.csv").read_text().splitlines()) == 51
