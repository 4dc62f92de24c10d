"""Files that list words: stop words, a vocabulary, phrases, or the four words of analogies."""

import io
import itertools
import os
import re
from collections.abc import Iterator

import numpy as np

from bnglove._utils.messages import brief
from bnglove.io.fields import from_cell
from bnglove.io.reading import AnyPath, LineReader, content_suffix, open_bytes, read_whole
from bnglove.io.tables.delimited import NO_DELIMITER
from bnglove.io.tables.margins import are_sums, below, is_called_total, named_row, say_left_out
from bnglove.io.tables.rows import MOST_TITLE_ROWS, Row, Table
from bnglove.io.tables.table import Request, format_of, read_table
from bnglove.io.tables.values import is_number

_HEADING = re.compile(r"(?:stop[ _]?)?words?|(?:term|token|feature|phrase)s?|vocabulary", re.I)
_UNNAMED = (["0"], ["0", "1"])  # what pandas calls the columns after its index
_SEVERAL_WORDS = re.compile(r"[^\W\d][,;、，]+[^\W\d]|\",\"|\t")
_TAGS = re.compile(r"(?<=\S)(?: \d+)?(?: [a-z]{1,4}|\t[A-Z]+(?:\t\S+)?)?[ \t]*$", re.M)
_STRING = re.compile(
    r"""'(?:[^'\\\n]|\\['"\\]|\\u[\da-fA-F]{4})*'|"(?:[^"\\\n]|\\['"\\]|\\u[\da-fA-F]{4})*\""""
)
_AROUND_STRINGS = re.compile(r"(?:[\w.]+ *(?:=|<-) ?)?(?:c\(|set\()?[\s,;\[\](){}]*")
_ONLY_KEY = re.compile(r'\A\s*\{\s*"[^"]*"\s*:(?=\s*\[)')  # as in {"en": ["the", "of"]}
# Snowball's lists have words, and then a bar and a comment. "| 12" is a sign and its count.
_SNOWBALL_COMMENT = re.compile(r"(?m)^[^=|\n]*(?<!\S)\|[ \t]*[^\W\d]")
_BYTES_A_BYTE = 30  # of memory, once each short word is a string
_ANALOGY_HEADING = re.compile(r"(?:word|w)[ _]?[1-4a-d]", re.IGNORECASE)


def read_word_list(
    path: AnyPath, may_have_spaces: bool = False, may_have_tags: bool = False
) -> list[str]:
    """Read a list in UTF-8, without repeats. "# " begins a comment.

    It may have an entry on each line, or entries with commas or semicolons. It may be a list of
    Snowball's, a list of strings in JSON, Python, R or YAML, or a table with one column of words.

    With `may_have_spaces`, most entries may be phrases, and otherwise only a few. With
    `may_have_tags`, a word may be followed by its frequency and its part of speech, as in the
    dictionaries of jieba and Kiwi.
    """
    content, file_format = read_whole(path, _BYTES_A_BYTE), format_of(path)

    def edit(text: str, *_: object) -> str:
        text = _without_comments(text)
        return _TAGS.sub("", text) if may_have_tags and not file_format else text

    try:
        is_text = file_format not in ("xlsx", "parquet")
        reader = LineReader(io.BytesIO(content), name := os.fspath(path), "utf-8")
        text = reader.read(len(content)) if is_text else ""
        if not (words := _written_out(_without_comments(text), content_suffix(path))):
            # A word may hold a comma, so a delimiter must be in every line below any titles.
            lines = list(filter(None, map(str.strip, edit(text).split("\n"))))
            lines = lines[len(lines) // 2 if file_format else len(lines) > 2 :]
            marks = [mark for mark in "\t;, " if all(mark in line for line in lines)]
            marks = [mark for mark in marks if mark != " " or not may_have_spaces]
            request = Request(_has_heading, [*marks, NO_DELIMITER], format=file_format or "tsv")
            table = read_table(io.BytesIO(content), name, request._replace(edit=edit))
            words = _words(table, file_format is not None, may_have_spaces)
    except ValueError as error:
        if "encoding=" not in str(error):
            raise
        cause = str(error).partition(";")[0]
        raise ValueError(f"{cause}; save the list of words as plain UTF-8") from None
    if not words:
        raise ValueError(f"{path} lists no words")
    return list(dict.fromkeys(words))


def _without_comments(text: str, *_: object) -> str:
    return re.sub(r"(?m)(?<!\S)# (?!\d+[ \t]*$).*", "", text)  # "# 12" is a word and its count


def _written_out(text: str, suffix: str) -> list[str]:
    """Return the entries of a list that is not one to a line, or else none."""
    is_table = suffix in (".csv", ".tsv", ".tab")
    text = _ONLY_KEY.sub("{", text)
    strings = [literal[1:-1] for literal in _STRING.findall(text)]
    is_code = not is_table and _AROUND_STRINGS.fullmatch(_STRING.sub("", text).strip())
    if is_code and not any(map(is_number, strings)):
        return list(filter(None, map(_unescaped, strings)))
    if suffix == ".json":
        return []
    if not is_table and _SNOWBALL_COMMENT.search(text):
        return re.sub(r"(?<!\S)\|.*", "", text).split()
    if suffix in (".yml", ".yaml"):
        text = re.sub(r"(?m)^---|^[ \t]*(?:- +)?(?:\w[\w ]*:(?!\S))?|[\[\]]", "", text)
        text = text.replace("\n", ",")

    lines = list(filter(None, map(str.strip, text.split("\n"))))
    for mark in ",;、，":
        rows = [
            [cell.strip() for cell in re.split(rf"{mark}(?!\d{{3}}\b)", line)] for line in lines
        ]
        entries = [
            re.sub(r"""^(["'])(.+)\1$""", r"\2", cell) for row in rows for cell in row if cell
        ]
        is_one_line = len(rows) == 1 < len(entries) and not any(map(is_number, entries))
        is_continued = len(rows) > 1 and all(row[0] and not row[-1] for row in rows[:-1])
        is_one_line &= not (is_table and any(map(_HEADING.fullmatch, entries[:1])))
        if is_one_line or (is_continued and not (is_table and rows[-1][-1] == "")):
            return entries
    return []


def _unescaped(string: str) -> str:
    """Undo the escapes of JSON, Python and R."""
    return string.encode("latin-1", "backslashreplace").decode("unicode_escape")


def _has_heading(cells: list[str]) -> bool:
    return any(map(_HEADING.fullmatch, cells)) and not any(map(is_number, cells))


def _with_names(table: Table, is_table: bool) -> Table:
    """Take off a header, which has a usual name or lies above numbers."""
    if table.names is not None or not table.head:
        return table
    is_at_top = True
    for above, row in itertools.pairwise([Row(-1, []), *table.head[:MOST_TITLE_ROWS]]):
        is_at_top &= not any(map(is_number, row.cells))
        # In a single column, a name that follows other words is one of them.
        is_apart = row.line > above.line + 1 and (is_table or len(row.cells) > 1)
        if _has_heading(row.cells) and (is_apart or (is_at_top and row.cells[1:])):
            return below(table, row)
    first, *others = [row for row in table.head if row.n_filled > 1] or table.head[:1]
    has_numbers = any(is_number(cell) for row in others for cell in row.cells)
    is_named = first.cells[1:] in _UNNAMED or not any(map(is_number, first.cells))
    return below(table, first) if has_numbers and is_named else table


def _words(table: Table, is_table: bool, may_have_spaces: bool) -> list[str]:
    table = _with_names(table, is_table)
    width = max((len(row.cells) for row in table.head), default=1)
    body = [row for row in table.head if row.cells[1:]]  # without R's heading "x"
    columns = [n for n, name in enumerate(table.names or ()) if _HEADING.fullmatch(name)][:1] or [
        n
        for n in range(width)
        if width == 1 or not all(is_number(c) for r in body for c in r.cells[n:][:1] if c)
    ]
    remedy = "put one word on each line, or save a table whose column is named 'word' or 'phrase'"
    if len(columns) != 1:
        raise ValueError(f"{table.origin.place(table.head[0].line)}: {remedy}")
    rows = list(table.rows())
    cells = {row.line: "".join(row.cells[columns[0] :][:1]).strip() for row in rows}
    if rows and is_called_total(cells[rows[-1].line]) and _ends_in_a_sum(rows):
        say_left_out(table.origin.place(cells.popitem()[0]))
    entries = {line: word for line, word in cells.items() if word}

    # With no header, the words of a line may be a phrase, several words, or a word and its count.
    are_spaces_usual = 2 * sum(len(word.split()) > 1 for word in entries.values()) > len(entries)
    are_numbered = table.origin.delimiter == " " and len(set(entries.values())) < len(entries)
    for line, word in entries.items() if table.names is None else ():
        *firsts, last = word.split()
        is_doubtful = firsts and not may_have_spaces and (are_spaces_usual or is_number(last))
        if is_doubtful or are_numbered or _SEVERAL_WORDS.search(word):  # as windows 10, windows 11
            raise ValueError(f"{table.origin.place(line)}: {remedy}; got {brief(word)}")
    return [from_cell(word) if is_table else word for word in entries.values()]


def _ends_in_a_sum(rows: list[Row]) -> bool:
    """Return whether the last row has the sum of a column, with either decimal mark."""

    def size(cell: str, mark: str) -> float:
        digits = re.sub(f"[^0-9{mark}]", "", cell).replace(",", ".")
        return float(digits) if re.fullmatch(r"\d+\.?\d*", digits) else np.nan

    places = [(n, m) for n, cell in enumerate(rows[-1].cells) if is_number(cell) for m in ".,"]
    sizes = [[size("".join(row.cells[n:][:1]), mark) for n, mark in places] for row in rows]
    return bool(are_sums(np.nan_to_num(sizes)).any())


def _names_four_words(cells: list[str]) -> bool:
    n_named = sum(bool(_ANALOGY_HEADING.fullmatch(cell)) for cell in cells)
    return n_named == 4 and (len(cells) > 4 or "word" in cells[0].lower())  # w1 may be a word


def read_analogies(path: AnyPath, encoding: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each question's section and words, from rows of ": section" and "a b c d"."""
    request = Request(_names_four_words, "\t;, ", encoding, fewest_cells=4, edit=_without_comments)
    with open_bytes(path) as stream:
        table, section = read_table(stream, os.fspath(path), request), ""
        if table.names is None and (header := named_row(table, _names_four_words)):
            table = below(table, header)
        names = [(name.lower(), n) for n, name in enumerate(table.names or ())]
        named = [n for name, n in sorted(names) if _ANALOGY_HEADING.fullmatch(name)]
        for line, cells, _ in table.rows():
            words = cells if cells[3:] else " ".join(cells).split()  # such as ideographic spaces
            if len(named) == 4 and len(words) > max(named) and all(words[n] for n in named):
                yield section, [words[n] for n in named]
            elif cells[0].startswith(":"):
                section = " ".join(cells)[1:].strip()
            elif cells[0].startswith("//"):
                continue
            elif len(words) == 4 and all(words):
                yield section, words
            else:
                raise ValueError(
                    f"{table.origin.place(line)}: expected four words, or a colon and the name of "
                    f"a section, got {brief(words)}"
                )
