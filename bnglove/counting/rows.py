"""Shares the rows of the counts among threads, and stores their cells in memory or on disk."""

import itertools
import threading
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints, Numbers
from bnglove._utils.progress import Advance
from bnglove._utils.threads import ordered_map
from bnglove.counting.occurrences import Occurrences
from bnglove.counting.row_kernels import Cells, Row, Rule, add_windows, fill_rows, new_row
from bnglove.io.spool import Spool, in_blocks

_VISITS_A_SLICE = 2**26  # a fraction of a second, so that Ctrl-C is seen
_BUFFERS_A_TASK = 8


_MOST_NARROW_CELLS = 2**31 - 1


class Rows(NamedTuple):
    """Consecutive rows as CSR, with offsets from 0."""

    offsets: Ints
    columns: Numbers
    values: Numbers


class CellStore:
    """Append rows first, and read them afterwards."""

    def __init__(self, dtype: DTypeLike, most_in_memory: int, expected: int = 0) -> None:
        self._offsets = Spool(np.int64, most_in_memory // 8)
        self._offsets.append(np.zeros(1, np.int64))
        self._columns = Spool(np.int32, most_in_memory, expected)
        self._values = Spool(dtype, most_in_memory, expected)

    def append(self, sizes: Ints, parts: Sequence[Cells], threads: int = 1) -> None:
        """Add rows of these sizes, whose cells may come in several parts."""
        self._offsets.append(len(self._values) + np.cumsum(sizes))
        self._columns.extend([part.columns for part in parts], threads)
        self._values.extend([part.values for part in parts], threads)

    def offsets(self, first: int, end: int) -> Ints:
        """Return where these rows begin, and where the last one ends."""
        return self._offsets[first : end + 1]

    def rows(self, first: int, end: int) -> Rows:
        """Return some of the rows."""
        offsets = self.offsets(first, end)
        cells = slice(offsets[0], offsets[-1])
        return Rows(offsets - offsets[0], self._columns[cells], self._values[cells])

    def matrix(self, n_columns: int) -> Csr:
        """Return all the rows with no copy. This outlives `close`."""
        # SciPy gives the columns the type of the offsets, so wide offsets are only used if needed.
        is_narrow = len(self._values) <= _MOST_NARROW_CELLS
        offsets = self._offsets[:].astype(np.int32 if is_narrow else np.int64)
        columns = self._columns.whole()
        if not is_narrow and not columns.flags.writeable:
            with closing(Spool(np.int64, 0)) as wide:
                for block in in_blocks(columns):
                    wide.append(block)
                columns = wide.whole()

        arrays: Any = self._values.whole(), columns, offsets
        matrix = sparse.csr_array(arrays, shape=(len(offsets) - 1, n_columns))
        matrix.has_canonical_format = True
        return matrix

    def close(self) -> None:
        """Give back the memory or the disk."""
        for spool in (self._offsets, self._columns, self._values):
            spool.close()


def count_rows(
    occurrences: Occurrences,
    rule: Rule,
    store: CellStore,
    cells_a_task: int,
    threads: int,
    advance: Advance,
) -> None:
    """Add a row for every word to `store`."""
    tokens, starts, _ = occurrences
    if len(rule.weights):
        visits_a_token = min(2 * len(rule.weights), len(tokens))
    else:
        visits_a_token = np.square(np.diff(rule.boundaries), dtype=np.float64).sum() / len(tokens)

    sizes = np.zeros(len(starts) - 1, dtype=np.int64)
    # A visit makes at most one cell, and 8 V of them outweigh making a row of scratch.
    visits_a_task = max(cells_a_task, 8 * len(sizes))
    cells_a_buffer = visits_a_task // _BUFFERS_A_TASK
    tasks, is_over = _cut_rows(starts, visits_a_token, visits_a_task), threading.Event()

    def count_some(rows: range) -> list[Cells]:
        return _count_some(occurrences, rule, rows, sizes, cells_a_buffer, is_over)

    with closing(ordered_map(count_some, tasks, threads, is_over)) as results:
        for first in range(0, len(tasks), threads):
            batch = tasks[first : first + threads]
            start, stop = batch[0].start, batch[-1].stop
            parts = [part for _ in batch for part in next(results)]
            store.append(sizes[start:stop], parts, threads)
            advance(int(starts[stop] - starts[start]), "")


def add_in_slices(
    tokens: Ints, positions: Ints, rule: Rule, row: Row, is_over: threading.Event | None = None
) -> None:
    """Add the windows around some positions into the row, in calls of bounded length."""
    step = 1 + _VISITS_A_SLICE // (2 * len(rule.weights))
    for start in range(0, len(positions), step):
        if is_over is None or not is_over.is_set():
            some = positions[start : start + step]
            add_windows(Occurrences(tokens, np.array([0, len(some)]), some), rule, 0, row)


def _cut_rows(starts: Ints, visits_a_token: float, visits_a_task: int) -> list[range]:
    n_words = len(starts) - 1
    task_of_row = starts[:-1] * visits_a_token // visits_a_task
    is_long = np.diff(starts) * visits_a_token > _VISITS_A_SLICE  # such a row is a task alone
    is_edge = (np.diff(task_of_row) > 0) | is_long[1:] | is_long[:-1]
    edges = [0, *(np.flatnonzero(is_edge) + 1).tolist(), n_words]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


def _count_some(
    occurrences: Occurrences,
    rule: Rule,
    rows: range,
    sizes: Ints,
    cells_a_buffer: int,
    is_over: threading.Event,
) -> list[Cells]:
    n_words = len(sizes)
    scratch = new_row(n_words, rule.weights.dtype, rule.binary)
    capacity = n_words + min(cells_a_buffer, n_words * len(rows))
    if len(rows) == 1 and not len(rule.boundaries):  # the others take time in the tokens alone
        tokens, starts, positions = occurrences
        add_in_slices(
            tokens, positions[starts[rows.start] : starts[rows.stop]], rule, scratch, is_over
        )
        occurrences = occurrences._replace(starts=np.zeros(rows.stop + 1, starts.dtype))

    parts = []
    word = rows.start
    while word < rows.stop:
        cells = Cells(np.empty(capacity, np.int32), np.empty(capacity, rule.weights.dtype))
        word, n_cells = fill_rows(occurrences, rule, word, rows.stop, scratch, cells, sizes)
        parts.append(Cells(cells.columns[:n_cells], cells.values[:n_cells]))
    return parts
