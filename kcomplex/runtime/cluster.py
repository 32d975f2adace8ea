"""Parallel work on an existing Dask cluster. Importing this needs the `dask` extra."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import joblib
from joblib._dask import DaskDistributedBackend

try:
    import dask.config
    from distributed import Client, KilledWorker
except ImportError:
    raise ValueError("a scheduler needs Dask: install kcomplex with its `dask` extra") from None

_CONNECT_SECONDS = 10
_LARGE_TASK_SETTING = "distributed.admin.large-graph-warning-threshold"


class _Backend(DaskDistributedBackend):
    """joblib's backend for Dask, mended in two places."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        # For 1, joblib would leave the cluster idle and do the work here.
        return max(2, int(super().effective_n_jobs(n_jobs)))

    def submit(self, func: Any, callback: Callable[[Any], object]) -> Any:
        # joblib would wait for ever on a task that the cluster itself fails, as when the task has
        # exhausted the memory of one worker after another.
        def pass_on_failure(future: concurrent.futures.Future[Any]) -> None:
            if error := future.exception():
                callback(error)

        future = super().submit(func, callback)
        future.add_done_callback(pass_on_failure)
        return future


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Make the cluster whose scheduler is at `address` joblib's backend."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


@contextlib.contextmanager
def own_backend(configured: Any) -> Iterator[Any]:
    """A backend for one call, on the same cluster and with the same settings as joblib's."""
    backend = _Backend(
        client=configured.client,
        wait_for_workers_timeout=configured.wait_for_workers_timeout,
        **configured.submit_kwargs,
    )
    try:
        # Tasks carry their data on purpose: scattered data would be lost with its worker.
        with dask.config.set({_LARGE_TASK_SETTING: "4 GiB"}):
            yield backend
    except KilledWorker as error:
        raise ChildProcessError(
            "one task ended every worker that tried it, most likely for lack of memory: give the"
            " workers more, or fewer threads each"
        ) from error
    except (asyncio.CancelledError, concurrent.futures.CancelledError) as error:
        raise ConnectionError(f"the Dask cluster gave up the work: {error}") from error
