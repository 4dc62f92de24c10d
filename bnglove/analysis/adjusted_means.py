"""One word's documents, and its adjusted mean in each group of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.concordance import Uses
from bnglove.analysis.design import Blocking
from bnglove.analysis.embedding_regression import MOST_USES, Study
from bnglove.posterior.clustered import Regression

_RANK_TOLERANCE = 1e-6
_ONE_SOURCE = 0.5  # degrees of freedom; with no more, the error cannot be estimated


class Means(NamedTuple):
    """Estimates for some groups, and each block's part in their errors."""

    values: Floats  # (groups, columns)
    influences: Floats  # (groups, blocks, columns)
    freedoms: Floats  # (groups,)

    def reaches(self, errors: Floats, prob: float) -> Floats:
        """Return the half-widths of intervals, from standard errors with a row for each group."""
        quantiles = stdtrit(np.maximum(self.freedoms, 1), (1 + prob) / 2)[:, None]
        return np.where(self.freedoms[:, None] > _ONE_SOURCE, quantiles * errors, np.inf)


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

    def by_level(self, values: Floats) -> Floats:
        """Return the sum of the documents' values at each level."""
        return np.bincount(self.levels, values, len(self.study.design.labels)).astype(float)

    def residuals(self, table: Floats) -> Floats:
        """Return what the covariates and the intercept leave of each column."""
        from bnglove.analysis import regression_kernels as kernels  # it loads numba

        columns, values, width = self.study.design.covariates
        arrays = self.documents, self.weights, columns, values
        table = np.array(table, np.float32, order="C")
        kernels.residualise(table, *arrays, kernels.inverse_gram(*arrays, width))
        return table.astype(float)

    def regression(self, regressors: Floats) -> tuple[Floats, Floats]:
        """Return the regressors' residuals, and the matrix that gives a column's coefficients."""
        regressors = self.residuals(regressors)
        weighted = regressors.T * self.weights
        inverse = np.linalg.pinv(weighted @ regressors, _RANK_TOLERANCE, hermitian=True)
        return regressors, inverse @ weighted


class Grouping:
    """A word's documents in groups, which are numbered from 0. None is empty.

    It gives each group's mean at the average covariates, or its lead over the other groups.
    """

    def __init__(self, usage: Usage, groups: Ints, blocking: Blocking | None = None) -> None:
        self.usage, self.groups, self._blocking = usage, groups, blocking or usage.blocking
        indicators = np.eye(groups.max() + 1)[groups]
        self._shares = usage.weights @ indicators
        self._regressors = np.column_stack([usage.residuals(indicators), np.ones(len(groups))])

    def means(self, table: Floats, against_rest: bool = False) -> Means:
        """Return the means or the leads of a table's columns, with their errors."""
        usage, shares = self.usage, self._shares
        wanted = np.column_stack([np.eye(len(shares)) - shares, np.ones(len(shares))])
        if against_rest:
            wanted[:, -1] = 0
            wanted /= 1 - shares[:, None]
        blocks = [self._blocking.blocks[usage.documents]], self._blocking.n_blocks
        regression = Regression(usage.weights, self._regressors, wanted, *blocks)
        values, (influences,) = regression.estimates(usage.residuals(table) + usage.weights @ table)
        freedoms = np.where(regression.is_estimable, regression.freedoms[0], 0)
        return Means(values, influences.swapaxes(0, 1), freedoms)
