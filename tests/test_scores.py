import numpy as np
import pytest
import xarray as xr

import v3n
from tests.toys import design, wave, waves


def test_scores_by_hand():
    truth = v3n.Ensemble({"a": [0, 1]}, [[1, 5, np.nan], [3, 5, np.nan]])
    mean = xr.DataArray([[2, 5, np.nan], [0, 5, np.nan]], {"run": [0, 1]}, ("run", "cell"))
    field = xr.Dataset({"mean": mean, "lower": mean - 2, "upper": mean + 2}, attrs={"level": 0.9})
    np.testing.assert_allclose(v3n.run_scores(field, truth)["rmspe"], np.sqrt([1 / 2, 9 / 2]))
    expected = {
        "rmspe": np.sqrt(10 / 4),
        "coverage": 0.5,
        "length": 4,
        "interval_score": 4 + 20 / 4,
    }
    assert v3n.score(field, truth).to_dict() == pytest.approx(expected)
    with pytest.raises(v3n.V3NError, match="other runs"):
        v3n.score(field.isel(run=[1, 0]), truth)


def test_validation_scores_the_baseline_as_leave_one_out_should():
    ensemble = waves(12)
    result = v3n.validate(ensemble, ["ppgp"], folds=12, groups=range(12))
    errors = (ensemble.values - ensemble.values.mean(axis=0)) * 12 / 11
    assert result.scores["rmspe"]["Mean of the runs"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    np.testing.assert_allclose(
        result.maps.rmspe.sel(emulator="Mean of the runs").values.ravel(), errors.std(axis=0)
    )
    assert result.best == "PPGP"


def test_validation_names_a_corrupt_run_and_finds_no_skill_in_noise():
    field = wave(design(30))
    field[17] += 1
    assert v3n.validate(v3n.Ensemble(design(30), field), ["gp"]).worst_runs(1).index[0] == 17
    noise = v3n.Ensemble(design(30), np.random.default_rng(0).normal(size=(30, 20)))
    assert v3n.validate(noise, ["gp"]).scores["explained"]["GP"] < 0.05


def test_groups_are_held_out_whole():
    table = design(24).assign(batch=list("uvwxyz") * 4)
    ensemble = v3n.Ensemble(table, wave(table), groups="batch")
    folds = v3n.validate(ensemble, ["ppgp"]).folds
    assert (folds.groupby(table["batch"]).nunique() == 1).all() and folds.nunique() == 5
