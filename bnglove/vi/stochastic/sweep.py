"""One sweep: every word takes a step, from one estimate of its sums."""

import math
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.chunks import sum_chunks
from bnglove.vi.likelihood.sampled import NarrowEstimate, SampledLikelihood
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
    rises, prior_bound = np.zeros(likelihood.n_words), prior.bound  # before its words move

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
        balances = step_words(*own, pull, dimensions, *settings, rises[at])
        return np.r_[balances, log_variances, np.log(precisions).sum(dtype=np.float64)]

    sums = sum_chunks(step, likelihood.n_words, likelihood.threads)
    balances, log_variances = np.split(sums[:-1], 2)
    n_words = likelihood.n_words
    entropy = 0.5 * (log_variances + n_words * math.log(2 * math.pi * math.e)).sum()
    elbo = estimate.value + prior_bound + entropy + intercept_bound(*words[2:])

    rates = estimate.rate_totals, estimate.diagonal_rates
    words.intercepts[:] += likelihood.intercept_steps(*rates, _INTERCEPT_RATE) - rises

    # To second order, a dimension adds Σ_{i<j} rate (m_i m_j)² / 2, less its variances' term.
    log_ratios = sums[-1] + log_variances - n_words * np.log(prior.weights)  # of s to the prior's
    signal, noise = (part.astype(np.float64) for part in estimate.partner)
    second_order = kernel.totals.sum() / 4 * (signal**2 - 2 * signal * noise - noise**2)
    return Measured(float(elbo), 0.5 * (balances + n_words + log_ratios) + second_order)
