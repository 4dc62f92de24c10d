"""`read_edges`."""

import numbers
import os
from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from bnglove.counting import matrices
from bnglove.counting.counts import Counts
from bnglove.counting.edge_files import Edge, EdgeFile, columns_in_order, columns_named
from bnglove.counting.graphs import as_graph
from bnglove.support.arrays import Csr
from bnglove.support.checks import brief, check_flag
from bnglove.support.words import WordIndex, numbering


def read_edges(
    source: Any,
    *,
    directed: bool | None = None,
    reverse: bool = False,
    weighted: bool = True,
    header: bool | None = None,
    comments: str = "#%",
    encoding: str = "utf-8",
) -> Counts:
    """Read a graph as counts, whose words are its nodes.

    Repeated edges add up, and self-loops are kept on the diagonal. In an undirected graph, a pair
    that is listed both ways is one edge.

    Parameters
    ----------
    source : path, NetworkX graph, SciPy sparse matrix, pandas.DataFrame or iterable of rows
        A row is two nodes and perhaps a weight. A file may be split by tabs, commas, semicolons
        or spaces, and compressed. The nodes of a matrix are "0", "1" and so on.
    directed : bool, optional
        By default false, except for a directed NetworkX graph. The edges of a hierarchy must go
        from a descendant to its ancestor.
    reverse : bool
        Turn each directed edge round, as for rows of an ancestor and then its descendant.
    weighted : bool
        If false, weights and repeats are ignored, and each edge has weight 1.
    header : bool, optional
        Whether the file's first row names its columns. By default it does if it has usual names,
        such as source and target, or text above numbers.
    comments : str
        The characters that start a comment.
    encoding : str

    Returns
    -------
    Counts
        Ordered if directed, with the nodes as they first appear.
    """
    is_networkx = hasattr(source, "is_directed") and hasattr(source, "edges")
    if directed is None:
        directed = is_networkx and source.is_directed()
    if check_flag("reverse", reverse) > check_flag("directed", directed):
        raise ValueError("undirected edges cannot be reversed; pass directed=True as well")
    check_flag("weighted", weighted)
    if not isinstance(comments, str):
        raise TypeError(f"comments must be a string of characters, got {brief(comments)}")

    name = "the graph"
    if sparse.issparse(source):
        matrix, words, has_weights = _of_matrix(source)
    elif is_networkx:
        matrix, words, has_weights = _of_networkx(source, weighted)
    elif isinstance(source, str | os.PathLike):
        header = None if header is None else check_flag("header", header)
        matrix, words, has_weights = _added(EdgeFile(source, header, weighted, comments, encoding))
        name = os.fspath(source)
    else:
        matrix, words, has_weights = _added(_checked_rows(source, weighted))
    if not words:
        raise ValueError(f"{name} has no edges; if its nodes start with # or %, pass comments=''")

    if not weighted:
        matrix = sparse.csr_array(matrix.astype(bool).astype(np.int64))
    if not directed:
        matrix = _undirected(matrix, words, has_weights, name)
    return as_graph(matrix.T if reverse else matrix, words, directed)


def _added(edges: Iterable[Edge], nodes: Iterable[str] = ()) -> tuple[Csr, list[str], bool]:
    """Return the edges as they are listed, their nodes, and whether any had a weight."""
    numbers_of = numbering(nodes)
    places, weights, has_weights = array("q"), array("d"), False
    for source, target, weight in edges:
        places.extend((numbers_of[source], numbers_of[target]))
        weights.append(1 if weight is None else weight)
        has_weights |= weight is not None
    rows, columns = np.array(places, np.int64).reshape(-1, 2).T
    words = list(numbers_of)
    return matrices.from_cells(rows, columns, np.array(weights), words), words, has_weights


def _of_matrix(source: Any) -> tuple[Csr, list[str], bool]:
    cells = matrices.to_csr(source).tocoo()
    if cells.shape[0] != cells.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, got shape {cells.shape}")
    words = list(map(str, range(cells.shape[0])))
    return matrices.from_cells(cells.row, cells.col, cells.data, words), words, True


def _of_networkx(graph: Any, weighted: bool) -> tuple[Csr, list[str], bool]:
    nodes = WordIndex([str(node) for node in graph], "the graph, with its nodes as text,").words
    rows = ((str(a), str(b), weight) for a, b, weight in graph.edges(data="weight", default=1))
    matrix, words, has_weights = _added(_checked_rows(rows, weighted), nodes)
    if not graph.is_directed():
        matrix = sparse.csr_array(matrix + (sparse.triu(matrix, 1) + sparse.tril(matrix, -1)).T)
    return matrix, words, has_weights


def _checked_rows(table: Any, weighted: bool) -> Iterator[Edge]:
    if hasattr(table, "itertuples"):
        names = list(map(str, table.columns))
        places = (columns_named(names) or columns_in_order(names))[:3]
        chosen = [place for place in places if place is not None and place < len(names)]
        table = table.iloc[:, chosen].itertuples(index=False, name=None)
    if isinstance(table, np.ndarray) and table.ndim == 2 and table.shape[0] == table.shape[1]:
        raise TypeError(
            "a square array could be rows of edges or an adjacency matrix; pass its .tolist() for "
            "the first, or scipy.sparse.csr_array of it for the second"
        )
    if isinstance(table, Mapping | bytes) or not isinstance(table, Iterable):
        raise TypeError(
            "source must be a path, a NetworkX graph, a sparse matrix, a DataFrame or rows of two "
            f"nodes, got {brief(table)}"
        )

    for number, row in enumerate(table):
        cells = list(row) if isinstance(row, Iterable) and not isinstance(row, str | bytes) else []
        weight = cells[2] if len(cells) == 3 and weighted else None
        has_nodes = all(isinstance(node, str | numbers.Integral) for node in cells[:2])
        if len(cells) not in (2, 3) or not has_nodes or not isinstance(weight, numbers.Real | None):
            raise TypeError(
                f"edge {number} must be two nodes, as strings or whole numbers, and perhaps a "
                f"number as its weight, got {brief(row)}"
            )
        yield Edge(str(cells[0]), str(cells[1]), None if weight is None else float(weight))


def _undirected(matrix: Csr, words: list[str], has_weights: bool, name: str) -> Csr:
    """Return the upper triangle, with a pair that is listed both ways taken once."""
    if has_weights:
        both_ways = sparse.csr_array(matrix.multiply(matrix.T.astype(bool)))
        if (pair := matrices.first_asymmetry(both_ways)) is not None:
            a, b = (words[place] for place in pair)
            raise ValueError(
                f"in {name}, {brief((a, b))} has weight {matrix[pair]} and its reverse has "
                f"{matrix[pair[::-1]]}; pass directed=True, and .unordered() will add the two"
            )
    return sparse.csr_array(sparse.triu(matrix.maximum(matrix.T)))
