"""Summaries and draws of a mean-field Gaussian over θ."""

from functools import cached_property

import numpy as np

from bnglove.inference.clusters import Clusters, Points, soft_assign
from bnglove.inference.expected_rates import TRUSTED_VARIANCE, Words, strengths_of
from bnglove.inference.gaussian import Gaussian, expected_log_sigmoid, log_expected_sigmoid
from bnglove.model.layout import Layout, constrain, join_breaks, log_stick
from bnglove.support.arrays import Floats, Ints

SCALINGS = {"raw": 0.0, "inner": 0.5, "weighted": 1.0}  # the power of ω on β
DERIVED = ("dimension", "group", "weighted_word_embedding", "G")


def expected_stick(mean: Floats, sd: Floats) -> Floats:
    """Return the expected weights, given independent normal logits of the breaks."""
    return np.exp(join_breaks(log_expected_sigmoid(mean, sd), log_expected_sigmoid(-mean, sd)))


class Posterior:
    """The Gaussian `q`, read through the model's parameters. Arrays follow the order of θ.

    The first `n_anchors` words fix the origin and the live dimensions. Any later ones were placed
    among them, and must not move them.
    """

    def __init__(self, layout: Layout, q: Gaussian, n_anchors: int | None = None) -> None:
        self.layout = layout
        self.q = q
        self.n_anchors = n_anchors or layout.n_words
        self.mean = layout.split(q.mean)
        self.sd = layout.split(q.sd)

    @cached_property
    def dimension_weights(self) -> Floats:
        """E[ω]."""
        return expected_stick(self.mean["dimension_breaks"], self.sd["dimension_breaks"])

    @cached_property
    def cluster_weights(self) -> Floats:
        """E[π]."""
        return expected_stick(self.mean["group_breaks"], self.sd["group_breaks"])

    @cached_property
    def live_dims(self) -> Ints:
        """The dimensions in which the words' means vary more than each is uncertain."""
        means, sds = (part["word_embedding"][: self.n_anchors] for part in (self.mean, self.sd))
        return np.flatnonzero(strengths_of(means, np.square(sds)) > 1)

    @cached_property
    def words(self) -> Words:
        """The words in terms of u = √E[ω] ⊙ β, over all dimensions."""
        weights = self.dimension_weights
        return Words(
            self.mean["word_embedding"] * np.sqrt(weights),
            # ADVI can leave variances past 1/2, where a word's rate with itself is infinite.
            np.clip(np.square(self.sd["word_embedding"]) * weights, 1e-300, TRUSTED_VARIANCE),
            self.mean["word_intercept"],
            np.square(self.sd["word_intercept"]),
        )

    @cached_property
    def clusters(self) -> Clusters:
        """The factors of μ and σ."""
        return Clusters(
            self.mean["group_word_embedding"],
            np.square(self.sd["group_word_embedding"]).mean(axis=1),
            self.mean["group_sigma"],
            np.square(self.sd["group_sigma"]),
        )

    @cached_property
    def points(self) -> Points:
        """The words in terms of β."""
        means = self.mean["word_embedding"]
        return Points(means, (np.square(means) + np.square(self.sd["word_embedding"])).sum(axis=1))

    @cached_property
    def cluster_probabilities(self) -> Floats:
        """The shares of the fitted words, shape (V, K)."""
        return self.shares_of(self.points).T

    @cached_property
    def cluster_labels(self) -> Ints:
        """Each word's likeliest cluster."""
        return self.cluster_probabilities.argmax(axis=1)

    @cached_property
    def typicality(self) -> Floats:
        """Each word's expected log density in its likeliest cluster."""
        logs = self.clusters.log_densities(self.points)
        return logs[self.cluster_labels, np.arange(self.layout.n_words)]

    @cached_property
    def log_cluster_weights(self) -> Floats:
        """E[log π]."""
        mean, sd = self.mean["group_breaks"], self.sd["group_breaks"]
        return join_breaks(expected_log_sigmoid(mean, sd), expected_log_sigmoid(-mean, sd))

    def shares_of(self, points: Points) -> Floats:
        """Return the softmax over k of E[log π_k + log Normal(β_i | μ_k, σ_k)], shape (K, V)."""
        return soft_assign(self.clusters.log_densities(points) + self.log_cluster_weights[:, None])

    def with_words(self, words: Words, places: Ints) -> Gaussian:
        """Return q over the θ of other words. One with a place among ours keeps our vector."""
        is_known = (places >= 0)[:, None]
        root_weights = np.sqrt(self.dimension_weights)
        joined = []
        for ours, vectors, intercepts in (
            (self.mean, words.means, words.intercepts),
            (self.sd, np.sqrt(words.variances), np.sqrt(words.intercept_variances)),
        ):
            vectors = np.where(is_known, ours["word_embedding"][places], vectors / root_weights)
            parts = {**ours, "word_intercept": intercepts, "word_embedding": vectors}
            joined.append(self.layout.join(parts))
        return Gaussian(*joined)

    def scaled(self, scaling: str) -> Gaussian:
        """Return the means and sds of the words' vectors over the live dimensions, (V, n_dims)."""
        mean = self.mean["word_embedding"][:, self.live_dims]
        sd = self.sd["word_embedding"][:, self.live_dims]
        if scaling != "weighted":
            mean = mean - mean[: self.n_anchors].mean(axis=0)
        scale = self.dimension_weights[self.live_dims] ** SCALINGS[scaling]
        return Gaussian(mean * scale, sd * scale)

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
        return constrain(name, self._unconstrained(name, n, seed))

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
