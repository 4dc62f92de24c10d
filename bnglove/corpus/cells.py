"""One column of metadata: its cells as an array, and the array as labels or as times."""

import bisect
import hashlib
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import regex

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.messages import brief, keyword
from bnglove.io.tables.formats import arrow_array, arrow_cells
from bnglove.io.tables.rows import (
    OBJECT,
    Cells,
    Origin,
    as_text,
    cells_of,
    matching,
    pa,
    pc,
    words_in,
)
from bnglove.io.tables.values import (
    Conventions,
    Place,
    Warn,
    are_missing,
    check_one_unit,
    counted_dates,
    in_days_if_whole,
    is_date,
    is_number,
    read_dates,
    read_numbers,
)

_LARGEST_EXACT_FLOAT = 2**53
_MISSING_IN_R = -(2**31)  # R's NA among integers, which reticulate passes on as a number
_CELLS_THAT_SHOW_A_TYPE = 200  # evenly spaced. Unless most are numbers or dates, a column is text
_BYTES_OF_A_LONG_LABEL = 32  # such cells are stored once, however many rows have them
_CODE = r"0\d\d+|\d{19,}|\d+[eE]\d{3,}"  # a postcode or an id, as no number is
_NAMES_OF_DATES = {"date", "datetime", "timestamp", "created", "published"}
_NO_LABEL = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- /]?(\d{4})", re.IGNORECASE)
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?)?(?:\+?(\d+):(\d\d):(\d\d(?:\.\d+)?))?")


class Column:
    """Collects cells as Arrow's text, with no Python object for each.

    A text of over `longest` characters is cut, and ends in a digest that tells it from others.
    """

    def __init__(self, name: str, longest: int | None = None) -> None:
        self._name, self._longest = name, longest
        self._parts: list[tuple[Cells, Origin, Ints]] = []
        self._ends = [0]

    def __len__(self) -> int:
        return self._ends[-1]

    def extend(self, cells: Cells, origin: Origin, lines: Ints) -> None:
        """Add the cells of some rows."""
        cells = pc.utf8_trim_whitespace(cells)
        if self._longest and pc.max(pc.binary_length(cells)).as_py() > self._longest:
            cells = cells_of([_shortened(cell, self._longest) for cell in cells.to_pylist()])
        is_long = cells.nbytes > _BYTES_OF_A_LONG_LABEL * len(cells)
        self._parts.append((cells.dictionary_encode() if is_long else cells, origin, lines))
        self._ends.append(len(self) + len(cells))

    def pad(self, n_cells: int) -> None:
        """Add blank cells until there are this many."""
        if (n_blank := n_cells - len(self)) > 0:
            self.extend(pa.repeat("", n_blank), Origin(""), np.zeros(n_blank, np.int8))

    def _cells(self) -> Cells:
        parts = [cells.cast(pa.large_string()) for cells, *_ in self._parts]
        return pa.concat_arrays(parts or [pa.array([], pa.large_string())])

    def _place(self, n: int) -> str:
        part = bisect.bisect_right(self._ends, n) - 1
        _, origin, lines = self._parts[part]
        return f"{origin.place(lines[n - self._ends[part]])}, column {brief(self._name)}"

    def is_blank(self) -> bool:
        """Return whether no cell holds anything."""
        return not pc.any(pc.not_equal(self._cells(), "")).as_py()

    def is_distinct_text(self) -> bool:
        """Return True only if the values would be text, and no two of them equal."""
        cells = self._cells()
        is_text = not any(is_number(cell) or is_date(cell) for cell in _sample(cells))
        return is_text and len(cells) > 2 and pc.count_distinct(cells).as_py() == len(cells)

    def values(self, given: Conventions, warn: Warn = warnings.warn) -> Numbers:
        """Return one value for each cell."""
        marks = [origin.delimiter for _, origin, _ in self._parts]
        codes = np.array([ord(mark or "\0") for mark in marks], np.uint8).repeat(
            np.diff(self._ends)
        )
        return typed(self._name, self._cells(), self._place, given, warn, codes)

    def texts(self) -> Numbers:
        """Return each cell as it was written."""
        return _texts(self._cells())


def _shortened(cell: str, longest: int) -> str:
    if len(cell := cell.lstrip(OBJECT)) <= longest:
        return cell
    return f"{cell[: longest // 2]}… {hashlib.blake2b(cell.encode(), digest_size=8).hexdigest()}"


def _sample(cells: Cells) -> list[str]:
    return cells[:: len(cells) // _CELLS_THAT_SHOW_A_TYPE + 1].to_pylist()


def _texts(cells: Cells) -> Numbers:
    encoded = cells.dictionary_encode()
    distinct = pc.utf8_ltrim(encoded.dictionary, OBJECT).to_numpy(zero_copy_only=False)
    return distinct[np.asarray(encoded.indices)]


def typed(
    name: str,
    cells: Cells,
    place: Place,
    given: Conventions,
    warn: Warn = warnings.warn,
    delimiters: Ints | None = None,
    reads_numbers: bool = True,
) -> Numbers:
    """Return cells as truth values, numbers or dates if all can be, and otherwise as text.

    `delimiters` has the code of the one in each cell's file, or 0.
    """
    rows = np.flatnonzero(~are_missing(cells))
    known = cells if len(rows) == len(cells) else cells.take(rows)
    sample = _sample(known)
    is_dated = _is_named(name, _NAMES_OF_DATES)

    def place_of_known(n: int) -> str:
        return place(rows[n])

    def spread(values: Numbers, missing: Any) -> Numbers:
        if len(rows) == len(cells):
            return values
        every = np.full(len(cells), missing, values.dtype if missing == "NaT" else float)
        every[rows] = values
        return every

    may_be_truths = reads_numbers and {cell.lower() for cell in sample} <= {"true", "false"}
    if sample and may_be_truths and matching(known, "(?i:true|false)").all():
        return spread(matching(known, "(?i:true)"), np.nan)
    fault = None
    if 2 * sum(map(is_number, sample)) > len(sample):
        marks = np.zeros(len(rows), int) if delimiters is None else delimiters[rows]
        numbers = _numbers(known, given.decimal, marks, place_of_known)
        if is_dated or _is_named(name, {"time", "ts", "epoch"}):
            check_one_unit(numbers, place_of_known)
        if np.isnan(numbers).any():
            fault = int(np.isnan(numbers).argmax()), "numbers"
        elif is_dated and (dates := counted_dates(numbers, place_of_known)) is not None:
            return in_days_if_whole(spread(dates, "NaT"))
        elif not reads_numbers or _are_codes(known, numbers, has_gaps=len(rows) < len(cells)):
            return _texts(cells)
        elif given.decimal is None and (twins := _twins(known, numbers)):
            warn(
                f"{place_of_known(twins[1])} has {brief(known[twins[1]].as_py())} besides "
                f"{brief(known[twins[0]].as_py())}, so the column is text, which keeps them apart. "
                "If it holds amounts, set " + keyword("decimal") + "."
            )
            return _texts(cells)
        else:
            return spread(numbers, np.nan)
    if 2 * sum(map(is_date, sample)) > len(sample):
        dates = read_dates(known, given.dayfirst, place_of_known, warn)
        if not np.isnat(dates).any():
            return in_days_if_whole(spread(dates, "NaT"))
        fault = fault or (int(np.isnat(dates).argmax()), "dates")
    if fault and (reads_numbers or fault[1] == "dates"):
        warn(
            f"{place_of_known(fault[0])} has {brief(known[fault[0]].as_py().lstrip(OBJECT))} among "
            f"{fault[1]}, so the whole column is text. Leave a missing value empty."
        )
    return _texts(cells)


def _is_named(name: str, usual: set[str]) -> bool:
    words = set(words_in(name))
    return bool(words & usual) and not words & {"id", "year"}


def _numbers(cells: Cells, decimal: str | None, marks: Ints, place: Place) -> Numbers:
    """Read each kind of file by itself, since two programs may differ in their decimal marks."""
    if marks.min() == marks.max():
        return read_numbers(cells, decimal, chr(marks[0]) if marks[0] else None, place)
    rows = [np.flatnonzero(marks == mark) for mark in np.unique(marks)]
    parts = [
        _numbers(cells.take(each), decimal, marks[each], lambda n, each=each: place(each[n]))  # type: ignore[misc]
        for each in rows
    ]
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


def _are_codes(cells: Cells, numbers: Numbers, has_gaps: bool) -> bool:
    """Return whether numbers would lose some of what was written."""
    sizes = abs(numbers)
    is_rounded = has_gaps or numbers.dtype.kind == "f"
    if is_rounded and matching(cells.filter(sizes > _LARGEST_EXACT_FLOAT), r"\d+(?:\.0*)?").any():
        return True
    may_be = np.asarray(pc.starts_with(cells, "0")) | (sizes > _LARGEST_EXACT_FLOAT)
    return bool(matching(cells.filter(may_be), _CODE).any())


def _twins(cells: Cells, numbers: Numbers) -> tuple[int, int] | None:
    """Find two fractions that are one number and are written differently, as 3.1 and 3.10 are."""
    if numbers.dtype.kind == "i":
        return None
    rows = np.flatnonzero(numbers != np.round(numbers))
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    lengths = np.asarray(pc.binary_length(cells))[rows]
    for n in np.flatnonzero((np.diff(numbers[rows]) == 0) & (np.diff(lengths) != 0)):
        if all(re.fullmatch(r"\d+[.,]\d+", cells[row].as_py()) for row in rows[n : n + 2]):
            return rows[n], rows[n + 1]
    return None


def given_values(name: str, values: Any, conventions: Conventions | None) -> Numbers:
    """Return a user's values as an array. With `conventions`, dates in text are parsed."""
    is_one_value = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    if is_one_value or isinstance(values, Mapping | Set) or getattr(values, "ndim", 1) != 1:
        raise TypeError(
            f"the metadata {name!r} must have one value for each document, got {brief(values)}"
        )
    kind = values.dtype.kind if isinstance(getattr(values, "dtype", None), np.dtype) else "O"
    if kind in "biufmM":
        return in_days_if_whole(np.array(values)) if kind == "M" else _with_r_gaps(values)
    array = arrow_array(values)
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    is_exact = pa.types.is_integer(array.type) and not array.null_count
    may_be_dates = isinstance(values, list | tuple) and _is_named(name, _NAMES_OF_DATES)
    are_numbers = (is_exact or pa.types.is_floating(array.type)) and not may_be_dates
    if are_numbers or pa.types.is_duration(array.type):
        return _with_r_gaps(array)
    is_text = "string" in str(array.type)
    if is_text and conventions is None:
        return _texts(arrow_cells(array))
    cells = pc.utf8_trim_whitespace(arrow_cells(array))
    return typed(name, cells, _document, conventions or Conventions(), reads_numbers=not is_text)


def _with_r_gaps(values: Any) -> Numbers:
    """Return a copy, with NaN for R's missing integers."""
    numbers = np.array(values)
    has_gaps = numbers.dtype.kind == "i" and numbers.min(initial=0) == _MISSING_IN_R
    if has_gaps and numbers.max() < -_MISSING_IN_R:  # R's integers have 32 bits
        return np.where(numbers == _MISSING_IN_R, np.nan, numbers)
    return numbers


def _document(number: int) -> str:
    return f"document {number}"


def label_key(label: str) -> str:
    """Return what a reader sees of a label, whatever its case, spaces and encoding of accents."""
    if not label.isascii():
        label = regex.sub(r"\p{DI}", "", unicodedata.normalize("NFKC", label))  # the invisible ones
    return " ".join(label.casefold().split())


def as_labels(values: Numbers, named: str, warn: Warn = warnings.warn) -> Numbers:
    """Give text that differs only as `label_key` allows its commonest spelling, and say so."""
    if values.dtype.kind not in "OU":
        return values
    texts = list(map(as_text, values.tolist()))
    uses = Counter(texts)
    for label in filter(
        re.compile(rf"{OBJECT}?\{{[\"'].*(?:\}}|… \w{{16}})", re.S).fullmatch, uses
    ):
        raise ValueError(
            named + f" holds objects, such as {brief(label.lstrip(OBJECT))}, which are no labels; "
            "name the one field that you mean"
        )
    spellings: dict[str, str] = {"": ""}
    usual = sorted(uses, key=lambda n: (-uses[n], not unicodedata.is_normalized("NFKC", n)))
    merged = {label: spellings.setdefault(label_key(label), label) for label in usual}
    if any(
        label != label.upper() for label in uses.keys() - _NO_LABEL
    ):  # among codes, NA is Namibia
        merged |= dict.fromkeys(uses.keys() & _NO_LABEL, "")
    if changed := [(old, new) for old, new in merged.items() if old != new]:
        shown = ", ".join(
            f"{brief(old)} as {brief(new) if new else 'no value'}" for old, new in changed[:3]
        )
        n_more = len(changed) - 3
        warn(
            "For "
            + named
            + f", read {shown}"
            + f", and {n_more:,} more likewise" * (n_more > 0)
            + "."
        )
    return np.array(list(map(merged.__getitem__, texts)), object)


def as_times(values: Numbers) -> Numbers:
    """Read text as numbers, dates, periods or durations, if all of it is one of these."""
    if values.dtype.kind in "iuf":
        check_one_unit(values, _document)
    if values.dtype.kind not in "OU":
        return values

    def plain(text: str) -> object:
        if match := _QUARTER.fullmatch(text):
            return f"{match[1] or match[4]}-{3 * int(match[2] or match[3]) - 2:02}"
        if re.fullmatch(r"(\d{4}-\d\d-\d\d/?){2}", text):  # as pandas writes a week
            return text.partition("/")[0]
        if text and (match := _DURATION.fullmatch(text)):
            return float(
                np.dot(list(map(float, match.groups("0"))), 1 / np.cumprod([1, 24, 60, 60]))
            )
        return text

    encoded = cells_of(values.tolist()).dictionary_encode()
    cells = cells_of(list(map(plain, encoded.dictionary.to_pylist()))).take(encoded.indices)
    return typed("time", cells, _document, Conventions("."), lambda _: None)
