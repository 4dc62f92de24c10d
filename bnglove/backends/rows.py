"""Sums over whole rows of the counts, which csrc/model/row_sums.h defines."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, padded_zeros
from bnglove._utils.native import native, simd_variant
from bnglove.counting.packed_rows import PackedRows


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

    def meeting(self, first: int, end: int) -> "Tiling":
        """Return only the tiles that have a word in this span, and only their columns."""
        n_inside = np.r_[0, np.cumsum((self.rows >= first) & (self.rows < end))]
        spans = self.spans[n_inside[self.spans[:, 1]] > n_inside[self.spans[:, 0]]]
        sizes = spans[:, 3] - spans[:, 2]
        if not 0 < sizes.sum() < len(self.columns):  # as when the tiles share their columns
            return self._replace(spans=spans)
        kept = [slice(*span) for span in spans[:, 2:].tolist()]
        spans[:, 3] = np.cumsum(sizes)
        spans[:, 2] = spans[:, 3] - sizes
        columns = np.concatenate([self.columns[at] for at in kept])
        return Tiling(spans, self.rows, columns, np.concatenate([self.weights[at] for at in kept]))


class Factors(NamedTuple):
    """rate_ij = exp(l_i·r_j), where l is r with some features in each other's places.

    The log rates and each of the two sums use only some of the first features of r.
    """

    right: Floats  # r, in padded rows
    mirror: Ints  # l = r[mirror]
    rate_width: int
    count_width: int

    @classmethod
    def without_rates(cls, block: Floats, dtype: str) -> "Factors":
        """Return the factors whose count-weighted sums are the counts times `block`."""
        right = padded_zeros(len(block), block.shape[1], dtype)
        right[:, : block.shape[1]] = block
        return cls.of_padded(right, block.shape[1])

    @classmethod
    def of_padded(cls, right: Floats, width: int) -> "Factors":
        """Do the same with no copy, for the first `width` columns of rows that are padded."""
        return cls(right, np.empty(0, np.int32), 0, width)


class RowSums(NamedTuple):
    """Sums over each word's partners."""

    rate_weighted: Floats  # Σ_j w_ij rate_ij r_j: (V, rate_width)
    count_weighted: Floats  # Σ_j X_ij r_j: (V, count_width)


def sum_rows(
    rows: PackedRows, factors: Factors, tiling: Tiling, threads: int, scales: Floats | None = None
) -> RowSums:
    """Return the sums of these rows, which are zero for a word in no tile.

    With `scales`, each count is replaced by 2 log(1 + X_ij / (scales_i scales_j + 1/2)).
    """
    widths = factors.rate_width, factors.count_width
    sums = RowSums(*(np.zeros((rows.n_rows, width), factors.right.dtype) for width in widths))
    native.row_sums(*factors[:2], tiling, rows, scales, *sums, simd_variant(), threads)
    return sums
