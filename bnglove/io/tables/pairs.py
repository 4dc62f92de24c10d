"""Tables whose rows are two words and a number: counts, edges and judgements of similarity.

A column goes by its name if that is a usual one, and otherwise by its place. Where another column
was possible, the choice is said, or for counts it is left to the user.
"""

import itertools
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
from bnglove.io.tables.rows import MOST_TITLE_ROWS, OBJECT, Table, find_column, listed, pa, pc
from bnglove.io.tables.table import Request, read_table
from bnglove.io.tables.values import is_missing, is_number, read_numbers

Body = list[list[str]]

DELIMITERS = ("\t", ";", ",", " ", "|")  # on a tie, the earlier

# Headings are matched in lower case, with nothing between their words.
_ENDING = "(?:node|vertex|word)?(?:id|name|label)?"
_SOURCE, _TARGET = "source|src", "target|tgt|dst|dest|destination"
_USUAL_PAIRS = (
    *((_SOURCE, _TARGET), ("from", "to"), (f"{_SOURCE}|from", f"{_TARGET}|to")),
    ("start(?=.)", "end(?=.)"),
)
_CHILD, _PARENT = f"(?:child|descendant|hyponym){_ENDING}", f"(?:parent|ancestor|hypernym){_ENDING}"
_FIRST_MEMBER = "(?:word|term|token|feature|item|node|vertex|name|id|w|v|x)[1a]"
_UNNAMED = r"|unnamed\d+|(?:v|x|col|column)?\d+"  # as pandas and R name columns
_NOT_AN_AMOUNT = (  # but these with spaces between their words
    r"(?:.* )?(?:id|key|timestamp|date|datetime|year)|(?:unix ?)?(?:time|ts)"
    "|unnamed|month|day|type|index|no"
)
_MOST_ROWS_TO_A_HEADER = 3  # from a title that is as wide as the data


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
            request = Request(self._rate, delimiters, self.encoding, self.sheet)
            with open_bytes(source) as stream:
                yield read_table(stream, os.fspath(source), request._replace(**changes))

    def _rate(self, table: Table) -> tuple[float, bool, float, int]:
        """Return the share of the later rows that would be sound, and that would have a number."""
        rows = [row.cells for row in table.head[len(table.head) // 2 :]] or [[]]
        delimiter = table.origin.delimiter
        sound = numbered = [r for r in rows if r[2:] and any(map(is_number, [r[0], *r[2:]]))]
        if self.kind is EDGES:
            # Spaces may be within names, or beside the true delimiter.
            is_cut = delimiter == " " and all(re.match(r"\S*[,;|]", "".join(r[:2])) for r in rows)
            sound = [row for row in rows if row[1:] and not is_cut]
            numbered = [row for row in sound if row[2:] and is_number(row[2])]
        is_tab, n_split = bool(sound) and delimiter == "\t", sum(r.width > 1 for r in table.head)
        return len(sound) / len(rows), is_tab, len(numbered) / len(rows), n_split


def is_table(source: object) -> bool:
    """Return whether this is a path or a data frame."""
    return isinstance(source, str | os.PathLike) or hasattr(native_frame(source), "columns")


def read_pairs(source: Any, argument: str, options: PairOptions) -> Pairs:
    """Read a file, a data frame or rows, in which every pair has a number."""
    if is_table(source):
        with options.opened(source, edit=_without_comments) as table:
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


def _without_comments(text: str, line: int, delimiter: str) -> str:
    def kept(match: re.Match[str]) -> str:
        cells = match[0].split(None if delimiter == " " else delimiter)
        is_data = any(is_number(cell.strip('"')) for cell in cells[2:4])  # about a hashtag
        return match[0] if is_data and (delimiter != " " or len(cells) == 3) else ""

    return re.sub(r"(?m)^#.*", kept, text) if "#" in text else text


def _with_numbers(table: "PairTable") -> Pairs:
    if table.header is None and not any(map(is_number, itertools.chain(*table.body))):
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
        rows = [row.cells for row in table.head]
        start, self.header = (0, table.names) if table.names is not None else self._start(rows)
        has_header_row = table.names is None and self.header is not None
        self.body = rows[start + has_header_row :]
        if start and (self.header is None or sum(map(bool, rows[start - 1])) == len(rows[start])):
            place, title = self.origin.place(table.head[0].line), " ".join(rows[0])
            self.notes.append(f"{place}: {brief(title)} is taken for a title.")

        is_heading = len(comment) == max(map(len, self.body), default=0) > 2 and (
            self._usual_members(comment, [])
            or self._kind.is_number_name(comment[2])
            or not _may_be_an_amount(comment[2])
        )
        self.names = self.header or (list(comment) if is_heading else [])
        members = self._given() if options.columns is not None else self._members()
        self.is_hierarchy = _place(_PARENT, self.names) == members[1]
        if options.columns is None and options.needs_number:
            members += self._number(members)[:1]

        parts = []
        for block in table.blocks(table.head[start].line if rows else 0):
            block = block.without(rows[start]) if has_header_row else block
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

    def _start(self, rows: Body) -> tuple[int, list[str] | None]:
        """Return how many rows are titles, and the names in the next one if it is a header."""
        for start, row in enumerate(rows[:MOST_TITLE_ROWS]):
            body = rows[start + 1 :]
            # R gives no heading to the numbers of its rows.
            numbers = {each[0] for each in body if len(each) == len(row) + 1 > 2}
            is_numbered = len(numbers) == len(body) > 0 and all(map(str.isdecimal, numbers))
            names = [""] * (is_numbered and not any(map(is_number, row))) + row
            if self._is_header(names, body):
                return start, names
            if not self._is_title(row, body):
                is_said = self._options.header
                return start, names if is_said or (
                    is_said is None and self._options.names
                ) else None
        return 0, None

    def _is_header(self, row: list[str], body: Body) -> bool:
        """Return whether a row has the user's names, usual names, or names above numbers."""
        if self._options.header is False or not row[1:]:
            return False
        if self._options.names:
            return all(find_column(name, row, "it") is not None for name in self._options.names)
        members, width = _members_in(body), max(map(len, body), default=len(row))
        if row[2:] and not row[0] and all(each[0] for each in body):  # above pandas' index
            return True
        if any(map(is_number, row[:3])):  # pandas numbers columns that have no names
            is_numbering = row == list(map(str, range(len(row))))
            return is_numbering and bool(body) and not any(map(is_number, members))
        if named := self._usual_members(row, body):
            # n1 and n2 are nodes among n3 and n4.
            stem = re.escape(row[named[0]].removesuffix("1"))
            return any(row[2:]) or not any(re.fullmatch(rf"{stem}\d+", each) for each in members)
        above = [cell for n, cell in enumerate(row) if _is_name(cell) and _holds_numbers(body, n)]
        # A first row whose number is mistyped shares its words with later rows.
        is_new = row[1] not in members and (row[2:] or (body[1:] and _holds_numbers(body, 1, 1)))
        return (
            len(row) == width
            and all(row[:2])
            and any(is_new or self._kind.is_number_name(n) for n in above)
        )

    def _is_title(self, row: list[str], body: Body) -> bool:
        """Return whether a row has none of the words below, and another width or a header next."""
        if not body or not _members_in(body).isdisjoint(row[:2]):
            return False
        has_number = len(row) > 2 and is_number(row[2])
        if any(
            (not has_number or self._usual_members(later, [])) and self._is_header(later, body[n:])
            for n, later in enumerate(body[:-1][:_MOST_ROWS_TO_A_HEADER], 1)
        ):
            return True
        width = statistics.mode(map(len, reversed(body)))
        if (len(row), width) == (2, 3):  # it may only lack its number
            return all(map(is_number, _members_in(body))) and not any(map(is_number, row))
        return len(row) == 1 or (not has_number and len(row) != width)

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

    def _usual_members(self, names: Sequence[str], body: Body) -> list[int] | None:
        """Return the columns of the two words, if they have usual names."""
        found = []
        if self._kind is EDGES and (parent := _place(_PARENT, names)) is not None:
            own = "id" if _plain(names[parent]).endswith("id") else "name|node|term"
            found += [[_place(child, names), parent] for child in (_CHILD, own, "id")]
            found += [[0, 1]] * (len(names) == 2 and parent == 1)
        found += [[_place(f"(?:{end}){_ENDING}", names) for end in pair] for pair in _USUAL_PAIRS]
        for n, name in enumerate(map(_plain, names)):  # gene1 and gene2, but not after two words
            is_first = name.endswith("1") and sum(not _holds_numbers(body, k) for k in range(n)) < 2
            if re.fullmatch(_FIRST_MEMBER, name) or (is_first and name[:-1].isalpha()):
                found.append([n, _place(name[:-1] + chr(ord(name[-1]) + 1), names)])
        pairs: Any = [pair for pair in found if None not in pair]
        if self._kind is not EDGES:  # word1 before id1
            pairs.sort(key=lambda pair: _holds_numbers(body, pair[0]))
        return pairs[0] if pairs else None

    def _members(self) -> list[int]:
        """Return the usual pair, or else the first two columns after row numbers or the number."""
        names, body, kind = self.names, self.body, self._kind
        if kind is EDGES and {"id", "name", "parent"} <= set(map(_plain, names)):
            raise self._fail(f"in the header {brief(names)}, a parent could be an id or a name")
        if members := self._usual_members(names, body):
            has_rival = sum(not _holds_numbers(body, n) for n in range(min(members))) > 1
        else:
            name = _plain(names[0]) if names[2:] else "none"
            leads = [_holds_numbers(body, n) for n in range(3)] == [True, False, False]
            leads = leads and all(row[2:] for row in body)
            leads = leads and (kind is not EDGES or name in ("id", "no", "index"))
            first = int(leads or name in ("", "unnamed0") or kind.is_number_name(name))
            members, third = [first, first + 1], first + 2
            has_rival = any(row[third:] for row in body) and not _holds_numbers(body, third)
            has_rival &= (
                not kind.is_number_name(names[third]) if names[third:] else kind is not EDGES
            )
        has_amounts = len(names) == 2 and not _holds_numbers(body, 0) and _holds_numbers(body, 1, 1)
        has_amounts &= any(re.fullmatch(r"\d*[.,]0*[1-9]\d*", cell) for cell in _members_in(body))
        second = names[members[1] :][:1]
        if names and (has_amounts or not second or kind.is_number_name(second[0])):
            raise self._fail(f"a {kind.member} column is missing from {listed(names)}")
        if has_rival:
            chosen = listed([names[n] if names else n for n in members])
            self._note(f"the {kind.member}s are taken from the columns {chosen}")
        return members

    def _number(self, members: list[int]) -> list[int]:
        """Return the columns that could hold the number, the likeliest first."""
        names, body, kind, after = self.names, self.body, self._kind, max(members) + 1
        is_said = False
        if all(re.fullmatch(_UNNAMED, _plain(name)) for name in names):
            names, width = [], statistics.median_high(map(len, body or [[]]))
            found = [n for n in range(after, width) if _holds_numbers(body, n)]
            if kind is EDGES or not found:  # `uniq -c` writes the count first
                found = (
                    [0] if kind is not EDGES and after == width == 3 else sorted({after, *found})
                )
            elif found[0] > after + 1:  # one label, such as a part of speech, may come between
                raise self._fail("it is not clear which two columns before the number hold words")
        else:
            others = {n: name for n, name in enumerate(names) if n not in members}
            found = [n for n in others if re.fullmatch(kind.best_names, _plain(others[n]))]
            if not (found := found or [n for n in others if kind.is_number_name(others[n])]):
                found = [n for n in others if (others[n] or n >= after) and _holds_numbers(body, n)]
                found = [n for n in found if _may_be_an_amount(others[n])]
                found.sort(key=lambda n: not any(map(kind.is_number_name, _words_of(others[n]))))
                is_said = kind is EDGES
        labels = [names[n] if names else n for n in found]
        if is_said and found and (found[1:] or found[0] < after or self.is_hierarchy):
            self._note(f"no weight is taken from {listed(labels)}")
            return []
        if not found and kind is not EDGES:
            raise self._fail(f"none of the columns {listed(names)} seems to hold the {kind.number}")
        if found[1:] and kind is COUNTS:
            raise self._fail(f"any of the columns {listed(labels)} could be the count")
        if found[1:] or (found and is_said):
            rest = f", and not from {listed(labels[1:])}" if found[1:] else ""
            self._note(f"the {kind.number} is taken from column {brief(labels[0])}{rest}")
        return found


def _members_in(body: Body) -> set[str]:
    return {cell for cells in body for cell in cells[:2]}


def _is_name(cell: str) -> bool:
    return cell[:1].isalpha() and not is_missing(cell) and cell.lower() != "inf"


def _holds_numbers(body: Body, column: int, share: float = 1 / 2) -> bool:
    """Return whether at least this share of the values in a column are numbers."""
    cells = [row[column] for row in body if column < len(row) and not is_missing(row[column])]
    return bool(cells) and sum(map(is_number, cells)) >= share * len(cells)


def _may_be_an_amount(name: str) -> bool:
    return not re.fullmatch(_NOT_AN_AMOUNT, " ".join(_words_of(name)))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _words_of(name: str) -> list[str]:
    """Split amount_paid, and userId too."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _place(pattern: str, names: Sequence[str]) -> int | None:
    return next((n for n, name in enumerate(names) if re.fullmatch(pattern, _plain(name))), None)
