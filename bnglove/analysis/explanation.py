"""`Explanation`: why a word's use differs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bnglove._utils import html
from bnglove._utils.references import citations
from bnglove.analysis import figures
from bnglove.analysis.adjusted_means import Usage
from bnglove.analysis.concordance import Uses
from bnglove.analysis.contrasts import neighbours, telling_contexts, typical_passages
from bnglove.analysis.turning import Course, TurningPoint
from bnglove.analysis.word_regressions import Study
from bnglove.corpus.passages import Passage
from bnglove.uncertainty.results import Scores


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How the groups use one word. Printing it gives a summary.

    The dicts have an entry for each group that uses the word. For a trend, the groups are
    ``"before"`` the turning point, and ``"after"``, which includes it.

    Attributes
    ----------
    word : str
    distance, low, high, p_value, q_value : float
        As in `Differences`.
    per_million : dict of float
        The word's uses in a million of each group's tokens.
    neighbours : dict of Scores
        The words that the whole corpus uses most as the group uses this one, with their cosines.
    contexts : dict of Scores
        The words that best tell the group's uses from the others. The column ``"share"`` is the
        share of its uses that have that word within five tokens, ``"share_elsewhere"`` is the same
        for the other groups, and the value is the difference.
    passages : dict of list of Passage
        Uses that are typical of the group, each from another independent unit.
    path : Scores or None
        For a trend, the word's place along its direction of change in up to 12 periods. The
        columns are each period's ``"first"`` and ``"last"`` time, and ``"per_million"``.
    turning_point : TurningPoint or None
        For a trend.
    """

    word: str
    distance: float
    low: float
    high: float
    p_value: float
    q_value: float
    per_million: dict[Any, float]
    neighbours: dict[Any, Scores]
    contexts: dict[Any, Scores]
    passages: dict[Any, list[Passage]]
    path: Scores | None
    turning_point: TurningPoint | None
    _papers: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def references(self) -> list[str]:
        """The papers behind the methods that gave this result."""
        return citations(*self._papers)

    def plot(self) -> Any:
        """Draw each group's neighbours with their intervals, below the path of a trend.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return figures.word_figure(self.word, self.neighbours, self.path, self.turning_point)

    def _heading(self) -> list[str]:
        lines = [
            f"{self.word}: distance {self.distance:.3f} ({self.low:.3f} to {self.high:.3f}), "
            f"p = {self.p_value:.2g}" + f", q = {self.q_value:.2g}" * (not np.isnan(self.q_value))
        ]
        if self.turning_point is not None:
            lines.append("Turning point: {} ({} to {})".format(*self.turning_point))
        return lines

    def __repr__(self) -> str:
        return "\n".join(lines_of(self))

    def _repr_html_(self) -> str:
        groups = list(self.neighbours)
        summary = {
            "group": groups,
            "per_million": [self.per_million[group] for group in groups],
            "nearest words": [self.neighbours[group].labels for group in groups],
            "telling contexts": [self.contexts[group].labels for group in groups],
        }
        quoted = [(group, each) for group in groups for each in self.passages[group]]
        passages = {"group": [row[0] for row in quoted], "passage": [str(row[1]) for row in quoted]}
        return html.page(
            html.table(". ".join(self._heading()), summary),
            html.table("Typical passages", passages),
        )


def lines_of(explanation: Explanation) -> list[str]:
    """Return the summary, in which a word may hold any character."""
    lines = explanation._heading()
    for group, nearest in explanation.neighbours.items():
        lines += [
            "",
            f"{group}: {explanation.per_million[group]:,.0f} uses in a million tokens",
            f"  Nearest words: {', '.join(nearest.labels)}",
            f"  Telling contexts: {', '.join(explanation.contexts[group].labels) or 'none'}",
            *(f"  > {passage}" for passage in explanation.passages[group]),
        ]
    return lines


def explained(
    study: Study,
    uses: Uses,
    numbers: dict[str, float],
    topn: int,
    n_passages: int,
    papers: tuple[str, ...],
) -> Explanation:
    """Explain a word whose test gave these numbers."""
    usage, labels = Usage.of(study, uses), study.design.labels
    of_levels, path, turning_point = np.arange(len(labels)), None, None
    if study.design.is_trend:
        course = Course.of(usage)
        path, turning_point = replace(course.path(uses), _papers=papers), course.turning_point
        labels, of_levels = ["before", "after"], (of_levels >= course.turn).astype(np.int64)

    present, groups = np.unique(of_levels[usage.levels], return_inverse=True)
    names = [labels[group] for group in present]
    rates = study.rates([uses], of_levels)[0, present].tolist()

    def by_group(scores: Iterable[Scores]) -> dict[Any, Scores]:
        return {
            name: replace(each, _papers=papers) for name, each in zip(names, scores, strict=True)
        }

    return Explanation(
        uses.word,
        **numbers,
        per_million=dict(zip(names, rates, strict=True)),
        neighbours=by_group(neighbours(usage, groups, topn)),
        contexts=by_group(telling_contexts(usage, groups, topn)),
        passages=dict(zip(names, typical_passages(usage, groups, n_passages), strict=True)),
        path=path,
        turning_point=turning_point,
        _papers=papers,
    )
