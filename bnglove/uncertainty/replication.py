"""Which of a fit's dimensions hold up in documents that they were not fitted to."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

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
_MOST_WORDS = 1000  # the commonest. Rarer ones take most of the time, and show least
_LEAST_T = 3.0  # the splits share documents, which can double the variance; so about 2% of nulls


def replicating(ratios: Floats, documents: Documents, index: WordIndex, threads: int) -> Numbers:
    """Return whether each dimension replicates, given its F ratio."""
    strongest = ratios.max()
    has_any = strongest > _DOUBTFUL[0]
    if has_any and strongest < _DOUBTFUL[1]:
        folds = _between_frequent_words([*documents.map_folds(lambda fold: fold, index, threads)])
        has_any = len(folds) < FEWEST_UNITS or _predicts_held_out(folds)
    return has_any & (ratios >= min(_EDGE_OF_NOISE, strongest))


def _between_frequent_words(uppers: list[Csr]) -> list[Csr]:
    """Return the folds' counts between different frequent words, for the folds that have any."""
    margins = sum(upper.sum(axis=0) + upper.sum(axis=1) for upper in uppers)
    words = np.sort(np.argsort(-margins, kind="stable")[:_MOST_WORDS])
    folds = (sparse.triu(upper[words][:, words], 1, "csr").astype(np.float32) for upper in uppers)
    return [fold for fold in folds if fold.nnz]


def _predicts_held_out(folds: list[Csr]) -> bool:
    """Return whether words that the other folds place alike also pair up in each fold."""
    splits = [folds[split::_SPLITS] for split in range(_SPLITS)]
    sums = [sum(held_out[1:], held_out[0]).toarray() for held_out in splits]
    whole, covariances = np.sum(sums, axis=0), []
    for held_out, own in zip(splits, sums, strict=True):
        scores = _leading_scores(whole - own)
        covariances += [np.sum(scores * (fold @ scores)) for fold in held_out]
    return bool(np.mean(covariances) * len(folds) ** 0.5 > _LEAST_T * np.std(covariances, ddof=1))


def _leading_scores(upper: Floats) -> Floats:
    """Return the words' first scores in a correspondence analysis that damps the rare ones."""
    pairs = upper + upper.T
    margins = pairs.sum(axis=1)
    shares, scales = margins / margins.sum(), 1 / np.sqrt(margins + margins.mean())
    residuals = scales[:, None] * (pairs - np.outer(margins, shares)) * scales
    start = seeded_start(np.random.default_rng(0), len(scales), np.float32)
    n_wanted = min(_DIRECTIONS, len(scales) - 1)
    scores = scales[:, None] * eigsh(residuals, n_wanted, which="LA", tol=0.01, **start)[1]
    return scores.astype(np.float64) - shares @ scores
