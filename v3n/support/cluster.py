"""Independent fits on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar

from v3n.support.errors import V3NError, warn
from v3n.support.progress import track

Client = Any  # distributed.Client, which only the `cluster` extra installs
Result = TypeVar("Result")


ADDRESS_VARIABLE = "V3N_SCHEDULER"  # How a build tells its notebooks of a cluster


def build_address() -> str | None:
    return os.environ.get(ADDRESS_VARIABLE) or None


@contextmanager
def connected(address: str | Client | None) -> Iterator[Client | None]:
    """The client of the scheduler at this address. A client, or None, passes through."""
    if not isinstance(address, str):
        yield address
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise V3NError("A cluster needs an extra. Run: pip install '.[cluster]'") from error
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise V3NError(
            f"No Dask scheduler answers at {address}. Give the one that `dask scheduler` prints."
        ) from error
    with client:
        _check_workers(client)
        yield client


def _check_workers(client: Client) -> None:
    try:
        theirs = set(client.run(version, "v3n").values())
    except (PackageNotFoundError, ModuleNotFoundError):
        theirs = {"none"}
    if not theirs:
        warn("The cluster has no workers yet. The work will wait for some.")
    elif theirs != {version("v3n")}:
        raise V3NError(f"Some workers lack v3n {version('v3n')}. Install it on all of them.")


def quiet_about_large_graphs() -> AbstractContextManager[object]:
    """Our graphs carry their data on purpose: scattered data is lost with its worker."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})


def results(
    client: Client, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], title: str
) -> Iterator[tuple[int, Result]]:
    """The number and result of each `function(*task)`, as they finish."""
    import dask
    import distributed

    if not isinstance(client, distributed.Client):
        raise V3NError("client must be a distributed.Client. Make one from the cluster's address.")
    nodes = {id(value): dask.delayed(value, traverse=False) for task in tasks for value in task}
    calls = [dask.delayed(function)(*(nodes[id(value)] for value in task)) for task in tasks]
    with quiet_about_large_graphs():
        futures = client.compute(calls)
    numbers = {future.key: number for number, future in enumerate(futures)}
    finished = distributed.as_completed(futures, loop=client.loop)
    del futures  # Each result leaves the cluster once it has been passed on.
    for _ in track(tasks, title):
        future = next(finished)
        try:
            yield numbers[future.key], future.result()
        except distributed.KilledWorker as error:
            raise V3NError("A fit kept killing its workers. Give them more memory.") from error
