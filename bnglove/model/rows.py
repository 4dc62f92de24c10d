"""Sums over each word's partners, on whole rows of the counts. csrc/row_sums.h defines them."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from bnglove.support.arrays import Floats, Ints, padded_zeros
from bnglove.support.native import native, simd_variant

Product: TypeAlias = Callable[[Floats], Floats]


class Tiling(NamedTuple):
    """Tiles of words, each with a weighted sample of the columns. No word is in two."""

    spans: Ints  # (tiles, 4): where a tile begins and ends in `rows`, and then in `columns`
    rows: Ints
    columns: Ints  # rising within a tile
    weights: Floats  # one for each of `columns`

    @classmethod
    def whole(cls, n_words: int, n_columns: int | None = None) -> "Tiling":
        """Return tiles that all have every column, or the first few, with weight 1."""
        n_columns = n_words if n_columns is None else n_columns
        starts = np.arange(0, n_words, native.TILE_ROWS)
        ends = np.minimum(starts + native.TILE_ROWS, n_words)
        spans = np.column_stack([starts, ends, 0 * starts, np.full_like(starts, n_columns)])
        words = np.arange(n_words, dtype=np.int32)
        return cls(spans, words, words[:n_columns], np.ones(n_columns, np.float32))


class CountRows(NamedTuple):
    """Consecutive whole rows of the symmetric counts, without the diagonal, as CSR."""

    first: int
    offsets: Ints
    columns: Ints
    values: Floats

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.offsets) - 1


class Factors(NamedTuple):
    """l and r in rate_ij = exp(l_i·r_j), as the first `width` columns of padded arrays."""

    left: Floats
    right: Floats
    width: int

    @classmethod
    def zeros(cls, n_words: int, width: int, dtype: str) -> "Factors":
        """Return factors to fill in."""
        left, right = (padded_zeros(n_words, width, dtype) for _ in range(2))
        return cls(left, right, width)


class RowSums(NamedTuple):
    """Σ_j w_ij rate_ij r_j and Σ_j X_ij r_j, in the shape of the factors."""

    rated: Floats
    pulled: Floats


class RowEngine(Protocol):
    """Whatever holds the counts and sums over them: this process, a cluster or a GPU."""

    def sums(self, factors: Factors, tiling: Tiling) -> RowSums:
        """Return both sums."""

    def log_ratio_product(self, shares: Floats) -> Product:
        """Return multiplication by the matrix of `row_kernels.log_ratios`, in float32."""


def sum_samples(factors: Factors, tiling: Tiling, threads: int) -> Floats:
    """Return the dense part of the rated sums, which is zero for a word in no tile."""
    rated = np.zeros(factors.right.shape, factors.right.dtype)
    native.sum_samples(*factors, tiling, rated, simd_variant(), threads)
    return rated


def sum_counted(
    factors: Factors, tiling: Tiling, rows: CountRows, rated: Floats, threads: int
) -> Floats:
    """Add the sparse part of these rows to `rated`, unless it is empty. Return the pulled sums."""
    pulled = np.zeros((rows.n_rows, factors.right.shape[1]), factors.right.dtype)
    native.sum_counted(*factors, tiling, rows, rated, pulled, simd_variant(), threads)
    return pulled


def times_rows(rows: CountRows, block: Floats, threads: int) -> Floats:
    """Multiply the rows by `block`, in its precision."""
    factors = Factors.zeros(len(block), block.shape[1], block.dtype.name)
    factors.right[:, : factors.width] = block
    no_rates = np.empty((0, 0), block.dtype)
    product = sum_counted(factors, Tiling.whole(len(block), 0), rows, no_rates, threads)
    return product[:, : factors.width]
