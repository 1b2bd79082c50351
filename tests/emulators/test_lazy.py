"""Ensembles and models that stay on disk give what those in memory give."""

import gc
import pickle
import tempfile
import tracemalloc
from functools import partial
from types import SimpleNamespace

import cloudpickle
import dask
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import v3n
from tests.toys import design, quick, wave, waves
from v3n.cli import emulate
from v3n.emulators import lazy
from v3n.ensembles import blocks

pytestmark = pytest.mark.filterwarnings("ignore::v3n.V3NWarning")
POINTS = design(7, seed=1)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(blocks, "TASK_VALUES", 1)
    monkeypatch.setattr(blocks, "TASKS_AT_ONCE", 3)
    monkeypatch.setattr(lazy, "CHUNK_VALUES", 100)


def awkward():
    """Masked, constant and tiny cells, each filling whole chunks; a failed and a repeated run."""
    points = design(20).iloc[[*range(20), 3]].reset_index(drop=True)
    a, b = (points[name].to_numpy()[:, None, None, None] for name in "ab")
    field = np.sin(3 * a + np.linspace(0, 4, 360).reshape(2, 12, 15)) + np.abs(b - 0.5)
    field[:, 0, :4], field[:, 0, 4:8], field[5], field[8, 1, 0, 0] = np.nan, 2, np.nan, np.inf
    field[:, 1, 5:] *= 1e-5
    dims = ("run", "time", "y", "x")
    return xr.Dataset({"h": (dims, field)}, {name: ("run", points[name]) for name in "ab"})


def assert_close(ours, theirs, tolerance=1e-6):
    xr.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-5 * tolerance)


@pytest.mark.parametrize("method", ["plus", "gp", "ppgp", "v3n"])
def test_a_lazy_fit_predicts_samples_and_saves_as_one_in_memory(method, tmp_path):
    awkward().to_netcdf(tmp_path / "runs.nc", encoding={"h": {"zlib": True}})
    whole, part = (
        quick(method).fit(v3n.open_ensemble(tmp_path / "runs.nc", lazy=is_lazy))
        for is_lazy in (False, True)
    )
    (tmp_path / "runs.nc").unlink()
    assert part.fitted.lazy == (method != "v3n") and not whole.fitted.lazy
    part.save(tmp_path / "part.v3n")
    whole.save(tmp_path / "whole.v3n")
    loaded = v3n.load(tmp_path / "part.v3n"), v3n.load(tmp_path / "whole.v3n", lazy=True)
    assert loaded[1].fitted.lazy == part.fitted.lazy
    for emulator in part, *loaded:
        assert_close(emulator.predict(POINTS), whole.predict(POINTS), 1e-4)
        draws = (e.sample(POINTS, 3) for e in (emulator, whole))
        xr.testing.assert_allclose(*draws, rtol=1e-4, atol=1e-5)
    if method == "plus":
        np.testing.assert_allclose(part.out_of_fold, whole.out_of_fold, rtol=1e-6)


@pytest.mark.parametrize("layout", ["netcdf", "zarr", "files", "npy", "dask"])
def test_each_layout_opens_lazily(layout, tmp_path):
    runs = awkward()
    table = runs.h.coords.to_dataset().to_dataframe()
    expected = v3n.Ensemble(runs, runs.h)
    if layout == "files":
        for run in range(len(table)):
            runs.h[run].reset_coords(drop=True).to_netcdf(tmp_path / f"run_{run:02}.nc")
        ensemble = v3n.open_ensemble(tmp_path, design=table.reset_index(), lazy=True)
    elif layout == "npy":
        np.save(tmp_path / "runs.npy", runs.h)
        ensemble = v3n.open_ensemble(tmp_path / "runs.npy", design=table, lazy=True)
    elif layout == "dask":
        ensemble = v3n.Ensemble(runs, runs.h.chunk(run=4, x=7).T, lazy=True)
        expected = v3n.Ensemble(runs, runs.h.T)
    else:
        write = runs.to_netcdf if layout == "netcdf" else partial(runs.to_zarr, consolidated=False)
        write(tmp_path / "runs")
        ensemble = v3n.open_ensemble(tmp_path / "runs", lazy=True)
    assert ensemble.lazy and len(ensemble.matrix.chunks[1]) > 3 and ensemble.notes == expected.notes
    np.testing.assert_array_equal(ensemble.values, expected.values)
    np.testing.assert_array_equal(ensemble.take([9, 2]).values, expected.values[[9, 2]])


def test_ppgps_search_over_all_cells_is_the_same_in_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "TASK_VALUES", 20 * 700)
    points = design(20)
    outputs = np.sin(points.to_numpy() @ np.random.default_rng(0).normal(0, 3, (2, 2500)))
    ranges = [
        v3n.PPGP().fit(v3n.Ensemble(points, outputs, lazy=is_lazy)).fitted.state["ranges"]
        for is_lazy in (False, True)
    ]
    np.testing.assert_allclose(*ranges, rtol=1e-6)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 300))
def test_a_tile_is_one_stretch_of_the_flat_field(shape, values):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    first = numbers[tuple(map(slice, blocks.tile(tuple(shape), values)))].ravel()
    assert first.tolist() == list(range(len(first)))
    assert min(values, numbers.size) / 2 < len(first) <= values


def test_size_decides_by_default_and_nothing_is_held_whole(monkeypatch, tmp_path):
    monkeypatch.setattr("v3n.support.arrays.LAZY_BYTES", 10**6)
    monkeypatch.setattr(blocks, "TASK_VALUES", 2**17)
    monkeypatch.setattr(blocks, "READ_BYTES", 2**21)
    monkeypatch.setattr(lazy, "CHUNK_VALUES", 2**18)
    points = design(100)
    field = np.sin(points.to_numpy() @ np.random.default_rng(0).normal(0, 9, (2, 100_000)))
    v3n.Ensemble(points, field, lazy=False).to_dataset().to_netcdf(tmp_path / "runs.nc")
    assert not waves().lazy
    with dask.config.set(num_workers=2):
        tracemalloc.start()
        v3n.PPGP(ranges=(0.2, 0.2)).fit(v3n.open_ensemble(tmp_path / "runs.nc")).save(
            tmp_path / "m"
        )
        v3n.load(tmp_path / "m").predict(points, lazy=True)["mean"].to_netcdf(tmp_path / "out.nc")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < field.nbytes / 2
    np.testing.assert_allclose(xr.load_dataarray(tmp_path / "out.nc"), field, atol=1e-6)


def test_a_lazy_prediction_is_of_the_fit_that_was_asked():
    emulator = v3n.PPGP(nugget=1e-4).fit(waves())  # Without one, rounding shows in the sd.
    expected, later = emulator.predict(POINTS), emulator.predict(POINTS, lazy=True)
    emulator.fit(v3n.Ensemble(design(9), -wave(design(9))))
    assert len(later.chunks["run"]) > 1
    assert_close(later.compute(), expected)


def test_the_command_streams_a_large_prediction(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    v3n.PPGP(nugget=True).fit(v3n.Ensemble(awkward(), awkward().h)).save("m.v3n")
    POINTS.to_csv("points.csv", index=False)
    assert command("predict", "m.v3n", "points.csv", "-o", "whole.nc")[0] == 0
    monkeypatch.setattr(emulate, "STREAM_VALUES", 0)
    monkeypatch.setattr("v3n.emulators.base.MAX_RESULT", 0)
    assert command("predict", "m.v3n", "points.csv", "-o", "streamed.nc")[0] == 0
    assert_close(xr.load_dataset("streamed.nc"), xr.load_dataset("whole.nc"))


def test_working_copies_need_room_and_go_when_unused(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    emulator = v3n.PPGP().fit(v3n.Ensemble(design(9), wave(design(9)), lazy=True))
    gc.collect()
    assert emulator.predict(POINTS)["mean"].notnull().all() and list(tmp_path.iterdir())
    copy = pickle.loads(cloudpickle.dumps(emulator))
    del emulator
    gc.collect()
    assert not list(tmp_path.iterdir())
    with pytest.raises(v3n.V3NError, match="out of reach"):
        copy.predict(POINTS)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(v3n.V3NError, match="Set TMPDIR"):
        v3n.Ensemble(design(9), wave(design(9)), lazy=True)
