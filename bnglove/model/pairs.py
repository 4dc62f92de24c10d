"""Counts as the Poisson likelihood sees them, and the sums over their pairs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_choice
from bnglove._utils.messages import keyword
from bnglove._utils.native import native, simd_variant
from bnglove.counting.counts import Counts, check_symmetric_counts, describe_cell
from bnglove.counting.packed import PackedRows
from bnglove.model.summary import Summary, cell_sums, summary_of_packed


class PairSums(NamedTuple):
    """Sums over pairs of different words; csrc/model/pair_sums.h defines them."""

    value: float
    rate_totals: Floats  # (V,)
    shared_gradient: Floats  # (V, D)
    extra_products: Floats  # (V, E)


def check_poisson_counts(counts: Counts) -> Counts:
    """Return `counts` if the model can describe them."""
    values = check_symmetric_counts(counts)._matrix.data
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
        self.counts = counts._snapshot() if isinstance(counts, Counts) else counts
        self.simd = simd_variant()
        self._by_dtype: dict[str, native.Pairs] = {}
        self.summary = summary or self._summarised()
        self.diagonal, self.totals, self.log_factorials, _ = self.summary
        self.margins: Floats = self.totals + 2 * self.diagonal

    @cached_property
    def _tiled(self) -> native.TiledCounts:
        matrix = self.counts._matrix
        return native.TiledCounts(matrix.indptr, matrix.indices, matrix.data)

    def _summarised(self) -> Summary:
        packed = self.counts._packed if isinstance(self.counts, Counts) else None
        if packed is not None and len(packed.totals) == len(self.counts.words):
            return summary_of_packed(packed)
        matrix = check_poisson_counts(self.counts)._matrix
        # This checks the structure, which SciPy's sums and our loops would trust.
        diagonal, totals = native.diagonal_and_totals(matrix.indptr, matrix.indices, matrix.data)
        if not len(totals) == matrix.shape[1] == len(self.counts.words):
            raise ValueError("counts.words or counts.matrix was resized; make new Counts")
        return Summary(diagonal, totals, *cell_sums(matrix.data))

    def packed_rows(self, threads: int) -> PackedRows:
        """Return whole rows of the counts."""
        packed = self.counts._packed
        return packed.rows if packed else PackedRows.of_triangle(self.counts._matrix, threads)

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
        counts = self.counts._snapshot(is_gathered=True)
        counts._documents = None  # a pickled model or fit never holds the text
        return PairKernel, (counts,)
