"""What every format of table is read into: blocks of rows, whose cells are Arrow's text."""

import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import suggest
from bnglove._utils.extras import LazyModule
from bnglove._utils.messages import brief

pa, pc = LazyModule("pyarrow", "parquet"), LazyModule("pyarrow.compute", "parquet")
Cells: TypeAlias = Any  # an Arrow array of strings, with no nulls

HEAD_ROWS = 1000  # the rows that decide a table's delimiter, header and columns
MOST_TITLE_ROWS = 50
OBJECT = "\ufffc"  # Unicode's sign for one. It starts a cell that holds a list or a formula

_MOST_NAMES_LISTED = 12


class Row(NamedTuple):
    """A row, without the blank cells at its end."""

    line: int
    cells: list[str]
    width: int = 0  # with them

    @property
    def n_filled(self) -> int:
        """The cells that are not blank. The first always counts, since it may head row numbers."""
        return len(self.cells) - sum(not cell.strip() for cell in self.cells[1:])


class Block(NamedTuple):
    """Rows of any widths. Cell n of row r is ``cells[starts[r] + n * stride]``."""

    lines: Ints
    widths: Ints
    ends: Ints  # the widths without the blank cells at the end, with which spreadsheets pad rows
    starts: Ints
    stride: int
    cells: Cells

    @classmethod
    def of_columns(cls, lines: Ints, columns: Sequence[Cells]) -> "Block":
        """Return rows of one width."""
        cells, ends = pa.concat_arrays(columns), np.full(len(lines), len(columns))
        if not are_filled(columns[-1]).all():
            is_filled = are_filled(cells).reshape(len(columns), -1)
            ends = is_filled.any(0) * (len(columns) - is_filled[::-1].argmax(0))
        return cls(
            lines, np.full(len(lines), len(columns)), ends, np.arange(len(lines)), len(lines), cells
        )

    @classmethod
    def of_rows(cls, lines: Ints, widths: Ints, cells: Cells) -> "Block":
        """Return rows whose cells follow one another."""
        stops = np.cumsum(widths)
        filled_up_to = np.maximum.accumulate(are_filled(cells) * np.arange(1, len(cells) + 1))
        ends = np.maximum(filled_up_to[stops - 1] - (stops - widths), 0)
        return cls(lines, widths, ends, stops - widths, 1, cells)

    def where(self, chosen: Any) -> "Block":
        """Return some of the rows, by a mask, a slice or their numbers."""
        if getattr(chosen, "dtype", None) == np.bool_ and chosen.all():
            return self
        return Block(*(each[chosen] for each in self[:4]), self.stride, self.cells)  # type: ignore[call-arg]

    def column(self, n: int) -> Cells:
        """Return cell n of each row, which is empty if the row is too short."""
        places, is_short = self.starts + n * self.stride, self.widths <= n
        if len(places) and not is_short.any() and places[-1] - places[0] == len(places) - 1:
            return self.cells.slice(places[0], len(places))
        return self.cells.take(pa.array(places, mask=is_short)).fill_null("")

    def rows(self) -> list[Row]:
        """Return the rows as Python's strings."""
        firsts = np.cumsum(self.ends) - self.ends
        ranks = np.arange(self.ends.sum()) - np.repeat(firsts, self.ends)
        cells = self.cells.take(np.repeat(self.starts, self.ends) + ranks * self.stride).to_pylist()
        spans = zip(
            *(a.tolist() for a in (self.lines, firsts, self.ends, self.widths)), strict=True
        )
        return [Row(line, cells[n : n + end], width) for line, n, end, width in spans]


class Origin(NamedTuple):
    """What is known of a table apart from its cells."""

    name: str
    unit: str = "line"
    delimiter: str | None = None  # None if the format keeps types
    is_from_r: bool = False

    def place(self, line: int) -> str:
        """Return how a message names a row."""
        return f"{self.name}, {self.unit} {line}"


class Table(NamedTuple):
    """An open table, whose `blocks` can be read once. `head` shows their first rows."""

    origin: Origin
    head: list[Row]
    blocks: Iterator[Block]
    names: list[str] | None = None  # once they are apart from the rows. JSON's grow as it is read

    @classmethod
    def of(cls, origin: Origin, blocks: Iterable[Block], names: list[str] | None = None) -> "Table":
        """Read the first block."""
        filled = (block for block in blocks if len(block.lines))
        first = list(itertools.islice(filled, 1))
        head = [row for block in first for row in block.where(slice(HEAD_ROWS)).rows()]
        return cls(origin, head, itertools.chain(first, filled), names)

    def rows(self) -> Iterator[Row]:
        """Read the table a row at a time."""
        return (row for block in self.blocks for row in block.rows() if row.cells)


def as_text(cell: object) -> str:
    """Return a typed cell as text. A gap makes pandas store whole numbers as floats."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict | set | bytes | np.ndarray):
        return OBJECT + json.dumps(cell, ensure_ascii=False, default=str)
    if cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or cell != cell:
        return ""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63
    return str(int(cell) if is_whole else cell)  # type: ignore[call-overload]


def cells_of(values: Sequence[object]) -> Cells:
    """Return Python's values as cells."""
    texts = list(map(as_text, values))
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:  # half of an emoji, as JSON has where a post was cut short
        return pa.array([text.encode(errors="replace").decode() for text in texts])


def are_filled(cells: Cells) -> Ints:
    """Return which cells hold more than whitespace."""
    return np.asarray(pc.binary_length(cells)).astype(bool) & ~np.asarray(pc.utf8_is_space(cells))


def matching(cells: Cells, pattern: str) -> Ints:
    """Return which cells are, as a whole, of this form."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def find_column(column: str, names: Sequence[object], file: str) -> int | None:
    """Find a column by its exact name, or else regardless of case and spaces around it."""
    folded = column.strip().casefold()
    found = [n for n, name in enumerate(names) if name == column] or [
        n for n, name in enumerate(names) if str(name).strip().casefold() == folded
    ]
    if len(found) > 1:
        raise ValueError(f"{file} has {len(found)} columns named {column!r}; rename all but one")
    return found[0] if found else None


def words_in(name: str) -> list[str]:
    """Split a heading such as amount_paid or createdAt."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def listed(names: Sequence[object]) -> str:
    """Return the first few names, for a message."""
    shown = ", ".join(map(brief, names[:_MOST_NAMES_LISTED]))
    return shown + ", ..." * (len(names) > _MOST_NAMES_LISTED) or "none"


def fields_of(column: str, names: Iterable[object]) -> list[object]:
    """Return the names of the fields within a column, as user.id is within user."""
    return [name for name in names if str(name).lower().startswith(column.lower() + ".")]


def no_such_column(column: str, names: Sequence[object], file: str) -> ValueError:
    """Return the error for a name that a table lacks."""
    if parts := fields_of(column, names):
        return ValueError(f"in {file}, {brief(column)} is an object; name one of {listed(parts)}")
    close = suggest(column, map(str, names))
    return ValueError(f"{file} has no column {brief(column)}; it has {listed(names)}{close}")
