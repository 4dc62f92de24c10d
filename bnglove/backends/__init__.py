"""The sums over pairs of words, on this machine's threads or on Dask workers."""

from typing import Any

from bnglove._utils.dask_workers import DaskWorkers
from bnglove.backends.base import Backend, ThreadBackend
from bnglove.backends.dask import DaskBackend
from bnglove.counting import Counts
from bnglove.model.pairs import PairKernel

__all__ = ["Backend", "ThreadBackend", "open_backend"]


def open_backend(counts: Counts, threads: int, client: Any = None) -> Backend:
    """Check the counts, and hand them to the workers of any Dask client, or else to threads."""
    if client is not None:
        return DaskBackend(counts, threads, DaskWorkers(client))
    return ThreadBackend(PairKernel(counts), threads)
