"""A real cluster of two processes on loopback."""

import os
import shutil
import signal
import socket
from dataclasses import dataclass
from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster, get_task_stream

import v3n
from tests.toys import design, quick, waves
from v3n.ensembles.splits import random_split
from v3n.study.trials import Comparison

pytestmark = pytest.mark.filterwarnings("ignore::v3n.V3NWarning")


def local_cluster(memory):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=memory,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster("2GB") as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_validation_equals_the_local_one_though_a_worker_is_killed(client, tmp_path):
    marker = str(tmp_path / "killed")

    @dataclass(kw_only=True, eq=False, repr=False)
    class Fatal(v3n.PPGP):
        def _fit(self, training):
            if not Path(marker).exists():
                Path(marker).write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return super()._fit(training)

    methods = {"GP": v3n.GP(check_intervals=False), "PPGP": Fatal(nugget=True)}
    pids = set(client.run(os.getpid).values())
    remote = v3n.validate(waves(), methods, client=client)
    assert int(Path(marker).read_text()) in pids
    local = v3n.validate(waves(), methods)
    pd.testing.assert_frame_equal(remote.runs, local.runs)
    xr.testing.assert_allclose(remote.maps, local.maps)
    xr.testing.assert_allclose(remote.worst_predictions["GP"], local.worst_predictions["GP"])
    client.wait_for_workers(2)


def test_the_studys_fits_equal_the_local_ones_and_reach_the_cache(client, tmp_path, monkeypatch):
    emulators = {"V3N": quick("v3n", steps=60), "PPGP": v3n.PPGP(nugget=True)}
    cases = {"waves": {seed: random_split(waves(), 5, seed=seed) for seed in range(2)}}
    monkeypatch.setenv("V3N_CACHE_DIR", str(tmp_path / "local"))
    local = Comparison(emulators, cases).runs
    monkeypatch.setenv("V3N_CACHE_DIR", str(tmp_path / "remote"))
    monkeypatch.setattr(v3n.Emulator, "fit", lambda *_: 1 / 0)  # In this process only
    remote = Comparison(emulators, cases, client)
    pd.testing.assert_frame_equal(remote.runs, local)
    assert list(remote.fitted("waves")) == list(emulators)


def test_commands_take_a_scheduler(client, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    waves().to_dataset().to_netcdf("runs.nc")
    for words, task in [
        ("validate runs.nc --method ppgp", "_trial"),
        ("fit runs.nc --method ppgp -o m.v3n", "_on_chunk"),
        ("book --profile smoke --only ocean", "_on_worker"),
    ]:
        with get_task_stream(client) as stream:
            code, printed = command(*words.split(), "--scheduler", client.scheduler.address)
        assert code == 0 and any(task in str(done["key"]) for done in stream.data), printed


def test_an_address_with_no_scheduler(command, tmp_path):
    waves().to_dataset().to_netcdf(tmp_path / "runs.nc")
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        code, printed = command("validate", tmp_path / "runs.nc", "--scheduler", address)
    assert code == 1 and f"No Dask scheduler answers at {address}" in printed


def test_an_ensemble_larger_than_all_the_workers_memory(tmp_path):
    limit, points = 500_000_000, design(64)
    phase = dask.array.linspace(0, 6, 2_000_000, chunks=100_000)

    def field(table):
        a, b = (table[name].to_numpy()[:, None] for name in "ab")
        return xr.DataArray(np.sin(2 * a) * np.cos(phase) + b**2 * phase, dims=("run", "cell"))

    runs = field(points).to_dataset(name="h").assign_coords(points.to_xarray().rename(index="run"))
    assert runs.h.nbytes > 2 * limit
    runs.to_zarr(tmp_path / "runs.zarr", consolidated=False, encoding={"h": {"compressors": None}})
    with local_cluster(limit) as cluster, Client(cluster) as client:
        pids, new = client.run(os.getpid), design(2, seed=1) / 2 + 0.25
        with get_task_stream() as stream:
            ensemble = v3n.open_ensemble(tmp_path / "runs.zarr", lazy=True)
            mean = v3n.GP(check_intervals=False).fit(ensemble).predict(new)["mean"]
        assert len({done["worker"] for done in stream.data}) == 2
        assert client.run(os.getpid) == pids
    shutil.rmtree(tmp_path)
    np.testing.assert_allclose(mean, field(new), atol=1e-3)
