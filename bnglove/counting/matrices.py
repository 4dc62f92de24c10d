"""Bringing users' matrices and lists of cells into the one form that `Counts` keeps."""

import copy
import itertools
import warnings
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints, Numbers
from bnglove._utils.messages import brief, keyword

_ROUNDING = 1e-9  # the two triangles may have been summed in different orders
_FEWEST_EVEN_CELLS = 20  # so many are all even by chance once in a million times


def to_csr(matrix: Any) -> Csr:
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


def from_cells(rows: Ints, columns: Ints, values: Numbers, words: list[str]) -> Csr:
    """Add up listed cells. Whole numbers become integers."""
    is_valid = np.isfinite(values) & (values >= 0)
    if not is_valid.all():
        n = is_valid.argmin()
        raise ValueError(
            f"counts must be finite and not negative, but "
            f"{brief((words[rows[n]], words[columns[n]]))} has {values[n]}"
        )
    is_whole = (values == np.floor(values)).all() and values.sum(dtype=np.float64) < 2**62
    typed = values.astype(np.int64 if is_whole else np.float64)
    return to_csr(sparse.coo_array((typed, (rows, columns)), shape=(len(words), len(words))))


def upper_triangle(matrix: Csr, words: list[str]) -> Csr:
    """Return the upper triangle of a triangular or symmetric matrix."""
    if sparse.tril(matrix, -1).nnz == 0:
        return matrix
    if sparse.triu(matrix, 1).nnz == 0:
        return sparse.csr_array(matrix.T)

    if (pair := first_asymmetry(matrix)) is not None:
        row, column = pair
        first, second = words[row], words[column]
        raise ValueError(
            f"the counts are neither triangular nor symmetric: ({first!r}, {second!r}) is "
            f"{matrix[row, column]} and ({second!r}, {first!r}) is {matrix[column, row]}; "
            "if order matters, pass "
            + keyword("ordered", True)
            + ", and .unordered() will add the two"
        )
    return sparse.csr_array(sparse.triu(matrix, format="csr"))


def warn_if_doubled_in_r(given: Any) -> None:
    """Warn of what looks like quanteda's window counts, which come from R as CSC of floats."""
    if getattr(given, "format", None) != "csc" or given.dtype.kind != "f":
        return
    diagonal = given.diagonal()
    if np.count_nonzero(diagonal) >= _FEWEST_EVEN_CELLS and not (diagonal % 2).any():
        warnings.warn(
            "Every count on the diagonal is even, so it probably holds each pair twice, as "
            "quanteda's window counts do. Halve it first; in R, diag(m) <- diag(m) / 2.",
            stacklevel=3,
        )


def first_asymmetry(matrix: Csr) -> tuple[int, int] | None:
    """Return a cell above the diagonal that differs from its mirror image, if there is one."""
    above, below = sparse.triu(matrix, 1, format="csr"), sparse.tril(matrix, -1, format="csr")
    rounding = _ROUNDING if matrix.dtype.kind == "f" else 0
    rows, columns = (abs(above - below.T) > rounding * above).nonzero()
    return (int(rows[0]), int(columns[0])) if len(rows) else None


def folded(matrix: Csr) -> Csr:
    """Add each cell below the diagonal to its mirror image."""
    return sparse.csr_array(sparse.triu(matrix) + sparse.tril(matrix, -1).T)


def listed_once(matrix: Csr, words: list[str]) -> Csr:
    """Return the upper triangle, given every pair either way round, or every pair both ways."""
    is_listed = matrix.astype(bool)
    is_listed_twice = sparse.triu(is_listed, 1).multiply(is_listed.T).count_nonzero() > 0
    return upper_triangle(matrix, words) if is_listed_twice else folded(matrix)


def cut_rows(offsets: Ints, n_spans: int) -> list[tuple[int, int]]:
    """Cut rows into at most `n_spans` spans, with about as many cells each."""
    inner = np.searchsorted(offsets, np.arange(1, n_spans) * offsets[-1] // n_spans)
    return list(itertools.pairwise(np.unique([0, *inner, len(offsets) - 1]).tolist()))


def renumbered(matrix: Csr, places: Ints, n_words: int, ordered: bool) -> Csr:
    """Return a matrix with its words moved to `places`, and without those whose place is -1."""
    cells = matrix.tocoo()
    rows, columns = places[cells.row], places[cells.col]
    if not ordered:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    known = (rows >= 0) & (columns >= 0)
    return sparse.csr_array((cells.data[known], (rows[known], columns[known])), (n_words, n_words))


def read_only(matrix: Csr) -> Csr:
    """Return a new matrix over the same arrays, through which they cannot be written."""
    view = copy.copy(matrix)
    view.data, view.indices, view.indptr = matrix.data[:], matrix.indices[:], matrix.indptr[:]
    for array in (view.data, view.indices, view.indptr):
        array.flags.writeable = False
    return view
