"""Signed estimates from a weighted regression, with errors by units of evidence.

An estimate is Σ h y over the rows. A block of units adds Σ h e to its error, for residuals e, which
is corrected for the block's leverage. The degrees of freedom come from how evenly the blocks share
the information (Bell and McCaffrey 2002).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit

from bnglove._utils.arrays import Floats, Ints

_FEWEST_FREEDOMS = 1.5  # with fewer degrees, the evidence is that of one or two sources
_MOST_LEVERAGE = 0.9  # so that a block which the regressors single out does not divide by zero
_RANK_TOLERANCE, _ESTIMABLE = 1e-10, 1e-4
# A few units may agree by chance, and seem free of noise. So a standard error is at least this
# share of what it would be if all units were equally noisy.
_LEAST_SD = 0.7


class Regression:
    """How to estimate `combinations` of the coefficients. A partition gives each row's block.

    `squares` holds each block's part in the variance if all are equally noisy, and `left` is 1
    less its leverage. Both have shape (partitions, blocks, estimates).
    """

    def __init__(
        self,
        weights: Floats,
        regressors: Floats,
        combinations: Floats,
        partitions: Sequence[Ints],
        n_blocks: int,
    ) -> None:
        weighted = regressors.T * weights
        gram = weighted @ regressors
        inverse = np.linalg.pinv(gram, _RANK_TOLERANCE, hermitian=True)
        solved = combinations @ inverse
        self.is_estimable = np.abs(solved @ gram - combinations).max(axis=1) < _ESTIMABLE
        self._regressors, self._solver = regressors, inverse @ weighted
        loadings = regressors @ solved.T
        self.signed = weights[:, None] * loadings  # h, of shape (rows, estimates)

        n_rows, n_estimates = loadings.shape
        self._shape = len(partitions), n_blocks, n_estimates
        blocks = np.transpose(partitions) + n_blocks * np.arange(len(partitions))
        sums = (blocks[..., None] * n_estimates + np.arange(n_estimates)).ravel()
        cells = np.tile(self.signed, len(partitions)).ravel()
        starts = np.arange(n_rows + 1) * len(partitions) * n_estimates
        self._summing = sparse.csc_array((cells, sums, starts), (math.prod(self._shape), n_rows))

        squares = np.tile(self.signed * loadings, len(partitions)).ravel()
        totals: Any = np.bincount(sums, squares, math.prod(self._shape))
        self.squares: Floats = totals.reshape(self._shape)
        # The leverage is along h, so it is near 0 for a block on both sides of a comparison.
        moments = self._summing @ regressors
        explained = np.einsum("bj,bj->b", moments @ inverse, moments).reshape(self._shape)
        self.left = 1 - explained / np.where(self.squares > 0, self.squares, np.inf)

    @property
    def freedoms(self) -> Floats:
        """The degrees of freedom, with shape (partitions, estimates)."""
        return _freedoms(self.squares, np.sum(self.left * self.squares, axis=1))

    def estimates(self, table: Floats) -> tuple[Floats, Floats]:
        """Return the values and each block's part in their errors, with the table's columns."""
        sums: Any = self._summing @ (table - self._regressors @ (self._solver @ table))
        scales = np.sqrt(np.maximum(self.left, 1 - _MOST_LEVERAGE))
        return self.signed.T @ table, sums.reshape(*self._shape, -1) / scales[..., None]


@np.errstate(all="ignore")
def _freedoms(variances: Floats, visible: Floats) -> Floats:
    """Return the effective number of blocks, less what the regression uses up."""
    return variances.sum(axis=1) * visible / np.square(variances).sum(axis=1)


class Estimates(NamedTuple):
    """Some estimates. One that the rows cannot give is NaN."""

    values: Floats
    influences: Floats  # (partitions, blocks, estimates)
    variances: Floats  # the same: each block's part in the variance, if all were equally noisy
    visible: Floats  # (partitions, estimates): the part of the variance that the residuals show

    @classmethod
    def of(
        cls,
        scores: Floats,
        weights: Floats,
        regressors: Floats,
        combinations: Floats,
        partitions: Sequence[Ints],
        n_blocks: int,
    ) -> "Estimates":
        """Estimate `combinations` of the coefficients. A partition gives each row's block."""
        regression = Regression(weights, regressors, combinations, partitions, n_blocks)
        values, influences = (each[..., 0] for each in regression.estimates(scores[:, None]))
        squares, left = regression.squares, regression.left
        has_part = squares > _RANK_TOLERANCE * squares.sum(axis=1, keepdims=True)
        products = np.maximum(left, 1 - _MOST_LEVERAGE) * influences**2
        noise = np.sum(products / np.where(has_part, squares, np.inf), axis=1)
        noise /= np.maximum(np.sum(left * has_part, axis=1), 1)
        variances = noise[:, None] * squares
        is_known = regression.is_estimable & (regression.freedoms >= _FEWEST_FREEDOMS).all(axis=0)
        is_known &= (noise > 0).all(axis=0)
        visible = np.sum(left * variances, axis=1)
        return cls(np.where(is_known, values, np.nan), influences, variances, visible)

    def times(self, factors: Any) -> "Estimates":
        """Multiply each estimate by a constant."""
        linear, squared = self[:2], self[2:]
        return Estimates(*(factors * x for x in linear), *(factors**2 * x for x in squared))

    def plus(self, other: "Estimates", factors: Any) -> "Estimates":
        """Add multiples of other estimates from the same blocks."""
        return Estimates(*map(np.add, self, other.times(factors)))

    def less(self, other: "Estimates") -> "Estimates":
        """Subtract far surer estimates from the same blocks. Errors that they share cancel."""
        values, influences = self.values - other.values, self.influences - other.influences
        return self._replace(values=values, influences=influences)

    def numbers(self, prob: float, other_errors: Any = 0, nulls: Any = (0, 0)) -> Floats:
        """Return the values, lows, highs and p-values. The weakest partition decides.

        A p-value is for the nearest value in the range `nulls`.
        """
        gaps = np.abs(self.values - np.clip(self.values, *nulls))
        least = _LEAST_SD**2 * self.variances.sum(axis=1)
        variances = np.maximum(np.square(self.influences).sum(axis=1), least)
        errors = np.sqrt(variances + np.square(other_errors))
        freedoms = _freedoms(self.variances, self.visible)
        with np.errstate(all="ignore"):
            reaches = np.max(stdtrit(freedoms, (1 + prob) / 2) * errors, axis=0)
            p_values = 2 * stdtr(freedoms, -gaps / errors).max(axis=0)
        return np.array([self.values, self.values - reaches, self.values + reaches, p_values])
