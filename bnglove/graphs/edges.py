"""`read_edges`."""

import itertools
import numbers
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr
from bnglove._utils.checks import check_choice, check_flag
from bnglove._utils.messages import brief, keyword
from bnglove._utils.words import Numbering, WordIndex
from bnglove.counting import matrices
from bnglove.counting.counts import Counts
from bnglove.graphs.edge_files import NO_NODE, EdgeTable, missing_weights_note
from bnglove.graphs.transforms import as_graph
from bnglove.io.tables.pairs import DELIMITERS, EDGES, PairOptions, Pairs, is_table


class _Listed(NamedTuple):
    """Edges in the directions in which they were given."""

    matrix: Csr
    words: list[str]
    has_weights: bool
    is_hierarchy: bool = False  # a header named the child and the parent

    @classmethod
    def of(cls, pairs: Pairs, has_weights: bool, is_hierarchy: bool = False) -> "_Listed":
        weights = pairs.values.astype(np.float64)
        matrix = matrices.from_cells(pairs.places[:, 0], pairs.places[:, 1], weights, pairs.words)
        return cls(matrix, pairs.words, has_weights, is_hierarchy)


def read_edges(
    source: Any,
    *,
    directed: bool | None = None,
    reverse: bool = False,
    weighted: bool = True,
    adjacency: bool = False,
    columns: Sequence[str] | Sequence[int] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    comments: str = "#%",
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Counts:
    """Read a graph as counts, whose words are its nodes.

    Repeated edges add up, and self-loops are kept on the diagonal. In an undirected graph, a pair
    that is listed both ways is one edge.

    Parameters
    ----------
    source : path, NetworkX graph, SciPy sparse matrix, data frame or iterable of rows
        A row is two nodes and perhaps a weight. A file is any table that bnglove reads, or text
        with spaces between its cells. The nodes of a matrix are "0", "1" and so on.
    directed : bool, optional
        By default false, except for a directed NetworkX graph. The edges of a hierarchy must go
        from a descendant to its ancestor.
    reverse : bool
        Turn each directed edge round, as for rows of an ancestor and then its descendant. A
        header that names the child and the parent needs no such help.
    weighted : bool
        If false, weights and repeats are ignored, and each edge has weight 1.
    adjacency : bool
        Whether each row of a file is a node and then all its neighbours.
    columns : list of str or of int, optional
        The source, the target and perhaps the weight, by name or numbered from 0. By default they
        go by usual names in the header, or are the first three. If several columns could be the
        weight, the table is refused.
    header : bool, optional
        Whether the file's first row names its columns. By default it does if it has usual names,
        such as source and target, or text above numbers, or if neither name is a node elsewhere.
    delimiter : str, optional
        A tab, a comma, a semicolon, a space or a bar. By default, the one that most rows have.
    comments : str
        The characters that start a comment.
    sheet, decimal, encoding
        As in `read_corpus`.

    Returns
    -------
    Counts
        Ordered if directed, with the nodes as they first appear.
    """
    is_networkx = hasattr(source, "is_directed") and hasattr(source, "edges")
    if directed is None:
        directed = is_networkx and source.is_directed()
    if check_flag("reverse", reverse) > check_flag("directed", directed):
        raise ValueError(
            "undirected edges cannot be reversed; pass " + keyword("directed", True) + " as well"
        )
    options = PairOptions.checked(EDGES, columns, sheet, decimal, encoding)._replace(
        header=None if header is None else check_flag("header", header),
        delimiter=None if delimiter is None else check_choice("delimiter", delimiter, DELIMITERS),
        needs_number=check_flag("weighted", weighted),
    )
    if not isinstance(comments, str):
        raise TypeError(f"comments must be a string of characters, got {brief(comments)}")
    _check_that_options_apply(source, options, check_flag("adjacency", adjacency))

    is_file = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_file else "the graph"
    if sparse.issparse(source):
        listed = _of_matrix(source)
    elif is_networkx:
        listed = _of_networkx(source, weighted)
    elif is_table(source):
        table = EdgeTable(source, options, comments)
        pairs = table.adjacency() if adjacency else table.edges()
        listed = _Listed.of(_merged(pairs, name), table.has_weights, table.is_hierarchy)
    else:
        listed = _of_rows(source, weighted)

    matrix, words, has_weights, is_hierarchy = listed
    if not words:
        hint = "; if its nodes start with # or %, pass " + keyword("comments", "")
        raise ValueError(f"{name} has no edges" + (hint if is_file else ""))
    if is_hierarchy and reverse and columns is None:
        raise ValueError(
            f"the header of {name} already gives edges from children to parents; drop "
            + keyword("reverse", True)
            + ", or choose the order with "
            + keyword("columns")
        )

    if not weighted:
        matrix = sparse.csr_array(matrix.astype(bool).astype(np.int64))
    if not directed:
        matrix = _undirected(matrix, words, has_weights, name)
    return as_graph(matrix.T if reverse else matrix, words, directed)


def _check_that_options_apply(source: object, options: PairOptions, adjacency: bool) -> None:
    is_file = isinstance(source, str | os.PathLike)
    given = options._asdict() | {"adjacency": adjacency or None}
    for name in ("header", "delimiter", "sheet", "decimal", "adjacency"):
        if given[name] is not None and not is_file:
            raise ValueError(keyword(name) + " applies only to a file")
    if options.columns is not None and adjacency:
        raise ValueError("an adjacency list has no columns, so drop " + keyword("columns"))
    if options.columns is not None and not is_table(source):
        raise ValueError(keyword("columns") + " applies only to a file or a DataFrame")


def _of_matrix(source: Any) -> _Listed:
    cells = matrices.to_csr(source).tocoo()
    if cells.shape[0] != cells.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, got shape {cells.shape}")
    words = list(map(str, range(cells.shape[0])))
    return _Listed(matrices.from_cells(cells.row, cells.col, cells.data, words), words, True)


def _of_networkx(graph: Any, weighted: bool) -> _Listed:
    nodes = WordIndex([str(node) for node in graph], "the graph, with its nodes as text,").words
    cells = list(itertools.chain.from_iterable(graph.edges(data="weight", default=1)))
    weights = cells[2::3] if weighted else [1] * (len(cells) // 3)
    del cells[2::3]
    if set(map(type, weights)) <= {int, float}:
        listed = _weighted(map(str, cells), weights, nodes)
    else:
        rows = zip(map(str, cells[::2]), map(str, cells[1::2]), weights, strict=True)
        listed = _of_rows(rows, weighted, nodes)
    if graph.is_directed():
        return listed
    off_diagonal = sparse.triu(listed.matrix, 1) + sparse.tril(listed.matrix, -1)
    return listed._replace(matrix=sparse.csr_array(listed.matrix + off_diagonal.T))


def _of_rows(rows: Any, weighted: bool, first_nodes: Iterable[str] = ()) -> _Listed:
    nodes, given = list[str](), []
    for source, target, weight in _checked_rows(rows, weighted):
        nodes += source, target
        given.append(weight)
    return _weighted(nodes, given, first_nodes)


def _weighted(nodes: Iterable[str], given: list[float], first_nodes: Iterable[str]) -> _Listed:
    """`nodes` lists the edges' ends two by two, and a weight that is missing is NaN."""
    weights = np.array(given, np.float64)
    is_missing = np.isnan(weights)
    if is_missing.any() and not is_missing.all():
        note = missing_weights_note(is_missing.sum(), f"Edge {is_missing.argmax()}")
        warnings.warn(note, stacklevel=1)
    weights[is_missing] = 1
    return _Listed.of(Pairs.of(nodes, weights, first_nodes), not is_missing.all())


def _checked_rows(table: Any, weighted: bool) -> Iterator[tuple[str, str, float]]:
    """Yield the edges, with NaN where there is no weight."""
    if isinstance(table, Mapping) and callable(table):  # NetworkX's view of the edges
        table = table(data=True)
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
        if isinstance(weight, Mapping):
            weight = weight.get("weight")
        has_nodes = all(isinstance(node, str | numbers.Integral) for node in cells[:2])
        if len(cells) not in (2, 3) or not has_nodes or not isinstance(weight, numbers.Real | None):
            raise TypeError(
                f"edge {number} must be two nodes, as strings or whole numbers, and perhaps a "
                f"number as its weight, got {brief(row)}"
            )
        yield str(cells[0]), str(cells[1]), np.nan if weight is None else float(weight)


def _merged(pairs: Pairs, name: str) -> Pairs:
    """Take two spellings of a node for one: 1.0 beside 1, and accents in either encoding."""
    known, plain = set(pairs.words), {}
    for node in sorted(known & NO_NODE)[:1]:
        said = f"{name} has a node {node!r}, which may stand for a missing value."
        warnings.warn(said, stacklevel=3)
    for node in (node for node in pairs.words if node.endswith(".0") or not node.isascii()):
        other = re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", node))
        if other != node and other in known:
            plain[node] = other
    if not plain:
        return pairs
    node, other = next(iter(plain.items()))
    said = f"{name} has both {other!a} and {node!a}, which were taken for one node."
    warnings.warn(said, stacklevel=3)
    numbering = Numbering()
    numbers = np.array([numbering[plain.get(node, node)] for node in pairs.words])
    return Pairs(list(numbering), numbers[pairs.places], pairs.values)


def _undirected(matrix: Csr, words: list[str], has_weights: bool, name: str) -> Csr:
    """Return the upper triangle, with a pair that is listed both ways taken once."""
    if has_weights:
        both_ways = sparse.csr_array(matrix.multiply(matrix.T.astype(bool)))
        if (pair := matrices.first_asymmetry(both_ways)) is not None:
            a, b = (words[place] for place in pair)
            raise ValueError(
                f"in {name}, {brief((a, b))} has weight {matrix[pair]} and its reverse has"
                f" {matrix[pair[::-1]]}; pass "
                + keyword("directed", True)
                + ", or "
                + keyword("weighted", False)
            )
    return sparse.csr_array(sparse.triu(matrix.maximum(matrix.T)))
