"""Counts seen as a graph."""

from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.messages import brief
from bnglove._utils.words import WordIndex
from bnglove.counting import Counts
from bnglove.counting.access import (
    matrix_of,
)


def check_edges(name: str, edges: Any) -> Counts:
    """Return `edges` if they are `Counts`."""
    if not isinstance(edges, Counts):
        raise TypeError(
            f"{name} must be Counts, got {brief(edges)}; make them with bnglove.read_edges"
        )
    matrix_of(edges).check_format(full_check=True)  # SciPy's loops trust it
    return edges


def adjacency(edges: Counts, index: WordIndex | None = None) -> Csr:
    """Return each node's edges out, without self-loops. An undirected edge goes both ways.

    With an `index`, the nodes are its words, and any others are left out.
    """
    cells = matrix_of(edges).tocoo()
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
