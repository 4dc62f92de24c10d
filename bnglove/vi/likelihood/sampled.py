"""The expected log likelihood, with the rates of the pairs that have no count sampled.

The variances' term in a log rate, a_i·c_j + c_i·a_j, triples the width of the sums. The narrow
estimate takes each word's s as a multiple z_i of the partners' mean s, which leaves two features:

    l_i = (h_i, 1, m_i, A_i, z_i / 2),    r_j = (1, h_j, m_j, z_j / 2, A_j),    A = a·mean(s)
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, padded_zeros
from bnglove._utils.native import native
from bnglove._utils.threads import for_chunks, map_chunks, row_products, sum_chunks
from bnglove.backends.rows import Factors, RowSums, Tiling, sum_rows
from bnglove.counting.packed_rows import PackedRows
from bnglove.vi.likelihood import Likelihood
from bnglove.vi.words import WordParameters

_MEANS = 2  # where they start in r
_TILES_FOR_THE_ERROR = 150  # at most, evenly spaced by frequency


class PartnerMoments(NamedTuple):
    """The mean m² and s of a word that is drawn as a partner, each of shape (D,)."""

    squared_means: Floats
    variances: Floats


class NarrowEstimate(NamedTuple):
    """What a sweep needs of the likelihood."""

    value: float
    diagonal_rates: Floats
    rate_totals: Floats
    rate_spreads: Floats  # Σ_j rate_ij z_j / 2
    sums: RowSums  # of the narrow r
    partner: PartnerMoments

    def of_means(self, rows: slice) -> tuple[Floats, Floats]:
        """Return Σ_j rate_ij m_j and Σ_j X_ij m_j."""
        at = rows, slice(_MEANS, _MEANS + len(self.partner.variances))
        return self.sums.rate_weighted[at].copy(), self.sums.count_weighted[at].copy()


class SampledExpectation(NamedTuple):
    """The fields of the exact `Expectation` that the ELBO needs."""

    value: float
    diagonal_rates: Floats
    rate_totals: Floats
    pair_information: Floats


def narrow_mirror(dims: int) -> Ints:
    """Return where each feature of the narrow l stands in r."""
    end = _MEANS + dims
    return np.r_[1, 0, _MEANS:end, end + 1, end]


def _some_tiles(tiling: Tiling) -> Tiling:
    spans = tiling.spans[np.argsort(tiling.spans[:, 0])]
    return tiling._replace(spans=spans[:: 1 + len(spans) // _TILES_FOR_THE_ERROR])


class SampledLikelihood(Likelihood):
    """One estimate takes time in the non-zero cells times D."""

    def narrow_estimate(self, words: WordParameters, tiling: Tiling) -> NarrowEstimate:
        """Estimate with sums of width D + 4."""
        partner, end = self._partner_moments(words), _MEANS + words.dims
        sums = self.backend.row_sums(self._narrow_factors(words, partner), tiling)
        spreads = sums.rate_weighted[:, end].astype(np.float64)
        return NarrowEstimate(*self._evaluate(words, sums), spreads, sums, partner)

    def information(self, words: WordParameters, tiling: Tiling) -> SampledExpectation:
        """Sum the partners' E[u²] under the narrow rates, by the sample alone. It has no value."""
        factors = self._narrow_factors(words, self._partner_moments(words), with_squares=True)
        sums, start = self._by_sample_alone(factors, tiling), len(factors.mirror)
        del factors
        totals, information = sums[:, 0].astype(np.float64), sums[:, start:].copy()
        return SampledExpectation(math.nan, self._own_terms(words)[1], totals, information)

    def narrow_value(self, words: WordParameters, tiling: Tiling) -> tuple[float, Floats, Floats]:
        """Return the value, the diagonal rates and the rate totals."""
        factors = self._narrow_factors(words, self._partner_moments(words))
        return self._evaluate(words, self.backend.row_sums(factors._replace(rate_width=1), tiling))

    def unbiased(
        self, words: WordParameters, totals: Floats, tilings: Sequence[Tiling]
    ) -> tuple[Floats, float]:
        """Return what the narrow rate `totals` lack, and the standard error of the value with it.

        The two kinds of rate are so alike that a small sample tells their difference. `tilings` are
        two such, and then one like that of the totals. The error comes from how far two estimates
        differ in some of the tiles, which are independent.
        """
        small, again = tilings[0], [_some_tiles(tiling) for tiling in tilings[1:]]
        full = self._full_factors(words)
        lacking, repeated = (self._by_sample_alone(full, each)[:, 0] for each in (small, again[0]))
        del full
        narrow = self._narrow_factors(words, self._partner_moments(words))
        narrow = narrow._replace(rate_width=1, count_width=0)
        lacking -= self._by_sample_alone(narrow, small)[:, 0]
        repeated -= self._by_sample_alone(narrow, again[0])[:, 0]
        repeated += self.backend.row_sums(narrow, again[1]).rate_weighted[:, 0]

        differences = (totals + lacking - repeated)[small.rows] / 2
        by_tile = [differences[begin:end].sum() for begin, end in again[1].spans[:, :2]]
        return lacking, math.sqrt(np.square(by_tile).mean() * len(small.spans) / 2)

    def guess(self, words: WordParameters) -> SampledExpectation:
        """Return the information as if the rates were the counts, and no value, at once."""
        margins = self.kernel.margins.astype(self.dtype)
        information = np.outer(margins, sum(self._partner_moments(words)))
        return SampledExpectation(math.nan, np.zeros_like(margins), margins, information)

    def value_without_partners(
        self, intercepts: Floats, lengths: Floats, diagonal_rates: Floats
    ) -> float:
        """Return the terms that need no sum over partners, given each word's E|u|²."""
        kernel = self.kernel
        terms = kernel.diagonal * lengths + kernel.margins * intercepts - diagonal_rates
        return float(terms.sum() - kernel.log_factorials)

    def _started_factors(self, words: WordParameters, width: int) -> Floats:
        """Return padded rows that begin with 1, h and m."""
        right, offsets = padded_zeros(self.n_words, width, self.dtype), words.offsets()

        def fill(at: slice) -> None:
            right[at, 0], right[at, 1] = 1, offsets[at]
            right[at, _MEANS : _MEANS + words.dims] = words.means[at]

        for_chunks(fill, self.n_words, self.threads)
        return right

    def _by_sample_alone(self, factors: Factors, tiling: Tiling) -> Floats:
        """Return the rate-weighted sums as if no pair had a count, which reads none of them."""
        starts, spare = np.zeros((self.n_words + 1, 2), np.int64), np.zeros(native.CELLS_A_BATCH)
        no_counts = PackedRows(0, self.n_words, starts, np.empty(0, np.uint16), spare)
        sums = sum_rows(no_counts, factors._replace(count_width=0), tiling, self.threads)
        return sums.rate_weighted

    def _full_factors(self, words: WordParameters) -> Factors:
        """Return r = (1, h, m, c, a), for the rate totals alone."""
        dims, end = words.dims, _MEANS + words.dims
        right = self._started_factors(words, end + 2 * dims)

        def fill(at: slice) -> None:
            right[at, end : end + dims] = c = 0.5 * words.variances[at]
            right[at, end + dims : end + 2 * dims] = np.square(words.means[at]) + c

        for_chunks(fill, self.n_words, self.threads)
        mirror = np.r_[1, 0, _MEANS:end, end + dims : end + 2 * dims, end : end + dims]
        return Factors(right, mirror, 1, 0)

    def _narrow_factors(
        self, words: WordParameters, partner: PartnerMoments, with_squares: bool = False
    ) -> Factors:
        dims, end = words.dims, _MEANS + words.dims
        width = end + 2 + dims * with_squares
        right, weights = self._started_factors(words, width), sum(partner)
        to_half_z = weights / (2 * partner.variances @ weights)  # so that z keeps the total rate

        def fill(at: slice) -> None:
            squared_means, variances = np.square(words.means[at]), words.variances[at]
            right[at, end] = variances @ to_half_z
            right[at, end + 1] = squared_means @ partner.variances
            right[at, end + 1] += variances @ partner.variances / 2
            if with_squares:
                right[at, end + 2 : width] = squared_means + variances

        for_chunks(fill, self.n_words, self.threads)
        return Factors(right, narrow_mirror(dims), width if with_squares else end + 1, end)

    def _partner_moments(self, words: WordParameters) -> PartnerMoments:
        probabilities = self.partner_probabilities.astype(self.dtype)

        def moments(at: slice) -> Floats:
            parts = np.square(words.means[at]), words.variances[at]
            return np.array([probabilities[at] @ part for part in parts])

        return PartnerMoments(*sum_chunks(moments, self.n_words, self.threads).astype(self.dtype))

    def _evaluate(self, words: WordParameters, sums: RowSums) -> tuple[float, Floats, Floats]:
        """Return the value, the diagonal rates and the rate totals."""

        def products(at: slice) -> Floats:
            return row_products(words.means[at], sums.count_weighted[at, _MEANS:]).sum(dtype="f8")

        value, diagonal_rates = self._own_terms(words)
        totals = sums.rate_weighted[:, 0].astype(np.float64)
        of_pairs = sum_chunks(products, self.n_words, self.threads).item() - totals.sum()
        return value + of_pairs / 2, diagonal_rates, totals  # rows meet each pair twice

    def _own_terms(self, words: WordParameters) -> tuple[float, Floats]:
        """Return `value_without_partners` and the diagonal rates."""

        def by_word(at: slice) -> Floats:
            chunk = words.rows(at)
            lengths = row_products(chunk.means, chunk.means) + chunk.variances.sum(axis=1)
            return np.array([lengths, np.exp(chunk.diagonal_log_rates())])

        lengths, diagonal_rates = np.hstack([*map_chunks(by_word, self.n_words, self.threads)])
        return self.value_without_partners(
            words.intercepts, lengths, diagonal_rates
        ), diagonal_rates
