"""A corpus's metadata. A column that no one has named is not shown, and its faults wait."""

import warnings
from collections.abc import Iterator, Mapping, MutableMapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import suggest
from bnglove._utils.messages import brief, keyword, message_of
from bnglove.corpus.cells import Column
from bnglove.io.tables.rows import as_text, fields_of, find_column, listed, no_such_column
from bnglove.io.tables.values import Conventions

FILE_FIELDS = ("file", "folder")


class Faults(NamedTuple):
    """What reading a column would have said, had the user asked for it."""

    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class UntypedCells:
    """A column that no one named, which is read as numbers, dates or text once, and quietly."""

    def __init__(self, cells: Column, given: Conventions, errors: list[str]) -> None:
        self._cells, self._given, self._errors = cells, given, errors
        self.n_cells = len(cells)

    @cached_property
    def is_distinct_text(self) -> bool:
        """True only if the values are text, and no two of them equal."""
        return self._cells.is_distinct_text()

    @cached_property
    def typed(self) -> tuple[NDArray[Any], Faults]:
        """The values, and what is wrong with them."""
        errors, notes = list(self._errors), list[str]()
        try:
            values = self._cells.values(self._given, warn=notes.append)
        except ValueError as error:
            values = self._cells.texts()
            errors.append(message_of(error))
        return values, Faults(tuple(errors), tuple(notes))


class Deferred:
    """Stands for the array of some documents' cells, or of all, until it is asked for."""

    def __init__(self, cells: UntypedCells, numbers: Ints | None = None) -> None:
        self._cells, self._numbers = cells, numbers

    def __len__(self) -> int:
        return self._cells.n_cells if self._numbers is None else len(self._numbers)

    @cached_property
    def read(self) -> tuple[NDArray[Any], Faults]:
        """The array and its faults. It is a copy, so that a change does not reach a subset."""
        values, faults = self._cells.typed
        return values.copy() if self._numbers is None else values[self._numbers], faults

    @property
    def is_read(self) -> bool:
        """Whether the array has been handed out, and so may have been changed."""
        return "read" in vars(self)

    @property
    def is_distinct_text(self) -> bool:
        """True only if the values are text, and no two of them equal."""
        is_each_once = self._numbers is None or np.diff(np.sort(self._numbers)).all()
        return bool(is_each_once) and self._cells.is_distinct_text

    def taken(self, numbers: Ints) -> "Deferred":
        """Return what stands for some of these documents."""
        return Deferred(self._cells, numbers if self._numbers is None else self._numbers[numbers])


class Columns(dict[str, NDArray[Any]]):
    """Arrays by name, which remember those that came with a table unasked.

    Such a column is stored as a `Deferred`, which every way of getting a value turns into an array.
    """

    def __init__(self, metadata: Mapping[str, Any] | None = None) -> None:
        self._unnamed: dict[str, tuple[NDArray[Any], Faults]] = {}
        if isinstance(metadata, Columns):
            self._unnamed |= metadata._unnamed
            metadata = metadata.stored()
        for name, values in (metadata or {}).items():
            self[name] = values if isinstance(values, Deferred) else np.asarray(values)  # type: ignore[assignment]

    def __getitem__(self, name: str) -> NDArray[Any]:
        stored: object = super().__getitem__(name)
        if isinstance(stored, Deferred):
            self.add(name, *stored.read)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        return super().__iter__()  # so that dict(), copy(), | and ** go through __getitem__

    def __eq__(self, other: object) -> bool:
        return dict(self) == other

    def __repr__(self) -> str:
        return repr(dict(self))

    # Unlike a dict's own, these go through __getitem__ or __eq__. Pickling uses `items`.
    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]
    setdefault = MutableMapping.setdefault
    __ne__ = object.__ne__

    def pop(self, name: str, /, *default: Any) -> Any:
        """Remove a column and return it, as a dict does."""
        return _array_of(super().pop(name, *default))

    def popitem(self) -> tuple[str, NDArray[Any]]:
        """Remove the last column and return it, as a dict does."""
        name, stored = super().popitem()
        return name, _array_of(stored)

    def stored(self) -> dict[str, Any]:
        """Return each array, or the `Deferred` that stands for it and has its length."""
        return dict(super().items())

    def defer(self, name: str, column: Deferred) -> None:
        """Add a column that no one named."""
        self[name] = column  # type: ignore[assignment]

    def is_named(self, name: str) -> bool:
        """Return whether the user named a column, or put it there."""
        return self._unread(name) is None and self.faults_of(name) is None

    def may_repeat(self, name: str) -> bool:
        """Return False if it is known, without making the array, that no value comes twice."""
        return (unread := self._unread(name)) is None or not unread.is_distinct_text

    def _unread(self, name: str) -> Deferred | None:
        stored: object = super().__getitem__(name)
        return stored if isinstance(stored, Deferred) and not stored.is_read else None

    def add(self, name: str, values: NDArray[Any], faults: Faults | None) -> None:
        """Add a column. Without `faults`, it is one that the user named."""
        self[name] = values
        if faults is not None:
            self._unnamed[name] = values, faults

    def faults_of(self, name: str) -> Faults | None:
        """Return None for a column that the user named, or has put in the place of another."""
        present = self[name]
        values, faults = self._unnamed.get(name, (None, None))
        return faults if values is present else None

    def key_of(self, name: str, option: str) -> str:
        """Find a column as a table's header would, for the option that names it."""
        keys = list(self)
        if (place := find_column(name, keys, "the corpus")) is None:
            if fields_of(name, keys):
                raise no_such_column(name, keys, "the corpus")
            known = [key for key in keys if not key.startswith(" ")]
            raise ValueError(
                keyword(option, name)
                + f" is not among the corpus's metadata ({listed(known)}){suggest(name, known)}"
            )
        return keys[place]

    def used(self, name: str, option: str) -> NDArray[Any]:
        """Return the column that an option names, after saying what is wrong with it."""
        faults = self.faults_of(key := self.key_of(name, option)) or Faults()
        for error in faults.errors:
            raise ValueError(error)
        for warning in faults.warnings:
            warnings.warn(warning, stacklevel=1)
        return self[key]

    def taken(self, numbers: Ints) -> "Columns":
        """Return the values of some documents."""
        taken = Columns()
        for name in self:
            if (unread := self._unread(name)) is None:
                taken.add(name, self[name][numbers], self.faults_of(name))
            else:
                taken.defer(name, unread.taken(numbers))
        return taken


def _array_of(stored: Any) -> Any:
    return stored.read[0] if isinstance(stored, Deferred) else stored


def joined_columns(parts: tuple[Columns, Columns], sizes: tuple[int, int]) -> Columns:
    """Put end to end the metadata of two corpora, which have these numbers of documents."""
    joined, lost = Columns(), []
    for name in parts[0] | parts[1]:
        arrays = [part[name] for part in parts if name in part]
        found = [part.faults_of(name) for part in parts if name in part]
        unnamed = [faults for faults in found if faults is not None]
        errors = [error for faults in unnamed for error in faults.errors]

        if (conflict := _conflict(name, arrays)) is None:
            values = np.concatenate([each for each in arrays if len(each)] or arrays[:1])
        elif unnamed:
            cells = (
                part[name].tolist() if name in part else [""] * size
                for part, size in zip(parts, sizes, strict=True)
            )
            values = np.array([as_text(cell) for each in cells for cell in each], dtype=object)
            errors.append(conflict)
        elif len(arrays) == 1:
            lost += [name] * (name not in FILE_FIELDS)
            continue
        else:
            raise ValueError(conflict)
        notes = tuple(warning for faults in unnamed for warning in faults.warnings)
        joined.add(name, values, Faults(tuple(errors), notes) if unnamed else None)

    if lost:
        warnings.warn(
            f"Only one corpus has the metadata {brief(sorted(lost))}, so it is left out.",
            stacklevel=3,
        )
    return joined


def _conflict(name: str, arrays: list[NDArray[Any]]) -> str | None:
    if len(arrays) == 1:
        return f"only one of the corpora that were added has the metadata {name!r}; give it to both"
    kinds = {each.dtype.kind for each in arrays if len(each)}
    if len(kinds) <= 1 or any(kinds <= set(alike) for alike in ("iuf", "OU")):
        return None
    return (
        f"the metadata {name!r} holds {arrays[0].dtype} in one corpus and {arrays[1].dtype} in the "
        "other; give both the same type"
    )
