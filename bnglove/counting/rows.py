"""Shares the rows of the count matrix among threads."""

import itertools

import numpy as np

from bnglove.counting.cell_store import CellStore
from bnglove.counting.occurrences import Occurrences
from bnglove.counting.row_kernels import Cells, Rule, fill_rows, new_row
from bnglove.support.arrays import Ints
from bnglove.support.progress import Advance
from bnglove.support.threads import ordered_map

_VISITS_A_TASK = 2**21
_CELLS_A_BUFFER = 2**18


def count_rows(
    occurrences: Occurrences, rule: Rule, store: CellStore, threads: int, advance: Advance
) -> None:
    """Add a row for every word to `store`."""
    tokens, starts, _ = occurrences
    if len(rule.weights):
        visits_a_token = min(2 * len(rule.weights), len(tokens))
    else:
        visits_a_token = np.square(np.diff(rule.boundaries), dtype=np.float64).sum() / len(tokens)

    sizes = np.zeros(len(starts) - 1, dtype=np.int64)
    tasks = _cut_rows(starts, visits_a_token)
    results = ordered_map(lambda rows: _count_some(occurrences, rule, rows, sizes), tasks, threads)
    for rows, parts in zip(tasks, results, strict=True):
        store.append(sizes[rows.start : rows.stop], parts)
        advance(int(starts[rows.stop] - starts[rows.start]), "")


def _cut_rows(starts: Ints, visits_a_token: float) -> list[range]:
    n_words = len(starts) - 1
    visits_a_task = max(_VISITS_A_TASK, 8 * n_words)  # outweighs making a row of scratch
    task_of_row = starts[:-1] * visits_a_token // visits_a_task
    edges = [0, *(np.flatnonzero(np.diff(task_of_row)) + 1).tolist(), n_words]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


def _count_some(occurrences: Occurrences, rule: Rule, rows: range, sizes: Ints) -> list[Cells]:
    n_words = len(sizes)
    scratch = new_row(n_words, rule.weights.dtype, rule.binary)
    capacity = n_words + min(_CELLS_A_BUFFER, n_words * len(rows))

    parts = []
    word = rows.start
    while word < rows.stop:
        cells = Cells(np.empty(capacity, np.int32), np.empty(capacity, rule.weights.dtype))
        word, n_cells = fill_rows(occurrences, rule, word, rows.stop, scratch, cells, sizes)
        parts.append(Cells(cells.columns[:n_cells], cells.values[:n_cells]))
    return parts
