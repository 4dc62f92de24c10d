"""What the likelihood needs of the counts besides their cells."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bnglove._utils.arrays import Csr, Floats, Numbers
from bnglove.counting.matrices import cut_rows
from bnglove.counting.packed import PackedTriangle

_CELLS_AT_A_TIME = 2**20
_HISTOGRAM_BINS = 1024  # nearly all counts are smaller


class Summary(NamedTuple):
    """Sums of the counts."""

    diagonal: Floats  # X_ii
    totals: Floats  # Σ_{j≠i} X_ij
    log_factorials: float  # Σ_{i≤j} log X_ij!
    squares: float  # Σ_{i≤j} X_ij²


def summary_of_packed(packed: PackedTriangle) -> Summary:
    """Return the sums of packed counts, whose rows have each pair twice."""
    small = np.arange(len(packed.histogram))
    of_small = packed.histogram @ np.column_stack([gammaln(small + 1), np.square(small)])
    sums = (of_small + cell_sums(packed.rows.large)) / 2 + cell_sums(packed.diagonal)
    return Summary(packed.diagonal.astype(np.float64), packed.totals, *sums.tolist())


def cell_sums(values: Numbers) -> tuple[float, float]:
    """Return the log factorials and the squares of some whole counts."""
    log_factorials = squares = 0.0
    for start in range(0, len(values), _CELLS_AT_A_TIME):
        part = values[start : start + _CELLS_AT_A_TIME]
        histogram = np.bincount(np.minimum(part, _HISTOGRAM_BINS).astype(np.intp))[:_HISTOGRAM_BINS]
        small = np.arange(len(histogram), dtype=np.float64)
        large = part[part >= _HISTOGRAM_BINS].astype(np.float64)
        log_factorials += (histogram * gammaln(small + 1)).sum() + gammaln(large + 1).sum()
        squares += (histogram * np.square(small)).sum() + np.square(large).sum()
    return float(log_factorials), float(squares)


def cell_checksum(rows: Csr, first: int) -> int:
    """Return Σ_{i≤j} X_ij a_i b_j mod 2**64 for some rows, with fixed random a and b."""
    a, b = np.random.PCG64(0).random_raw((2, rows.shape[1]))
    checksum = 0
    for start, end in cut_rows(rows.indptr.astype(np.int64), 1 + rows.nnz // _CELLS_AT_A_TIME):
        cells = rows[start:end].tocoo()
        own = cells.row + (first + start)
        terms = cells.data.astype(np.uint64) * a[own] * b[cells.col]
        checksum += int(terms[own <= cells.col].sum())
    return checksum % 2**64
