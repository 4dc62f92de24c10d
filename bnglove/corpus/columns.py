"""A corpus's metadata. A column that no one has named is not shown, and its faults wait."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import suggest
from bnglove._utils.messages import brief, keyword
from bnglove.io.tables.rows import find_column, listed
from bnglove.io.tables.values import as_text

FILE_FIELDS = ("file", "folder")


class Faults(NamedTuple):
    """What reading a column would have said, had the user asked for it."""

    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Columns(dict[str, NDArray[Any]]):
    """Arrays by name, which remember those that came with a table unasked."""

    def __init__(self, metadata: Mapping[str, Any] | None = None) -> None:
        super().__init__({name: np.asarray(values) for name, values in (metadata or {}).items()})
        self._unnamed: dict[str, tuple[NDArray[Any], Faults]] = {}
        if isinstance(metadata, Columns):
            self._unnamed |= metadata._unnamed

    def add(self, name: str, values: NDArray[Any], faults: Faults | None) -> None:
        """Add a column. Without `faults`, it is one that the user named."""
        self[name] = values
        if faults is not None:
            self._unnamed[name] = values, faults

    def faults_of(self, name: str) -> Faults | None:
        """Return None for a column that the user named, or has put in the place of another."""
        values, faults = self._unnamed.get(name, (None, None))
        return faults if values is self[name] else None

    def key_of(self, name: str, option: str) -> str:
        """Find a column as a table's header would, for the option that names it."""
        keys = list(self)
        if (place := find_column(name, keys, "the corpus")) is None:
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
        for name, values in self.items():
            taken.add(name, values[numbers], self.faults_of(name))
        return taken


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
