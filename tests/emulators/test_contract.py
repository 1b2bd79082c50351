"""What must hold for every emulator, on awkward input too."""

import functools
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import v3n
from tests.toys import design, quick, rmse, wave, waves

pytestmark = [
    pytest.mark.parametrize("method", ["plus", "gp", "ppgp", "v3n"]),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

POINTS = 0.1 + 0.8 * design(15, seed=1)
SPREAD = float(wave(POINTS).std("run").mean())
SAVED = Path(__file__).parent.parent / "fixtures" / "format1"


@functools.cache
def fitted(method):
    return quick(method).fit(waves())


def fit(method, parameters, outputs, **settings):
    return quick(method, **settings).fit(v3n.Ensemble(parameters, outputs))


def test_predicts_new_runs_and_keeps_labels(method):
    field = fitted(method).predict(POINTS)
    assert set(field.data_vars) == {"mean", "sd", "lower", "upper"}
    assert all(field[name].dims == ("run", "y", "x") and field[name].units == "m" for name in field)
    xr.testing.assert_identical(field.x, wave(POINTS).x)
    assert rmse(field["mean"], wave(POINTS)) < 0.25 * SPREAD
    assert ((field.lower <= field["mean"]) & (field["mean"] <= field.upper)).all()
    narrow = fitted(method).predict(POINTS, level=0.5)
    assert (narrow.upper - narrow.lower < field.upper - field.lower).all()


def test_points_are_matched_by_name(method):
    expected = fitted(method).predict(POINTS)
    shuffled = POINTS[["b", "a"]].assign(notes="try me").rename(columns={"b": "B"})
    for points in shuffled, POINTS.to_dict("list"), POINTS.rename_axis("run").to_xarray():
        xr.testing.assert_equal(fitted(method).predict(points), expected)
    one = fitted(method).predict(dict(POINTS.iloc[3]))
    assert one["mean"].shape == (1, 4, 5)
    np.testing.assert_allclose(one["mean"][0], expected["mean"][3], atol=1e-4)
    with pytest.raises(v3n.V3NError, match=r"lack b\. Expected a, b\. Is 'bb' misspelt"):
        fitted(method).predict(POINTS.rename(columns={"b": "bb"}))


def test_order_of_runs_does_not_matter(method):
    reversed_fit = quick(method).fit(waves().take(slice(None, None, -1)))
    xr.testing.assert_equal(reversed_fit.predict(POINTS), fitted(method).predict(POINTS))


def test_one_parameter_one_output_and_twelve_runs(method):
    x = np.linspace(0, 1, 12)
    flat, column = (fit(method, {"a": x}, y).predict({"a": 0.5}) for y in (x**2, x[:, None] ** 2))
    xr.testing.assert_identical(flat, column)
    assert flat["mean"].shape == (1, 1)
    assert flat["mean"].item() == pytest.approx(0.25, abs=0.1)


def test_too_few_runs(method):
    with pytest.raises(v3n.V3NError, match="At least 6 distinct runs"):
        quick(method).fit(waves(3))
    assert np.isfinite(quick(method).fit(waves(6)).predict({"a": 0.5, "b": 0.5}).to_array()).all()


def test_masked_constant_and_incomplete_cells_and_failed_runs(method):
    points = design(24)
    field = wave(points)
    field[:, 0, 0], field[:, 1, 1], field[:, 2, 2] = np.nan, 7.25, 3.0
    field[5, 2, 2], field[3, 3, 3], field[9] = 4.0, np.inf, np.nan
    with pytest.warns(v3n.V3NWarning) as caught:
        emulator = fit(method, points, field)
    assert [str(w.message)[-12:] for w in caught] == ["e output: 9.", "n some runs."]
    result, draws = emulator.predict(POINTS), emulator.sample(POINTS, 3)
    masked = np.zeros((4, 5), bool)
    masked[0, 0] = masked[3, 3] = True
    for values in *result.data_vars.values(), draws:
        assert (np.isnan(values) == masked).all()
    for values in result["mean"], result.lower, result.upper, draws:
        assert (values[..., 1, 1] == 7.25).all()


def test_nothing_varies(method, tmp_path):
    fit(method, design(8), np.full((8, 3), 2.5)).save(tmp_path / "flat.v3n")
    emulator = v3n.load(tmp_path / "flat.v3n")
    assert (emulator.predict({"a": 0.5, "b": 0.5})["mean"] == 2.5).all()
    assert (emulator.sample({"a": 0.5, "b": 0.5}, 2) == 2.5).all()
    assert "fitted to 8 runs" in repr(emulator)


def test_mixed_scales_and_a_large_offset_lose_no_accuracy(method):
    points, scale = design(24), np.array([1, 1e6, 1, 1e6, 1])
    mean = fit(method, points, wave(points) * scale + 1e7).predict(POINTS)["mean"]
    usual = rmse(fitted(method).predict(POINTS)["mean"], wave(POINTS))
    assert rmse((mean - 1e7) / scale, wave(POINTS)) < 3 * usual + 1e-4 * SPREAD


def test_a_parameter_that_never_varies(method):
    points = design(24)
    with pytest.warns(v3n.V3NWarning, match="never vary: g"):
        emulator = fit(method, points.assign(g=9.81), wave(points))
    xr.testing.assert_equal(emulator.predict(POINTS.assign(g=9.81)), fitted(method).predict(POINTS))
    with pytest.raises(v3n.V3NError, match=r"'g' was 9\.81 in every"):
        emulator.predict(POINTS.assign(g=3.7))


def test_a_parameter_over_four_decades_is_as_good_as_its_logarithm(method):
    def spread_out(points):
        return points.assign(a=10 ** (4 * points.a - 22))

    emulator = fit(method, spread_out(design(24)), wave(design(24)))
    usual = rmse(fitted(method).predict(POINTS)["mean"], wave(POINTS))
    assert (
        rmse(emulator.predict(spread_out(POINTS))["mean"], wave(POINTS)) < 2 * usual + 1e-4 * SPREAD
    )


@pytest.mark.filterwarnings("ignore::v3n.V3NWarning")
def test_duplicate_runs(method):
    points = design(24)
    points = pd.concat([points, points[:2], points[2:3] + 1e-12], ignore_index=True)
    field = wave(points)
    field[24] += 0.02
    assert rmse(fit(method, points, field).predict(POINTS)["mean"], wave(POINTS)) < 0.25 * SPREAD


def test_outside_the_design(method):
    with pytest.warns(v3n.V3NWarning, match=r"range of b \(") as caught:
        field = fitted(method).predict({"a": 0.5, "b": [0.5, 1.5, 40]})
    assert "a (" not in str(caught[0].message)
    inside, outside, far = (field.upper - field.lower).mean(["x", "y"])
    assert 2 * inside < outside < far < np.inf


def test_bounds_are_kept_unless_overridden(method):
    points = design(24)
    fraction = (1.5 * wave(points) + 0.5).clip(0, 1).drop_attrs()
    emulator = fit(method, points, fraction)
    result = emulator.predict(POINTS)
    for values in result["mean"], result.lower, result.upper, emulator.sample(POINTS, 20):
        assert values.min() >= 0 and values.max() <= 1
    free = fit(method, points, fraction, bounds=(None, 1)).predict(POINTS)
    assert free.lower.min() < 0 and free.upper.max() <= 1


def test_samples_match_the_intervals_and_repeat_at_a_repeated_point(method):
    points = POINTS.iloc[[0, 1, 0]]
    draws, field = (
        fitted(method).sample(points, draws=2000),
        fitted(method).predict(points, level=0.8),
    )
    assert draws.dims == ("draw", "run", "y", "x")
    np.testing.assert_array_equal(draws[:, 0], draws[:, 2])
    assert ((field.lower <= draws) & (draws <= field.upper)).mean() == pytest.approx(0.8, abs=0.03)
    errors = (draws[:, 0] - field["mean"][0]).values.reshape(2000, -1)
    assert np.abs(np.corrcoef(errors.T)).mean() > 0.2  # Independent cells would give 0.07.


def test_a_new_process_fits_and_loads_to_the_same_numbers(method, tmp_path):
    fitted(method).save(tmp_path / "model.v3n")
    script = f"""
import json, sys, v3n
from tests.toys import quick, waves
point = dict(a=0.3, b=0.6)
emulators = v3n.load(sys.argv[1]), quick({method!r}).fit(waves())
results = [(e.predict(point).to_array(), e.sample(point, 2)) for e in emulators]
fields = [[array.values.tolist() for array in pair] for pair in results]
print(json.dumps([fields, "tensorflow" in sys.modules]))
"""
    root = Path(__file__).parents[2]
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "model.v3n"], capture_output=True, cwd=root
    )
    assert run.stderr == b""
    fields, used_tensorflow = json.loads(run.stdout)
    point, emulator = {"a": 0.3, "b": 0.6}, fitted(method)
    here = [
        emulator.predict(point).to_array().values.tolist(),
        emulator.sample(point, 2).values.tolist(),
    ]
    assert fields == [here, here]
    assert used_tensorflow == (method == "v3n")


def test_format_1_still_opens(method):
    field = v3n.load(SAVED / f"{method}.v3n").predict(POINTS[:3])
    expected = xr.load_dataset(SAVED / f"{method}.nc")
    xr.testing.assert_allclose(field, expected, rtol=1e-3, atol=1e-5)


def test_memory_stays_flat(method):
    def peak(work):
        tracemalloc.start()
        work()
        held, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held, most

    emulator, many = fitted(method), 0.1 + 0.8 * design(100_000)
    # Less the result itself, 640 bytes a point, and the points and their labels.
    small, large = (
        peak(lambda n=n: emulator.predict(many[:n]))[1] - 704 * n for n in (25_000, 100_000)
    )
    assert large < 1.5 * small

    def singly(count):
        for _ in range(count):
            emulator.predict({"a": 0.5, "b": 0.5})

    singly(1)
    assert peak(lambda: singly(100))[0] < 1e6


def test_markup_in_a_name_stays_text(method):
    emulator = fit(method, design(8).rename(columns={"a": "<script>"}), wave(design(8)))
    assert "&lt;script&gt;" in emulator._repr_html_() and "<script>" not in emulator._repr_html_()
