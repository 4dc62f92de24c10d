"""Carries an earlier fit over to other counts, which may have new words.

In this file, `places` gives each word's position in the earlier fit, or -1 for a new word.
"""

from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.vi import init, moves
from bnglove.vi.mean_field import Posterior
from bnglove.vi.mixture.prior import FixedMixture, Mixture
from bnglove.vi.rule import STEPS_A_ROUND, Move, StepRule
from bnglove.vi.state import Solution, State
from bnglove.vi.words import WordParameters

_TOL = 2e-3  # tighter than a fit's: nothing after it corrects the words
_MOST_ROUNDS = 50  # under each of the two priors


def place_words(rule: StepRule[Any], earlier: Posterior, places: Ints) -> tuple[Solution, bool]:
    """Fit the vectors of new words and every intercept, holding all else as it was.

    Also returns whether they converged. The solution's clusters are refitted, for its ELBO alone.
    """
    rule = type(rule)(rule.likelihood, _TOL, rule.rng, rule.hyperparameters, movable=places < 0)
    words, weights = _first_guess(rule, earlier, places), earlier.dimension_weights
    settings, schedule = (rule.likelihood.threads, rule.hyperparameters), rule.schedule

    # One broad cluster comes first: a tight one would hold a word wherever it was first guessed.
    broad = Mixture.in_order(
        earlier.words, weights, np.ones((1, earlier.layout.n_words)), *settings
    )
    prior = FixedMixture(broad.clusters, np.zeros(1), weights, words, *settings)
    state, _ = _converge(rule, rule.state_at(Move(words, prior)), schedule.rough_tol_factor)

    prior = _earlier_prior(rule, earlier, state.words)
    state = rule.state_at(Move(state.words, prior), state)
    state, has_converged = _converge(rule, state, schedule.fine_tol_factor)
    for progress in rule.last_round(state):
        state = progress.state

    solution = rule.solution(state)
    responsibilities = prior.refit(solution.words).responsibilities
    mixture = Mixture.fit(solution.words, weights, responsibilities, *settings)
    return solution._replace(prior=mixture), has_converged


def warm_state(
    rule: StepRule[Any], earlier: Posterior, places: Ints, max_dims: int, max_clusters: int
) -> State[Any]:
    """Return a state to search from, with the earlier fit's live dimensions and its clusters."""
    likelihood, weights, is_exact = (
        rule.likelihood,
        earlier.dimension_weights,
        rule.schedule.is_exact,
    )
    # Under the sampled likelihood, placing the new words would take as long as the search.
    if is_exact:
        words = place_words(rule, earlier, places)[0].words
    else:
        words = _first_guess(rule, earlier, places)

    responsibilities = _earlier_prior(rule, earlier, words).responsibilities
    largest = np.argsort(-responsibilities.sum(axis=1), kind="stable")[:max_clusters]
    responsibilities = responsibilities[largest] / responsibilities[largest].sum(axis=0)
    prior = Mixture.fit(words, weights, responsibilities, likelihood.threads, rule.hyperparameters)
    state = rule.state_at(Move(words, prior.reweighted()))

    live = earlier.live_dims
    kept = live[np.argsort(-weights[live], kind="stable")][:max_dims]
    if len(dropped := np.delete(np.arange(len(weights)), kept)):
        state = rule.state_at(moves.without_dimensions(likelihood, state, dropped))
    n_spare = 0 if is_exact else min(max_dims, rule.starting_dims(state.dims)) - state.dims
    return init.with_spare_dimensions(rule, state, n_spare) if n_spare else state


def with_absent_words(
    placed: WordParameters, earlier: Posterior, places: Ints, observed: Ints, margins: Floats
) -> WordParameters:
    """Add the earlier words that were not `observed`, with intercepts shifted as the rest were."""
    words = earlier.words.rows(places)
    is_known = places[observed] >= 0
    shifts = placed.intercepts - words.intercepts[observed]
    words.intercepts[:] += np.average(shifts[is_known], weights=margins[is_known])
    for whole, part in zip(words, placed, strict=True):
        whole[observed] = part
    return words


def _earlier_prior(rule: StepRule[Any], earlier: Posterior, words: WordParameters) -> FixedMixture:
    given = earlier.clusters, earlier.log_cluster_weights, earlier.dimension_weights
    return FixedMixture(*given, words, rule.likelihood.threads, rule.hyperparameters)


def _converge(rule: StepRule[Any], state: State[Any], tol_factor: float) -> tuple[State[Any], bool]:
    for _ in range(_MOST_ROUNDS):
        before = state
        for progress in rule.round(before, STEPS_A_ROUND):
            state = progress.state
        if rule.is_plateau(before, state, tol_factor):
            return state, True
    return state, False


def _first_guess(rule: StepRule[Any], earlier: Posterior, places: Ints) -> WordParameters:
    """Put each new word at the mean of its known partners.

    The amount of text may differ, so every intercept starts afresh.
    """
    likelihood, is_known = rule.likelihood, (places >= 0)[:, None]
    old = earlier.words.rows(places)  # place -1 gives a new word the last row, for now
    known = np.column_stack([old.means, np.ones(len(places))]) * is_known
    sums = likelihood.backend.times_counts(known, likelihood.dtype)
    sums = sums + known.sum(axis=0) / is_known.sum()  # as if each had one typical partner more

    words = init.guessed_words(
        likelihood, np.where(is_known, old.means, sums[:, :-1] / sums[:, -1:])
    )
    words = words._replace(variances=np.where(is_known, old.variances, words.variances))
    return rule.prepare(words)
