"""Counts in the packed form that a sampled fit reads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.memory import release_free_memory
from bnglove._utils.native import native
from bnglove._utils.words import WordIndex
from bnglove.counting.counts import Counts
from bnglove.counting.packed_rows import LARGEST_COUNT, PackedRows, are_whole, diagonal_of
from bnglove.io.archive import Record

_CELLS_A_BLOCK = 2**20  # that are unpacked at a time
_MOST_ROWS_UNPACKED_SINGLY = 5000  # each is a call from Python, so more use the whole matrix


@dataclass
class PackedTriangle:
    """All of a matrix of whole counts. It takes about a third of the memory of the triangle."""

    stored: PackedRows
    n_copies: int  # of each cell there: 2 in whole rows, and 1 in the upper triangle of a file
    diagonal: Ints
    totals: Floats  # Σ_{j≠i} X_ij
    histogram: Floats  # how many stored cells have each count that is not among the large
    _mirrored: PackedRows | None = None

    @classmethod
    def of(cls, rows: PackedRows, diagonal: Numbers, threads: int) -> "PackedTriangle":
        """Add up whole rows."""
        return cls(rows, 2, diagonal.astype(np.int64), *native.summarise_rows(rows, threads))

    @classmethod
    def from_record(cls, record: Record, n_words: int) -> "PackedTriangle":
        """Undo `content`."""
        upper = PackedRows.from_record(record, n_words, n_words)
        diagonal = record.array("diagonal", "i8", (n_words,))
        totals = record.array("totals", "f8", (n_words,))
        above, histogram = native.summarise_rows(upper, 1)
        if not (are_whole(diagonal) and are_whole(totals) and totals.sum() == 2 * above.sum()):
            raise ValueError("the diagonal or the totals do not go with the packed counts")
        return cls(upper, 1, diagonal, totals, histogram)

    def content(self, threads: int) -> dict[str, Any]:
        """Return what a saved fit holds."""
        upper = self.stored
        if self.n_copies == 2:
            upper = upper.among(np.arange(upper.n_words), threads, is_upper=True)
        return upper.content() | {"diagonal": self.diagonal, "totals": self.totals}

    def whole_rows(self, threads: int) -> PackedRows:
        """Return both triangles. Few uses of a saved fit need them, so it mirrors them only now."""
        if self.n_copies == 1 and self._mirrored is None:
            self._mirrored = self.stored.mirrored(threads)
        return self._mirrored or self.stored

    @property
    def is_in_range(self) -> bool:
        """Whether there is a count, and float64 holds their sum exactly."""
        return bool(0 < self.totals.sum() + self.diagonal.sum(dtype=np.float64) < LARGEST_COUNT)

    def sizes(self) -> tuple[int, int]:
        """Return the number of non-zero cells in the triangle, and their sum."""
        n_cells = (int(self.histogram.sum()) + int(self.stored.starts[-1, 1])) // self.n_copies
        total = int(self.totals.sum() / 2) + int(self.diagonal.sum())
        return n_cells + int(np.count_nonzero(self.diagonal)), total

    def upper_blocks(self) -> Iterator[tuple[int, Csr]]:
        """Yield the upper triangle in blocks of rows, each with the number of its first."""
        for begin, end in self.stored.spans(_CELLS_A_BLOCK):
            rows, own = self.stored.unpacked(begin, end), self.diagonal[begin:end] + 0.0
            rows.data *= rows.indices > np.repeat(np.arange(begin, end), np.diff(rows.indptr))
            rows.eliminate_zeros()
            yield begin, rows + sparse.diags_array(own, offsets=begin, shape=rows.shape).tocsr()

    def upper(self) -> Csr:
        """Return the upper triangle."""
        n_words, n_cells = self.stored.n_words, self.sizes()[0]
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
        return int(self._cells.stored.unpacked(row, row + 1)[0, column])

    def _sizes(self) -> tuple[int, float]:
        return self._cells.sizes()

    def _upper_blocks(self) -> Iterable[tuple[int, Csr]]:
        return self._cells.upper_blocks() if self._mapped is None else super()._upper_blocks()

    def _whole_rows(self, words: Ints) -> Csr:
        if not 0 < len(words) <= _MOST_ROWS_UNPACKED_SINGLY:
            return super()._whole_rows(words)
        whole = self._cells.whole_rows(threads=1)
        rows = [whole.unpacked(word, word + 1) for word in words]
        return sparse.csr_array(sparse.vstack(rows, format="csr", dtype=np.int64))

    def _check_as_saved(self) -> None:
        """Check nothing, since the matrix is built from rows that were checked."""

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Counts,), vars(self._plain())


def packed_counts(counts: Counts, threads: int) -> Counts:
    """Return the same counts packed, or themselves if they are not whole counts in this process.

    What they keep of their text is made smaller too.
    """
    for part in counts._documents.parts if counts._documents else ():
        part.compact()
    release_free_memory(12 * counts._sizes()[0])
    if not counts._holds_matrix or counts.ordered or (matrix := counts._matrix).dtype.kind == "f":
        return counts
    cells = PackedTriangle.of(PackedRows.of_triangle(matrix, threads), diagonal_of(matrix), threads)
    if not cells.is_in_range:
        return counts  # for the checks of the matrix to refuse

    packed = PackedCounts(cells, counts._index, None if matrix.data.flags.writeable else matrix)
    packed.settings, packed._frequencies = counts.settings, counts._frequencies
    packed._documents = counts._documents
    return packed


def packed_cells(counts: Counts) -> PackedTriangle | None:
    """Return the cells, if the counts are packed."""
    return counts._cells if isinstance(counts, PackedCounts) else None
