"""Whole rows of the symmetric counts in about two bytes a cell: see csrc/model/packed_rows.h."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.memory import release_free_memory
from bnglove._utils.native import native
from bnglove._utils.threads import resolve_threads
from bnglove._utils.words import WordIndex
from bnglove.counting.counts import LARGEST_COUNT, Counts
from bnglove.counting.matrices import cut_rows
from bnglove.io.archive import Record
from bnglove.io.spool import release_pages

_CELLS_AT_A_TIME = 2**22  # of a matrix, which may be mapped from a file larger than the memory
_MOST_ROWS_UNPACKED_SINGLY = 5000  # each is a call from Python, so more use the whole matrix


class PackedRows(NamedTuple):
    """Consecutive rows from `first` on, without the diagonal."""

    first: int
    n_words: int
    starts: Ints  # (rows + 1, 2): in `codes`, and in `large`
    codes: Ints
    large: Floats

    @classmethod
    def of_triangle(cls, upper: Csr, threads: int) -> "PackedRows":
        """Mirror an upper triangle."""
        n_words, spans = upper.shape[0], _spans_of(upper)

        def write(cursors: Ints, codes: Ints, large: Floats) -> None:
            for first, end in spans:
                offsets = upper.indptr[first : end + 1]
                at = slice(offsets[0], offsets[-1])
                cells = offsets - offsets[0], upper.indices[at], _wide(upper.data[at])
                native.pack_cells(first, *cells, True, cursors, codes, large, threads)
                release_pages(upper.indices)
                release_pages(upper.data)

        return cls(0, n_words, *_packed(n_words, write))

    @classmethod
    def of_whole_rows(cls, rows: Csr, first: int) -> "PackedRows":
        """Pack rows that have both triangles."""
        rows = rows if rows.has_sorted_indices else rows.sorted_indices()

        def write(cursors: Ints, codes: Ints, large: Floats) -> None:
            cells = rows.indptr, rows.indices, _wide(rows.data)
            native.pack_cells(first, *cells, False, cursors, codes, large, 1)

        return cls(first, rows.shape[1], *_packed(rows.shape[0], write))

    @classmethod
    def joined(cls, parts: list["PackedRows"]) -> "PackedRows":
        """Put together parts that follow each other."""
        sizes = np.concatenate([np.diff(part.starts, axis=0) for part in parts])
        codes = [part.codes[part.starts[0, 0] : part.starts[-1, 0]] for part in parts]
        large = [part.large[part.starts[0, 1] : part.starts[-1, 1]] for part in parts]
        spare = np.zeros(native.CELLS_A_BATCH)
        arrays = _starts_of(sizes), np.concatenate(codes), np.concatenate([*large, spare])
        return cls(parts[0].first, parts[0].n_words, *arrays)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    def among(self, words: Ints, threads: int) -> "PackedRows":
        """Return the counts of some rising words with each other, numbered by their places."""
        first, end = np.searchsorted(words, [self.first, self.first + self.n_rows]).tolist()
        places = np.full(self.n_words, -1)
        places[words] = np.arange(len(words))

        def write(cursors: Ints, codes: Ints, large: Floats) -> None:
            native.pack_selection(self, places, cursors, codes, large, threads)

        starts, codes, large = _packed(len(words), write)
        return PackedRows(first, len(words), starts[first : end + 1], codes, large)

    def spans(self, most_cells: int) -> list[tuple[int, int]]:
        """Cut the rows into spans of about this many cells."""
        offsets = self.starts[:, 0] - self.starts[0, 0]
        return cut_rows(offsets, 1 + offsets[-1] // most_cells)

    def unpacked(self, begin: int, end: int) -> Csr:
        """Return these of the rows, counted from the first, in float64."""
        part = self._replace(first=self.first + begin, starts=self.starts[begin : end + 1])
        offsets, columns, values = native.unpack_rows(part)
        offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets
        return sparse.csr_array((values, columns, offsets), shape=(end - begin, self.n_words))


class PackedTriangle(NamedTuple):
    """All of a matrix of whole counts. It takes about a third of the memory of the triangle."""

    rows: PackedRows
    diagonal: Ints
    totals: Floats  # Σ_{j≠i} X_ij
    histogram: Floats  # how many cells of the rows have each count that is not among the large

    @classmethod
    def of(cls, rows: PackedRows, diagonal: Numbers, threads: int) -> "PackedTriangle":
        """Add up the rows."""
        return cls(rows, diagonal.astype(np.int64), *native.summarise_rows(rows, threads))

    @classmethod
    def from_record(cls, record: Record, n_words: int) -> "PackedTriangle":
        """Undo `content`. The columns are checked whenever a row is read."""
        starts, codes = (
            record.array("starts", "i8", (n_words + 1, 2)),
            record.array("codes", "u2", (None,)),
        )
        large, diagonal = (
            record.array("large", "f8", (None,)),
            record.array("diagonal", "i8", (n_words,)),
        )
        is_whole = (large >= 0) & (large < LARGEST_COUNT) & (large == np.floor(large))
        if (
            not is_whole.all()
            or diagonal.min(initial=0) < 0
            or np.diff(starts, axis=0).min(initial=0) < 0
        ):
            raise ValueError("a packed count is not a whole number, or the rows do not rise")
        return cls.of(PackedRows(0, n_words, starts, codes, large), diagonal, resolve_threads(None))

    def content(self) -> dict[str, Any]:
        """Return what a saved fit holds."""
        _, _, starts, codes, large = self.rows
        return {"starts": starts, "codes": codes, "large": large, "diagonal": self.diagonal}

    def sizes(self) -> tuple[int, int]:
        """Return the number of non-zero cells in the triangle, and their sum."""
        n_cells = (int(self.histogram.sum()) + int(self.rows.starts[-1, 1])) // 2
        total = int(self.totals.sum() / 2) + int(self.diagonal.sum())
        return n_cells + int(np.count_nonzero(self.diagonal)), total

    def upper_blocks(self) -> Iterator[tuple[int, Csr]]:
        """Yield the upper triangle in blocks of rows, each with the number of its first."""
        for begin, end in self.rows.spans(_CELLS_AT_A_TIME // 4):
            rows, own = self.rows.unpacked(begin, end), self.diagonal[begin:end] + 0.0
            rows.data *= rows.indices > np.repeat(np.arange(begin, end), np.diff(rows.indptr))
            rows.eliminate_zeros()
            yield begin, rows + sparse.diags_array(own, offsets=begin, shape=rows.shape).tocsr()

    def upper(self) -> Csr:
        """Return the upper triangle."""
        n_words, n_cells = self.rows.n_words, self.sizes()[0]
        index_type = np.int32 if n_cells < 2**31 else np.int64
        offsets, columns = np.zeros(n_words + 1, index_type), np.empty(n_cells, index_type)
        values = np.empty(n_cells, np.int64)
        for begin, part in self.upper_blocks():
            end = begin + part.shape[0]
            offsets[begin + 1 : end + 1] = offsets[begin] + part.indptr[1:].astype(index_type)
            cells = slice(offsets[begin], offsets[end])
            columns[cells], values[cells] = part.indices, part.data
        return sparse.csr_array((values, columns, offsets), shape=(n_words, n_words))


class PackedCounts(Counts):
    """Counts in the form that a sampled fit reads. Each use of the matrix builds it again.

    `mapped` is the same matrix in a file, which costs no memory to keep.
    """

    _holds_matrix = False

    def __init__(
        self, cells: PackedTriangle, index: WordIndex, mapped: "Csr | None" = None
    ) -> None:
        self._cells, self._mapped = cells, mapped
        self._index, self._ordered, self.settings = index, False, {}

    @property
    def _matrix(self) -> Csr:  # type: ignore[override]
        return self._cells.upper() if self._mapped is None else self._mapped

    def _cell(self, row: int, column: int) -> float:
        if row == column:
            return int(self._cells.diagonal[row])
        return int(self._cells.rows.unpacked(row, row + 1)[0, column])

    def _sizes(self) -> tuple[int, float]:
        return self._cells.sizes()

    def _upper_blocks(self) -> Iterable[tuple[int, Csr]]:
        return self._cells.upper_blocks() if self._mapped is None else super()._upper_blocks()

    def _whole_rows(self, words: Ints) -> Csr:
        if not 0 < len(words) <= _MOST_ROWS_UNPACKED_SINGLY:
            return super()._whole_rows(words)
        rows = [self._cells.rows.unpacked(word, word + 1) for word in words]
        return sparse.csr_array(sparse.vstack(rows, format="csr", dtype=np.int64))

    def _check_as_saved(self) -> None:
        """Check nothing, since the matrix is built from rows that were checked."""

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Counts,), vars(self._plain())


def packed_counts(counts: Counts, threads: int) -> Counts:
    """Return the same counts packed, or themselves if they are not whole counts in this process."""
    if not counts._holds_matrix or counts.ordered or (matrix := counts._matrix).dtype.kind == "f":
        return counts
    for part in counts._documents.parts if counts._documents else ():
        part.compact()
    release_free_memory(matrix.data.nbytes)
    cells = PackedTriangle.of(PackedRows.of_triangle(matrix, threads), diagonal_of(matrix), threads)
    if not 0 < cells.totals.sum() + cells.diagonal.sum(dtype=np.float64) < LARGEST_COUNT:
        return counts  # for the checks of the matrix to refuse

    packed = PackedCounts(cells, counts._index, None if matrix.data.flags.writeable else matrix)
    packed.settings, packed._frequencies = counts.settings, counts._frequencies
    packed._documents = counts._documents
    return packed


def packed_cells(counts: Counts) -> PackedTriangle | None:
    """Return the cells, if the counts are packed."""
    return counts._cells if isinstance(counts, PackedCounts) else None


def diagonal_of(upper: Csr) -> Numbers:
    """Return the diagonal of an upper triangle, without a pass over its cells."""
    diagonal = np.zeros(upper.shape[0], upper.dtype)
    for first, end in _spans_of(upper):
        rows = first + np.flatnonzero(np.diff(upper.indptr[first : end + 1]))
        rows = rows[upper.indices[upper.indptr[rows]] == rows]
        diagonal[rows] = upper.data[upper.indptr[rows]]
        release_pages(upper.indices)
        release_pages(upper.data)
    return diagonal


def _wide(values: Numbers) -> Numbers:
    return np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)


def _spans_of(upper: Csr) -> list[tuple[int, int]]:
    return cut_rows(upper.indptr.astype(np.int64), 1 + upper.nnz // _CELLS_AT_A_TIME)


def _starts_of(sizes: Ints) -> Ints:
    return np.pad(np.cumsum(sizes, axis=0), [(1, 0), (0, 0)])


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
