import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import v3n
from tests.toys import design, wave, waves
from v3n.ensembles import public
from v3n.files.downloads import NotDownloaded

DESIGN = design(11)
FIELD = wave(DESIGN)


def assert_paired(ensemble):
    assert len(ensemble) == 11 and ensemble.parameters.shape[1] == 2
    expected = wave(ensemble.parameters.set_axis(["a", "b"], axis=1)).values
    np.testing.assert_allclose(ensemble.values, expected.reshape(11, -1), atol=1e-9)


def write_runs(folder, pattern="run{}.nc", change=lambda field, run: field):
    paths = [folder / pattern.format(run + 1) for run in range(11)]
    for run, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        change(FIELD[run], run).to_netcdf(path)
    return paths


def test_netcdf_and_zarr(tmp_path):
    waves(11).to_dataset().to_netcdf(tmp_path / "e.nc")
    waves(11).to_dataset().reset_coords(["a", "b"]).to_zarr(tmp_path / "e.zarr", consolidated=False)
    for name in "e.nc", "e.zarr":
        ensemble = v3n.open_ensemble(tmp_path / name)
        xr.testing.assert_identical(ensemble.outputs, waves(11).outputs)
        pd.testing.assert_frame_equal(
            ensemble.parameters[["a", "b"]], waves(11).parameters, check_index_type=False
        )


def test_fill_values_and_packed_integers(tmp_path):
    dataset = waves(11).to_dataset().copy(deep=True)
    dataset.height[:, 0, 0] = np.nan
    packing = {"dtype": "int16", "scale_factor": 1e-4, "add_offset": 0.5, "_FillValue": -32768}
    dataset.to_netcdf(tmp_path / "packed.nc", encoding={"height": packing})
    np.testing.assert_allclose(
        v3n.open_ensemble(tmp_path / "packed.nc").outputs, dataset.height, atol=1e-4
    )


def test_a_run_that_was_never_written_has_failed(tmp_path):
    with netCDF4.Dataset(tmp_path / "e.nc", "w") as file:
        file.createDimension("run", 3)
        file.createDimension("x", 2)
        file.createVariable("a", "f8", "run")[:] = [1, 2, 3]
        file.createVariable("height", "f4", ("run", "x"))[:2] = [[1, 2], [3, 4]]
    with pytest.warns(v3n.V3NWarning, match="no usable output: 2"):
        v3n.open_ensemble(tmp_path / "e.nc")


def test_several_outputs_need_a_choice(tmp_path):
    waves(11).to_dataset().assign(speed=2 * FIELD).to_netcdf(tmp_path / "e.nc")
    with pytest.raises(v3n.V3NError, match="several outputs.*height, speed"):
        v3n.open_ensemble(tmp_path / "e.nc")
    assert_paired(v3n.open_ensemble(tmp_path / "e.nc", var="height"))


@pytest.mark.parametrize("pattern", ["run{}.nc", "ens2_{:03}_v4.nc", "member{}/out.nc"])
@pytest.mark.parametrize("ids", ["{}", "run{}", "{:02}"])
def test_files_are_paired_by_id_not_by_order(tmp_path, pattern, ids):
    paths = write_runs(tmp_path, pattern)
    DESIGN.assign(run=[ids.format(i + 1) for i in range(11)])[::-1].to_csv(
        tmp_path / "d.csv", index=False
    )
    assert_paired(v3n.open_ensemble(sorted(paths), design=tmp_path / "d.csv"))


def test_a_mismatch_names_the_runs_and_order_is_never_guessed(tmp_path):
    write_runs(tmp_path)
    with pytest.raises(v3n.V3NError, match=r"no output: 0\. .*not in the design: .*run11\.nc\."):
        v3n.open_ensemble(tmp_path, design=DESIGN.assign(run=range(11)))
    with pytest.raises(v3n.V3NError, match="no column of run ids"):
        v3n.open_ensemble(tmp_path, design=DESIGN)
    with pytest.raises(v3n.V3NError, match="--design"):
        v3n.open_ensemble(tmp_path)


def test_grids_are_matched_by_name_and_coordinate(tmp_path):
    def scrambled(field, run):
        field = field.T if run % 2 else field
        return field.sortby("y", ascending=run % 3 == 0).assign_coords(x=field.x.astype("f4"))

    ids = DESIGN.assign(run=range(1, 12))
    assert_paired(v3n.open_ensemble(write_runs(tmp_path, change=scrambled), design=ids))
    FIELD[4].assign_coords(x=FIELD.x + 1).to_netcdf(tmp_path / "run5.nc")
    with pytest.raises(v3n.V3NError, match="run5.nc is on another grid"):
        v3n.open_ensemble(tmp_path, design=ids)
    FIELD[4].assign_attrs(units="cm").to_netcdf(tmp_path / "run5.nc")
    with pytest.raises(v3n.V3NError, match=r"run5.nc holds height \[cm\]"):
        v3n.open_ensemble(tmp_path, design=ids)


def test_ensemble_files_are_joined(tmp_path):
    waves(11).to_dataset().isel(run=slice(4)).to_netcdf(tmp_path / "first.nc")
    waves(11).to_dataset().isel(run=slice(4, None)).drop_vars("run").to_netcdf(
        tmp_path / "second.nc"
    )
    assert_paired(v3n.open_ensemble(tmp_path))


def test_arrays_and_plain_tables(tmp_path):
    flat = pd.DataFrame(FIELD.values.reshape(11, -1), columns=range(1850, 1870))
    np.save(tmp_path / "y.npy", FIELD)
    np.save(tmp_path / "x.npy", DESIGN)
    np.savez(tmp_path / "both.npz", parameters=DESIGN, names=["a", "b"], outputs=FIELD)
    np.savetxt(tmp_path / "y.txt", flat)
    DESIGN.to_csv(tmp_path / "d.csv", index_label="run")
    flat[::-1].to_csv(tmp_path / "y.csv", index_label="run")
    DESIGN.join(flat.add_prefix("T")).to_excel(tmp_path / "all.xlsx")
    for name, table in (
        ("y.npy", "x.npy"),
        ("y.npy", "d.csv"),
        ("y.txt", "d.csv"),
        ("y.csv", "d.csv"),
    ):
        assert_paired(v3n.open_ensemble(tmp_path / name, design=tmp_path / table))
    assert_paired(v3n.open_ensemble(tmp_path / "both.npz"))
    assert_paired(v3n.open_ensemble(tmp_path / "all.xlsx", var="T*"))


@pytest.mark.parametrize(
    ("load", "shape", "parameters", "first"),
    [
        (public.uvic_temperature, (250, 160), 3, 0.0086898),
        (public.sicopolis_mass, (100, 661), 5, 18576),
        (public.famous_forest, (100, 836), 7, 0),
    ],
)
def test_public_ensembles(load, shape, parameters, first):
    try:
        ensemble = load()
    except NotDownloaded:
        pytest.skip("needs `v3n fetch`")
    assert ensemble.values.shape == shape and ensemble.parameters.shape[1] == parameters
    assert ensemble.values[0, 0] == pytest.approx(first)
