"""PMI, PPMI-SVD and LSA, and their truncated SVD, whose products are shared among threads."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, padded_zeros, seeded_start
from bnglove._utils.checks import check_between, check_choice, check_flag, check_positive
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import in_order, interruptible, serial_blas
from bnglove.counting import Counts
from bnglove.counting.matrices import cut_rows
from bnglove.embedding import Embedding
from bnglove.methods.run import Run, checked_upper, symmetric_counts

_MOST_DENSE = 500  # rows or columns
_FEWEST_CELLS_A_THREAD = 2**17
_TOLERANCE = 1e-5

# Of the largest singular value: smaller ones are lost to rounding in a Gram matrix.
_ROUNDING = {"float32": 3e-3, "float64": 1e-6}


def pmi(counts: Counts, *, positive: bool = True, shift: float = 1, smoothing: float = 1) -> Csr:
    """Return log(X_ij T / (X_i X_j)) - log(shift) for each pair that has a count.

    X is the symmetric matrix, X_i a row's sum and T the total. Its diagonal is twice that of
    `counts`, since both ends of the pair are that word; so independent words have PMI 0 there too.

    Parameters
    ----------
    counts : Counts
    positive : bool
        Drop the values that are not above zero, which gives PPMI.
    shift : float
        Skip-gram with k noise words factorises PMI with a shift of k.
    smoothing : float
        The columns' probabilities go as X_j to this power, from 0 to 1. 0.75 is usual.

    Returns
    -------
    scipy.sparse.csr_array, shape (V, V)
        In the order of ``counts.words``. A pair with no count is 0.
    """
    check_flag("positive", positive)
    check_positive("shift", shift)
    check_between("smoothing", smoothing, 0, 1)
    if positive and smoothing == 1:
        return positive_pmi(checked_upper(counts), np.float64, shift)

    matrix = symmetric_counts(counts)
    _replace_by_pmi(matrix, matrix @ np.ones(matrix.shape[1]), smoothing, shift)
    if positive:
        _keep_positive(matrix)
    return matrix


def positive_pmi(upper: Csr, dtype: type[np.floating[Any]], shift: float = 1) -> Csr:
    """Return the PPMI of the upper triangle of counts. It is symmetric, so half the logs do."""
    upper = upper.astype(dtype)
    upper.eliminate_zeros()
    ones = np.ones(upper.shape[0])
    totals = upper @ ones + ones @ upper

    # A row's diagonal cell is its first. Such a pair is seen from both of its ends.
    filled = np.flatnonzero(np.diff(upper.indptr))
    firsts = upper.indptr[filled]
    diagonal = firsts[upper.indices[firsts] == filled]
    upper.data[diagonal] *= 2
    _replace_by_pmi(upper, totals, 1, shift)
    upper.data[diagonal] /= 2
    _keep_positive(upper)
    return sparse.csr_array(upper + upper.T)


def _replace_by_pmi(matrix: Csr, totals: Floats, smoothing: float, shift: float) -> None:
    """Work in place, and in the matrix's precision. `totals` has the sums of the whole rows."""
    smoothed = totals**smoothing
    expected = np.repeat(totals.astype(matrix.dtype), np.diff(matrix.indptr))
    expected *= smoothed.astype(matrix.dtype)[matrix.indices]
    matrix.data *= float(smoothed.sum())
    np.log(np.divide(matrix.data, expected, out=matrix.data), out=matrix.data)
    matrix.data -= float(np.log(shift))


def _keep_positive(matrix: Csr) -> None:
    np.maximum(matrix.data, 0, out=matrix.data)
    matrix.eliminate_zeros()


def ppmi_svd(
    counts: Counts,
    *,
    dims: int = 100,
    shift: float = 1,
    smoothing: float = 1,
    power: float = 0.5,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Return U Σ^power from the truncated SVD of the positive `pmi`.

    Parameters
    ----------
    counts : Counts
    dims : int
        Any beyond the matrix's rank are zero.
    shift, smoothing : float
        As in `pmi`.
    power : float
        Of the singular values, from 0 to 1.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
    """
    check_between("power", power, 0, 1)
    options = {"shift": shift, "smoothing": smoothing, "power": power}
    run = Run("ppmi_svd", dims, seed, threads, progress, **options)
    matrix = pmi(counts, shift=shift, smoothing=smoothing)
    if matrix.nnz == 0:
        raise ValueError(
            f"no pair is over {shift:g} time(s) as frequent as chance, so every vector would be "
            "zero; lower shift, or count more text"
        )
    vectors = _singular_vectors(matrix, power, run, is_symmetric=smoothing == 1)
    return run.embedding(vectors, counts.words, counts.settings, np.diff(matrix.indptr) > 0)


def lsa(
    corpus: Iterable[Iterable[str]],
    *,
    dims: int = 100,
    weighting: Literal["tfidf", "raw"] = "tfidf",
    power: float = 0.5,
    min_count: int = 5,
    min_docfreq: int = 1,
    max_words: int | None = None,
    vocabulary: Iterable[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Return U Σ^power from the truncated SVD of the word-by-document matrix.

    Parameters
    ----------
    corpus : Corpus or iterable of iterable of str
    dims : int
        Any beyond the matrix's rank, which is at most the number of documents, are zero.
    weighting : {"tfidf", "raw"}
        TF-IDF is scikit-learn's: smoothed, with each document scaled to length 1. Documents with
        none of the words are left out.
    power : float
        Of the singular values, from 0 to 1.
    min_count, min_docfreq, max_words, vocabulary
        As in `bnglove.count`.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
    """
    from bnglove.methods.token_runs import (  # it loads numba
        counts_by_document,
        inverse_document_frequencies,
        open_text,
    )

    check_choice("weighting", weighting, ("tfidf", "raw"))
    check_between("power", power, 0, 1)
    run = Run("lsa", dims, seed, threads, progress, weighting=weighting, power=power)
    choice = {"min_count": min_count, "min_docfreq": min_docfreq, "max_words": max_words}
    with open_text(corpus, run, **choice, vocabulary=vocabulary) as text:
        matrix = counts_by_document(text.all_tokens(), len(text.words), run.threads)

    if weighting == "tfidf":
        matrix.data *= np.repeat(inverse_document_frequencies(matrix), np.diff(matrix.indptr))
        matrix.data /= np.sqrt(np.bincount(matrix.indices, np.square(matrix.data)))[matrix.indices]
    return text.embedding(_singular_vectors(matrix, power, run), run)


def _singular_vectors(matrix: Csr, power: float, run: Run, is_symmetric: bool = False) -> Floats:
    """Return U Σ^power, with zeros past the matrix's rank. Each column's extreme is positive."""
    run.check_memory(sum(matrix.shape), 24, 16 * matrix.nnz)
    vectors = np.zeros((matrix.shape[0], run.dims), np.float32)
    if matrix.nnz == 0:
        return vectors

    scale = np.abs(matrix.data).max()
    is_small = min(matrix.shape) <= max(_MOST_DENSE, 2 * run.dims)
    for dtype in ["float64"] if is_small else _ROUNDING:
        scaled = sparse.csr_array(matrix.astype(dtype) * np.dtype(dtype).type(1 / scale))
        with serial_blas():
            values, left = _leading(scaled, is_symmetric, is_small, run)
        is_real = values > _ROUNDING[dtype] * values.max()
        if is_real.all():
            break
    values, left = values[is_real], left[:, is_real]

    signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(len(values))])
    vectors[:, : len(values)] = left * (signs * (scale * values) ** power)
    return vectors


def _leading(matrix: Csr, is_symmetric: bool, is_small: bool, run: Run) -> tuple[Floats, Floats]:
    """Return the largest singular values in order, and their left vectors."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    is_tall, size = matrix.shape[0] > matrix.shape[1], min(matrix.shape)
    transposed = matrix if is_symmetric else sparse.csr_array(matrix.T)
    first, second = (matrix, transposed) if is_tall else (transposed, matrix)

    if is_small:
        squares, axes = interruptible(lambda: np.linalg.eigh((second @ first).toarray()))
    else:
        with (
            ThreadPoolExecutor(run.threads) as pool,
            progress_bar(run.settings["method"], None, "products", run.progress) as advance,
        ):
            factors = [first, second][is_symmetric:]
            steps = [ThreadedProduct(factor, pool, run.threads) for factor in factors]

            def multiply(vector: Floats) -> Floats:
                for step in steps:
                    vector = step.times_vector(vector)
                advance(len(steps), "")
                return vector

            operator = LinearOperator((size, size), multiply, dtype=matrix.dtype)
            seeded = seeded_start(run.rng, size, matrix.dtype)
            found, axes = eigsh(operator, run.dims, tol=_TOLERANCE, **seeded)
        squares = np.square(found) if is_symmetric else found

    kept = np.argsort(-squares, kind="stable")[: run.dims]
    values, axes = np.sqrt(np.maximum(squares[kept], 1e-30)), axes[:, kept]
    return values, (matrix @ axes) / values if is_tall else axes


class ThreadedProduct:
    """Multiplies a matrix by a vector or by columns, sharing its rows among a pool's threads.

    One thread sums each row, so the bits are the same on any number.
    """

    def __init__(self, matrix: Csr, pool: ThreadPoolExecutor, threads: int) -> None:
        n_spans = min(threads, 1 + matrix.nnz // _FEWEST_CELLS_A_THREAD)
        spans = cut_rows(matrix.indptr.astype(np.int64), n_spans)
        self._matrix, self._pool, self._spans = matrix, pool, [slice(*span) for span in spans]

    @cached_property
    def _parts(self) -> list[Csr]:
        return [self._matrix[rows] for rows in self._spans]

    def times_vector(self, vector: Floats) -> Floats:
        """Return the product with one vector."""
        if len(self._spans) == 1:
            return self._matrix @ vector
        return np.concatenate(list(self._pool.map(lambda part: part @ vector, self._parts)))

    def times_columns(self, block: Floats) -> Floats:
        """Return the product with the columns of an array from `padded_zeros`, as another."""
        from bnglove.methods.product_kernel import sparse_product  # it loads numba

        matrix = self._matrix
        out = padded_zeros(matrix.shape[0], block.shape[1], block.dtype.name)

        def fill(rows: slice) -> None:
            starts = matrix.indptr[rows.start :]
            sparse_product(starts, matrix.indices, matrix.data, block, out[rows])

        list(in_order(self._pool, fill, self._spans, len(self._spans)))
        return out
