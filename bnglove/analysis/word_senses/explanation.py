"""`SenseExplanation`: what tells a word's senses apart, and who uses each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.cells import Cells
from bnglove.analysis.charts import Intervals, Series
from bnglove.analysis.concordance import Uses
from bnglove.analysis.embedding_regression import COMMON_USES
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.explanation_builder import Explainer
from bnglove.analysis.telling import Sightings
from bnglove.analysis.word_senses.finder import Finder
from bnglove.analysis.word_senses.mixture import REASONS, Mixture
from bnglove.analysis.word_senses.shares import Shares
from bnglove.embedding.geometry import largest, unit_vectors
from bnglove.posterior.contrasts import ScoreTable
from bnglove.uncertainty.results import Scores

_MOST_NEIGHBOURS = 8000  # rarer words are too often near by chance
_OF_THE_OTHERS = 0.5  # this much of a word's cosine with the nearest other sense counts against it
_WORDS_A_NAME = 3
_FEWEST_UNITS, _LEAST_RATIO = 3, 2  # for a telling context: its units, and its rate over the rest's
_MOST_PANELS = 8  # of groups over time
_AXIS = "Share of its uses"


@dataclass(frozen=True, eq=False, repr=False)
class SenseExplanation(Explanation):
    """An `Explanation` whose `contexts`, `neighbours` and `passages` have an entry for each sense.

    The contexts and the neighbours have no intervals, since the senses were found from them.

    Attributes
    ----------
    shares : ScoreTable
        Each sense's share in each group, period or both, as ``shares[0, "Whig"]``.
    gained, lost : dict
        The senses that were gained or lost over time, each with the first period that surely has it
        or that lacks it.
    reason : str
        Why the word has only one sense, if so.
    """

    shares: ScoreTable
    gained: dict[int, Any]
    lost: dict[int, Any]
    reason: str

    def _overview(self) -> list[Intervals]:
        return list(self._wording.panels)

    def _heading(self) -> list[str]:
        tested = f" {self._wording.question.capitalize()} {self._numbers()}"
        opening = f"{self.word}: {len(self.contexts)} sense(s)."
        return [opening + tested * bool(np.isfinite(self.p_value)), *self._wording.findings]


@dataclass(frozen=True)
class SenseExplainer:
    """What the explanations of one text's senses share."""

    finder: Finder

    @cached_property
    def cells(self) -> Cells:
        """The groups or periods in which shares are given."""
        return Cells.of_periods(self.finder.question.design)

    @cached_property
    def _plain(self) -> Explainer:
        return Explainer(self.finder.question, None, self.cells, finds_turns=False)

    @cached_property
    def _candidates(self) -> tuple[Ints, Floats]:
        """The words that may be a sense's neighbours, and their directions."""
        space, text = self.finder.space, self.finder.question.text
        n_words = min(text.n_words_with(COMMON_USES), _MOST_NEIGHBOURS, len(space.weights))
        is_left = space.directions[:n_words].any(axis=1) & ~self._plain.is_function[:n_words]
        return np.flatnonzero(is_left), space.directions[:n_words][is_left]

    def neighbours(self, uses: Uses, mixture: Mixture, topn: int) -> Iterator[Scores]:
        """Yield the words that are near each sense, and not as near the others."""
        (words, directions), names = self._candidates, self.finder.question.text.index.words
        topics = unit_vectors(mixture.means[:, : len(mixture.direction)])
        cosines, is_own = topics @ directions.T, np.isin(words, uses.own)
        for sense, here in enumerate(cosines):
            elsewhere = np.delete(cosines, sense, 0).max(axis=0, initial=0)
            merits = np.where(is_own, -np.inf, here - _OF_THE_OTHERS * elsewhere)
            best = largest(merits, min(topn, len(merits)))
            best = best[(merits[best] > 0) & (here[best] > elsewhere[best])]
            columns = {"cosine": here[best], "cosine_elsewhere": elsewhere[best]}
            yield self._scores(
                [names[word] for word in words[best]], here[best] - elsewhere[best], columns
            )

    def names(self, uses: Uses, mixture: Mixture) -> list[str]:
        """Name each sense by its nearest words."""
        return [", ".join(each.labels) for each in self.neighbours(uses, mixture, _WORDS_A_NAME)]

    def table(
        self, words: Sequence[Shares], papers: tuple[str, ...], has_words: bool
    ) -> ScoreTable:
        """Lay out some words' shares."""
        question = self.finder.question
        kinds = [
            kind for kind, of in (("group", "by"), ("period", "over")) if of in question.settings
        ]
        keys = [
            (key if isinstance(key, tuple) else (key,))[: len(kinds)] for key in self.cells.keys
        ]
        labels = [
            (each.uses.word,) * has_words + (sense, *key)
            for each in words
            for sense in range(each.n_senses)
            for key in keys
        ]
        value, low, high = np.hstack(
            [np.empty((3, 0)), *(each.by_cell.reshape(3, -1) for each in words)]
        )
        settings = question.settings | {"label": ("word",) * has_words + ("sense", *kinds)}
        return ScoreTable(
            [each if len(each) > 1 else each[0] for each in labels],
            value,
            low,
            high,
            settings,
            _papers=papers,
        )

    def panels(
        self, shares: Shares, title: str = "Its senses", has_legend: bool = True
    ) -> list[Intervals]:
        """Return the shares by group, or as bands over time in each group."""
        question, names = self.finder.question, self.names(shares.uses, shares.mixture)
        names = [f"{sense}: {name}" for sense, name in enumerate(names)]
        design, by_sense = question.design, shares.by_cell.swapaxes(0, 1)
        if not question.compares:
            return [Intervals([Series("", names, *shares.by_cell[..., 0])], _AXIS, title)]

        if not has_legend:  # several words share one, which can only number their senses
            title += ". " + "; ".join(names)
            names = [f"Sense {sense}" for sense in range(len(names))]

        def series(labels: Sequence[Any], cells: slice) -> list[Series]:
            return [
                Series(n, labels, *own[:, cells]) for n, own in zip(names, by_sense, strict=True)
            ]

        if design.periods is None:
            return [Intervals(series(self.cells.keys, slice(None)), _AXIS, title)]
        groups, over = design.group_labels, question.settings["over"] or "time"
        return [
            Intervals(
                series(design.periods.middles, slice(number, None, len(groups))),
                _AXIS,
                title + f": {group}" * design.is_interaction,
                over,
            )
            for number, group in enumerate(groups[:_MOST_PANELS])
        ]

    def explained(
        self, shares: Shares, numbers: dict[str, float], topn: int, n_passages: int
    ) -> SenseExplanation:
        """Explain the senses of a word whose test gave these numbers."""
        (uses, probabilities), plain = shares.read(), self._plain
        sightings = Sightings.of(plain.question.text, uses, plain.is_function)
        labels, senses = probabilities.argmax(axis=1), range(shares.n_senses)
        n_telling = topn * (shares.n_senses > 1)
        contexts = [self._contexts(sightings, labels == sense, n_telling) for sense in senses]
        neighbours = list(self.neighbours(shares.uses, shares.mixture, topn))
        shown = [[*a.labels, *b.labels] for a, b in zip(contexts, neighbours, strict=True)]
        passages = plain.passages(sightings, labels, shown, n_passages)

        overall = probabilities.mean(axis=0) if len(labels) else shares.mixture.shares
        titles = {sense: f"Sense {sense}: {overall[sense]:.0%} of its uses" for sense in senses}
        is_found = numbers["q_value"] <= plain.question.settings["fdr"]
        gained, lost = shares.events() if is_found else ({}, {})
        reason = REASONS[shares.mixture.reason]
        findings = [on_one_sense(shares.mixture)] * bool(reason)
        findings += [f"Sense {sense} was gained in {period}." for sense, period in gained.items()]
        findings += [f"Sense {sense} was lost by {period}." for sense, period in lost.items()]

        found = plain.explained(shares.uses, numbers, topn, 0)
        panels = self.panels(shares)
        parts: dict[str, Any] = vars(found) | {
            "contexts": dict(enumerate(contexts)),
            "neighbours": dict(enumerate(neighbours)),
            "passages": dict(enumerate(passages)),
            "_wording": found._wording._replace(findings=findings, titles=titles, panels=panels),
        }
        table = self.table([shares], (), has_words=False)
        return SenseExplanation(**parts, shares=table, gained=gained, lost=lost, reason=reason)

    def _contexts(self, sightings: Sightings, is_here: Any, topn: int) -> Scores:
        """Return the words that stand near some uses, in several units, more than near the rest."""
        text, is_near = self.finder.question.text, sightings.is_near
        here, elsewhere = ((each @ is_near) / max(each.sum(), 1) for each in (is_here, ~is_here))
        rows, columns = is_near[is_here].nonzero()
        units = self.finder.numbers[0, sightings.documents[is_here][rows]]
        n_units = np.bincount(np.unique(units * len(here) + columns) % len(here), None, len(here))
        best = np.flatnonzero((n_units >= _FEWEST_UNITS) & (here >= _LEAST_RATIO * elsewhere))
        best = best[np.argsort((np.sqrt(elsewhere) - np.sqrt(here))[best], kind="stable")[:topn]]
        shares = {"share": here[best], "share_elsewhere": elsewhere[best]}
        words = [text.index.words[word] for word in sightings.words[best]]
        return self._scores(words, (here - elsewhere)[best], shares | {"is_sure": best >= 0})

    def _scores(self, words: list[str], leads: Floats, columns: Any) -> Scores:
        settings = {"label": "word", "prob": self.finder.question.settings["prob"]}
        unknown = np.full(len(words), np.nan)
        return Scores(words, leads, unknown, unknown, settings, columns)


def on_one_sense(mixture: Mixture) -> str:
    """Say why a word has no second sense."""
    return f"It has one sense, since {REASONS[mixture.reason]}."
