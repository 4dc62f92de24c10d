"""Text whose cells are split by a known delimiter. Arrow's CSV reader does the splitting."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from bnglove._utils.extras import LazyModule
from bnglove._utils.messages import keyword
from bnglove.io.reading import LONGEST_LINE, LineReader
from bnglove.io.tables.rows import Block, Cells, Origin, Table, matching, pa, pc

csv = LazyModule("pyarrow.csv", "parquet")

# Is given whole lines, the first one's number and the delimiter. It keeps every line's end.
Edit: TypeAlias = Callable[[str, int, str], str]

NO_DELIMITER = "\x1f"  # for a table of one column
_OPENED = r'"[^"]*(?:""[^"]*)*'  # a quoted cell, up to its last quote

_BLOCK_CHARACTERS = 2_000_000
_MOST_DELIMITERS = 5_000_000  # in a row, and so in a block whose other rows are short
_MOST_EVEN_COLUMNS = 1000  # Arrow's reader is slow to set up more


class Splitter:
    """Reads a text in blocks of rows. The spaces around a cell go, unless it `holds_texts`."""

    def __init__(
        self, reader: LineReader, delimiter: str, format: str | None, holds_texts: bool, edit: Edit
    ) -> None:
        self._reader, self._delimiter, self._edit = reader, delimiter, edit
        self._holds_texts = holds_texts
        self._origin = Origin(reader.name, "line", delimiter)
        # Quotes are often plain text between tabs or spaces, and in a list of words.
        is_doubtful = delimiter in "\t " or (delimiter == NO_DELIMITER and not holds_texts)
        self._is_quoted = {"csv": True, "tsv": False}.get(format or "", not is_doubtful or None)
        self._ends = ends = rf"\x{ord(delimiter):02x}\n"
        pad, last = " *" * (delimiter != " "), " " * (not holds_texts)
        self._sound = rf'(?:{pad}(?:{_OPENED}"{pad}|[^" {ends}][^{ends}]*)?[{ends}])*'
        self._tidy = rf'(?:(?:{_OPENED}"|[^" {ends}](?:[^{ends}]*[^{last}{ends}])?)?[{ends}])*'
        self._open = self._sound + pad + _OPENED

    def table(self, text: str, line: int) -> Table:
        """Open the table, of which `text` has been read, from this line on."""
        # R quotes every string, so that its bare NA is none.
        cell = rf'(?:{_OPENED}"|NA|NaN|-?Inf|TRUE|FALSE|[-+\d.,:e ]*)[{self._ends}]'
        is_from_r = text.startswith('"') and _is_all(text, f"(?:{cell})*(?:{_OPENED})?")
        self._origin = self._origin._replace(is_from_r=is_from_r)
        return Table.of(self._origin, self._blocks(text, line))

    def _blocks(self, text: str, line: int) -> Iterator[Block]:
        while text:
            block = self._block(self._edit(text, line, self._delimiter), line)
            yield block.where(block.ends > 0)
            line, text = self._reader.line, self._reader.read(_BLOCK_CHARACTERS)

    def _block(self, text: str, line: int) -> Block:
        """Split whole lines, and any later ones that their last quoted cell takes."""
        text = _single_spaced(text) if self._delimiter == " " else text
        if '"' not in text or self._is_quoted is False:
            return self._split(text, line, is_quoted=False)

        tidy: str | None = text
        if not _is_all(text, self._tidy):
            if rest := self._rest_of_cell(text, line):
                return self._block(self._edit(text + rest, line, self._delimiter), line)
            padded = rf' *({_OPENED}"|(?:[^{self._ends}]*[^ {self._ends}])?) *([{self._ends}])'
            is_sound = _is_all(text, self._sound)
            tidy = pc.replace_substring_regex(text, padded, r"\1\2").as_py() if is_sound else None
        if self._is_quoted and tidy is None:
            raise self._stray_quote(text, line, "is left open or is not doubled")
        readings = [] if tidy is None else [self._split(tidy, line, is_quoted=True)]
        # In doubt, quotes count if they are sound, and either even the rows out or join no lines.
        if not self._is_quoted and not (readings and _faults(readings[0], text) == (0, 0)):
            readings.append(self._split(text, line, is_quoted=False))
        return (
            min(readings, key=lambda block: _faults(block, text)) if readings[1:] else readings[0]
        )

    def _rest_of_cell(self, text: str, line: int) -> str:
        """Read on for as long as a quote is open."""
        lines, length, is_open = [], len(text), _is_all(text, self._open)
        while is_open and (following := self._reader.read(0)):
            lines.append(following)
            if (length := length + len(following)) > LONGEST_LINE:
                raise self._stray_quote(text, line, f"is open for over {LONGEST_LINE:,} characters")
            is_open = '"' not in following or _is_all('"' + following, self._open)
        return "".join(lines)

    def _stray_quote(self, text: str, line: int, fault: str) -> ValueError:
        sound = pc.extract_regex(text, f"^(?P<cells>{self._sound})").as_py()["cells"]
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
            cells = pc.replace_substring(cells.filter(pc.invert(is_end)), "\r\0\r", "\n")
            cells = pc.replace_substring(cells, "\r", self._delimiter)
            widths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
            block = Block.of_rows(line + np.arange(len(widths)), widths, cells)

        if is_quoted and len(block.lines) < text.count("\n"):
            n_breaks = np.asarray(pc.count_substring(block.cells, "\n"))
            if block.stride > 1:
                n_breaks = n_breaks.reshape(-1, block.stride).sum(0)
            block.lines[:] += (np.cumsum(n_breaks) - n_breaks)[block.starts]
        return block

    def _read(self, data: bytes, most_columns: int, is_quoted: bool) -> list[Cells]:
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
                null_values=["NA"],
                strings_can_be_null=self._origin.is_from_r,
                quoted_strings_can_be_null=False,
            ),
        )
        columns = [each.chunk(0) for each in table.combine_chunks().columns]
        columns = [each.fill_null("") if each.null_count else each for each in columns]
        if not is_quoted and not self._holds_texts and self._delimiter != " " and b" " in data:
            columns = [pc.ascii_trim(each, " ") for each in columns]
        return list(map(_unquoted, columns)) if not is_quoted and b'"' in data else columns


def _is_all(text: str, pattern: str) -> bool:
    return pc.match_substring_regex(text, f"^{pattern}$").as_py()


def _faults(block: Block, text: str) -> tuple[int, int]:
    """Return how many rows lack the usual width, and how many lines were joined."""
    widths = block.widths[block.ends > 0]
    n_uneven = len(widths) - np.bincount(widths, minlength=1).max()
    return n_uneven, text.count("\n") - len(block.lines)


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")


def _unquoted(cells: Cells) -> Cells:
    """Take the quotes off the cells that are wrapped in them as CSV would wrap them."""
    if not (is_wrapped := matching(cells, _OPENED + '"')).any():
        return cells
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(is_wrapped, inner, cells)
