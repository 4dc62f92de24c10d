"""The model's prior on the words: a mixture of Gaussian clusters, scaled by the weights ω."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.native import native, simd_variant
from bnglove._utils.threads import for_chunks, row_products, sum_chunks
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.vi.mixture.factors import (
    Clusters,
    Stick,
    SufficientStatistics,
    WordMoments,
    cluster_stick,
    fit_clusters,
)
from bnglove.vi.words import CentreTerms, PriorMoments, WordParameters, WordPrior

_SMALLEST_CLUSTER = 0.5  # expected words; below it a cluster only costs
_WEIGHT_STEPS = 2  # of the fixed point for ω, in one update
_LEAST_SQUARES = 1e-6  # keeps ω above zero
_ORDERING_PASSES = 3  # π depends a little on the clusters' order, and so may a word's choice
_TINY = 1e-30
_ROUNDING = 1e-6  # of sums of squares in float32, at most

Predict: TypeAlias = Callable[[Floats], Floats]  # from the words' vectors to o

# Of the regression. Below 1, a dimension that only repeats its own prediction dies out.
_LARGEST_COEFFICIENT = 0.9


class StatisticsByDimension(NamedTuple):
    """Sufficient statistics in terms of u and by dimension, which serve for any ω."""

    sizes: Floats  # (K,)
    sums: Floats  # (K, D)
    squares: Floats  # (K, D)

    @classmethod
    def of(
        cls, words: WordParameters, responsibilities: Floats, threads: int
    ) -> "StatisticsByDimension":
        """Sum over the words."""
        n_clusters, simd = len(responsibilities), simd_variant()
        flat = native.sufficient_statistics(*words[:2], responsibilities, simd, threads)
        sums, squares = flat[:-n_clusters].reshape(n_clusters, 2, -1).transpose(1, 0, 2)
        return cls(flat[-n_clusters:], sums, squares).above_rounding(words.means.itemsize)

    def above_rounding(self, item_bytes: int) -> "StatisticsByDimension":
        """Keep float32's rounding from leaving a cluster of like words with no scatter."""
        return self._replace(squares=self.squares * (1 + _ROUNDING * (item_bytes == 4)))

    def scaled(self, weights: Floats) -> SufficientStatistics:
        """Return the statistics in terms of β."""
        squares = (self.squares / weights).sum(axis=1)
        return SufficientStatistics(self.sizes, self.sums / np.sqrt(weights), squares)

    def rows(self, chosen: Ints) -> "StatisticsByDimension":
        """Return the chosen clusters."""
        return StatisticsByDimension(*(part[chosen] for part in self))


@dataclass(frozen=True)
class Mixture(WordPrior):
    """The factors of the clusters and of π, fitted to some words under their responsibilities."""

    words: WordParameters
    weights: Floats
    responsibilities: Floats  # r: (K, V), in the precision of the words
    statistics: StatisticsByDimension
    threads: int
    hyperparameters: Hyperparameters

    @classmethod
    def in_order(
        cls,
        words: WordParameters,
        weights: Floats,
        responsibilities: Floats,
        threads: int,
        hyperparameters: Hyperparameters,
    ) -> "Mixture":
        """Fit all the clusters, in their order."""
        responsibilities = responsibilities.astype(words.means.dtype, copy=False)
        statistics = StatisticsByDimension.of(words, responsibilities, threads)
        return cls(words, weights, responsibilities, statistics, threads, hyperparameters)

    @classmethod
    def fit(
        cls,
        words: WordParameters,
        weights: Floats,
        responsibilities: Floats,
        threads: int,
        hyperparameters: Hyperparameters,
    ) -> "Mixture":
        """Order the clusters by falling size, and leave out those that are all but empty.

        The mixture takes over the array of responsibilities, and may change it.
        """
        responsibilities = np.ascontiguousarray(responsibilities)
        mixture = cls.in_order(words, weights, responsibilities, threads, hyperparameters)
        sizes, responsibilities = mixture.statistics.sizes, mixture.responsibilities
        kept = kept_clusters(sizes)
        if len(kept) == len(sizes):
            return mixture._reordered_in_place(kept)

        def renormalise(at: slice) -> None:
            chunk = responsibilities[kept, at] + _TINY
            responsibilities[: len(kept), at] = chunk / chunk.sum(axis=0)

        for_chunks(renormalise, len(words.means), threads)
        return cls.in_order(words, weights, responsibilities[: len(kept)], threads, hyperparameters)

    @classmethod
    def single(
        cls, words: WordParameters, threads: int, hyperparameters: Hyperparameters
    ) -> "Mixture":
        """Fit one cluster."""
        responsibilities = np.ones((1, len(words.means)))
        return cls.fit(words, _spreads(words, threads), responsibilities, threads, hyperparameters)

    def fitted_to(
        self, words: WordParameters, weights: Floats, responsibilities: Floats
    ) -> "Mixture":
        """Do what `fit` does, under the same hyperparameters."""
        return Mixture.fit(words, weights, responsibilities, self.threads, self.hyperparameters)

    @property
    def n_clusters(self) -> int:
        """K."""
        return len(self.responsibilities)

    @cached_property
    def moments(self) -> WordMoments:
        """The words in terms of β."""
        squares = self.words.squares() @ (1 / self.weights)
        return WordMoments(self.words.means / np.sqrt(self.weights), squares)

    @cached_property
    def _fitted(self) -> tuple[Clusters, Floats]:
        return fit_clusters(self.statistics.scaled(self.weights), self.hyperparameters)

    @property
    def clusters(self) -> Clusters:
        """The factors of μ and σ."""
        return self._fitted[0]

    @property
    def cluster_bounds(self) -> Floats:
        """Each cluster's term of the ELBO."""
        return self._fitted[1]

    @cached_property
    def stick(self) -> Stick:
        """The factors of π."""
        return cluster_stick(self.statistics.sizes, self.hyperparameters.group_alpha)

    @cached_property
    def bound(self) -> float:
        """E[log p(u, clusters, π) - log q(clusters, π)], with the memberships as a factor."""
        shared = _entropy_and_jacobian(self.responsibilities, self.weights, self.threads)
        return float(self.cluster_bounds.sum() + self.stick.bound + shared)

    def moments_of_words(self, rows: slice = slice(None)) -> PriorMoments:
        """Return the means and precisions under the present responsibilities."""
        return self.clusters.moments_of_words(self.responsibilities[:, rows], self.weights)

    def centre_terms(self, priors: PriorMoments) -> CentreTerms:
        """Return what Σ_ik r_ik E[(u_i - centre_k)(u_i - centre_k)'] / σ_k² owes to the centres."""
        clusters = self.clusters
        centres = clusters.centres * np.sqrt(self.weights)
        masses = clusters.precisions * self.statistics.sizes
        scatter = (masses * centres.T) @ centres
        scatter -= (priors.precisions * priors.means).T @ priors.means
        return CentreTerms(centres, scatter, masses @ clusters.centre_variances * self.weights)

    def refit(self, words: WordParameters) -> "Mixture":
        """Update the responsibilities, then the clusters, then ω."""
        responsibilities = self.best_responsibilities(words)
        return self.fitted_to(words, self.weights, responsibilities).reweighted()

    def refit_in_place(self, words: WordParameters) -> "Mixture":
        """Do the same, with the new responsibilities in the place of the old."""
        if self.responsibilities.shape[1] != len(words.means):
            return self.refit(words)
        own = self.stick.log_weights, *words[:2], self.weights, self.threads, self.responsibilities
        responsibilities = self.clusters.responsibilities(*own)
        return self.fitted_to(words, self.weights, responsibilities).reweighted()

    def follow(self, words: WordParameters) -> "Mixture":
        """Update the clusters and ω, keeping the responsibilities."""
        weights = self.weights if words.dims == len(self.weights) else _spreads(words, self.threads)
        return self.fitted_to(words, weights, self.responsibilities.copy()).reweighted()

    def best_responsibilities(self, words: WordParameters, without: int | None = None) -> Floats:
        """Return the responsibilities of these clusters, or of all but one, for any words."""
        kept = np.arange(self.n_clusters) != without
        clusters = Clusters(*(part[kept] for part in self.clusters))
        log_weights = self.stick.log_weights[kept]
        return clusters.responsibilities(log_weights, *words[:2], self.weights, self.threads)

    def with_responsibilities(self, responsibilities: Floats) -> "Mixture":
        """Refit the clusters to other responsibilities for the same words."""
        return self.fitted_to(self.words, self.weights, responsibilities)

    def reassigned(self, n_times: int) -> "Mixture":
        """Alternate between the responsibilities and the clusters."""
        mixture = self
        for _ in range(n_times if self.n_clusters > 1 else 0):
            mixture = mixture.with_responsibilities(mixture.best_responsibilities(self.words))
        return mixture

    def reweighted(self) -> "Mixture":
        """Refit ω, keeping the responsibilities."""
        weights = self.weights
        for _ in range(_WEIGHT_STEPS):
            weights = _better_weights(weights, self.statistics, self.hyperparameters)
        return replace(self, weights=weights)

    def ordered_by_members(self) -> "Mixture":
        """Order the clusters by how many words have each as their likeliest, in place."""
        mixture = self
        for _ in range(_ORDERING_PASSES):
            order = np.argsort(-mixture._members(), kind="stable")
            before, mixture = mixture, mixture._reordered_in_place(order)
            if mixture is before:
                break
        return mixture

    def _members(self) -> Floats:
        clusters, log_weights = self.clusters, self.stick.log_weights

        def members(at: slice) -> Floats:
            chunk = clusters.responsibilities(
                log_weights, *self.words.rows(at)[:2], self.weights, 1
            )
            return np.bincount(chunk.argmax(axis=0), minlength=self.n_clusters).astype(np.float64)

        return sum_chunks(members, len(self.words.means), self.threads)

    def _reordered_in_place(self, order: Ints) -> "Mixture":
        if (np.diff(order) > 0).all():
            return self
        moved = np.flatnonzero(order != np.arange(len(order)))

        def reorder(at: slice) -> None:
            self.responsibilities[moved, at] = self.responsibilities[order[moved], at]

        for_chunks(reorder, len(self.words.means), self.threads)
        return replace(self, statistics=self.statistics.rows(order))


@dataclass(frozen=True)
class FixedMixture(WordPrior):
    """Given clusters and ω, of which a refit changes only the responsibilities."""

    clusters: Clusters
    log_cluster_weights: Floats  # E[log π]
    weights: Floats
    words: WordParameters
    threads: int
    hyperparameters: Hyperparameters

    @cached_property
    def responsibilities(self) -> Floats:
        """The best for the words, shape (K, V)."""
        words = *self.words[:2], self.weights
        return self.clusters.responsibilities(self.log_cluster_weights, *words, self.threads)

    @cached_property
    def bound(self) -> float:
        """E[log p(u)] under the clusters."""
        statistics = StatisticsByDimension.of(self.words, self.responsibilities, self.threads)
        sizes, sums, squares = statistics.scaled(self.weights)
        constants, linear, quadratic = self.clusters.coefficients()
        value = sizes @ (constants + self.log_cluster_weights) + (linear * sums).sum()
        shared = _entropy_and_jacobian(self.responsibilities, self.weights, self.threads)
        return float(value - quadratic @ squares + shared)

    def moments_of_words(self, rows: slice = slice(None)) -> PriorMoments:
        """Return the means and precisions under the best responsibilities."""
        return self.clusters.moments_of_words(self.responsibilities[:, rows], self.weights)

    def refit(self, words: WordParameters) -> "FixedMixture":
        """Assign the words afresh."""
        return replace(self, words=words)


def kept_clusters(sizes: Floats) -> Ints:
    """Return the clusters by falling size, without those that are all but empty."""
    return np.argsort(-sizes, kind="stable")[: max(1, (sizes >= _SMALLEST_CLUSTER).sum())]


def _spreads(words: WordParameters, threads: int) -> Floats:
    """Return the ω that one cluster would give."""

    def moments(at: slice) -> Floats:
        chunk = words.rows(at)
        return np.array([part.sum(0, np.float64) for part in (chunk.means, chunk.squares())])

    centre, squares = sum_chunks(moments, len(words.means), threads) / len(words.means)
    spreads = squares - np.square(centre)
    return spreads / spreads.sum()


def _entropy_and_jacobian(responsibilities: Floats, weights: Floats, threads: int) -> float:
    """Return -Σ r log r, plus the log Jacobian from β to u."""

    def entropy(at: slice) -> Floats:
        chunk = responsibilities[:, at]
        return -(chunk * np.log(chunk + _TINY)).sum(dtype=np.float64)

    n_words = responsibilities.shape[1]
    return sum_chunks(entropy, n_words, threads).item() - 0.5 * n_words * np.log(weights).sum()


def _better_weights(
    weights: Floats, statistics: StatisticsByDimension, hyperparameters: Hyperparameters
) -> Floats:
    """Maximise -Σ_d (N log ω_d + Q_d / ω_d) / 2 over Σω = 1, holding u and √ω ⊙ μ."""
    scaled = statistics.scaled(weights)
    clusters, _ = fit_clusters(scaled, hyperparameters)
    precisions = clusters.precisions
    centre_squares = np.square(clusters.centres) + clusters.centre_variances[:, None]
    # Q / ω: the squares of the words' offsets from their centres, and of the centres.
    squares = (
        precisions @ statistics.squares / weights
        - 2 * precisions @ (clusters.centres * scaled.sums)
        + (hyperparameters.centre_sd**-2 + precisions * scaled.sizes) @ centre_squares
    )
    n_values = round(scaled.sizes.sum()) + len(scaled.sizes)
    multiplier = (squares - n_values).sum()  # Lagrange's, at the present ω
    divisors = np.maximum(n_values + multiplier * weights, n_values / 2)  # far off, it may be < 0
    weights = weights * np.maximum(squares, _LEAST_SQUARES) / divisors
    return weights / weights.sum()


@dataclass(frozen=True)
class RegressionMixture(WordPrior):
    """The mixture with a regression in its mean: β_i ~ Normal(μ_k + α o_i, σ_k).

    o_i predicts word i from its features and from the other words. It is a leave-one-out
    prediction, so the bound is a pseudo-likelihood (Besag 1975), and features that predict nothing
    gain nothing. `mixture` is fitted to the words less their `offsets`, α o in terms of u.
    """

    predict: Predict
    offsets: Floats
    mixture: Mixture

    @classmethod
    def around(cls, predict: Predict, mixture: Mixture) -> "RegressionMixture":
        """Add the regression to a mixture that is fitted to the words themselves."""
        return cls(predict, np.zeros(0), mixture).follow(mixture.words)

    @property
    def weights(self) -> Floats:  # type: ignore[override]
        """ω."""
        return self.mixture.weights

    @property
    def hyperparameters(self) -> Hyperparameters:  # type: ignore[override]
        """Those of the mixture."""
        return self.mixture.hyperparameters

    @property
    def n_clusters(self) -> int:
        """K."""
        return self.mixture.n_clusters

    @property
    def bound(self) -> float:
        """That of the mixture, since a shift has no Jacobian."""
        return self.mixture.bound

    def moments_of_words(self, rows: slice = slice(None)) -> PriorMoments:
        """Return the mixture's, shifted."""
        means, precisions = self.mixture.moments_of_words(rows)
        return PriorMoments(means + self.offsets[rows], precisions)

    def centre_terms(self, priors: PriorMoments) -> CentreTerms:
        """Return the mixture's. The offsets turn with the words."""
        return self.mixture.centre_terms(priors._replace(means=priors.means - self.offsets))

    def refit(self, words: WordParameters) -> "RegressionMixture":
        """Update the regression, and then the mixture."""
        offsets = self._offsets_for(words.means)
        return replace(self, offsets=offsets, mixture=self.mixture.refit(less(words, offsets)))

    def refit_in_place(self, words: WordParameters) -> "RegressionMixture":
        """Do the same in the mixture's arrays."""
        offsets = self._offsets_for(words.means)
        mixture = self.mixture.refit_in_place(less(words, offsets))
        return replace(self, offsets=offsets, mixture=mixture)

    def follow(self, words: WordParameters) -> "RegressionMixture":
        """Update both, keeping the responsibilities."""
        offsets = self._offsets_for(words.means)
        return replace(self, offsets=offsets, mixture=self.mixture.follow(less(words, offsets)))

    def _offsets_for(self, means: Floats) -> Floats:
        if not np.isfinite(means).all():
            return np.zeros_like(means)
        scales = np.sqrt(self.weights) if len(self.weights) == means.shape[1] else np.ones(1)
        vectors = means / scales.astype(means.dtype)
        predictions = self.predict(vectors).astype(means.dtype, copy=False)
        predictions *= (self._coefficient(vectors, predictions) * scales).astype(means.dtype)
        return predictions

    def _coefficient(self, vectors: Floats, predictions: Floats) -> float:
        """Return α, by weighted least squares within the clusters."""
        mixture = self.mixture
        precisions, responsibilities = mixture.clusters.precisions, mixture.responsibilities

        def sums(at: slice) -> Floats:
            both = vectors[at], predictions[at]
            products = [row_products(each, predictions[at]) for each in both]
            return responsibilities[:, at] @ np.column_stack([*products, *both])

        found = sum_chunks(sums, len(vectors), mixture.threads)
        both = np.hsplit(found[:, 2:], 2)
        of_centres = np.column_stack([row_products(each, both[1]) for each in both])
        within = found[:, :2] - of_centres / mixture.statistics.sizes[:, None]
        covariance, variance = precisions @ within
        return float(np.clip(covariance / variance, 0, _LARGEST_COEFFICIENT)) if variance > 0 else 0


def less(words: WordParameters, offsets: Floats) -> WordParameters:
    """Return the words as the mixture sees them."""
    return words._replace(means=words.means - offsets)


def mixture_of(prior: WordPrior) -> Mixture | None:
    """Return the clusters of a prior, if it has any that moves may change."""
    if isinstance(prior, RegressionMixture):
        return prior.mixture
    return prior if isinstance(prior, Mixture) else None


def with_mixture(prior: WordPrior, mixture: Mixture) -> WordPrior:
    """Return the prior with other clusters."""
    return replace(prior, mixture=mixture) if isinstance(prior, RegressionMixture) else mixture
