"""What the variational fit asks of whatever holds the counts, and the back end on threads."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Floats, Ints, padded_zeros
from bnglove._utils.words import WordIndex
from bnglove.backends.rows import Factors, RowSums, Tiling, sum_rows
from bnglove.counting import Counts
from bnglove.counting.access import upper_blocks
from bnglove.counting.packed import PackedCounts, PackedTriangle
from bnglove.counting.packed_rows import PackedRows
from bnglove.model.density import Model, layout_of, log_density_without_pairs
from bnglove.model.layout import log_stick
from bnglove.model.pairs import PairKernel, PairSums, cell_checksum


class Backend(ABC):
    """Sums over the pairs of some counts.

    A back end must supply `row_sums`, `rows_among` and `on_counts`. The other methods are built
    on those, and a back end overrides one only if it has a faster way. `_backend_for` in
    fitting/fit_model.py chooses among them.

    Attributes
    ----------
    kernel : PairKernel
        The counts and their margins.
    threads : int
        For the work that stays in this process.
    """

    def __init__(self, kernel: PairKernel, threads: int) -> None:
        self.kernel, self.threads = kernel, threads

    @abstractmethod
    def row_sums(self, factors: Factors, tiling: Tiling, scales: Floats | None = None) -> RowSums:
        """Sum over each word's partners as `rows.sum_rows` does, in the precision of `factors`.

        The sums of a word that is in no tile may be anything.
        """

    @abstractmethod
    def rows_among(self, words: Ints) -> PackedRows:
        """Return the counts of some rising words with each other, in this process."""

    @abstractmethod
    def on_counts(self, counts: Counts) -> "Backend":
        """Return a back end for other counts, which are in this process."""

    def among(self, words: Ints) -> "Backend":
        """Return a back end for some rising words' pairs alone."""
        kernel = self.kernel
        packed = PackedTriangle.of(self.rows_among(words), kernel.diagonal[words], self.threads)
        index = WordIndex([kernel.counts.words[word] for word in words])
        return self.on_counts(PackedCounts(packed, index))

    def pair_sums(
        self, offsets: Floats, shared: Floats, left: Floats, right: Floats, dtype: str
    ) -> PairSums:
        """Sum over all pairs, given h, u, L and R in rate = exp(h_i + h_j + u_i·u_j + L_i·R_j)."""
        dims, n_extra = shared.shape[1], right.shape[1]
        width = dims + n_extra + 2
        features = padded_zeros(len(offsets), width + n_extra, dtype)
        parts = shared, right, offsets, np.ones_like(offsets), left
        features[:, : width + n_extra] = np.column_stack(parts)
        mirror = np.r_[:dims, width : width + n_extra, width - 1, width - 2]
        sums = self.row_sums(Factors(features, mirror, width, dims), Tiling.whole(len(offsets)))
        by_rates, by_counts = (part.astype(np.float64) for part in sums)

        value = 0.5 * ((shared * by_counts).sum() - by_rates[:, -1].sum())  # rows meet a pair twice
        return PairSums(
            value, by_rates[:, -1], by_counts - by_rates[:, :dims], by_rates[:, dims:-2]
        )

    def times_counts(self, block: Floats, dtype: str, scales: Floats | None = None) -> Floats:
        """Return Σ_{j≠i} X_ij block_j, in `dtype`. `scales` are those of `row_sums`."""
        tiling = Tiling.whole(len(block), n_columns=0)
        return self.row_sums(Factors.without_rates(block, dtype), tiling, scales).count_weighted

    def log_density(self, model: Model) -> Callable[[Floats], float]:
        """Return `model.log_density`, with only the prior and the diagonal worked out here."""
        kernel, layout, local = self.kernel, layout_of(model), log_density_without_pairs(model)
        nothing = np.empty((layout.n_words, 0))

        def evaluate(theta: Floats) -> float:
            parts = layout.split(theta)
            intercepts = parts["word_intercept"]
            inner = np.exp(log_stick(parts["dimension_breaks"]) / 2) * parts["word_embedding"]
            value = self.pair_sums(intercepts, inner, nothing, nothing, "float64").value
            value += local(theta) + float(kernel.totals @ intercepts)
            return value - kernel.log_factorials if math.isfinite(value) else -math.inf

        return evaluate

    def rounding_scale(self) -> float:
        """Return the root sum of squares of the terms that `pair_sums` rounds: here, the rows."""
        return float(np.linalg.norm(self.kernel.totals))

    def checksum(self) -> int:
        """Return a number that tells these counts from others with the same margins."""
        blocks = upper_blocks(self.kernel.counts)
        return sum(cell_checksum(rows, first) for first, rows in blocks) % 2**64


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
