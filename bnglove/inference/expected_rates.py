"""The Poisson likelihood averaged over Gaussian words, with no sampling.

With u_i ~ Normal(m_i, s_i) and b_i ~ Normal(b_i, t_i), to second order in s,

    log E[rate_ij] = b_i + b_j + (t_i + t_j) / 2 + m_i·m_j + a_i·c_j + c_i·a_j,

where a = m² + s / 2 and c = s / 2. A word's pair with itself has an exact form, for s < 1/2:

    log E[rate_ii] = 2 b_i + 2 t_i + Σ_d m_id² / (1 - 2 s_id) - log(1 - 2 s_id) / 2.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnglove.model.pairs import PairKernel, PairSums, times_counts
from bnglove.model.rows import Product
from bnglove.support.arrays import Floats, Ints
from bnglove.support.native import native

TRUSTED_VARIANCE = 0.15  # past it, the expansion in s fails

_JUDGING_WORDS = 5000


def strengths_of(means: Floats, variances: Floats) -> Floats:
    """Return each dimension's variance between words over its variance within one.

    Only the best known words count: most of a large vocabulary is too rare to show a dimension.
    """
    if len(means) > _JUDGING_WORDS:
        best_known = np.argsort(variances.sum(axis=1), kind="stable")[:_JUDGING_WORDS]
        means, variances = means[best_known], variances[best_known]
    return means.var(axis=0) / variances.mean(axis=0)


class Words(NamedTuple):
    """Independent Gaussians over each word's vector u = √ω ⊙ β and its intercept."""

    means: Floats  # m: (V, D)
    variances: Floats  # s: (V, D)
    intercepts: Floats  # b: (V,)
    intercept_variances: Floats  # t: (V,)

    def rows(self, chosen: Ints) -> "Words":
        """Return the chosen words."""
        return Words(*(part[chosen] for part in self))

    def columns(self, chosen: Ints) -> "Words":
        """Return the chosen dimensions."""
        means, variances = (part.take(chosen, axis=1) for part in self[:2])  # keeps C order
        return self._replace(means=means, variances=variances)

    def offsets(self) -> Floats:
        """Return h = b + t / 2."""
        return self.intercepts + 0.5 * self.intercept_variances

    def pair_factors(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Return h, m, L and R such that log E[rate_ij] = h_i + h_j + m_i·m_j + L_i·R_j."""
        left, right = np.empty((2, len(self.means), 2, self.means.shape[1]))
        right[:, 0] = left[:, 1] = c = 0.5 * self.variances
        left[:, 0] = right[:, 1] = np.square(self.means) + c
        return self.offsets(), self.means, left.reshape(len(c), -1), right.reshape(len(c), -1)

    def own_log_rates(self) -> Floats:
        """Return log E[rate_ii]."""
        slack = 1 - 2 * self.variances
        by_dimension = np.square(self.means) / slack - 0.5 * np.log(slack)
        return 2 * (self.intercepts + self.intercept_variances) + by_dimension.sum(axis=1)

    def log_rates(self, first: Ints, second: Ints) -> Floats:
        """Return log E[rate] of the listed pairs."""
        one, other = self.rows(first), self.rows(second)
        terms = one.variances * (np.square(other.means) + other.variances)
        terms += other.variances * np.square(one.means)
        logs = one.offsets() + other.offsets() + (one.means * other.means + terms / 2).sum(axis=1)
        is_own = first == second
        logs[is_own] = self.rows(first[is_own]).own_log_rates()
        return logs


class Sloped(NamedTuple):
    """The expected log likelihood, with its slopes in the fields of `Words`."""

    value: float
    slopes: Words
    own_rates: Floats  # E[rate_ii]


class Expectation(NamedTuple):
    """The fields of `Sloped`, and the sums over each word's partners behind them."""

    value: float
    slopes: Words
    own_rates: Floats
    rate_totals: Floats  # Σ_{j≠i} E[rate_ij]
    residual_pulls: Floats  # Σ_{j≠i} (X_ij - E[rate_ij]) m_j: (V, D)
    rated: Floats  # Σ_{j≠i} E[rate_ij] (c_j, a_j): (V, 2 D)

    @property
    def pair_information(self) -> Floats:
        """Σ_{j≠i} E[rate_ij] E[u_jd²]: (V, D)."""
        return np.add(*np.hsplit(self.rated, 2))

    def vector_information(self, words: Words) -> Floats:
        """Return the diagonal of the Fisher information about each u."""
        squares = np.square(words.means) + words.variances
        return self.pair_information + 4 * self.own_rates[:, None] * squares

    def intercept_information(self) -> Floats:
        """Return the Fisher information about each b."""
        return self.rate_totals + 4 * self.own_rates


@dataclass(frozen=True)
class Likelihood:
    """Some counts, and how to run the kernel on them."""

    kernel: PairKernel
    dtype: str
    threads: int

    def pair_sums(self, offsets: Floats, shared: Floats, left: Floats, right: Floats) -> PairSums:
        """Run the kernel."""
        return self.kernel.sums(offsets, shared, left, right, self.dtype, self.threads)

    def times_counts(self, block: Floats) -> Floats:
        """Return Σ_{j≠i} X_ij block_j."""
        return times_counts(self.kernel.compiled(self.dtype), block, self.threads)

    def log_ratio_product(self, shares: Floats) -> Product:
        """Return multiplication by 2 log(1 + X_ij / (shares_i shares_j + 1/2)), for j ≠ i."""
        matrix = self.kernel.counts.matrix
        expected = np.repeat(shares, np.diff(matrix.indptr)) * shares[matrix.indices]
        return self.kernel.product_with(2 * np.log1p(matrix.data / (expected + 0.5)), self.threads)

    def expect(self, words: Words) -> Expectation:
        """Return E[log p(X | u, b)]. The value is not finite where a rate overflows."""
        sums = self.pair_sums(*words.pair_factors())
        n_words, width = sums.extra_products.shape
        sloped = self.with_own_pairs(words, sums, np.ones(n_words), np.zeros(width))
        return Expectation(*sloped, sums.rate_totals, sums.shared_gradient, sums.extra_products)

    def with_own_pairs(
        self, words: Words, sums: PairSums, growths: Floats, drifts: Floats
    ) -> Sloped:
        """Complete the kernel's sums. csrc/expected_rates.h defines the last two arguments."""
        means, variances, intercepts, intercept_variances = words
        kernel = self.kernel
        own_value, own_rates, mean_slopes, variance_slopes = native.vector_slopes(
            means,
            variances,
            sums.shared_gradient,
            sums.extra_products,
            growths,
            drifts,
            kernel.diagonal,
            2 * (intercepts + intercept_variances),
            self.threads,
        )
        slopes = Words(
            mean_slopes,
            variance_slopes,
            kernel.margins - sums.rate_totals - 2 * own_rates,
            -0.5 * sums.rate_totals - 2 * own_rates,
        )
        value = sums.value + own_value + kernel.margins @ intercepts - kernel.log_factorials
        return Sloped(float(value), slopes, own_rates)
