"""The back end on Dask, whose workers keep blocks of whole rows.

The blocks reach the workers as tasks, never as scattered data, so Dask can make again whatever a
dead worker held.
"""

from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints, padded_zeros
from bnglove._utils.dask_workers import DaskWorkers
from bnglove._utils.messages import keyword
from bnglove.backends.base import Backend, ThreadBackend
from bnglove.backends.rows import Factors, RowSums, Tiling, sum_rows
from bnglove.counting import Counts
from bnglove.counting.access import matrix_of
from bnglove.counting.packed_rows import PackedRows
from bnglove.counting.remote import RemoteCounts, block_spans, upper_values, whole_rows
from bnglove.model.pairs import PairKernel, Summary, cell_checksum, cell_sums, check_poisson_counts


class DaskBackend(Backend):
    """A step sends the factors and each block's tiles to the workers, and gets the sums back."""

    def __init__(self, counts: Counts, threads: int, workers: DaskWorkers) -> None:
        self._workers = workers
        self._spans, self._blocks = _blocks_on(workers, counts)
        self._firsts = [first for first, _ in self._spans]
        self._rows = workers.map(PackedRows.of_whole_rows, self._blocks, self._firsts)

        parts = workers.gather(workers.map(_summarise, self._blocks, self._firsts))
        diagonals, totals, log_factorials, squares = zip(*parts, strict=True)
        summary = Summary(
            np.concatenate(diagonals), np.concatenate(totals), sum(log_factorials), sum(squares)
        )
        if not summary.squares:
            check_poisson_counts(counts)  # gathers no cell, and names the fault
        super().__init__(PairKernel(counts, summary), threads)

    def row_sums(self, factors: Factors, tiling: Tiling, scales: Floats | None = None) -> RowSums:
        """Return the bits that `ThreadBackend` would."""
        n_words, dtype = len(factors.right), factors.right.dtype
        widths = factors.rate_width, factors.count_width
        sums = RowSums(*(np.empty((n_words, width), dtype) for width in widths))
        # The rare words have the most sums, which can travel while the others are being taken.
        spans, rows = self._spans[::-1], self._rows[::-1]
        tilings, shared = [tiling.meeting(*span) for span in spans], _Shared(factors, scales)
        for n, parts in self._workers.map_with(_sum_block, rows, tilings, shared):
            for whole, part in zip(sums, parts, strict=True):
                whole[slice(*spans[n])] = part
        return sums

    def rows_among(self, words: Ints) -> PackedRows:
        """Select on the workers."""
        parts = self._workers.map(PackedRows.among, self._rows, words=words, threads=1)
        return PackedRows.joined(self._workers.gather(parts))

    def on_counts(self, counts: Counts) -> ThreadBackend:
        """Leave them in this process, where they are few enough to fit."""
        return ThreadBackend(PairKernel(counts), self.threads)

    def checksum(self) -> int:
        """Add up the checksums of the blocks."""
        parts = self._workers.map(cell_checksum, self._blocks, self._firsts)
        return sum(self._workers.gather(parts)) % 2**64


def _blocks_on(workers: DaskWorkers, counts: Counts) -> tuple[list[tuple[int, int]], list[Any]]:
    """Return the spans of rows and their futures, sending the counts unless they are there."""
    is_remote = isinstance(counts, RemoteCounts) and not counts.ordered
    if held := is_remote and counts._blocks_on(workers):  # type: ignore[attr-defined]
        return held
    upper = matrix_of(PairKernel(counts).counts)  # which checks it
    sizes = np.diff(upper.indptr) + np.bincount(upper.indices, minlength=len(counts.words))
    spans = block_spans(sizes, workers.n_threads)
    homes = workers.homes()
    return spans, [workers.send(whole_rows(upper, *span), next(homes)) for span in spans]


def _summarise(block: Csr, first: int) -> Summary:
    if block.dtype.kind == "f" and (block.data != np.round(block.data)).any():
        raise ValueError(
            "the Poisson model needs whole counts; count with " + keyword("weights", "flat")
        )
    diagonal = block.diagonal(first).astype(np.float64)
    upper = upper_values(block, first)
    return Summary(diagonal, block @ np.ones(block.shape[1]) - diagonal, *cell_sums(upper))


class _Shared(NamedTuple):
    """What every block needs. A worker aligns it once, as it arrives."""

    factors: Factors
    scales: Floats | None

    def __reduce__(self) -> tuple[Any, ...]:
        return _aligned, tuple(self)


def _aligned(factors: Factors, scales: Floats | None) -> _Shared:
    right = padded_zeros(len(factors.right), factors.right.shape[1], factors.right.dtype.name)
    right[:] = factors.right  # as it arrived, its rows straddle cache lines
    return _Shared(factors._replace(right=right), scales)


def _sum_block(rows: PackedRows, tiling: Tiling, shared: _Shared) -> RowSums:
    return sum_rows(rows, shared.factors, tiling, 1, shared.scales)
