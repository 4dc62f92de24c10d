"""Spans of time that a reader recognises: calendar periods, or those between a user's breaks."""

import datetime
import numbers
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.checks import check_positive
from bnglove._utils.messages import brief, keyword

MONTHS_OF = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
MOST_PERIODS = 256
_FEWEST_ROUND_PERIODS, _MOST_ROUND_PERIODS = 4, 12
_UNITS_A_PERIOD = 4  # of each group, on average; with fewer, a period's interval says little
_SLIVER = 1 / 3  # of the mean period's documents. A round period at an end with fewer is merged


class Periods(NamedTuple):
    """Runs of a design's levels."""

    names: list[str]
    of_levels: Ints
    middles: list[Any]  # the time of each one's median document


def checked_periods(given: Any) -> str | float | list[Any] | None:
    """Return `periods` as a result's settings keep it."""
    if given is None or (isinstance(given, str) and given in MONTHS_OF):
        return given
    if isinstance(given, numbers.Real):
        width = check_positive("periods", given)
        return int(width) if width.is_integer() else width
    if isinstance(given, datetime.date) or (isinstance(given, str) and given[:4].isdigit()):
        return [str(given)]  # one break
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(
            keyword("periods") + f" takes {', '.join(map(repr, MONTHS_OF))}, a width, or a list of "
            f"the times at which periods start, and not {brief(given)}"
        )
    plain = (each.item() if isinstance(each, np.number) else each for each in given)
    return [each if isinstance(each, numbers.Real) else str(each) for each in plain]


def named_starts(times: Numbers, periods: str | float | list[Any]) -> Numbers:
    """Return where each period but the first starts. `periods` has been checked."""
    named, is_date = keyword("periods", periods), times.dtype.kind == "M"
    if isinstance(periods, list):
        starts = np.unique([_as_time(each, is_date) for each in periods])
        sizes = np.bincount(np.searchsorted(starts, times, "right"), minlength=len(starts) + 1)
        if not len(starts) or not sizes.all():
            raise ValueError(
                named + " leaves a period with no document, or makes only one. The times run from "
                f"{times.min()} to {times.max()}"
            )
        return starts

    months = MONTHS_OF[periods] if isinstance(periods, str) else 12 * periods
    if (is_date and months % 1) or (isinstance(periods, str) and not is_date and months < 12):
        raise ValueError(named + " needs dates, and whole months; give a list of breaks instead")
    starts = _even_starts(times, f"{months:.0f}M" if is_date else months / 12)
    if not 0 < len(starts) < MOST_PERIODS:
        raise ValueError(
            named + f" makes {len(starts) + 1:,} period(s) of the times from {times.min()} to "
            f"{times.max()}, and there must be from 2 to {MOST_PERIODS}"
        )
    return starts


def round_starts(times: Numbers, n_units: float) -> Numbers:
    """Return those of the shortest round periods that a group's `n_units` can fill."""
    most = np.clip(n_units // _UNITS_A_PERIOD, _FEWEST_ROUND_PERIODS, _MOST_ROUND_PERIODS)
    distinct, sizes = np.unique(times, return_counts=True)
    earlier = np.cumsum(sizes) - sizes
    for width in _round_widths(distinct):
        starts = _even_starts(distinct, width)
        shares = earlier[np.searchsorted(distinct, starts)] / len(times)
        starts = starts[np.minimum(shares, 1 - shares) >= _SLIVER / (len(starts) + 1)]
        if 0 < len(starts) < most:
            return starts
    return distinct[1:][[np.argmin(np.abs(earlier[1:] - len(times) / 2))]]


def names_of(times: Numbers, starts: Numbers) -> list[str]:
    """Name each period by its first and last year, month, day or number, as suits the starts."""
    ends: Any = np.r_[times.min(), starts], np.r_[starts, times.max()]
    if times.dtype.kind == "M":
        units = (unit for unit in "YMD" if (starts.astype(f"M8[{unit}]") == starts).all())
        kind, joiner = f"M8[{next(units, 's')}]", " to "
    elif (times % 1 == 0).all():
        kind, joiner, ends = "int64", "–", np.ceil(ends)
    else:
        return [f"{first:g} to {last:g}" for first, last in zip(*ends, strict=True)]
    firsts, lasts = (each.astype(kind) for each in ends)
    lasts[:-1] -= 1
    joiner = "–" if kind == "M8[Y]" else joiner
    return [joiner.join(dict.fromkeys(map(str, each))) for each in zip(firsts, lasts, strict=True)]


def name_of_run(names: list[str]) -> str:
    """Name consecutive periods as one."""
    ends = re.split("–| to ", names[0])[0], re.split("–| to ", names[-1])[-1]
    return ("–" if "".join(ends).isdecimal() else " to ").join(ends)


def _as_time(given: Any, is_date: bool) -> Any:
    """Read one break. Among dates, a number is a year."""
    try:
        time = np.datetime64(str(given)) if is_date else float(given)
        if np.isfinite(time):
            return time
    except ValueError:
        pass
    example = f"dates such as {datetime.date(2022, 2, 24)}, or years" if is_date else "numbers"
    raise ValueError(keyword("periods") + f" must list {example}, and it has {brief(given)}")


def _even_starts(times: Numbers, width: str | float) -> Numbers:
    """Return those of the periods that hold a time. For dates, a width is such as "3M" or "7D"."""
    if not isinstance(width, str):
        return np.unique(times // width)[1:] * width
    size, kind = int(width[:-1]), f"M8[{width[-1]}]"
    origin = np.datetime64("0000").astype(kind)  # so that 20 years start in 1840, and not 1850
    return origin + np.unique((times.astype(kind) - origin).astype(np.int64) // size)[1:] * size


def _round_widths(times: Numbers) -> Iterator[str | float]:
    """Yield ever larger widths, up to the span of these sorted times."""
    if is_date := times.dtype.kind == "M":
        yield from ("1D", "7D", "1M", "3M", "6M")
    span = (times[-1] - times[0]) / (np.timedelta64(365, "D") if is_date else 1)
    largest = int(np.floor(np.log10(span)))
    for power in range(max(largest - 2, 0) if is_date else largest - 2, largest + 1):
        for step in (1, 2, 2.5, 5) if power > 0 else (1, 2, 5):
            yield f"{12 * step * 10**power:.0f}M" if is_date else step * 10.0**power
