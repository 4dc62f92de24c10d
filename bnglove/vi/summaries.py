"""Memberships, scaled vectors and draws of the mean-field Gaussian."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import check_choice, check_integer, check_memory, check_seed
from bnglove._utils.threads import map_chunks, row_products
from bnglove.model.layout import BREAKS, POSITIVE, Layout, log_stick
from bnglove.vi.gaussian import Gaussian
from bnglove.vi.mean_field import MeanField

SCALINGS = {"raw": 0.0, "inner": 0.5, "weighted": 1.0}  # the power of ω on β
DEFAULT_SCALING = "raw"
_DERIVED = ("dimension", "group", "weighted_word_embedding", "G")
_LARGEST_LOGIT = 30  # Stan refuses a start that rounds to a bound


class Posterior(MeanField):
    """Adds what only the summaries and the intervals need.

    `prior_offsets` are what spelling or pretrained vectors added to each word's prior mean.
    """

    def __init__(
        self,
        layout: Layout,
        q: Gaussian,
        n_reference_words: int | None = None,
        prior_offsets: Floats | None = None,
    ) -> None:
        super().__init__(layout, q, n_reference_words)
        self._prior_offsets = prior_offsets

    @cached_property
    def clustered_means(self) -> Floats:
        """The means of β as the clusters see them, shape (V, D)."""
        means, offsets = self.mean["word_embedding"], self._prior_offsets
        return means if offsets is None else means - offsets[: len(means)]

    @cached_property
    def cluster_probabilities(self) -> Floats:
        """The clusters' responsibilities, shape (V, K)."""
        return self._probabilities_of(slice(None))

    @cached_property
    def cluster_labels(self) -> Ints:
        """Each word's likeliest cluster."""
        return self._by_word(lambda probabilities: probabilities.argmax(axis=1))

    @cached_property
    def prior_precisions(self) -> Floats:
        """Each word's E[1 / σ²] under its responsibilities."""
        return self._by_word(lambda probabilities: probabilities @ self.clusters.precisions)

    @cached_property
    def typicality(self) -> Floats:
        """Each word's expected log density in its likeliest cluster."""
        means, sds = self.clustered_means, self.sd["word_embedding"]
        constant, linear, quadratic = (p[self.cluster_labels] for p in self.clusters.coefficients())
        squares = row_products(means, means) + row_products(sds, sds)
        return constant + row_products(linear, means) - quadratic * squares

    def scaled(self, scaling: str) -> Gaussian:
        """Return the means and sds of the words' vectors over the live dimensions, (V, n_dims)."""
        sd = self.sd["word_embedding"][:, self.live_dims]
        return Gaussian(self.scaled_means(scaling), sd * self.scales(scaling))

    def scaled_means(self, scaling: str) -> Floats:
        """Return those means alone."""
        mean = self.mean["word_embedding"].take(self.live_dims, axis=1)
        if scaling != "weighted":
            mean -= mean[: self.n_reference_words].mean(axis=0)
        mean *= self.scales(scaling)
        return mean

    def scales(self, scaling: str) -> Floats:
        """Return the factors that turn β's live dimensions into that scaling."""
        return self.dimension_weights[self.live_dims] ** SCALINGS[scaling]

    def draws(self, name: str, n: int, seed: int) -> Floats:
        """Return `n` draws of θ, a parameter or a derived quantity, all joint for one seed."""
        if name == "theta":
            parts = [self._unconstrained(part, n, seed) for part in self.layout.shapes]
            return np.concatenate([part.reshape(n, -1) for part in parts], axis=1)
        if name in ("dimension", "group"):
            return np.exp(log_stick(self._unconstrained(f"{name}_breaks", n, seed)))
        if name == "weighted_word_embedding":
            return self.draws("dimension", n, seed)[:, None] * self.draws("word_embedding", n, seed)
        if name == "G":
            return self._new_words(n, seed)
        return self.layout.constrain(name, self._unconstrained(name, n, seed))

    def checked_draws(self, name: str, n: int, seed: int) -> Floats:
        """Return `draws` for a user, refusing a wrong name or more than the memory holds."""
        shapes = self.layout.shapes
        check_choice("name", name, ("theta", *shapes, *_DERIVED))
        if name in ("theta", "weighted_word_embedding"):
            size = self.layout.size
        else:
            size = math.prod(shapes.get(name, shapes["group_word_embedding"]))
        check_memory(16 * check_integer("n", n) * size, f"{n:,} draws of {name}", "lower n")
        return self.draws(name, int(n), check_seed(seed))

    def stan_inits(self) -> dict[str, Floats]:
        """Return the constrained parameters at the mean."""
        inits = {}
        for name, values in self.mean.items():
            bound = _LARGEST_LOGIT if name in POSITIVE + BREAKS else np.inf
            inits[name] = self.layout.constrain(name, np.clip(values, -bound, bound))
        return inits

    def of_first_words(self, intercepts: Floats) -> "Posterior":
        """Keep only the first words, with these means and sds of their intercepts, (2, words)."""
        n_words = intercepts.shape[1]
        layout = replace(self.layout, n_words=n_words)
        parts = (
            {**part, "word_intercept": own, "word_embedding": part["word_embedding"][:n_words]}
            for part, own in zip((self.mean, self.sd), intercepts, strict=True)
        )
        return Posterior(layout, Gaussian(*map(layout.join, parts)), None, self._prior_offsets)

    def _probabilities_of(self, rows: slice) -> Floats:
        vectors = self.clustered_means[rows], np.square(self.sd["word_embedding"][rows])
        unit_weights = np.ones(self.layout.dims)  # the vectors are β already
        return self.clusters.responsibilities(self.log_cluster_weights, *vectors, unit_weights, 1).T

    def _by_word(self, summarise: Callable[[Floats], Numbers]) -> Numbers:
        """Summarise the responsibilities without holding all V × K of them."""
        parts = map_chunks(lambda at: summarise(self._probabilities_of(at)), self.layout.n_words, 1)
        return np.concatenate([*parts])

    def _unconstrained(self, name: str, n: int, seed: int) -> Floats:
        # Each parameter has a stream of its own, so drawing one does not need the others.
        rng = np.random.default_rng([seed, list(self.layout.shapes).index(name)])
        values = rng.standard_normal((n, *self.layout.shapes[name]))
        values *= self.sd[name]
        values += self.mean[name]
        return values

    def _new_words(self, n: int, seed: int) -> Floats:
        rng = np.random.default_rng([seed, len(self.layout.shapes)])
        log_weights = log_stick(self._unconstrained("group_breaks", n, seed))
        chosen = np.arange(n), (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
        centres = self.draws("group_word_embedding", n, seed)[chosen]
        sigmas = self.draws("group_sigma", n, seed)[chosen]
        vectors = centres + sigmas[:, None] * rng.standard_normal(centres.shape)
        return self.draws("dimension", n, seed) * vectors
