"""A sweep, in which every word takes a step, and the last step, which fits the variances."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.jit import subroutine, vectorised_kernel
from bnglove._utils.memory import release_free_memory
from bnglove._utils.threads import for_chunks, row_products, sum_chunks
from bnglove.backends.rows import Tiling
from bnglove.vi.likelihood.sampled import (
    NarrowEstimate,
    PartnerMoments,
    SampledExpectation,
    SampledLikelihood,
)
from bnglove.vi.state import Solution, intercept_bound, vector_entropy
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters, WordPrior

TINY = 1e-20  # a word may have no rate at all


class Tuning(NamedTuple):
    """The constants of a step. A device's step reads them too."""

    momentum: float = 0.55  # remembers about two steps; with more, the sampling noise builds up
    longest_step: float = 1.0  # of a vector
    anisotropy: float = 3.0  # the variance of a word's partners along their mean, over its square

    # The curvature that a step assumes is far off for a word whose counts lie with a few partners.
    # So each word has a step size of its own, which the derivative along its last step corrects.
    least_size: float = 1e-4
    largest_size: float = 30.0
    noisy_derivative: float = 0.1  # nats for each dimension, which sampling alone may explain
    far_too_short: float = 0.7  # the part of the derivative that such a step leaves
    after_far_too_long: float = 0.5  # a size falls faster than it rises
    after_far_too_short: float = 1.3
    toward_one_from_below: float = 1.1  # after any other step
    toward_one_from_above: float = 0.7


class Momentum(NamedTuple):
    """What each word remembers of its last step."""

    velocities: Floats  # the step of m: (V, D)
    step_sizes: Floats  # the word's own factor on the learning rate: (V,)
    derivatives: Floats  # of the ELBO along the step, before it was taken: (V,)


class Pull(NamedTuple):
    """What the likelihood and the prior ask of some words. Arrays of one axis are by word."""

    by_rates: Floats  # Σ_j rate_ij m_j
    by_counts: Floats  # Σ_j X_ij m_j
    rate_totals: Floats
    rate_spreads: Floats  # Σ_j rate_ij z_j / 2
    diagonal_rates: Floats
    totals: Floats
    diagonal_counts: Floats
    is_movable: Numbers
    prior_means: Floats
    prior_precisions: Floats


class Dimensions(NamedTuple):
    """Arrays by dimension."""

    partner_squares: Floats  # the mean m² of a word that is drawn as a partner
    partner_variances: Floats
    inverse_weights: Floats  # 1 / ω


@vectorised_kernel
def step_words(
    means: Floats,
    variances: Floats,
    momentum: Momentum,
    pull: Pull,
    dimensions: Dimensions,
    tuning: Tuning,
    learning_rate: float,
    largest_variance: float,
    rises: Floats,
    work: Floats,
) -> None:
    """Step `means`, `variances` and `momentum` in place.

    Sets `rises` to what the step adds to the log of each word's total rate, to second order.
    `work` is zeros, (6, D), since allocating here takes long to compile. Its first row gets the
    balances: by dimension, Σ_i m (the likelihood's residual) - E[(u - prior mean)²] precision.
    """
    real, dims = means.dtype.type, means.shape[1]
    squares, spreads, inverse_weights = dimensions
    balances, centre, gradient = work[0], work[1], work[2]
    plain, along, fitted = work[3], work[4], work[5]
    half, one, ceiling = real(0.5), real(1), real(largest_variance)

    for i in range(len(means)):
        m, s, velocity = means[i], variances[i], momentum.velocities[i]
        by_rates, by_counts, prior_mean = pull.by_rates[i], pull.by_counts[i], pull.prior_means[i]
        total, own_count = real(pull.totals[i]), real(2 * pull.diagonal_counts[i])
        own_rate, margin = real(2 * pull.diagonal_rates[i]), total + own_count
        scale = real(1 / (pull.rate_totals[i] + own_rate + 1e-20))  # a word may have no rate
        on_diagonal, shrinkage = own_rate * scale, real(2 * margin * scale * pull.rate_spreads[i])
        word_precision, anisotropy = real(pull.prior_precisions[i]), real(tuning.anisotropy)

        # With h at its best, the rates add up to the margin, and `centre` is the mean partner.
        # The Hessian is taken as a diagonal plus a multiple of centre centre'.
        centre_plain = centre_along = derivative = real(0)
        for d in range(dims):
            precision, offset = word_precision * inverse_weights[d], prior_mean[d] - m[d]
            centre[d] = (by_rates[d] + own_rate * m[d]) * scale
            residual = by_counts[d] + own_count * m[d] - margin * centre[d]
            gradient[d] = residual - shrinkage * spreads[d] * m[d] + precision * offset
            balances[d] += m[d] * residual - precision * (offset * offset + s[d])
            derivative += gradient[d] * velocity[d]
        for d in range(dims):
            precision = word_precision * inverse_weights[d]
            inverse = one / (
                total * (squares[d] + on_diagonal) + precision + shrinkage * spreads[d]
            )
            plain[d], along[d] = gradient[d] * inverse, centre[d] * inverse
            centre_plain += centre[d] * plain[d]
            centre_along += centre[d] * along[d]
        for d in range(dims):
            information = total * (squares[d] + spreads[d]) + anisotropy * margin * centre[d] ** 2
            fitted[d] = min(one / (information + word_precision * inverse_weights[d]), ceiling)
        rises[i] = 0
        if not pull.is_movable[i]:
            continue

        overlap = anisotropy * total * centre_plain / (one + anisotropy * total * centre_along)
        size = _next_size(momentum.step_sizes[i], momentum.derivatives[i], derivative, dims, tuning)
        rate, kept = real(learning_rate * size), real(tuning.momentum * (derivative > 0))
        length = real(0)
        for d in range(dims):  # by the Sherman-Morrison formula
            velocity[d] = rate * (plain[d] - overlap * along[d]) + kept * velocity[d]
            length += velocity[d] ** 2

        shortening = real(1 / max(1, np.sqrt(length) / tuning.longest_step))
        rise = first_order = derivative = real(0)
        for d in range(dims):
            velocity[d] *= shortening
            spread = velocity[d] ** 2 + fitted[d] - s[d]
            first_order += centre[d] * velocity[d]
            rise += half * spread * ((one - on_diagonal) * squares[d] + on_diagonal)
            derivative += gradient[d] * velocity[d]

        rise += first_order + half * anisotropy * first_order**2
        momentum.step_sizes[i], momentum.derivatives[i] = size, derivative
        if abs(rise) < np.inf:  # np.isfinite tests x - x, which reordering takes for 0
            rises[i] = rise
            for d in range(dims):
                m[d], s[d] = m[d] + velocity[d], fitted[d]
        else:  # the rates overflowed
            for d in range(dims):
                velocity[d] = -half * m[d]
                m[d] += velocity[d]


@subroutine
def _next_size(size: float, before: float, after: Any, dims: int, tuning: Tuning) -> float:
    """Judge a step by the derivatives along it, before and after."""
    if -after > before + tuning.noisy_derivative * dims:
        size *= tuning.after_far_too_long
    elif after > tuning.far_too_short * before:
        size *= tuning.after_far_too_short
    elif size < 1:
        size *= tuning.toward_one_from_below
    elif after <= 0:
        size *= tuning.toward_one_from_above
    return min(max(size, tuning.least_size), tuning.largest_size)


TUNING = Tuning()

_INTERCEPT_RATE = 0.7  # below 1, since a word's partners move at the same time

# For the last step, of the variances:
_STEP_FRACTIONS = 1, 0.3, 0.1  # all of a word's partners step at once, which can overshoot
_ALLOWED_FALL = 4  # standard errors of the ELBO
_LAST_INTERCEPT_RATE = 0.9  # the vectors are at rest, so nearly a whole step is safe


class Measured(NamedTuple):
    """What a sweep found before the words moved."""

    elbo: float
    contributions: Floats  # roughly what the ELBO would lose without each dimension


def sweep(
    likelihood: SampledLikelihood,
    estimate: NarrowEstimate,
    words: WordParameters,
    prior: WordPrior,
    momentum: Momentum,
    learning_rate: float,
    movable: Numbers | None,
) -> Measured:
    """Move the words in place, by `learning_rate` times an approximate Newton step."""
    kernel, dtype = likelihood.kernel, words.means.dtype
    dimensions = Dimensions(*estimate.partner, (1 / prior.weights).astype(dtype))
    movable = np.ones(likelihood.n_words, bool) if movable is None else movable
    value = estimate.value + prior.bound + intercept_bound(words, prior)  # before the words move

    def step(at: slice) -> Floats:
        """Step a chunk. Return two sums by dimension, and that of the log precisions."""
        prior_means, precisions = prior.moments_of_words(at)
        log_variances = np.log(words.variances[at]).sum(axis=0)
        by_rates, by_counts = estimate.of_means(at)
        pull = Pull(
            by_rates,
            by_counts,
            estimate.rate_totals[at],
            estimate.rate_spreads[at],
            estimate.diagonal_rates[at],
            kernel.totals[at],
            kernel.diagonal[at],
            movable[at],
            np.ascontiguousarray(prior_means, dtype),
            precisions[:, 0].astype(np.float64),
        )
        own = words.means[at], words.variances[at], Momentum(*(part[at] for part in momentum))
        settings = TUNING, learning_rate, LARGEST_VARIANCE
        rises, work = np.empty(len(precisions)), np.zeros((6, words.dims), dtype)
        step_words(*own, pull, dimensions, *settings, rises, work)
        words.intercepts[at] -= rises  # at once, so that Ctrl-C leaves each word's total rate
        return np.r_[work[0], log_variances, np.log(precisions).sum(dtype=np.float64)]

    sums = sum_chunks(step, likelihood.n_words, likelihood.threads)
    rates = estimate.rate_totals, estimate.diagonal_rates
    return finish_sweep(likelihood, words, rates, sums, value, estimate.partner, prior.weights)


def finish_sweep(
    likelihood: SampledLikelihood,
    words: WordParameters,
    rates: tuple[Floats, Floats],
    sums: Floats,
    value: float,
    partner: PartnerMoments,
    weights: Floats,
) -> Measured:
    """Step the intercepts in place, and add up what was measured.

    `rates` are the totals and the diagonal ones. `sums` has the balances of `step_words` and
    Σ_i log s by dimension, and then the sum of the log prior precisions. `value` is the ELBO
    without the vectors' entropy.
    """
    (balances, log_variances), n_words = np.split(sums[:-1], 2), likelihood.n_words
    entropy = 0.5 * (log_variances + n_words * math.log(2 * math.pi * math.e)).sum()
    words.intercepts[:] += likelihood.intercept_steps(*rates, _INTERCEPT_RATE)

    # To second order, a dimension adds Σ_{i<j} rate (m_i m_j)² / 2, less its variances' term.
    log_ratios = sums[-1] + log_variances - n_words * np.log(weights)  # of s to the prior's
    signal, noise = (part.astype(np.float64) for part in partner)
    second_order = likelihood.kernel.totals.sum() / 4 * (signal**2 - 2 * signal * noise - noise**2)
    return Measured(float(value + entropy), 0.5 * (balances + n_words + log_ratios) + second_order)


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
    estimate: SampledExpectation,
    fraction: float,
    movable: Numbers | None,
) -> WordParameters:
    """Move s toward 1 over its Fisher information, and b so as to keep the total rate."""
    margins, diagonal_rates = likelihood.kernel.margins, estimate.diagonal_rates[:, None]
    scales = margins / (estimate.rate_totals + 2 * estimate.diagonal_rates + TINY)
    variances = words.variances.copy()
    rates = estimate.rate_totals, estimate.diagonal_rates
    intercepts = words.intercepts + likelihood.intercept_steps(
        *rates, _LAST_INTERCEPT_RATE * fraction
    )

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
