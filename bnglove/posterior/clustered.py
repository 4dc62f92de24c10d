"""Signed estimates from a weighted regression of one score, with errors by units of evidence.

An estimate is Σ h y over the rows. A block of units adds Σ h e to its error, for residuals e, which
is corrected for the block's leverage. The degrees of freedom come from how evenly the blocks share
the information (Bell and McCaffrey 2002).
"""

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
        weighted = regressors * weights[:, None]
        gram = weighted.T @ regressors
        inverse = np.linalg.pinv(gram, _RANK_TOLERANCE, hermitian=True)
        coefficients, solved = inverse @ (scores @ weighted), combinations @ inverse
        residuals, loadings = scores - regressors @ coefficients, regressors @ solved.T
        n_rows, n_estimates = loadings.shape
        signed = (weights[:, None] * loadings).ravel()  # h
        table = np.column_stack([residuals, regressors])

        def errors_by(blocks: Ints) -> tuple[Floats, Floats, Floats]:
            rows = (blocks[:, None] * n_estimates + np.arange(n_estimates)).ravel()
            cells, shape = (signed, rows, n_estimates * np.arange(n_rows + 1)), (n_blocks, -1)
            sums = sparse.csc_array(cells, shape=(n_blocks * n_estimates, n_rows)) @ table
            products, moments = sums[:, 0].reshape(shape), sums[:, 1:]
            squares = np.bincount(rows, signed * loadings.ravel(), len(sums)).reshape(shape)
            has_part = squares > _RANK_TOLERANCE * squares.sum(axis=0)
            sizes = np.where(has_part, squares, np.inf)
            # The leverage is along h, so it is near 0 for a block on both sides of a comparison.
            left = 1 - np.einsum("bj,bj->b", moments @ inverse, moments).reshape(shape) / sizes
            noise = np.sum(products**2 / sizes, axis=0) / np.maximum(np.sum(left * has_part, 0), 1)
            influences = products / np.sqrt(np.maximum(left, 1 - _MOST_LEVERAGE))
            return influences, noise * squares, noise * np.sum(left * squares, axis=0)

        parts = map(np.array, zip(*map(errors_by, partitions), strict=True))
        found = cls(combinations @ coefficients, *parts)
        is_known = np.abs(solved @ gram - combinations).max(axis=1) < _ESTIMABLE
        is_known &= (found._freedoms() >= _FEWEST_FREEDOMS).all(axis=0)
        return found._replace(values=np.where(is_known, found.values, np.nan))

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
        errors, freedoms = np.sqrt(variances + np.square(other_errors)), self._freedoms()
        with np.errstate(all="ignore"):
            reaches = np.max(stdtrit(freedoms, (1 + prob) / 2) * errors, axis=0)
            p_values = 2 * stdtr(freedoms, -gaps / errors).max(axis=0)
        return np.array([self.values, self.values - reaches, self.values + reaches, p_values])

    @np.errstate(all="ignore")
    def _freedoms(self) -> Floats:
        """Return the effective number of blocks, less what the regression uses up."""
        return self.variances.sum(axis=1) * self.visible / np.square(self.variances).sum(axis=1)
