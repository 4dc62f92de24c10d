"""Cells as dates, by dateutil. A whole column decides whether the day or the month comes first."""

import datetime
import functools
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from bnglove._utils.messages import brief, keyword

_LONGEST_DATE = 60  # characters

_TIME = r"(?:[\sT,]+(?:at )?\d{1,2}[:.h]\d\d.*|\s+\d{1,2} ?[AaPp][Mm].*)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")
_MINUTES_AND_SECONDS = re.compile(r"(?<=\d):([0-5]\d):([0-5]\d)(?:\.\d+|(?!\d))")
_YEAR_FIRST = re.compile(rf"\d{{4}}(?:-\d\d|/\d\d?|([-/.]) ?\d\d?\1 ?\d\d?\.?){_TIME}|\d{{4}}")
_YEAR_LAST = re.compile(
    rf"(?:\w+,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{{4}}|(?<!\.\d\.)\d\d)\.?{_TIME}"
)
_MONTH_AND_YEAR = re.compile(r"\d\d?[-/]\d{4}")
_NAMED_MONTH = re.compile(
    r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", re.IGNORECASE
)
_EAST_ASIAN = re.compile(
    r"(\d{4}) ?[年년](?: ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일号])?)?(?: ?\(.\))?"
)
_EAST_ASIAN_TIME = re.compile(r"(\d\d?)[時时시](?: ?(\d\d?)[分분])?$")
_FULL_YEAR = re.compile(r"(?<![\d+:])\d{4}(?!\d)")
_SHORT_YEAR = re.compile(r"\d\d?[- ][A-Za-z]{3,9}[- ]\d\d")  # as Excel shows a date: 15-Mar-21


def _normal(cell: str) -> str:
    """Return a cell with plain digits and spaces, and 2021年3月15日 as 2021-03-15."""

    def in_digits(match: re.Match[str]) -> str:
        return "-".join(part.zfill(2) for part in match.groups() if part) + " "

    text = _EAST_ASIAN.sub(in_digits, unicodedata.normalize("NFKC", cell), count=1)
    text = _EAST_ASIAN_TIME.sub(lambda match: "{}:{:0>2}".format(*match.groups("0")), text)
    return " ".join(text.split())


def is_date(cell: str) -> bool:
    """Return whether a cell is a date with a year, in either order of day and month."""
    return len(cell) <= _LONGEST_DATE and _parsed(_normal(cell), False) is not None


def period_of(cell: str) -> str | None:
    """Return NumPy's unit, "Y" or "M", for a date that names only a year or a month."""
    text = _normal(cell)
    n_parts = len(re.findall(r"\d+", text)) + bool(_NAMED_MONTH.search(text))
    return {1: "Y", 2: "M"}.get(n_parts)


def parse_dates(
    cells: Sequence[str],
    dayfirst: bool | None,
    place: Callable[[int], str],
    warn: Callable[[str], None] = warnings.warn,
) -> list[datetime.datetime | None]:
    """Parse cells for which `is_date` holds. `place` names the cell at a position.

    A missing month or day is the first. A time stays as it is written, whatever its zone.
    """
    texts = list(map(_normal, cells))
    matches = list(map(_YEAR_LAST.fullmatch, texts))
    orders = {
        mark: _is_day_first(matches, mark, dayfirst, place)
        for mark in dict.fromkeys(match[2] for match in matches if match)
    }
    dates = [
        _parsed(text, bool(match and orders[match[2]]))
        for text, match in zip(texts, matches, strict=True)
    ]

    for position, (text, match) in enumerate(zip(texts, matches, strict=True)):
        if (match and len(match[4]) == 2) or _SHORT_YEAR.fullmatch(text):
            warn(
                f"{place(position)} has a year of two digits, so {brief(text)} was read as "
                f"{dates[position]:%Y-%m-%d}. Such years are put within 50 years of today."
            )
            break
    return dates


def _is_day_first(
    matches: list[re.Match[str] | None], mark: str, given: bool | None, place: Callable[[int], str]
) -> bool:
    """Decide for the dates with this mark between their numbers. Only a day can pass 12."""
    shown: dict[bool, str] = {}
    ambiguous = None
    for position, match in enumerate(matches):
        if match is None or match[2] != mark:
            continue
        first, second = int(match[1]), int(match[3])
        if max(first, second) > 12:
            shown.setdefault(first > 12, match[0])
        elif first != second and ambiguous is None:
            ambiguous = (
                f"{place(position)}: in {brief(match[0])} the day could come first or second"
            )

    if ambiguous is None:
        return False  # dateutil puts a number over 12 in the day's place
    if len(shown) == 2:
        raise ValueError(
            f"{ambiguous}, and the column has both {brief(shown[True])} and {brief(shown[False])}; "
            "write all its dates in one order"
        )
    if given is not None and (not given) in shown:
        raise ValueError(
            f"{ambiguous}, and {brief(shown[not given])} contradicts " + keyword("dayfirst", given)
        )
    if given is None and not shown:
        raise ValueError(
            f"{ambiguous}; pass " + keyword("dayfirst", True) + " or " + keyword("dayfirst", False)
        )
    return next(iter(shown)) if given is None else given


def _parsed(text: str, dayfirst: bool) -> datetime.datetime | None:
    """Ask dateutil, which is slow, only once for all the times within an hour."""
    if (time := _MINUTES_AND_SECONDS.search(text)) is None:
        return _parsed_whole(text, dayfirst)
    hour = _parsed_whole(f"{text[: time.start()]}:00:00{text[time.end() :]}", dayfirst)
    return hour and hour.replace(minute=int(time[1]), second=int(time[2]))


@functools.lru_cache(maxsize=2**16)
def _parsed_whole(text: str, dayfirst: bool) -> datetime.datetime | None:
    from dateutil import parser

    try:
        if _ISO.fullmatch(text):  # dateutil takes a hundred times as long
            return datetime.datetime.fromisoformat(text)
        if not _has_a_year(text):
            return None
        options: dict[str, Any] = {"dayfirst": dayfirst, "ignoretz": True}
        text = re.sub(r"(?<=\d)\. (?=\d\d?\.|\d{4})", ".", text)  # 2021. 3. 15.
        text = re.sub(r"(?<=\d)\.(?= |$)", "", text)
        date = parser.parse(text, default=datetime.datetime(1, 1, 1), **options)
    except (ValueError, ArithmeticError):
        return None
    return date if date.year > 1 else None


def _has_a_year(text: str) -> bool:
    """Return whether text has the form of a date. dateutil alone would take "3.5" or "A4"."""
    forms = _YEAR_FIRST, _YEAR_LAST, _MONTH_AND_YEAR, _SHORT_YEAR
    is_in_words = _NAMED_MONTH.search(text) and _FULL_YEAR.search(text)
    return bool(is_in_words) or any(form.fullmatch(text) for form in forms)
