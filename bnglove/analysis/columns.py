"""The columns that a question names: as typed arrays, and for `adjust_for=` as regressors."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.messages import Message, brief, keyword
from bnglove.corpus.documents import Corpus
from bnglove.corpus.metadata import given_metadata
from bnglove.corpus.units.columns import check_length, values_of

MOST_COLUMNS = 300  # each word inverts a matrix of this size
_MOST_KNOTS = 20  # more would leave a rare word no degrees of freedom


def column_of(corpus: Corpus, given: Any, argument: str, n_documents: int) -> Numbers:
    """Return the values of a named column, or the given values, as numbers, dates or text."""
    values = values_of(corpus, given, argument)
    check_length(values, argument, n_documents)
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "D")
    with warnings.catch_warnings():
        if isinstance(given, str):  # reading the column has warned already
            warnings.simplefilter("ignore")
        return given_metadata({argument: values}, None)[argument]


def is_known(values: Numbers) -> Numbers:
    """Return which values are not missing."""
    return values != "" if values.dtype.kind in "OU" else np.isfinite(values)


def not_ordered(values: Numbers, named: Message) -> ValueError:
    """Return the error for times that are neither numbers nor dates."""

    def is_word(value: object) -> bool:
        return not str(value).lstrip("-").replace(".", "").isdigit()

    shown = next(filter(is_word, filter(None, values.tolist())), values[0])
    return ValueError(
        named + f" must hold numbers or dates, and it has {brief(shown)}; correct or blank such "
        "values, or compare groups with differences"
    )


def plain_values(values: Numbers) -> list[Any]:
    """Return Python's own values. A gap makes whole numbers floats, which this undoes."""
    if values.dtype.kind == "M" and values.dtype != "M8[D]":
        return values.astype("M8[us]").tolist()
    is_whole = values.dtype.kind == "f" and all(map(float.is_integer, values.tolist()))
    return list(map(int, values)) if is_whole else values.tolist()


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


def is_ordered(values: Numbers) -> bool:
    """Return whether the values are numbers or dates."""
    return values.dtype.kind in "iufM"


def as_numbers(values: Numbers) -> Floats:
    """Return numbers or dates as floats."""
    return (values.view(np.int64) if values.dtype.kind == "M" else values).astype(float)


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
