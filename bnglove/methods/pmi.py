"""Pointwise mutual information, and its SVD."""

from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats
from bnglove._utils.checks import check_between, check_flag, check_positive
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.methods.run import Run, checked_upper, symmetric_counts
from bnglove.methods.svd import singular_vectors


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
    vectors = singular_vectors(matrix, power, run, is_symmetric=smoothing == 1)
    return run.embedding(vectors, counts.words, counts.settings, np.diff(matrix.indptr) > 0)
