"""Edge lists, as people save them."""

import ast
import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from bnglove.support.checks import brief
from bnglove.support.reading import AnyPath, file_lines
from bnglove.support.triples import NUMBER, plain_number, split_rows
from bnglove.support.writing import from_cell

_SAMPLED_LINES = 1000
_ATTRIBUTES = re.compile(r"[ \t,;](\{(?:['\"].*)?\})\s*$")  # as NetworkX writes them
_LONGEST_ATTRIBUTES = 10_000
_SIGNS = re.compile(r"[\W_]+")
_END = r"(?:node|vertex)?(?:id|name|label)?"
_SOURCE = re.compile(f"(?:source|src|from|start|child|descendant|hyponym){_END}")
_TARGET = re.compile(f"(?:target|tgt|dst|dest|destination|to|end|parent|ancestor|hypernym){_END}")
_NUMBERED = re.compile(r"(node|vertex|id|word|name|nodeid)[1a] \1[2b]")
_WEIGHT = re.compile("(?:edge)?weights?|count|frequency|freq|value|strength")
_NOT_A_WEIGHT = re.compile("time|timestamp|date|year|type|label|id|key")


class Edge(NamedTuple):
    """One row."""

    source: str
    target: str
    weight: float | None


class Columns(NamedTuple):
    """Where a row has its parts."""

    source: int = 0
    target: int = 1
    weight: int | None = 2
    n_named: int | None = None  # by a header


def columns_named(header: list[str]) -> Columns | None:
    """Return the columns of a header, or None if it has no usual names for an edge's ends."""
    names = [_SIGNS.sub("", cell.lower()) for cell in header]

    def first(pattern: re.Pattern[str]) -> int | None:
        return next((n for n, name in enumerate(names) if pattern.fullmatch(name)), None)

    source, target = first(_SOURCE), first(_TARGET)
    if source is None or target is None:
        pairs = enumerate(map(" ".join, itertools.pairwise(names)))
        source = next((n for n, pair in pairs if _NUMBERED.fullmatch(pair)), None)
        if source is None:
            return None
        target = source + 1
    return _with_weight(header, source, target)


def columns_in_order(header: list[str]) -> Columns:
    """Return the columns of any header. An unnamed first column numbers the rows."""
    source = int(len(header) > 2 and not header[0])
    return _with_weight(header, source, source + 1)


def _with_weight(header: list[str], source: int, target: int) -> Columns:
    names = [_SIGNS.sub("", cell.lower()) for cell in header]
    others = [n for n, name in enumerate(names) if name and n not in (source, target)]
    named = [n for n in others if _WEIGHT.fullmatch(names[n])]
    if not named and len(others) == 1 and not _NOT_A_WEIGHT.fullmatch(names[others[0]]):
        named = others
    return Columns(source, target, named[0] if named else None, len(header))


class EdgeFile:
    """Iterates over the edges of one file."""

    def __init__(
        self, path: AnyPath, header: bool | None, weighted: bool, comments: str, encoding: str
    ) -> None:
        self._path, self._header, self._weighted = path, header, weighted
        self._comments, self._encoding = tuple(comments), encoding
        self._comment_starts: dict[str, int] = {}
        self._attributes: dict[int, str] = {}  # by line

    def __iter__(self) -> Iterator[Edge]:
        lines = self._lines()
        sample: list[str] = []
        n_filled = 0
        while n_filled < _SAMPLED_LINES and (line := next(lines, None)) is not None:
            sample.append(line)
            n_filled += not line.isspace()

        delimiter = max("\t;, ", key=lambda each: self._fitness(sample, each))
        rows = self._rows(itertools.chain(sample, lines), delimiter)
        first_rows = list(itertools.islice(rows, _SAMPLED_LINES))
        columns = self._columns([cells for _, cells in first_rows])
        marked_nodes = set()
        for number, cells in itertools.chain(first_rows[columns.n_named is not None :], rows):
            edge = self._edge(number, cells, columns, delimiter)
            if edge.target.startswith(self._comments):
                marked_nodes.add(edge.target)
            yield edge

        for node in marked_nodes & self._comment_starts.keys():
            self._fail(
                self._comment_starts[node],
                f"this looks like a comment, but {brief(node)} is a node elsewhere; if the file "
                "has no comments, pass comments=''",
            )

    def _lines(self) -> Iterator[str]:
        """Yield each line, or an empty one for a comment, and set any attributes aside."""
        for number, line in enumerate(file_lines(self._path, self._encoding), 1):
            if line.lstrip(" ").startswith(self._comments):
                if line.startswith("%%MatrixMarket"):
                    self._fail(number, "this is a matrix; give what scipy.io.mmread makes of it")
                self._comment_starts.setdefault(re.split(r"[\s,;]", line.strip())[0], number)
                line = "\n"
            elif "{" in line and (match := _ATTRIBUTES.search(line[-_LONGEST_ATTRIBUTES:])):
                self._attributes[number] = match[1]
                line = line[: -len(match[0])] + "\n"
            yield line

    def _rows(self, lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
        for number, cells in split_rows(lines, delimiter, self._path):
            if len(cells) > 2:  # a comment may end the row
                starts = (n for n in range(2, len(cells)) if cells[n].startswith(self._comments))
                cells = cells[: next(starts, None) if delimiter in " \t" else None]
            if cells:
                yield number, cells

    def _fitness(self, sample: list[str], delimiter: str) -> tuple[int, int, int]:
        """Return how many rows would be sound, would have a weight, and would have two cells."""
        try:
            rows = [cells for _, cells in self._rows(iter(sample), delimiter) if len(cells) > 1]
        except ValueError:
            return 0, 0, 0
        n_weighted = sum(len(cells) > 2 and bool(NUMBER.fullmatch(cells[2])) for cells in rows)
        if delimiter != " ":
            return len(rows), n_weighted, len(rows)

        # Spaces may be within names, or padding, where another mark splits the cells.
        plain = [cells for cells in rows if not cells[0].endswith((",", ";"))]
        n_sound = sum(len(cells) == 2 or bool(NUMBER.fullmatch(cells[2])) for cells in plain)
        if 2 * sum("\t" in line.strip() for line in sample) > len(rows):
            return 0, 0, 0
        return n_sound, min(n_weighted, n_sound), len(plain)

    def _columns(self, rows: list[list[str]]) -> Columns:
        if self._header is False or not rows:
            return Columns()
        header, body = rows[0], rows[1:]
        is_numbered = bool(body) and all(
            len(cells) == len(header) + 1 and cells[0] == str(n) for n, cells in enumerate(body, 1)
        )
        padded = [""] * is_numbered + header  # R gives its row numbers no heading
        if (named := columns_named(padded)) is not None:
            return named

        def is_a_name(column: int) -> bool:
            """Whether it is text above numbers."""
            below = [cells[column] for cells in body if column < len(cells)]
            is_text = column < len(header) and not NUMBER.fullmatch(header[column])
            return is_text and bool(below) and all(map(NUMBER.fullmatch, below))

        has_numbered_nodes = len(body) > 2 and is_a_name(0) and is_a_name(1)
        if self._header or has_numbered_nodes or is_a_name(2):
            return columns_in_order(padded)
        return Columns()

    def _edge(self, line: int, cells: list[str], columns: Columns, delimiter: str) -> Edge:
        source, target, at, n_named = columns
        if len(cells) <= max(source, target) or not cells[source] or not cells[target]:
            self._fail(line, f"expected two nodes, as in the other rows, got {brief(cells)}")
        if n_named is not None and len(cells) > n_named:
            self._fail(line, f"the header names {n_named} columns, and this row is {brief(cells)}")

        weight = None
        attributes = self._attributes.pop(line, None)
        if self._weighted and attributes is not None:
            weight = self._weight_among(attributes, line)
        elif self._weighted and at is not None and at < len(cells) and cells[at]:
            if not NUMBER.fullmatch(cells[at]):
                self._fail(
                    line,
                    f"{brief(cells[at])} is not a weight, in {brief(cells)}; put quotes around a "
                    "name that holds the delimiter, or pass weighted=False to ignore that column",
                )
            weight = plain_number(cells[at], delimiter, self._path, line)
        if weight is not None and weight < 0:
            self._fail(line, f"the weight {weight} is negative; pass weighted=False to ignore it")
        return Edge(from_cell(cells[source]), from_cell(cells[target]), weight)

    def _weight_among(self, attributes: str, line: int) -> float | None:
        try:
            weight = ast.literal_eval(attributes).get("weight")
            if weight is None or math.isfinite(weight):
                return weight
        except (ValueError, SyntaxError, TypeError, AttributeError, OverflowError, MemoryError):
            pass
        self._fail(line, f"no plain weight can be read from {brief(attributes)}")

    def _fail(self, line: int, cause: str) -> NoReturn:
        raise ValueError(f"{self._path}, line {line}: {cause}")
