"""What tables of edges have beyond other pairs: comments, attributes and adjacency lists."""

import ast
import re
import warnings
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.messages import brief, keyword
from bnglove.io.fields import from_cell
from bnglove.io.tables.pairs import PairOptions, Pairs, PairTable
from bnglove.io.tables.rows import Origin, pa, pc
from bnglove.io.tables.values import are_missing, is_number

# Of the signs for a missing value, those that are unlikely to be a node's name.
NO_NODE = frozenset({"NA", "N/A", "NaN", "nan", "None", "NULL", "null"})

_ATTRIBUTES = re.compile(r"(?<=[ \t,;|])(\{(?:['\"].{0,10000})?\})\s*$")  # as NetworkX writes them
_SPREADSHEET_ERROR = r"#N/A|#[A-Z/0]+[!?]"
_NODE_AND_COLON = re.compile(r"(?m)^[ \t]*([^\s,;]+) ?:(?:[ \t]+(.*)|$)")
_NEIGHBOURS = re.compile(r"(?:neighbou?r|target|adjacent|successor|friend|link)s?[ _]?\d*", re.I)
_IF_ADJACENCY = "; if a row is a node and all its neighbours, pass " + keyword("adjacency", True)
_OR_COLUMNS = ", or else say which cells to read with " + keyword("columns")
# From 1985 to 2049, as 20210315 or in any unit since 1970.
_TIMES = ((19_850_100, 20_500_000), *((5e8 * 1000**n, 25e8 * 1000**n) for n in range(4)))


def missing_weights_note(n_missing: int, first_place: str) -> str:
    """Return the warning that some edges lack the weight that others have."""
    return (
        f"{first_place} has no weight, though other edges do. The {n_missing:,} such edge(s) get "
        "weight 1."
    )


class EdgeTable:
    """Reads one file or data frame, as a list of edges or as an adjacency list."""

    def __init__(self, source: Any, options: PairOptions, comments: str) -> None:
        self._source, self._options, self._signs = source, options, tuple(comments)
        self._comments: dict[int, str] = {}  # by their lines
        self.has_weights = self.is_hierarchy = False

    def edges(self) -> Pairs:
        """Return a row for each edge. A root is a self-loop of weight 0."""
        options = self._options
        with options.opened(self._source, edit=self._edited) as opened:
            top = opened.head[0].line if opened.head else 0
            if options.columns is None and opened.names is None:
                _refuse_other_layouts([row.cells for row in opened.head], opened.origin.name)
            above = self._comments.get(top - 1, "")[1:].strip()
            names = re.split(r"\s*[\t,;|]\s*" if re.search("[\t,;|]", above) else " +", above)
            table = PairTable(opened, options, names)

        self.is_hierarchy, cells = table.is_hierarchy, table.cells
        is_root = np.zeros(len(table.lines), bool)
        if table.is_hierarchy:
            is_root = np.asarray(pc.is_in(cells[1], pa.array(["", *NO_NODE])))
            cells[1] = pc.if_else(is_root, *cells[:2])
        remedy = _IF_ADJACENCY + "; for GML, GraphML, Pajek or DOT, give what NetworkX reads"
        table.refuse(table.lack_a_member(), "expected two nodes, as in the other rows", remedy)
        if table.header is not None:
            fault = f"the header names {len(table.header)} columns"
            table.refuse(table.ends > len(table.header), fault, _IF_ADJACENCY)
        elif options.columns is None and table.origin.delimiter:
            _refuse_uneven_rows(table)

        pairs = table.pairs(self._weights(table, is_root))
        self._check_comments(pairs.words, table.origin, None if table.header is None else top)
        if options.header is not None or options.names or opened.names is not None:
            return pairs
        return pairs if self.has_weights or len(is_root) < 2 else _with_header_settled(pairs, table)

    def _weights(self, table: PairTable, is_root: Ints) -> Numbers:
        if not table.cells[2:] or not pc.any(pc.not_equal(table.cells[2], "")).as_py():
            return 1 - is_root
        weights = table.numbers().astype(np.float64)
        is_blank = np.isnan(weights) & ~is_root
        is_wrong = is_blank.copy()
        is_wrong[is_blank] = ~are_missing(table.cells[2].filter(is_blank))
        remedy = "; put quotes around a name that holds the delimiter" + _IF_ADJACENCY + _OR_COLUMNS
        table.refuse(is_wrong, "{} is not a weight", remedy)
        remedy = "; pass " + keyword("weighted", False) + " to ignore it"
        table.refuse(weights < 0, "the weight {} is negative", remedy)
        for least, most in _TIMES if not table.names and self._options.columns is None else ():
            if least < weights.min() <= weights.max() < most:
                table.refuse(~is_blank, "{} could be a time", remedy + _OR_COLUMNS)

        self.has_weights = not np.isnan(weights).all()
        if self.has_weights and is_blank.any():
            place = table.origin.place(table.lines[is_blank.argmax()])
            table.notes.append(missing_weights_note(is_blank.sum(), place))
        return np.where(is_root, 0, np.where(is_blank, 1, weights))

    def adjacency(self) -> Pairs:
        """Return a row for each neighbour of each node. A lone node is a self-loop of weight 0."""

        def edit(text: str, line: int, delimiter: str) -> str:
            text = text.replace("\xa0", " ")
            return _NODE_AND_COLON.sub(_between_tabs, self._edited(text, line, delimiter))

        nodes, weights, has_header = list[str](), list[int](), self._options.header
        with self._options.opened(self._source, edit=edit) as table:
            for position, (line, (node, *others), _) in enumerate(table.rows()):
                if position == 0 and table.names is None:
                    is_named = others and _NEIGHBOURS.fullmatch(others[0])
                    if has_header or (has_header is None and is_named):
                        continue
                if not node or any(re.search(r"^\W?\[|\d[ ,;]+\d|\S[,;]\S", n) for n in others):
                    raise ValueError(
                        f"{table.origin.place(line)}: expected a node and then each neighbour in "
                        f"its own cell (the row is {brief([node, *others])})"
                    )
                neighbours = list(filter(None, others))
                for neighbour in neighbours or [node]:
                    nodes += from_cell(node), from_cell(neighbour)
                    weights.append(int(bool(neighbours)))
        self._check_comments(nodes, table.origin, None)
        return Pairs.of(nodes, weights)

    def _edited(self, text: str, line: int, delimiter: str) -> str:
        """Drop the comments, and put the weight in the place of NetworkX's attributes."""
        marks = "|".join(map(re.escape, ("{", *self._signs)))
        cell, gap = (r"[^\t]+", r"\t *") if delimiter == "\t" else (r"\S+", r"\s+")
        before_comment = rf" *{cell}(?:{gap}{cell})+?(?={gap}(?!{_SPREADSHEET_ERROR})(?:{marks}))"
        end = max(text.rfind(mark) for mark in ("{", *self._signs))
        *lines, rest = text.split("\n", text.count("\n", 0, end) + 1 if end >= 0 else 0)
        for n, each in enumerate(lines):
            if each.lstrip(" ").startswith(self._signs):
                self._comments[line + n], lines[n] = each.strip(), ""
            elif "{" in each and (match := _ATTRIBUTES.search(each)):
                lines[n] = each[: match.start()] + self._weight_among(match, line + n)
            elif (
                "{" not in each and delimiter in " \t" and (match := re.match(before_comment, each))
            ):
                lines[n] = match[0]
        return "\n".join([*lines, rest])

    def _weight_among(self, match: re.Match[str], line: int) -> str:
        """Return the weight in {'weight': 2}, or in {'weight': np.float64(2.0)}, as a cell."""
        place = f"{self._source}, line {line}"
        if not re.search(r"\S[ \t,;|]+\S", match.string[: match.start() - 1]):
            raise ValueError(f"{place} has one node; try networkx.read_multiline_adjlist")
        if not self._options.needs_number or "weight" not in match[1]:
            return "NA"
        try:
            weight = ast.literal_eval(re.sub(r"np\.\w+(?=\()", "", match[1])).get("weight")
            return "NA" if weight is None else repr(weight + 0)
        except (ValueError, SyntaxError, TypeError, AttributeError, MemoryError, RecursionError):
            raise ValueError(f"{place}: no plain weight is in {brief(match[1])}") from None

    def _check_comments(self, nodes: list[str], origin: Origin, header_line: int | None) -> None:
        """Refuse a comment that starts with a node, or below a header with what could be one."""
        starts = {re.split(r"[\s,;]", text)[0]: n for n, text in reversed(self._comments.items())}
        if "%%MatrixMarket" in starts:  # its row of sizes would pass for an edge
            raise ValueError(f"{origin.place(1)}: give what scipy.io.mmread makes of this file")
        known = starts.keys() & nodes
        for start, line in reversed(starts.items()):
            if start in known or (line > (header_line or line) and start[1:2].isalnum()):
                raise ValueError(
                    f"{origin.place(line)}: this looks like a comment, but {brief(start)} could be "
                    "a node; put a space after its sign, or if the file has no comments, pass "
                    + keyword("comments", "")
                )


def _with_header_settled(pairs: Pairs, table: PairTable) -> Pairs:
    """Where no numbers tell a header from an edge, go by the rest of the file, and say so."""
    words, places, weights = pairs
    first = table.header or table.body[0]
    if table.header and set(first[:2]) <= set(words):
        reason, is_header = "has usual names, though both are nodes too", True
    elif table.header or any(map(is_number, first)):
        return pairs
    elif places[0, 1] == 1 and places[1:].min() > 1:
        is_header = len(words) < places.size
        if is_header and places[1, 1] == 3 < places[2:].min():
            raise ValueError(
                f"{table.origin.name} starts with several rows that share no node with the rest; "
                "remove any titles, and pass " + keyword("header", True) + " or "
                + keyword("header", False)
            )  # fmt: skip
        reason = "shares no node with another row" + ", but nor does any row" * (not is_header)
    elif [cell.lower() for cell in first] == ["start", "end"]:
        reason, is_header = "shares its nodes with other rows", False
    else:
        return pairs
    warnings.warn(
        f"In {table.origin.name}, the first row {brief(first)} {reason}, so it was taken for "
        f"{'a header' if is_header else 'an edge'}. If it is not, pass "
        + keyword("header", not is_header)
        + ".",
        stacklevel=1,
    )
    is_dropped = is_header and not table.header
    return Pairs(words[2:], places[1:] - 2, weights[1:]) if is_dropped else pairs


def _between_tabs(match: re.Match[str]) -> str:
    """Turn ``a: b, c`` into cells."""
    others = (match[2] or "").strip(" []")
    gap = r"\s*[,;]\s*" if re.search("[,;]", others) else r"\s+"
    return "\t".join([match[1], *re.split(gap, others)])


def _refuse_uneven_rows(table: PairTable) -> None:
    """Rows may differ only in having a weight, and only if that could not be a node."""
    widths = table.widths
    if (widths != widths[:1]).any():
        cells = [each.filter(pc.not_equal(each, "")) for each in table.cells]
        are_whole = cells[2:] and all(pc.all(pc.ascii_is_decimal(each)).as_py() for each in cells)
        other = widths[np.argmax(widths != widths[0])]
        fault = f"this row has {other} cells, and line {table.lines[0]} has {widths[0]}"
        is_refused = (widths != widths[0]) & bool(are_whole or widths.max() > 3)
        table.refuse(is_refused, fault, _IF_ADJACENCY + _OR_COLUMNS)


def _refuse_other_layouts(rows: list[list[str]], name: str) -> None:
    """Refuse what would pass for edges: lists of neighbours, and an adjacency matrix."""
    if rows and all(_NODE_AND_COLON.match(row[0]) for row in rows):
        raise ValueError(f"each row of {name} starts with a name and a colon" + _IF_ADJACENCY)
    if len(rows) < 3 or len(rows[1]) < 3 or len({len(row) for row in rows[1:]}) > 1:
        return
    labels, headings = [row[0] for row in rows[1:]], rows[0][1 - len(rows[1]) :]
    is_labelled = headings[: len(labels)] == labels and all(map(is_number, rows[1][1:]))
    is_labelled &= len(rows[0]) < len(rows[1]) or not is_number(rows[0][0])
    is_bare = len(rows) <= len(rows[0]) == len(rows[1]) and all(
        re.fullmatch(r"0(\.0*)?(e\+00)?", row[n]) for n, row in enumerate(rows)
    )
    if is_labelled or is_bare:
        remedy = "give scipy.sparse.csr_array of it" + _OR_COLUMNS
        raise ValueError(f"{name} seems to be an adjacency matrix; " + remedy)
