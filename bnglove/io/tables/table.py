"""`read_table`: from a file of any format to a `Table`, by the rules for sheets and delimiters."""

import re
import statistics
import warnings
from collections.abc import Sequence
from typing import IO, NamedTuple

from bnglove._utils.messages import brief, keyword
from bnglove.io.reading import AnyPath, LineReader, content_suffix, skip_lines
from bnglove.io.tables import formats
from bnglove.io.tables.delimited import NO_DELIMITER, Edit, Splitter
from bnglove.io.tables.margins import HasNames, named_row
from bnglove.io.tables.rows import HEAD_ROWS, MOST_TITLE_ROWS, Origin, Table, find_column, listed

_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}
_OFFICE_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".docx", ".doc", ".odt", ".rtf", ".pdf")
_HEAD_CHARACTERS = 200_000
_DELIMITER_LINE = re.compile(r'\A(\s*)"?sep=([\t -!#-~])"?[,;\t ]*$', re.I | re.M)  # Excel's
_QUOTED_CELL = re.compile(r'"(?<![^\s;,|]")[^"]*(?:""[^"]*)*(?:"|\Z)')
_DECIMAL_COMMA = re.compile(r"(?m)^(\S+ +\S+ +-?\d+),(?=\d+ *$)")  # as in: cat pet 0,5


class Request(NamedTuple):
    """What a caller knows of the table that it wants."""

    has_names: HasNames
    delimiters: Sequence[str]  # the last is for a text that has none of the others
    encoding: str = "utf-8"
    sheet: str | None = None
    format: str | None = None  # "csv" and "tsv" say whether quotes count
    fewest_cells: int = 2  # of a row that a delimiter splits
    wanted: Sequence[str] | None = None  # the columns that were named, if it is a corpus
    skip_lines: int | str = 0
    edit: Edit = lambda text, line, delimiter: text


def format_of(name: AnyPath) -> str | None:
    """Return the format of table that a file's ending says, if any."""
    if content_suffix(name) in _OFFICE_SUFFIXES:
        remedy = "save it as text, CSV or xlsx, or leave it out with " + keyword("exclude")
        raise ValueError(f"{name} is not plain text; " + remedy)
    return _FORMAT_OF_SUFFIX.get(content_suffix(name))


def read_table(stream: IO[bytes], name: str, request: Request) -> Table:
    """Open the table in a stream of bytes, which must stay open while its rows are read."""
    file_format = request.format or format_of(name)
    if file_format == "xlsx":
        return _sheet(formats.sheets_of(stream, name), name, request)
    if file_format == "parquet":
        return formats.parquet_table(stream, name, request.wanted)
    reader = LineReader(stream, name, request.encoding)
    skip_lines(lambda: reader.read(0), request.skip_lines, name)
    if file_format == "jsonl":
        return formats.json_table(reader, request.wanted or ())

    line, text = reader.line, reader.read(_HEAD_CHARACTERS)
    if stated := _DELIMITER_LINE.match(text):
        text = stated[1] + text[stated.end() :]
    while not (start := request.edit(text, line, ",")).strip() and text:
        line, text = reader.line, reader.read(_HEAD_CHARACTERS)
    delimiter = stated[2] if stated and request.delimiters[1:] else _delimiter(start, request)
    splitter = Splitter(reader, delimiter, request.format, request.wanted is not None, request.edit)
    return splitter.table(text, line)


def _sheet(sheets: dict[str, formats.Blocks], name: str, request: Request) -> Table:
    """Open the named sheet, or the one that has the names, or else the one with several columns."""
    titles = list(sheets)
    if request.sheet is not None:
        if not isinstance(request.sheet, str):
            raise TypeError(f"sheet must be the name of a sheet, got {brief(request.sheet)}")
        if (place := find_column(request.sheet, titles, name)) is None:
            raise ValueError(f"{name} has no sheet {brief(request.sheet)}; it has {listed(titles)}")
        titles = [titles[place]]
    tables = {t: Table.of(Origin(f"{name}, sheet {brief(t)}", "row"), sheets[t]) for t in titles}
    filled = [title for title in titles if tables[title].head]
    named = [title for title in filled if named_row(tables[title], request.has_names)]
    wide = [title for title in filled if any(row.cells[1:] for row in tables[title].head)]
    if not (found := named or wide or filled):
        return Table.of(Origin(name), [])
    remedy = "keep one, or choose it with " + keyword("sheet")
    if found[1:]:
        raise ValueError(f"{name} has a table in each of the sheets {listed(found)}; " + remedy)
    if others := [title for title in filled if title != found[0]]:
        said = f"{name}: the sheet {brief(found[0])} was read, and not {listed(others)}."
        warnings.warn(said + " Choose one with " + keyword("sheet") + ".", stacklevel=1)
    return tables[found[0]]


def _delimiter(text: str, request: Request) -> str:
    """Return the delimiter that splits the most of the first rows. The later half count first."""
    lines = list(filter(str.strip, _QUOTED_CELL.sub("_", text).split("\n")))[:HEAD_ROWS]
    rows = _DECIMAL_COMMA.sub(r"\1.", "\n".join(lines)).split("\n")
    half, least, last = len(rows) // 2, request.fewest_cells, request.delimiters[-1]
    splits = {mark: [row.count(mark) + 1 >= least for row in rows] for mark in request.delimiters}
    if " " in splits:  # which are within names or beside the true delimiter, if there is one
        rivals = [splits[mark] for mark in ";,|" if mark in splits]
        splits[" "] = [
            len(row.split()) >= least and not any(each[n] for each in rivals)
            for n, row in enumerate(rows)
        ]
    found = max(splits, key=lambda m: (sum(splits[m][half:]), m != " ", sum(splits[m]), m == last))
    if last != NO_DELIMITER or not lines:
        return found

    # The commas of a single column need no quotes. It has one name, and uneven rows.
    top = text.replace('"', "").split("\n", MOST_TITLE_ROWS)[:MOST_TITLE_ROWS]
    alone = {row for row in top if request.has_names([row]) and "\t" not in row}
    named = [row for row in top if row not in alone and request.has_names(row.split(found))]
    counts = [row.count(found) for row in rows[min(half, len(rows) - 2) :]]
    is_even = 2 * counts.count(statistics.mode(counts) or -1) > len(counts)
    return found if named or (not alone and (splits[found][0] or is_even)) else NO_DELIMITER
