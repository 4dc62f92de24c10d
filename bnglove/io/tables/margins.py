"""What surrounds the data of any table: titles, a header and its copies, and a row of totals."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove.io.tables.rows import MOST_TITLE_ROWS, Block, Row, Table, pc

HasNames: TypeAlias = Callable[[list[str]], bool]  # whether these cells could be the header

_TOTALS = ("total", "totals", "grand total", "sum", "合計", "合计", "총계")
_ROUNDING = 1e-4  # of a sum, as a share of the sizes of its terms


def named_row(table: Table, has_names: HasNames) -> Row | None:
    """Return the first row that has the names, unless it is as full as the row just above it."""
    found = []
    for above, row in itertools.pairwise([Row(-1, []), *table.head[:MOST_TITLE_ROWS]]):
        is_data = above.n_filled >= row.n_filled > 1 and row.line == above.line + 1
        is_data &= row.width == above.width or table.origin.delimiter is None
        found += [row] * (not is_data and has_names(row.cells))
    return max(found, key=lambda row: len(row.cells) > 1, default=None)  # a title may be the name


def from_line(table: Table, line: int) -> Table:
    """Drop the rows above a line."""
    blocks = (block.where(block.lines >= line) for block in table.blocks)
    return table._replace(head=[row for row in table.head if row.line >= line], blocks=blocks)


def below(table: Table, header: Row) -> Table:
    """Give a table the names in a row. Copies of it show where files were joined, and go too."""
    origin, body, blocks, _ = from_line(table, header.line + 1)
    # A heading may be blank, and R gives none to the numbers of its rows.
    numbers = {row.cells[0] for row in body if row.width == header.width + 1}
    is_numbered = len(numbers) == len(body) > 0 and all(map(str.isdecimal, numbers))
    is_numbered &= origin.is_from_r or origin.delimiter in ("\t", " ")
    names = [""] * is_numbered + header.cells
    names += [""] * (min(header.width, max((len(r.cells) for r in body), default=0)) - len(names))
    if names[1:]:
        blocks = (_without(block, header.cells) for block in blocks)
    return Table(origin, body, blocks, names)


def _without(block: Block, cells: list[str]) -> Block:
    is_copy = block.ends == len(cells)
    for n, cell in enumerate(cells):
        if not is_copy.any():
            return block
        is_copy &= np.asarray(pc.equal(block.column(n), cell))
    return block.where(~is_copy)


def without_totals(table: Table, place: int) -> Iterator[Block]:
    """Drop a last row that is called a total and has nothing in the column at `place`."""
    filled = (block for block in table.blocks if len(block.lines))
    for block, following in itertools.pairwise(itertools.chain(filled, [None])):
        assert block is not None
        for line, cells, _ in block.where(slice(-1, None)).rows() if following is None else ():
            label = next(filter(None, cells), "")
            if is_called_total(label) and not "".join(cells[place : place + 1]).strip():
                say_left_out(table.origin.place(line))
                block = block.where(slice(-1))
        yield block


def is_called_total(label: str) -> bool:
    """Return whether a row's first cell could mark a row of totals."""
    return label.strip(" :").lower() in _TOTALS


def are_sums(numbers: Numbers) -> Numbers:
    """Return which columns end in the sum of two or more numbers above, and so in no word's own."""
    total, size = (each[:-1].sum(0, np.float64) for each in (numbers, abs(numbers)))
    return (abs(total - numbers[-1]) <= _ROUNDING * size) & (len(numbers) > 2)


def say_left_out(place: str) -> None:
    """Warn of a row of totals."""
    warnings.warn(f"{place} is a row of totals, and was left out.", stacklevel=1)
