"""Everything that the optimiser knows at one moment, and its ELBO."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bnglove.inference.deterministic.mixture import Mixture
from bnglove.inference.deterministic.sticks import Stick, dimension_stick
from bnglove.inference.expected_rates import Expectation, Words, strengths_of
from bnglove.inference.gaussian import Gaussian
from bnglove.model.layout import INTERCEPT_SD, Layout
from bnglove.support.arrays import Floats, Ints


def intercept_bound(means: Floats, variances: Floats) -> float:
    """Return E[log p(b) - log q(b)]."""
    ratios = variances / INTERCEPT_SD**2
    return -0.5 * float((np.square(means / INTERCEPT_SD) + ratios - 1 - np.log(ratios)).sum())


class Evidence(Protocol):
    """What a `Solution` needs of an `Expectation`."""

    @property
    def value(self) -> float:
        """E[log p(X | u, b)]."""

    @property
    def own_rates(self) -> Floats:
        """E[rate_ii]."""

    @property
    def pair_information(self) -> Floats:
        """Σ_{j≠i} E[rate_ij] E[u_jd²]."""


@dataclass(frozen=True)
class Solution:
    """The words, the likelihood at them, and the prior fitted to them."""

    words: Words
    expectation: Evidence
    mixture: Mixture

    @property
    def dims(self) -> int:
        """D."""
        return len(self.mixture.weights)

    @cached_property
    def elbo(self) -> float:
        """A bound a little below the Gaussian's ELBO, in which memberships are summed out."""
        entropy = 0.5 * np.log(2 * math.pi * math.e * self.words.variances).sum()
        intercepts = intercept_bound(self.words.intercepts, self.words.intercept_variances)
        prior = self.mixture.bound() + self._dimension_stick.bound + intercepts
        total = float(self.expectation.value + entropy + prior)
        return total if math.isfinite(total) else -math.inf

    @cached_property
    def strengths(self) -> Floats:
        """Each dimension's variance between words over its variance within one; live above 1."""
        return strengths_of(self.words.means, self.words.variances)

    @cached_property
    def _by_weight(self) -> Ints:
        return np.argsort(-self.mixture.weights, kind="stable")

    @cached_property
    def _dimension_stick(self) -> Stick:
        squares = np.square(self.words.means) + self.words.variances
        information = 0.5 * (squares * self.expectation.pair_information).sum(axis=0)
        information += self.expectation.own_rates @ np.square(squares)
        return dimension_stick(self.mixture.weights[self._by_weight], information[self._by_weight])

    def gaussian(self) -> tuple[Layout, Gaussian]:
        """Return q over θ: dimensions by falling weight, each with a positive skew."""
        words, mixture = self.words, self.mixture.ordered_by_members()
        clusters = mixture.clusters
        order = self._by_weight
        root_weights = np.sqrt(self.mixture.weights[order])
        vectors = words.means[:, order] / root_weights
        centred = vectors - vectors.mean(axis=0)
        signs = np.where(np.einsum("id,id,id->d", centred, centred, centred) < 0, -1, 1)

        centre_sds = np.repeat(np.sqrt(clusters.centre_variances), self.dims)
        vector_sds = np.sqrt(words.variances[:, order]) / root_weights
        parts = {
            "dimension_alpha": self._dimension_stick.concentration,
            "dimension_breaks": self._dimension_stick.breaks,
            "group_alpha": mixture.stick.concentration,
            "group_breaks": mixture.stick.breaks,
            "group_sigma": Gaussian(clusters.log_sigmas, np.sqrt(clusters.log_sigma_variances)),
            "group_word_embedding": Gaussian(clusters.centres[:, order] * signs, centre_sds),
            "word_intercept": Gaussian(words.intercepts, np.sqrt(words.intercept_variances)),
            "word_embedding": Gaussian(vectors * signs, vector_sds),
        }
        layout = Layout(len(vectors), self.dims, len(self.mixture))
        return layout, Gaussian(
            layout.join({name: part.mean for name, part in parts.items()}),
            layout.join({name: part.sd for name, part in parts.items()}),
        )


@dataclass(frozen=True)
class State(Solution):
    """A solution with the slopes that the next step needs."""

    expectation: Expectation
