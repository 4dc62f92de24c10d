"""`ScoreTable` and `GroupScores`: scores with several labels each, and contrasts among scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.messages import printable_lines
from bnglove.uncertainty.results import Scores

_ROWS_SHOWN = 24


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTable(Scores):
    """`Scores` whose labels have parts, such as a word and a group.

    ``scores["nurse", "F"]`` gives one's value, low and high, and `table` has a column for each
    part. ``settings["label"]`` names the parts. Contrasts also have the `columns` ``"p_value"`` and
    ``"q_value"``.
    """

    def _all_columns(self) -> dict[str, Any]:
        numbers = {"value": self.value, "low": self.low, "high": self.high} | self.columns
        names = (f"{name}_" if name in numbers else name for name in self.settings["label"])
        parts = [each if isinstance(each, tuple) else (each,) for each in self.labels]
        return {name: [each[n] for each in parts] for n, name in enumerate(names)} | numbers

    def _title(self) -> str:
        names = ", ".join(self.settings["label"])
        return f"Scores: {len(self):,} by {names}, with {self.settings['prob']:.0%} intervals"

    def __repr__(self) -> str:
        shown = self.labels[:_ROWS_SHOWN]
        names = ["  ".join(map(str, each)) if isinstance(each, tuple) else each for each in shown]
        width, p_values = max(map(len, names), default=0), self.columns.get("p_value")
        lines = [
            f"{name:{width}}  {self.value[n]:6.3f}  ({self.low[n]:.3f} to {self.high[n]:.3f})"
            + ("" if p_values is None else f"  p = {p_values[n]:.2g}")
            for n, name in enumerate(names)
        ]
        return printable_lines([f"<{self._title()}>", *lines, *["..."] * (len(self) > len(shown))])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupScores(Scores):
    """`Scores` of groups, which can also be compared.

    Attributes
    ----------
    contrasts : ScoreTable
        Such as ``contrasts["F minus M"]``, with intervals and p-values. It has each pair of up to
        30 groups, and for numbers or dates the ``"trend"``: a straight line's change from the
        first to the last.
    """

    contrasts: ScoreTable


def differences_among(
    labels: Sequence[Any], pairs: Iterable[tuple[int, ...]]
) -> tuple[list[str], Floats]:
    """Return a name for each pair, and a row that subtracts its second member from its first."""
    firsts, seconds = np.reshape(list(pairs), (-1, 2)).astype(int).T
    names = [f"{labels[a]} minus {labels[b]}" for a, b in zip(firsts, seconds, strict=True)]
    return names, np.eye(len(labels))[firsts] - np.eye(len(labels))[seconds]


def adjusted_for_many(p_values: Floats) -> Floats:
    """Return the false discovery rate at which each is found (Benjamini and Hochberg 1995).

    Each row is one family, in which NaN is no test. A row's least is Simes's (1986) p-value.
    """
    order = np.argsort(p_values, axis=-1, kind="stable")  # NaN comes last
    n_tests = np.isfinite(p_values).sum(axis=-1, keepdims=True)
    scaled = np.take_along_axis(p_values, order, -1) * n_tests / np.arange(1, order.shape[-1] + 1)
    adjusted = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    return np.take_along_axis(adjusted, np.argsort(order, axis=-1), -1)


def contrasts_of_words(
    words: Sequence[str],
    names: Sequence[str],
    numbers: Floats,
    q_values: Floats,
    settings: dict[str, Any],
    papers: tuple[str, ...],
) -> ScoreTable:
    """Lay out values, lows, highs and p-values, each of shape (words, contrasts).

    A contrast's q-value allows for the word's other contrasts, and is no lower than the word's.
    """
    value, low, high, p_value = numbers.reshape(4, -1)
    q_value = np.maximum(adjusted_for_many(numbers[3]), q_values[:, None]).ravel()
    labels = [(word, name) for word in words for name in names]
    settings = settings | {"label": ("word", "contrast")}
    columns = {"p_value": p_value, "q_value": q_value}
    return ScoreTable(labels, value, low, high, settings, columns, _papers=papers)
