"""The expected likelihood near some words, at a third of the cost.

Two thirds of the kernel's width go to the variances' term, a_i·c_j + c_i·a_j, which is small. Here
each word's partners keep the mean c and a that they had at the start, C_i and A_i, so the term is
part of the word's offset:

    log rate_ij = g_i + g_j + m_i·m_j,    g_i = h_i + a_i·C_i + c_i·A_i - constant

That is linear in a and in c. In each dimension the true sum over pairs is nearer their product,
T (1 + x) (1 + y), where x and y are the relative changes in the two linear sums. So T x y is added.
"""

import numpy as np

from bnglove.inference.expected_rates import Expectation, Likelihood, Sloped, Words
from bnglove.support.arrays import Floats
from bnglove.support.native import native

_TINY = 1e-30


class StandIn:
    """Is close to `likelihood` in its curvature at `words`, but not in its value or slopes."""

    def __init__(self, likelihood: Likelihood, words: Words, expectation: Expectation) -> None:
        self._likelihood = likelihood
        self._rated = expectation.rated
        self._totals = expectation.rate_totals + _TINY
        by_word, by_column = self._variance_terms(words)
        self._constant = 0.5 * by_word.sum() / self._totals.sum()
        self._column_totals = by_column + _TINY  # T, twice over

    def __call__(self, words: Words) -> Sloped:
        """Evaluate at other words."""
        by_word, by_column = self._variance_terms(words)
        offsets = words.offsets() + by_word / self._totals - self._constant
        nothing = np.empty((len(offsets), 0))
        sums = self._likelihood.pair_sums(offsets, words.means, nothing, nothing)

        dims = words.means.shape[1]
        x, y = (by_column / self._column_totals - 1).reshape(2, dims)
        value = sums.value - self._column_totals[:dims] @ (x * y)
        return self._likelihood.with_own_pairs(
            words,
            sums._replace(value=value, extra_products=self._rated),
            growths=sums.rate_totals / self._totals,
            drifts=np.concatenate([y, x]),
        )

    def _variance_terms(self, words: Words) -> tuple[Floats, Floats]:
        threads = self._likelihood.threads
        return native.variance_terms(words.means, words.variances, self._rated, threads)
