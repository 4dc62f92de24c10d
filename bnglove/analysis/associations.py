"""`associations`: which way words lean on an axis, in each group and over time."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import serial_blas
from bnglove.analysis.answer import Answer
from bnglove.analysis.charts import ON_PERIODS, Chart, Intervals, Series, first_words, p_text
from bnglove.analysis.concordance import Uses
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.leanings import Leanings, Model, axis_between
from bnglove.analysis.method_paragraph import (
    joined,
    on_contexts,
    on_covariates,
    papers_of_contexts,
)
from bnglove.analysis.question import Question
from bnglove.analysis.vector_options import Vectors
from bnglove.corpus.entries import Entries, named_entries
from bnglove.embedding import Embedding
from bnglove.posterior import Fit
from bnglove.posterior.contrasts import ScoreTable, adjusted_for_many, contrasts_of_words

_MOST_ROWS, _MOST_PANELS = 30, 12
_ON_BASELINE = (
    "The mean estimate for common words was subtracted as a baseline, and a contrast had to hold "
    "both with and without it."
)


def associations(
    corpus: Iterable[Iterable[str]],
    words: Entries | None = None,
    *,
    positive: Entries,
    negative: Entries,
    by: Any = None,
    over: Any = None,
    periods: str | float | Iterable[Any] | None = None,
    independent: Any = None,
    adjust_for: str | Iterable[str] | Mapping[str, Any] | None = None,
    min_count: int = 100,
    fit: Fit | Embedding | None = None,
    subwords: bool = False,
    prior: Embedding | None = None,
    fdr: float = 0.05,
    prob: float = 0.9,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> "Associations":
    """Place words on an axis in each group or period, and test whether their places differ.

    A use's *lean* is the cosine between its context and the axis. A word's score is the mean lean
    of its uses, less that of the usual word in the same group and period.

    Parameters
    ----------
    corpus : Corpus, or iterable of token lists
    words : str, list or dict, optional
        Words, phrases, patterns such as ``"teach*"``, or concepts such as ``{"kin": ["aunt*",
        "uncle*"]}``. By default, every word with `min_count` uses.
    positive, negative : str, list or dict
        The words at the two ends of the axis. A pattern or a concept adds all of its words.
    by, over : str or sequence
        The groups or the times, as in `differences` and `trends`. With both, the question is
        whether the groups drew apart.
    periods : str, number or list, optional
        The periods that get scores, as in `trends`. By default they are round spans of time. With
        a list of breaks, the periods are compared with each other, in place of a trend.
    independent, adjust_for, min_count, fit, subwords, prior
        As in `differences`.
    fdr, prob, seed, threads, progress
        Likewise.

    Returns
    -------
    Associations
    """
    poles, vectors = {"positive": positive, "negative": negative}, Vectors(fit, subwords, prior)
    poles = {name: named_entries(name, given) for name, given in poles.items()}
    settings = {"min_count": check_integer("min_count", min_count)} | vectors.settings()
    question = Question.of(
        corpus,
        by=by,
        over=over,
        periods=periods,
        independent=independent,
        adjust_for=adjust_for,
        words=words,
        fdr=fdr,
        prob=prob,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    chosen, too_rare = question.chosen(settings["min_count"])
    with serial_blas():
        study = vectors.study(question)
        axis, used = axis_between(study, poles)
        leanings = Leanings(study, axis)
        settings |= dict(zip(poles, used, strict=True))
        result = Associations(question, leanings, leanings.numbers, chosen, too_rare, settings)
    question.warn_of_untested([uses for uses in chosen if result._row_of(uses) is None])
    return result


def _effect_sizes(leanings: Leanings, sets: list[list[Uses]], _: Uses, model: Model) -> Floats:
    """Estimate WEAT in the place of the one word that stands for it."""
    return leanings.effect_sizes(sets, model)


class Associations(Answer):
    """Which way words lean, and whether that differs. It is an `Answer`, from `associations`.

    Attributes
    ----------
    contrast : list of str
        The name of each word's clearest contrast, such as ``"F minus M"``. A ``"trend"`` is the
        slope of a straight line, given as the change from the first time to the last.
    value, low, high : ndarray
        That contrast, with its interval.
    baseline : ndarray
        The same contrast for the usual word, which `value` leaves out. A word need not follow the
        others, so `p_value` is 1 if ``value + baseline`` lies between 0 and the baseline.
    """

    _claim = "the lean"

    def __init__(
        self,
        question: Question,
        leanings: Leanings,
        estimate: Callable[[Uses, Model], Floats],
        chosen: Sequence[Uses],
        too_rare: list[str],
        settings: dict[str, Any],
    ) -> None:
        self._question, self._study = question, leanings.study
        self._leanings, self._estimate = leanings, estimate
        has_breaks = isinstance(question.settings.get("periods"), list)
        self._model = Model.of_contrasts(question.design, has_breaks)
        numbers = self._numbers(chosen, self._model)
        is_tested = np.isfinite(numbers[3]).any(axis=1)
        if not is_tested.any():
            raise ValueError(
                "no word can be tested, since each needs about three independent units on each "
                f"side. The first, {brief(chosen[0].word)}, has {len(chosen[0].places):,} use(s)"
            )
        self._contrasts = numbers = numbers[:, is_tested]
        clearest = np.nanargmin(numbers[3], axis=1)
        self.value, self.low, self.high, _ = numbers[:, np.arange(len(clearest)), clearest]
        self.baseline = leanings.baseline(self._model).values[clearest] * ("X" not in settings)
        self.contrast = [self._model.names[number] for number in clearest]
        super().__init__(
            question,
            list(compress(chosen, is_tested)),
            np.nanmin(adjusted_for_many(numbers[3]), axis=1),
            np.abs(np.clip(0, self.low, self.high)),  # the least that the interval allows
            [uses.word for uses in compress(chosen, ~is_tested)] + too_rare,
            settings,
        )

    @cached_property
    def scores(self) -> ScoreTable:
        """Each word's place in each group, in each period, or in both: ``scores["nurse", "F"]``.

        It has the words that you named, or else the discoveries. A place is NaN where fewer than
        about three units use the word.
        """
        model, rows = Model.of_scores(self._question.design), self._shown
        numbers = self._numbers([self._uses[row] for row in rows], model)
        keys = [key if isinstance(key, tuple) else (key,) for key in model.names]
        kinds = [kind for kind, of in (("group", "by"), ("period", "over")) if of in self.settings]
        labels = [(self.words[row], *key) for row in rows for key in keys]
        value, low, high, _ = numbers.reshape(4, -1)
        if len(value) and np.isnan(value).all() and "over" in self.settings:
            finding = "no period has a score, which needs about three independent units; set "
            warnings.warn(finding + keyword("periods") + " to longer ones", stacklevel=3)
        settings = self.settings | {"label": ("word", *kinds)}
        return ScoreTable(labels, value, low, high, settings, _papers=self._papers)

    @cached_property
    def contrasts(self) -> ScoreTable:
        """Those words' contrasts, with p-values: ``contrasts["nurse", "F minus M"]``."""
        rows = self._shown
        numbers = self._contrasts[:, rows], self.q_value[rows]
        words = [self.words[row] for row in rows]
        return contrasts_of_words(words, self._model.names, *numbers, self.settings, self._papers)

    def weat(self, X: Entries, Y: Entries) -> "Associations":
        """Give WEAT's effect size in each group or period, with the axis's ends as the attributes.

        Parameters
        ----------
        X, Y : str, list or dict
            The two sets of targets, which need not be among `words`. A pattern or a concept counts
            as one target.

        Returns
        -------
        Associations
            With one word, ``"WEAT"``, whose scores are the mean lean of X less that of Y, over the
            standard deviation of the targets' leans in all the text.
        """
        text, sets = self._question.text, {}
        for name, given in (("X", X), ("Y", Y)):
            found = self._question.found(named_entries(name, given), name)
            self._question.warn_of_untested([], named_entries(name, given))
            if not (used := [uses for uses in found if len(uses.places)]):
                raise ValueError("none of the words given as " + option(name) + " occurs")
            sets[name] = used
        names = {name: [uses.word for uses in used] for name, used in sets.items()}
        for word in sorted(set(names["X"]) & set(names["Y"])):
            raise ValueError(f"X and Y both hold {brief(word)}; put it in only one")
        if len(names["X"]) == len(names["Y"]) == 1:
            raise ValueError("one word in each of X and Y gives no standard deviation; give more")

        estimate = partial(_effect_sizes, self._leanings, list(sets.values()))
        forms = [form for used in sets.values() for uses in used for form in text.matched(uses)]
        settings = self.settings | names | {"words": ["WEAT"]}
        with serial_blas():
            pooled = [text.find("WEAT", forms)]
            return Associations(self._question, self._leanings, estimate, pooled, [], settings)

    @property
    def _shown(self) -> Ints:
        """The words that were named, in that order, or else the discoveries."""
        rows = self._order[: self._n_shown]
        return rows if self.settings["words"] is None else np.sort(rows)

    def _numbers(self, words: Sequence[Uses], model: Model) -> Floats:
        """Return values, lows, highs and p-values, each of shape (words, estimates)."""
        study, unknown = self._leanings.study, np.full((4, len(model.names)), np.nan)

        def of_run(run: Sequence[Uses]) -> list[Floats]:
            return [self._estimate(each, model) if len(each.places) else unknown for each in run]

        found: list[Floats] = []
        progress = self._question.progress
        with serial_blas(), progress_bar("placing", len(words), "words", progress) as advance:
            self._leanings.baseline(model)  # once, before the threads
            for part in study.map(of_run, words):
                found += part
                advance(len(part), "")
        return np.reshape(found, (len(words), *unknown.shape)).swapaxes(0, 1)

    def _columns(self, rows: Ints) -> dict[str, Any]:
        baseline = ["baseline"] * ("X" not in self.settings)  # it cancels from WEAT
        names = "value", "low", "high", *baseline, "p_value", "q_value", "frequency"
        return {
            "word": [self.words[row] for row in rows],
            "contrast": [self.contrast[row] for row in rows],
        } | {name: getattr(self, name)[rows] for name in names}

    def _line(self, row: int) -> str:
        interval = f"({self.low[row]:.3f} to {self.high[row]:.3f})"
        return f"{self.contrast[row]}: {self.value[row]:6.3f}  {interval}"

    def _findings(self, uses: Uses, explanation: Explanation) -> list[str]:
        if (row := self._row_of(uses)) is None:
            return ["Its lean was not tested."]
        return [f"{self._axis}, {self._line(row)}.", *super()._findings(uses, explanation)]

    @property
    def _axis(self) -> str:
        if "X" in self.settings:
            return "WEAT effect size"
        negative, positive = (self.settings[pole][0] for pole in ("negative", "positive"))
        return f"Lean from {negative} (−) to {positive} (+)"

    def _on_scores(self) -> str:
        if "X" not in self.settings:
            return (
                "A lean is the mean cosine between a word's contexts and the axis, less that of "
                "the usual word in the same text."
            )
        names = "X", "Y", "positive", "negative"
        first, second, high, low = (first_words(self.settings[name]) for name in names)
        return (
            f"The effect size is the mean lean of ({first}) less that of ({second}), in standard "
            f"deviations of those words, on an axis from ({low}) to ({high})."
        )

    def _chart(self) -> Chart:
        caption = self._on_scores() + f" {ON_PERIODS}" * self._question.design.is_trend
        caption += f" {self._on_estimates()}"
        if "X" not in self.settings:
            caption += " A word that merely fails to follow the usual word has q = 1."
        rows = self._shown if self._n_shown else self._order[:_MOST_PANELS]
        caption += " These words came closest, which chance can explain." * (not self._n_shown)
        if len(rows) > (most := _MOST_PANELS if self._question.design.is_trend else _MOST_ROWS):
            rows, caption = self._order[:most], f"{caption} The first {most} words are shown."
        return Chart(self._panels(rows.tolist()), caption=caption)

    def _panels_of(self, uses: Uses) -> list[Intervals]:
        return [] if (row := self._row_of(uses)) is None else self._panels([row])

    def _panels(self, rows: list[int]) -> list[Intervals]:
        """Return a panel of each word over time, or one of all the words by group."""
        model = Model.of_scores(self._question.design)
        numbers = self._numbers([self._uses[row] for row in rows], model)[:3]
        if self._question.design.is_trend:
            return [self._course(row, numbers[:, n], self._axis) for n, row in enumerate(rows)]
        words = [self.words[row] for row in rows]
        series = [Series(name, words, *numbers[..., n]) for n, name in enumerate(model.names)]
        notes = {self.words[row]: p_text(self.q_value[row], "q") for row in rows}
        return [Intervals(series, self._axis, notes=notes)]

    def _sentences(self) -> list[str]:
        settings, design = self.settings, self._question.design
        regressors = "the group"
        if design.is_trend:
            regressors = "the period" if isinstance(settings.get("periods"), list) else "time"
            regressors += " within each group" * design.is_interaction
        sentences = [
            *on_contexts(settings, self._leanings.study.are_lengths_unequal),
            f"An axis ran from the mean vector of {joined(settings['negative'])} toward that of "
            f"{joined(settings['positive'])} (Garg and others 2018; Kozlowski, Taddy and Evans "
            "2019), and a use's lean was the cosine between its context and the axis.",
            f"The word's mean lean in each document was regressed on {regressors}"
            f"{on_covariates(settings)}.",
            *[_ON_BASELINE] * ("X" not in settings),
            "Intervals and p-values came from Student's distribution, with standard errors "
            "clustered by unit (Bell and McCaffrey 2002).",
        ]
        if "X" in settings:
            sentences.append(
                f"What was tested was the WEAT effect size (Caliskan, Bryson and Narayanan 2017): "
                f"the mean lean of {joined(settings['X'])}, less that of {joined(settings['Y'])}, "
                "over the standard deviation of their leans in all the text."
            )
        if len(self._model.names) > 1:
            sentences.append("A word's contrasts were joined by the method of Simes (1986).")
        return sentences

    @property
    def _papers(self) -> tuple[str, ...]:
        keys: tuple[str, ...] = ("stereotypes", "cultural axes", "leverage", "fdr")
        keys += ("weat",) * ("X" in self.settings) + ("simes",) * (len(self._model.names) > 1)
        return keys + papers_of_contexts(self.settings) + self._leanings.study.papers
