"""A table of documents: its header, its column of text, and the rows that are not documents."""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence

from bnglove._utils.messages import brief, keyword
from bnglove.io.tables.delimited import NO_DELIMITER
from bnglove.io.tables.margins import below, named_row, without_totals
from bnglove.io.tables.rows import (
    MOST_TITLE_ROWS,
    OBJECT,
    Block,
    Row,
    Table,
    find_column,
    listed,
    no_such_column,
)
from bnglove.io.tables.table import Request
from bnglove.io.tables.values import is_date, is_missing, is_number

_DELIMITERS = ("\t", ";", "|", ",", NO_DELIMITER)  # on a tie, the one that prose has less of
_MOST_COLUMNS = 100_000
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


def named_request(column: str | None, others: Sequence[str]) -> Request:
    """Return a request for the table that has `column`, or without one a usual name for text."""
    wanted = [] if column is None else [column]
    names = {name.strip().casefold() for name in wanted} or _USUAL_NAMES

    def has_names(cells: list[str]) -> bool:
        return any(cell.strip().casefold() in names for cell in cells)

    return Request(has_names, _DELIMITERS, wanted=[*wanted, *others])


def text_table(table: Table, column: str | None, header_rows: int | None) -> tuple[Table, int]:
    """Return the documents, and the place of their text. By default it is the only prose."""
    if table.names is not None:
        return table, _text_place(table, column)
    header = column and named_row(table, named_request(column, ()).has_names)
    if (header := header or _likeliest_header(table)).width > _MOST_COLUMNS:
        raise ValueError(f"{table.origin.name} has over {_MOST_COLUMNS:,} columns, the limit")
    table = below(table, header)
    names, place = table.names or [""], _text_place(table, column)
    is_numbered = any(map(is_number, names)) and _n_words(names[place]) > 1
    if column is None and (is_numbered or _is_sentence(names[place])):
        raise ValueError(
            f"{table.origin.place(header.line)} holds {brief(names[place])}, so the table seems to "
            "have no header; add a row of names, or if that is one, give it as " + keyword("column")
        )
    for row in table.head[: header_rows - 1 if header_rows else _n_subheadings(table, place)]:
        table = below(table, row)._replace(names=names)
    table = table._replace(blocks=_even_blocks(table, len(names), max(header.width, len(names))))
    return table._replace(blocks=without_totals(table, place)), place


def _likeliest_header(table: Table) -> Row:
    """Return the fullest row of names above the data. A title is narrower, or stands apart."""
    top = table.head[:MOST_TITLE_ROWS]
    rows = [row for row in top if row.cells[1:]] or [r for r in top if r.cells[0][:2] != "# "]
    header = rows[0] if rows else Row(0, [])
    for n, (above, row) in enumerate(itertools.pairwise(rows)):
        gain, is_usual = row.n_filled - header.n_filled, any(map(_is_usual_name, row.cells))
        if any(map(_is_usual_name, header.cells)) or any(map(_is_sentence, row.cells)):
            break
        if not all(map(_may_be_name, row.cells)):
            if gain > 0:  # data, with something below a blank heading
                break
        elif gain > 0 or (is_usual and not row.cells[1:]):
            header = row
        elif gain == 0 and row.line - above.line > _gap_after(row, top):
            if not is_usual and (n > 0 or not row.cells[1:]):
                raise ValueError(
                    f"in {table.origin.name}, either line {header.line} or line {row.line} could "
                    "be the header; name the column of text with " + keyword("column")
                )
            header = row
    return header


def _gap_after(row: Row, rows: list[Row]) -> int:
    """Return how many lines on the next row is. Some programs leave one empty after every row."""
    return next((each.line - row.line for each in rows if each.line > row.line), 1)


def _n_subheadings(table: Table, text_place: int) -> int:
    """Count the rows of units or of a survey's questions that follow the names."""
    origin, rows = table.origin, table.head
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


def _even_blocks(table: Table, fewest: int, most: int) -> Iterator[Block]:
    """Refuse a line of text whose cells do not match the header's."""
    remedy = "a cell that holds the delimiter or a line break must be in quotes"
    if table.origin.delimiter == "\t":
        remedy += ", and if it is, pass " + keyword("format", "csv")
    for block in table.blocks:
        is_wrong = ((block.widths < fewest) | (block.ends > most)) & bool(table.origin.delimiter)
        for line, cells, width in block.where(is_wrong).where(slice(1)).rows():
            raise ValueError(
                f"{table.origin.place(line)}: the row has {width} cell(s), {brief(cells)}, and the "
                f"header has {fewest}; " + remedy
            )
        yield block


def _text_place(table: Table, column: str | None) -> int:
    origin, names = table.origin, table.names or []
    if column is not None:
        if (place := find_column(column, names, origin.name)) is None:
            raise no_such_column(column, names, origin.name)
        return place
    places = _prose_columns(names, table.head) if table.head and names[1:] else [0]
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
