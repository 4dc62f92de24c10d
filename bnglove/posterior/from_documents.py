"""Draws of how the vectors would vary between corpora, from the noise that the documents show."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove.counting.folds import N_FOLDS
from bnglove.posterior.document_noise import DocumentNoise
from bnglove.posterior.draws import DRAWS, Generator, Source
from bnglove.posterior.posterior import Posterior


class DocumentSource(Source):
    """Intervals are centred on the estimate, as those of a bootstrap's standard error are."""

    stretch = 5.0  # the damped noise of the rarest words is then a seventh of their length
    pull = 0.0

    def __init__(self, posterior: Posterior, scaling: str, noise: DocumentNoise) -> None:
        super().__init__(posterior, scaling)
        self._posterior, self._noise = posterior, noise
        self._scales = posterior.scales(scaling)
        self._variances = noise.variances() * np.square(self._scales).mean()
        self.metric_sd = noise.metric_sd

    def centres(self, words: Ints) -> Floats:
        """Return the estimates."""
        return self.means[words]

    def variances(self) -> Floats:
        """Return them as measured."""
        return self._variances

    def sampler(self, words: Ints, is_exact: bool) -> Callable[[int, Generator, Generator], Floats]:
        """Weight each fold's moves by a normal number that all the words share."""
        scales = self._scales / self.stretch
        moves = (self._noise.moves_of(words) * scales).transpose(1, 0, 2).reshape(N_FOLDS, -1)
        sds = np.sqrt(self._noise.own_variances[words, None]) * scales

        def draw(n: int, shared: Generator, own: Generator) -> Floats:
            vectors = (shared.standard_normal((n, N_FOLDS)) @ moves).reshape(n, *sds.shape)
            vectors += sds * own.standard_normal(vectors.shape, np.float32)
            return vectors + self.means[words]

        return draw

    def cosine_intervals(self, first: Ints, second: Ints, prob: float) -> tuple[Floats, Floats]:
        """Use the cosine's gradient."""
        cosines = (self.directions[first] * self.directions[second]).sum(axis=1)
        variances = np.square(self.metric_sd * (1 - cosines**2))
        by_fold = np.zeros((len(first), N_FOLDS))
        for own, other in ((first, second), (second, first)):
            across = self.directions[other] - cosines[:, None] * self.directions[own]
            lengths = np.linalg.norm(self.means[own], axis=1, keepdims=True)
            gradients = across * self._scales / np.maximum(lengths, 1e-12)
            by_fold += (
                np.einsum("ibd,id->ib", self._noise.moves[own], gradients)
                * self._noise.steps[own, None]
            )
            variances += self._noise.own_variances[own] * np.square(gradients).sum(axis=1)
        reach = ndtri((1 + prob) / 2) * np.sqrt(variances + np.square(by_fold).sum(axis=1))
        return np.clip(cosines - reach, -1, 1), np.clip(cosines + reach, -1, 1)

    def log_rate_draws(self, first: int, second: int) -> Floats:
        """Use the gradient of b_i + b_j + u_i·u_j, with the folds' moves of the intercepts too."""
        posterior, noise, pair = self._posterior, self._noise, np.sort([first, second])
        weights = posterior.dimension_weights[posterior.live_dims]
        gradients = posterior.mean["word_embedding"][pair[::-1]][:, posterior.live_dims] * weights
        by_fold = np.einsum("ibd,id->b", noise.moves_of(pair), gradients)
        by_fold += noise.intercept_moves[pair].sum(axis=0)
        own = noise.own_variances[pair] @ np.square(gradients).sum(axis=1) * (1 + (first == second))
        centre = posterior.words.log_rates(pair[:1], pair[1:])
        return centre + np.sqrt(by_fold @ by_fold + own) * ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
