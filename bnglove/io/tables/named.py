"""The header of a table of documents, and its column of text."""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bnglove._utils.messages import brief, keyword
from bnglove.io.tables.dates import is_date
from bnglove.io.tables.delimited import NO_DELIMITER
from bnglove.io.tables.prose import FEWEST_WORDS, is_usual_name, n_words, prose_columns
from bnglove.io.tables.rows import (
    MOST_TITLE_ROWS,
    Row,
    Table,
    filled_part,
    find_column,
    is_blank,
    listed,
    no_such_column,
)
from bnglove.io.tables.table import Request
from bnglove.io.tables.values import as_text, is_number

# A header of one name rates the same under all of these, so the first of them is taken.
_DELIMITERS = (NO_DELIMITER, ",", ";", "\t", "|")
_TOTALS = ("total", "totals", "grand total", "sum", "合計", "合计", "총계")
_WORDS_OF_A_SENTENCE = 5  # a heading has fewer, unless it is a survey's question


class TextTable(NamedTuple):
    """The rows below a header, each with a cell for every name. JSON's names grow as it is read."""

    names: list[Any]
    text_place: int
    rows: Iterator[Row]


def named_request(column: str | None, others: Sequence[str]) -> Request:
    """Return a request for the table that has `column`, or without one for a table of prose."""

    def rate(table: Table) -> tuple[bool, bool, int, int]:
        header = None if column is None else _header(table, column)
        line, cells = header or _likeliest_header(table)
        width = len(filled_part(cells))
        return header is not None, width > 1, 0 if header else -line, width

    def rate_unnamed(table: Table) -> tuple[bool, float, int]:
        if table.delimiter is None:  # a sheet
            header = _likeliest_header(table)
            return bool(prose_columns(header.cells, _body(table, header))), 0, 0
        if not table.head:
            return False, 0, 0
        ((width, n_rows),) = Counter(len(row.cells) for row in table.head).most_common(1)
        evenness = n_rows / len(table.head) if width > 1 else 0
        is_split = evenness > 1 / 2 or len(table.head[0].cells) > 1
        return (True, evenness, width) if is_split else (False, 0, 0)

    wanted = list(dict.fromkeys(others if column is None else [column, *others]))
    chosen = rate_unnamed if column is None else rate
    return Request(chosen, _DELIMITERS, holds_texts=True, wanted=wanted)


def text_table(table: Table, column: str | None) -> TextTable:
    """Find the header and the text, which by default is the only column of prose."""
    likeliest = _likeliest_header(table)
    if (header := likeliest if column is None else _header(table, column)) is None:
        raise no_such_column(str(column), filled_part(likeliest.cells), table.name)
    names = _names(table, header)
    if column is None:
        place = _only_prose(table, header, names)
    else:
        place = find_column(column, names, table.name) or 0
    return TextTable(names, place, _full_rows(table, header, names, place))


def _names(table: Table, header: Row) -> list[Any]:
    """Return the headings, without the blank ones at the end that have nothing below them."""
    if table.has_header:
        return header.cells
    below = [cells for cells in _body(table, header) if len(cells) == len(header.cells)]
    width = max(len(filled_part(cells)) for cells in [header.cells, *below])
    return [""] * _has_row_names(table, header) + header.cells[:width]


def _body(table: Table, header: Row) -> list[list[Any]]:
    return [row.cells for row in table.head if row.line > header.line]


def _only_prose(table: Table, header: Row, names: list[Any]) -> int:
    body = _body(table, header)
    places = prose_columns(names, body) if body and len(names) > 1 else [0]
    if len(places) > 1:
        raise ValueError(
            f"{table.name} has several columns of prose ({listed([names[n] for n in places])}); "
            "set " + keyword("column") + " to the one with the text"
        )
    if not places:
        raise ValueError(
            f"{table.name} is a table with no column of prose; set "
            + keyword("column")
            + f" to the one with the text ({listed(names)}), pass "
            + keyword("format", "text")
            + " to read whole lines, or leave the file out with "
            + keyword("exclude")
        )
    if names and not table.has_header and _is_first_text(names, names[places[0]]):
        raise ValueError(
            f"{table.place(header.line)} holds {brief(names[places[0]])}, so the table seems to "
            "have no header; add a row of names, or if that is one, give it as " + keyword("column")
        )
    return places[0]


def _is_first_text(names: list[Any], heading: object) -> bool:
    is_among_numbers = any(is_number(as_text(name)) for name in names)
    return _is_sentence(heading) or (is_among_numbers and n_words(heading) > 1)


def _is_sentence(cell: object) -> bool:
    return n_words(cell) >= _WORDS_OF_A_SENTENCE and not _is_question(as_text(cell))


def _is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", ":"))


def _full_rows(table: Table, header: Row, names: list[Any], text_place: int) -> Iterator[Row]:
    rows: Iterator[Row] = itertools.islice(table.rows_from(header.line), 1, None)
    widest = max(len(names), len(header.cells))
    for line, cells in rows if table.has_header else _without_total(table, rows, text_place):
        if len(names) > 1 and cells == header.cells and not table.has_header:
            continue  # files were joined
        if table.delimiter is None:
            cells = cells + [None] * (len(names) - len(cells))
        elif len(cells) < len(names) or not all(map(is_blank, cells[widest:])):
            raise _wrong_width(table, Row(line, cells), len(names))
        yield Row(line, cells)


def _without_total(table: Table, rows: Iterator[Row], required: int) -> Iterator[Row]:
    """Drop a spreadsheet's last row of totals, which has nothing in the `required` column."""
    held = None
    for row in rows:
        if held is not None:
            yield held
        is_total = str(row.cells[0]).strip(" :").lower() in _TOTALS
        held = row if is_total and all(map(is_blank, row.cells[required:][:1])) else None
        if held is None:
            yield row
    if held is not None:
        warnings.warn(
            f"{table.place(held.line)} is a row of totals, and was left out.", stacklevel=1
        )


def _header(table: Table, column: str) -> Row | None:
    """Return the first row that has the name, unless it is as wide as the row just above it."""
    above = Row(-1, [])
    for row in table.head[: 1 if table.has_header else MOST_TITLE_ROWS]:
        names = filled_part(row.cells)
        is_data = len(names) == len(filled_part(above.cells)) > 1 and row.line == above.line + 1
        if not is_data and find_column(column, names, table.name) is not None:
            return row
        above = row
    return None


def _likeliest_header(table: Table) -> Row:
    """Return the widest row of names above the data. A title is narrower, or stands apart."""
    first = table.head[0] if table.head else Row(0, [])
    several = [row for row in table.head[:MOST_TITLE_ROWS] if len(filled_part(row.cells)) > 1]
    if table.has_header or not several:
        return first
    header = several[0]
    for above, row in itertools.pairwise(several):
        gain = len(filled_part(row.cells)) - len(filled_part(header.cells))
        if any(map(is_usual_name, header.cells)) or any(map(_is_sentence, row.cells)):
            break
        if not all(map(_may_be_name, row.cells)):
            if gain > 0:  # data, with something below a blank heading
                break
        elif gain > 0 or (gain == 0 and above is several[0] and row.line > above.line + 1):
            header = row
    return header


def _may_be_name(cell: object) -> bool:
    text = as_text(cell)
    is_short = n_words(text) < FEWEST_WORDS or _is_question(text)
    return is_short and not is_number(text) and not is_date(text)


def _has_row_names(table: Table, header: Row) -> bool:
    """Return whether each row starts with a number that has no heading, as R writes them."""
    body = _body(table, header)
    if table.delimiter != "\t" or not body:  # between commas, such a row may be a text in two parts
        return False
    return all(len(row) == len(header.cells) + 1 and row[0].isdecimal() for row in body)


def _wrong_width(table: Table, row: Row, width: int) -> ValueError:
    remedy = "a cell that holds the delimiter or a line break must be in quotes"
    if table.delimiter == "\t":
        remedy += ", and if it is, pass " + keyword("format", "csv")
    return ValueError(
        f"{table.place(row.line)}: the row has {len(row.cells)} cell(s), {brief(row.cells)}, and "
        f"the header has {width}; " + remedy
    )
