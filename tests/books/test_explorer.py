import numpy as np
import pytest
import xarray as xr

import v3n
from tests.toys import design, front
from v3n.books import exhibits
from v3n.study import explorer

NAMES = ["a", "</script>", "c"]


@pytest.mark.parametrize("rank", [4, 100])
def test_the_page_follows_python_as_closely_as_it_says(tab, tmp_path, monkeypatch, rank):
    monkeypatch.setattr(explorer, "RANKS", {"mean": rank, "sd": rank})
    points = design(30, NAMES)
    fields = xr.DataArray(1000 * front(points).reshape(-1, 5, 8), dims=("run", "y", "x"))
    emulator = v3n.GP(check_intervals=False).fit(v3n.Ensemble(points, fields))
    made = explorer.Explorer(emulator, lambda field: field.mean(["y", "x"]), stops=4)
    maps = {"mean": ("Mean", exhibits.ICE), "sd": ("Sd", exhibits.SPREAD)}
    (tmp_path / "page.html").write_text(made.html(maps, "Total"), encoding="utf-8")
    tab.goto((tmp_path / "page.html").as_uri())
    tab.wait_for_selector("canvas")
    settings, totals, shown = zip(*tab.evaluate(SWEEP), strict=True)
    space = emulator.fitted.space
    truth = emulator.predict(
        dict(zip(NAMES, space.from_unit(np.array(settings) / 3).T, strict=True))
    )
    np.testing.assert_allclose(totals, truth["mean"].mean(["y", "x"]), atol=0.006)
    for name, values in zip(maps, np.swapaxes(shown, 0, 1), strict=True):
        gap, said = np.abs(values - truth[name].values.reshape(64, -1)), made.packed[name]
        assert gap.max() == pytest.approx(said.worst, rel=0.02)
        assert np.sqrt(np.mean(gap[:, emulator.fitted.columns] ** 2)) == pytest.approx(
            said.rms, rel=0.02
        )
    assert (made.packed["mean"].rms < 0.5) == (rank == 100) and not tab.faults


SWEEP = """() => Array.from({ length: 64 }, (_, number) => {
  const stops = [number % 4, (number >> 2) % 4, number >> 4];
  document.querySelectorAll("input").forEach((input, i) => {
    input.value = stops[i];
    input.dispatchEvent(new Event("input"));
  });
  const fields = [...document.querySelectorAll("canvas")].map((canvas) => [...canvas.field]);
  return [stops, Number(document.querySelector("output").textContent), fields];
})"""
