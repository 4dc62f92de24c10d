"""Plain loops that prepare rows of counts."""

import numpy as np

from bnglove.counting.matrices import cut_rows
from bnglove.model.rows import CountRows
from bnglove.support.arrays import Csr, Floats, Ints, Numbers
from bnglove.support.jit import kernel
from bnglove.support.threads import run_all

_CELLS_A_TASK = 2**22
_RATIOS_A_TASK = 2**19
_MOST_TASKS = 64  # each one searches all the rows above its own


def symmetric_rows(upper: Csr, dtype: str, threads: int) -> CountRows:
    """Mirror an upper triangle whose indices have been checked."""
    sizes = _row_sizes(upper.indptr, upper.indices)
    offsets = np.r_[0, np.cumsum(sizes)]
    rows = CountRows(0, offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], dtype))
    cells: tuple[Ints, Ints, Numbers] = upper.indptr, upper.indices, upper.data
    spans = cut_rows(offsets, min(max(threads, offsets[-1] // _CELLS_A_TASK), _MOST_TASKS))
    run_all(lambda span: _mirror(*cells, *span, rows), spans, threads)
    return rows


@kernel
def _row_sizes(starts: Ints, columns: Ints) -> Ints:
    sizes = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(sizes)):
        for column in columns[starts[row] : starts[row + 1]]:
            sizes[np.uint64(column)] += column != row
            sizes[row] += column != row
    return sizes


@kernel
def _mirror(
    starts: Ints,
    columns: Ints,
    values: Numbers,
    first: int,
    end: int,
    rows: CountRows,
) -> None:
    """Fill the rows from `first` to `end`: their cells below the diagonal, then those above."""
    _, offsets, out_columns, out_values = rows
    cursors = offsets[first:end].copy()
    for row in range(end):
        own = columns[starts[row] : starts[row + 1]]
        low = starts[row] + np.searchsorted(own, max(first, row + 1))
        for cell in range(low, starts[row] + np.searchsorted(own, end)):
            at = np.uint64(columns[cell] - first)
            out_columns[cursors[at]], out_values[cursors[at]] = row, values[cell]
            cursors[at] += 1
        if row >= first:
            out_columns[cursors[row - first] : offsets[row + 1]] = columns[low : starts[row + 1]]
            out_values[cursors[row - first] : offsets[row + 1]] = values[low : starts[row + 1]]


def log_ratios(rows: CountRows, shares: Floats, threads: int = 1) -> CountRows:
    """Return 2 log(1 + X_ij / (shares_i shares_j + 1/2)) in the cells of X, in float32."""
    values, singles = np.empty(len(rows.values), np.float32), shares.astype(np.float32)

    def work(span: tuple[int, int]) -> None:
        _fill_ratios(rows, *span, singles, values)
        own = values[rows.offsets[span[0]] : rows.offsets[span[1]]]
        np.log1p(own, out=own)
        own *= 2

    run_all(work, cut_rows(rows.offsets, 1 + len(values) // _RATIOS_A_TASK), threads)
    return rows._replace(values=values)


@kernel
def _fill_ratios(rows: CountRows, start: int, end: int, shares: Floats, ratios: Floats) -> None:
    first, offsets, columns, values = rows
    for row in range(start, end):
        for cell in range(offsets[row], offsets[row + 1]):
            expected = shares[first + row] * shares[np.uint32(columns[cell])]
            ratios[cell] = values[cell] / (expected + np.float32(0.5))
