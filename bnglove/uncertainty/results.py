"""`Neighbour`, `Estimate`, `Scores` and `Association`: numbers with their intervals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Floats
from bnglove._utils.checks import suggest
from bnglove._utils.frames import data_frame
from bnglove._utils.messages import printable, printable_lines
from bnglove._utils.references import citations

_ROWS_SHOWN = 20


class Neighbour(NamedTuple):
    """A word near another.

    Attributes
    ----------
    word : str
    similarity : float
        The cosine that another such corpus is expected to give. It is lower than that of the
        fitted vectors, since the word was chosen for being near.
    low, high : float
        The interval of the cosine.
    probability : float
        The probability that the word is among the `topn` nearest.
    """

    word: str
    similarity: float
    low: float
    high: float
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """One number with its interval.

    Attributes
    ----------
    value : float
        The statistic of the fitted vectors.
    low, high : float
    draws : ndarray
        The calibrated draws of which the interval is a pair of quantiles.
    settings : dict
    """

    value: float
    low: float
    high: float
    draws: Floats
    settings: dict[str, Any]
    _papers: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def references(self) -> list[str]:
        """The papers behind the methods that gave this result."""
        return citations(*self._papers)

    def table(self) -> Any:
        """Return a pandas DataFrame of one row."""
        return data_frame([self._fields()])

    def _fields(self) -> dict[str, float]:
        return {"value": self.value, "low": self.low, "high": self.high}

    def _described(self) -> str:
        prob = self.settings["prob"]
        return f"{self.value:.3g}, {prob:.0%} interval {self.low:.3g} to {self.high:.3g}"

    def __repr__(self) -> str:
        return f"<Estimate: {self._described()}>"

    def _repr_html_(self) -> str:
        return html.page(self._as_html("Estimate"))

    def _as_html(self, name: str) -> html.Html:
        title = f"{name}, with its {self.settings['prob']:.0%} interval"
        return html.table(title, {name: [value] for name, value in self._fields().items()})


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """A number with its interval for each of some words, documents or groups.

    ``scores[label]`` gives one's value, low and high. Iterating gives the labels.

    Attributes
    ----------
    labels : list
        The words, the documents' numbers, or the groups' values.
    value, low, high : ndarray
    columns : dict of str to ndarray
        Whatever else is known of each, such as ``"probability"`` or ``"n_documents"``.
    missing : list of str
        The words that were asked for, and that the fit lacks.
    settings : dict
        Its ``"label"`` says what the labels are.
    """

    labels: list[Any]
    value: Floats
    low: Floats
    high: Floats
    settings: dict[str, Any]
    columns: dict[str, Any] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    _papers: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def references(self) -> list[str]:
        """The papers behind the methods that gave this result."""
        return citations(*self._papers)

    def table(self) -> Any:
        """Return a pandas DataFrame with a row for each label."""
        return data_frame(self._all_columns())

    def _all_columns(self) -> dict[str, Any]:
        numbers = {"value": self.value, "low": self.low, "high": self.high} | self.columns
        name = self.settings["label"]
        return {f"{name}_" if name in numbers else name: self.labels} | numbers

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __getitem__(self, label: Any) -> tuple[float, float, float]:
        if label not in self.labels:
            raise KeyError(f"{label!r} has no score{suggest(str(label), map(str, self.labels))}")
        place = self.labels.index(label)
        return float(self.value[place]), float(self.low[place]), float(self.high[place])

    def __repr__(self) -> str:
        n, half = len(self), _ROWS_SHOWN // 2
        shown = np.arange(n) if n <= _ROWS_SHOWN else np.r_[:half, n - half : n]
        width = max((len(str(self.labels[row])) for row in shown), default=0)
        lines = [
            f"{self.labels[row]!s:{width}}  {self.value[row]:6.3f}  "
            f"({self.low[row]:.3f} to {self.high[row]:.3f})"
            for row in shown
        ]
        lines[half:half] = ["..."] * (n > _ROWS_SHOWN)
        return printable_lines([f"<{self._title()}>", *lines])

    def _repr_html_(self) -> str:
        return html.page(_scores_as_html(self, self._title()), *missing_as_html(self.missing))

    def _title(self) -> str:
        return "Scores: {n:,} by {label}, with {prob:.0%} intervals".format(
            n=len(self), **self.settings
        )


@dataclass(frozen=True, eq=False, repr=False)
class Association(Estimate):
    """The result of `Fit.weat`: an `Estimate` of the effect size, and more.

    The interval and the p-value answer different questions. The interval says how much the effect
    size would change with another corpus. The p-value says how often a random division of the
    words gives so large a difference, and it takes the vectors as exact.

    Attributes
    ----------
    p_value : float
        One-sided, for X lying nearer to A than Y does. It is the larger of two: from dividing the
        targets at random, and from dividing the attributes.
    caliskan_p_value : float
        That from the targets alone, for comparison with published results.
    scores : Scores
        Each target word's mean cosine with A, less that with B.
    missing : list of str
        The words that the fit lacks.
    """

    p_value: float
    caliskan_p_value: float
    scores: Scores
    missing: list[str]

    def _fields(self) -> dict[str, float]:
        return super()._fields() | {
            "p_value": self.p_value,
            "caliskan_p_value": self.caliskan_p_value,
        }

    def _described(self) -> str:
        x, y, a, b = (len(self.settings[name]) for name in "XYAB")
        is_least = self.p_value <= 1 / min(math.comb(x + y, x), math.comb(a + b, a))
        limit = ", the least for so few words" if is_least and self.p_value >= 0.05 else ""
        return f"{super()._described()}; p = {self.p_value:.2g}{limit}"

    def __repr__(self) -> str:
        missing = f"; missing {printable(', '.join(self.missing))}" if self.missing else ""
        return f"<Association: effect size {self._described()}{missing}>"

    def _repr_html_(self) -> str:
        words = _scores_as_html(self.scores, "Each target's mean cosine with A, less that with B")
        return html.page(self._as_html("Effect size"), words, *missing_as_html(self.missing))


def columns_of(scores: Scores) -> dict[str, Any]:
    """Return the columns of its table, without pandas."""
    return scores._all_columns()


def _scores_as_html(scores: Scores, title: str) -> html.Html:
    """Return its table."""
    return html.table(title, scores._all_columns(), shows_ends=True)


def numbers_of(estimate: Estimate) -> dict[str, float]:
    """Return the one row of its table."""
    return estimate._fields()


def described(estimate: Estimate) -> str:
    """Return its value and its interval, in words."""
    return estimate._described()


def missing_as_html(words: list[str]) -> list[html.Html]:
    """Name any words that the fit lacks."""
    return [html.paragraph(f"Not in the fit: {', '.join(words)}.")] if words else []
