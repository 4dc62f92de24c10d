"""Which of a fit's dimensions hold up in documents that they were not fitted to."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from bnglove._utils.arrays import Csr, Floats, Numbers
from bnglove._utils.words import WordIndex
from bnglove.counting.folds import FEWEST_UNITS, Documents

# Fitting raises the F ratio of pure noise from 1 to between 2 and 3 in text, and as far as 6
# where each document is two words. From _REPLICATING_RATIO on, a fifth or more of what a dimension
# of real text explains carries over to new documents.
_REPLICATING_RATIO = 3.2
_BEYOND_NOISE = 7.0  # if no dimension passes this, documents are held out to decide

_SPLITS, _DIRECTIONS = 4, 3
_LEAST_T = 3.0  # the splits share documents, which can double the variance; so about 2% of nulls


def replicating(ratios: Floats, documents: Documents, index: WordIndex, threads: int) -> Numbers:
    """Return whether each dimension replicates, given its F ratio."""
    passes = ratios > _REPLICATING_RATIO
    if not passes.any() or ratios.max() > _BEYOND_NOISE:
        return passes
    folds = [fold for fold in documents.map_folds(_between_words, index, threads) if fold.nnz]
    return passes & (len(folds) < FEWEST_UNITS or _predicts_held_out(folds))


def _between_words(upper: Csr) -> Csr:
    pairs = sparse.triu(upper, 1).astype(np.float64)
    return sparse.csr_array(pairs + pairs.T)


def _predicts_held_out(folds: list[Csr]) -> bool:
    """Return whether words that the other folds place alike also pair up in each fold."""
    whole, covariances = sum(folds[1:], folds[0]), []
    for split in range(_SPLITS):
        held_out = folds[split::_SPLITS]
        scores = _leading_scores(whole - sum(held_out[1:], held_out[0]))
        covariances += [np.sum(scores * (fold @ scores)) for fold in held_out]
    return bool(np.mean(covariances) * len(folds) ** 0.5 > _LEAST_T * np.std(covariances, ddof=1))


def _leading_scores(pairs: Csr) -> Floats:
    """Return the words' first scores in a correspondence analysis that damps the rare ones."""
    margins = pairs.sum(axis=1)
    scales = 1 / np.sqrt(margins + margins.mean())

    def times_residuals(vector: Floats) -> Floats:
        scaled = scales * vector.ravel()
        return scales * (pairs @ scaled - margins * (margins @ scaled) / margins.sum())

    residuals = LinearOperator(pairs.shape, times_residuals, dtype=np.float64)
    start, n_wanted = np.cos(np.arange(len(scales))), min(_DIRECTIONS, len(scales) - 1)
    scores = scales[:, None] * eigsh(residuals, n_wanted, which="LA", v0=start, tol=0.01)[1]
    return scores - margins @ scores / margins.sum()
