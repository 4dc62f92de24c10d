"""The back end of this process, which runs the C++ kernels on its threads."""

import math
from collections.abc import Callable
from functools import cached_property

from bnglove._utils.arrays import Floats, Ints
from bnglove.backends.base import Backend
from bnglove.backends.rows import Factors, RowSums, Tiling, sum_rows
from bnglove.counting import Counts
from bnglove.counting.packed import PackedRows
from bnglove.model import Model
from bnglove.model.pairs import PairKernel, PairSums


class ThreadBackend(Backend):
    """Sums over all pairs by tiles of the upper triangle, and over samples by whole rows."""

    @cached_property
    def rows(self) -> PackedRows:
        """The counts."""
        return self.kernel.packed_rows(self.threads)

    def row_sums(self, factors: Factors, tiling: Tiling, scales: Floats | None = None) -> RowSums:
        """Run the row kernel."""
        return sum_rows(self.rows, factors, tiling, self.threads, scales)

    def rows_among(self, words: Ints) -> PackedRows:
        """Select from the packed rows."""
        return self.rows.among(words, self.threads)

    def on_counts(self, counts: Counts) -> "ThreadBackend":
        """Return a back end with as many threads."""
        return ThreadBackend(PairKernel(counts), self.threads)

    def pair_sums(
        self, offsets: Floats, shared: Floats, left: Floats, right: Floats, dtype: str
    ) -> PairSums:
        """Run the tile kernel, which meets each pair once."""
        return self.kernel.sums(offsets, shared, left, right, dtype, self.threads)

    def log_density(self, model: Model) -> Callable[[Floats], float]:
        """Return the model's own."""
        return model.log_density

    def rounding_scale(self) -> float:
        """Return that of the cells, since the tile kernel adds them up in float64."""
        return math.sqrt(self.kernel.summary.squares)
