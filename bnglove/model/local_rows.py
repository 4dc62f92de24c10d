"""The row engine of this process."""

from functools import cached_property

from bnglove.model.row_kernels import log_ratios, symmetric_rows
from bnglove.model.rows import (
    CountRows,
    Factors,
    Product,
    RowSums,
    Tiling,
    sum_counted,
    sum_samples,
    times_rows,
)
from bnglove.support.arrays import Csr, Floats


class LocalRows:
    """Holds both triangles of checked counts, and runs the C++ kernels on them."""

    def __init__(self, upper: Csr, dtype: str, threads: int) -> None:
        self._upper, self._dtype, self._threads = upper, dtype, threads

    @cached_property
    def _rows(self) -> CountRows:
        return symmetric_rows(self._upper, self._dtype, self._threads)

    def sums(self, factors: Factors, tiling: Tiling) -> RowSums:
        """Return both sums."""
        rated = sum_samples(factors, tiling, self._threads)
        return RowSums(rated, sum_counted(factors, tiling, self._rows, rated, self._threads))

    def log_ratio_product(self, shares: Floats) -> Product:
        """Return multiplication by the matrix of `log_ratios`, in float32."""
        ratios = log_ratios(self._rows, shares, self._threads)
        return lambda block: times_rows(ratios, block, self._threads)
