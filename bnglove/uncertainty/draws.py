"""The one source of draws behind every interval of words.

A source draws the vectors with their noise divided by `stretch`. A statistic is worked out on those
draws, and its deviations are multiplied by `stretch` again. This is the numerical delta method
(Hong and Li 2018). At full size, noise that is added to estimates which are already noisy would
pull every cosine toward zero.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import row_products
from bnglove.embedding.geometry import unit_vectors
from bnglove.uncertainty.neighbourhoods import Neighbourhoods
from bnglove.vi.mean_field import Posterior

DRAWS = 4000  # which puts the ends of a 90% interval within about 0.03 sd

_DRAWS_FOR_A_BLUR = 200
_TINY = 1e-12
_NUMBERS_AT_A_TIME = 2**21

Generator = np.random.Generator


def shared_generator(seed: int) -> Generator:
    """Return the stream of the noise that all words share, which starts with the folds' weights."""
    return np.random.default_rng([seed, 0])


def central(draws: Floats, prob: float) -> Floats:
    """Return the ends of the central interval along the first axis."""
    return np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=0)


def cosines_with_first(vectors: Floats) -> Floats:
    """Return the cosines of the first vector with the others, along the last two axes."""
    lengths = np.sqrt(np.einsum("...wd,...wd->...w", vectors, vectors))
    products = np.einsum("...d,...wd->...w", vectors[..., 0, :], vectors[..., 1:, :])
    return products / (lengths[..., :1] * lengths[..., 1:])


def centroid(vectors: Floats) -> Floats:
    """Return the mean direction of vectors, along the last axis but one."""
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).mean(axis=-2)


class Source(ABC):
    """Joint draws of the words' vectors, in one scaling.

    Attributes
    ----------
    means : ndarray, shape (V, n_dims)
    stretch : float
    pull : float
        The part of the draws' own shift of a statistic that its interval keeps.
    metric_sd : float
        The sd of the cosine of two orthogonal words, from a stretch that all words share.
    """

    stretch: float
    pull: float
    metric_sd: float

    def __init__(self, posterior: Posterior, scaling: str) -> None:
        self.means = posterior.scaled_means(scaling)

    @cached_property
    def directions(self) -> Floats:
        """The means, scaled to length 1."""
        return unit_vectors(self.means)

    @abstractmethod
    def centres(self, words: Ints) -> Floats:
        """Return the mean of these words' draws."""

    @abstractmethod
    def sampler(self, words: Ints, is_exact: bool) -> Callable[[int, Generator, Generator], Floats]:
        """Return a function that draws n times with damped noise, before the metric's.

        It takes n, a generator for the noise that all words share, and one for each word's own.
        Without `is_exact`, a source may take a short cut that suits many words.
        """

    @abstractmethod
    def variances(self) -> Floats:
        """Return each word's variance, averaged over its coordinates."""

    @abstractmethod
    def cosine_intervals(self, first: Ints, second: Ints, prob: float) -> tuple[Floats, Floats]:
        """Return nearly the intervals that draws would give, for many pairs at once."""

    @abstractmethod
    def log_rate_draws(self, first: int, second: int) -> Floats:
        """Draw the log of one pair's expected count."""

    def damped(
        self, words: Ints, n: int, rng: Generator, is_exact: bool = True
    ) -> Iterator[Floats]:
        """Yield draws of distinct words in pieces, each of shape (draws, words, n_dims)."""
        centres, draw = self.centres(words), self.sampler(words, is_exact)
        basis = np.linalg.qr(centres.T)[0]  # the metric's noise matters only in their span
        step = max(1, _NUMBERS_AT_A_TIME // centres.size)
        for start in range(0, n, step):
            yield self._with_metric_noise(draw(min(step, n - start), rng, rng), basis, rng)

    def damped_part(self, words: Ints, n: int, seed: int, part: int) -> Floats:
        """Draw one part of a long list of words. Parts that have one seed are joint."""
        shared, own = shared_generator(seed), np.random.default_rng([seed, 1, part])
        vectors = self.sampler(words, is_exact=False)(n, shared, own)
        return self._with_metric_noise(vectors, np.eye(vectors.shape[2]), shared)

    def vector_draws(self, words: Ints, n: int, rng: Generator) -> Floats:
        """Return draws whose noise has its full size."""
        centres, draws = self.centres(words), np.concatenate(list(self.damped(words, n, rng)))
        draws -= centres
        draws *= self.stretch
        draws += self.means[words]
        return draws

    def statistic_draws(
        self,
        statistic: Callable[[Floats], Floats],
        words: Ints,
        n: int,
        rng: Generator,
        is_exact: bool = True,
    ) -> tuple[Floats, Floats]:
        """Return the value and n calibrated draws of a function of (draws, words, n_dims)."""
        value = statistic(self.means[None, words])[0]
        draws = np.concatenate(list(map(statistic, self.damped(words, n, rng, is_exact))))
        return value, self.widened(draws, np.median(draws, axis=0), value)

    def widened(self, draws: Floats, medians: Floats, value: Floats) -> Floats:
        """Undo the damping of a statistic's draws."""
        return value + self.pull * (medians - value) + self.stretch * (draws - medians)

    def cosine_draws(self, first: int, second: int) -> Floats:
        """Draw the cosine of two words."""
        if first == second:
            return np.ones(1)
        words = np.sort([first, second])
        _, draws = self.statistic_draws(
            cosines_with_first, words, DRAWS, np.random.default_rng(words)
        )
        return np.clip(draws[:, 0], -1, 1)

    @cached_property
    def blurs(self) -> Floats:
        """What each word's noise adds to the variance of a small cosine."""
        return self.variances() / (row_products(self.means, self.means) + _TINY)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        """The search for nearest words."""
        return Neighbourhoods(self.directions, self.blurs, self.metric_sd)

    def query_of(self, seeds: Ints) -> tuple[Floats, float]:
        """Return the mean direction of some words, and its blur."""
        direction = unit_vectors(self.directions[seeds].mean(axis=0))
        if len(seeds) == 1:
            return direction, float(self.blurs[seeds[0]])
        rng = np.random.default_rng(seeds)
        draws = unit_vectors(centroid(self.sampler(seeds, False)(_DRAWS_FOR_A_BLUR, rng, rng)))
        return direction, self.stretch**2 * float(draws.var(axis=0).mean())

    def _with_metric_noise(self, vectors: Floats, basis: Floats, rng: Generator) -> Floats:
        rank = basis.shape[1]
        halves = rng.standard_normal((len(vectors), rank, rank))
        halves *= self.metric_sd / self.stretch / np.sqrt(8)
        vectors += vectors @ basis @ (halves + halves.transpose(0, 2, 1)) @ basis.T
        return vectors
