"""What a figure shows. `drawing` draws it for a paper, and `report.plots` for a browser."""

import itertools
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints

BLUE, RED, GREY, SLATE = "#2563a8", "#d1495b", "#9aa5b1", "#616e7c"
INK = "#1f2933"
COLOURS = (BLUE, RED, "#009e73", "#e69f00", "#7b4ea3", "#56b4e9", "#8c6d31", "#cc79a7")
EVIDENCE = "Evidence, −log₁₀ p"
ON_PERIODS = "Each point is a whole period, drawn at its median time."
LONGEST_LABEL = 30
MOST_JOINED = 40  # a longer series is drawn as points, since a line through it would be a scribble

_SMALLEST_P_VALUE = 1e-300  # so that its logarithm is finite
_MARGIN = 0.06  # of an axis's range, at each end
_LONGEST_REACH = 3  # of an interval from its estimate, in median reaches
_MOST_NAMED = 20
_COST_OF_LEADING = 16  # to hide a word that may get a name is as bad as to hide this many others
_PANELS_A_ROW = 3
_GAPS = (0.5, 1.3, 2.4)  # from a point to its name, in heights of a name
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


class Series(NamedTuple):
    """Estimates with their intervals, in one colour. It is in the legend if it has a name."""

    name: Any
    labels: Sequence[Any]
    value: Floats
    low: Floats
    high: Floats
    colour: str | None = None  # by default, one of its own

    @property
    def numbers(self) -> Floats:
        """The values, the lows and the highs."""
        return np.array([self.value, self.low, self.high], float)


class Intervals(NamedTuple):
    """A panel with a row for each label, or with the labels as times along the axis `over`."""

    series: Sequence[Series]
    axis: str
    title: str = ""
    over: str | None = None
    notes: Mapping[Any, str] = {}  # by label, at the right of its row
    baseline: float | None = 0.0
    is_log: bool = False
    turn: tuple[Any, Any, Any] | None = None  # a time, with its interval

    @property
    def rows(self) -> list[Any]:
        """The labels, from the top down."""
        return list(dict.fromkeys(label for each in self.series for label in each.labels))

    def places(self) -> Iterator[Any]:
        """Yield each series' times, or its rows. Series that share a row lie side by side in it."""
        if self.over is not None:
            yield from (list(each.labels) for each in self.series)
            return
        sharing: dict[Any, list[int]] = {label: [] for label in self.rows}
        for number, each in enumerate(self.series):
            for label in each.labels:
                sharing[label].append(number)
        places = {
            (label, number): row + 0.8 * ((n + 1) / (len(numbers) + 1) - 0.5)
            for row, (label, numbers) in enumerate(sharing.items())
            for n, number in enumerate(numbers)
        }
        for number, each in enumerate(self.series):
            yield [places[label, number] for label in each.labels]

    @property
    def n_lines(self) -> float:
        """The height of its rows, in lines of text."""
        return max(len(self.rows), 0.55 * sum(len(each.labels) for each in self.series))


class Cloud(NamedTuple):
    """A panel of each word's effect against its evidence."""

    words: Sequence[str]
    effect: Floats
    p_value: Floats
    found: Ints  # the rows of the discoveries, in the order in which they get names
    axis: str
    title: str = ""

    @property
    def is_log(self) -> bool:
        """Whether its axis is logarithmic."""
        return False

    @property
    def evidence(self) -> Floats:
        """Each word's height."""
        return -np.log10(np.maximum(self.p_value, _SMALLEST_P_VALUE))

    @property
    def layers(self) -> list[tuple[str, Ints, str]]:
        """The name, the rows and the colour of each kind of point."""
        others = np.setdiff1d(np.arange(len(self.words)), self.found)
        return [("Other words", others, GREY), ("Discoveries", np.asarray(self.found, int), RED)]

    @property
    def leading(self) -> list[int]:
        """The rows to name if there is room: the first, and in turn those both large and sure."""
        found = np.asarray(self.found, int)
        merits = (self.effect * self.evidence)[found]  # evidence alone would name function words
        turns = np.r_[np.arange(len(found)), 2 * np.arange(len(found))]
        both = np.r_[found, found[np.argsort(-merits, kind="stable")]]
        return list(dict.fromkeys(both[np.argsort(turns, kind="stable")].tolist()))[
            : 2 * _MOST_NAMED
        ]


class Chart(NamedTuple):
    """Panels under one title."""

    panels: Sequence[Intervals | Cloud]
    title: str = ""
    caption: str = ""

    def grids(self) -> Iterator[list[Sequence[Intervals | Cloud]]]:
        """Yield each run of panels of one kind, in rows."""
        for _, alike in itertools.groupby(self.panels, lambda p: getattr(p, "over", "") is None):
            run = list(alike)
            n_columns = 2 if len(run) == 4 else min(len(run), _PANELS_A_ROW)
            yield [run[start : start + n_columns] for start in range(0, len(run), n_columns)]

    def look_of(self, series: Series) -> tuple[str, int]:
        """Return a series' colour and the number of its marker, which go by its name."""
        every = (each for panel in self.panels for each in getattr(panel, "series", ()))
        names = list(
            dict.fromkeys(each.name for each in every if each.name != "" and not each.colour)
        )
        number = names.index(series.name) if series.name in names else 0
        return series.colour or COLOURS[number % len(COLOURS)], number

    def limits(self, panel: Intervals | Cloud) -> tuple[float, float]:
        """Return the ends of a panel's axis of values. Panels of one quantity share them.

        An interval far longer than the rest runs off the edge, or it would squeeze them together.
        """
        numbers: list[Any] = [np.empty((3, 0))]
        for each in (other for other in self.panels if other.axis == panel.axis):
            if isinstance(each, Cloud):
                numbers.append([each.effect] * 3)
            else:
                numbers += [series.numbers for series in each.series]
                numbers += [np.full((3, 1), each.baseline, float)]
        with np.errstate(all="ignore"):
            scaled = np.log(np.hstack(numbers)) if panel.is_log else np.hstack(numbers)
            parts = scaled[0], scaled[1:], scaled[1:] - scaled[0]
        values, ends, reaches = (each[np.isfinite(each)] for each in parts)
        values = values if len(values) else np.zeros(1)
        reach = max(np.ptp(values), _LONGEST_REACH * np.median(np.abs(np.r_[reaches, 0])))
        ends = np.r_[values, ends.clip(values.min() - reach, values.max() + reach)]
        limits = [ends.min(), ends.max()] + np.array([-1, 1]) * (_MARGIN * np.ptp(ends) or 1)
        low, high = np.exp(limits) if panel.is_log else limits
        return float(low), float(high)


def placed_names(
    cloud: Cloud, points: Floats, widths: Floats, height: float, size: Floats
) -> dict[int, Floats]:
    """Find room in a panel for the names of `cloud.leading`, which have these widths.

    Return the offset of each name's centre from its word's point, by row. No name covers another,
    or a line to one, and each hides as few discoveries as it can. All lengths have one unit.
    """

    def overlaps(spots: Floats, centres: Floats, reaches: Floats) -> Any:
        return (np.abs(spots[..., None, :] - centres) < reaches).all(axis=-1)

    gaps, sides = map(np.array, zip(*itertools.product(_GAPS, _SIDES), strict=True))
    valued = points[np.r_[cloud.found, np.repeat(cloud.leading, _COST_OF_LEADING)].astype(int)]
    centres, halves = np.empty((2, 0, 2))  # of the names and of dots along their lines
    placed: dict[int, Floats] = {}
    for row, width in zip(cloud.leading, widths, strict=True):
        half = np.array([width, height]) / 2
        places = points[row] + sides * (half + gaps[:, None] * height)
        lines = np.linspace(points[row], places, 8, axis=1)
        is_free = ((places >= half) & (places <= size - half)).all(axis=1)
        is_free &= ~overlaps(places, centres, halves + half).any(axis=1)
        is_free &= ~overlaps(lines, centres, halves).any(axis=(1, 2))
        if is_free.any() and len(placed) < _MOST_NAMED:
            costs = gaps + np.sqrt(overlaps(places, valued, half).sum(axis=1))
            best = np.argmin(np.where(is_free, costs, np.inf))
            placed[row] = places[best] - points[row]
            centres = np.vstack([centres, places[best], lines[best]])
            halves = np.vstack([halves, half, np.full(lines[best].shape, height / 8)])
    return placed


def ratio_ticks(low: float, high: float) -> list[float]:
    """Return round numbers for a logarithmic axis."""
    for steps in ((1, 1.2, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        every = np.outer(10.0 ** np.arange(-9, 10), steps).ravel()
        if len(ticks := every[(every >= low) & (every <= high)]) <= 6:
            break
    return ticks.tolist()


def p_text(p_value: float, name: str = "p") -> str:
    """Write a p-value as a paper would."""
    if np.isnan(p_value):
        return "not tested"
    digits = 3 if f"{p_value:.2g}" in ("0.01", "0.05", "0.1") else 2  # to show which side it is on
    return f"{name} < 0.001" if p_value < 0.001 else f"{name} = {p_value:.{digits}g}"


def first_words(given: Any) -> str:
    """Name a set of words by its first two."""
    words = [given] if isinstance(given, str) else list(map(str, given))
    return ", ".join(words[:2]) + ", …" * (len(words) > 2)


def ems(text: str) -> float:
    """Return a generous guess at a text's width, in heights of its letters."""
    is_wide = (c in "mwMW" or unicodedata.east_asian_width(c) in "WF" for c in text)
    return sum(1 if each else 0.63 for each in is_wide)


def short(label: Any, longest: int = LONGEST_LABEL) -> str:
    """Return a label that can be drawn."""
    shown = "".join(c if c.isprintable() or c in "\u200c\u200d" else "\ufffd" for c in str(label))
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"
