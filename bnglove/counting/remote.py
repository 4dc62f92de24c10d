"""Counts that Dask's workers keep, in blocks of whole rows."""

import operator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints, Numbers
from bnglove._utils.dask_workers import DaskWorkers
from bnglove._utils.words import WordIndex
from bnglove.counting.counts import Counts
from bnglove.counting.matrices import cut_rows

_BLOCKS_A_THREAD = 2
_MOST_CELLS_A_BLOCK = 2**25
_CELLS_A_ROW = 150  # what a row's sample of zeros and its sums cost in a sweep, besides its cells


def block_spans(sizes: Ints, n_threads: int) -> list[tuple[int, int]]:
    """Cut rows with these numbers of cells into blocks."""
    offsets = np.r_[0, np.cumsum(sizes + _CELLS_A_ROW)]
    return cut_rows(offsets, max(_BLOCKS_A_THREAD * n_threads, offsets[-1] // _MOST_CELLS_A_BLOCK))


def whole_rows(upper: Csr, first: int, end: int) -> Csr:
    """Return some rows of the symmetric matrix with this upper triangle."""
    below = sparse.tril(upper[:end, first:end].T, first - 1, format="csr")
    below.resize((end - first, upper.shape[1]))
    return sparse.csr_array(upper[first:end] + below)


class RemoteCounts(Counts):
    """`matrix` gathers them. Block n has the rows of ``spans[n]``, with both triangles."""

    _holds_matrix = False

    def __init__(
        self,
        workers: DaskWorkers,
        spans: list[tuple[int, int]],
        blocks: list[Any],
        index: WordIndex,
        ordered: bool,
    ) -> None:
        self._workers, self._spans, self._blocks = workers, spans, blocks
        self._index, self._ordered = index, ordered
        self.settings = {}
        self._fetched_rows: dict[tuple[int, ...], Csr] = {}  # they outlast the workers
        n_cells, totals = zip(*workers.gather(self._on_stored(_block_sizes)), strict=True)
        self._known_sizes = sum(n_cells), sum(totals)

    @cached_property
    def _matrix(self) -> Csr:  # type: ignore[override]
        return self._stacked(self._on_stored(_stored))

    def _whole_rows(self, words: Ints) -> Csr:
        if "_matrix" in vars(self):
            return super()._whole_rows(words)
        if (key := tuple(words.tolist())) not in self._fetched_rows:
            self._fetched_rows[key] = self._rows_from_workers(words)
        return self._fetched_rows[key]

    def _rows_from_workers(self, words: Ints) -> Csr:
        rising = np.sort(words)
        inner = [rising[(rising >= first) & (rising < end)] - first for first, end in self._spans]
        parts = self._open_workers().map(operator.getitem, self._blocks, inner)
        return self._stacked(parts)[np.searchsorted(rising, words)]

    def _stacked(self, parts: list[Any]) -> Csr:
        return sparse.csr_array(sparse.vstack(self._workers.gather(parts), format="csr"))

    def _open_workers(self) -> DaskWorkers:
        if not self._workers.is_open:
            raise ValueError(
                "the counts were on Dask workers whose client is now closed; save them, or ask for "
                "counts.matrix, while it is open"
            )
        return self._workers

    def _blocks_on(self, workers: DaskWorkers) -> tuple[list[tuple[int, int]], list[Any]] | None:
        """Return the spans and the blocks, if these are the workers that have them."""
        return (self._spans, self._blocks) if workers.client is self._workers.client else None

    def _on_stored(self, work: Any) -> list[Any]:
        firsts = [None if self.ordered else first for first, _ in self._spans]
        return self._open_workers().map(work, self._blocks, firsts)

    def _sizes(self) -> tuple[int, float]:
        return self._known_sizes

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Counts,), vars(self._plain())


def _stored(block: Csr, first: int | None) -> Csr:
    """Return what `Counts` keeps of a block: all of it, or from the diagonal on."""
    return block if first is None else sparse.csr_array(sparse.triu(block, first, format="csr"))


def _block_sizes(block: Csr, first: int | None) -> tuple[int, float]:
    values = block.data if first is None else upper_values(block, first)
    return len(values), values.sum().item()


def upper_values(block: Csr, first: int) -> Numbers:
    """Return the values of whole rows from the diagonal on."""
    rows = np.arange(first, first + block.shape[0], dtype=block.indices.dtype)
    return block.data[block.indices >= np.repeat(rows, np.diff(block.indptr))]
