"""`Differences` and `Trends`: the test of each word."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import serial_blas
from bnglove.analysis.adjusted_means import Usage, effective_number
from bnglove.analysis.answer import Answer
from bnglove.analysis.answer import ranked_columns as ranked_columns
from bnglove.analysis.charts import Chart, Cloud, p_text
from bnglove.analysis.concordance import Uses
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.inference import Tests
from bnglove.analysis.keyness import keyness_of
from bnglove.analysis.method_paragraph import on_contexts, on_covariates, papers_of_contexts
from bnglove.analysis.question import Question
from bnglove.analysis.rates import UseCounts
from bnglove.analysis.turning import Course, TurningPoint
from bnglove.analysis.word_regressions import Study
from bnglove.io.tables.rows import listed

_UNITS_FOR_A_SEARCH = 30  # with fewer, the smallest p-values seldom survive thousands of tests
_UNTESTED_NAMED = 5


class Differences(Answer):
    """Which words the groups use differently. It comes from `differences`, and is an `Answer`.

    Attributes
    ----------
    distance : ndarray
        The effect size: the cosine distance between two groups' mean contexts, averaged over the
        pairs of groups by their shares of the word's uses. Noise does not inflate it, so for a word
        that does not differ it is zero on average, and often negative.
    low, high : ndarray
        The distance's interval.
    unusualness : ndarray
        How many standard deviations the distance lies above that of words of like frequency.
    per_million : dict of ndarray
        The uses in a million tokens of each group. They play no part in the test.
    """

    _claim = "the use"
    _study: Study

    def __init__(
        self,
        question: Question,
        study: Study,
        tested: Sequence[Uses],
        tests: Tests,
        untested: list[str],
        settings: dict[str, Any],
    ) -> None:
        super().__init__(question, tested, tests.p_value, tests.distance, untested, settings)
        self._study = study
        _, self.distance, self.low, self.high = tests
        self.unusualness = study.unusualness(tested, self.distance)
        cells, counts = self._cells(), UseCounts.of(question.text, question.design, tested)
        rates = counts.per_million(cells.numbers)
        self.per_million: dict[Any, Floats] = dict(zip(cells.keys, rates, strict=False))

    def _sentences(self) -> list[str]:
        regressors = "the group"
        if is_trend := self._study.design.is_trend:
            regressors = "the first four cosines of the rank of time, as in a Cramér–von Mises test"
        turning = (
            "A turning point is the middle of the ramp that best fits the word's course, with an "
            "interval from the likelihood ratio (Hansen 2000)."
        )
        return [
            *on_contexts(self.settings, self._study.are_lengths_unequal),
            f"The mean context of the word in each document was regressed on {regressors}"
            f"{on_covariates(self.settings)} (Rodriguez, Spirling and Stewart 2023), after "
            "removing the difference that all words share.",
            "The effect size is a cosine distance between mean contexts, corrected for sampling "
            "noise (Green and others 2025).",
            *[turning] * is_trend,
            "P-values approximate a test that flips the signs of whole units.",
        ]

    @property
    def _papers(self) -> tuple[str, ...]:
        keys = "embedding regression", "unbiased distance", "three cumulants", "leverage", "fdr"
        of_time = ("cosines of time", "turning point") * self._study.design.is_trend
        return keys + of_time + papers_of_contexts(self.settings) + self._study.papers

    def _chart(self) -> Chart:
        found = self._order[: len(self.discoveries)]
        axis = "Difference in use (cosine distance between mean contexts)"
        cloud = Cloud(self.words, self.distance, self.p_value, found, axis)
        return Chart([cloud], caption=f"Discoveries: {self._summary()}.")

    def _numbers_of(self, uses: Uses) -> dict[str, float]:
        if (row := self._row_of(uses)) is not None:
            return {name: float(getattr(self, name)[row]) for name in (*Tests._fields, "q_value")}
        tests = self._study.tests([uses])._asdict()
        return {name: float(values[0]) for name, values in tests.items()} | {"q_value": np.nan}

    def _findings(self, uses: Uses, explanation: Explanation) -> list[str]:
        findings = super()._findings(uses, explanation)
        for p_value in keyness_of(self._question, chosen=[uses]).p_value:
            verdict = "differs" if p_value <= self.settings["fdr"] else "may differ by chance alone"
            findings.append(f"Its rate {verdict} ({p_text(p_value)}).")
        return findings

    def _columns(self, rows: Ints) -> dict[str, Any]:
        names = "distance", "low", "high", "p_value", "q_value", "unusualness", "frequency"
        return (
            {"word": [self.words[row] for row in rows]}
            | {name: getattr(self, name)[rows] for name in names}
            | {f"per_million_{name}": rates[rows] for name, rates in self.per_million.items()}
        )

    def _line(self, row: int) -> str:
        return f"{self.distance[row]:6.3f}  ({self.low[row]:.3f} to {self.high[row]:.3f})"


class Trends(Differences):
    """Which words' use has moved. It comes from `trends`, and has all that `Differences` has.

    `distance` is that between the earlier and the later half of a word's uses, if it changed in
    one step between them. Any other course counts by the step that would give the same evidence.
    `per_million` is for the ``"early"`` and the ``"late"`` half of the documents.
    """

    @cached_property
    def turning_points(self) -> dict[str, TurningPoint]:
        """When each discovery turned."""
        return self._turning_points(self._order[: len(self.discoveries)])

    def _turning_points(self, rows: Ints) -> dict[str, TurningPoint]:
        with serial_blas():
            usages = (Usage.of(self._study, self._uses[row]) for row in rows)
            return {usage.uses.word: Course.of(usage).turning_point for usage in usages}

    def _columns(self, rows: Ints) -> dict[str, Any]:
        found = rows[self.q_value[rows] <= self.settings["fdr"]]
        is_all = len(found) == len(self.discoveries)
        known = self.turning_points if is_all else self._turning_points(found)
        points = [known.get(self.words[row], TurningPoint(None, None, None)) for row in rows]
        names = "turning_point", "turning_low", "turning_high"
        turning = {name: [point[n] for point in points] for n, name in enumerate(names)}
        return super()._columns(rows) | turning


class Overview(NamedTuple):
    """What a printed table or a report says around a result's rows."""

    found: str
    on_untested: str
    on_finding_nothing: str
    n_documents: int
    n_units: int

    @classmethod
    def of(cls, result: Answer) -> "Overview":
        """Describe a result."""
        design = result._question.design
        sentences = result._summary(), _on_untested(result), _on_finding_nothing(result)
        return cls(*sentences, len(design.documents), design.n_units)


def _on_untested(result: Answer) -> str:
    """Say how many words were not tested, and why."""
    if result.settings["words"] is not None:
        pooled = [f"{k} is {listed(v)}." for k, v in result.matched.items() if v != [k]]
        return " ".join([*pooled, f"Not tested: {len(result.untested):,}."])
    text = result._question.text
    n_rare = len(text.index.words) - text.n_words_with(result.settings["min_count"])
    narrow = result.untested[: len(result.untested) - n_rare]
    named = ", ".join(narrow[:_UNTESTED_NAMED]) + ", ..." * (len(narrow) > _UNTESTED_NAMED)
    on_narrow = f" Used by too few units on some side: {len(narrow):,} ({named})."
    return f"Too rare to test: {n_rare:,}." + on_narrow * bool(narrow)


def _on_finding_nothing(result: Answer) -> str:
    """Say what it means that there is no discovery."""
    meaning = "That does not show that there is no difference."
    design = result._question.design
    tokens = result._question.text.lengths * design.worths
    n_units = round(min(effective_number(b.units, tokens / tokens.sum()) for b in design.blockings))
    if result.settings["words"] is not None or n_units >= _UNITS_FOR_A_SEARCH:
        return meaning
    return (
        f"{meaning} The units are worth only {n_units} of equal size. With so few, a search of "
        "all the words seldom finds any, so test a short list that you choose beforehand."
    )
