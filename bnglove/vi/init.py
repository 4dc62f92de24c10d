"""Where a fit starts: the top eigenvectors of a sparse matrix that is close to the PMI.

A large vocabulary does that for its frequent words, and guesses the others from their fit.
"""

from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints, padded_zeros
from bnglove._utils.threads import for_chunks, row_products
from bnglove.backends.rows import Factors, Tiling
from bnglove.vi.likelihood import PSEUDOCOUNT, Likelihood
from bnglove.vi.rule import Move, StepRule
from bnglove.vi.spectral import top_eigenpairs
from bnglove.vi.state import State
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

_LEAST_PRIOR_VARIANCE = 0.01  # a smaller guess would pin a weak dimension to zero

# A large fit starts with its frequent words. These are their part of the counts, and how many times
# as large the vocabulary must be. With less of the counts, or with too few words, dimensions die
# that the whole vocabulary supports. Weights keep those alive.
_FREQUENT, _FREQUENT_WITH_WEIGHTS = (0.88, 4), (0.8, 2.5)
_FEWEST_FREQUENT = 4000
_MOST_FREQUENT = 10_000  # in a large corpus nearly all of their pairs have a count


def first_state(rule: StepRule[Any], max_dims: int) -> State[Any]:
    """Start from nothing, with one cluster."""
    dims = min(max_dims, rule.starting_dims())
    return rule.coarse_start(dims) or state_from(rule, spectral_means(rule, dims))


def state_from(rule: StepRule[Any], means: Floats) -> State[Any]:
    """Start from these vectors, with one cluster."""
    return rule.state_with_one_cluster(rule.prepare(guessed_words(rule.likelihood, means)))


def spectral_means(rule: StepRule[Any], dims: int) -> Floats:
    """Factorise 2 log(1 + X / (its expectation under independence + 1/2)).

    Near independence that is the PMI plus a constant, and unlike the PMI it is zero where X is.
    Words count by the square root of their totals.
    """
    likelihood, schedule = rule.likelihood, rule.schedule
    totals = likelihood.kernel.totals + 0.5
    scales = (totals / np.sqrt(totals.sum())).astype(np.float32)
    roots = (totals[:, None] ** 0.25).astype(np.float32)

    values, vectors = top_eigenpairs(
        lambda block: roots * likelihood.backend.times_counts(roots * block, "float32", scales),
        start_sds=np.square(roots[:, 0]),
        excluded=roots / np.linalg.norm(roots),  # the constant, which the intercepts take
        n_wanted=dims,
        krylov_size=schedule.krylov_size,
        rng=rule.rng,
        threads=likelihood.threads,
    )
    vectors *= rule.pair_weight * schedule.start_scale * np.sqrt(np.abs(values))
    means = shortened(vectors / roots, rule.pair_weight * schedule.longest_start)
    return means - likelihood.partner_mean(means)


def guessed_words(likelihood: Likelihood, means: Floats) -> WordParameters:
    """Add the variances and intercepts that words would have if all their partners were typical."""
    margins, centre = likelihood.kernel.margins + PSEUDOCOUNT, likelihood.partner_mean(means)
    spreads = likelihood.partner_mean(np.square(means - centre))
    information = np.outer(margins.astype(means.dtype), spreads)
    variances = 1 / (information + 1 / np.maximum(spreads, _LEAST_PRIOR_VARIANCE))

    intercept_variances = 1 / (likelihood.kernel.margins + 1)
    offsets = np.log(margins / np.sqrt(margins.sum())) - means @ centre + 0.5 * centre @ centre
    intercepts = offsets - intercept_variances / 2
    return WordParameters(
        means, np.minimum(variances, LARGEST_VARIANCE), intercepts, intercept_variances
    )


def shortened(means: Floats, longest: float) -> Floats:
    """Cap the length of each row, so that no rate starts out enormous."""
    return means / np.maximum(1, np.linalg.norm(means, axis=1, keepdims=True) / longest)


def with_spare_dimensions(rule: StepRule[Any], state: State[Any], n_spare: int) -> State[Any]:
    """Add the next spectral vectors, for a rule that cannot find residual ones."""
    spare = spectral_means(rule, state.dims + n_spare)[:, state.dims :]
    means = np.hstack([state.words.means, spare])
    words = guessed_words(rule.likelihood, means)
    words.variances[:, : state.dims] = state.words.variances
    # A guess is far off for a long vector, so the fitted intercepts take only its change.
    unextended = guessed_words(rule.likelihood, state.words.means)
    words.intercepts[:] += state.words.intercepts - unextended.intercepts
    words = rule.prepare(words)
    return rule.state_at(Move(words, state.prior.follow(words)))


def frequent_words(margins: Floats, has_weights: bool = False) -> Ints | None:
    """Return the words that have most of the counts, rising, if they are few of the words."""
    part, least_saving = _FREQUENT_WITH_WEIGHTS if has_weights else _FREQUENT
    order = np.argsort(-margins, kind="stable")
    n_needed = np.searchsorted(np.cumsum(margins[order]), part * margins.sum()) + 1
    n_frequent = np.clip(n_needed, _FEWEST_FREQUENT, _MOST_FREQUENT)
    return np.sort(order[:n_frequent]) if least_saving * n_frequent <= len(margins) else None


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
    right = padded_zeros(n_words, width, likelihood.dtype)
    right[frequent, :width] = np.column_stack([means, np.ones(len(means), means.dtype)])
    rare = np.delete(np.arange(n_words, dtype=np.int32), frequent)
    tiling = Tiling.whole(len(rare), n_columns=0)._replace(rows=rare)
    factors = Factors.of_padded(right, width)
    return likelihood.backend.row_sums(factors, tiling).count_weighted
