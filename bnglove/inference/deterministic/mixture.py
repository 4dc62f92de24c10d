"""Closed-form updates of the prior on the words: ω, the clusters, and who belongs to which."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from bnglove.inference.clusters import Clusters, Points, soft_assign
from bnglove.inference.deterministic.sticks import Stick, cluster_stick, vague_gamma_bound
from bnglove.inference.expected_rates import Words
from bnglove.support.arrays import Floats

SMALLEST_CLUSTER = 0.5  # expected words; below it a cluster only costs


class Totals(NamedTuple):
    """Each cluster's sums of 1, E[β] and E|β|², weighted by its share of each word."""

    sizes: Floats  # (K,)
    sums: Floats  # (K, D)
    squares: Floats  # (K,)

    @classmethod
    def of(cls, points: Points, shares: Floats) -> "Totals":
        """Sum `points` under `shares`, which has shape (K, V)."""
        return cls(shares.sum(axis=1), shares @ points.means, shares @ points.squares)


def cluster_costs(clusters: Clusters) -> Floats:
    """Return each cluster's divergence from the priors of μ and σ."""
    centres, variances, log_sigmas, log_sigma_variances = clusters
    spread = centres.shape[1] * (variances - 1 - np.log(variances))
    centre_costs = 0.5 * (np.square(centres).sum(axis=1) + spread)
    return centre_costs - vague_gamma_bound(log_sigmas, log_sigma_variances)


def fit_clusters(totals: Totals) -> tuple[Clusters, Floats]:
    """Return the best factors for these totals, and each cluster's share of the ELBO."""
    sizes, dims = totals.sizes, totals.sums.shape[1]
    n_values = sizes * dims
    averages = totals.sums / sizes[:, None]
    lengths = np.square(averages).sum(axis=1)
    scatters = np.maximum(totals.squares - sizes * lengths, 1e-14 * totals.squares)

    spreads = scatters  # Σ_i r_ik E|β_i - μ_k|²
    for _ in range(4):
        centre_variances = 1 / (1 + sizes * n_values / spreads)
        spreads = scatters + sizes * (centre_variances**2 * lengths + dims * centre_variances)

    log_sigma_variances = 0.5 / n_values
    log_sigmas = log_sigma_variances + 0.5 * np.log(spreads / n_values)
    centres = (1 - centre_variances)[:, None] * averages
    clusters = Clusters(centres, centre_variances, log_sigmas, log_sigma_variances)
    fits = -n_values * (log_sigmas + 0.5 * math.log(2 * math.pi * math.e))
    return clusters, fits - cluster_costs(clusters)


def best_weights(
    weights: Floats, clusters: Clusters, totals: Totals, word_squares: Floats
) -> Floats:
    """Maximise -Σ_d (N log ω_d + Q_d / ω_d) / 2 over Σω = 1, holding u and √ω ⊙ μ.

    `word_squares` is Σ_ik r_ik E[u_i²] / σ_k².
    """
    precisions = clusters.precisions
    centre_squares = np.square(clusters.centres) + clusters.centre_variances[:, None]
    # Q / ω: the squares of the words' offsets from their centres, and of the centres.
    squares = (
        word_squares / weights
        - 2 * precisions @ (clusters.centres * totals.sums)
        + (1 + precisions * totals.sizes) @ centre_squares
    )
    n_values = round(totals.sizes.sum()) + len(totals.sizes)
    multiplier = (squares - n_values).sum()  # Lagrange's, at the present ω
    divisors = np.maximum(n_values + multiplier * weights, n_values / 2)
    weights = weights * np.maximum(squares, 1e-6) / divisors
    return weights / weights.sum()


@dataclass(frozen=True)
class Mixture:
    """The prior's factors, fitted to some words. Clusters come by falling size."""

    weights: Floats  # ω
    points: Points
    shares: Floats  # r: (K, V)
    totals: Totals
    clusters: Clusters
    scores: Floats  # each cluster's share of the ELBO
    stick: Stick

    @classmethod
    def fit(cls, points: Points, weights: Floats, shares: Floats) -> "Mixture":
        """Fit the clusters and π to `shares`, leaving out the clusters that are all but empty."""
        sizes = shares.sum(axis=1)
        order = np.argsort(-sizes, kind="stable")
        kept = order[: max(1, np.count_nonzero(sizes >= SMALLEST_CLUSTER))]
        shares = shares[kept]
        if len(kept) < len(order):
            shares += 1e-30
            shares /= shares.sum(axis=0)
        return cls.in_order(points, weights, shares)

    @classmethod
    def in_order(cls, points: Points, weights: Floats, shares: Floats) -> "Mixture":
        """Fit the clusters and π to `shares`, keeping all of them in their order."""
        totals = Totals.of(points, shares)
        return cls(
            weights, points, shares, totals, *fit_clusters(totals), cluster_stick(totals.sizes)
        )

    @classmethod
    def single(cls, words: Words) -> "Mixture":
        """Fit one cluster."""
        spreads = words.means.var(axis=0) + words.variances.mean(axis=0)
        weights = spreads / spreads.sum()
        return cls.fit(Points.of(words, weights), weights, np.ones((1, len(words.means))))

    def __len__(self) -> int:
        return len(self.shares)

    def bound(self) -> float:
        """Return E[log p(u, clusters, π) - log q(clusters, π)], with memberships kept apart."""
        jacobian = -0.5 * self.shares.shape[1] * np.log(self.weights).sum()
        return float(self.scores.sum() + self.stick.bound + entr(self.shares).sum() + jacobian)

    def log_shares(self) -> Floats:
        """Return the words' log probabilities of each cluster, less a constant for each word."""
        return self.clusters.log_densities(self.points) + self.stick.log_weights[:, None]

    def with_shares(self, shares: Floats) -> "Mixture":
        """Refit to other shares of the same words."""
        return Mixture.fit(self.points, self.weights, shares)

    def reassigned(self, n_times: int) -> "Mixture":
        """Alternate between the shares and the clusters."""
        mixture = self
        for _ in range(n_times if len(self) > 1 else 0):
            mixture = mixture.with_shares(soft_assign(mixture.log_shares()))
        return mixture

    def reweighted(self, words: Words) -> "Mixture":
        """Fit ω, and then the clusters, to `words`, keeping the shares."""
        mixture = Mixture.fit(Points.of(words, self.weights), self.weights, self.shares)
        squares = np.square(words.means) + words.variances
        for _ in range(2):
            word_squares = (mixture.clusters.precisions @ mixture.shares) @ squares
            weights = best_weights(mixture.weights, mixture.clusters, mixture.totals, word_squares)
            mixture = Mixture.fit(Points.of(words, weights), weights, mixture.shares)
        return mixture

    def ordered_by_members(self) -> "Mixture":
        """Order the clusters by how many words have each as their likeliest."""
        mixture = self
        for _ in range(3):  # π depends a little on the order, and so may a word's choice
            members = np.bincount(mixture.log_shares().argmax(axis=0), minlength=len(self))
            order = np.argsort(-members, kind="stable")
            mixture = Mixture.in_order(self.points, self.weights, mixture.shares[order])
        return mixture
