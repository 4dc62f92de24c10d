"""The optimiser's state, and the ELBO."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.threads import sum_chunks
from bnglove.vi.likelihood.exact import Expectation
from bnglove.vi.likelihood.sampled import SampledExpectation
from bnglove.vi.mixture.factors import Stick, dimension_stick
from bnglove.vi.words import WordParameters, WordPrior, signal_to_noise

Memory = TypeVar("Memory")


@dataclass(frozen=True)
class State(Generic[Memory]):
    """The words, the prior that is fitted to them, and what a step rule keeps between steps."""

    words: WordParameters
    prior: WordPrior
    elbo: float  # as the step rule last measured it
    memory: Memory

    @property
    def dims(self) -> int:
        """D."""
        return self.words.dims

    @cached_property
    def signal_to_noise(self) -> Floats:
        """By dimension. One is live above 1."""
        return signal_to_noise(self.words.means, self.words.variances)


class Solution(NamedTuple):
    """Words and a prior, with the expected likelihood at those words."""

    words: WordParameters
    prior: WordPrior
    expected: Expectation | SampledExpectation
    sampling_error: float | None = None  # of the likelihood's value, unless that is exact

    def elbo(self) -> float:
        """Return a bound a little below the ELBO in which the memberships are summed out."""
        words = self.words
        total = (
            self.expected.value
            + self.prior.bound
            + self.dimension_stick().bound
            + vector_entropy(words.variances)
            + intercept_bound(words, self.prior)
        )
        return total if math.isfinite(total) else -math.inf

    def dimension_stick(self) -> Stick:
        """Return the factors of ω's breaks, with the dimensions in order of falling weight."""

        def of_words(at: slice) -> Floats:
            squares = self.words.rows(at).squares()
            of_pairs = 0.5 * (squares * self.expected.pair_information[at]).sum(0, np.float64)
            return of_pairs + self.expected.diagonal_rates[at] @ np.square(squares)

        information = sum_chunks(of_words, len(self.words.means), 1)
        order = np.argsort(-self.prior.weights, kind="stable")
        concentration = self.prior.hyperparameters.dimension_alpha
        return dimension_stick(self.prior.weights[order], information[order], concentration)


def vector_entropy(variances: Floats) -> float:
    """Return -E[log q(u)]."""
    logs = sum_chunks(lambda at: np.log(variances[at]).sum(dtype=np.float64), len(variances), 1)
    return 0.5 * (logs.item() + variances.size * math.log(2 * math.pi * math.e))


def intercept_bound(words: WordParameters, prior: WordPrior) -> float:
    """Return E[log p(b) - log q(b)]."""
    sd = prior.hyperparameters.intercept_sd
    ratios = words.intercept_variances / sd**2
    return -0.5 * float((np.square(words.intercepts / sd) + ratios - 1 - np.log(ratios)).sum())
