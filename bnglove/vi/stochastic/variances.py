"""The last step, which fits the variances in full and estimates the ELBO without bias."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.memory import release_free_memory
from bnglove._utils.threads import for_chunks, row_products
from bnglove.backends.rows import Tiling
from bnglove.vi.likelihood.sampled import SampledExpectation, SampledLikelihood
from bnglove.vi.state import Solution, State, intercept_bound, vector_entropy
from bnglove.vi.stochastic.sweep import TINY
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters, WordPrior

_SHORTER_STEPS = 0, 0.3  # all of a word's partners step at once, which can overshoot
_ALLOWED_FALL = 4  # standard errors of the ELBO


def with_fitted_variances(
    likelihood: SampledLikelihood,
    state: State[Any],
    tilings: Iterator[Tiling],
    movable: Numbers | None,
) -> Solution:
    """Step s, by less if the ELBO falls. The state's prior is used up.

    `tilings` are a small sample, a large one, two small ones and a large one.
    """
    prior, information = state.prior, likelihood.information(state.words, next(tilings))
    tiling, *others = tilings

    def tried(fraction: float) -> tuple[float, Solution]:
        nonlocal prior
        words = _stepped(likelihood, state.words, prior, information, fraction, movable)
        release_free_memory(words.means.nbytes)
        value, diagonal_rates, totals = likelihood.narrow_value(words, tiling)
        lacking, error = likelihood.unbiased(words, totals, others)
        value -= lacking.sum(dtype=np.float64) / 2
        rates = diagonal_rates, totals + lacking, information.pair_information
        prior = prior.refit_in_place(words)
        bounds = intercept_bound(words, prior) + vector_entropy(words.variances) + prior.bound
        return value + bounds, Solution(words, prior, SampledExpectation(value, *rates), error)

    reached, solution = first = tried(1)
    if reached + _ALLOWED_FALL * (solution.sampling_error or 0) >= state.elbo:
        return solution
    _, solution = max(*map(tried, _SHORTER_STEPS), first, key=lambda each: each[0])
    return solution._replace(prior=prior.refit_in_place(solution.words))


def _stepped(
    likelihood: SampledLikelihood,
    words: WordParameters,
    prior: WordPrior,
    estimate: SampledExpectation,
    fraction: float,
    movable: Numbers | None,
) -> WordParameters:
    """Move s toward 1 over its Fisher information, and b so as to keep the total rate."""
    margins, diagonal_rates = likelihood.kernel.margins, estimate.diagonal_rates[:, None]
    scales = margins / (estimate.rate_totals + 2 * estimate.diagonal_rates + TINY)
    variances, intercepts = words.variances.copy(), words.intercepts.copy()
    fractions = np.where(True if movable is None else movable, fraction, np.zeros(len(margins)))

    def step(at: slice) -> None:
        def single(by_word: Floats) -> Floats:
            return by_word[at].reshape(-1, 1).astype(variances.dtype)

        own = 4 * single(diagonal_rates) * words.rows(at).squares()
        information = single(scales) * (estimate.pair_information[at] + own)
        of_prior = prior.moments_of_words(at).precisions / prior.weights.astype(variances.dtype)
        changes = np.minimum(1 / (information + of_prior), LARGEST_VARIANCE) - variances[at]
        changes *= single(fractions)
        variances[at] += changes
        intercepts[at] -= 0.5 * row_products(changes, information) / (margins[at] + TINY)

    for_chunks(step, likelihood.n_words, likelihood.threads)
    return words._replace(variances=variances, intercepts=intercepts)
