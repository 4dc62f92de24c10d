"""Summaries and draws of a mean-field Gaussian over θ."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from bnglove.inference.gaussian import Gaussian
from bnglove.model.layout import Layout, constrain, join_breaks, log_sigmoid, log_stick
from bnglove.support.arrays import Floats, Ints

SCALINGS = ("raw", "inner", "weighted")
DERIVED = ("dimension", "group", "weighted_word_embedding", "G")

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


def expected_log_sigmoid(mean: Floats, sd: Floats) -> Floats:
    """Return E[log sigmoid(x)] for normal x, by Gauss-Hermite quadrature."""
    return log_sigmoid(mean[:, None] + sd[:, None] * _NODES) @ _NODE_WEIGHTS


def expected_stick(mean: Floats, sd: Floats) -> Floats:
    """Return the expected weights, given independent normal logits of the breaks."""
    logits = mean[:, None] + sd[:, None] * _NODES
    log_taken, log_left = (
        np.logaddexp.reduce(log_sigmoid(sign * logits) + np.log(_NODE_WEIGHTS), axis=1)
        for sign in (1, -1)
    )
    return np.exp(join_breaks(log_taken, log_left))


class Posterior:
    """The Gaussian `q`, read through the model's parameters. Arrays follow the order of θ."""

    def __init__(self, layout: Layout, q: Gaussian) -> None:
        self.layout = layout
        self.q = q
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
        signal = self.mean["word_embedding"].var(axis=0)
        return np.flatnonzero(signal > np.square(self.sd["word_embedding"]).mean(axis=0))

    @cached_property
    def cluster_probabilities(self) -> Floats:
        """The softmax over k of E[log π_k + log Normal(β_i | μ_k, σ_k)], shape (V, K)."""
        mean, sd = self.mean, self.sd
        origin = mean["word_embedding"].mean(axis=0)
        words, centres = mean["word_embedding"] - origin, mean["group_word_embedding"] - origin
        distances = (
            (words**2 + sd["word_embedding"] ** 2).sum(axis=1, keepdims=True)
            - 2 * words @ centres.T
            + (centres**2 + sd["group_word_embedding"] ** 2).sum(axis=1)
        )
        log_weights = join_breaks(
            expected_log_sigmoid(mean["group_breaks"], sd["group_breaks"]),
            expected_log_sigmoid(-mean["group_breaks"], sd["group_breaks"]),
        )
        log_precisions = np.minimum(2 * (sd["group_sigma"] ** 2 - mean["group_sigma"]), 600)
        levels = log_weights - self.layout.dims * mean["group_sigma"]
        return softmax(levels - 0.5 * np.exp(log_precisions) * distances, axis=1)

    def scaled(self, scaling: str) -> Gaussian:
        """Return the means and sds of the words' vectors over the live dimensions, (V, n_dims)."""
        mean = self.mean["word_embedding"][:, self.live_dims]
        sd = self.sd["word_embedding"][:, self.live_dims]
        if scaling != "weighted":
            mean = mean - mean.mean(axis=0)
        power = {"raw": 0, "inner": 0.5, "weighted": 1}[scaling]
        scale = self.dimension_weights[self.live_dims] ** power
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
