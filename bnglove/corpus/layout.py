"""Where the documents are in a file: its lines, all of it, or the cells of a column."""

import ast
import itertools
import json
import numbers
import re
import sys
import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from bnglove._utils.checks import check_choice, check_integer
from bnglove._utils.messages import brief, keyword, option
from bnglove.corpus.files import OpenFile
from bnglove.corpus.metadata import Recorder
from bnglove.io.reading import (
    LONGEST_LINE,
    MOST_EMPTY_LINES,
    check_encoding,
    check_plain,
    decoded,
    naming_damage,
    too_many_empty_lines,
)
from bnglove.io.tables.delimited import Lines
from bnglove.io.tables.named import named_request, text_table
from bnglove.io.tables.table import check_sheet, format_of, read_table

FORMATS = ("text", "csv", "tsv", "jsonl", "parquet", "xlsx")

# Characters read at a time. A token of this length is the longest that is always accepted.
PIECE_LENGTH = 2_000_000

_STRIDE = 997  # between the characters that are looked at, to notice a flood of empty lines
_MOSTLY_BLANK = 0.99

# A list of strings as Python, JSON, NumPy or R writes it: ['red', 'fox'], or c("red", "fox").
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

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, ("line", "file"))
        check_encoding(self.encoding)
        check_sheet(self.sheet)
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if isinstance(self.skip_lines, str):
            check_choice(
                (option("skip_lines") + ", if not a number,"), self.skip_lines, ("header",)
            )
        else:
            check_integer("skip_lines", self.skip_lines, least=0)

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
                texts = self._cells(file, recorder)
                yield from map(
                    as_document, map(without_list_marks, texts) if reads_lists else texts
                )
                return
            if recorder is not None:
                recorder.add_plain_text(file.name)
            yield from self._text_pieces(file)

    def format_of(self, name: str) -> str:
        """Return the format that was given, or else the one that the name's ending says."""
        return self.format or format_of(name) or ("text" if self.column is None else "delimited")

    def settings(self) -> dict[str, Any]:
        """Return the options as a file keeps them."""
        return {name: value for name, value in vars(self).items() if name != "sheet" or value}

    def _cells(self, file: OpenFile, recorder: Recorder | None) -> Iterator[str]:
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

        def skipping(lines: Lines) -> Lines:
            self._skip((line for _, line in lines), file.name)
            return lines

        request = named_request(self.column, recorder.options.columns if recorder else [])._replace(
            encoding=self.encoding, sheet=self.sheet, format=file_format, edit=skipping
        )
        table = read_table(file.stream, file.name, request)
        found = text_table(table, self.column)
        for line, cells in recorder.add_rows(table, found) if recorder else found.rows:
            cell = cells[found.text_place]
            if (text := cell if isinstance(cell, str) else cell_text(cell)) is None:
                raise ValueError(
                    f"{table.place(line)}: {found.names[found.text_place]!r} holds {brief(cell)}, "
                    "which is not text"
                )
            yield text

    def _text_pieces(self, file: OpenFile) -> Iterator[str]:
        is_by_line = self.unit == "line"
        is_open = not is_by_line  # whether a document still lacks its LF
        n_empty = 0
        with decoded(file.stream, file.name, self.encoding) as text:
            self._skip(_bounded_lines(text), file.name)
            while piece := check_plain(text.read(PIECE_LENGTH), file.name):
                piece = piece.replace("\ufeff", "")  # joined files have several
                n_empty = n_empty + piece.count("\n") if _is_mostly_blank(piece) else 0
                if is_by_line and n_empty > MOST_EMPTY_LINES:
                    raise too_many_empty_lines(file.name)
                if piece:
                    is_open = not (is_by_line and piece.endswith("\n"))
                    yield piece if is_by_line else piece.replace("\n", "\r")
        if is_open:
            yield "\n"

    def _skip(self, lines: Iterator[str], name: str) -> None:
        if not isinstance(self.skip_lines, str):
            deque(itertools.islice(lines, self.skip_lines), maxlen=0)
        elif all(map(str.strip, lines)):
            warnings.warn(f"{name} has no empty line, so all of it is a header.", stacklevel=1)


def _is_mostly_blank(piece: str) -> bool:
    sample = piece[::_STRIDE]
    return sum(map(str.isspace, sample)) > _MOSTLY_BLANK * len(sample)


def _bounded_lines(text: IO[str]) -> Iterator[str]:
    return iter(lambda: text.readline(LONGEST_LINE), "")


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
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(value, numbers.Real):  # a spreadsheet or pandas took "10" for a number
        return "" if value != value else str(value)
    remedy = "decode it" if isinstance(value, bytes) else "token lists go to bnglove.Corpus"
    raise TypeError(f"{place} is {brief(value)}, where a string is expected; {remedy}")


def cell_text(value: object) -> str | None:
    """Return the text of a cell that keeps its type, or None if it holds something else."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return None if isinstance(value, list | dict | bytes) else as_text(_plain(value), "")


def _plain(value: object) -> object:
    """Turn back what a spreadsheet took for a date, a time or a truth value."""
    is_plain = value is None or isinstance(value, str | numbers.Real)
    return value if is_plain else str(value)


def without_list_marks(text: str) -> str:
    """Return the strings of a list that was written as text, with spaces between them."""
    if not text.startswith(("[", "c(")) or not _BETWEEN_STRINGS.fullmatch(_STRING.sub("", text)):
        return text
    return " ".join(map(_unescaped, _STRING.findall(text)))


def _unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        return json.loads(literal) if literal.startswith('"') else ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        return literal[1:-1]
