"""What files of graphs have beyond other tables: comments, attributes and adjacency lists."""

import ast
import os
import re
import warnings
from array import array
from collections.abc import Iterator, Set
from typing import NoReturn

from bnglove._utils.messages import brief, keyword
from bnglove.io.fields import from_cell
from bnglove.io.reading import AnyPath, open_bytes
from bnglove.io.tables.delimited import Lines
from bnglove.io.tables.pair_columns import Body, Columns
from bnglove.io.tables.pairs import PairList, PairOptions, Pairs, locate, text_cells
from bnglove.io.tables.rows import HEAD_ROWS, Row, Table
from bnglove.io.tables.table import read_table
from bnglove.io.tables.values import NumberColumn, is_missing, is_negative, is_number

# Of the signs for a missing value, those that are unlikely to be a node's name.
NO_NODE = frozenset({"NA", "N/A", "NaN", "nan", "None", "NULL", "null"})

_ATTRIBUTES = re.compile(r"([ \t,;|])(\{(?:['\"].*)?\})\s*$")  # as NetworkX writes them
_LINES_THAT_SHOW_A_FORMAT = 100
_LONGEST_ATTRIBUTES = 10_000
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_NODE_AND_COLON = re.compile(r"\s*([^\s,;]+) ?:(?:\s+|$)")
_NEIGHBOURS = re.compile(r"(?:neighbou?r|target|adjacent|successor|friend|link)s?[ _]?\d*", re.I)
_IF_ADJACENCY = "if a row is a node and all its neighbours, pass " + keyword("adjacency", True)


_LONGEST_SIGN = 1000  # characters

# A line that shows each format, and the function that reads it.
_FORMATS = (
    (r"%%MatrixMarket", "a matrix", "scipy.io.mmread"),
    (r"(?i)\*(?:vertices|network)\b", "Pajek's format", "networkx.read_pajek"),
    (r'graph\s*\[|Creator "', "GML", "networkx.read_gml"),
    (r"<\?xml|<graphml|<gexf", "XML", "networkx.read_graphml or read_gexf"),
    (r"(?:strict )?(?:di)?graph\b[^,;\t]*\{\s*$", "DOT", "networkx.nx_pydot.read_dot"),
    (
        r"[^\s,;|]+ \{(?:'.*)?\}$",
        "a list with a line for each neighbour",
        "networkx.read_multiline_adjlist",
    ),
    (r'\{\s*"(?:directed|nodes)"', "JSON of nodes and links", "networkx.node_link_graph"),
)


def warn_of_missing_weights(n_missing: int, first_place: str) -> None:
    """Say that some edges lack the weight that others have."""
    warnings.warn(
        f"{first_place} has no weight, though other edges do. The {n_missing:,} such edge(s) get "
        "weight 1.",
        stacklevel=1,
    )


class EdgeFile:
    """Reads one file, as a list of edges or as an adjacency list."""

    def __init__(self, path: AnyPath, options: PairOptions, comments: str) -> None:
        self._path, self._options, self._comments = os.fspath(path), options, tuple(comments)
        self._comment_starts: dict[str, int] = {}
        self._pairs = PairList()
        self._missing = array("q")  # the lines that have no weight
        self.has_weights = self.is_hierarchy = False

    def edges(self) -> Pairs:
        """Return a row for each edge. A root is a self-loop of weight 0."""
        with open_bytes(self._path) as stream:
            table = read_table(
                stream, self._path, self._options.request()._replace(edit=self._lines)
            )
            head = [row for row in self._without_comments(table, iter(table.head)) if row.cells]
            if self._options.columns is None:
                if head and all(_NODE_AND_COLON.match(str(row.cells[0])) for row in head):
                    _fail(
                        table, head[0], "each row starts with a name and a colon; " + _IF_ADJACENCY
                    )
                refuse_a_matrix([text_cells(table, row) for row in head], table.name)
            header, body, rows = locate(table, self._options, head)
            rows = self._without_comments(table, rows)
            lengths = _RowLengths(table)
            if header is None and self._options.columns is None and table.delimiter:
                for row in head[len(head) - len(body) :]:  # before any choice of columns is said
                    lengths.add(row)
                rows = map(lengths.add, rows)
            columns = self._options.columns_of(header, body, table.name)
            self.is_hierarchy = columns.is_hierarchy
            weights = self._read_edges(table, rows, header, columns)
            lengths.check_third_cells(self._pairs.numbering.keys())
            if header is not None:
                self._warn_of_hashtags(table, head[0].line)
            if self._missing and self.has_weights:
                warn_of_missing_weights(len(self._missing), table.place(self._missing[0]))
        return self._checked(self._pairs.with_values(weights))

    def adjacency(self) -> Pairs:
        """Return a row for each neighbour of each node. A lone node is a self-loop of weight 0."""

        def rate(table: Table) -> tuple[int]:
            is_space = table.delimiter == " "  # which may be padding, or be within names
            return (sum(len(row.cells) > 1 for row in table.head) * (1 if is_space else 2),)

        def edit(lines: Lines) -> Lines:
            return ((number, _without_colon(line)) for number, line in self._lines(lines))

        weights = []
        with open_bytes(self._path) as stream:
            request = self._options.request()._replace(rate=rate, edit=edit)
            table = read_table(stream, self._path, request)
            rows = self._without_comments(table, table.rows_from(0))
            for position, row in enumerate(rows):
                node, *others = text_cells(table, row) or [""]
                if position == 0 and self._is_header(table, others):
                    continue
                if not node or any(
                    re.search(r"^\[|\d[ ,;]+\d|\S[,;]\S", other) for other in others
                ):
                    _fail(table, row, "expected a node and then each neighbour in its own cell")
                neighbours = list(filter(None, others))
                for neighbour in neighbours or [node]:
                    self._pairs.add(from_cell(node), from_cell(neighbour))
                    weights.append(int(bool(neighbours)))
        return self._checked(self._pairs.with_values(weights))

    def _is_header(self, table: Table, later_cells: list[str]) -> bool:
        if self._options.header is not None:
            return self._options.header or table.has_header
        return table.has_header or bool(later_cells and _NEIGHBOURS.fullmatch(later_cells[0]))

    def _lines(self, lines: Lines) -> Lines:
        """Drop the comments, and put the weight in the place of NetworkX's attributes."""
        n_seen = 0
        for number, line in lines:
            if n_seen < _LINES_THAT_SHOW_A_FORMAT and line.strip():
                refuse_another_format(line, f"{self._path}, line {number}")
                n_seen += not line.startswith(self._comments)
            if line.lstrip(" ").startswith(self._comments):
                self._comment_starts.setdefault(re.split(r"[\s,;]", line.strip())[0], number)
                continue
            if "{" in line and (match := _ATTRIBUTES.search(line[-_LONGEST_ATTRIBUTES:])):
                weight = self._weight_among(match[2], number)
                line = f"{line[: -len(match[0])]}{match[1]}{weight}\n"
            yield number, line

    def _weight_among(self, attributes: str, line: int) -> str:
        """Return the weight in {'weight': 2}, or in {'weight': np.float64(2.0)}, as a cell."""
        if not self._options.needs_number or attributes == "{}":
            return "NA"
        try:
            tree = ast.parse(attributes, mode="eval").body
            for key, value in zip(tree.keys, tree.values, strict=True):  # type: ignore[attr-defined]
                if getattr(key, "value", None) == "weight":
                    weight = ast.literal_eval(
                        value.args[0] if isinstance(value, ast.Call) else value
                    )
                    return "NA" if weight is None else repr(weight + 0)
        except (
            ValueError,
            SyntaxError,
            TypeError,
            AttributeError,
            IndexError,
            MemoryError,
            RecursionError,
        ):
            raise ValueError(
                f"{self._path}, line {line}: no plain weight can be read from {brief(attributes)}"
            ) from None
        return "NA"

    def _without_comments(self, table: Table, rows: Iterator[Row]) -> Iterator[Row]:
        """Cut off a comment that follows the two nodes, where spaces or tabs split the cells."""
        for row in rows:
            if len(row.cells) > 2 and table.delimiter in (" ", "\t"):
                starts = (n for n, cell in enumerate(row.cells) if n > 1 and self._is_comment(cell))
                row = Row(row.line, row.cells[: next(starts, None)])
            yield row

    def _is_comment(self, cell: str) -> bool:
        return cell.startswith(self._comments) and not _SPREADSHEET_ERROR.fullmatch(cell)

    def _read_edges(
        self, table: Table, rows: Iterator[Row], header: list[str] | None, columns: Columns
    ) -> list[float]:
        source, target, at, is_hierarchy, _ = columns
        at = at if self._options.needs_number else None
        padding = [""] * (1 + max(source, target, at or 0))
        weights = NumberColumn(self._options.decimal, table.delimiter, table.place)

        for row in rows:
            cells = text_cells(table, row)
            padded = cells + padding
            first, second, weight = padded[source], padded[target], "" if at is None else padded[at]
            if is_hierarchy and first and (not second or second in NO_NODE):
                self._pairs.add(from_cell(first), from_cell(first))
                weights.add_value(0)
                continue
            if not first or not second:
                _fail(table, row, "expected two nodes, as in the other rows; " + _IF_ADJACENCY)
            if header is not None and len(cells) > len(header):
                _fail(table, row, f"the header names {len(header)} columns; " + _IF_ADJACENCY)

            self._pairs.add(from_cell(first), from_cell(second))
            if weight and is_number(weight):
                if is_negative(weight):
                    remedy = "pass " + keyword("weighted", False) + " to ignore it"
                    _fail(table, row, f"the weight {weight} is negative; " + remedy)
                weights.add(weight, row.line)
                self.has_weights = True
            elif not weight or is_missing(weight):
                weights.add_value(1)
                self._missing.append(row.line)
            else:
                cause = f"{brief(weight)} is not a weight; put quotes around a name that holds the "
                remedy = "delimiter, say which cells to read with " + keyword("columns") + ", or "
                _fail(table, row, cause + remedy + _IF_ADJACENCY)
        return weights.values()

    def _warn_of_hashtags(self, table: Table, header_line: int) -> None:
        """Say so if a line below a header was taken for a comment, though no space sets it off."""
        for start, line in self._comment_starts.items():
            if line > header_line and len(start) > 1 and start[1].isalnum():
                warnings.warn(
                    f"{table.place(line)} starts with {brief(start)}, and was taken for a comment. "
                    "If it is an edge, pass " + keyword("comments", "") + ".",
                    stacklevel=1,
                )
                return

    def _checked(self, pairs: Pairs) -> Pairs:
        for node in self._comment_starts.keys() & self._pairs.numbering.keys():
            raise ValueError(
                f"{self._path}, line {self._comment_starts[node]}: this looks like a comment, but "
                f"{brief(node)} is a node elsewhere; if the file has no comments, pass "
                + keyword("comments", "")
            )
        return pairs


class _RowLengths:
    """Tells an adjacency list from an edge list in which some weights are left out."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._first_rows: dict[int, Row] = {}  # of each length
        self._third_cells: set[str] = set()

    def add(self, row: Row) -> Row:
        """Note a row, and refuse uneven ones that have more than a weight after the two nodes."""
        if len(row.cells) not in self._first_rows:
            self._first_rows[len(row.cells)] = row
            if len(self._first_rows) > 1 and max(self._first_rows) > 3:
                self._refuse()
        if len(row.cells) == 3:
            cell = row.cells[2]
            self._third_cells.add("0" if cell.isdecimal() else "0.5" if is_number(cell) else cell)
        return row

    def check_third_cells(self, nodes: Set[str]) -> None:
        """Refuse rows of two and of three cells, if each third cell could be a node."""
        cells = self._third_cells
        are_numbered = cells == {"0"} and all(map(str.isdecimal, nodes))
        are_named = any(not is_number(cell) and not is_missing(cell) for cell in cells)
        if len(self._first_rows) > 1 and (are_numbered or are_named):
            self._refuse()

    def _refuse(self) -> NoReturn:
        first, *_, last = self._first_rows.values()
        _fail(
            self._table,
            last,
            f"this row has {len(last.cells)} cells, and line {first.line} has {len(first.cells)}; "
            + _IF_ADJACENCY
            + ", or else say which cells to read with "
            + keyword("columns"),
        )


def _without_colon(line: str) -> str:
    """Turn ``a: b, c`` into cells between tabs."""
    match = _NODE_AND_COLON.match(line)
    if match is None:
        return line
    neighbours = re.split(
        r"\s*[,;]\s*" if re.search("[,;]", line) else r"\s+", line[match.end() :].strip(" []\n")
    )
    return "\t".join([match[1], *neighbours]) + "\n"


def _fail(table: Table, row: Row, problem: str) -> NoReturn:
    raise ValueError(f"{table.place(row.line)}: " + problem + f" (the row is {brief(row.cells)})")


def refuse_another_format(line: str, place: str) -> None:
    """Refuse a file if this line, one of its first, shows another format."""
    for start, name, reader in _FORMATS:
        if re.match(start, line.strip()[:_LONGEST_SIGN]):
            raise ValueError(f"{place}: this is {name}; give what {reader} makes of it")


def refuse_a_matrix(rows: Body, name: str) -> None:
    """Refuse first rows that are an adjacency matrix, with or without labels."""
    if len(rows) < 3:
        return
    if not all(is_number(cell) for row in rows[1:] for cell in row[1:]):
        return
    labels = [row[0] for row in rows[1:]]
    headings = rows[0][-(len(rows[1]) - 1) :]
    has_all_rows = len(labels) >= min(len(headings), HEAD_ROWS - 1)
    is_labelled = has_all_rows and len(rows[1]) > 2 and headings[: len(labels)] == labels
    is_labelled = is_labelled and (len(rows[0]) < len(rows[1]) or not is_number(rows[0][0]))

    is_square = all(len(row) == len(rows[0]) for row in rows) and len(rows) <= len(rows[0])
    is_bare = is_square and all(
        re.fullmatch(r"0(\.0*)?(e\+00)?", row[n]) for n, row in enumerate(rows)
    )
    if is_labelled or is_bare:
        raise ValueError(
            f"{name} seems to be an adjacency matrix; give scipy.sparse.csr_array of it, or if "
            "its rows are edges, say which cells to read with " + keyword("columns")
        )
