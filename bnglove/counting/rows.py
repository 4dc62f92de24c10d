"""Shares the rows of the count matrix among threads, and joins what they return."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from bnglove.counting.matrices import Csr
from bnglove.counting.occurrences import Occurrences
from bnglove.counting.row_kernels import Cells, Rule, fill_rows, new_row
from bnglove.support.arrays import Ints, Numbers
from bnglove.support.progress import Advance
from bnglove.support.threads import ordered_map

_VISITS_A_TASK = 2**21
_CELLS_A_BUFFER = 2**18
_MOST_RESERVED = 2**26  # cells


def count_rows(
    occurrences: Occurrences,
    weights: Numbers | None,
    ordered: bool,
    binary: bool,
    threads: int,
    advance: Advance,
) -> Csr:
    """Return the counts; `weights` has one entry a distance, or is None for whole documents."""
    tokens, starts, _ = occurrences
    n_words = len(starts) - 1

    needs_documents = weights is None or binary
    boundaries = np.flatnonzero(tokens == n_words + 1) if needs_documents else np.empty(0, np.int64)
    if weights is None:
        lengths = np.diff(boundaries).astype(np.float64)
        visits_a_token = (lengths**2).sum() / len(tokens)
        weights = np.empty(0, dtype=np.int64)
    else:
        visits_a_token = min(2 * len(weights), len(tokens))
    rule = Rule(weights, bool(ordered), bool(binary), boundaries)

    row_sizes = np.zeros(n_words + 1, dtype=np.int64)  # shifted by one, to become offsets
    tasks = _cut_rows(starts, visits_a_token)
    results = ordered_map(
        lambda rows: _count_some(occurrences, rule, rows, row_sizes[1:]), tasks, threads
    )

    # Growing an array is slow, so room is reserved for every visit to be a cell of its own.
    # The pages that stay unwritten cost no memory.
    room = min(np.minimum(np.diff(starts) * visits_a_token / 2, n_words).sum(), _MOST_RESERVED)
    cells = Cells(np.empty(int(room), dtype=np.int32), np.empty(int(room), dtype=weights.dtype))
    n_cells = 0
    for rows, parts in zip(tasks, results, strict=True):
        for part in parts:
            end = n_cells + len(part.values)
            if end > len(cells.values):
                _resize(cells, end)
            cells.columns[n_cells:end], cells.values[n_cells:end] = part
            n_cells = end
        advance(int(starts[rows.stop] - starts[rows.start]), "")
    _resize(cells, n_cells)

    # SciPy gives the columns the type of the offsets, so wide offsets are only used if needed.
    offsets = np.cumsum(row_sizes, dtype=np.int32 if n_cells < 2**31 else np.int64)
    arrays: Any = cells.values, cells.columns, offsets
    matrix = sparse.csr_array(arrays, shape=(n_words, n_words))
    matrix.has_canonical_format = True
    return matrix


def _cut_rows(starts: Ints, visits_a_token: float) -> list[range]:
    n_words = len(starts) - 1
    visits_a_task = max(_VISITS_A_TASK, 8 * n_words)  # outweighs making a row of scratch
    task_of_row = starts[:-1] * visits_a_token // visits_a_task
    edges = [0, *(np.flatnonzero(np.diff(task_of_row)) + 1).tolist(), n_words]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


def _count_some(occurrences: Occurrences, rule: Rule, rows: range, sizes: Ints) -> list[Cells]:
    n_words = len(sizes)
    scratch = new_row(n_words, rule)
    capacity = n_words + min(_CELLS_A_BUFFER, n_words * len(rows))

    parts = []
    word = rows.start
    while word < rows.stop:
        cells = Cells(np.empty(capacity, np.int32), np.empty(capacity, rule.weights.dtype))
        word, n_cells = fill_rows(occurrences, rule, word, rows.stop, scratch, cells, sizes)
        parts.append(Cells(cells.columns[:n_cells], cells.values[:n_cells]))
    return parts


def _resize(cells: Cells, length: int) -> None:
    """Resize in place, so that the counts are never in memory twice."""
    for array in cells:
        array.resize(length, refcheck=False)
