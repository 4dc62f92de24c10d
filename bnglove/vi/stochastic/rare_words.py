"""Which words a large fit starts with, and a first guess at the others from those."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.chunks import for_chunks, row_products
from bnglove.backends.rows import Factors, Tiling
from bnglove.vi.init import shortened
from bnglove.vi.likelihood.base import PSEUDOCOUNT, Likelihood
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

# With fewer of the counts or of the words, dimensions die that the whole vocabulary supports.
_FREQUENT_PART, _FEWEST_FREQUENT = 0.88, 4000
_MOST_FREQUENT = 10_000  # in a large corpus nearly all of their pairs have a count
_LEAST_SAVING = 4  # all the words over the frequent ones


def frequent_words(margins: Floats) -> Ints | None:
    """Return the words that have most of the counts, rising, if they are few of the words."""
    order = np.argsort(-margins, kind="stable")
    n_needed = np.searchsorted(np.cumsum(margins[order]), _FREQUENT_PART * margins.sum()) + 1
    n_frequent = np.clip(n_needed, _FEWEST_FREQUENT, _MOST_FREQUENT)
    return np.sort(order[:n_frequent]) if _LEAST_SAVING * n_frequent <= len(margins) else None


def with_rare_words(
    likelihood: Likelihood, frequent: Ints, fitted: WordParameters
) -> WordParameters:
    """Give each other word one Newton step from zero, by its counts with the `frequent` words.

    That step overshoots for a word with a clear topic, so it is cut to a usual length.
    """
    means, margins = fitted.means, likelihood.kernel.margins + PSEUDOCOUNT
    sums = _sums_over(likelihood, frequent, means)
    probabilities = (margins[frequent] / margins[frequent].sum()).astype(means.dtype)
    centre = probabilities @ means
    spreads = probabilities @ np.square(means - centre)
    precisions = 1 / (means.var(axis=0) + fitted.variances.mean(axis=0))
    usual_length = float(np.median(np.linalg.norm(means, axis=1)))
    # A word at zero has its margin if its rates with the frequent words are their part of it.
    level = np.log(margins[frequent].sum() / margins.sum() / np.exp(fitted.offsets()).sum())

    vectors = [np.empty((len(margins), fitted.dims), means.dtype) for _ in range(2)]
    words = WordParameters(vectors[0], vectors[1], np.log(margins) + level, 1 / (margins + 1))

    def guess(at: slice) -> None:
        by_counts, totals = sums[at, :-1], sums[at, -1:]
        steps = (by_counts - totals * centre) / (totals * spreads + precisions)
        words.means[at] = guessed = shortened(steps, usual_length)
        information = np.outer(margins[at].astype(means.dtype), spreads)
        words.variances[at] = np.minimum(1 / (information + precisions), LARGEST_VARIANCE)
        # The log of the total rate rises by m times the mean partner, which is taken half way.
        partners = (by_counts + centre) / (totals + 1)
        words.intercepts[at] -= row_products(guessed, (partners + centre) / 2)

    for_chunks(guess, len(margins), likelihood.threads)
    words.means[frequent], words.variances[frequent] = fitted.means, fitted.variances
    words.intercepts[frequent] = fitted.offsets() - words.intercept_variances[frequent] / 2
    return words


def _sums_over(likelihood: Likelihood, frequent: Ints, means: Floats) -> Floats:
    """Return Σ_j X_ij (m_j, 1) over the frequent words j, for each word that is not one."""
    n_words, width = likelihood.n_words, means.shape[1] + 1
    block = np.zeros((n_words, width), means.dtype)
    block[frequent] = np.column_stack([means, np.ones(len(means), means.dtype)])
    rare = np.delete(np.arange(n_words, dtype=np.int32), frequent)
    tiling = Tiling.whole(len(rare), n_columns=0)._replace(rows=rare)
    factors = Factors.without_rates(block, likelihood.dtype)
    return likelihood.backend.row_sums(factors, tiling).count_weighted
