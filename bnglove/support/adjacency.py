"""Counts seen as a graph, also by the layers that may not import `Counts`."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from bnglove.support.arrays import Csr, Floats, Ints
from bnglove.support.checks import brief
from bnglove.support.words import WordIndex


@runtime_checkable
class Edges(Protocol):
    """What a graph needs of `Counts`."""

    @property
    def words(self) -> list[str]:
        """The nodes."""

    @property
    def matrix(self) -> Csr:
        """The weights."""

    @property
    def ordered(self) -> bool:
        """Whether the edges are directed."""


def check_edges(name: str, edges: Any) -> Edges:
    """Return `edges` if they are `Counts`."""
    if not isinstance(edges, Edges):
        raise TypeError(
            f"{name} must be Counts, got {brief(edges)}; make them with bnglove.read_edges"
        )
    edges.matrix.check_format(full_check=True)  # SciPy's loops trust it
    return edges


def adjacency(edges: Edges, index: WordIndex | None = None) -> Csr:
    """Return each node's edges out, without self-loops. An undirected edge goes both ways.

    With an `index`, the nodes are its words, and any others are left out.
    """
    cells = edges.matrix.tocoo()
    rows: Ints = cells.row
    columns: Ints = cells.col
    is_kept = (rows != columns) & (cells.data != 0)
    if index is not None:
        places = index.places_of(edges.words)
        rows, columns = places[rows], places[columns]
        is_kept &= (rows >= 0) & (columns >= 0)
    size = len(edges.words if index is None else index.words)
    weights = cells.data[is_kept].astype(np.float64)
    matrix = sparse.csr_array((weights, (rows[is_kept], columns[is_kept])), shape=(size, size))
    return matrix if edges.ordered else sparse.csr_array(matrix + matrix.T)


def degrees(links: Csr) -> Floats:
    """Return each node's weight, in and out."""
    return np.add(links.sum(axis=0), links.sum(axis=1), dtype=np.float64)


def sources_of(matrix: Csr) -> Ints:
    """Return the row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
