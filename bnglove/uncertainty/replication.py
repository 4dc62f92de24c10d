"""Which of a fit's dimensions hold up in documents that they were not fitted to."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from bnglove._utils.arrays import Csr, Floats, Numbers, seeded_start
from bnglove._utils.words import WordIndex
from bnglove.counting.folds import FEWEST_UNITS, Documents

# The largest eigenvalue of noise has an F ratio of 4, which is the edge of the semicircle law. In
# real text, a third of what a dimension at that edge explains carries over to new documents.
_EDGE_OF_NOISE = 4.0
# Noise reaches 2 to 3 in shuffled text, and 6 where each document is two words. If the strongest
# dimension lies between these bounds, documents are held out to tell whether there is any.
_DOUBTFUL = 3.0, 7.0

_SPLITS, _DIRECTIONS = 4, 3
_LEAST_T = 3.0  # the splits share documents, which can double the variance; so about 2% of nulls


def replicating(ratios: Floats, documents: Documents, index: WordIndex, threads: int) -> Numbers:
    """Return whether each dimension replicates, given its F ratio."""
    strongest = ratios.max()
    has_any = strongest > _DOUBTFUL[0]
    if has_any and strongest < _DOUBTFUL[1]:
        folds = [fold for fold in documents.map_folds(_between_words, index, threads) if fold.nnz]
        has_any = len(folds) < FEWEST_UNITS or _predicts_held_out(folds)
    return has_any & (ratios >= min(_EDGE_OF_NOISE, strongest))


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
    n_wanted, start = (
        min(_DIRECTIONS, len(scales) - 1),
        seeded_start(np.random.default_rng(0), len(scales)),
    )
    scores = scales[:, None] * eigsh(residuals, n_wanted, which="LA", tol=0.01, **start)[1]
    return scores - margins @ scores / margins.sum()
