"""Mean rank and mean average precision of a graph's edges (Nickel and Kiela 2017)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnglove._utils import html
from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.progress import progress_bar
from bnglove._utils.references import citations
from bnglove._utils.threads import ordered_map, resolve_threads
from bnglove._utils.words import WordIndex
from bnglove.counting import Counts
from bnglove.embedding.geometry import Ordering
from bnglove.graphs.adjacency import adjacency, check_edges, sources_of

_PRODUCTS_A_TASK = 2**27
_MOST_QUERIES_A_TASK = 256


@dataclass(frozen=True)
class EdgeScore:
    """How well vectors rank each node's neighbours among its non-neighbours.

    Attributes
    ----------
    mean_rank : float
        Over edges: 1, plus the number of non-neighbours that are at least as near. NaN if no edge
        could be scored.
    mean_average_precision : float
        Over the nodes that have a scored edge. 1 is perfect.
    n_scored, n_total : int
        The edges both of whose nodes are known, and all the edges but self-loops.
    """

    mean_rank: float
    mean_average_precision: float
    n_scored: int
    n_total: int

    @property
    def coverage(self) -> float:
        """The fraction of the edges that could be scored."""
        return self.n_scored / self.n_total

    @property
    def references(self) -> list[str]:
        """The paper that defines these scores."""
        return citations("poincare")

    def _repr_html_(self) -> str:
        return html.page(
            html.table("EdgeScore", {name: [value] for name, value in vars(self).items()})
        )


def score_edges(
    ordering: Ordering,
    index: WordIndex,
    edges: Counts,
    known: Counts | None,
    threads: int | None,
    progress: bool | None,
) -> EdgeScore:
    """Rank `edges` among the pairs that are neither in them nor in `known`."""
    wanted = adjacency(check_edges("edges", edges), index)
    excluded = wanted + sparse.eye_array(len(index.words))
    if known is not None:
        excluded = excluded + adjacency(check_edges("known", known), index)
        if known.ordered != edges.ordered:
            raise ValueError("of edges and known, only one is directed; read both in the same way")
    n_total = int(edges._matrix.count_nonzero() - np.count_nonzero(edges._matrix.diagonal()))
    if n_total == 0:
        raise ValueError("there are no edges to score")
    if wanted.nnz == 0:
        return EdgeScore(math.nan, math.nan, 0, n_total)

    intruders = _intruders(ordering, wanted, sparse.csr_array(excluded), threads, progress)
    sources, degrees = sources_of(wanted), np.diff(wanted.indptr)
    n_found = 1 + np.arange(wanted.nnz) - wanted.indptr[sources]
    precision = (n_found / (n_found + intruders) / degrees[sources]).sum() / np.sum(degrees > 0)
    n_scored = wanted.nnz if edges.ordered else wanted.nnz // 2
    return EdgeScore(1 + float(intruders.mean()), float(precision), n_scored, n_total)


def _intruders(
    ordering: Ordering, wanted: Csr, excluded: Csr, threads: int | None, progress: bool | None
) -> Ints:
    from bnglove.embedding.rank_kernel import count_intruders  # it loads numba

    queries, columns, scales, offsets = (
        np.array(part, np.float64, order="C")
        for part in ordering._replace(points=ordering.points.T)
    )
    asking = np.flatnonzero(np.diff(wanted.indptr))
    step = max(1, min(_PRODUCTS_A_TASK // columns.size, _MOST_QUERIES_A_TASK))
    batches = [asking[start : start + step] for start in range(0, len(asking), step)]

    def work(batch: Ints) -> Ints:
        own, others = (
            (rows.indptr.astype(np.int64), rows.indices.astype(np.int64))
            for rows in (wanted[batch], excluded[batch])
        )
        return count_intruders(queries[batch], columns, scales, offsets, own, others)

    parts = []
    with progress_bar("ranking", wanted.nnz, "edges", progress) as advance:
        for part in ordered_map(work, batches, resolve_threads(threads)):
            parts.append(part)
            advance(len(part), "")
    return np.concatenate(parts)
