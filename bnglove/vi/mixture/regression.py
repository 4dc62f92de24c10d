"""The mixture with a regression in its mean: β_i ~ Normal(μ_k + α o_i, σ_k).

o_i predicts word i from its features and from the other words. It is a leave-one-out prediction, so
the bound is a pseudo-likelihood (Besag 1975), and features that predict nothing gain nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.chunks import row_products, sum_chunks
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.vi.mixture.prior import Mixture
from bnglove.vi.words import CentreTerms, PriorMoments, WordParameters, WordPrior

Predict: TypeAlias = Callable[[Floats], Floats]  # from the words' vectors to o

# Below 1, a dimension that only repeats its own prediction dies out.
_LARGEST_COEFFICIENT = 0.9


@dataclass(frozen=True)
class RegressionMixture(WordPrior):
    """`mixture` is fitted to the words less their `offsets`, which are α o in terms of u."""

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
