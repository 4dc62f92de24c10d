"""Co-occurrence counts with their words."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from bnglove.support.arrays import Ints
from bnglove.support.checks import brief, check_flag
from bnglove.support.words import WordIndex

Csr: TypeAlias = "sparse.csr_array[Any, tuple[int, int]]"


class Contrast(NamedTuple):
    """Whole rows of some words, with each document's pairs added or subtracted at random."""

    words: Ints
    rows: Csr


class Counts:
    """How often each pair of words occurs together. `count` makes these from text.

    Counts add with ``+``, also when their words differ: new words go last.

    Parameters
    ----------
    matrix : array_like or SciPy sparse, shape (V, V)
        Non-negative numbers: the upper triangle, the lower triangle, or a symmetric matrix.
        It is copied. The diagonal is taken as it stands, so halve it first if it counts
        ``a a`` twice, as quanteda's and Stanford GloVe's symmetric window counts do.
    words : iterable of str, length V
    ordered : bool
        If true, ``matrix[i, j]`` counts word i before word j, and all of it is kept.

    Attributes
    ----------
    words : list of str
    matrix : scipy.sparse.csr_array
        The upper triangle, unless `ordered`: int64 if given integers, or else float64. Change
        only a copy.
    ordered : bool
    """

    _contrast: Contrast | None = None  # kept by `count`, for the dispersion of a fit
    __iter__ = None  # or Python would iterate with __getitem__

    def __init__(self, matrix: Any, words: Iterable[str], *, ordered: bool = False) -> None:
        self._index = WordIndex(words)
        self._ordered = check_flag("ordered", ordered)
        self._matrix = _to_csr(matrix)
        self._check_shape()
        self._check_values()
        if not ordered:
            self._matrix = self._upper_triangle()

    @classmethod
    def _from_checked(cls, matrix: Csr, index: WordIndex, ordered: bool) -> "Counts":
        counts = cls.__new__(cls)
        counts._matrix, counts._index, counts._ordered = matrix, index, ordered
        return counts

    @property
    def words(self) -> list[str]:
        """The words, in the order of the rows and columns."""
        return self._index.words

    @property
    def matrix(self) -> Csr:
        """The counts, as the upper triangle unless `ordered`."""
        return self._matrix

    @property
    def ordered(self) -> bool:
        """Whether (a, b) and (b, a) are counted apart."""
        return self._ordered

    def unordered(self) -> "Counts":
        """Return the counts with (a, b) and (b, a) added together."""
        if not self.ordered:
            return self
        folded = sparse.triu(self.matrix) + sparse.tril(self.matrix, -1).T
        return Counts._from_checked(sparse.csr_array(folded), self._index, False)

    def __getitem__(self, pair: tuple[str, str]) -> float:
        """Return the count of two words, as in ``counts["cat", "dog"]``."""
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"index counts with two words, as in counts['a', 'b']; got {pair!r}")
        places = [self._index.find(word) for word in pair]
        row, column = places if self.ordered else sorted(places)
        return self.matrix[row, column].item()

    def __contains__(self, word: object) -> bool:
        return word in self._index.positions

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        if self.ordered != other.ordered:
            raise ValueError("cannot add ordered counts to unordered ones; call .unordered() first")
        index = WordIndex(dict.fromkeys(self.words + other.words).keys())
        total = align(self, index) + align(other, index)
        result = Counts._from_checked(total, index, self.ordered)
        result._check_values()  # a sum can overflow
        return result

    def __repr__(self) -> str:
        return (
            f"<Counts: {len(self.words):,} words, {self.matrix.nnz:,} non-zero "
            f"{'ordered ' * self.ordered}pairs, total {self.matrix.sum():,.12g}>"
        )

    def _check_shape(self) -> None:
        n_words = len(self.words)
        if n_words == 0:
            raise ValueError("words is empty; counts need at least one word")
        if self.matrix.shape != (n_words, n_words):
            raise ValueError(
                f"matrix has shape {self.matrix.shape}, and {n_words} words need shape "
                f"({n_words}, {n_words})"
            )

    def _check_values(self) -> None:
        invalid = ~(np.isfinite(self.matrix.data) & (self.matrix.data >= 0))
        if invalid.any():
            raise ValueError(
                "counts must be finite and not negative, but "
                + describe_cell(self, int(invalid.argmax()))
            )

    def _upper_triangle(self) -> Csr:
        above = sparse.triu(self.matrix, 1, format="csr")
        below = sparse.tril(self.matrix, -1, format="csr")
        if below.nnz == 0:
            return self.matrix
        if above.nnz == 0:
            return sparse.csr_array(self.matrix.T)

        rounding = 1e-12 if self.matrix.dtype.kind == "f" else 0
        rows, columns = (abs(above - below.T) > rounding * above).nonzero()
        if len(rows):
            row, column = rows[0], columns[0]
            first, second = self.words[row], self.words[column]
            raise ValueError(
                f"matrix is neither triangular nor symmetric: ({first!r}, {second!r}) is "
                f"{self.matrix[row, column]} and ({second!r}, {first!r}) is "
                f"{self.matrix[column, row]}; if order matters, pass ordered=True"
            )
        return sparse.csr_array(sparse.triu(self.matrix, format="csr"))


def describe_cell(counts: Counts, position: int) -> str:
    """Name the words and the value of the stored cell at `position`."""
    matrix = counts.matrix
    row = int(np.searchsorted(matrix.indptr, position, side="right")) - 1
    pair = (counts.words[row], counts.words[matrix.indices[position]])
    return f"{brief(pair)} has {matrix.data[position]}"


def align(counts: Counts, index: WordIndex) -> Csr:
    """Return the matrix of `counts` over the words of `index`, without the pairs of others."""
    places = index.places_of(counts.words)
    cells = counts.matrix.tocoo()
    rows, columns = places[cells.row], places[cells.col]
    if not counts.ordered:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    known = (rows >= 0) & (columns >= 0)
    shape = (len(index.words), len(index.words))
    return sparse.csr_array((cells.data[known], (rows[known], columns[known])), shape=shape)


def _to_csr(matrix: Any) -> Csr:
    """Return a canonical int64 or float64 copy."""
    is_sparse = bool(sparse.issparse(matrix))
    given: Any = matrix.copy() if is_sparse else np.asarray(matrix)
    if given.dtype.kind not in "biuf" or given.ndim != 2:
        raise TypeError(
            f"matrix must be a two-dimensional array of real numbers, got {brief(matrix)}"
        )
    if hasattr(given, "check_format"):
        given.check_format(full_check=True)  # SciPy's conversions trust the indices

    # Widening comes first, so that repeated cells of a narrow type do not overflow.
    dtype = np.float64 if given.dtype.kind == "f" else np.int64
    if is_sparse:
        cells = given.tocoo()
        given = sparse.coo_array((cells.data.astype(dtype), (cells.row, cells.col)), cells.shape)
    result = sparse.csr_array(given.astype(dtype, copy=False))
    result.sum_duplicates()
    result.eliminate_zeros()
    return result
