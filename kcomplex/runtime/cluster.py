"""Parallel work on an existing Dask cluster."""

import contextlib
from collections.abc import Iterator

_CONNECT_SECONDS = 10


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Make the cluster whose scheduler is at `address` joblib's backend."""
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: install kcomplex with its `dask` extra") from None
    with Client(address, timeout=_CONNECT_SECONDS), joblib.parallel_config(backend="dask"):
        yield
