"""`read_table`: from a file of any format to a `Table`. Arrow's CSV reader splits text."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np

from bnglove._utils.extras import LazyModule
from bnglove._utils.messages import keyword
from bnglove.io.reading import LONGEST_LINE, AnyPath, LineReader, content_suffix, skip_lines
from bnglove.io.tables import formats
from bnglove.io.tables.rows import HEAD_ROWS, Block, Origin, Table, matching, pa, pc

csv = LazyModule("pyarrow.csv", "parquet")

NO_DELIMITER = "\x1f"  # for a table of one column, whose commas need no quotes

_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}
_OFFICE_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".docx", ".doc", ".odt", ".rtf", ".pdf")
_DELIMITER_LINE = re.compile(r'\A(\s*)"?sep=([\t -!#-~])"?[,;\t ]*$', re.I | re.M)  # Excel's
_HEAD_CHARACTERS, _BLOCK_CHARACTERS = 200_000, 2_000_000
_MOST_DELIMITERS = 5_000_000  # in a row, and so in a block whose other rows are short
_MOST_EVEN_COLUMNS = 1000  # Arrow's reader is slow to set up more
_OPENED = r'"[^"]*(?:""[^"]*)*'  # a quoted cell, up to its last quote


class Request(NamedTuple):
    """What a caller knows of the table that it wants.

    The delimiter or the sheet is the first of those that `rate` puts highest.
    """

    rate: Callable[[Table], Any]
    delimiters: Sequence[str]
    encoding: str = "utf-8"
    sheet: str | None = None
    format: str | None = None  # "csv" and "tsv" say whether quotes count
    wanted: Sequence[str] | None = None  # the columns that were named, if it is a corpus
    skip_lines: int | str = 0
    # Is given whole lines, the first one's number and the delimiter. It keeps every line's end.
    edit: Callable[[str, int, str], str] = lambda text, line, delimiter: text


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
        return formats.workbook_table(stream, name, request.sheet, request.rate)
    if file_format == "parquet":
        return formats.parquet_table(stream, name, request.wanted)
    reader = LineReader(stream, name, request.encoding)
    skip_lines(lambda: reader.read(0), request.skip_lines, name)
    if file_format == "jsonl":
        return formats.json_table(reader, request.wanted or ())

    line, text = reader.line, reader.read(_HEAD_CHARACTERS)
    delimiters = request.delimiters
    if stated := _DELIMITER_LINE.match(text):
        text = stated[1] + text[stated.end() :]
        delimiters = delimiters if len(delimiters) == 1 else [stated[2]]
    while text and not request.edit(text, line, delimiters[0]).strip():
        line, text = reader.line, reader.read(_HEAD_CHARACTERS)
    delimiters = [delimiters[0], *(each for each in delimiters[1:] if each in text + " ")]
    tables = (_Delimited(reader, each, request, text, line).table() for each in delimiters)
    return max(tables, key=request.rate)


class _Delimited:
    """A text file, as one delimiter splits it. `text` has been read, and starts at `line`."""

    def __init__(
        self, reader: LineReader, delimiter: str, request: Request, text: str, line: int
    ) -> None:
        self._reader, self._delimiter, self._request = reader, delimiter, request
        self._text, self._line = text, line
        self._origin = Origin(reader.name, "line", delimiter)
        self._holds_texts = request.wanted is not None
        # Quotes are often plain text between tabs or spaces, and in a list of words.
        is_doubtful = delimiter in "\t " or (delimiter == NO_DELIMITER and not self._holds_texts)
        is_stated = request.format in ("csv", "tsv")
        self._is_quoted = None if is_doubtful and not is_stated else request.format != "tsv"
        self._mark = mark = f"\\x{ord(delimiter):02x}"
        self._pad = pad = "" if delimiter == " " else " *"
        self._earlier = (
            rf'(?:(?:{pad}{_OPENED}"{pad}|{pad}(?:[^" {mark}\n][^{mark}\n]*)?)[{mark}\n])*'
        )
        # R quotes every string, so that its bare NA is none.
        cell = rf'(?:{_OPENED}"|NA|NaN|-?Inf|TRUE|FALSE|[-+\d.,:e ]*)[{mark}\n]'
        is_from_r = text.startswith('"') and _is_all(text, f"(?:{cell})*(?:{_OPENED})?")
        self._nulls = ["NA"] if is_from_r else []

    def table(self) -> Table:
        text = self._request.edit(self._text, self._line, self._delimiter)
        n_empty = len(text) - len(text.lstrip("\n"))
        first = text[n_empty:][:_BLOCK_CHARACTERS].split("\n", HEAD_ROWS)[:HEAD_ROWS]
        text = "\n".join(first).removesuffix("\n") + "\n"
        head = self._block(text, self._line + n_empty, is_head=True).rows()
        return Table(self._origin, head, self._blocks)

    def _blocks(self, start: int) -> Iterator[Block]:
        line = max(start, self._line)
        text = self._text.split("\n", line - self._line)[-1] or self._reader.read(_BLOCK_CHARACTERS)
        while text:
            yield self._block(self._request.edit(text, line, self._delimiter), line)
            line, text = self._reader.line, self._reader.read(_BLOCK_CHARACTERS)

    def _block(self, text: str, line: int, is_head: bool = False) -> Block:
        """Split whole lines, and any later ones that their last quoted cell takes."""
        if self._delimiter == " ":
            text = _single_spaced(text)
        if '"' not in text or self._is_quoted is False:
            return self._split(text, line, is_quoted=False)

        tidy, is_sound = text, self._is_tidy(text)
        if not is_sound:
            if not is_head and (rest := self._rest_of_cell(text, line)):
                return self._block(self._request.edit(text + rest, line, self._delimiter), line)
            if is_head and _is_all(text, self._earlier + self._pad + _OPENED):
                tidy += '"\n'
            if (is_sound := _is_all(tidy, self._earlier)) and self._pad:
                end = self._mark + r"\n"
                padded = rf' *({_OPENED}"|(?:[^{end}]*[^ {end}])?) *([{end}])'
                tidy = pc.replace_substring_regex(tidy, padded, r"\1\2").as_py()
        if self._is_quoted:
            if not is_sound and not is_head:
                raise self._stray_quote(tidy, line)
            return self._split(tidy, line, is_quoted=True)
        # In doubt, quotes count if they are sound, and either even the rows out or join no lines.
        readings = [self._split(tidy, line, is_quoted=True)] if is_sound else []
        if not readings or _n_uneven(readings[0]) or len(readings[0].lines) < text.count("\n"):
            readings.append(self._split(text, line, is_quoted=False))
        return min(readings, key=lambda block: (_n_uneven(block), -len(block.lines)))

    def _is_tidy(self, text: str) -> bool:
        """Whether all quotes are CSV's, and no cell needs to lose spaces."""
        mark = self._mark
        last = "" if self._holds_texts else " "
        plain = rf'[^" {mark}\n](?:[^{mark}\n]*[^{last}{mark}\n])?'
        return _is_all(text, rf'(?:(?:{_OPENED}"|{plain})?[{mark}\n])*')

    def _rest_of_cell(self, text: str, line: int) -> str:
        """Read on for as long as a quote is open."""
        ends_open, lines, length = self._earlier + self._pad + _OPENED, [], 0
        is_open = _is_all(text, ends_open)
        while is_open and length <= LONGEST_LINE and (following := self._reader.read(0)):
            lines.append(following)
            length += len(following)
            is_open = '"' not in following or _is_all('"' + following, ends_open)
        if is_open and len(text) + length > LONGEST_LINE:
            raise self._stray_quote(text, line, f"is open for over {LONGEST_LINE:,} characters")
        return "".join(lines)

    def _stray_quote(
        self, text: str, line: int, fault: str = "is left open or is not doubled"
    ) -> ValueError:
        sound = pc.extract_regex(text, f"^(?P<cells>{self._earlier})").as_py()["cells"]
        place = self._origin.place(line + sound.count("\n"))
        remedy = "; if quotes are plain text in this file, pass " + keyword("format", "tsv")
        return ValueError(f"{place}: a quote {fault}" + (remedy if self._holds_texts else ""))

    def _split(self, text: str, line: int, is_quoted: bool) -> Block:
        data, delimiter = text.encode(errors="replace"), self._delimiter.encode()
        if len(data) > _MOST_DELIMITERS and data.count(delimiter) > _MOST_DELIMITERS:
            raise ValueError(
                f"{self._origin.name} has a row of over {_MOST_DELIMITERS:,} delimiters, the limit"
            )
        block = None
        if (width := data.count(delimiter, 0, data.index(b"\n")) + 1) <= _MOST_EVEN_COLUMNS:
            with suppress(pa.ArrowInvalid):
                columns = self._read(data, width, is_quoted)
                block = Block.of_columns(line + np.arange(len(columns[0])), columns)
        if block is None:
            # Arrow wants rows of one width. So each cell is made a row, and a NUL follows the last
            # of each line. The text holds no CR or NUL of its own.
            data = data.replace(delimiter, b"\r").replace(b"\n", b"\r\0\r")
            (cells,) = self._read(data, 1, is_quoted)
            is_end = pc.equal(cells, "\0")
            cells = cells.filter(pc.invert(is_end))
            if is_quoted:
                cells = pc.replace_substring(cells, "\r\0\r", "\n")
                cells = pc.replace_substring(cells, "\r", self._delimiter)
            widths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
            cells = cells[: widths.sum()]  # the first rows may end within a stray quote
            block = Block.of_rows(line + np.arange(len(widths)), widths, cells)

        if is_quoted and len(block.lines) < text.count("\n"):
            n_breaks = np.asarray(pc.count_substring(block.cells, "\n"))
            if block.stride > 1:
                n_breaks = n_breaks.reshape(-1, block.stride).sum(0)
            block.lines[:] += (np.cumsum(n_breaks) - n_breaks)[block.starts]
        return block.where(block.ends > 0)

    def _read(self, data: bytes, most_columns: int, is_quoted: bool) -> list[Any]:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=len(data) + 1
            ),
            csv.ParseOptions(
                delimiter=self._delimiter,
                quote_char='"' if is_quoted else False,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                column_types={f"f{n}": pa.string() for n in range(most_columns)},
                check_utf8=False,
                null_values=self._nulls,
                strings_can_be_null=bool(self._nulls),
                quoted_strings_can_be_null=False,
            ),
        )
        columns = [each.combine_chunks() for each in table.columns]
        columns = [each.fill_null("") if each.null_count else each for each in columns]
        if not is_quoted and not self._holds_texts and self._delimiter != " " and b" " in data:
            columns = [pc.ascii_trim(each, " ") for each in columns]
        return list(map(_unquoted, columns)) if not is_quoted and b'"' in data else columns


def _is_all(text: str, pattern: str) -> bool:
    return pc.match_substring_regex(text, f"^{pattern}$").as_py()


def _n_uneven(block: Block) -> int:
    return len(block.widths) - np.bincount(block.widths, minlength=1).max()


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")


def _unquoted(cells: Any) -> Any:
    """Take the quotes off the cells that are wrapped in them as CSV would wrap them."""
    if not (is_wrapped := matching(cells, _OPENED + '"')).any():
        return cells
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(is_wrapped, inner, cells)
