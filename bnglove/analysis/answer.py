"""`Answer`: what the results of all questions share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer
from bnglove._utils.frames import data_frame
from bnglove._utils.messages import brief, printable_lines
from bnglove._utils.references import citations
from bnglove._utils.threads import serial_blas
from bnglove._utils.words import UnknownWordError, WordIndex, as_word
from bnglove.analysis.cells import Cells
from bnglove.analysis.charts import Chart, Intervals, Series, p_text, short
from bnglove.analysis.concordance import Uses
from bnglove.analysis.drawing import drawn
from bnglove.analysis.embedding_regression import Study
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.explanation_builder import Explainer
from bnglove.analysis.fixed_phrases import Phrases
from bnglove.analysis.function_words import function_words
from bnglove.analysis.method_paragraph import method_paragraph
from bnglove.analysis.question import Question
from bnglove.posterior.contrasts import adjusted_for_many

_ROWS_SHOWN = 10


class Answer(ABC):
    """A test of each of some words. The results of all questions have these members.

    Attributes
    ----------
    words : list of str
        The words that were tested. Each array has this order.
    p_value, q_value : ndarray
        A q-value is the lowest false discovery rate at which the word is a discovery.
    frequency : ndarray
        The number of uses.
    discoveries : list of str
        The words with a q-value of at most `fdr`, largest effect first. Those of one fixed phrase
        stand together, at the place of the first.
    phrase : list of str or None
        For a discovery, a fixed phrase that may be the cause.
    goes_with : list of str or None
        The first discovery that shares its phrase, if that is another word.
    untested : list of str
        The words that are too rare to test, or whose uses come from too few units.
    left_out : dict of int
        The numbers of documents that were not used, by the reason: ``"no value"``, ``"empty"`` or
        ``"small group"``.
    units : str
        What was taken as the independent units of evidence, and why.
    settings : dict
    """

    _claim: str  # what is tested, as in "whether the use of each word differs"
    _is_of_rates = _finds_turns = False
    _study: Study | None = None  # if the words' contexts were described

    def __init__(
        self,
        question: Question,
        tested: Sequence[Uses],
        p_value: Floats,
        sizes: Floats,
        untested: list[str],
        settings: dict[str, Any],
    ) -> None:
        """`sizes` rank the discoveries, and `settings` add to the question's."""
        self._question, self._uses = question, tested
        self._index = WordIndex(uses.word for uses in tested)
        self.words, self.untested = self._index.words, untested
        self.settings = question.settings | settings
        self.left_out, self.units = question.design.left_out, str(question.design.units)
        self.p_value, self.q_value = p_value, adjusted_for_many(p_value)
        self.frequency: Ints = np.array([len(uses.places) for uses in tested], np.int64)
        is_found = self.q_value <= self.settings["fdr"]
        self._order = np.lexsort((np.where(is_found, -sizes, p_value), ~is_found))
        found = self._order[: is_found.sum()].copy()

        is_function = function_words(question.text) if self._is_of_rates else None
        leading, groups = [tested[row] for row in found], Cells.of_table(question.design).numbers
        texts, leaders = Phrases.of(question.text, leading, groups, is_function)
        self._order[: len(found)] = found[np.argsort(leaders, kind="stable")]
        self.discoveries = [self.words[row] for row in self._order[: len(found)]]
        self.phrase: list[str | None] = [None] * len(tested)
        self.goes_with = self.phrase.copy()
        for row, text, leader in zip(found, texts, found[leaders], strict=True):
            self.phrase[row] = text or None
            self.goes_with[row] = None if leader == row else self.words[leader]

    @cached_property
    def is_name(self) -> list[bool | None]:
        """Whether each word is a name, by its case in mid-sentence. None if that cannot tell."""
        return list(map(self._question.names.judge, self.words))

    @cached_property
    def matched(self) -> dict[str, list[str]]:
        """The tokens and phrases that each entry of ``words=`` stood for, most frequent first."""
        asked = self._uses if self.settings["words"] else []
        return {uses.word: self._question.text.matched(uses) for uses in asked}

    @property
    def method(self) -> str:
        """A paragraph that describes this analysis, for a paper."""
        return method_paragraph(
            self._question, self.settings, self._claim, len(self.words), self._sentences()
        )

    @property
    def references(self) -> list[str]:
        """The papers behind this analysis, which include those that `method` names."""
        return citations(*self._papers)

    def explain(self, word: str, topn: int = 10, *, passages: int = 3) -> Explanation:
        """Show how each group uses a word.

        Parameters
        ----------
        word : str
            A word, a phrase, a pattern or a tested concept. It need not be among `words`, but then
            it has no q-value.
        topn : int
            The number of neighbours and of telling contexts for each group.
        passages : int
            The number of passages for each group.

        Returns
        -------
        Explanation
        """
        uses = self._uses_typed(word)
        topn, passages = check_integer("topn", topn), check_integer("passages", passages, least=0)
        with serial_blas():
            found = self._explainer.explained(uses, self._numbers_of(uses), topn, passages)
            findings, panels = self._findings(uses, found), self._panels_of(uses)
        return found._worded(self._papers, question=self._asked(), findings=findings, panels=panels)

    def table(self) -> Any:
        """Return a pandas DataFrame: the discoveries in order, then the other words by p-value."""
        return data_frame(self._table(self._order))

    def plot(self) -> Any:
        """Draw the leading findings.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return drawn(self._chart())

    @abstractmethod
    def _chart(self) -> Chart:
        """Return what `plot` draws."""

    @abstractmethod
    def _columns(self, rows: Ints) -> dict[str, Any]:
        """Return these rows of the table."""

    @abstractmethod
    def _line(self, row: int) -> str:
        """Return a word's effect in a few characters."""

    @abstractmethod
    def _sentences(self) -> list[str]:
        """Return what `method` says between the corpus and the units."""

    @property
    @abstractmethod
    def _papers(self) -> tuple[str, ...]:
        """The keys of the references."""

    @contextmanager
    def _working_on(self, threads: int) -> Iterator[None]:
        """Let the parts that are worked out on demand use another number of threads."""
        parts, before = (
            [each for each in (self._question, self._study) if each],
            self._question.threads,
        )
        try:
            for each in parts:
                vars(each)["threads"] = threads
            yield
        finally:
            for each in parts:
                vars(each)["threads"] = before

    def _table(self, rows: Ints) -> dict[str, Any]:
        marks = {name: getattr(self, name) for name in ("phrase", "goes_with", "is_name")}
        return self._columns(rows) | {k: [each[row] for row in rows] for k, each in marks.items()}

    def _panels_of(self, uses: Uses) -> list[Intervals]:
        """Return the panels that this answer adds to a word's figure."""
        return []

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._question, self._study, self._cells(), self._finds_turns)

    def _cells(self) -> Cells:
        """Return the groups or periods of the rates in the table."""
        return Cells.of_table(self._question.design)

    def _numbers_of(self, uses: Uses) -> dict[str, float]:
        """Return the test of a word, which need not be among `words`."""
        row = self._row_of(uses)
        names = "p_value", "q_value"
        return {name: np.nan if row is None else float(getattr(self, name)[row]) for name in names}

    def _asked(self) -> str:
        """Return the question about one word."""
        by, over = self.settings.get("by"), self.settings.get("over")
        claim = self._claim.replace("the", "its", 1)
        if not (design := self._question.design).is_trend:
            return f"does {claim} differ by {by or 'group'}?"
        if design.is_interaction:
            return f"does the gap in {claim} by {by or 'group'} change over time?"
        return f"does {claim} change with {over or 'time'}?"

    def _on_estimates(self) -> str:
        """Return what a figure's caption says of its intervals and q-values."""
        intervals = f"Intervals are {self.settings['prob']:.0%}."
        return f"{intervals} A q-value is for the question: {self._asked()}"

    def _findings(self, uses: Uses, explanation: Explanation) -> list[str]:
        """Return the sentences that follow a word's p-value."""
        if np.isnan(explanation.p_value):
            return [f"It has {len(uses.places):,} use(s), from too few units on some side to test."]
        is_chance = np.fmax(explanation.p_value, explanation.q_value) > self.settings["fdr"]
        findings = ["It is not a discovery, so chance may explain a difference."] * bool(is_chance)
        if (turn := explanation._wording.turn) is not None:
            findings.append("Turning point: {} ({} to {}).".format(*turn))
        return findings

    def _course(self, row: int, numbers: Floats, axis: str) -> Intervals:
        """Return a word's panel over time, from values, lows and highs in `Cells.of_periods`."""
        design = self._question.design
        assert design.periods is not None
        names = design.group_labels if design.is_interaction else [""]
        by_group = np.moveaxis(numbers.reshape(3, -1, len(names)), 2, 0)
        series = [
            Series(name, design.periods.middles, *own)
            for name, own in zip(names, by_group, strict=True)
        ]
        title = f"{short(self.words[row])}, {p_text(self.q_value[row], 'q')}"
        return Intervals(series, axis, title, self.settings["over"] or "time")

    def _row_of(self, uses: Uses) -> int | None:
        row = self._index.positions.get(uses.word)
        is_same = row is not None and np.array_equal(self._uses[row].places, uses.places)
        return row if is_same else None

    def _uses_typed(self, word: str) -> Uses:
        """Return the uses of a word that a user asks about, which must have some."""
        if not isinstance(word := as_word(word), str):
            raise TypeError(f"word must be a string, got {brief(word)}")
        if not len((uses := self._uses_of(word)).places):
            reason = self._question.text.index.why_missing(uses.word, False)
            raise UnknownWordError(uses.word, self.words, reason)
        return uses

    def _uses_of(self, typed: str) -> Uses:
        row = self._index.positions.get(typed)
        return self._question.text.find(typed) if row is None else self._uses[row]

    def _summary(self) -> str:
        return (
            f"{len(self.discoveries):,} of {len(self.words):,} words at a false discovery rate of "
            f"{100 * self.settings['fdr']:g}%"
        )

    @property
    def _n_shown(self) -> int:
        """A user who named the words is shown them all."""
        return len(self.discoveries if self.settings["words"] is None else self.words)

    def __repr__(self) -> str:
        rows = self._order[: min(self._n_shown, _ROWS_SHOWN)]
        width = max((len(self.words[row]) for row in rows), default=0)
        lines = [
            f"{self.words[row]:{width}}  {self._line(row)}"
            + f"  q = {self.q_value[row]:.2g}" * bool(np.isfinite(self.q_value[row]))
            for row in rows
        ]
        more = ["..."] * (self._n_shown > _ROWS_SHOWN)
        units = f"Units: {self.units}."
        return printable_lines(
            [f"<{type(self).__name__}: {self._summary()}>", *lines, *more, units]
        )

    def _repr_html_(self) -> str:
        columns = self._table(self._order[: min(self._n_shown, html.MOST_ROWS)])
        caption = f"{type(self).__name__}: {self._summary()}. Units: {self.units}"
        return html.page(html.table(caption, columns, self._n_shown))


def ranked_columns(result: Answer, n_rows: int | None = None) -> dict[str, Any]:
    """Return the first rows of `Answer.table`, as columns."""
    return result._table(result._order[:n_rows])


def n_findings(result: Answer) -> int:
    """Return how many of the table's first rows are worth showing."""
    return result._n_shown


def compares_any(result: Answer) -> bool:
    """Return whether it has groups or times."""
    return result._question.compares
