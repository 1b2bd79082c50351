import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import v3n
from tests.toys import design, waves
from v3n.files import models


@pytest.fixture
def saved(tmp_path):
    v3n.PPGP().fit(waves()).save(tmp_path / "model.v3n")
    return tmp_path / "model.v3n"


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(v3n.V3NError, match="truncated"):
        v3n.load(saved)


def test_a_later_format(saved):
    models.write(saved, {"format": models.FORMAT + 1}, {})
    with pytest.raises(v3n.V3NError, match="has format 2.*Upgrade"):
        v3n.load(saved)


def test_loading_never_unpickles(saved, tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    arrays = dict(np.load(saved)) | {"theta": np.array([Toucher()])}
    np.savez(tmp_path / "objects.npz", **arrays)
    saved.write_bytes(pickle.dumps(Toucher()))
    for path in saved, tmp_path / "objects.npz":
        with pytest.raises(v3n.V3NError, match="not a v3n model"):
            v3n.load(path)
    assert not (tmp_path / "touched").exists()


def test_an_interrupted_write_leaves_the_old_file(saved, monkeypatch):
    def interrupted(file, array, **options):
        file.write(b"half")
        raise KeyboardInterrupt

    before, emulator = saved.read_bytes(), v3n.load(saved)
    monkeypatch.setattr(np.lib.format, "write_array", interrupted)
    with pytest.raises(KeyboardInterrupt):
        emulator.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    "axis",
    [
        pd.date_range("2000", periods=3),
        xr.date_range("0001", periods=3, calendar="360_day", use_cftime=True),
        ["Ross", "Amery", "Ronne"],
        ("t", [1.0, 2, 3], {"units": "years since 1850-01-01"}),
    ],
)
def test_coordinates_survive(tmp_path, axis):
    points = design(8)
    outputs = xr.DataArray(np.outer(points.a, [1, 2, 3]), {"t": axis}, ("run", "t"), "a/b")
    emulator = v3n.PPGP().fit(v3n.Ensemble(points, outputs))
    emulator.save(tmp_path / "model.v3n")
    xr.testing.assert_identical(
        v3n.load(tmp_path / "model.v3n").predict(points), emulator.predict(points)
    )


def test_a_setting_changed_after_the_fit_does_not_reach_it(saved):
    emulator, points = v3n.PPGP().fit(waves()), design(3) / 2 + 0.25
    expected = v3n.load(saved).predict(points)
    emulator.kernel = "matern32"
    emulator.save(saved)
    for changed in emulator, v3n.load(saved):
        xr.testing.assert_identical(changed.predict(points), expected)
