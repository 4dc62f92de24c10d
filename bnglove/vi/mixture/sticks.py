"""Gaussian factors for a stick's concentration and breaks, and their term of the ELBO."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, zeta

from bnglove._utils.arrays import Floats
from bnglove.model.hyperparameters import Gamma
from bnglove.model.layout import join_breaks
from bnglove.vi.gaussian import Gaussian, expected_log_sigmoid

_FIXED_POINT_STEPS = 3  # between the concentration and the breaks
_LEAST_PRECISION = 0.25  # of a break's logit, which keeps a weightless dimension's draws finite


class Stick(NamedTuple):
    """Factors for the log concentration and the logits of the breaks."""

    concentration: Gaussian
    breaks: Gaussian
    log_weights: Floats  # E[log w]
    bound: float


def gamma_bound(prior: Gamma, mean: Floats, variance: Floats) -> Floats:
    """Return E[log prior + log Jacobian - log q] of a positive parameter with a normal log."""
    shape, rate = prior
    constant = shape * math.log(rate) - math.lgamma(shape)
    expected = constant + shape * mean - rate * np.exp(mean + variance / 2)
    return expected + 0.5 * np.log(2 * math.pi * math.e * variance)


def cluster_stick(sizes: Floats, prior: Gamma | float) -> Stick:
    """Fit π to clusters of these sizes. The bound includes Σ_k size_k E[log π_k]."""
    # The best factor of each break is Beta(taken, left); the Gaussian has its logit's moments.
    taken, later = 1 + sizes[:-1], _sums_after(sizes)
    concentration = 1.0
    for _ in range(_FIXED_POINT_STEPS):
        left = concentration + later
        concentration = _mean_concentration(prior, digamma(left) - digamma(taken + left))

    stick = _complete(
        prior, Gaussian(digamma(taken) - digamma(left), np.sqrt(zeta(2, taken) + zeta(2, left)))
    )
    return stick._replace(bound=stick.bound + float(sizes @ stick.log_weights))


def dimension_stick(weights: Floats, information: Floats, prior: Gamma | float) -> Stick:
    """Centre the breaks on ω, given the likelihood's Fisher information about each log ω_d.

    The bound includes what the breaks' spread costs the likelihood, to second order.
    """
    rest = _sums_after(weights)
    taken = weights[:-1] / (weights[:-1] + rest)
    left = rest / (weights[:-1] + rest)
    from_data = left**2 * information[:-1] + taken**2 * _sums_after(information)
    from_prior = (1 + _mean_concentration(prior, np.log(left))) * taken * left
    variances = 1 / np.maximum(from_data + from_prior, _LEAST_PRECISION)

    stick = _complete(prior, Gaussian(np.log(weights[:-1] / rest), np.sqrt(variances)))
    return stick._replace(bound=stick.bound - 0.5 * float(from_data @ variances))


def _sums_after(values: Floats) -> Floats:
    return np.cumsum(values[:0:-1])[::-1]


def _mean_concentration(prior: Gamma | float, log_left: Floats) -> float:
    if not isinstance(prior, tuple):
        return prior
    return float((prior[0] + len(log_left)) / (prior[1] - log_left.sum()))


def _complete(prior: Gamma | float, breaks: Gaussian) -> Stick:
    """Add the concentration's best factor: its log has variance 1 / shape."""
    log_taken = expected_log_sigmoid(breaks.mean, breaks.sd)
    log_left = log_taken - breaks.mean  # log(1 - x) = log x - logit x
    concentration = _mean_concentration(prior, log_left)
    if isinstance(prior, tuple):
        variance = np.array(1 / (prior[0] + len(log_left)))
        mean = mean_log = np.log(concentration) - variance / 2
        own_bound = float(gamma_bound(prior, mean, variance))
    else:  # the factor of the unused number equals its prior
        mean, variance, mean_log, own_bound = np.array(0.0), np.array(1.0), np.log(prior), 0.0

    # Each break's Beta(1, c) prior times its Jacobian is c x (1 - x)^c.
    bound = (mean_log + log_taken + concentration * log_left).sum() + breaks.entropy() + own_bound
    log_weights = join_breaks(log_taken, log_left)
    return Stick(Gaussian(mean, np.sqrt(variance)), breaks, log_weights, float(bound))
