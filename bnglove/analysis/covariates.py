"""The columns whose effect a question removes first, coded as a sparse matrix."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.messages import Message, keyword
from bnglove.io.tables.rows import listed

MOST_COLUMNS = 300  # each word inverts a matrix of this size
_MOST_KNOTS = 20  # more would leave a rare word no degrees of freedom
_DETERMINED = 1e-6  # the share of the contrasts' variance that the covariates must leave


class Covariates(NamedTuple):
    """Row d of the matrix has values[d] in columns[d]. Column 0 is the intercept."""

    columns: Ints
    values: Floats
    width: int

    def matrix(self) -> Csr:
        """Return the matrix itself."""
        n_rows, n_entries = self.columns.shape
        starts = np.arange(n_rows + 1) * n_entries
        entries = self.values.ravel(), self.columns.ravel(), starts
        return sparse.csr_array(entries, shape=(n_rows, self.width))

    def rows(self, documents: Ints) -> Floats:
        """Return some documents' rows in full, without the columns that none of them has."""
        present, columns = np.unique(self.columns[documents], return_inverse=True)
        size = len(documents) * len(present)
        starts = np.arange(len(documents))[:, None] * len(present)
        cells = starts + columns.reshape(len(documents), self.columns.shape[1])
        sums: Any = np.bincount(cells.ravel(), self.values[documents].ravel(), size)
        return sums.reshape(len(documents), len(present))

    def beside(self, other: "Covariates") -> "Covariates":
        """Add another's columns."""
        columns = np.column_stack([self.columns, self.width + other.columns])
        values = np.column_stack([self.values, other.values])
        return Covariates(columns, values, self.width + other.width)

    def with_categories(self, numbers: Ints) -> "Covariates":
        """Add an indicator for each of these numbers, which start at 0."""
        ones = np.ones((len(numbers), 1))
        return self.beside(Covariates(numbers[:, None], ones, int(numbers.max()) + 1))

    def residuals(self, column: Floats, weights: Floats) -> Floats:
        """Return what weighted least squares leaves of a value for every document."""
        matrix = self.matrix()
        weighted = matrix.T.multiply(weights).tocsr()
        gram = (weighted @ matrix).toarray()
        return column - matrix @ np.linalg.lstsq(gram, weighted @ column, 1e-12)[0]


def coded(given: Mapping[str, Numbers], n_documents: int, n_units: int) -> Covariates:
    """Code text as indicators, and numbers and dates as linear splines."""
    columns: list[Ints] = [np.zeros(n_documents, np.int64)]
    values: list[Floats] = [np.ones(n_documents)]
    width = 1
    for name, column in given.items():
        if is_ordered(column):
            left, share, size = _spline(as_numbers(column), n_units)
            columns += [width + left, width + np.minimum(left + 1, size - 1)]
            values += [1 - share, share]
        else:
            distinct, numbers = np.unique(column, return_inverse=True)
            size = len(distinct)
            columns.append(width + numbers)
            values.append(np.ones(n_documents))
        if (width := width + size) > MOST_COLUMNS + 1:
            raise ValueError(
                keyword("adjust_for")
                + f" takes {MOST_COLUMNS} categories in all, and {name!r} has {size:,}; merge "
                "some, or name it as " + keyword("independent") + " if it marks a source"
            )
    return Covariates(np.column_stack(columns), np.column_stack(values), width)


def _spline(numbers: Floats, n_units: int) -> tuple[Ints, Floats, int]:
    """Return each number's knot on the left, its share of the way to the next, and the knots."""
    # A test needs more knots than an estimate of the curve would, since what is left is a bias.
    n_knots = int(np.clip(round(n_units**0.5), 2, _MOST_KNOTS))
    knots, sizes = np.unique(numbers, return_counts=True)
    if len(knots) > n_knots:
        # A value that many share, such as zero, gets a level of its own.
        is_tied = sizes > len(numbers) / n_knots
        is_beside = np.convolve(is_tied, np.ones(3), "same") > 0
        others = np.repeat(knots[~is_tied], sizes[~is_tied])
        n_spaced = max(round(n_knots * len(others) / len(numbers)), 2)
        spaced = np.quantile(others, np.linspace(0, 1, n_spaced), method="nearest")
        knots = np.union1d(spaced, knots[is_beside])
    place = np.interp(numbers, knots, np.arange(len(knots)))
    return place.astype(np.int64), place % 1, len(knots)


def check_identified(
    adjusted: Mapping[str, Numbers],
    covariates: Covariates,
    levels: Ints,
    coding: Floats,
    is_trend: bool,
    named: Message,
) -> None:
    """Refuse covariates that leave nothing to compare."""
    if not adjusted:
        return

    def leaves_nothing(covariates: Covariates) -> bool:
        matrix, sizes = covariates.matrix(), np.bincount(levels)
        centred = coding - np.average(coding, 0, sizes)
        in_level = sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))
        moments, gram = (matrix.T @ in_level) @ centred, (matrix.T @ matrix).toarray()
        explained = np.sum(moments * np.linalg.lstsq(gram, moments, 1e-12)[0])
        return bool(explained > (1 - _DETERMINED) * sizes @ np.square(centred).sum(axis=1))

    def determines(name: str, column: Numbers) -> bool:
        if not is_ordered(column):
            return leaves_nothing(coded({name: column}, len(column), len(column)))
        # A number determines the level if the levels' ranges do not overlap.
        pairs = np.unique([as_numbers(column), levels], axis=1)
        is_function = len(np.unique(pairs[0])) == pairs.shape[1]
        return is_function and np.count_nonzero(np.diff(pairs[1])) == len(coding) - 1

    guilty = [name for name, column in adjusted.items() if determines(name, column)]
    if guilty or leaves_nothing(covariates):
        raise ValueError(
            f"{listed(guilty or list(adjusted))} in "
            + keyword("adjust_for")
            + f" determines the {'time' if is_trend else 'group'} of "
            + named
            + ", so nothing is left to compare; leave it out. A column of speakers belongs in "
            + keyword("independent")
        )


def is_ordered(values: Numbers) -> bool:
    """Return whether the values are numbers or dates."""
    return values.dtype.kind in "iufM"


def as_numbers(values: Numbers) -> Floats:
    """Return numbers or dates as floats."""
    return (values.view(np.int64) if values.dtype.kind == "M" else values).astype(float)
