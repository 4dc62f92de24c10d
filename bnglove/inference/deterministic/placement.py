"""Carries an earlier fit over to other counts, which may have new words."""

import numpy as np

from bnglove.inference.clusters import Points
from bnglove.inference.deterministic import reshaping
from bnglove.inference.deterministic.mixture import one_cluster
from bnglove.inference.deterministic.state import State
from bnglove.inference.deterministic.word_objective import Prior
from bnglove.inference.deterministic.word_round import WordRound
from bnglove.inference.expected_rates import Likelihood, Words
from bnglove.inference.posterior import Posterior
from bnglove.support.arrays import Floats, Ints

_STEPS_A_ROUND = 16
_MOST_ROUNDS = 50
_TOLERANCE = 2e-3  # nats a round, for each parameter that moves


def place_words(likelihood: Likelihood, earlier: Posterior, places: Ints) -> tuple[Words, bool]:
    """Fit the vectors of new words and every intercept, holding all else as it was.

    `places` gives each word's position in the earlier fit, or -1. Returns the words, and whether
    they converged.
    """
    is_new = places < 0
    words, expectation = reshaping.balance(
        likelihood, _first_guess(likelihood, earlier, places), is_new
    )
    weights = earlier.dimension_weights
    tolerance = _TOLERANCE * (len(places) + is_new.sum() * len(weights))

    # One broad cluster comes first: a tight one would hold a word wherever it was first guessed.
    prior = Prior(weights, one_cluster(earlier.points), np.ones((1, len(places))))

    for n_rounds in range(_MOST_ROUNDS):
        word_round = WordRound(likelihood, words, expectation, prior, movable=is_new)
        negligible = tolerance / (4 * _STEPS_A_ROUND)
        words, expectation, _, rise = word_round.climb(_STEPS_A_ROUND, negligible)
        if n_rounds > 0 and rise < tolerance:
            return words, True
        prior = Prior(weights, earlier.clusters, earlier.shares_of(Points.of(words, weights)))
    return words, False


def with_absent_words_kept(words: Words, earlier: Posterior, margins: Floats) -> Words:
    """Give the earlier words that have no counts their old intercepts, shifted as the rest were."""
    old = earlier.words
    is_absent = margins[: len(old.intercepts)] == 0
    if is_absent.all():
        return words
    absent, present = np.flatnonzero(is_absent), np.flatnonzero(~is_absent)
    shifts = words.intercepts[present] - old.intercepts[present]

    intercepts, variances = words.intercepts.copy(), words.intercept_variances.copy()
    intercepts[absent] = old.intercepts[absent] + np.average(shifts, weights=margins[present])
    variances[absent] = old.intercept_variances[absent]
    return words._replace(intercepts=intercepts, intercept_variances=variances)


def warm_state(
    likelihood: Likelihood, earlier: Posterior, places: Ints, max_dims: int, max_clusters: int
) -> State:
    """Return a state to search from, within the limits."""
    words, _ = place_words(likelihood, earlier, places)
    weights = earlier.dimension_weights
    shares = earlier.shares_of(Points.of(words, weights))
    shares = shares[np.argsort(-shares.sum(axis=1), kind="stable")[:max_clusters]]
    shares /= shares.sum(axis=0)
    state = State(
        words, likelihood.expect(words), reshaping.refitted(words, shares, likelihood.threads)
    )

    is_dead = ~np.isin(np.arange(len(weights)), earlier.live_dims)
    best_first = np.lexsort((-weights, is_dead))
    n_kept = max(1, min(max_dims, len(earlier.live_dims), len(places)))
    if n_kept == state.dims:
        return state
    return reshaping.without_dimensions(likelihood, state, best_first[n_kept:])


def _first_guess(likelihood: Likelihood, earlier: Posterior, places: Ints) -> Words:
    """Put each new word at the mean of its known partners, with an intercept by its frequency."""
    is_known = places >= 0
    words = earlier.words.rows(places)  # place -1 gives a new word the last row, for now
    margins = likelihood.kernel.margins + 0.5

    known = np.column_stack([words.means, np.ones(len(places))]) * is_known[:, None]
    sums = likelihood.times_counts(known) + known.sum(axis=0) / is_known.sum()
    means = np.where(is_known[:, None], words.means, sums[:, :-1] / sums[:, -1:])

    # The amount of text may differ, so every intercept starts afresh, as if the words' partners
    # all sat at the centre.
    centre = np.average(means, axis=0, weights=margins)
    intercepts = np.log(margins / np.sqrt(margins.sum())) - means @ centre + 0.5 * centre @ centre
    variances = np.where(is_known[:, None], words.variances, 1e-6)
    return Words(means, variances, intercepts, 1 / (margins + 1))
