"""One sweep: every word takes a step, from one estimate of its sums."""

import math
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.chunks import sum_chunks
from bnglove.vi.likelihood.sampled import NarrowEstimate, PartnerMoments, SampledLikelihood
from bnglove.vi.prior.base import WordPrior
from bnglove.vi.state import intercept_bound
from bnglove.vi.stochastic.step_kernel import Dimensions, Momentum, Pull, Tuning, step_words
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

TINY = 1e-20  # a word may have no rate at all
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
        rises = np.empty(len(precisions))
        balances = step_words(*own, pull, dimensions, *settings, rises)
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
