"""The row engine on a Dask cluster, whose workers keep blocks of rows.

Everything reaches the workers as a task, never as scattered data, so Dask can make again whatever
a dead worker held.
"""

import numpy as np

from bnglove.counting import Counts
from bnglove.counting.remote import RemoteCounts, block_spans, whole_rows
from bnglove.model.pairs import PairKernel, check_poisson_counts
from bnglove.model.row_kernels import log_ratios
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
from bnglove.model.summary import Summary, cell_checksum, cell_sums
from bnglove.support.arrays import Csr, Floats, Ints
from bnglove.support.cluster import Cluster

_TASKS_A_THREAD = 2


class ClusterCounts:
    """Blocks of symmetric rows on a cluster, and their summary."""

    def __init__(self, counts: Counts, cluster: Cluster) -> None:
        self.cluster = cluster
        is_remote = isinstance(counts, RemoteCounts) and not counts.ordered
        if held := is_remote and counts._blocks_on(cluster):  # type: ignore[attr-defined]
            spans, self.blocks = held
        else:
            upper = PairKernel(counts).counts.matrix  # which checks it
            sizes = np.diff(upper.indptr) + np.bincount(upper.indices, minlength=len(counts.words))
            spans = block_spans(sizes, cluster.n_threads)
            self.blocks = [cluster.send(whole_rows(upper, *span)) for span in spans]

        self.firsts = [first for first, _ in spans]
        parts = cluster.gather(cluster.map(_summarise, self.blocks, self.firsts))
        diagonals, totals, log_factorials, squares = zip(*parts, strict=True)
        self.summary = Summary(
            np.concatenate(diagonals), np.concatenate(totals), sum(log_factorials), sum(squares)
        )
        if not self.summary.squares:
            check_poisson_counts(counts)  # gathers no cell, and names the fault

    def checksum(self) -> int:
        """Return the `cell_checksum` of all the rows."""
        parts = self.cluster.map(cell_checksum, self.blocks, self.firsts)
        return sum(self.cluster.gather(parts)) % 2**64


class ClusterRows:
    """A step sends the factors and the tiling, and gets the two sums back."""

    def __init__(self, counts: ClusterCounts, dtype: str) -> None:
        self._cluster = counts.cluster
        self._rows = self._cluster.map(_as_rows, counts.blocks, counts.firsts, dtype=dtype)

    def sums(self, factors: Factors, tiling: Tiling) -> RowSums:
        """Return both sums, with the bits of `LocalRows`."""
        cluster = self._cluster
        sent = cluster.send((factors, tiling))
        n_parts = min(_TASKS_A_THREAD * cluster.n_threads, len(tiling.spans))
        dense = cluster.map(_dense_part, range(n_parts), n_parts=n_parts, sent=sent)
        sparse = cluster.map(_sparse_part, self._rows, sent=sent)

        rated, pulled = map(np.concatenate, zip(*cluster.gather(sparse), strict=True))
        for rows, part in cluster.gather(dense):
            rated[rows] += part
        return RowSums(rated, pulled)

    def log_ratio_product(self, shares: Floats) -> Product:
        """Return multiplication by the matrix of `log_ratios`, in float32."""
        cluster = self._cluster
        ratios = cluster.map(log_ratios, self._rows, shares=cluster.send(shares))

        def product(block: Floats) -> Floats:
            parts = cluster.map(times_rows, ratios, block=cluster.send(block), threads=1)
            return np.concatenate(cluster.gather(parts))

        return product


def _row_of_cell(block: Csr, first: int) -> Ints:
    return np.repeat(np.arange(first, first + block.shape[0]), np.diff(block.indptr))


def _summarise(block: Csr, first: int) -> Summary:
    if (block.data != np.round(block.data)).any():
        raise ValueError("the Poisson model needs whole counts; count with weights='flat'")
    diagonal = block.diagonal(first).astype(np.float64)
    upper = block.data[block.indices >= _row_of_cell(block, first)]
    return Summary(diagonal, block @ np.ones(block.shape[1]) - diagonal, *cell_sums(upper))


def _as_rows(block: Csr, first: int, dtype: str) -> CountRows:
    is_kept = block.indices != _row_of_cell(block, first)
    offsets = np.r_[0, np.cumsum(is_kept)][block.indptr]
    columns, values = block.indices[is_kept], block.data[is_kept]
    return CountRows(first, offsets, columns.astype(np.int32), values.astype(dtype))


def _dense_part(part: int, n_parts: int, sent: tuple[Factors, Tiling]) -> tuple[Ints, Floats]:
    factors, tiling = sent
    spans = tiling.spans[part::n_parts]
    rows = np.concatenate([tiling.rows[begin:end] for begin, end in spans[:, :2]])
    return rows, sum_samples(factors, tiling._replace(spans=spans), threads=1)[rows]


def _sparse_part(rows: CountRows, sent: tuple[Factors, Tiling]) -> RowSums:
    factors, tiling = sent
    rated = np.zeros((rows.n_rows, factors.right.shape[1]), factors.right.dtype)
    return RowSums(rated, sum_counted(factors, tiling, rows, rated, threads=1))
