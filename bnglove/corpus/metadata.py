"""What is known of each document: from a table's columns, a file's name, or the user's arrays."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_choice, check_flag, check_strings
from bnglove._utils.messages import brief, keyword, message_of
from bnglove.corpus.cells import Column, given_values, typed
from bnglove.corpus.columns import FILE_FIELDS, Columns, Deferred, UntypedCells
from bnglove.io.tables.formats import native_frame
from bnglove.io.tables.rows import (
    Block,
    Table,
    cells_of,
    fields_of,
    find_column,
    no_such_column,
    pa,
)
from bnglove.io.tables.values import Conventions

Metadata: TypeAlias = dict[str, NDArray[Any]]

ORIGINAL_NUMBER = " number"  # of a chosen document. No column's name starts with a space

# In characters, for a column that no one named. A second text would outweigh the tokens in memory.
_LONGEST_UNNAMED_CELL = 200

_FIELD = re.compile(r"\{(\w+)\}")
_PARTITION = re.compile(r"([^=]+)=(?:__HIVE_DEFAULT_PARTITION__|(.*))")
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
        if isinstance(metadata, Mapping) or hasattr(metadata, "columns"):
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
        if decimal is not None:
            check_choice("decimal", decimal, (".", ","))
        conventions = Conventions(decimal, check_dayfirst(dayfirst))  # type: ignore[arg-type]
        return cls(names, name_pattern, conventions)  # type: ignore[arg-type]

    @property
    def fields(self) -> list[str]:
        """The names that `name_pattern` gives."""
        return _FIELD.findall(self.name_pattern or "")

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
        self._named = {name: Column(name) for name in options.names if name not in options.fields}
        self._unnamed: dict[str, Column] = {}
        self._fields: dict[str, list[str]] = {name: [] for name in options.fields}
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
        for cells, value in zip(self._fields.values(), match.groups(), strict=True):
            cells.append(value.strip())

    def wanted(self, file: str) -> list[str]:
        """Return the columns that a table must have."""
        known = [*FILE_FIELDS, *_partitions(file)]
        return [name for name in self._named if find_column(name, known, file) is None]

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

    def add_rows(self, table: Table, text_place: int, file: str) -> Iterator[Block]:
        """Pass a table's rows on, recording every cell but the text."""
        headings = [] if table.names is None else table.names
        partitions = {k: v for k, v in _partitions(file).items() if k not in headings}
        name_of_table, names, keys = table.origin.name, [*partitions, *headings], {}
        named = {key: find_column(key, names, name_of_table) for key in self._named}
        for key in (key for key in named if named[key] is None and key not in FILE_FIELDS):
            raise no_such_column(key, names, name_of_table)
        places = [(self._named[key], n) for key, n in named.items() if n is not None]
        taken = {len(partitions) + text_place, *(n for _, n in places)}

        has_rows = False
        for block in (block for block in table.blocks if len(block.lines)):
            has_rows, names = True, [*partitions, *headings]
            keys = self._keys(names, taken, name_of_table)
            constants = [pa.repeat(value, len(block.lines)) for value in partitions.values()]
            for column, n in (*places, *((self._unnamed[key], n) for key, n in keys.items())):
                cells = constants[n] if n < len(constants) else block.column(n - len(constants))
                column.pad(self.n_documents)
                column.extend(cells, table.origin, block.lines)
            yield block
        if has_rows:
            self._headers.setdefault(frozenset(keys), (names, name_of_table))

    def _keys(self, names: list[Any], taken: set[int], file: str) -> dict[str, int]:
        """Give each unnamed column a distinct key: an earlier file's, if only the case differs."""
        headings = [name.strip() for name in names]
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
                self._unnamed[key] = Column(key, _LONGEST_UNNAMED_CELL)
        return keys

    def finish(self) -> Described:
        """Read the named cells as numbers, dates or text. The others wait until they are used."""
        given = self.options.conventions
        by_file = {
            name: typed(name, cells_of(cells), lambda n: f"the name of {self._files[n]}", given)
            for name, cells in self._fields.items()
        }
        paths = [Path(file).absolute() for file in self._files]
        by_file.setdefault("file", np.array([path.name for path in paths], dtype=object))
        by_file.setdefault("folder", np.array([_folder_of(path) for path in paths], dtype=object))

        by_document = Columns()
        for name, column in self._named.items():
            if name not in FILE_FIELDS or not column.is_blank():
                column.pad(self.n_documents)
                by_document[name] = column.values(given)
        for name, packed in self._unnamed.items():
            may_go = name in FILE_FIELDS or fields_of(name, self._unnamed)  # a null object
            if not may_go or not packed.is_blank():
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


def _partitions(file: str) -> dict[str, str]:
    """Return the columns that Spark and Arrow keep in the names of folders, as in party=D/."""
    found: dict[str, str] = {}
    for folder in PurePath(file).parents:
        if (match := _PARTITION.fullmatch(folder.name)) is None:
            break
        found = {unquote(match[1]): unquote(match[2] or "")} | found
    return found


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


def check_dayfirst(dayfirst: object) -> bool | str | None:
    """Return a user's order of day, month and year."""
    return dayfirst if dayfirst in (None, "year") else check_flag("dayfirst", dayfirst)


def given_metadata(metadata: Any, dayfirst: object, documents: object = None) -> Metadata:
    """Return a user's dict or data frame as arrays of its own. Dates in text are parsed."""
    conventions = Conventions(dayfirst=check_dayfirst(dayfirst))
    if metadata is None:
        return {}
    columns = columns_of(metadata)
    if columns is None or not all(isinstance(name, str) for name in columns):
        raise TypeError(
            "metadata must be a DataFrame or a dict whose columns have distinct names, such as "
            f"{{'party': parties}}; got {brief(metadata)}"
        )
    for name, values in columns.items():
        for other in (documents, next(iter(columns.values()))):
            _check_same_order(other, values, name)
    return {name: given_values(name, values, conventions) for name, values in columns.items()}


def columns_of(source: Any) -> Mapping[Any, Any] | None:
    """Return the columns of a dict, of any library's data frame, or of one column with a name."""
    if isinstance(source, Mapping):
        return source
    if (frame := native_frame(source)) is None:
        return None
    columns = map(frame.get_column, frame.columns) if hasattr(frame, "columns") else [frame]
    return {column.name: column.to_native() for column in columns}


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


def check_lengths(metadata: Mapping[str, Any], n_documents: int) -> None:
    """Refuse metadata that could not be aligned with the documents."""
    for name, values in metadata.items():
        if len(values) != n_documents:
            raise ValueError(
                f"the metadata {name!r} has {len(values):,} values, and there are "
                f"{n_documents:,} documents; keep the missing texts, which count as empty documents"
            )
