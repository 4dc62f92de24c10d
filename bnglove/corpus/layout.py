"""Where the documents are in a file: its lines, all of it, or the cells of a column."""

import ast
import json
import numbers
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnglove._utils.checks import check_choice, check_integer
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.native import native
from bnglove.corpus.files import OpenFile
from bnglove.corpus.metadata import Recorder
from bnglove.io.reading import (
    LONGEST_LINE,
    check_encoding,
    check_plain,
    count_empty_lines,
    decoded,
    naming_damage,
    skip_lines,
)
from bnglove.io.tables.named import named_request, text_table
from bnglove.io.tables.rows import MOST_TITLE_ROWS, OBJECT, Block, Table, cells_of, pa, pc
from bnglove.io.tables.table import format_of, read_table

FORMATS = ("text", "csv", "tsv", "jsonl", "parquet", "xlsx")

# Characters read at a time. A token of this length is the longest that is always accepted.
PIECE_LENGTH = 2_000_000

# A list of strings as Python, JSON, NumPy or R writes it: ['red', 'fox'], or c("red", "fox").
LIST_STARTS = "[", "c("
_STRING = re.compile(r"""'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*\"""")
_BETWEEN_STRINGS = re.compile(r"\[[\s,]*\]|c\([\s,]+\)")


class TooLongError(ValueError):
    """A token or a document is past its limit. Whoever knows the file adds its name."""


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    """The options of `read_corpus` that say where documents begin and end."""

    unit: str
    column: str | None
    format: str | None
    skip_lines: int | str
    encoding: str
    sheet: str | None = None
    header_rows: int | None = None

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, ("line", "file"))
        check_encoding(self.encoding)
        if self.header_rows is not None:
            n_rows = check_integer("header_rows", self.header_rows, most=MOST_TITLE_ROWS)
            vars(self)["header_rows"] = n_rows
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if isinstance(self.skip_lines, str):
            check_choice(
                (option("skip_lines") + ", if not a number,"), self.skip_lines, ("header",)
            )
        else:
            vars(self)["skip_lines"] = check_integer("skip_lines", self.skip_lines, least=0)

        if self.column is None:
            return
        if not isinstance(self.column, str):
            raise TypeError(f"column must be a name from the header, got {brief(self.column)}")
        if self.format == "text":
            raise ValueError(
                keyword("format", "text")
                + " has no columns, so "
                + keyword("column")
                + " cannot apply; drop one"
            )
        if self.unit == "file":
            raise ValueError(
                "with "
                + keyword("column")
                + ", each row is a document, so "
                + keyword("unit", "file")
                + " cannot apply"
            )

    def pieces(
        self, file: OpenFile, recorder: Recorder | None = None, reads_lists: bool = True
    ) -> Iterator[str]:
        """Yield the file's text in pieces of any length, with LF only where a document ends.

        With `reads_lists`, a cell such as ``['red', 'fox']`` loses its brackets and quotes.
        """
        with naming_damage(file.name):
            if self.format_of(file.name) != "text":
                yield from self._table_pieces(file, recorder, reads_lists)
                return
            if recorder is not None:
                recorder.add_plain_text(file.name)
            yield from self._text_pieces(file)

    def format_of(self, name: str) -> str:
        """Return the format that was given, or else the one that the name's ending says."""
        return self.format or format_of(name) or ("text" if self.column is None else "delimited")

    def settings(self) -> dict[str, Any]:
        """Return the options as a file keeps them."""
        optional = ("sheet", "header_rows")
        return {name: value for name, value in vars(self).items() if value or name not in optional}

    def _table_pieces(
        self, file: OpenFile, recorder: Recorder | None, reads_lists: bool
    ) -> Iterator[str]:
        file_format = self.format_of(file.name)
        if self.skip_lines and file_format in ("parquet", "xlsx"):
            raise ValueError(
                f"{file.name} has no lines, so " + keyword("skip_lines") + " cannot apply"
            )

        if self.unit == "file":
            raise ValueError(
                f"{file.name} is a table, whose rows are the documents, so "
                + keyword("unit", "file")
                + " cannot apply; leave the file out with "
                + keyword("exclude")
                + ", or pass "
                + keyword("format", "text")
            )

        request = named_request(self.column, recorder.wanted(file.name) if recorder else [])
        request = request._replace(
            encoding=self.encoding, sheet=self.sheet, format=file_format, skip_lines=self.skip_lines
        )
        table, place = text_table(
            read_table(file.stream, file.name, request), self.column, self.header_rows
        )
        for block in recorder.add_rows(table, place, file.name) if recorder else table.blocks:
            if len(block.lines):
                yield _documents_of(table, place, block, reads_lists)

    def _text_pieces(self, file: OpenFile) -> Iterator[str]:
        is_by_line = self.unit == "line"
        is_open = not is_by_line  # whether a document still lacks its LF
        n_empty = 0
        with decoded(file.stream, file.name, self.encoding) as text:
            skip_lines(lambda: text.readline(LONGEST_LINE), self.skip_lines, file.name)
            while piece := check_plain(text.read(PIECE_LENGTH), file.name):
                piece = piece.replace("\ufeff", "")  # joined files have several
                n_empty = count_empty_lines(n_empty, piece, file.name) if is_by_line else 0
                if piece:
                    is_open = not (is_by_line and piece.endswith("\n"))
                    yield piece if is_by_line else piece.replace("\n", "\r")
        if is_open:
            yield "\n"


def _documents_of(table: Table, place: int, block: Block, reads_lists: bool) -> str:
    """Return the text of some rows, each as `as_document` would give it."""

    def without_marks(cell: str, line: int) -> str:
        if not re.match(f'{OBJECT}[=[{{"]', cell):
            return without_list_marks(cell.lstrip()) if reads_lists else cell
        cell = cell.removeprefix(OBJECT)
        if (text := without_list_marks(cell)) != cell:
            return text
        remedy = "; open the workbook and save it, so that it has values" * cell.startswith("=")
        raise ValueError(
            f"{table.origin.place(line)}: {(table.names or [])[place]!r} holds {brief(cell)}, "
            f"which is not text{remedy}"
        )

    cells = block.column(place)
    rows = pa.ListArray.from_arrays(np.array([0, len(cells)], np.int32), cells)
    text = pc.binary_join(rows, "\n")[0].as_py() + "\n"
    starts = [start for start in (OBJECT, " [", *LIST_STARTS) if start[-1] in text]
    if np.any(is_marked := np.any([pc.starts_with(cells, start) for start in starts], axis=0)):
        marked = cells.filter(is_marked).to_pylist(), block.lines[is_marked]
        cells = pc.replace_with_mask(cells, is_marked, cells_of(list(map(without_marks, *marked))))
    elif native.count_line_feeds(text) == len(cells):
        return text
    return "".join(map(as_document, cells.to_pylist()))


def as_document(text: str) -> str:
    """End a document with LF. Its own line breaks become CR, which no decoded file holds."""
    return text.replace("\r\n", "\r").replace("\n", "\r") + "\n"


def whole_documents(pieces: Iterator[str]) -> Iterator[str]:
    """Put pieces together into documents, with LF for their own line breaks."""
    unfinished: list[str] = []
    length = 0
    for piece in pieces:
        *finished, rest = piece.split("\n")
        for ending in finished:
            yield "".join([*unfinished, ending]).replace("\r", "\n")
            unfinished, length = [], 0
        unfinished.append(rest)
        length += len(rest)
        if length > LONGEST_LINE:
            raise TooLongError(
                f"a document has over {LONGEST_LINE:,} characters, which only the words and the "
                "whitespace tokenizers can take; split it into shorter ones"
            )


def as_text(value: object, place: str) -> str:
    """Return a cell's text. A missing value is an empty document."""
    if isinstance(value, str):
        return value
    if hasattr(value, "as_py"):  # Arrow's
        return as_text(value.as_py(), place)
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(value, numbers.Real):  # a spreadsheet or pandas took "10" for a number
        return "" if value != value else str(value)
    remedy = "decode it" if isinstance(value, bytes) else "token lists go to bnglove.Corpus"
    raise TypeError(f"{place} is {brief(value)}, where a string is expected; {remedy}")


def without_list_marks(text: str) -> str:
    """Return the strings of a list that was written as text, with spaces between them."""
    if not text.startswith(LIST_STARTS) or not _BETWEEN_STRINGS.fullmatch(_STRING.sub("", text)):
        return text
    return " ".join(map(_unescaped, _STRING.findall(text)))


def _unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        return json.loads(literal) if literal.startswith('"') else ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        return literal[1:-1]
