"""What is known of each document: from a table's columns, a file's name, or the user's arrays."""

import itertools
import re
import warnings
from array import array
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_flag, check_strings
from bnglove._utils.messages import brief, keyword, message_of
from bnglove.corpus.columns import FILE_FIELDS, Columns, Deferred, UntypedCells
from bnglove.io.tables.named import TextTable
from bnglove.io.tables.packed_column import Origin, PackedColumn
from bnglove.io.tables.rows import OptionalName, Row, Table, no_such_column, place_of
from bnglove.io.tables.typed_column import Conventions, TypedColumn, in_days_if_whole
from bnglove.io.tables.values import as_text, check_decimal

Metadata: TypeAlias = dict[str, NDArray[Any]]

ORIGINAL_NUMBER = " number"  # of a chosen document. No column's name starts with a space

# In characters, for a column that no one named. A second text would outweigh the tokens in memory.
_LONGEST_UNNAMED_CELL = 200
# Rows whose unnamed cells are packed at once. A batch holds them whole, so it is short if they are
# long, and at the start of a file, when that is not yet known.
_ROWS_A_BATCH, _ROWS_A_SHORT_BATCH = 1024, 64

_FIELD = re.compile(r"\{(\w+)\}")
_FORM_OF_FIELD = {"year": r"\d{4}", "date": r"\d+[-.]\d+[-.]\d+|\d{4}-\d\d|\d{8}|\d{4}"}


@dataclass(frozen=True)
class MetadataOptions:
    """The options of `read_corpus` that say what to record of each document."""

    names: tuple[str, ...] = ()
    name_pattern: str | None = None
    conventions: Conventions = Conventions()  # noqa: RUF009 (it is a tuple)

    @classmethod
    def checked(
        cls, metadata: object, name_pattern: object, decimal: object, dayfirst: object
    ) -> "MetadataOptions":
        """Check a user's options."""
        if isinstance(metadata, Mapping) or hasattr(metadata, "itertuples"):
            raise TypeError(
                "metadata must list names of columns here; to add values of your own, put them in "
                "corpus.metadata afterwards"
            )
        if name_pattern is not None:
            fields = _FIELD.findall(name_pattern) if isinstance(name_pattern, str) else []
            if not fields or len(set(fields)) < len(fields):
                raise ValueError(
                    keyword("name_pattern", name_pattern)
                    + " must have distinct names in braces, as '{year}-{speaker}.txt' does"
                )
        names = tuple(
            dict.fromkeys(check_strings("metadata", () if metadata is None else metadata))
        )
        conventions = Conventions(check_decimal(decimal), check_dayfirst(dayfirst))
        return cls(names, name_pattern, conventions)  # type: ignore[arg-type]

    @property
    def fields(self) -> list[str]:
        """The names that `name_pattern` gives."""
        return _FIELD.findall(self.name_pattern or "")

    @property
    def columns(self) -> list[str]:
        """The names to look for in a table, which may have a file or a folder of its own."""
        names = (name for name in self.names if name not in self.fields)
        return [OptionalName(name) if name in FILE_FIELDS else name for name in names]

    def settings(self) -> dict[str, Any]:
        """Return the options that are set, as a file keeps them."""
        given = {"metadata": list(self.names) or None, "name_pattern": self.name_pattern}
        given |= self.conventions._asdict()
        return {name: value for name, value in given.items() if value is not None}


class Described(NamedTuple):
    """Metadata in which what holds for a whole file is stored once."""

    by_document: Metadata
    by_file: Metadata
    sizes: Ints  # each file's number of documents

    def expanded(self) -> Metadata:
        """Return one value for each document."""
        columns = Columns(self.by_document)
        for name, values in self.by_file.items():
            if name not in columns:
                columns[name] = np.repeat(values, self.sizes)
        return columns


class Recorder:
    """Records the metadata of files while their documents are read."""

    def __init__(self, options: MetadataOptions) -> None:
        self.options = options
        self._named = {name: TypedColumn(name) for name in options.columns}
        self._unnamed: dict[str, PackedColumn] = {}
        self._fields = {name: TypedColumn(name) for name in options.fields}
        self._files: list[str] = []
        # Each different header's unnamed columns, with its names and the first file that had it.
        self._headers: dict[frozenset[str], tuple[list[Any], str]] = {}
        self._repeated: dict[str, str] = {}  # the error for a name that a header has twice
        self._has_warned = False
        self.n_documents = 0
        self._starts: list[int] = []

    def begin_file(self, name: str) -> None:
        """Start a file, whose documents the caller then adds to `n_documents` as they come."""
        self._files.append(name)
        self._starts.append(self.n_documents)
        if (pattern := self.options.name_pattern) is None:
            return
        path = Path(name).absolute().as_posix()
        if (match := _compiled(pattern).search(path)) is None:
            raise ValueError(
                f"{name} does not fit " + keyword("name_pattern", pattern) + "; change the "
                "pattern, or leave the file out with " + keyword("exclude")
            )
        longest = _compiled(pattern, "[^/]+").search(path)
        if longest and longest.groups()[:-1] != match.groups()[:-1] and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{name} fits "
                + keyword("name_pattern", pattern)
                + " in several ways. It was read "
                f"as {brief(match.groups())}, with each earlier part as short as it can be.",
                stacklevel=1,
            )
        for column, value in zip(self._fields.values(), match.groups(), strict=True):
            column.add(value, lambda _: f"the name of {name}", 0)

    def add_plain_text(self, file: str) -> None:
        """Note that a file has no columns."""
        for name in self._named.keys() - set(FILE_FIELDS):
            raise ValueError(
                f"{file} is plain text, so it has no column {brief(name)}; for a table set "
                + keyword("format")
                + ", and for parts of file names "
                + keyword("name_pattern")
            )
        self._headers.setdefault(frozenset(), ([], file))

    def add_rows(self, table: Table, text: TextTable) -> Iterator[Row]:
        """Pass a table's rows on, recording every cell but the text."""
        names = text.names
        places = ((place_of(name, names, table.name), each) for name, each in self._named.items())
        named = [(place, column) for place, column in places if place is not None]
        taken = {text.text_place, *(place for place, _ in named)}
        where = table._replace(head=[], rows_from=None).place  # type: ignore[arg-type]  # keeps no text

        for _, column in named:
            column.delimiter = table.delimiter
            column.pad(self.n_documents)

        keys: dict[str, int] = {}
        cells: list[Any] = []  # the unnamed ones of a batch, row after row
        lines = array("q")

        def pack() -> int:
            """Empty the batch into the columns, and return the size of the next."""
            origin = Origin(lines[:], where, table.delimiter)
            are_bulky = [
                self._unnamed[key].extend(cells[n :: len(keys)], origin)
                for n, key in enumerate(keys if lines else ())
            ]
            del cells[:], lines[:]
            return _ROWS_A_SHORT_BATCH if any(are_bulky) else _ROWS_A_BATCH

        width, n_rows = -1, _ROWS_A_SHORT_BATCH
        for row in text.rows:
            if len(names) != width:
                pack()
                width, keys = len(names), self._keys(names, taken, table.name)
                is_unnamed = list(map(set(keys.values()).__contains__, range(width)))
                for key in keys:
                    self._unnamed[key].pad(self.n_documents)
            for place, column in named:
                column.add(row.cells[place], where, row.line)
            cells.extend(itertools.compress(row.cells, is_unnamed))
            lines.append(row.line)
            if len(lines) == n_rows:
                n_rows = pack()
            yield row
        pack()
        if width >= 0:  # there were rows
            self._headers.setdefault(frozenset(keys), (names, table.name))

    def _keys(self, names: list[Any], taken: set[int], file: str) -> dict[str, int]:
        """Give each unnamed column a distinct key: an earlier file's, if only the case differs."""
        headings = [as_text(name).strip() for name in names]
        earlier = {key.casefold(): key for key in self._unnamed if key not in headings}
        keys: dict[str, int] = {}
        for place, heading in enumerate(headings):
            if place in taken or heading in self._fields or heading in self._named:
                continue
            key = heading if heading in self._unnamed else earlier.get(heading.casefold(), heading)
            if key and key in keys:
                self._repeated[key] = (
                    f"{file} has several columns named {key!r}; rename all but one"
                )
            while not key or key in keys:
                key = f"{key} column {place + 1}".lstrip()
            keys[key] = place
            if key not in self._unnamed:
                self._unnamed[key] = PackedColumn(key, _LONGEST_UNNAMED_CELL)
        return keys

    def finish(self) -> Described:
        """Read the named cells as numbers, dates or text. The others wait until they are used."""
        given = self.options.conventions
        by_file = {name: column.values(given) for name, column in self._fields.items()}
        paths = [Path(file).absolute() for file in self._files]
        by_file.setdefault("file", np.array([path.name for path in paths], dtype=object))
        by_file.setdefault("folder", np.array([_folder_of(path) for path in paths], dtype=object))

        by_document = Columns()
        for name, column in self._named.items():
            if name not in FILE_FIELDS or not column.is_blank:
                column.pad(self.n_documents)
                by_document[str(name)] = column.values(given)
        for name, packed in self._unnamed.items():
            if name not in FILE_FIELDS or not packed.unpacked().is_blank:
                packed.pad(self.n_documents)
                by_document.defer(name, Deferred(UntypedCells(packed, given, self._errors(name))))
        sizes = np.diff([*self._starts, self.n_documents]).astype(np.int64)
        return Described(by_document, by_file, sizes)

    def _errors(self, name: str) -> list[str]:
        """Say what the headers have wrong with an unnamed column."""
        errors = [self._repeated[name]] if name in self._repeated else []
        lacking = (header for keys, header in self._headers.items() if name not in keys)
        if name not in FILE_FIELDS and (header := next(lacking, None)):
            errors.append(message_of(no_such_column(name, *header)))
        return errors


def _folder_of(path: Path) -> str:
    return path.parent.resolve().name if path.parent.name == ".." else path.parent.name


def _compiled(pattern: str, any_part: str = "[^/]+?") -> re.Pattern[str]:
    """Match the end of a path. A field, like a star, stays within one name."""
    pieces = _FIELD.split(pattern)
    parts = (
        f"({_FORM_OF_FIELD.get(piece.lower(), any_part)})"
        if n % 2
        else re.escape(piece).replace(r"\*", "[^/]*?")
        for n, piece in enumerate(pieces)
    )
    # A field that ends the pattern stops before the file's ending.
    ending = r"(?:\.[A-Za-z]\w*)*" if not pieces[-1] else r"(?:\.(?:gz|bz2|xz))?"
    return re.compile("(?:^|/)" + "".join(parts) + ending + "$")


def check_dayfirst(dayfirst: object) -> bool | None:
    """Return a user's order of day and month."""
    return None if dayfirst is None else check_flag("dayfirst", dayfirst)


def given_metadata(metadata: Any, dayfirst: object, documents: object = None) -> Metadata:
    """Return a user's dict or DataFrame as arrays of its own. Dates in text are parsed."""
    conventions = Conventions(dayfirst=check_dayfirst(dayfirst))
    if metadata is None:
        return {}
    if hasattr(metadata, "to_frame"):  # one column
        metadata = metadata.to_frame()
    names = list(
        metadata if isinstance(metadata, Mapping) else getattr(metadata, "columns", [None])
    )
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise TypeError(
            "metadata must be a DataFrame or a dict whose columns have distinct names, such as "
            f"{{'party': parties}}; got {brief(metadata)}"
        )
    for name in names:
        for other in (documents, metadata[names[0]]):
            _check_same_order(other, metadata[name], name)
    return {name: _as_array(name, metadata[name], conventions) for name in names}


def _check_same_order(documents: Any, column: Any, name: str) -> None:
    """Refuse two pandas objects that have the same labels in different orders."""
    ours, theirs = (getattr(each, "index", None) for each in (documents, column))
    if (
        ours is None
        or theirs is None
        or not hasattr(ours, "equals")
        or not hasattr(theirs, "equals")
    ):
        return
    if not ours.equals(theirs) and len(ours) == len(theirs) and set(ours) == set(theirs):
        raise ValueError(
            f"the documents and the metadata {name!r} have the same index in different orders; "
            "sort them alike, or pass lists if they go together by position"
        )


def _as_array(name: str, values: Any, conventions: Conventions) -> NDArray[Any]:
    is_one_value = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    if is_one_value or isinstance(values, Mapping | Set) or getattr(values, "ndim", 1) != 1:
        raise TypeError(
            f"the metadata {name!r} must have one value for each document, got {brief(values)}"
        )
    kind = values.dtype.kind if isinstance(getattr(values, "dtype", None), np.dtype) else "O"
    if kind in "biuf":
        return np.array(values)
    if kind == "M":
        return in_days_if_whole(np.array(values))

    def place(number: int) -> str:
        return f"document {number}"

    column = TypedColumn(name)
    for number, value in enumerate(values):
        column.add(value, place, number)
    return column.values(conventions, reads_numbers=False)


def check_lengths(metadata: Mapping[str, Any], n_documents: int) -> None:
    """Refuse metadata that could not be aligned with the documents."""
    for name, values in metadata.items():
        if len(values) != n_documents:
            raise ValueError(
                f"the metadata {name!r} has {len(values):,} values, and there are "
                f"{n_documents:,} documents; keep the missing texts, which count as empty documents"
            )
