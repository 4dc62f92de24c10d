"""Gaussian factors for the sticks and for the clusters, with their closed-form updates."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, zeta

from bnglove._utils.arrays import Floats
from bnglove._utils.native import native, simd_variant
from bnglove.model.hyperparameters import VAGUE, Gamma, Hyperparameters
from bnglove.model.layout import join_breaks
from bnglove.vi.gaussian import Gaussian, expected_log_sigmoid
from bnglove.vi.words import PriorMoments

_STICK_STEPS = 3  # between the concentration and the breaks
_LEAST_PRECISION = 0.25  # of a break's logit, which keeps a weightless dimension's draws finite


_CLUSTER_STEPS = 4  # between a centre's variance and its cluster's spread
_ROOT_STEPS = 6  # for that spread, under a prior that is not vague
_FEWEST_VALUES = 1  # bounds the variance of log σ that those steps assume
_LEAST_RELATIVE_SCATTER = 1e-14  # what rounding leaves of the scatter of identical words
_LARGEST_LOG = 600  # exp of it is finite, and so are modest multiples


class Stick(NamedTuple):
    """Factors for the log concentration and the logits of the breaks."""

    concentration: Gaussian
    breaks: Gaussian
    log_weights: Floats  # E[log w]
    bound: float


def _gamma_bound(prior: Gamma, mean: Floats, variance: Floats) -> Floats:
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
    for _ in range(_STICK_STEPS):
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
        own_bound = float(_gamma_bound(prior, mean, variance))
    else:  # the factor of the unused number equals its prior
        mean, variance, mean_log, own_bound = np.array(0.0), np.array(1.0), np.log(prior), 0.0

    # Each break's Beta(1, c) prior times its Jacobian is c x (1 - x)^c.
    bound = (mean_log + log_taken + concentration * log_left).sum() + breaks.entropy() + own_bound
    log_weights = join_breaks(log_taken, log_left)
    return Stick(Gaussian(mean, np.sqrt(variance)), breaks, log_weights, float(bound))


class WordMoments(NamedTuple):
    """The words as the clusters see them, in terms of β = u / √ω."""

    means: Floats  # E[β]: (V, D)
    squares: Floats  # E|β|²: (V,)


class SufficientStatistics(NamedTuple):
    """Each cluster's sums of 1, E[β] and E|β|² over the words, weighted by responsibility."""

    sizes: Floats  # (K,)
    sums: Floats  # (K, D)
    squares: Floats  # (K,)


class Clusters(NamedTuple):
    """Gaussian factors for each cluster's centre μ and log σ."""

    centres: Floats  # (K, D)
    centre_variances: Floats  # (K,), the same in every dimension
    log_sigmas: Floats
    log_sigma_variances: Floats

    @property
    def precisions(self) -> Floats:
        """E[1 / σ²]."""
        return np.exp(np.minimum(2 * (self.log_sigma_variances - self.log_sigmas), _LARGEST_LOG))

    def divergences(self, hyperparameters: Hyperparameters) -> Floats:
        """Return each cluster's Kullback-Leibler divergence from the priors of μ and σ."""
        lengths = np.square(self.centres).sum(axis=1)
        return _divergences(hyperparameters, self.centres.shape[1], lengths, *self[1:])

    def coefficients(self) -> tuple[Floats, Floats, Floats]:
        """Expand E[log Normal(β | μ_k, σ_k)] as constant + linear·E[β] - quadratic E|β|²."""
        dims, precisions = self.centres.shape[1], self.precisions
        centre_squares = np.square(self.centres).sum(axis=1) + dims * self.centre_variances
        constants = -dims * (self.log_sigmas + 0.5 * math.log(2 * math.pi))
        constants -= 0.5 * precisions * centre_squares
        return constants, precisions[:, None] * self.centres, 0.5 * precisions

    def responsibilities(
        self,
        log_weights: Floats,
        means: Floats,
        variances: Floats,
        weights: Floats,
        threads: int,
        out: Floats | None = None,
    ) -> Floats:
        """Return the softmax over k of E[log π_k + log Normal(β_i | μ_k, σ_k)], shape (K, V).

        `log_weights` is E[log π]. The words are given as u, with ω as `weights`.
        """
        constants, linear, quadratic = self.coefficients()
        logits = constants + log_weights, linear / np.sqrt(weights), quadratic
        out = np.empty((len(constants), len(means)), means.dtype) if out is None else out
        words = means, variances, weights
        native.fill_responsibilities(*words, *logits, out, simd_variant(), threads)
        return out

    def weighted_centres(self, weights: Floats) -> Floats:
        """Return each cluster's centre in terms of u, and then 1, times its precision."""
        centres = np.column_stack([self.centres * np.sqrt(weights), np.ones(len(self.centres))])
        return self.precisions[:, None] * centres

    def moments_of_words(self, responsibilities: Floats, weights: Floats) -> PriorMoments:
        """Return the one Gaussian that the clusters make under each word's responsibilities."""
        sums = responsibilities.T @ self.weighted_centres(weights).astype(responsibilities.dtype)
        return PriorMoments(sums[:, :-1] / sums[:, -1:], sums[:, -1:].copy())


def fit_clusters(
    statistics: SufficientStatistics, hyperparameters: Hyperparameters
) -> tuple[Clusters, Floats]:
    """Return the best factors for these statistics, and each cluster's term of the ELBO."""
    sizes, sums, squares = statistics
    averages = sums / sizes[:, None]
    lengths = np.square(averages).sum(axis=1)
    *spreads, bounds = fit_spreads(sums.shape[1], sizes, lengths, squares, hyperparameters)
    shrinkages = spreads[0] / hyperparameters.centre_sd**2
    return Clusters((1 - shrinkages)[:, None] * averages, *spreads), bounds


def fit_spreads(
    dims: int, sizes: Floats, lengths: Floats, squares: Floats, hyperparameters: Hyperparameters
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the fields of `Clusters` after the centres, and the terms of the ELBO.

    Of each cluster's average β, they need only the squared length.
    """
    n_values, prior_variance = sizes * dims, hyperparameters.centre_sd**2
    scatters = np.maximum(squares - sizes * lengths, _LEAST_RELATIVE_SCATTER * squares)

    spreads = scatters  # Σ_i r_ik E|β_i - μ_k|²
    for _ in range(_CLUSTER_STEPS):
        scaled = _scaled_spreads(n_values, spreads, hyperparameters.group_sigma)
        shrinkages = 1 / (1 + prior_variance * sizes * scaled / spreads)
        centre_variances = prior_variance * shrinkages
        spreads = scatters + sizes * (shrinkages**2 * lengths + dims * centre_variances)

    scaled = _scaled_spreads(n_values, spreads, hyperparameters.group_sigma)
    pulls = 0 if scaled is n_values else scaled - n_values + hyperparameters.group_sigma[0]
    log_sigma_variances = 1 / (2 * scaled + np.maximum(pulls, 0))
    log_sigmas = log_sigma_variances + 0.5 * np.log(spreads / scaled)
    factors = centre_variances, log_sigmas, log_sigma_variances
    log_densities = -n_values * (log_sigmas + 0.5 * math.log(2 * math.pi)) - scaled / 2
    divergences = _divergences(hyperparameters, dims, np.square(1 - shrinkages) * lengths, *factors)
    return *factors, log_densities - divergences


def _scaled_spreads(n_values: Floats, spreads: Floats, prior: Gamma) -> Floats:
    """Return P = spread × E[1 / σ²] at the optimum, where P + shape = n + rate × E[σ].

    The published prior moves it from n by about a thousandth, which is left out.
    """
    if prior == VAGUE:
        return n_values
    shape, rate = prior
    # With x = log P, rate × E[σ] is exp(level - x / 2). The root lies between the data's x and the
    # prior's, and Newton's steps that would leave that bracket are replaced by halving it.
    level = np.log(rate) + 0.5 * np.log(spreads) + 1.5 / (2 * n_values + shape + _FEWEST_VALUES)
    x, of_prior = np.log(n_values), 2 * (level - np.log(shape))
    low, high = np.minimum(x, of_prior), np.maximum(x, of_prior)
    for _ in range(_ROOT_STEPS):
        scaled, pulls = np.exp(x), np.exp(level - x / 2)
        excess = np.log((scaled + shape) / (n_values + pulls))
        low, high = np.where(excess < 0, x, low), np.where(excess > 0, x, high)
        x = x - excess / (scaled / (scaled + shape) + pulls / (n_values + pulls) / 2)
        x = np.where((low <= x) & (x <= high), x, (low + high) / 2)
    return np.exp(x)


def _divergences(
    hyperparameters: Hyperparameters,
    dims: int,
    lengths: Floats,
    variances: Floats,
    log_sigmas: Floats,
    log_sigma_variances: Floats,
) -> Floats:
    prior_variance = hyperparameters.centre_sd**2
    ratios = variances / prior_variance
    of_centres = 0.5 * (lengths / prior_variance + dims * (ratios - 1 - np.log(ratios)))
    return of_centres - _gamma_bound(hyperparameters.group_sigma, log_sigmas, log_sigma_variances)
