"""`read_table`: from a file of any format to a `Table`."""

import itertools
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from bnglove._utils.messages import brief, keyword
from bnglove.io.reading import AnyPath, content_suffix, text_lines
from bnglove.io.tables import formats
from bnglove.io.tables.delimited import Dialect, Lines, split_lines
from bnglove.io.tables.rows import HEAD_ROWS, Row, Table, find_column, listed

_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}
_OFFICE_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".docx", ".doc", ".odt", ".rtf", ".pdf")
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)  # Excel's
_HEAD_CHARACTERS = 200_000


class Request(NamedTuple):
    """What a caller knows of the table that it wants.

    The delimiter or the sheet is the first of those that `rate` puts highest.
    """

    rate: Callable[[Table], Any]
    delimiters: Sequence[str]
    encoding: str = "utf-8"
    sheet: str | None = None
    format: str | None = None  # "csv" and "tsv" say whether quotes count
    holds_texts: bool = False
    wanted: Sequence[str] | None = None  # the columns that a corpus's user named
    edit: Callable[[Lines], Lines] = iter  # is given the lines of a text file first


def format_of(name: AnyPath) -> str | None:
    """Return the format of table that a file's ending says, if any."""
    suffix = content_suffix(name)
    if suffix in _OFFICE_SUFFIXES:
        raise ValueError(
            f"{name} is not plain text; save it as text, CSV or xlsx, or leave it out with "
            + keyword("exclude")
        )
    return _FORMAT_OF_SUFFIX.get(suffix)


def check_sheet(sheet: object) -> str | None:
    """Return a user's choice of sheet."""
    if sheet is not None and not isinstance(sheet, str):
        raise TypeError(f"sheet must be the name of a sheet, got {brief(sheet)}")
    return sheet


def read_table(stream: IO[bytes], name: str, request: Request) -> Table:
    """Open the table in a stream of bytes, which must stay open while its rows are read."""
    file_format = request.format or format_of(name)
    if file_format == "xlsx":
        return _chosen_sheet(formats.workbook_sheets(stream, name), name, request)
    if file_format == "parquet":
        rows = formats.parquet_rows(stream, name, request.wanted)
        return _of_rows(rows, name)._replace(has_header=True, unit="row")

    lines = request.edit(enumerate(text_lines(stream, name, request.encoding), 1))
    if file_format == "jsonl":
        rows = formats.json_rows(lines, name, request.wanted)
        return _of_rows(rows, name)._replace(has_header=True)
    return _delimited(lines, name, request)


def _of_rows(rows: Iterator[Row], name: str) -> Table:
    head = list(itertools.islice(rows, HEAD_ROWS))

    def rows_from(line: int) -> Iterator[Row]:
        return (row for row in itertools.chain(head, rows) if row.line >= line)

    return Table(name, head, rows_from)


def _chosen_sheet(sheets: dict[str, Iterator[Row]], name: str, request: Request) -> Table:
    def table_of(title: str) -> Table:
        return _of_rows(sheets[title], f"{name}, sheet {brief(title)}")._replace(unit="row")

    titles = list(sheets)
    if request.sheet is not None:
        if (place := find_column(request.sheet, titles, name)) is None:
            raise ValueError(f"{name} has no sheet {brief(request.sheet)}; it has {listed(titles)}")
        return table_of(titles[place])

    tables = {title: table for title in titles if (table := table_of(title)).head}
    if not tables:
        return _of_rows(iter([]), name)
    chosen = max(tables, key=lambda title: bool(request.rate(tables[title])[0]))
    if others := [title for title in tables if title != chosen]:
        warnings.warn(
            f"{name}: the sheet {brief(chosen)} was read, and not {listed(others)}. Choose one "
            "with " + keyword("sheet") + ".",
            stacklevel=1,
        )
    return tables[chosen]


def _delimited(lines: Lines, name: str, request: Request) -> Table:
    sample, n_characters = [], 0
    delimiters = request.delimiters
    for number, line in lines:
        if not n_characters and (stated := _DELIMITER_LINE.fullmatch(line)):
            delimiters = delimiters if len(delimiters) == 1 else [stated[1]]
        elif n_characters or not line.isspace():
            sample.append((number, line))
            n_characters += len(line)
        if len(sample) >= HEAD_ROWS or (n_characters > _HEAD_CHARACTERS and len(sample) > 1):
            break

    def table_of(delimiter: str) -> Table:
        is_quoted = {"csv": True, "tsv": False}.get(request.format or "")
        dialect = Dialect(delimiter, request.holds_texts, is_quoted)

        def rows_from(line: int) -> Iterator[Row]:
            rest = itertools.chain((item for item in sample if item[0] >= line), lines)
            return split_lines(rest, dialect, name, strict=request.holds_texts)

        return Table(name, list(split_lines(iter(sample), dialect, name)), rows_from, delimiter)

    return max(map(table_of, delimiters), key=request.rate)
