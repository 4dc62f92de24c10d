"""`Explanation`: why a word differs, by its rates, its contexts and its passages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bnglove._utils import html
from bnglove._utils.messages import printable_lines
from bnglove._utils.references import citations
from bnglove.analysis.charts import GREY, INK, ON_PERIODS, Chart, Intervals, Series, p_text, short
from bnglove.analysis.drawing import drawn
from bnglove.analysis.telling import WINDOW
from bnglove.analysis.turning import TurningPoint
from bnglove.corpus.passages import Passage
from bnglove.uncertainty.results import Scores

_MOST_DRAWN = 8  # groups, and contexts of each
_MOST_HINTS = 5
_RATE = "Uses in a million tokens"

_Kind = TypeVar("_Kind", bound="Explanation")


class Wording(NamedTuple):
    """What an explanation says in words."""

    question: str  # as in "does its use differ by party?"
    findings: list[str]  # sentences that follow the test's numbers
    titles: dict[Any, str]  # of the groups, and of the keys of `per_million`
    over: str | None
    turn: TurningPoint | None = None  # if the change is more than chance
    panels: Sequence[Intervals] = ()  # that the result adds to the figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How the groups use one word. Printing it gives a summary.

    `neighbours`, `contexts` and `passages` have an entry for each group. For a trend, the groups
    are ``"before"`` the turning point and ``"after"``, which includes it. If you listed breaks, or
    there is no turning point, they are those of `per_million`. With groups and times together, each
    is a group in a period, and is compared with the other groups in that period.

    Attributes
    ----------
    word : str
    p_value, q_value : float
        Of the result's test. They are NaN if too few units use the word.
    distance, low, high : float
        As in `Differences`. They are NaN for other results.
    per_million : dict of float
        The word's uses in a million tokens, in the same groups or periods as the result's table.
    rates : Scores
        The same with intervals. Over time they are by calendar period, with the columns
        ``"period"`` and, if there are groups too, ``"group"``.
    collocates : list of str
        The words that stand near it in all the groups together, far more than chance explains.
    contexts : dict of Scores
        The words that stand near it more in this group than in the others. The column ``"share"``
        is the share of its uses that have that word within five tokens, ``"share_elsewhere"`` is
        the same for the others, and the value is the difference. ``"is_sure"`` says whether chance
        can hardly explain it, among so many candidates. Function words are left out. With
        several groups, a word that this one surely avoids is listed too.
    neighbours : dict of Scores
        The words of like meaning to which this group's use is surely nearer than the others' is.
        The value is the difference of the columns ``"cosine"`` and ``"cosine_elsewhere"``.
    passages : dict of list of Passage
        Uses that show those contexts, each from another independent unit.
    path : Scores or None
        For a trend, the word's place along its direction of change in each period. The columns are
        those of `rates`, each period's ``"first"`` and ``"last"`` time, and ``"per_million"``.
    turning_point : TurningPoint or None
        For a trend. It and the path are printed and drawn only if the p-value is under `fdr`.
    """

    word: str
    distance: float
    low: float
    high: float
    p_value: float
    q_value: float
    per_million: dict[Any, float]
    rates: Scores
    collocates: list[str]
    neighbours: dict[Any, Scores]
    contexts: dict[Any, Scores]
    passages: dict[Any, list[Passage]]
    path: Scores | None
    turning_point: TurningPoint | None
    _wording: Wording = field(kw_only=True)
    _papers: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def references(self) -> list[str]:
        """The papers behind the methods that gave this result."""
        return citations(*self._papers)

    def plot(self) -> Any:
        """Draw the word's rates, the path of a trend, and the contexts that set each group apart.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return drawn(self._chart())

    def _worded(self: "_Kind", papers: tuple[str, ...], **wording: Any) -> "_Kind":
        """Add what only the result knows."""

        def cited(part: Any) -> Any:
            if isinstance(part, dict):
                return {group: cited(each) for group, each in part.items()}
            return None if part is None else replace(part, _papers=papers)

        parts = {k: cited(getattr(self, k)) for k in ("rates", "neighbours", "contexts", "path")}
        return replace(self, **parts, _wording=self._wording._replace(**wording), _papers=papers)

    def _chart(self) -> Chart:
        drawn = [group for group, contexts in self.contexts.items() if len(contexts)]
        if len(self.contexts) > 2:
            drawn = [group for group in drawn if self.contexts[group].columns["is_sure"].any()]
        titles = self._wording.titles
        panels = [_contexts_panel(self.contexts[g], titles[g]) for g in drawn[:_MOST_DRAWN]]
        caption = [*self._wording.findings, f"Intervals are {self.rates.settings['prob']:.0%}."]
        caption += [ON_PERIODS] * (self._wording.over is not None)
        if panels:
            caption.append(
                f"Beside each word stand the shares of the uses of {short(self.word)} that have it "
                f"within {WINDOW} tokens, here and in the rest."
                + " Groups with no telling context are not drawn."
                * (len(drawn) < len(self.contexts))
            )
        title = f"{short(self.word)}: {self._wording.question} {self._numbers()}"
        return Chart([*self._overview(), *panels], title, " ".join(caption))

    def _overview(self) -> list[Intervals]:
        """Return the panels that do not belong to one group."""
        over = self._wording.over
        panels = [Intervals(_by_group(self.rates), _RATE, "How often", over)]
        if self.path is not None and (turn := self._wording.turn):  # even noise has a direction
            axis = "Contexts, from earlier (−) to later (+)"
            if "group" in self.path.columns:
                axis = "Contexts, along the change in the gap"
            panels.append(Intervals(_by_group(self.path), axis, "How it is used", over, turn=turn))
        return [*panels, *self._wording.panels]

    def _numbers(self) -> str:
        numbers = {"p": self.p_value, "q": self.q_value}
        known = (p_text(value, name) for name, value in numbers.items() if not np.isnan(value))
        return ", ".join(known) or "Not tested."

    def _heading(self) -> list[str]:
        distance = f"distance {self.distance:.3f} ({self.low:.3f} to {self.high:.3f}), "
        opening = f"{self._wording.question} " if np.isnan(self.distance) else distance
        return [
            f"{self.word}: {opening}{self._numbers()}",
            *self._wording.findings,
            f"{_RATE}: {self._rates_text()}",
            *[f"Near it in general: {', '.join(self.collocates)}."] * bool(self.collocates),
        ]

    def _rates_text(self) -> str:
        def written(rate: float) -> str:
            return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"

        parts, last = [], None
        for key, rate in self.per_million.items():
            title = self._wording.titles[key]
            if isinstance(key, tuple):  # a period is named once for all its groups
                title, last = title if key[1] != last else str(key[0]), key[1]
            parts.append(f"{title} {written(rate)}")
        return "; ".join(parts) + "."

    def _lists(self, group: Any) -> dict[str, list[str]]:
        contexts = self.contexts[group]
        sure = contexts.columns["is_sure"]
        shown = np.array([f"{w} ({n})" for w, n in _shares(contexts).items()], object)
        return {
            "Telling contexts": shown[sure & (contexts.value > 0)].tolist(),
            "Avoided": shown[sure & (contexts.value < 0)].tolist(),
            "Perhaps by chance": shown[~sure][:_MOST_HINTS].tolist(),
            "Nearer in meaning": self.neighbours[group].labels,
        }

    def __repr__(self) -> str:
        return printable_lines(lines_of(self))

    def _repr_html_(self) -> str:
        titles, lists = self._wording.titles, {g: self._lists(g) for g in self.contexts}
        summary: dict[str, list[Any]] = {"group": [titles[group] for group in lists]}
        for each in lists.values():
            for name, words in each.items():
                summary.setdefault(name.lower(), []).append(words)
        quoted = [(titles[group], str(each)) for group in lists for each in self.passages[group]]
        passages = {"group": [row[0] for row in quoted], "passage": [row[1] for row in quoted]}
        first, *others = self._heading()
        return html.page(
            html.table(first, summary),
            *map(html.paragraph, others),
            html.table("Passages", passages),
        )


def lines_of(explanation: Explanation) -> list[str]:
    """Return the summary, in which a word may hold any character."""
    lines = explanation._heading()
    for group, passages in explanation.passages.items():
        lists = explanation._lists(group).items()
        own = [f"  {name}: {', '.join(words)}" for name, words in lists if words]
        own += [f"  > {passage}" for passage in passages]
        lines += ["", explanation._wording.titles[group], *own] * bool(own)
    return lines


def _shares(contexts: Scores) -> dict[str, str]:
    def percent(share: float) -> str:
        return f"{100 * share:.{int(0 < round(share, 3) < 0.01)}f}%"

    pairs = zip(contexts.columns["share"], contexts.columns["share_elsewhere"], strict=True)
    notes = (f"{percent(here)} v {percent(elsewhere)}" for here, elsewhere in pairs)
    return dict(zip(contexts.labels, notes, strict=True))


def _series(name: Any, scores: Scores, rows: Any, scale: float = 1) -> Series:
    numbers = (scale * each[rows] for each in (scores.value, scores.low, scores.high))
    return Series(name, [scores.labels[row] for row in rows], *numbers)


def _by_group(scores: Scores) -> list[Series]:
    groups = scores.columns.get("group", [""] * len(scores))
    return [
        _series(name, scores, [row for row, group in enumerate(groups) if group == name])
        for name in dict.fromkeys(groups)
    ]


def _contexts_panel(contexts: Scores, title: str) -> Intervals:
    is_sure = contexts.columns["is_sure"][:_MOST_DRAWN]
    kinds = ("Telling context", is_sure, INK), ("Perhaps by chance", ~is_sure, GREY)
    series = [
        _series(name, contexts, np.flatnonzero(is_kind), 100)._replace(colour=colour)
        for name, is_kind, colour in kinds
    ]
    return Intervals(
        series, "Share of uses, less the rest's (points)", title, notes=_shares(contexts)
    )
