"""Columns of plain integers or ISO dates, which NumPy reads to the values of a `TypedColumn`."""

import datetime
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnglove.io.tables.typed_column import in_days_if_whole, is_named_as_date

_INTEGER = re.compile(r"0|[1-9]\d{0,17}", re.ASCII)  # with more digits, or a zero first, a code
_ISO_DATE = re.compile(
    r"[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[-+][01]\d:[0-5]\d)?)?", re.ASCII
)
_UP_TO_SECONDS = len("2021-03-15 09:30:00")  # a fraction and a zone are ignored


def plain_values(name: str, batches: Iterable[list[Any]]) -> NDArray[Any] | None:
    """Return the values of a column's cells, or None unless they all have one of these forms."""
    arrays = []
    for cells in batches:
        try:
            values = _of_batch(cells)
        except (ValueError, OverflowError):  # no such day, or too large for 64 bits
            return None
        if values is None or (values.dtype.kind == "i" and is_named_as_date(name)):
            return None
        arrays.append(values)
    if len({each.dtype for each in arrays}) != 1:
        return None
    values = np.concatenate(arrays)
    return in_days_if_whole(values) if values.dtype.kind == "M" else values


def _of_batch(cells: list[Any]) -> NDArray[Any] | None:
    types = set(map(type, cells))
    if types == {int} or (types == {str} and all(map(_INTEGER.fullmatch, cells))):
        return np.fromiter(map(int, cells), np.int64, len(cells))
    if all(issubclass(each, str | datetime.date) for each in types):
        texts = list(map(str, cells))
        if all(map(_ISO_DATE.fullmatch, texts)):
            return np.array([text[:_UP_TO_SECONDS] for text in texts], "datetime64[s]")
    return None
