"""A column that may never be used. Its cells are kept as bytes, in batches, until it is."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnglove.io.tables.plain_forms import plain_values
from bnglove.io.tables.typed_column import TypedColumn, can_only_be_text, kept_cell


class Origin(NamedTuple):
    """Where a batch's cells are, should a message need to say."""

    lines: Sequence[int]
    place: Callable[[int], str]
    delimiter: str | None


class PackedColumn:
    """Holds what a `TypedColumn` would be given, with no Python object for each cell."""

    def __init__(self, name: str, longest: int) -> None:
        self._name, self._longest = name, longest
        self._batches: list[tuple[bytes, Origin]] = []
        self.n_cells = 0

    def extend(self, cells: list[Any], origin: Origin) -> bool:
        """Add a batch, and return whether it was too bulky to keep whole."""
        if _are_strings(cells):
            first: dict[str, str] = {}
            cells = list(map(first.setdefault, cells, cells))  # pickle writes an object once
            packed = pickle.dumps(cells) if max(map(len, first)) <= self._longest else None
        else:
            packed = _packed_within(cells, self._longest * len(cells))
        self._batches.append((packed or pickle.dumps(self._kept(cells)), origin))
        self.n_cells += len(cells)
        return packed is None

    def pad(self, n_cells: int) -> None:
        """Add blank cells until there are this many."""
        if (n_blank := n_cells - self.n_cells) > 0:
            self.extend([""] * n_blank, Origin(range(n_blank), str, None))

    def plain_values(self) -> NDArray[Any] | None:
        """Return the values quickly, or None if only a `TypedColumn` can read them."""
        return plain_values(self._name, self._cells())

    def unpacked(self) -> TypedColumn:
        """Return a column that has been given every cell."""
        column = TypedColumn(self._name, self._longest)
        for packed, (lines, place, delimiter) in self._batches:
            column.delimiter = delimiter
            for cell, line in zip(pickle.loads(packed), lines, strict=True):
                column.add(cell, place, line)
        return column

    def is_distinct_text(self) -> bool:
        """Return True only if the values would be text, and no two of them equal."""
        hashes: list[NDArray[Any]] = []
        for cells in self._cells():
            texts = list(map(str.strip, cells)) if _are_strings(cells) else self._kept(cells)
            if not _are_strings(texts) or len(set(texts)) < len(texts):
                return False
            if not hashes and not any(map(can_only_be_text, texts)):
                return False
            hashes.append(np.fromiter(map(hash, texts), np.int64, len(texts)))
        return bool(hashes) and bool(np.diff(np.sort(np.concatenate(hashes))).all())

    def _cells(self) -> Iterator[list[Any]]:
        return (pickle.loads(packed) for packed, _ in self._batches)

    def _kept(self, cells: list[Any]) -> list[Any]:
        return [kept_cell(cell, self._longest) for cell in cells]


def _are_strings(cells: list[Any]) -> bool:
    return set(map(type, cells)) == {str}


def _packed_within(cells: list[Any], n_bytes: int) -> bytes | None:
    try:
        packed = pickle.dumps(cells)
    except (RecursionError, pickle.PicklingError):  # JSON can nest more deeply than pickle
        return None
    return packed if len(packed) <= n_bytes else None
