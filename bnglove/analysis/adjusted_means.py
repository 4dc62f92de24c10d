"""One word's documents, and its adjusted mean in each group of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.concordance import Uses
from bnglove.analysis.design import Blocking
from bnglove.analysis.word_regressions import MOST_USES, Study

_RANK_TOLERANCE = 1e-6
_ONE_SOURCE = 1.5  # effective blocks; with no more, the error cannot be estimated


class Means(NamedTuple):
    """Estimates for some groups, and each block's part in their errors."""

    values: Floats  # (groups, columns)
    influences: Floats  # (groups, blocks, columns)
    n_effective: Floats  # (groups,): the effective number of blocks

    def reaches(self, errors: Floats, prob: float) -> Floats:
        """Return the half-widths of intervals, from standard errors with a row for each group."""
        quantiles = stdtrit(np.maximum(self.n_effective - 1, 1), (1 + prob) / 2)[:, None]
        return np.where(self.n_effective[:, None] > _ONE_SOURCE, quantiles * errors, np.inf)


def effective_number(units: Ints, weights: Floats) -> float:
    """Return how many equal units these are worth (Kish 1965). The weights add up to 1."""
    shares = np.bincount(np.unique(units, return_inverse=True)[1], weights)
    return float(1 / np.square(shares).sum())


@dataclass(frozen=True)
class Usage:
    """The documents that use a word. Their mean contexts are free of the common shift.

    Where units cross, errors come from the blocking that leaves the word the fewest.
    """

    study: Study
    uses: Uses
    documents: Ints
    weights: Floats
    contexts: Floats
    blocking: Blocking

    @classmethod
    def of(cls, study: Study, uses: Uses) -> "Usage":
        """Gather a word's documents."""
        uses = uses.at_most(MOST_USES)
        documents, weights, contexts = study.document_means(uses)
        contrasts = study.design.coding[study.design.levels[documents]]
        shift = study.shifts[0]  # they differ only in their errors
        own = shift.shares_in(study.regressions([uses])[0]) * shift.coefficients
        contexts = contexts - (contrasts - weights @ contrasts) @ own
        blocking = min(
            study.design.blockings,
            key=lambda each: effective_number(each.units[documents], weights),
        )
        return cls(study, uses, documents, weights, contexts, blocking)

    @cached_property
    def levels(self) -> Ints:
        """Each document's level."""
        return self.study.design.levels[self.documents]

    @cached_property
    def blocks(self) -> Ints:
        """Each document's block."""
        return self.blocking.blocks[self.documents]

    @cached_property
    def units(self) -> Ints:
        """Each document's unit, numbered among those that use the word."""
        return np.unique(self.blocking.units[self.documents], return_inverse=True)[1]

    @property
    def n_effective(self) -> float:
        """The effective number of units."""
        return effective_number(self.units, self.weights)

    def by_level(self, values: Floats) -> Floats:
        """Return the sum of the documents' values at each level."""
        return np.bincount(self.levels, values, len(self.study.design.labels)).astype(float)

    def by_block(self, weights: Floats, table: Floats) -> Floats:
        """Return the weighted sum of the rows of each block."""
        cells = self.blocks, np.arange(len(weights))
        shape = self.blocking.n_blocks, len(weights)
        return sparse.csr_array((weights, cells), shape=shape) @ table

    def residuals(self, table: Floats) -> Floats:
        """Return what the covariates and the intercept leave of each column."""
        from bnglove.analysis import regression_kernels as kernels  # it loads numba

        columns, values, width = self.study.design.covariates
        arrays = self.documents, self.weights, columns, values
        table = np.array(table, np.float32, order="C")
        kernels.residualise(table, *arrays, kernels.inverse_gram(*arrays, width))
        return table.astype(float)

    def regression(self, regressors: Floats, table: Floats) -> tuple[Floats, Floats]:
        """Return the matrix that gives the coefficients from the table, and the residuals."""
        regressors, table = self.residuals(regressors), self.residuals(table)
        weighted = regressors.T * self.weights
        solver = np.linalg.pinv(weighted @ regressors, _RANK_TOLERANCE, hermitian=True) @ weighted
        return solver, table - regressors @ (solver @ table)

    def means(self, groups: Ints, table: Floats, against_rest: bool = False) -> Means:
        """Return each group's mean at the average covariates, or its lead over the other groups.

        The groups are numbered from 0, and none is empty.
        """
        indicators = np.eye(groups.max() + 1)[groups]
        shares = self.weights @ indicators
        solver, residuals = self.regression(indicators, table)
        leads = (np.eye(len(shares)) - shares) @ solver  # (groups, documents)
        weights = leads / (1 - shares)[:, None] if against_rest else leads + self.weights

        squares = np.square([np.bincount(self.blocks, row) for row in leads + self.weights])
        n_effective = 1 / squares.sum(axis=1)
        inflation = np.sqrt(n_effective / np.maximum(n_effective - 1, 1))
        influences = np.array([self.by_block(row, residuals) for row in weights])
        return Means(weights @ table, influences * inflation[:, None, None], n_effective)
