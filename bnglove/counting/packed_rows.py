"""Rows of whole counts in about two bytes a cell: see csrc/model/packed_rows.h."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.native import native
from bnglove.counting.matrices import cut_rows
from bnglove.io.archive import Record
from bnglove.io.spool import Spool, release_pages

LARGEST_COUNT = 2**53  # above it, float64 skips integers

_CELLS_AT_A_TIME = 2**22  # of a matrix, which may be mapped from a file larger than the memory

_Span = tuple[int, Ints, Ints, Numbers]  # the first row's number, and offsets, columns and values


class PackedRows(NamedTuple):
    """Consecutive rows from `first` on. Those that a fit reads are whole, but for the diagonal."""

    first: int
    n_words: int
    starts: Ints  # (rows + 1, 2): in `codes`, and in `large`
    codes: Ints
    large: Floats

    @classmethod
    def of_triangle(cls, upper: Csr, threads: int) -> "PackedRows":
        """Mirror an upper triangle."""
        return _mirrored(upper.shape[0], lambda: _spans_of(upper), threads)

    @classmethod
    def of_whole_rows(cls, rows: Csr, first: int) -> "PackedRows":
        """Pack rows that have both triangles."""
        store = PackedStore()
        store.append([packed_block(rows, first)])
        return store.rows(first, rows.shape[1])

    @classmethod
    def joined(cls, parts: list["PackedRows"]) -> "PackedRows":
        """Put together parts that follow each other."""
        sizes = np.concatenate([np.diff(part.starts, axis=0) for part in parts])
        codes = [part.codes[part.starts[0, 0] : part.starts[-1, 0]] for part in parts]
        large = [part.large[part.starts[0, 1] : part.starts[-1, 1]] for part in parts]
        spare = np.zeros(native.CELLS_A_BATCH)
        arrays = _starts_of(sizes), np.concatenate(codes), np.concatenate([*large, spare])
        return cls(parts[0].first, parts[0].n_words, *arrays)

    @classmethod
    def from_record(cls, record: Record, n_rows: int, n_words: int) -> "PackedRows":
        """Undo `content`. The columns are checked whenever a row is read."""
        sizes = record.array("sizes", "i4", (n_rows, 2))
        codes, large = record.array("codes", "u2", (None,)), record.array("large", "f8", (None,))
        starts, lengths = _starts_of(sizes), [len(codes), len(large) - native.CELLS_A_BATCH]
        if not are_whole(large) or sizes.min(initial=0) < 0 or starts[-1].tolist() != lengths:
            raise ValueError("a packed count is not a whole number, or the rows have other sizes")
        return cls(0, n_words, starts, codes, large)

    def content(self) -> dict[str, Any]:
        """Return what a saved file holds."""
        sizes = np.diff(self.starts, axis=0).astype(np.int32)
        return {"sizes": sizes, "codes": self.codes, "large": self.large}

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    def among(self, words: Ints, threads: int, is_upper: bool = False) -> "PackedRows":
        """Return the counts of some rising words with each other, numbered by their places."""
        first, end = np.searchsorted(words, [self.first, self.first + self.n_rows]).tolist()
        places = np.full(self.n_words, -1)
        places[words] = np.arange(len(words))

        def write(cursors: Ints, codes: Ints, large: Floats) -> None:
            native.pack_selection(self, places, is_upper, cursors, codes, large, threads)

        starts, codes, large = _packed(len(words), write)
        return PackedRows(first, len(words), starts[first : end + 1], codes, large)

    def mirrored(self, threads: int) -> "PackedRows":
        """Return the whole rows, given the upper triangle."""

        def spans() -> Iterator[_Span]:
            for begin, end in self.spans(_CELLS_AT_A_TIME // 4):
                yield begin, *native.unpack_rows(self._part(begin, end))

        return _mirrored(self.n_words, spans, threads)

    def spans(self, most_cells: int) -> list[tuple[int, int]]:
        """Cut the rows into spans of about this many cells."""
        offsets = self.starts[:, 0] - self.starts[0, 0]
        return cut_rows(offsets, 1 + offsets[-1] // most_cells)

    def unpacked(self, begin: int, end: int) -> Csr:
        """Return these of the rows, counted from the first, in float64."""
        offsets, columns, values = native.unpack_rows(self._part(begin, end))
        offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets
        return sparse.csr_array((values, columns, offsets), shape=(end - begin, self.n_words))

    def _part(self, begin: int, end: int) -> "PackedRows":
        return self._replace(first=self.first + begin, starts=self.starts[begin : end + 1])


class PackedBlock(NamedTuple):
    """Some rows, on their way to a `PackedStore`."""

    starts: Ints
    codes: Ints
    large: Floats
    diagonal: Numbers


def packed_block(rows: Csr, first: int | None) -> PackedBlock:
    """Pack rows from `first` on. With None, the diagonal stays among the other cells."""
    rows = rows if rows.has_sorted_indices else rows.sorted_indices()
    return PackedBlock(*native.pack_rows(first, rows.indptr, rows.indices, _wide(rows.data)))


class PackedStore:
    """Append blocks of rows first, and take them all afterwards."""

    def __init__(self, most_in_memory: int = sys.maxsize, expected: int = 0) -> None:
        self._codes = Spool(np.uint16, most_in_memory, expected)
        self._large = Spool(np.float64, most_in_memory, expected)
        self._sizes: list[Ints] = []
        self._diagonals: list[Numbers] = []

    @staticmethod
    def block(first: int, offsets: Ints, columns: Ints, values: Numbers) -> PackedBlock:
        """Pack rows for `append`. Any thread may call this."""
        return PackedBlock(*native.pack_rows(first, offsets, columns, values))

    def append(self, blocks: Iterable[PackedBlock], threads: int = 1) -> None:
        """Add the next rows, which are too small for threads to copy sooner."""
        for starts, codes, large, diagonal in blocks:
            self._codes.append(codes)
            self._large.append(large)
            self._sizes.append(np.diff(starts, axis=0))
            self._diagonals.append(diagonal)

    def diagonal(self) -> Numbers:
        """Return the cells that the rows were packed without."""
        return np.concatenate(self._diagonals)

    def rows(self, first: int, n_words: int) -> PackedRows:
        """Return the rows with no copy, and close the store."""
        self._large.append(np.zeros(native.CELLS_A_BATCH))
        arrays = _starts_of(np.concatenate(self._sizes)), self._codes.whole(), self._large.whole()
        self._codes.close()
        self._large.close()
        return PackedRows(first, n_words, *arrays)


def are_whole(values: Floats) -> bool:
    """Return whether these could all be counts."""
    return bool(((values >= 0) & (values < LARGEST_COUNT) & (values == np.floor(values))).all())


def diagonal_of(upper: Csr) -> Numbers:
    """Return the diagonal of an upper triangle, without a pass over its cells."""
    diagonal = np.zeros(upper.shape[0], upper.dtype)
    for first, offsets, columns, values in _spans_of(upper):
        rows = np.flatnonzero(np.diff(offsets))
        rows = rows[columns[offsets[rows]] == first + rows]
        diagonal[first + rows] = values[offsets[rows]]
    return diagonal


def _wide(values: Numbers) -> Numbers:
    return np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)


def _spans_of(upper: Csr) -> Iterator[_Span]:
    for first, end in cut_rows(upper.indptr.astype(np.int64), 1 + upper.nnz // _CELLS_AT_A_TIME):
        offsets = upper.indptr[first : end + 1]
        at = slice(offsets[0], offsets[-1])
        yield first, offsets - offsets[0], upper.indices[at], upper.data[at]
        release_pages(upper.indices)
        release_pages(upper.data)


def _mirrored(n_words: int, spans: Callable[[], Iterator[_Span]], threads: int) -> PackedRows:
    def write(cursors: Ints, codes: Ints, large: Floats) -> None:
        for first, offsets, columns, values in spans():
            cells = offsets, columns, _wide(values)
            native.pack_triangle(first, *cells, cursors, codes, large, threads)

    return PackedRows(0, n_words, *_packed(n_words, write))


def _starts_of(sizes: Ints) -> Ints:
    return np.pad(np.cumsum(sizes, axis=0, dtype=np.int64), [(1, 0), (0, 0)])


def _packed(n_rows: int, write: Callable[[Ints, Ints, Floats], None]) -> tuple[Ints, Ints, Floats]:
    """Run `write` once to measure the rows, and once to fill them."""
    cursors = np.zeros((n_rows, 3), np.int64)  # in the codes, in the large counts, and the column
    write(cursors, np.empty(0, np.uint16), np.empty(0))

    starts = _starts_of(cursors[:, :2])
    codes = np.zeros(starts[-1, 0], np.uint16)
    large = np.zeros(starts[-1, 1] + native.CELLS_A_BATCH)
    cursors[:, :2], cursors[:, 2] = starts[:-1], 0
    write(cursors, codes, large)
    return starts, codes, large
