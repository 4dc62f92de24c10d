"""Draws of vectors to which the priors from spelling or pretrained vectors have added."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import row_products
from bnglove.embedding.geometry import unit_vectors
from bnglove.priors.enrichment import FittedPriors
from bnglove.uncertainty.draws import Generator, Source
from bnglove.vi.mean_field import Posterior

# An addition comes from other words' vectors, which are noisy too. Its variance is this share of
# its square. Chosen on split halves of Wikipedia AA.
_NOISE_OF_ADDITIONS = 0.3
_TINY = 1e-12


class EnrichedSource(Source):
    """Draws of the vectors that `FittedPriors.vectors` gave, around those of another source.

    Besides the corpus's noise, they have that of the additions, and that of each word's conformity,
    which is taken as a Bernoulli variable.
    """

    def __init__(
        self, inner: Source, fitted: FittedPriors, posterior: Posterior, scaling: str, means: Floats
    ) -> None:
        self.means, self.directions, self._inner = means, unit_vectors(means), inner
        self.stretch, self.pull, self._dims = inner.stretch, inner.pull, inner.means.shape[1]
        enrichment, scales, own = (
            fitted.enrichment,
            posterior.scales(scaling),
            means[:, : self._dims],
        )

        squares = np.square(enrichment.additions * scales).mean(axis=1)
        self._addition_variances = _NOISE_OF_ADDITIONS * squares
        self._conformities = conformities = enrichment.conformities
        self._conformity_sds = np.sqrt(conformities * (1 - conformities))
        length = fitted.column_length(posterior, own)
        self._imputation = length * enrichment.imputation / scales[:, None]

        self._own_share = 1 / (1 + enrichment.weight)  # of a typical vector's squared length
        self.metric_sd = inner.metric_sd * self._own_share

    def centres(self, words: Ints) -> Floats:
        """Return the estimates."""
        return self.means[words]

    def variances(self) -> Floats:
        """Return what the same noise of a cosine would take, if it were spread over all columns."""
        return (self._inner.variances() + self._addition_variances) * self._own_share

    def sampler(self, words: Ints, is_exact: bool) -> Callable[[int, Generator, Generator], Floats]:
        """Pass the other source's noise through the additions and the imputation."""
        draw_inner, centres = self._inner.sampler(words, is_exact), self._inner.centres(words)
        addition_sds = np.sqrt(self._addition_variances[words, None]) / self.stretch
        turns = self._turns(words) / self.stretch
        imputed = 1 - self._conformities[words, None]

        def draw(n: int, shared: Generator, own: Generator) -> Floats:
            noise = draw_inner(n, shared, own) - centres
            columns = (imputed * noise).reshape(-1, self._dims) @ self._imputation
            columns = columns.reshape(n, *turns.shape)
            columns += turns * own.standard_normal((n, len(words), 1))
            noise += addition_sds * own.standard_normal(noise.shape, np.float32)
            return np.concatenate([noise, columns], axis=2) + self.means[words]

        return draw

    def cosine_intervals(self, first: Ints, second: Ints, prob: float) -> tuple[Floats, Floats]:
        """Use the cosine's gradient, with each word's noise the same in all its own dimensions."""
        cosines = row_products(self.directions[first], self.directions[second])
        variances, noise = np.square(self.metric_sd * (1 - cosines**2)), self._inner.variances()
        for own, other in ((first, second), (second, first)):
            lengths = np.linalg.norm(self.means[own], axis=1, keepdims=True) + _TINY
            gradients = (self.directions[other] - cosines[:, None] * self.directions[own]) / lengths
            by_own, by_columns = np.hsplit(gradients, [self._dims])
            by_noise = (
                by_own + (1 - self._conformities[own, None]) * by_columns @ self._imputation.T
            )
            variances += noise[own] * row_products(by_noise, by_noise)
            variances += self._addition_variances[own] * row_products(by_own, by_own)
            variances += np.square(row_products(by_columns, self._turns(own)))
        reach = ndtri((1 + prob) / 2) * np.sqrt(variances)
        return np.clip(cosines - reach, -1, 1), np.clip(cosines + reach, -1, 1)

    def log_rate_draws(self, first: int, second: int) -> Floats:
        """Return the other source's, since the rates depend on the model's own vectors."""
        return self._inner.log_rate_draws(first, second)

    def _turns(self, words: Ints) -> Floats:
        """Return the move of the pretrained columns for one sd of each word's conformity."""
        imputed = self._inner.means[words] @ self._imputation
        scales = self._conformity_sds[words] / (self._conformities[words] + _TINY)
        return scales[:, None] * (self.means[words, self._dims :] - imputed)

    def _with_metric_noise(self, vectors: Floats, basis: Floats, rng: Generator) -> Floats:
        own_basis = np.linalg.qr(basis[: self._dims])[0]
        self._inner._with_metric_noise(vectors[..., : self._dims], own_basis, rng)
        return vectors
