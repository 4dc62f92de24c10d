"""Gaussian factors for the clusters' centres and spreads, and their closed-form update."""

import math
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.native import native, simd_variant
from bnglove.model.hyperparameters import VAGUE, Gamma, Hyperparameters
from bnglove.vi.mixture.sticks import gamma_bound
from bnglove.vi.words import PriorMoments

_FIXED_POINT_STEPS = 4  # between a centre's variance and its cluster's spread
_ROOT_STEPS = 6  # for that spread, under a prior that is not vague
_FEWEST_VALUES = 1  # bounds the variance of log σ that those steps assume
_LEAST_RELATIVE_SCATTER = 1e-14  # what rounding leaves of the scatter of identical words
_LARGEST_LOG = 600  # exp of it is finite, and so are modest multiples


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
    for _ in range(_FIXED_POINT_STEPS):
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
    return of_centres - gamma_bound(hyperparameters.group_sigma, log_sigmas, log_sigma_variances)
