"""The sums over pairs of words, on this machine's threads, on Dask workers or through PyTorch."""

from typing import Any

from bnglove._utils.arrays import Ints
from bnglove._utils.dask_workers import DaskWorkers
from bnglove._utils.words import WordIndex
from bnglove.backends.base import Backend
from bnglove.backends.on_dask import DaskBackend
from bnglove.backends.on_threads import ThreadBackend
from bnglove.backends.on_torch import TorchBackend
from bnglove.backends.torch_device import Device
from bnglove.counting import Counts
from bnglove.counting.packed import PackedTriangle
from bnglove.model.pairs import PairKernel

__all__ = ["Backend", "Device", "ThreadBackend", "backend_among", "open_backend"]


def open_backend(
    counts: Counts, threads: int, client: Any = None, device: Device | None = None
) -> Backend:
    """Check the counts, and hand them to the back end that the options choose."""
    if client is not None:
        return DaskBackend(counts, threads, DaskWorkers(client))
    if device is not None:
        return TorchBackend(PairKernel(counts), threads, device)
    return ThreadBackend(PairKernel(counts), threads)


def backend_among(backend: Backend, words: Ints) -> Backend:
    """Return a back end for some rising words' pairs alone. From Dask, they come to the driver."""
    kernel, threads = backend.kernel, backend.threads
    packed = PackedTriangle.of(backend.rows_among(words), kernel.diagonal[words], threads)
    index = WordIndex([kernel.counts.words[word] for word in words])
    device = backend.device if isinstance(backend, TorchBackend) else None
    return open_backend(Counts._from_packed(packed, index), threads, device=device)
