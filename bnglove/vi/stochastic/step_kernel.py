"""The damped Newton step with momentum that each word takes in a sweep."""

from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.jit import vectorised_kernel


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
) -> Floats:
    """Step `means`, `variances` and `momentum` in place.

    Sets `rises` to what the step adds to the log of each word's total rate, to second order.
    Returns, by dimension, Σ_i m (the likelihood's residual) - E[(u - prior mean)²] precision.
    """
    real, dims = means.dtype.type, means.shape[1]
    squares, spreads, inverse_weights = dimensions
    centre, gradient, plain, along, fitted = np.empty((5, dims), means.dtype)
    balances = np.zeros(dims, means.dtype)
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
    return balances


@vectorised_kernel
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
