import numpy as np
import pandas as pd
import pytest
import xarray as xr

import v3n
from tests.toys import design, wave, waves
from v3n.ensembles.folds import assign_folds, near_twin_groups


def test_a_masked_array_is_a_mask():
    values = np.ma.masked_array(np.ones((8, 3), int), np.tile([False, True, False], (8, 1)))
    assert v3n.Ensemble(design(8), values).grid.mask.values.tolist() == [True, False, True]


def test_run_need_not_be_the_first_dimension():
    ensemble = v3n.Ensemble(design(24), wave(design(24)).transpose("y", "run", "x"))
    xr.testing.assert_identical(ensemble.outputs, waves().outputs)


def test_labelled_runs_are_paired_by_id():
    points = design(8).set_axis([f"r{i}" for i in range(8)])
    outputs = wave(points).assign_coords(run=list(points.index))[::-1]
    for table in points, points.rename_axis("run_id").reset_index():
        ensemble = v3n.Ensemble(table, outputs)
        np.testing.assert_array_equal(wave(ensemble.parameters), ensemble.outputs)
    with pytest.raises(v3n.V3NError, match="no output: r7"):
        v3n.Ensemble(points, outputs[1:])


def test_shuffled_outputs_are_not_paired_with_a_table_by_guesswork():
    with pytest.raises(v3n.V3NError, match="pairing is unclear"):
        v3n.Ensemble(design(8), wave(design(8)).assign_coords(run=range(8))[::-1])
    with pytest.raises(v3n.V3NError, match="pairing is unclear"):
        v3n.Ensemble(design(8).assign(run=range(8)).sort_values("a"), wave(design(8)))


def test_an_id_like_column_that_repeats_is_a_parameter():
    assert "case" in v3n.Ensemble(design(8).assign(case=[0, 1] * 4), wave(design(8))).parameters


@pytest.mark.parametrize(
    "name", ["run", "Run ID", "id", "index", "member", "ensemble_member", "Unnamed: 0"]
)
def test_an_id_column_is_no_parameter(name):
    assert list(
        v3n.Ensemble(design(8).assign(**{name: range(1, 9)}), wave(design(8))).parameters
    ) == ["a", "b"]


def test_a_measured_column_with_an_id_like_name_is_a_parameter():
    assert (
        "index"
        in v3n.Ensemble(design(8).rename(columns={"a": "index"}), wave(design(8))).parameters
    )


def test_text_is_never_dropped_silently():
    points, field = design(8), wave(design(8))
    with pytest.raises(v3n.V3NError, match="'scheme' holds text"):
        v3n.Ensemble(points.assign(scheme=["sia", "ssa"] * 4), field)
    with pytest.raises(v3n.V3NError, match="'c' is '0.3x' in row 7"):
        v3n.Ensemble(points.assign(c=[*range(7), "0.3x"]), field)
    with pytest.warns(v3n.V3NWarning, match="Not taken as parameters: notes"):
        v3n.Ensemble(points.assign(notes=["rerun", None] * 4), field)


def test_failed_and_truncated_runs_leave_with_their_parameters():
    field = wave(design(24))
    field[2], field[5, 1:] = np.nan, np.nan
    with pytest.warns(v3n.V3NWarning, match="no usable output: 2, 5"):
        ensemble = v3n.Ensemble(design(24), field)
    np.testing.assert_array_equal(wave(ensemble.parameters), ensemble.outputs)
    assert list(ensemble.failed.index) == [2, 5] and ensemble.grid.mask.all()
    with pytest.raises(v3n.V3NError, match="Every run failed"):
        v3n.Ensemble(design(24), field * np.nan)


def test_input_past_the_limits_is_refused_unread():
    with pytest.raises(v3n.V3NError, match="limit is 20,000,000,000"):
        v3n.Ensemble(design(8), np.broadcast_to(1.0, (8, 10**5, 10**5)))
    with pytest.raises(v3n.V3NError, match="cells, and the limit is 50,000,000"):
        v3n.Ensemble(design(8), np.broadcast_to(1.0, (8, 10**4, 10**4)))
    with pytest.raises(v3n.V3NError, match="limit is 5,000"):
        v3n.Ensemble(design(5001), np.ones(5001))


def test_splits_partition_the_runs_and_the_gap_is_central():
    levels = pd.MultiIndex.from_product([[1, 2, 4, 8, 50], range(5)], names=["a", "b"]).to_frame(
        index=False
    )
    ensemble = v3n.Ensemble(levels, levels.sum(axis=1))
    for train, test in v3n.random_split(ensemble, 9), v3n.gap_split(ensemble, 9):
        assert sorted([*train.parameters.index, *test.parameters.index]) == list(range(25))
        np.testing.assert_array_equal(test.values[:, 0], test.parameters.sum(axis=1))
    assert set(test.parameters.a) == {2, 4, 8} and set(test.parameters.b) == {1, 2, 3}


def test_near_twins_share_a_fold_but_a_spread_out_design_is_left_alone():
    rng = np.random.default_rng(0)
    twins = np.repeat(rng.random((30, 6)), 5, axis=0) + rng.normal(0, 0.01, (150, 6))
    folds = assign_folds(near_twin_groups(twins, rng, 5), 5, rng).reshape(30, 5)
    assert (folds == folds[:, :1]).all() and len(np.unique(folds)) == 5
    assert near_twin_groups(design(150, "abcdef").to_numpy(), rng, 5).max() > 120
