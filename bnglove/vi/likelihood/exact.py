"""The expected log likelihood and its gradient over every pair of words, and its surrogate."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.native import native
from bnglove.model.pairs import PairSums
from bnglove.vi.likelihood import Likelihood
from bnglove.vi.words import WordParameters

_TINY = 1e-30  # a word may have no rate at all


class ValueAndGradient(NamedTuple):
    """The expected log likelihood, with its gradient in the shape of the words."""

    value: float
    gradient: WordParameters
    diagonal_rates: Floats  # E[rate_ii]


class Expectation(NamedTuple):
    """The fields of `ValueAndGradient`, and the sums over each word's partners behind them."""

    value: float
    gradient: WordParameters
    diagonal_rates: Floats
    rate_totals: Floats  # Σ_{j≠i} E[rate_ij]
    residual_sums: Floats  # Σ_{j≠i} (X_ij - E[rate_ij]) m_j: (V, D)
    rate_weighted: Floats  # Σ_{j≠i} E[rate_ij] (c_j, a_j): (V, 2 D)

    @property
    def pair_information(self) -> Floats:
        """Σ_{j≠i} E[rate_ij] E[u_jd²], shape (V, D)."""
        return np.add(*np.hsplit(self.rate_weighted, 2))

    def vector_information(self, words: WordParameters) -> Floats:
        """Return the diagonal of the Fisher information about each u."""
        return self.pair_information + 4 * self.diagonal_rates[:, None] * words.squares()

    def intercept_information(self) -> Floats:
        """Return the Fisher information about each b."""
        return self.rate_totals + 4 * self.diagonal_rates


class ExactLikelihood(Likelihood):
    """One evaluation takes time in V² D."""

    def pair_sums(self, offsets: Floats, shared: Floats, left: Floats, right: Floats) -> PairSums:
        """Sum over the pairs of different words."""
        return self.backend.pair_sums(offsets, shared, left, right, self.dtype)

    def expect(self, words: WordParameters) -> Expectation:
        """Return E[log p(X | u, b)]. The value is not finite where a rate overflows."""
        sums = self.pair_sums(*words.pair_factors())
        whole = self.with_diagonal(words, sums, np.ones(self.n_words), np.zeros(2 * words.dims))
        return Expectation(*whole, sums.rate_totals, sums.shared_gradient, sums.extra_products)

    def with_diagonal(
        self, words: WordParameters, sums: PairSums, word_factors: Floats, column_terms: Floats
    ) -> ValueAndGradient:
        """Complete the sums over pairs. csrc/vi/expected_likelihood.h defines the last two."""
        kernel = self.kernel
        diagonal_value, diagonal_rates, by_means, by_variances = native.vector_gradients(
            words.means,
            words.variances,
            sums.shared_gradient,
            sums.extra_products,
            word_factors,
            column_terms,
            kernel.diagonal,
            2 * (words.intercepts + words.intercept_variances),
            self.threads,
        )
        gradient = WordParameters(
            by_means,
            by_variances,
            kernel.margins - sums.rate_totals - 2 * diagonal_rates,
            -0.5 * sums.rate_totals - 2 * diagonal_rates,
        )
        value = sums.value + diagonal_value + kernel.margins @ words.intercepts
        return ValueAndGradient(float(value - kernel.log_factorials), gradient, diagonal_rates)


class Surrogate:
    """Has about the curvature of `likelihood` at `words`, at a third of the cost.

    Two thirds of the kernel's width go to the variances' term, a_i·c_j + c_i·a_j, which is small.
    Here each word's partners keep the mean c and a that they had at the start, C_i and A_i, so the
    term is part of the word's offset:

        log rate_ij = g_i + g_j + m_i·m_j,    g_i = h_i + a_i·C_i + c_i·A_i - constant

    That is linear in a and in c. In each dimension the true sum over pairs is nearer their product,
    T (1 + x) (1 + y), where x and y are the relative changes in the two linear sums. So T x y is
    added. Neither the value nor the gradient is the true one.
    """

    def __init__(
        self, likelihood: ExactLikelihood, words: WordParameters, expectation: Expectation
    ) -> None:
        self._likelihood = likelihood
        self._rate_weighted = expectation.rate_weighted
        self._totals = expectation.rate_totals + _TINY
        by_word, by_column = self._variance_terms(words)
        self._constant = 0.5 * by_word.sum() / self._totals.sum()
        self._column_totals = by_column + _TINY  # T, twice over

    def __call__(self, words: WordParameters) -> ValueAndGradient:
        """Evaluate at other words."""
        by_word, by_column = self._variance_terms(words)
        offsets = words.offsets() + by_word / self._totals - self._constant
        nothing = np.empty((len(offsets), 0))
        sums = self._likelihood.pair_sums(offsets, words.means, nothing, nothing)

        x, y = (by_column / self._column_totals - 1).reshape(2, words.dims)
        value = sums.value - self._column_totals[: words.dims] @ (x * y)
        return self._likelihood.with_diagonal(
            words,
            sums._replace(value=value, extra_products=self._rate_weighted),
            word_factors=sums.rate_totals / self._totals,
            column_terms=np.concatenate([y, x]),
        )

    def _variance_terms(self, words: WordParameters) -> tuple[Floats, Floats]:
        threads = self._likelihood.threads
        return native.variance_terms(words.means, words.variances, self._rate_weighted, threads)
