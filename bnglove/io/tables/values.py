"""Cells as numbers or dates. A whole column decides its decimal mark and its order of dates."""

import datetime
import functools
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.messages import Message, brief, keyword
from bnglove.io.tables.rows import HEAD_ROWS, Cells, as_text, cells_of, matching, pa, pc

Place: TypeAlias = Callable[[int], str]  # names the cell at a position
Warn: TypeAlias = Callable[[str], None]

# What pandas, R, Stata, databases, spreadsheets and people write where there is no value.
MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n", *".?-–—")

_MOST_EXACT_DIGITS = 18  # in an int64
_ASCII = str.maketrans("０１２３４５６７８９．，＋－−’\xa0\u202f\u2009", "0123456789.,+--'   ")
_GROUPS = {".": r"(?:,\d\d)*,\d{3}|[ ']\d{3}", ",": r"[. ']\d{3}"}  # of thousands, by decimal mark
_NUMBER = {
    m: rf"[-+]?(?:(?:[1-9]\d?\d?(?:{groups})+|\d+)(?:[{m}]\d*)?|[{m}]\d+)(?:[eE][-+]?\d+)?"
    for m, groups in _GROUPS.items()
}
_ANY_NUMBER = re.compile("|".join(_NUMBER.values()), re.ASCII)

_LONGEST_DATE = 60  # characters
_UP_TO_SECONDS = len("2021-03-15 09:30:00")
_AFTER_SECONDS = r"(?:\.\d+)?(?:Z|[-+]\d\d(?::?\d\d)?| UTC)?"
_AROUND_MINUTES = r"^(?P<hour>.*?\d):(?P<m>[0-5]\d):(?P<s>[0-5]\d)(?:\.\d+)?(?P<rest>\D.*|)$"
_TIME = r"(?:[\sT,]+(?:at )?\d{1,2}[:.h]\d\d.*|\s+\d{1,2} ?[AaPp][Mm].*)?"
_YEAR_FIRST = rf"\d{{4}}(?:-\d\d|/\d\d?|([-/.]) ?\d\d?\1 ?\d\d?\.?){_TIME}|\d{{4}}|\d\d?[-/]\d{{4}}"
_YEAR_LAST = re.compile(
    rf"(?:\w+,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{{4}}|(?<!\.\d\.)\d\d)\.?{_TIME}"
)
_MONTH = r"(?i:(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))"
_SHORT_YEAR = r"\d\d?[- ][A-Za-z]{3,9}[- ]\d\d"  # as Excel shows a date: 15-Mar-21
# dateutil alone would take "3.5" or "A4" for a date.
_WITH_A_YEAR = re.compile(
    rf"{_YEAR_FIRST}|{_SHORT_YEAR}|(?=.*{_MONTH}).*(?<![\d+:])\d{{4}}(?!\d).*"
)
_EAST_ASIAN = r"(\d{4}) ?[年년](?: ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일号])?)?(?: ?\(.\))?"
# The range of each form's numbers, its origin, and its unit in seconds. Programs count from 1970,
# which these ranges span from 1973 to 2286, and spreadsheets count days, from 1927 to 2173.
_COUNTED_DATES = (
    *((10 ** (8 + n), 10 ** (10 + n), "1970-01-01", 10.0**-n) for n in (0, 3, 6, 9)),
    (10**4, 10**5, "1899-12-30", 86_400),
)


class Conventions(NamedTuple):
    """What a user said about cells that can be read in two ways."""

    decimal: str | None = None
    dayfirst: bool | str | None = None


def is_missing(cell: str) -> bool:
    """Return whether a cell is a usual sign for no value."""
    return cell.strip().lower() in MISSING


def are_missing(cells: Cells) -> Numbers:
    """Return `is_missing` of each cell, which has no spaces around it."""
    is_short = np.asarray(pc.binary_length(cells)) <= max(map(len, MISSING))
    is_short[is_short] = pc.is_in(pc.ascii_lower(cells.filter(is_short)), pa.array(MISSING))
    return is_short


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with either decimal mark."""
    return bool(_ANY_NUMBER.fullmatch(_ordinary(cell)))


def _ordinary(cell: str) -> str:
    """Return a cell with ASCII's digits and signs, and an accountant's (3) or 3- as -3."""
    cell = cell.strip() if cell.isascii() else cell.strip().translate(_ASCII)
    if cell.endswith("-"):
        return "-" + cell[:-1]
    return "-" + cell[1:-1] if cell.startswith("(") and cell.endswith(")") else cell


def read_numbers(cells: Cells, decimal: str | None, delimiter: str | None, place: Place) -> Numbers:
    """Return the numbers, with NaN for any other cell. If all are whole, they stay exact."""
    with suppress(pa.ArrowInvalid):
        if pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-"))).as_py():
            return np.array(cells.cast(pa.int64()))
    # Spreadsheets put semicolons between cells where a point marks thousands.
    is_grouped = delimiter == ";" or _mixes_groups(cells[:HEAD_ROWS])
    has_points = not is_grouped if delimiter is None or not decimal else decimal == "."
    with suppress(pa.ArrowInvalid):
        if has_points and np.isfinite(values := np.array(cells.cast(pa.float64()))).all():
            return values

    encoded = pc.dictionary_encode(cells)
    codes = np.asarray(encoded.indices)
    distinct = cells_of(list(map(_ordinary, encoded.dictionary.to_pylist())))

    def refuse(are_wrong: Ints, fault: str) -> None:
        for n in np.flatnonzero(are_wrong[codes])[:1]:
            raise ValueError(f"{place(n)}: {brief(cells[n].as_py())} " + fault)

    fits = {mark: matching(distinct, pattern) for mark, pattern in _NUMBER.items()}
    is_either = fits["."] & fits[","]
    shown = [mark for mark in fits if (fits[mark] & ~is_either).any()]
    if decimal is not None:
        is_other = (fits["."] | fits[","]) & ~fits[decimal]
        refuse(is_other, "is not a number with " + keyword("decimal", decimal))
    elif len(shown) != 1 or delimiter is None:
        doubted = "[.,]" if is_grouped or (delimiter is None and "," in shown) else ","
        refuse(
            is_either & matching(distinct, f".*{doubted}.*"),
            "could be read in two ways; pass " + keyword("decimal", ".") + " or "
            + keyword("decimal", ",") + " to say which mark comes before the decimals",
        )  # fmt: skip
    has_comma = fits[","] & (~is_either | ((decimal or "".join(shown)) == ","))
    with_comma = pc.replace_substring(pc.replace_substring(distinct, ".", ""), ",", ".")
    plain = pc.replace_substring_regex(pc.if_else(has_comma, with_comma, distinct), "[, '+]", "")
    if matching(plain, rf"-?\d{{1,{_MOST_EXACT_DIGITS}}}").all() and (fits["."] | fits[","]).all():
        return np.asarray(plain.cast(pa.int64()))[codes]
    return np.asarray(pc.if_else(fits["."] | fits[","], plain, "nan").cast(pa.float64()))[codes]


def _mixes_groups(cells: Cells) -> bool:
    """Return whether cells are like 1.200 and 35. No one writes decimals in both ways."""
    may_be_whole = bool(matching(cells, r"0?|[1-9]\d?\d?(?:\.\d{3})*").all())
    return may_be_whole and all(matching(cells, form).any() for form in (r"\d+", r".*\.\d\d0"))


def is_date(cell: str) -> bool:
    """Return whether a cell is a date with a year, in either order of day and month."""
    return len(cell) <= _LONGEST_DATE and _parsed(_normal(cell), "any") is not None


def period_of(cell: str) -> str | None:
    """Return NumPy's unit, "Y" or "M", for a date that names only a year or a month."""
    return {1: "Y", 2: "M"}.get(len(re.findall(rf"\d+|{_MONTH}", _normal(cell))))


def in_days_if_whole(times: Numbers) -> Numbers:
    """Return dates in days if none has a time of day, and otherwise in seconds."""
    days = times.astype("datetime64[D]")
    return days if ((days == times) | np.isnat(times)).all() else times.astype("datetime64[s]")


def read_dates(cells: Cells, dayfirst: bool | str | None, place: Place, warn: Warn) -> Numbers:
    """Return the dates, with NaT for any other cell. A time is as written, whatever its zone."""
    with suppress(pa.ArrowInvalid):  # Arrow reads ISO 8601
        data = cells.cast(pa.large_binary())
        times = (
            pc.binary_slice(data, 0, _UP_TO_SECONDS).view(pa.large_string()).cast("timestamp[s]")
        )
        endings = pc.binary_slice(data, _UP_TO_SECONDS, _LONGEST_DATE).unique()
        if matching(endings, _AFTER_SECONDS).all():
            return np.array(times)

    cells = cells.cast(pa.string())
    # dateutil is slow, so it is asked only once for all the times within an hour.
    hour, minutes, seconds, rest = pc.extract_regex(cells, _AROUND_MINUTES).flatten()
    hours = pc.coalesce(
        pc.binary_join_element_wise(hour, rest, ":00:00"), cells
    ).dictionary_encode()
    codes = np.asarray(hours.indices)
    texts = [_normal(cell[: _LONGEST_DATE + 1]) for cell in hours.dictionary.to_pylist()]
    dates = _ordered_dates(texts, dayfirst, lambda n: place(np.argmax(codes == n)), warn)  # type: ignore[arg-type]
    minutes, seconds = (
        np.asarray(each.fill_null("0").cast("int64")) for each in (minutes, seconds)
    )
    return np.array(dates, "datetime64[s]")[codes] + 60 * minutes + seconds


def _ordered_dates(
    texts: Sequence[str], dayfirst: bool | str | None, place: Place, warn: Warn
) -> list[datetime.datetime | None]:
    matches = {n: m for n, text in enumerate(texts) if (m := _YEAR_LAST.fullmatch(text))}
    orders: dict[int, bool | str] = {}
    for mark in dict.fromkeys(match[2] for match in matches.values()):
        alike = {n: texts[n] for n in matches if matches[n][2] == mark}
        orders |= dict.fromkeys(alike, _order_of(alike, dayfirst, place))
    dates = [_parsed(text, orders.get(n, False)) for n, text in enumerate(texts)]
    is_said = False
    for n, (text, date) in enumerate(zip(texts, dates, strict=True)):
        if date and ((n in matches and len(matches[n][4]) == 2) or re.fullmatch(_SHORT_YEAR, text)):
            if date.year > datetime.date.today().year + 1:  # dateutil looks 50 years ahead
                dates[n] = date = date.replace(year=date.year - 100)
            if not is_said:
                said = f"{place(n)} has a year of two digits, so {brief(text)} was read as"
                warn(f"{said} {date:%Y-%m-%d}. No such year is put later than next year.")
            is_said = True
    return dates


def _order_of(texts: dict[int, str], given: Any, place: Place) -> bool | str:
    """Return the value of `dayfirst` that suits dates of three numbers. Only one may."""
    orders: list[bool | str] = [True, False, "year"]
    readings = {n: {o: _parsed(text, o) for o in orders} for n, text in texts.items()}
    readings = {n: dates for n, dates in readings.items() if any(dates.values())}
    against = {order: n for n in reversed(readings) for order in orders if not readings[n][order]}
    possible = [order for order in orders if order not in against]
    if given in possible:
        return given
    rivals = possible if possible and given is None else orders
    for n in (n for n in readings if len({readings[n][order] for order in rivals} - {None}) > 1):
        fault = f"{place(n)}: {brief(texts[n])} could be read in two ways"
        if not possible:
            both = f"{brief(texts[against[False]])} and {brief(texts[against[True]])}"
            raise ValueError(f"{fault}, and the column has {both}; write its dates in one order")
        if given is not None:
            fault += f", and {brief(texts[against[given]])} contradicts "
            fault += keyword("dayfirst", given)
        options = [part for order in possible for part in (" or ", keyword("dayfirst", order))]
        raise ValueError(Message(fault, "; pass ", *options[1:]))
    return possible[0] if possible else "any"


def _normal(cell: str) -> str:
    """Return a cell with plain digits and spaces, and 2021年3月15日 as 2021-03-15."""

    def in_digits(match: re.Match[str]) -> str:
        return "-".join(part.zfill(2) for part in match.groups() if part) + " "

    text = re.sub(_EAST_ASIAN, in_digits, unicodedata.normalize("NFKC", cell), count=1)
    text = re.sub(
        r"(\d\d?)[時时시](?: ?(\d\d?)[分분])?$", lambda m: "{}:{:0>2}".format(*m.groups("0")), text
    )
    return " ".join(text.split())


@functools.lru_cache(maxsize=2**16)
def _parsed(text: str, order: bool | str) -> datetime.datetime | None:
    """Parse a date. One of three numbers must be in this `order`, unless that is "any"."""
    from dateutil import parser

    match = _YEAR_LAST.fullmatch(text)
    if not match and not _WITH_A_YEAR.fullmatch(text):
        return None
    text = re.sub(r"(?<=\d)\. (?=\d\d?\.|\d{4})", ".", text)  # 2021. 3. 15.
    options: dict[str, Any] = {"dayfirst": order is True, "yearfirst": order == "year"}
    try:
        text = re.sub(r"(?<=\d)\.(?= |$)", "", text)
        date = parser.parse(text, default=datetime.datetime(1, 1, 1), ignoretz=True, **options)
    except (ValueError, ArithmeticError):
        return None
    if match and order != "any":  # dateutil tries other orders by itself
        day, month = {True: (1, 3), False: (3, 1), "year": (4, 3)}[order]
        if (date.day, date.month) != (int(match[day]), int(match[month])):
            return None
    return date if date.year > 1 else None


def check_one_unit(numbers: Numbers, place: Place) -> None:
    """Refuse times that are all of usual forms, but not of the same one."""
    ranges = [*(form[:2] for form in _COUNTED_DATES), (18_000_101, 22_000_101)]
    forms = np.searchsorted(np.sort(ranges, axis=None), numbers, side="right")  # odd within a range
    rows = np.flatnonzero(numbers > 0)
    if (forms[rows] % 2).all():
        for other in rows[forms[rows] != forms[rows[:1]]][:1]:
            one, two = (f"{place(n)} has {as_text(numbers[n].item())}" for n in (rows[0], other))
            raise ValueError(f"{one} and {two}, which count time in different units; use only one")


def counted_dates(numbers: Numbers, place: Place) -> Numbers | None:
    """Read numbers that stand for dates, if they have a usual form."""
    for least, most, origin, unit in _COUNTED_DATES:
        if least <= abs(numbers).max() < most and (unit < 1 or least <= numbers.min()):
            return np.datetime64(origin, "s") + (numbers * unit).round().astype(np.int64)
    # A bare year, or 20210315.
    texts = pc.replace_substring_regex(
        pa.array(numbers).cast("string"), r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"
    )
    dates = read_dates(texts, None, place, lambda _: None)
    return None if np.isnat(dates).any() else dates
