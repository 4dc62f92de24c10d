"""A column of cells as one NumPy array: of numbers, truth values, dates or text."""

import datetime
import decimal
import hashlib
import json
import numbers
import re
import sys
import warnings
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bnglove._utils.messages import brief
from bnglove.io.tables import dates
from bnglove.io.tables.values import NumberColumn, as_text, is_missing, is_number

Warn: TypeAlias = Callable[[str], None]

_LARGEST_EXACT_FLOAT = 2**53
_CELLS_BEFORE_GIVING_UP = 50  # a column with more faults than this, and than fits, is text

_IS_CODE = re.compile(
    r"0\d\d+|\d{19,}|\d+[eE]\d{3,}"
)  # a postcode or an id, which a number would change
_NAMES_OF_DATES = {"date", "datetime", "timestamp", "created", "published"}
# Programs store a date as the time since 1970, and spreadsheets as days. These span 1973 to 2286,
# and 1927 to 2173.
_COUNTED_DATES = (
    (10**11, 10**13, "1970-01-01", "ms"),
    (10**8, 10**10, "1970-01-01", "s"),
    (10**4, 10**5, "1899-12-30", "D"),
)


class Conventions(NamedTuple):
    """What a user said about cells that can be read in two ways."""

    decimal: str | None = None
    dayfirst: bool | None = None


class TypedColumn:
    """Collects cells, and reads each distinct one once.

    A text of over `longest` characters is cut, and ends in a digest that tells it from others.
    """

    def __init__(self, name: str, longest: int = sys.maxsize) -> None:
        self._name, self._longest = name, longest
        self._codes = array("i")
        self._code_of: dict[Any, int] = {}
        # Where each distinct cell first appeared.
        self._lines = array("q")
        self._places: list[Callable[[int], str]] = []
        self._delimiters: list[str | None] = []
        self.delimiter: str | None = None

    def add(self, cell: Any, place: Callable[[int], str], line: int) -> None:
        """Add a cell. `place(line)` says where it is, should a message need to."""
        code = self._code_of.setdefault(kept_cell(cell, self._longest), len(self._code_of))
        if code == len(self._lines):
            self._lines.append(line)
            self._places.append(place)
            self._delimiters.append(self.delimiter)
        self._codes.append(code)

    def pad(self, n_cells: int) -> None:
        """Add blank cells until there are this many."""
        if n_cells > len(self._codes):
            self.add("", str, 0)
            self._codes += self._codes[-1:] * (n_cells - len(self._codes))

    @property
    def is_blank(self) -> bool:
        """Whether no cell holds anything."""
        return self._code_of.keys() <= {""}

    def values(
        self, conventions: Conventions, reads_numbers: bool = True, warn: Warn = warnings.warn
    ) -> NDArray[Any]:
        """Return one value for each cell. Without `reads_numbers`, digits in text stay text."""
        distinct = self._typed(list(self._code_of), conventions, reads_numbers, warn)
        return distinct[np.array(self._codes, np.int32)]

    def texts(self) -> NDArray[Any]:
        """Return each cell as it was written."""
        return np.array(list(map(as_text, self._code_of)), object)[np.array(self._codes, np.int32)]

    def _typed(
        self, cells: list[Any], given: Conventions, reads_numbers: bool, warn: Warn
    ) -> NDArray[Any]:
        known = {
            code: cell
            for code, cell in enumerate(cells)
            if not (isinstance(cell, str) and is_missing(cell))
        }
        has_text = any(isinstance(cell, str) for cell in known.values())
        are_truths = all(str(cell).lower() in ("true", "false") for cell in known.values())
        if known and are_truths and (reads_numbers or not has_text):
            flags = np.full(len(cells), np.nan)
            flags[list(known)] = [str(cell).lower() == "true" for cell in known.values()]
            return flags if len(known) < len(cells) else flags.astype(bool)

        is_dated = is_named_as_date(self._name)
        kinds: dict[str, Callable[[Any], bool]] = {"numbers": _is_number, "dates": _is_date}
        faults = {kind: _faults(known, test) for kind, test in kinds.items()}
        if known and faults["numbers"] == [] and (reads_numbers or not has_text or is_dated):
            values = self._numbers(known, len(cells), given.decimal)
            if values is not None:
                return _counted_dates(values) if is_dated else values
        elif known and faults["dates"] == [] and faults["numbers"] != []:
            return self._dates(known, len(cells), given.dayfirst, warn)
        else:
            self._warn_of_faults(known, faults, warn)
        return np.array(list(map(as_text, cells)), dtype=object)

    def _numbers(self, known: dict[int, Any], n_cells: int, mark: str | None) -> Any:
        """Return the numbers, or None if floats would spoil long ids."""
        by_code: dict[int, float] = {}
        for delimiter in dict.fromkeys(
            self._delimiters
        ):  # files from two programs may differ in their marks
            column = NumberColumn(mark, delimiter, self._place)
            codes = [code for code in known if self._delimiters[code] == delimiter]
            for code in codes:
                cell = known[code]
                column.add(cell, code) if isinstance(cell, str) else column.add_value(cell)
            by_code.update(zip(codes, column.values(), strict=True))
        found = np.array([by_code[code] for code in known])
        if found.dtype.kind == "i" and len(known) == n_cells:
            return found
        if found.dtype.kind != "f" and abs(found).max() > _LARGEST_EXACT_FLOAT:
            return None
        values = np.full(n_cells, np.nan)
        values[list(known)] = found
        return values

    def _dates(
        self, known: dict[int, Any], n_cells: int, dayfirst: bool | None, warn: Warn
    ) -> NDArray[Any]:
        codes = list(known)
        texts = list(map(as_text, known.values()))
        values = np.full(n_cells, "NaT", "datetime64[s]")
        values[codes] = dates.parse_dates(texts, dayfirst, lambda n: self._place(codes[n]), warn)
        return in_days_if_whole(values)

    def _warn_of_faults(
        self, known: dict[int, Any], faults: dict[str, list[int] | None], warn: Warn
    ) -> None:
        """Say why a column that is mostly numbers or dates is text."""
        uses = np.bincount(self._codes, minlength=len(self._code_of))
        for kind, codes in faults.items():
            if codes and 2 * uses[codes].sum() < uses[list(known)].sum():
                if not _IS_CODE.fullmatch(str(known[codes[0]])):
                    warn(
                        f"{self._place(codes[0])} has {brief(known[codes[0]])} among {kind}, so "
                        "the whole column is text. Leave a missing value empty."
                    )
                return

    def _place(self, code: int) -> str:
        return f"{self._places[code](self._lines[code])}, column {brief(self._name)}"


def in_days_if_whole(times: NDArray[Any]) -> NDArray[Any]:
    """Return dates in days if none has a time of day, and otherwise in seconds."""
    days = times.astype("datetime64[D]")
    return days if ((days == times) | np.isnat(times)).all() else times.astype("datetime64[s]")


def is_named_as_date(name: str) -> bool:
    """Return whether a column of this name may hold dates as numbers."""
    words = set(re.findall("[a-z]+", name.lower()))
    return bool(words & _NAMES_OF_DATES) and not words & {"id", "year"}


def can_only_be_text(cell: str) -> bool:
    """Return whether this cell makes its whole column text."""
    is_truth = cell.lower() in ("true", "false")
    return not (is_missing(cell) or is_truth or _is_number(cell) or _is_date(cell))


def kept_cell(cell: Any, longest: int) -> Any:
    """Return a cell as a column keeps it. Doing so again changes nothing."""
    cell = cell.strip() if type(cell) is str else _plain(cell)
    if type(cell) is str and len(cell) > longest:
        digest = hashlib.blake2b(cell.encode(errors="surrogatepass"), digest_size=8).hexdigest()
        return f"{cell[: longest // 2]}… {digest}"
    return cell


def _plain(cell: Any) -> Any:
    """Return a cell that is not a plain string as a string, a number or a truth value."""
    if cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None):
        return ""
    if isinstance(cell, list | dict | set | np.ndarray):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if cell != cell:  # NaN or NaT
        return ""
    if isinstance(cell, datetime.datetime):
        return cell.replace(tzinfo=None).isoformat(" ", "seconds")
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, numbers.Integral):
        return int(cell)
    return float(cell) if isinstance(cell, numbers.Real | decimal.Decimal) else str(cell).strip()


def _is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or (is_number(cell) and not _IS_CODE.fullmatch(cell))


def _is_date(cell: Any) -> bool:
    return dates.is_date(as_text(cell))


def _faults(known: dict[int, Any], test: Callable[[Any], bool]) -> list[int] | None:
    """Return the codes of the cells that fail a test, or None once it is plain that most do."""
    faults = []
    for n_seen, (code, cell) in enumerate(known.items()):
        if not test(cell):
            faults.append(code)
            if len(faults) > max(_CELLS_BEFORE_GIVING_UP, n_seen / 2):
                return None
    return faults


def _counted_dates(values: NDArray[Any]) -> NDArray[Any]:
    """Read the numbers of a column that is named as a date, if they all have one known form."""
    is_known = ~np.isnan(values)
    known = values[is_known]
    times = np.full(len(values), "NaT", "datetime64[s]")
    for least, most, origin, unit in _COUNTED_DATES:
        if least <= abs(known).max() < most and (unit == "ms" or least <= known.min()):
            seconds = known * (np.timedelta64(1, unit) / np.timedelta64(1, "s"))  # type: ignore[call-overload]
            times[is_known] = np.datetime64(origin, "s") + seconds.round().astype(np.int64)
            return in_days_if_whole(times)

    # A bare year, or 20210315.
    texts = [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", as_text(n)) for n in known.tolist()]
    if not all(map(dates.is_date, texts)):
        return values
    times[is_known] = dates.parse_dates(texts, None, str)
    return in_days_if_whole(times)
