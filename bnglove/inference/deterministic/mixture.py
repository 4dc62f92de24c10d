"""Closed-form updates of the prior on the words: ω, the clusters, and who belongs to which."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnglove.inference.clusters import Clusters, Points
from bnglove.inference.deterministic.sticks import Stick, cluster_stick, vague_gamma_bound
from bnglove.inference.expected_rates import Words
from bnglove.support.arrays import Floats, Ints
from bnglove.support.native import native, simd_variant

_SMALLEST_CLUSTER = 0.5  # expected words; below it a cluster only costs


class Totals(NamedTuple):
    """Each cluster's sums of 1, E[β] and E|β|², weighted by its share of each word."""

    sizes: Floats  # (K,)
    sums: Floats  # (K, D)
    squares: Floats  # (K,)


class Tally(NamedTuple):
    """The same in terms of u, and by dimension, so that it serves for any ω."""

    sizes: Floats  # (K,)
    sums: Floats  # (K, D)
    squares: Floats  # (K, D)

    @classmethod
    def of(cls, words: Words, shares: Floats, threads: int) -> "Tally":
        """Sum `words` under `shares`, which has shape (K, V)."""
        flat = native.tally(words.means, words.variances, shares, simd_variant(), threads)
        sums, squares = flat[: -len(shares)].reshape(len(shares), 2, -1).transpose(1, 0, 2)
        return cls(flat[-len(shares) :], sums, squares)

    def totals(self, weights: Floats) -> Totals:
        """Return the sums in terms of β."""
        return Totals(
            self.sizes, self.sums / np.sqrt(weights), (self.squares / weights).sum(axis=1)
        )

    def rows(self, chosen: Ints) -> "Tally":
        """Return the chosen clusters."""
        return Tally(*(part[chosen] for part in self))

    def worth_keeping(self) -> Ints:
        """Return the clusters by falling size, without those that are all but empty."""
        order = np.argsort(-self.sizes, kind="stable")
        return order[: max(1, np.count_nonzero(self.sizes >= _SMALLEST_CLUSTER))]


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


def one_cluster(points: Points) -> Clusters:
    """Return the best single cluster."""
    sums = points.means.sum(axis=0, keepdims=True), points.squares.sum(keepdims=True)
    return fit_clusters(Totals(np.array([float(len(points.means))]), *sums))[0]


def better_weights(weights: Floats, tally: Tally) -> Floats:
    """Maximise -Σ_d (N log ω_d + Q_d / ω_d) / 2 over Σω = 1, holding u and √ω ⊙ μ."""
    totals = tally.totals(weights)
    clusters, _ = fit_clusters(totals)
    precisions = clusters.precisions
    centre_squares = np.square(clusters.centres) + clusters.centre_variances[:, None]
    # Q / ω: the squares of the words' offsets from their centres, and of the centres.
    squares = (
        precisions @ tally.squares / weights
        - 2 * precisions @ (clusters.centres * totals.sums)
        + (1 + precisions * totals.sizes) @ centre_squares
    )
    n_values = round(totals.sizes.sum()) + len(totals.sizes)
    multiplier = (squares - n_values).sum()  # Lagrange's, at the present ω
    divisors = np.maximum(n_values + multiplier * weights, n_values / 2)
    weights = weights * np.maximum(squares, 1e-6) / divisors
    return weights / weights.sum()


def entropy_of(shares: Floats) -> float:
    """Return -Σ r log r."""
    return -float((shares * np.log(shares + 1e-30)).sum(dtype=np.float64))


@dataclass(frozen=True)
class Mixture:
    """The prior's factors, fitted to some words under their shares."""

    words: Words
    weights: Floats  # ω
    shares: Floats  # r: (K, V)
    tally: Tally
    threads: int

    @classmethod
    def in_order(cls, words: Words, weights: Floats, shares: Floats, threads: int) -> "Mixture":
        """Keep all the clusters, in their order."""
        return cls(words, weights, shares, Tally.of(words, shares, threads), threads)

    @classmethod
    def fit(cls, words: Words, weights: Floats, shares: Floats, threads: int) -> "Mixture":
        """Order the clusters by falling size, and leave out those that are all but empty."""
        tally = Tally.of(words, shares, threads)
        kept = tally.worth_keeping()
        if len(kept) == len(shares):
            return cls(words, weights, shares[kept], tally.rows(kept), threads)
        shares = shares[kept] + 1e-30
        return cls.in_order(words, weights, shares / shares.sum(axis=0), threads)

    @classmethod
    def single(cls, words: Words, threads: int) -> "Mixture":
        """Fit one cluster."""
        spreads = words.means.var(axis=0) + words.variances.mean(axis=0)
        return cls.fit(words, spreads / spreads.sum(), np.ones((1, len(words.means))), threads)

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def points(self) -> Points:
        """The words in terms of β."""
        return Points.of(self.words, self.weights)

    @cached_property
    def _fitted(self) -> tuple[Clusters, Floats]:
        return fit_clusters(self.tally.totals(self.weights))

    @property
    def clusters(self) -> Clusters:
        """The factors of μ and σ."""
        return self._fitted[0]

    @property
    def scores(self) -> Floats:
        """Each cluster's share of the ELBO."""
        return self._fitted[1]

    @cached_property
    def stick(self) -> Stick:
        """The factors of π."""
        return cluster_stick(self.tally.sizes)

    def bound(self) -> float:
        """Return E[log p(u, clusters, π) - log q(clusters, π)], with memberships kept apart."""
        jacobian = -0.5 * self.shares.shape[1] * np.log(self.weights).sum()
        return float(self.scores.sum() + self.stick.bound + entropy_of(self.shares) + jacobian)

    def best_shares(self, without: int | None = None) -> Floats:
        """Return the softmax over k of E[log π_k + log Normal(β_i | μ_k, σ_k)], shape (K, V)."""
        levels, slopes, curvatures = self.clusters.coefficients()
        kept = np.arange(len(self)) != without
        return native.share_out(
            self.words.means,
            self.words.variances,
            self.weights,
            (levels + self.stick.log_weights)[kept],
            slopes[kept] / np.sqrt(self.weights),
            curvatures[kept],
            simd_variant(),
            self.threads,
        )

    def with_shares(self, shares: Floats) -> "Mixture":
        """Refit to other shares of the same words."""
        return Mixture.fit(self.words, self.weights, shares, self.threads)

    def with_words(self, words: Words) -> "Mixture":
        """Refit the clusters and ω to the same words, which have moved."""
        return Mixture.fit(words, self.weights, self.shares, self.threads).reweighted()

    def reassigned(self, n_times: int) -> "Mixture":
        """Alternate between the shares and the clusters."""
        mixture = self
        for _ in range(n_times if len(self) > 1 else 0):
            mixture = mixture.with_shares(mixture.best_shares())
        return mixture

    def reweighted(self) -> "Mixture":
        """Refit ω, keeping the shares."""
        weights = better_weights(better_weights(self.weights, self.tally), self.tally)
        return replace(self, weights=weights)

    def ordered_by_members(self) -> "Mixture":
        """Order the clusters by how many words have each as their likeliest."""
        mixture = self
        for _ in range(3):  # π depends a little on the order, and so may a word's choice
            members = np.bincount(mixture.best_shares().argmax(axis=0), minlength=len(self))
            order = np.argsort(-members, kind="stable")
            mixture = replace(
                mixture, shares=mixture.shares[order], tally=mixture.tally.rows(order)
            )
        return mixture
