"""Files that list words: stop words, a vocabulary, phrases, or the four words of analogies."""

import io
import os
import re
from collections.abc import Iterator

from bnglove._utils.messages import brief
from bnglove.io.fields import from_cell
from bnglove.io.reading import AnyPath, LineReader, content_suffix, open_bytes, read_whole
from bnglove.io.tables.pairs import Body
from bnglove.io.tables.rows import MOST_TITLE_ROWS, Row, Table
from bnglove.io.tables.table import NO_DELIMITER, Request, format_of, read_table
from bnglove.io.tables.values import is_number

_HEADING = re.compile(r"(?:stop[ _]?)?words?|(?:term|token|feature|phrase)s?|vocabulary", re.I)
_UNNAMED = ("0", "x", "V1")  # what pandas and R call a column that has no name
_SEVERAL_WORDS = re.compile(r"[^\W\d][,;、，]+[^\W\d]|\",\"|\t")
_TAGS = re.compile(r"(?<=\S)(?: \d+)?(?: [a-z]{1,4}|\t[A-Z]+(?:\t\S+)?)?[ \t]*$", re.M)
_STRING = re.compile(
    r"""'(?:[^'\\\n]|\\['"\\]|\\u[\da-fA-F]{4})*'|"(?:[^"\\\n]|\\['"\\]|\\u[\da-fA-F]{4})*\""""
)
_AROUND_STRINGS = re.compile(r"(?:[\w.]+ *(?:=|<-) ?)?(?:c\(|set\()?[\s,;\[\](){}]*")
# Snowball's lists have words, and then a bar and a comment. "| 12" is a sign and its count.
_SNOWBALL_COMMENT = re.compile(r"(?m)^[^=|\n]*(?<!\S)\|[ \t]*[^\W\d]")
_BYTES_A_BYTE = 30  # of memory, once each short word is a string
_ANALOGY_HEADING = re.compile(r"(?:word|w)[ _]?[1-4a-d]", re.IGNORECASE)


def read_word_list(
    path: AnyPath, may_have_spaces: bool = False, may_have_tags: bool = False
) -> list[str]:
    """Read a list in UTF-8, without repeats. docs/tables.md has its forms.

    With `may_have_spaces`, most entries may be phrases, and otherwise only a few. With
    `may_have_tags`, a word may be followed by its frequency and its part of speech, as in the
    dictionaries of jieba and Kiwi.
    """
    content, file_format = read_whole(path, _BYTES_A_BYTE), format_of(path)
    delimiters = (NO_DELIMITER, "\t", ",", ";", *[" "] * (not may_have_spaces))

    def edit(text: str, *_: object) -> str:
        text = _without_comments(text)
        return _TAGS.sub("", text) if may_have_tags and not file_format else text

    request = Request(_rate_list, delimiters, format=None if file_format else "tsv", edit=edit)
    try:
        words = []
        if file_format not in ("xlsx", "parquet"):
            text = LineReader(io.BytesIO(content), os.fspath(path), "utf-8").read(len(content))
            words = _written_out(_without_comments(text), content_suffix(path))
        if not words:
            table = read_table(io.BytesIO(content), os.fspath(path), request)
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
    strings = [literal[1:-1] for literal in _STRING.findall(text)]
    is_code = not is_table and _AROUND_STRINGS.fullmatch(_STRING.sub("", text).strip())
    if is_code and not any(map(is_number, strings)):
        return list(filter(None, map(_unescaped, strings)))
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


def _rate_list(table: Table) -> tuple[bool]:
    """Return whether a delimiter splits every line, and leaves one column that holds the words."""
    head = _below_titles(table)
    body = [row.cells for row in head]
    splits_all = table.origin.delimiter is None or all(row.width > 1 for row in head[1:])
    has_columns = any(row.width > 1 for row in head)
    if table.origin.delimiter == " ":  # each word once, with its count, and not "windows 10" and 11
        splits_all = len({row[0] for row in body if len(row) > 1}) == len(body)
    return (splits_all and has_columns and _word_column(body) is not None,)


def _below_titles(table: Table) -> list[Row]:
    """Return the first rows, from a header of several names on if there is one."""
    if table.names is not None:
        return [Row(0, table.names, len(table.names)), *table.head]
    for position, row in enumerate(
        table.head[:MOST_TITLE_ROWS] if table.origin.delimiter != " " else []
    ):
        names = row.cells
        if any(map(is_number, names)):
            break
        if len(names) > 1 and any(map(_HEADING.fullmatch, names)):
            return table.head[position:]
    return table.head


def _word_column(body: Body) -> int | None:
    named = [n for n, name in enumerate(body[0]) if _HEADING.fullmatch(name)]
    if named and body[1:]:
        return named[0]
    texts = [
        n
        for n in range(max(map(len, body)))
        if not all(is_number(cell) for row in body[1:] or body for cell in row[n : n + 1] if cell)
    ]
    return texts[0] if len(texts) == 1 else None


def _words(table: Table, is_table: bool, may_have_spaces: bool) -> list[str]:
    head = _below_titles(table)
    body = [row.cells for row in head]
    if not body:
        return []
    width = max(map(len, body))
    column = 0 if width == 1 else _word_column(body)
    if column is None:
        raise ValueError(
            f"{table.origin.name} has several columns of text; name one of them 'word'"
        )

    name = body[0][min(column, len(body[0]) - 1)]
    is_above_numbers = (
        len(body[0]) == width > 1 and not any(map(is_number, body[0])) and len(body) > 1
    )
    is_heading = ((is_table or width > 1) and _HEADING.fullmatch(name)) or (
        width > 1 and name in _UNNAMED
    )
    is_counted = width > 1 and any(map(is_number, body[0][column + 1 :]))
    has_header = table.names is not None or is_above_numbers or (is_heading and not is_counted)
    rows = table.rows_from(head[0].line + has_header)
    lines = {row.line: "".join(row.cells[column : column + 1]).strip() for row in rows}
    entries = {line: word for line, word in lines.items() if word}

    # With no header, the words of a line may be a phrase, several words, or a word and its count.
    are_spaces_usual = 2 * sum(len(word.split()) > 1 for word in entries.values()) > len(entries)
    for line, word in () if has_header else entries.items():
        *firsts, last = word.split()
        is_doubtful = firsts and not may_have_spaces and (are_spaces_usual or is_number(last))
        if is_doubtful or _SEVERAL_WORDS.search(word):
            raise ValueError(
                f"{table.origin.place(line)}: put one word on each line, got {brief(word)}; a list "
                "of phrases can be a CSV file whose column is named 'phrase'"
            )
    return [from_cell(word) if is_table else word for word in entries.values()]


def read_analogies(path: AnyPath, encoding: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each question's section and words, from rows of ": section" and "a b c d"."""
    request = Request(_rate_analogies, "\t;, ", encoding, edit=_without_comments)
    with open_bytes(path) as stream:
        table = read_table(stream, os.fspath(path), request)
        if not table.head:
            return
        first = table.head[0]
        header = table.names or first.cells
        named = [n for n, name in enumerate(header) if _ANALOGY_HEADING.fullmatch(name)]
        is_named = len(named) == 4 and (
            table.names is not None or len(header) > 4 or "word" in header[0].lower()
        )
        section = ""
        for row in table.rows_from(first.line + (is_named and table.names is None)):
            words = row.cells
            if words[0].startswith("//"):
                continue
            if len(words) < 4:  # such as ideographic spaces
                words = " ".join(words).split()
            if is_named and len(words) > max(named):
                yield section, [words[n] for n in named]
            elif (title := _section_title(row)) is not None:
                section = title
            elif len(words) == 4 and all(words):
                yield section, words
            else:
                raise ValueError(
                    f"{table.origin.place(row.line)}: expected four words, or a colon and the name "
                    f"of a section, got {brief(words)}"
                )


def _section_title(row: Row) -> str | None:
    text = " ".join(row.cells)
    return text[1:].strip() if text.startswith(":") else None


def _rate_analogies(table: Table) -> tuple[int]:
    return (sum(len(row.cells) >= 4 for row in table.head),)
