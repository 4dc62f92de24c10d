"""What `fit` asks of an optimiser, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np

from bnglove.counting import Counts
from bnglove.inference.checkpoint import Checkpoint
from bnglove.inference.gaussian import Gaussian
from bnglove.inference.monitor import Ending
from bnglove.inference.posterior import Posterior
from bnglove.model import Model
from bnglove.model.pairs import PairKernel
from bnglove.model.rows import RowEngine
from bnglove.model.torch_device import Device
from bnglove.support.archive import Record
from bnglove.support.arrays import Ints
from bnglove.support.checks import check_memory

if TYPE_CHECKING:
    from bnglove.model.cluster_rows import ClusterCounts

DEFAULT_MAX_DIMS = 200
DEFAULT_MAX_CLUSTERS = 100
MOST_EXACT_WORDS = 4000

# Where words have few partners, the sampled steps end far from the optimum. Such counts support few
# dimensions, so the exact steps are affordable for longer.
FEW_PARTNERS = 50
FEW_DIMS = 8
MOST_EXACT_SPARSE_WORDS = 30_000

Position = TypeVar("Position")


def suited_likelihood(counts: Counts, known_dims: int = 1) -> Literal["exact", "sampled"]:
    """Return the one that "auto" stands for, given any dimensions that are already in use."""
    n_words = len(counts.words)
    if n_words <= MOST_EXACT_WORDS:
        return "exact"
    is_sparse = 2 * counts._sizes()[0] < FEW_PARTNERS * n_words
    is_affordable = n_words**2 * max(known_dims, FEW_DIMS) <= MOST_EXACT_SPARSE_WORDS**2 * FEW_DIMS
    return "exact" if is_sparse and is_affordable else "sampled"


class Earlier(NamedTuple):
    """A fit to start from, and each present word's position in it, or -1."""

    posterior: Posterior
    places: Ints


@dataclass(frozen=True, kw_only=True)
class Request:
    """The checked options of `fit` that the optimisers share."""

    kernel: PairKernel
    max_dims: int | None
    max_clusters: int | None
    dtype: str | None
    threads: int
    rng: np.random.Generator
    earlier: Earlier | None
    cluster: "ClusterCounts | None"
    device: Device | None
    checkpoint: Checkpoint | None

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.kernel.totals)

    @property
    def limits(self) -> tuple[int, int]:
        """The most dimensions and clusters that a search may use."""
        return self.max_dims or DEFAULT_MAX_DIMS, self.max_clusters or DEFAULT_MAX_CLUSTERS

    def engine(self, dtype: str) -> RowEngine:
        """Return what sums over the rows of the counts."""
        # These load numba.
        from bnglove.model.cluster_rows import ClusterRows
        from bnglove.model.local_rows import LocalRows
        from bnglove.model.torch_rows import TorchRows

        if self.cluster is not None:
            return ClusterRows(self.cluster, dtype)
        if self.device is not None:
            return TorchRows(self.kernel.counts.matrix, dtype, self.threads, self.device)
        return LocalRows(self.kernel.counts.matrix, dtype, self.threads)

    def restore(self, read: Callable[[Record], Position]) -> Position | None:
        """Return the position in the checkpoint, if there is one."""
        return None if self.checkpoint is None else self.checkpoint.restore(read)

    def model(self, dims: int, clusters: int) -> Model:
        """Return the model of this size on the counts."""
        return Model._on_kernel(self.kernel, dims, clusters, self.dtype or "float64", self.threads)

    def check_memory(self, n_bytes: int, dims: int, clusters: int) -> None:
        """Refuse a fit that this machine cannot hold."""
        check_memory(
            n_bytes,
            f"a fit of {self.n_words:,} words with up to {dims:,} dimensions and {clusters:,} "
            "clusters",
            "lower max_dims or max_clusters, or count with a lower max_words",
        )


class Outcome(NamedTuple):
    """What an optimiser found, with the settings that it chose and its caveats."""

    model: Model
    q: Gaussian
    ending: Ending
    settings: dict[str, Any]
    notes: list[str]
    measure: Callable[[], tuple[float, float]]  # the ELBO and its standard error


def all_dimensions_live(max_dims: int) -> str:
    """Return the note for a fit that the limit holds back."""
    return (
        f"All {max_dims} dimensions are live, so the data may support more. Raise max_dims to find "
        "out how many."
    )
