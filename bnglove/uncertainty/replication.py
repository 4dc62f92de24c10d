"""Which of a fit's dimensions hold up in documents that they were not fitted to."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from bnglove._utils.arrays import Csr, Floats, Numbers, seeded_start
from bnglove.counting import Counts
from bnglove.counting.access import index_of, sizes_of
from bnglove.counting.folds import FEWEST_UNITS, Documents

# Noise reaches 2 to 3 in shuffled text, and nears its edge where documents are very short. If the
# strongest dimension is over the first of these, and under the second times the edge, documents are
# held out to tell whether there is any.
_WEAKEST, _BEYOND_DOUBT = 3.0, 1.75
_FEWEST_PARTNERS = 3  # with two, the words form chains, and noise has no edge

_SPLITS, _DIRECTIONS = 4, 3
_MOST_WORDS = 1000  # the commonest. Rarer ones take most of the time, and show least
_LEAST_T = 3.0  # the splits share documents, which can double the variance; so about 2% of nulls


def replicating(ratios: Floats, counts: Counts, documents: Documents, threads: int) -> Numbers:
    """Return whether each dimension replicates, given its F ratio."""
    strongest, edge = ratios.max(), _edge_of_noise(counts)
    has_any = strongest > _WEAKEST
    if has_any and strongest < _BEYOND_DOUBT * edge:
        uppers = documents.map_folds(lambda fold: fold, index_of(counts), threads)
        folds = _between_frequent_words(list(uppers))
        has_any = len(folds) < FEWEST_UNITS or _predicts_held_out(folds)
    return has_any & (ratios >= min(edge, strongest))


def _edge_of_noise(counts: Counts) -> float:
    """Return the F ratio of the largest eigenvalue of noise.

    If each word has d random partners, that eigenvalue is λ = 2 √(d - 1) / d, and the ratio is
    d λ² / (1 - λ²). With many partners it is 4, and in real text a third of what a dimension at
    that edge explains carries over to new documents. As the cells fill up, d grows without bound.
    """
    n_words, n_cells = len(counts.words), sizes_of(counts)[0]
    share_empty = max(1 - 2 * n_cells / (n_words * (n_words + 1)), 1e-6)
    d = max(2 * n_cells / n_words / share_empty, _FEWEST_PARTNERS)
    return 4 * d * (d - 1) / (d - 2) ** 2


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
