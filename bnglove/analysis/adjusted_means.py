"""One word's documents, and its adjusted mean in each group of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.concordance import Uses
from bnglove.analysis.design import Blocking
from bnglove.analysis.embedding_regression import MOST_USES, Study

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
    crossing: int  # the number of the blocking

    @classmethod
    def of(cls, study: Study, uses: Uses) -> "Usage":
        """Gather a word's documents."""
        uses = uses.at_most(MOST_USES)
        documents, weights, contexts = study.document_means(uses)
        contexts = contexts - study.comparison.shift_in(documents, weights, contexts)
        numbers = [effective_number(b.units[documents], weights) for b in study.design.blockings]
        return cls(study, uses, documents, weights, contexts, int(np.argmin(numbers)))

    @property
    def blocking(self) -> Blocking:
        """The units and blocks that the errors come from."""
        return self.study.design.blockings[self.crossing]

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
        """Return the sum of the rows of each block, for each row of `weights`."""
        n_sums, n_blocks = len(weights), self.blocking.n_blocks
        rows = self.blocks[:, None] + n_blocks * np.arange(n_sums)
        cells: Any = weights.T.ravel(), rows.ravel(), n_sums * np.arange(len(table) + 1)
        sums = sparse.csc_array(cells, shape=(n_sums * n_blocks, len(table))) @ table
        return sums.reshape(n_sums, n_blocks, -1)

    def residuals(self, table: Floats, dtype: type = float) -> Floats:
        """Return what the covariates and the intercept leave of each column."""
        from bnglove.analysis import regression_kernels as kernels  # it loads numba

        columns, values, width = self.study.design.covariates
        arrays = self.documents, self.weights, columns, values
        table = np.array(table, np.float32, order="C")
        kernels.residualise(table, *arrays, kernels.inverse_gram(*arrays, width))
        return table.astype(dtype, copy=False)

    def regression(self, regressors: Floats) -> tuple[Floats, Floats]:
        """Return the regressors' residuals, and the matrix that gives a column's coefficients."""
        regressors = self.residuals(regressors)
        weighted = regressors.T * self.weights
        inverse = np.linalg.pinv(weighted @ regressors, _RANK_TOLERANCE, hermitian=True)
        return regressors, inverse @ weighted


class Grouping:
    """A word's documents in groups, which are numbered from 0. None is empty.

    `for_means` times a table gives each group's mean at the average covariates, and `for_leads`
    its lead over the other groups. Both have shape (groups, documents).
    """

    def __init__(self, usage: Usage, groups: Ints) -> None:
        self.usage, self.groups = usage, groups
        indicators = np.eye(groups.max() + 1)[groups]
        shares = usage.weights @ indicators
        self._regressors, self._solver = usage.regression(indicators)
        leads = (np.eye(len(shares)) - shares) @ self._solver
        self.for_means = leads + usage.weights
        with np.errstate(all="ignore"):  # a lone group has no lead
            self.for_leads = leads / (1 - shares)[:, None]
        squares = np.square([np.bincount(usage.blocks, row) for row in self.for_means])
        self._n_effective = 1 / squares.sum(axis=1)

    def means(self, table: Floats, against_rest: bool = False) -> Means:
        """Return the means or the leads of a table's columns, with their errors."""
        weights = self.for_leads if against_rest else self.for_means
        residuals = self.usage.residuals(table, np.float32)
        coefficients = self._solver.astype(np.float32) @ residuals
        residuals -= self._regressors.astype(np.float32) @ coefficients

        n_effective = self._n_effective
        inflated = weights * np.sqrt(n_effective / np.maximum(n_effective - 1, 1))[:, None]
        influences = self.usage.by_block(inflated.astype(np.float32), residuals)
        return Means(weights @ table, influences.astype(float), n_effective)
