"""The Poisson likelihood: the counts as it sees them, the sums over their pairs, and its value."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from bnglove._utils.arrays import Csr, Floats, Numbers
from bnglove._utils.checks import check_choice, check_finite
from bnglove._utils.messages import keyword
from bnglove._utils.native import native, simd_variant
from bnglove._utils.threads import row_products
from bnglove.counting.access import matrix_of, without_documents
from bnglove.counting.counts import Counts, check_symmetric_counts, describe_cell
from bnglove.counting.matrices import cut_rows
from bnglove.counting.packed import PackedTriangle, packed_cells
from bnglove.counting.packed_rows import PackedRows

_CELLS_AT_A_TIME = 2**20
_HISTOGRAM_BINS = 1024  # nearly all counts are smaller

BLOCKS = "word_intercept", "word_embedding", "dimension"

_LEAST_WEIGHT = 1e-24  # changes no rate, and leaves the gradient in a weight of 0 its digits


class Summary(NamedTuple):
    """What the likelihood needs of the counts besides their cells."""

    diagonal: Floats  # X_ii
    totals: Floats  # Σ_{j≠i} X_ij
    log_factorials: float  # Σ_{i≤j} log X_ij!
    squares: float  # Σ_{i≤j} X_ij²


def _summary_of_packed(packed: PackedTriangle) -> Summary:
    """Return the sums of packed counts."""
    small = np.arange(len(packed.histogram)), packed.histogram / packed.n_copies
    large = ((values, times / packed.n_copies) for values, times in _tallies(packed.stored.large))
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


class PairSums(NamedTuple):
    """Sums over pairs of different words; csrc/model/pair_sums.h defines them."""

    value: float
    rate_totals: Floats  # (V,)
    shared_gradient: Floats  # (V, D)
    extra_products: Floats  # (V, E)


def check_poisson_counts(counts: Counts) -> Counts:
    """Return `counts` if the model can describe them."""
    values = matrix_of(check_symmetric_counts(counts)).data
    if values.dtype.kind == "f" and (fractional := values != np.round(values)).any():
        cell = describe_cell(counts, int(fractional.argmax()))
        raise ValueError(
            f"the Poisson model needs whole counts, but {cell}; count with "
            + keyword("weights", "flat")
        )
    return counts


def check_dtype(dtype: object) -> str:
    """Return "float64" or "float32", given that name or NumPy's type."""
    name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
    return check_choice("dtype", name, ("float64", "float32"))


class PairKernel:
    """The tile kernel on some counts. Models of any size and precision can share one.

    Attributes
    ----------
    diagonal : ndarray, shape (V,)
        X_ii.
    totals : ndarray, shape (V,)
        Σ_{j≠i} X_ij.
    margins : ndarray, shape (V,)
        The number of ends of pairs that each word is: Σ_{j≠i} X_ij + 2 X_ii.
    log_factorials : float
        Σ_{i≤j} log X_ij!.
    """

    def __init__(self, counts: Counts, summary: Summary | None = None) -> None:
        """With a `summary`, the cells are not looked at until they are needed."""
        self.counts = counts
        self.simd = simd_variant()
        self._by_dtype: dict[str, native.Pairs] = {}
        self.summary = summary or self._summarised()
        self.diagonal, self.totals, self.log_factorials, _ = self.summary
        self.margins: Floats = self.totals + 2 * self.diagonal

    @cached_property
    def _tiled(self) -> native.TiledCounts:
        matrix = matrix_of(self.counts)
        return native.TiledCounts(matrix.indptr, matrix.indices, matrix.data)

    def _summarised(self) -> Summary:
        if (packed := packed_cells(self.counts)) is not None:
            return _summary_of_packed(packed)
        matrix = matrix_of(check_poisson_counts(self.counts))
        # This checks the structure, which SciPy's sums and our loops would trust.
        diagonal, totals = native.diagonal_and_totals(matrix.indptr, matrix.indices, matrix.data)
        return Summary(diagonal, totals, *cell_sums(matrix.data))

    def packed_rows(self, threads: int) -> PackedRows:
        """Return whole rows of the counts."""
        if packed := packed_cells(self.counts):
            return packed.whole_rows(threads)
        return PackedRows.of_triangle(matrix_of(self.counts), threads)

    def compiled(self, dtype: str) -> native.Pairs:
        """Return the compiled kernel that works in `dtype`."""
        if dtype not in self._by_dtype:
            self._by_dtype[dtype] = native.Pairs(self._tiled, self.simd, dtype == "float32")
        return self._by_dtype[dtype]

    def sums(
        self, offsets: Floats, shared: Floats, left: Floats, right: Floats, dtype: str, threads: int
    ) -> PairSums:
        """Sum over rate_ij = exp(h_i + h_j + u_i·u_j + L_i·R_j), given h, u, L and R."""
        return PairSums(*self.compiled(dtype).evaluate(offsets, shared, left, right, threads))

    def __reduce__(self) -> tuple[type["PairKernel"], tuple[Counts]]:
        return PairKernel, (without_documents(self.counts),)  # a pickled model holds no text


def checked_blocks(
    n_words: int, intercepts: ArrayLike, vectors: ArrayLike, weights: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """Return a user's b, β and ω in float64."""
    b = check_finite("word_intercept", intercepts).astype(np.float64, copy=False)
    beta = check_finite("word_embedding", vectors).astype(np.float64, copy=False)
    if b.shape != (n_words,):
        raise ValueError(f"word_intercept has shape {b.shape}, and needs shape ({n_words},)")
    if beta.ndim != 2 or len(beta) != n_words or beta.size == 0:
        raise ValueError(f"word_embedding has shape {beta.shape}, and needs shape ({n_words}, D)")

    omega = np.ones(beta.shape[1]) if weights is None else check_finite("dimension", weights)
    if omega.shape != beta.shape[1:]:
        raise ValueError(f"dimension has shape {omega.shape}, and needs shape {beta.shape[1:]}")
    if omega.min() < 0:
        raise ValueError(f"dimension must not be negative, but it holds {omega.min()}")
    return b, beta, omega.astype(np.float64, copy=False)


def value_and_gradients(
    kernel: PairKernel, blocks: tuple[Floats, Floats, Floats], dtype: str, threads: int
) -> tuple[float, dict[str, Floats]]:
    """Return Σ_{i≤j} log Poisson(X_ij | exp(b_i + b_j + u_i·u_j)), where u = √ω ⊙ β."""
    intercepts, vectors, weights = blocks
    roots, nothing = np.sqrt(np.maximum(weights, _LEAST_WEIGHT)), np.empty((len(vectors), 0))
    with np.errstate(all="ignore"):
        inner = roots * vectors
        sums = kernel.sums(intercepts, inner, nothing, nothing, dtype, threads)
        lengths = row_products(inner, inner)
        own_rates = np.exp(2 * intercepts + lengths)
        by_word = kernel.margins * intercepts + kernel.diagonal * lengths - own_rates
        value = float(sums.value + by_word.sum() - kernel.log_factorials)

        by_inner = sums.shared_gradient + 2 * (kernel.diagonal - own_rates)[:, None] * inner
        gradients = [
            kernel.margins - sums.rate_totals - 2 * own_rates,
            roots * by_inner,
            (vectors * by_inner).sum(axis=0) / (2 * roots),
        ]
    if not math.isfinite(value):
        value, gradients = -math.inf, [np.full_like(block, np.nan) for block in blocks]
    return value, dict(zip(BLOCKS, gradients, strict=True))
