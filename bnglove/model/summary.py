"""What the likelihood needs of the counts besides their cells."""

import math
from collections.abc import Iterator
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
    small = np.arange(len(packed.histogram)), packed.histogram / 2
    large = ((values, times / 2) for values, times in _tallies(packed.rows.large))
    sums = _sums_of([small, *large, *_tallies(packed.diagonal)])
    return Summary(packed.diagonal.astype(np.float64), packed.totals, *sums)


def cell_sums(values: Numbers) -> tuple[float, float]:
    """Return the log factorials and the squares of some whole counts."""
    return _sums_of([*_tallies(values)])


def _tallies(values: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    """Yield values with how often each occurs."""
    yield np.zeros(1), np.zeros(1)
    for start in range(0, len(values), _CELLS_AT_A_TIME):
        part = values[start : start + _CELLS_AT_A_TIME]
        histogram = np.bincount(np.minimum(part, _HISTOGRAM_BINS).astype(np.intp))[:_HISTOGRAM_BINS]
        yield np.flatnonzero(histogram), histogram[histogram > 0]
        yield np.unique(part[part >= _HISTOGRAM_BINS], return_counts=True)


def _sums_of(tallies: list[tuple[Numbers, Numbers]]) -> tuple[float, float]:
    """Add up by distinct value, so that the rounding is the same however the counts are stored."""
    values, times = (
        np.concatenate(parts, dtype=np.float64) for parts in zip(*tallies, strict=True)
    )
    distinct, places = np.unique(values, return_inverse=True)
    totals = np.bincount(places, times)
    return math.fsum(totals * gammaln(distinct + 1)), math.fsum(totals * np.square(distinct))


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
