"""The columns that a question names, as typed arrays with a value for each document."""

import warnings
from typing import Any

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove._utils.messages import Message, brief
from bnglove.corpus.documents import Corpus
from bnglove.corpus.metadata import given_metadata
from bnglove.corpus.units.columns import check_length, values_of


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
