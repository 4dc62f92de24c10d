"""Gathers a word's `Explanation` from the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove.analysis import telling
from bnglove.analysis.adjusted_means import Grouping, Usage
from bnglove.analysis.cells import Cells
from bnglove.analysis.concordance import Uses
from bnglove.analysis.embedding_regression import COMMON_USES, Study
from bnglove.analysis.explanation import Explanation, Wording
from bnglove.analysis.function_words import function_words
from bnglove.analysis.question import Question
from bnglove.analysis.rates import UseCounts
from bnglove.analysis.telling import Sightings
from bnglove.analysis.turning import Course
from bnglove.corpus.passages import Passage, Use, passages_at
from bnglove.uncertainty.results import Scores

_MOST_NEIGHBOURS, _USES_A_DIRECTION = 5000, 200  # rarer words are too often near by chance
_MOST_USES = 3000  # of a word are searched for contexts, which gives a share to within 2%
_PASSAGE_WINDOW = 12


@dataclass(frozen=True)
class Explainer:
    """What the explanations of one result share. Without a study, no contexts are compared."""

    question: Question
    study: Study | None
    cells: Cells  # of the rates in the result's table
    finds_turns: bool

    @cached_property
    def is_function(self) -> Numbers:
        """Whether each word is a function word."""
        return function_words(self.question.text)

    @cached_property
    def directions(self) -> Floats:
        """The direction of each frequent word's mean context, by its id."""
        study = self.study
        assert study is not None
        n_words = min(study.text.n_words_with(COMMON_USES), _MOST_NEIGHBOURS)
        words = [study.text.uses(word).at_most(_USES_A_DIRECTION) for word in range(n_words)]

        def directions(run: Sequence[Uses]) -> list[Floats]:
            return [telling.direction_of(*study.document_means(uses)[1:]) for uses in run]

        return np.concatenate(list(study.map(directions, words)), dtype=np.float32)

    def explained(
        self, uses: Uses, numbers: dict[str, float], topn: int, n_passages: int
    ) -> Explanation:
        """Explain a word whose test gave these numbers. The result has yet to word it."""
        text, design, settings = self.question.text, self.question.design, self.question.settings
        read, cells = uses.at_most(_MOST_USES), self.cells
        with np.errstate(divide="ignore"):  # a word may have no context at all
            usage = None if self.study is None else Usage.of(self.study, read)
        (rates, per_million), path, turning_point = self._rates(uses), None, None
        if usage and self.finds_turns and not np.isnan(numbers["p_value"]):
            course = Course.of(usage if read is uses else Usage.of(usage.study, uses))
            path, turning_point = self._path(course, rates), course.turning_point
            cells = self._around(course)

        sightings = Sightings.of(text, read, self.is_function)
        empty = telling.nothing(settings["prob"])
        contexts, neighbours = (dict.fromkeys(cells.keys, each) for each in empty)
        for keys, grouping in _comparisons(usage, cells) if usage else ():
            contexts.update(zip(keys, telling.contexts(grouping, sightings, topn), strict=True))
            nearer = telling.neighbours(grouping, self.directions, self.is_function, topn)
            neighbours.update(zip(keys, nearer, strict=True))
        collocates = [text.index.words[n] for n in sightings.collocates(text, design.worths, topn)]
        favoured = {k: compress(each.labels, each.value > 0) for k, each in contexts.items()}
        listed = [[*favoured[k], *neighbours[k].labels, *collocates] for k in cells.keys]
        passages = self.passages(sightings, cells.numbers[sightings.documents], listed, n_passages)

        titles = {k: t for each in (self.cells, cells) for k, t in zip(*each[:2], strict=True)}
        over = (settings["over"] or "time") if design.is_trend else None
        turn = turning_point if numbers["p_value"] <= settings["fdr"] else None
        tested: dict[str, Any] = dict.fromkeys(["distance", "low", "high"], np.nan) | numbers
        return Explanation(
            uses.word,
            **tested,
            per_million=per_million,
            rates=rates,
            collocates=collocates,
            neighbours=neighbours,
            contexts=contexts,
            passages=dict(zip(cells.keys, passages, strict=True)),
            path=path,
            turning_point=turning_point,
            _wording=Wording("", [], titles, over, turn),
        )

    def _around(self, course: Course) -> Cells:
        """Return the two sides of the turning point, unless the question has cells of its own."""
        design = self.question.design
        if design.is_interaction or isinstance(self.question.settings.get("periods"), list):
            return self.cells
        titles = [f"{side} {course.turning_point.value}" for side in ("before", "from")]
        is_after = np.arange(len(design.labels)) >= course.turn
        return Cells.of(design, ["before", "after"], titles, is_after.astype(int))

    @cached_property
    def _shown_cells(self) -> Cells:
        return Cells.of_periods(self.question.design)

    def _rates(self, uses: Uses) -> tuple[Scores, dict[Any, float]]:
        """Return those of a figure, and those of the table."""
        counts = UseCounts.of(self.question.text, self.question.design, [uses])

        def rates(cells: Cells) -> Floats:
            prob = self.question.settings["prob"]
            return counts.rates(cells.numbers, len(cells.keys), prob)[..., 0]

        shown = rates(self._shown_cells)
        plain = (shown if self._shown_cells.keys == self.cells.keys else rates(self.cells))[0]
        per_million = dict(zip(self.cells.keys, plain.tolist(), strict=True))
        return self._by_cell(np.arange(shown.shape[1]), *shown), per_million

    def _by_cell(self, numbers: Ints, value: Floats, low: Floats, high: Floats) -> Scores:
        """Label the estimates for some of the cells that are shown."""
        design, settings = self.question.design, {"prob": self.question.settings["prob"]}
        if (periods := design.periods) is None:
            return Scores(design.labels, value, low, high, settings | {"label": "group"})
        times, groups = np.divmod(numbers, len(design.group_labels))
        columns = {"period": [periods.names[time] for time in times]}
        if design.is_interaction:
            columns["group"] = [design.group_labels[group] for group in groups]
        labels = [periods.middles[time] for time in times]
        return Scores(labels, value, low, high, settings | {"label": "time"}, columns)

    def _path(self, course: Course, rates: Scores) -> Scores:
        """Return the word's mean place in each cell that uses it."""
        usage, design = _adjusted_only(course.usage), self.question.design
        used, cells = np.unique(self._shown_cells.numbers[usage.documents], return_inverse=True)
        blocking = design.shown_blockings[usage.crossing]
        means = Grouping(usage, cells, blocking).means(course.places[:, None])
        value = means.values[:, 0]
        reach = means.reaches(np.linalg.norm(means.influences, axis=1), usage.study.prob)[:, 0]
        path = self._by_cell(used, value, value - reach, value + reach)

        assert design.periods is not None
        times, of_levels = used // len(design.group_labels), design.periods.of_levels
        firsts, ends = (np.searchsorted(of_levels, times, side) for side in ("left", "right"))
        path.columns.update(
            first=[design.labels[level] for level in firsts],
            last=[design.last_labels[level - 1] for level in ends],
            per_million=rates.value[used],
        )
        return path

    def passages(
        self, sightings: Sightings, of_uses: Ints, shown: list[list[str]], topn: int
    ) -> Iterator[list[Passage]]:
        """Yield each cell's uses that have most of the words shown for it, from different units.

        A word counts less the later it is listed, and less again once a passage has shown it.
        """
        text, design = self.question.text, self.question.design
        columns = {text.index.words[word]: n for n, word in enumerate(sightings.words.tolist())}
        is_near = sightings.is_near
        for cell, words in enumerate(shown):
            worths = np.zeros(len(columns))
            for rank, word in enumerate(words):
                if word in columns and not worths[columns[word]]:
                    worths[columns[word]] = 1 / (rank + 1)
            is_left = of_uses == cell
            passages: dict[tuple[str, ...], Passage] = {}  # by tokens, as a unit may quote another
            while len(passages) < topn and is_left.any():
                use = int(np.argmax(np.where(is_left, is_near @ worths, -1)))
                worths[is_near.indices[is_near.indptr[use] : is_near.indptr[use + 1]]] /= 3
                for units in (each.units[sightings.documents] for each in design.blockings):
                    is_left &= units != units[use]
                found = self._passage(sightings.uses, use, int(sightings.documents[use]))
                passages.setdefault((*found.before, *found.after), found)
            yield list(passages.values())

    def _passage(self, uses: Uses, use: int, row: int) -> Passage:
        question, text = self.question, self.question.text
        start = int(text.ends[row - 1]) + 1 if row else 1
        first, last = int(uses.places[use]) - start, int(uses.lasts[use]) - start
        at = Use(int(question.design.documents[row]), text.ids[start : text.ends[row]], first, last)
        sources = question.metadata, question.quoter
        return passages_at([at], text.index.words, _PASSAGE_WINDOW, *sources)[0]


def _adjusted_only(usage: Usage) -> Usage:
    """Drop the main effects of group and time from the covariates, since they are to be seen."""
    if not (design := usage.study.design).is_interaction:
        return usage
    design = replace(design, covariates=design.adjustments)
    return replace(usage, study=replace(usage.study, design=design))


def _comparisons(usage: Usage, cells: Cells) -> Iterator[tuple[list[Any], Grouping]]:
    """Yield each set of cells that are compared with each other, if two of them use the word."""
    usage, numbers = _adjusted_only(usage), cells.numbers[usage.documents]
    for period in range(len(cells.keys) // cells.n_groups):
        rows = np.flatnonzero(numbers // cells.n_groups == period)
        used, groups = np.unique(numbers[rows], return_inverse=True)
        if len(used) > 1:
            weights = usage.weights[rows] / usage.weights[rows].sum()
            part: dict[str, Any] = {
                "documents": usage.documents[rows],
                "contexts": usage.contexts[rows],
            }
            grouping = Grouping(replace(usage, weights=weights, **part), groups)
            yield [cells.keys[cell] for cell in used], grouping
