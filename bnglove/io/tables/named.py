"""A table of documents: its header, its column of text, and the rows that are not documents."""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bnglove._utils.messages import brief, keyword
from bnglove.io.tables.rows import (
    MOST_TITLE_ROWS,
    OBJECT,
    Block,
    Origin,
    Row,
    Table,
    find_column,
    listed,
    no_such_column,
)
from bnglove.io.tables.table import NO_DELIMITER, Request
from bnglove.io.tables.values import is_date, is_missing, is_number

# A header of one name rates the same under all of these, so the first of them is taken.
_DELIMITERS = (NO_DELIMITER, ",", ";", "\t", "|")
_MOST_COLUMNS = 100_000
_TOTALS = ("total", "totals", "grand total", "sum", "合計", "合计", "총계")
_SURVEY_HEADING = re.compile(r"\{.ImportId.:.*|Open-Ended Response")  # Qualtrics, SurveyMonkey
# Columns with these names may be the text however short their cells are.
_USUAL_NAMES = {"text", "full_text", "body", "content", "review", "tweet", "sentence", "speech"}

_FEWEST_WORDS = 3  # in the average cell of prose. Ids, names, dates and links have fewer
_WORDS_OF_A_SENTENCE = 5  # a heading has fewer, unless it is a survey's question
# A column of shorter cells than this is a title or a label if another holds several times as much.
_WORDS_OF_A_TITLE, _TIMES_A_TITLE = 20, 3
_JUDGED_LENGTH = 2000  # characters of a cell, which are enough to tell it from a title
# Thai, Lao, Burmese, Khmer, Japanese and Chinese, in which a word has about this many letters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff]")
_LETTERS_A_WORD = 3
_LINK_OR_OBJECT = re.compile(rf"\w+://\S+|^{OBJECT}?\s*\[?\s*\{{.*", re.DOTALL)


class TextTable(NamedTuple):
    """The documents below a header. JSON's names grow as it is read."""

    origin: Origin
    names: list[str]
    text_place: int
    blocks: Iterator[Block]


def named_request(column: str | None, others: Sequence[str]) -> Request:
    """Return a request for the table that has `column`, or without one for a table of prose."""

    def rate(table: Table) -> tuple[bool, bool, int, int]:
        header = None if column is None else _header(table, column)
        line, cells, _ = header or _likeliest_header(table)
        return header is not None, len(cells) > 1, 0 if header else -line, len(cells)

    def rate_unnamed(table: Table) -> tuple[bool, int, int]:
        header = _likeliest_header(table)
        below = [row for row in table.head if row.line > header.line]
        if table.origin.delimiter is None:  # a sheet
            return bool(_prose_columns(header.cells, below)), 0, 0
        n_even = 1 + sum(0 <= row.width - header.width <= 1 for row in below)
        is_split = header.width > 1 and (2 * n_even > len(table.head) or header is table.head[0])
        return (True, n_even * 100 // len(table.head), header.width) if is_split else (False, 0, 0)

    wanted = list(others if column is None else [column, *others])
    return Request(rate_unnamed if column is None else rate, _DELIMITERS, wanted=wanted)


def text_table(table: Table, column: str | None, header_rows: int | None) -> TextTable:
    """Find the header and the text, which by default is the only column of prose."""
    origin, names = table.origin, table.names
    header = Row(0, []) if names is not None else column and _header(table, column)
    header = header or _likeliest_header(table)
    below = [row for row in table.head if row.line > header.line]
    if header.width > _MOST_COLUMNS:
        raise ValueError(f"{origin.name} has over {_MOST_COLUMNS:,} columns, the limit")
    if names is None:
        # A heading may be blank, and R gives none to the numbers of its rows.
        is_numbered = {row.width == header.width + 1 and row.cells[0].isdecimal() for row in below}
        names = [""] * (origin.delimiter == "\t" and is_numbered == {True}) + header.cells
        widest = max((len(row.cells) for row in below), default=0)
        names += [""] * (min(header.width, widest) - len(names))

    place = _only_prose(origin, names, below) if column is None else None
    if place is None and (place := find_column(str(column), names, origin.name)) is None:
        raise no_such_column(str(column), names, origin.name)
    if table.names is not None:
        return TextTable(origin, names, place, table.blocks(0))
    if column is None and names and _is_first_text(names, names[place]):
        raise ValueError(
            f"{origin.place(header.line)} holds {brief(names[place])}, so the table seems to have "
            "no header; add a row of names, or if that is one, give it as " + keyword("column")
        )
    headings = [header, *below][: header_rows or 1 + _n_subheadings(origin, below, place)]
    text = TextTable(origin, names, place, table.blocks(header.line))
    return text._replace(blocks=_documents(text, headings))


def _header(table: Table, column: str) -> Row | None:
    """Return the first row that has the name, unless it is as full as the row just above it."""
    above = Row(-1, [])
    for row in table.head[:MOST_TITLE_ROWS]:
        is_data = _n_filled(above) >= _n_filled(row) > 1 and row.line == above.line + 1
        is_data &= row.width == above.width or table.origin.delimiter is None
        if not is_data and find_column(column, row.cells, table.origin.name) is not None:
            return row
        above = row
    return None


def _n_filled(row: Row) -> int:
    return len(row.cells) - sum(not cell.strip() for cell in row.cells[1:])


def _likeliest_header(table: Table) -> Row:
    """Return the fullest row of names above the data. A title is narrower, or stands apart."""
    several = [row for row in table.head[:MOST_TITLE_ROWS] if len(row.cells) > 1]
    header = (several or table.head or [Row(0, [])])[0]
    for above, row in itertools.pairwise(several):
        gain = _n_filled(row) - _n_filled(header)
        if any(map(_is_usual_name, header.cells)) or any(map(_is_sentence, row.cells)):
            break
        if not all(map(_may_be_name, row.cells)):
            if gain > 0:  # data, with something below a blank heading
                break
        elif gain > 0 or (gain == 0 and above is several[0] and row.line > above.line + 1):
            header = row
    return header


def _n_subheadings(origin: Origin, rows: list[Row], text_place: int) -> int:
    """Count the rows of units or of a survey's questions that follow the names."""
    for n, row in enumerate(rows[:2]):
        if any(map(_SURVEY_HEADING.fullmatch, row.cells)):
            return n + 1
    if len(rows) < 2:
        return 0
    (line, cells, _), later = rows[0], [row.cells for row in rows[1:MOST_TITLE_ROWS]]
    above_values = [
        cell
        for n, cell in enumerate(cells)
        if (known := [each[n] for each in later if n < len(each) and not is_missing(each[n])])
        and n != text_place
        and (cell.strip() == "-" or not is_missing(cell))  # a dash stands for no unit
        and all(map(_is_value, known))
    ]
    if not above_values or any(map(_is_value, above_values)):
        return 0
    said = f"{origin.place(line)} has {listed(above_values)} above numbers or dates"
    text = "".join(cells[text_place : text_place + 1]).strip()
    if re.fullmatch(r"|-|\(\w+\)|\[\w+\]", text):
        said += ", and no text, so it was taken for part of the header. To keep it, pass "
        warnings.warn(said + keyword("header_rows", 1) + ".", stacklevel=1)
        return 1
    if sum(not is_missing(cell) for cell in above_values) > 1 or _is_question(text):
        raise ValueError(
            f"{said}; pass " + keyword("header_rows", 2) + " if it is part of the header, or "
            + keyword("header_rows", 1) + " if it is a document"
        )  # fmt: skip
    return 0


def _documents(table: TextTable, headings: list[Row]) -> Iterator[Block]:
    """Refuse rows of other widths. Drop the header, its copies, and a last row of totals."""
    origin, names, place, blocks = table
    filled = (block for block in blocks if len(block.lines))
    for block, following in itertools.pairwise(itertools.chain(filled, [None])):
        assert block is not None
        block = block.where(block.lines > headings[-1].line)
        for row in headings if names[1:] else ():
            block = block.without(row.cells)
        is_wrong = (block.widths < len(names)) | (block.ends > max(headings[0].width, len(names)))
        for line, cells, width in (
            block.where(is_wrong & bool(origin.delimiter)).where(slice(1)).rows()
        ):
            remedy = "a cell that holds the delimiter or a line break must be in quotes"
            if origin.delimiter == "\t":
                remedy += ", and if it is, pass " + keyword("format", "csv")
            raise ValueError(
                f"{origin.place(line)}: the row has {width} cell(s), {brief(cells)}, and the "
                f"header has {len(names)}; " + remedy
            )
        for line, cells, _ in block.where(slice(-1, None)).rows() if following is None else ():
            if cells[0].strip(" :").lower() in _TOTALS and not "".join(cells[place:][:1]).strip():
                said = f"{origin.place(line)} is a row of totals, and was left out."
                warnings.warn(said, stacklevel=1)
                block = block.where(slice(-1))
        yield block


def _only_prose(origin: Origin, names: list[str], body: list[Row]) -> int:
    places = _prose_columns(names, body) if body and len(names) > 1 else [0]
    if len(places) > 1:
        raise ValueError(
            f"{origin.name} has several columns of prose ({listed([names[n] for n in places])}); "
            "set " + keyword("column") + " to the one with the text"
        )
    if not places:
        raise ValueError(
            f"{origin.name} is a table with no column of prose; set " + keyword("column")
            + f" to the one with the text ({listed(names)}), pass " + keyword("format", "text")
            + " to read whole lines, or leave the file out with " + keyword("exclude")
        )  # fmt: skip
    return places[0]


def _prose_columns(names: list[str], body: list[Row]) -> list[int]:
    means, amounts = [], []
    for place in range(len(names)):
        texts = [cell[:_JUDGED_LENGTH] for row in body for cell in row.cells[place : place + 1]]
        words = {text: _n_words(text) for text in set(texts)}
        means.append(sum(map(words.__getitem__, texts)) / max(len(body), 1))
        amounts.append(sum(words.values()))  # a label that many rows share counts once

    # A field within an object, such as user.description, tells of something else.
    top = [n for n, name in enumerate(names) if _is_usual_name(name) and amounts[n]]
    long_enough = [n for n, mean in enumerate(means) if mean >= _FEWEST_WORDS]
    long_enough = [n for n in long_enough if not (top and re.fullmatch(r"\w+(\.\w+)+", names[n]))]
    most = max((amounts[n] for n in long_enough), default=0)
    prose = [
        n
        for n in long_enough
        if means[n] >= _WORDS_OF_A_TITLE or _TIMES_A_TITLE * amounts[n] > most
    ]
    return sorted({*prose, *top}) or [n for n, name in enumerate(names) if _is_usual_name(name)]


def _n_words(cell: str) -> float:
    """Return about how many words of running text a cell has. Names and titles have capitals."""
    text = _LINK_OR_OBJECT.sub("", cell[:_JUDGED_LENGTH])
    words = [word for word in text.split() if any(map(str.isalpha, word)) and not word.istitle()]
    found = max(len(words), len(_UNSPACED.findall(text)) / _LETTERS_A_WORD)
    return 0 if found >= _FEWEST_WORDS and is_date(text) else found


def _is_first_text(names: list[str], heading: str) -> bool:
    return _is_sentence(heading) or (any(map(is_number, names)) and _n_words(heading) > 1)


def _is_usual_name(heading: str) -> bool:
    return heading.strip().casefold() in _USUAL_NAMES


def _is_sentence(cell: str) -> bool:
    return _n_words(cell) >= _WORDS_OF_A_SENTENCE and not _is_question(cell)


def _is_question(cell: str) -> bool:
    return cell.rstrip().endswith(("?", ":"))


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _may_be_name(cell: str) -> bool:
    return (_n_words(cell) < _FEWEST_WORDS or _is_question(cell)) and not _is_value(cell)
