"""A sweep, in which every word takes a step."""

import math
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.native import native, simd_variant
from bnglove._utils.threads import sum_chunks
from bnglove.vi.likelihood.sampled import (
    NarrowEstimate,
    PartnerMoments,
    SampledLikelihood,
)
from bnglove.vi.state import intercept_bound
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


TUNING = Tuning()

_INTERCEPT_RATE = 0.7  # below 1, since a word's partners move at the same time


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
        rises, balances = native.step_words(*own, pull, dimensions, *settings, simd_variant())
        words.intercepts[at] -= rises  # at once, so that Ctrl-C leaves each word's total rate
        return np.r_[balances, log_variances, np.log(precisions).sum(dtype=np.float64)]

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
