"""The last step of a sampled fit, which fits each word's variances to its own information."""

from collections.abc import Callable

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove._utils.chunks import for_chunks, row_products
from bnglove._utils.heap import release_free_memory
from bnglove.backends.rows import Tiling
from bnglove.vi.likelihood.sampled import Estimate, SampledLikelihood
from bnglove.vi.prior.base import WordPrior
from bnglove.vi.state import Solution, intercept_bound, vector_entropy
from bnglove.vi.stochastic.sweep import TINY
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

_STEP_FRACTIONS = 1, 0.3, 0.1  # all of a word's partners step at once, which can overshoot
_ALLOWED_FALL = 4  # standard errors of the ELBO
_INTERCEPT_RATE = 0.9  # the vectors are at rest, so nearly a whole step is safe


def with_fitted_variances(
    likelihood: SampledLikelihood,
    words: WordParameters,
    prior: WordPrior,
    draw: Callable[[], Tiling],
    standard_error: float,
    movable: Numbers | None,
) -> Solution:
    """Step s, by less if the ELBO falls. The prior, which is fitted to `words`, is used up."""

    def unbiased(at: WordParameters) -> Solution:
        nonlocal prior
        release_free_memory(words.means.nbytes)
        estimate = likelihood.with_unbiased_value(before, words, at, draw())
        prior = prior.refit_in_place(at)
        return Solution(at, prior, estimate, standard_error)

    before = likelihood.information(words, draw())
    # The narrow value is nearly right, so the true one is only needed if a step seems to fall.
    least, is_narrow = _elbo(Solution(words, prior, before)), True
    for fraction in _STEP_FRACTIONS:
        moved = unbiased(_stepped(likelihood, words, prior, before, fraction, movable))
        reached = _elbo(moved) + _ALLOWED_FALL * standard_error
        if reached >= least:
            return moved
        if is_narrow:
            least, is_narrow = _elbo(unbiased(words)), False
            if reached >= least:
                prior = prior.refit_in_place(moved.words)
                return moved._replace(prior=prior)
    return unbiased(words)


def _elbo(solution: Solution) -> float:
    words, prior, expected, _ = solution
    bound = intercept_bound(words, prior) + vector_entropy(words.variances) + prior.bound
    return expected.value + bound


def _stepped(
    likelihood: SampledLikelihood,
    words: WordParameters,
    prior: WordPrior,
    estimate: Estimate,
    fraction: float,
    movable: Numbers | None,
) -> WordParameters:
    """Move s toward 1 over its Fisher information, and b so as to keep the total rate."""
    margins, diagonal_rates = likelihood.kernel.margins, estimate.diagonal_rates[:, None]
    scales = margins / (estimate.rate_totals + 2 * estimate.diagonal_rates + TINY)
    variances = words.variances.copy()
    rates = estimate.rate_totals, estimate.diagonal_rates
    intercepts = words.intercepts + likelihood.intercept_steps(*rates, _INTERCEPT_RATE * fraction)

    def step(at: slice) -> None:
        pairs = np.maximum(estimate.pair_information[at], 0)
        information = scales[at, None] * (pairs + 4 * diagonal_rates[at] * words.rows(at).squares())
        precisions = information + prior.moments_of_words(at).precisions / prior.weights
        changes = np.minimum(1 / precisions, LARGEST_VARIANCE) - variances[at]
        changes *= fraction if movable is None else fraction * movable[at, None]
        variances[at] += changes
        intercepts[at] -= 0.5 * row_products(changes, information) / (margins[at] + TINY)

    for_chunks(step, likelihood.n_words, likelihood.threads)
    return words._replace(variances=variances, intercepts=intercepts)
