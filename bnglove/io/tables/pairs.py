"""Tables whose rows are two words and a number: counts, edges and judgements of similarity.

A column goes by its name if that is a usual one, and otherwise by its place. The number is the
column with the best name, or else with a usual name, or else the only other column of amounts. If
several columns qualify at one of these steps, the table is refused.
"""

import numbers
import os
import re
import statistics
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.checks import check_choice, check_integer
from bnglove._utils.messages import brief, keyword
from bnglove._utils.words import Numbering
from bnglove.io.fields import from_cell
from bnglove.io.reading import check_encoding, check_path, open_bytes
from bnglove.io.tables.formats import FRAME, frame_table, native_frame, parquet
from bnglove.io.tables.margins import below, from_line, without_totals
from bnglove.io.tables.rows import (
    MOST_TITLE_ROWS,
    OBJECT,
    Table,
    find_column,
    listed,
    pa,
    pc,
    words_in,
)
from bnglove.io.tables.table import Request, read_table
from bnglove.io.tables.values import is_missing, is_number, read_numbers

Body = list[list[str]]

DELIMITERS = ("\t", ";", ",", "|", " ")  # on a tie, the earlier

# Headings are matched in lower case, with nothing between their words.
_ENDING = "(?:node|vertex|word)?(?:id|name|label)?"
_SOURCE, _TARGET = "source|src", "target|tgt|dst|dest|destination"
_USUAL_PAIRS = (
    *((_SOURCE, _TARGET), ("from", "to"), (f"{_SOURCE}|from", f"{_TARGET}|to")),
    *(("start(?=.)", "end(?=.)"), ("head", "tail"), ("subject", "object")),
)
_CHILD, _PARENT = f"(?:child|descendant|hyponym){_ENDING}", f"(?:parent|ancestor|hypernym){_ENDING}"
_FIRST_MEMBER = "(?:word|term|token|feature|item|node|vertex|name|id|w|v|x)[1a]"
_ROW_NUMBERS = ("id", "no", "index")
_MOST_WIDE_TITLES = 5  # which look like pairs, and so may be the edges of a sparse graph
_UNNAMED = r"|unnamed\d+|(?:v|x|col|column)?\d+"  # as pandas and R name columns
_NOT_AN_AMOUNT = (  # but these with spaces between their words
    r"(?:.* )?(?:id|key|timestamp|date|datetime|year)|(?:unix ?)?(?:time|ts)"
    "|unnamed|month|day|type|index|no"
)


class Kind(NamedTuple):
    """What the rows of a table of pairs are."""

    member: str
    number: str
    best_names: str  # of the number
    usual_names: str

    def is_number_name(self, name: str) -> bool:
        """Return whether a heading is a usual one for the number."""
        return bool(re.fullmatch(f"{self.best_names}|{self.usual_names}", _plain(name)))


COUNTS = Kind("word", "count", "counts?", "nn?|freq|frequency|weights?|value|cooc.*")
EDGES = Kind(
    "node", "weight", "(?:edge)?weights?", "count|n|freq(?:uency)?|value|strength|score|rating"
)
JUDGEMENTS = Kind(
    "word",
    "judgement",
    "score|similarity|simlex999|humanmean|meanremoveextremeannotator",
    "sim|rating|judge?ment|relatedness|gold|human|mean|average",
)


class Pairs(NamedTuple):
    """The rows of a table. `places` has shape (rows, 2), and numbers the words as they appear."""

    words: list[str]
    places: Ints
    values: Numbers

    @classmethod
    def of(cls, members: Iterable[str], values: Any, first_words: Iterable[str] = ()) -> "Pairs":
        """Return the rows whose words `members` lists two by two."""
        numbering = Numbering(first_words)
        places = np.fromiter(map(numbering.__getitem__, members), np.int64).reshape(-1, 2)
        values = np.array(values)
        is_whole = values.dtype.kind in "iu"
        return cls(list(numbering), places, values if is_whole else values.astype(np.float64))


class PairOptions(NamedTuple):
    """What the user said of a table. None leaves it to the content."""

    kind: Kind
    columns: Sequence[Any] | None
    sheet: str | None
    decimal: str | None
    encoding: str
    header: bool | None = None
    delimiter: str | None = None
    needs_number: bool = True

    @classmethod
    def checked(cls, kind: Kind, columns: Any, sheet: Any, decimal: Any, encoding: str) -> Any:
        """Check the options that every reader of pairs has."""
        if columns is not None:
            least = 2 if kind is EDGES else 3
            if not isinstance(columns, list | tuple) or not least <= len(columns) <= 3:
                parts = f"the two {kind.member}s and {'perhaps ' * (least < 3)}the {kind.number}"
                raise TypeError(f"columns must list {parts}, got {brief(columns)}")
            if not all(isinstance(column, str) for column in columns):
                name = "each of columns, unless all are names,"
                columns = [check_integer(name, n, least=0) for n in columns]
        if decimal is not None:
            check_choice("decimal", decimal, (".", ","))
        return cls(kind, columns, sheet, decimal, check_encoding(encoding))

    @property
    def names(self) -> list[str]:
        """The columns, if they were given by name."""
        return [column for column in self.columns or () if isinstance(column, str)]

    @contextmanager
    def opened(self, source: Any, **changes: Any) -> Iterator[Table]:
        """Open a file, a folder of Parquet files or a data frame. `changes` are to the request."""
        if not isinstance(source, str | os.PathLike):
            yield frame_table(native_frame(source))
        elif (path := check_path(source)).is_dir() and any(path.rglob("*.parquet")):
            yield frame_table(native_frame(parquet.read_table(path.absolute())))
        else:
            delimiters = [self.delimiter] if self.delimiter else DELIMITERS
            request = Request(self.has_names, delimiters, self.encoding, self.sheet)
            with open_bytes(source) as stream:
                yield read_table(stream, os.fspath(source), request._replace(**changes))

    def has_names(self, cells: list[str]) -> bool:
        """Return whether a row has the names that were given, or else a usual pair."""
        if self.names:
            return all(find_column(name, cells, "it") is not None for name in self.names)
        return _usual_members(self.kind, cells, []) is not None


def is_table(source: object) -> bool:
    """Return whether this is a path or a data frame."""
    return isinstance(source, str | os.PathLike) or hasattr(native_frame(source), "columns")


def read_pairs(source: Any, argument: str, options: PairOptions) -> Pairs:
    """Read a file, a data frame or rows, in which every pair has a number."""
    if is_table(source):
        with options.opened(source, edit=_without_comments, fewest_cells=3) as table:
            return _with_numbers(PairTable(table, options))
    if options.columns is not None:
        raise ValueError(keyword("columns") + " applies only to a file or a DataFrame")
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise TypeError(f"{argument} must be a path, a DataFrame or rows, got {brief(source)}")
    members, values = [], []
    for n, row in enumerate(source):
        cells: Any = tuple(row) if isinstance(row, Iterable) else ()
        if len(cells) != 3 or not all(map(isinstance, cells, (str, str, numbers.Real))):
            raise TypeError(f"row {n} of {argument} must be two strings and a number: {brief(row)}")
        members += cells[:2]
        values.append(cells[2])
    return Pairs.of(members, values)


def _without_comments(text: str, *_: object) -> str:
    def kept(line: re.Match[str]) -> str:  # if it is about a hashtag
        cells, spaced = re.split(r"[\t,;|]", line[0]), line[0].split()
        amounts = cells[2:4] + spaced[2:] * (len(spaced) == 3)
        return line[0] if any(is_number(cell.strip(' "')) for cell in amounts) else ""

    return re.sub(r"(?m)^#.*", kept, text) if "#" in text else text


def _with_numbers(table: "PairTable") -> Pairs:
    if table.header is None and not any(is_number(cell) for row in table.body for cell in row):
        raise ValueError(
            f"{table.origin.name} has no row of two words and a number, split by tabs, commas, "
            "semicolons or spaces"
        )
    # Past three columns, later ones may be filled in some rows only.
    widest = 3 if 2 * sum(len(row) == 3 for row in table.body) >= len(table.body) else np.inf
    values = table.numbers()
    is_wrong = np.isnan(values) | (table.ends > (len(table.header or ()) or widest))
    table.refuse(is_wrong, "expected two words and a number, as in the other rows")
    hint = "; pandas keeps a word such as nan only if it reads with keep_default_na=False"
    table.refuse(table.lack_a_member(), "a word is missing" + hint * (table.origin is FRAME))
    return table.pairs(values)


class PairTable:
    """Finds the header and the columns of a table, and reads the two or three of them whole.

    `comment` has the names of the columns, in case there is no header.
    """

    def __init__(self, table: Table, options: PairOptions, comment: Sequence[str] = ()) -> None:
        self.origin, self._options, self._kind = table.origin, options, options.kind
        self.notes: list[str] = []  # which are said unless the table is refused
        table = self._without_top(table) if table.names is None else table
        self.header, self.body = table.names, [row.cells for row in table.head]

        is_heading = len(comment) == max(map(len, self.body), default=0) > 2 and (
            _usual_members(self._kind, comment, [])
            or self._kind.is_number_name(comment[2])
            or not _may_be_an_amount(comment[2])
        )
        self.names = self.header or (list(comment) if is_heading else [])
        members = self._given() if options.columns is not None else self._members()
        self.is_hierarchy = _place(_PARENT, self.names) == members[1]
        if options.columns is None and options.needs_number:
            is_unnamed = all(re.fullmatch(_UNNAMED, _plain(name)) for name in self.names)
            members += self._next_number(members) if is_unnamed else self._named_number(members)

        parts = []
        for block in table.blocks if self.is_hierarchy else without_totals(table, members[1]):
            # The copies let the rest of the block be freed.
            cells = [pa.concat_arrays([block.column(n)]) for n in members]
            parts.append((block.lines, block.widths, block.ends, *cells))
        columns = list(zip(*parts, strict=True)) or [()] * (3 + len(members))
        self.lines, self.widths, self.ends = (np.concatenate(c or [[]]) for c in columns[:3])
        self.cells = [pa.chunked_array(each, pa.string()) for each in columns[3:]]

    def refuse(self, are_wrong: Numbers, fault: str, remedy: str = "") -> None:
        """Refuse the first of some rows, if there is one. Braces in `fault` get its number."""
        for n in np.flatnonzero(are_wrong)[:1]:
            cells = [each[n].as_py().lstrip(OBJECT) for each in self.cells]
            fault = fault.replace("{}", brief(cells[-1]))
            place = self.origin.place(self.lines[n])
            raise ValueError(f"{place}: {fault} (the row gives {brief(cells)})" + remedy)

    def lack_a_member(self) -> Ints:
        """Return which rows have an empty cell in the place of a word."""
        return np.asarray(pc.or_(*(pc.equal(each, "") for each in self.cells[:2])))

    def numbers(self) -> Numbers:
        """Return the third column's numbers, with NaN for any other cell."""
        cells, origin = self.cells[2].combine_chunks(), self.origin
        values = read_numbers(
            cells, self._options.decimal, origin.delimiter, lambda n: origin.place(self.lines[n])
        )
        self.refuse(np.isinf(values), "{} is not a plain number")
        return values

    def pairs(self, values: Numbers) -> Pairs:
        """Return the rows, with their words numbered as they first appear, and say the notes."""
        members = pa.chunked_array(self.cells[0].chunks + self.cells[1].chunks, pa.string())
        encoded = members.dictionary_encode().combine_chunks()
        codes = np.asarray(encoded.indices).reshape(2, -1)
        is_object = np.asarray(pc.match_substring_regex(encoded.dictionary, f"^{OBJECT}."))
        if is_object.any():
            self.refuse(is_object[codes].any(0), "a list or a formula is no word")
        firsts = np.full(len(encoded.dictionary), codes.size)
        for side in (0, 1):
            np.minimum.at(firsts, codes[side], np.arange(side, codes.size, 2))
        order, numbering = np.argsort(firsts), Numbering()
        words = encoded.dictionary.take(order).to_pylist()
        words = words if self.origin is FRAME else map(from_cell, words)
        firsts[order] = list(map(numbering.__getitem__, words))
        for note in self.notes:
            warnings.warn(note, stacklevel=1)
        return Pairs(list(numbering), firsts.take(codes).T, values)

    def _without_top(self, table: Table) -> Table:
        """Take off the titles, and the header if there is one. Neither is below a row of data."""
        head, titles = table.head, 0
        for n, row in enumerate(head[:MOST_TITLE_ROWS]):
            named = below(table, row)
            body = [each.cells for each in named.head]
            if self._is_header(named.names or [], body):
                if n and head[n - 1].n_filled == row.n_filled:
                    self._note_title(table)
                return named
            if not body or any(map(is_number, row.cells[2:3])) or n - titles == _MOST_WIDE_TITLES:
                break
            members = _members_in(body)
            if members & set(row.cells[:2]) or members.issuperset(row.cells[0].split(" ")):
                break
            titles += titles == n and _is_title(row.cells, body)
        if head and (
            self._options.header or (self._options.header is None and self._options.names)
        ):
            return below(table, head[titles])
        if titles:
            self._note_title(table)
        return from_line(table, head[titles].line) if titles else table

    def _note_title(self, table: Table) -> None:
        place, title = self.origin.place(table.head[0].line), " ".join(table.head[0].cells)
        self.notes.append(f"{place}: {brief(title)} is taken for a title.")

    def _is_header(self, row: list[str], body: Body) -> bool:
        """Return whether a row has the user's names, usual names, or names just above numbers."""
        if self._options.header is False or not row[1:]:
            return False
        if self._options.names:
            return self._options.has_names(row)
        members = _members_in(body)
        if row[2:] and not row[0] and all(each[0] for each in body):  # above pandas' index
            return True
        if any(map(is_number, row[:3])):  # pandas numbers columns that have no names
            is_numbering = row == list(map(str, range(len(row))))
            return is_numbering and bool(body) and not any(map(is_number, members))
        if named := _usual_members(self._kind, row, body):  # n1 and n2 are nodes among n3 and n4
            stem = re.escape(row[named[0]].removesuffix("1"))
            return any(row[2:]) or not any(re.fullmatch(rf"{stem}\d+", each) for each in members)
        places = [n for n in range(len(row)) if _holds_numbers(body, n)]
        if any(_is_name(cell) for n in places for cell in body[0][n : n + 1]):
            return False
        above = [row[n] for n in places if _is_name(row[n])]
        # A first row whose number is mistyped shares its words with later rows.
        is_new = row[1] not in members and (row[2:] or (body[1:] and _holds_numbers(body, 1, 1)))
        is_whole = len(row) == max(map(len, body), default=0)
        return is_whole and any(is_new or self._kind.is_number_name(name) for name in above)

    def _fail(self, problem: str) -> ValueError:
        remedy = "; say which columns to read, by name or from 0, with " + keyword("columns")
        return ValueError(f"{self.origin.name}: {problem}" + remedy)

    def _note(self, choice: str) -> None:
        said = f"In {self.origin.name}, {choice}. Choose the columns with "
        self.notes.append(said + keyword("columns") + ".")

    def _given(self) -> list[int]:
        width, places = max(map(len, [self.names, *self.body])), []
        for column in self._options.columns or ():
            if isinstance(column, str) and not self.names:
                raise self._fail("names need a header")
            place = find_column(column, self.names, "it") if isinstance(column, str) else column
            if place is None:
                raise self._fail(f"no column is named {brief(column)}; it has {listed(self.names)}")
            if place >= width:
                raise self._fail(f"it has {width} columns")
            places.append(place)
        return places if self._options.needs_number else places[:2]

    def _members(self) -> list[int]:
        """Return the usual pair, or else the first two columns after row numbers or the number."""
        names, body, kind = self.names, self.body, self._kind
        if kind is EDGES and {"id", "name", "parent"} <= set(map(_plain, names)):
            raise self._fail(f"in the header {brief(names)}, a parent could be an id or a name")
        if members := _usual_members(kind, names, body):
            return members
        name = _plain(names[0]) if names[2:] else "none"
        leads = [_holds_numbers(body, n) for n in range(3)] == [True, False, False]
        leads &= all(row[2:] for row in body) and (kind is not EDGES or name in _ROW_NUMBERS)
        first = int(leads or name in ("", "unnamed0") or kind.is_number_name(name))
        second, third = names[first + 1 :][:1], names[first + 2 :][:1]
        has_amounts = len(names) == 2 and not _holds_numbers(body, 0) and _holds_numbers(body, 1, 1)
        has_amounts &= any(re.fullmatch(r"\d*[.,]0*[1-9]\d*", cell) for cell in _members_in(body))
        if names and (has_amounts or not second or kind.is_number_name(second[0])):
            raise self._fail(f"a {kind.member} column is missing from {listed(names)}")
        has_rival = any(row[first + 2 :] for row in body) and not _holds_numbers(body, first + 2)
        if has_rival and (not kind.is_number_name(third[0]) if third else kind is not EDGES):
            chosen = listed([names[n] if names else n for n in (first, first + 1)])
            self._note(f"the {kind.member}s are taken from the columns {chosen}")
        return [first, first + 1]

    def _next_number(self, members: list[int]) -> list[int]:
        """Return the first column of numbers after the words. An edge's can only be the third."""
        kind, after = self._kind, max(members) + 1
        width = statistics.median_high(map(len, self.body or [[]]))
        found = [n for n in range(after, width) if _holds_numbers(self.body, n)]
        if kind is EDGES or not found:  # `uniq -c` writes the count first
            found = [0] if kind is not EDGES and after == width == 3 else sorted({after, *found})
        elif found[0] > after + 1:  # one label, such as a part of speech, may come between
            raise self._fail("it is not clear which two columns before the number hold words")
        if found[1:] and kind is COUNTS:
            raise self._fail(f"any of the columns {listed(found)} could be the count")
        if found[1:]:
            rest = listed(found[1:])
            self._note(f"the {kind.number} is taken from column {found[0]}, and not from {rest}")
        return found[:1]

    def _named_number(self, members: list[int]) -> list[int]:
        """Return the one column with the best name, or a usual one, or else with amounts."""
        names, kind, after = self.names, self._kind, max(members) + 1
        others = [n for n, name in enumerate(names) if n not in members and (name or n >= after)]
        best = [n for n in others if re.fullmatch(kind.best_names, _plain(names[n]))]
        usual = best or [n for n in others if kind.is_number_name(names[n])]
        amounts = [
            n for n in others if _may_be_an_amount(names[n]) and _holds_numbers(self.body, n)
        ]
        found = usual or amounts * (not self.is_hierarchy)
        if found[1:] or (found and not usual and kind is EDGES and found[0] < after):
            choices = "any of the columns" if found[1:] else "the column"
            labels = listed([names[n] for n in found])
            raise self._fail(f"{choices} {labels} could be the {kind.number}")
        if not found and kind is not EDGES:
            raise self._fail(f"none of the columns {listed(names)} seems to hold the {kind.number}")
        if found and not usual and kind is EDGES:
            self._note(f"the weight is taken from column {brief(names[found[0]])}")
        return found


def _usual_members(kind: Kind, names: Sequence[str], body: Body) -> list[int] | None:
    """Return the columns of the two words, if they have usual names."""
    found = []
    if kind is EDGES and (parent := _place(_PARENT, names)) is not None:
        own = "id" if _plain(names[parent]).endswith("id") else "name|node|term"
        found += [[_place(child, names), parent] for child in (_CHILD, own, "id")]
        found += [[0, 1]] * (len(names) == 2 and parent == 1)
    found += [[_place(f"(?:{end}){_ENDING}", names) for end in pair] for pair in _USUAL_PAIRS]
    for n, name in enumerate(map(_plain, names)):  # gene1 and gene2, but not after two words
        is_first = name.endswith("1") and sum(not _holds_numbers(body, k) for k in range(n)) < 2
        if re.fullmatch(_FIRST_MEMBER, name) or (is_first and name[:-1].isalpha()):
            found.append([n, _place(name[:-1] + chr(ord(name[-1]) + 1), names)])
    pairs: Any = [pair for pair in found if None not in pair]
    if kind is not EDGES:  # word1 before id1
        pairs.sort(key=lambda pair: _holds_numbers(body, pair[0]))
    return pairs[0] if pairs else None


def _is_title(row: list[str], body: Body) -> bool:
    """Return whether a row with no number and no word of the others is too unlike them for data."""
    width = statistics.mode(map(len, reversed(body)))
    if (len(row), width) == (2, 3):  # it may only lack its number
        return all(map(is_number, _members_in(body))) and not any(map(is_number, row))
    return len(row) == 1 or len(row) != width


def _members_in(body: Body) -> set[str]:
    return {cell for cells in body for cell in cells[:2]}


def _is_name(cell: str) -> bool:
    return cell[:1].isalpha() and not is_missing(cell) and cell.lower() != "inf"


def _holds_numbers(body: Body, column: int, share: float = 1 / 2) -> bool:
    """Return whether at least this share of the values in a column are numbers."""
    cells = [row[column] for row in body if column < len(row) and not is_missing(row[column])]
    return bool(cells) and sum(map(is_number, cells)) >= share * len(cells)


def _may_be_an_amount(name: str) -> bool:
    return not re.fullmatch(_NOT_AN_AMOUNT, " ".join(words_in(name)))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _place(pattern: str, names: Sequence[str]) -> int | None:
    return next((n for n, name in enumerate(names) if re.fullmatch(pattern, _plain(name))), None)
