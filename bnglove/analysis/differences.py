"""`differences` and `trends`: whether the words around each word differ by group or time."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress
from typing import Any, TypeVar

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import serial_blas
from bnglove.analysis.adjusted_means import Usage
from bnglove.analysis.answer import Answer
from bnglove.analysis.charts import Chart, Cloud, Intervals, Series, p_text
from bnglove.analysis.concordance import Uses
from bnglove.analysis.effect_sizes import shrunk_distances, unusualness
from bnglove.analysis.embedding_regression import Study
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.inference import Tests
from bnglove.analysis.keyness import keyness_of
from bnglove.analysis.method_paragraph import on_contexts, on_covariates, papers_of_contexts
from bnglove.analysis.question import Question
from bnglove.analysis.rates import UseCounts
from bnglove.analysis.topics import within_topics
from bnglove.analysis.turning import Course, TurningPoint
from bnglove.analysis.vector_options import Vectors
from bnglove.analysis.word_senses.explanation import SenseExplainer
from bnglove.analysis.word_senses.finder import Finder
from bnglove.analysis.word_senses.shares import shares_of
from bnglove.corpus.entries import Entries
from bnglove.embedding import Embedding
from bnglove.posterior import Fit
from bnglove.posterior.contrasts import ScoreTable, adjusted_for_many, contrasts_of_words

Result = TypeVar("Result", bound="Differences")

_PAIRS_DRAWN = 8
_MOST_ROWS = 30  # of named words in a figure. More are drawn as a cloud
_ON_TOPICS = "They were tested again within up to 12 k-means clusters of the documents."
_MOST_PAIRED = 8  # groups, for the table to test each pair. `contrasts` takes any number


def differences(
    corpus: Iterable[Iterable[str]],
    by: Any,
    *,
    independent: Any = None,
    adjust_for: str | Iterable[str] | Mapping[str, Any] | None = None,
    words: Entries | None = None,
    min_count: int = 20,
    fit: Fit | Embedding | None = None,
    subwords: bool = False,
    prior: Embedding | None = None,
    fdr: float = 0.05,
    prob: float = 0.9,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> "Differences":
    """Test, for each word, whether two or more groups of documents use it differently.

    A word differs if the words around it do. One that a group merely uses more often does not.

    Parameters
    ----------
    corpus : Corpus, or iterable of token lists
    by : str or sequence
        The name of a column of the corpus's metadata, or a value for each document. Documents with
        no value are left out. Each group needs four independent units.
    independent : str, list of str or sequence, optional
        The units of evidence. By default they are found, from the other columns, the order of the
        rows and the text, and `Differences.units` says what they were. To choose them yourself,
        name one or more columns, such as the speaker, or give a value for each document. With
        ``"document"``, each document stands alone. Copies always count once.
    adjust_for : str, list of str, DataFrame or dict of sequences, optional
        Columns whose effect is removed first. Text is taken as categories, and numbers and dates
        as smooth curves.
    words : str, list or dict, optional
        The words or phrases to test. They are tokenised as the corpus was. A pattern such as
        ``"teach*"``, or a concept such as ``{"kin": ["aunt*", "uncle*"]}``, is tested as one word.
    min_count : int
        Without `words`, every word with this many uses is tested.
    fit : Fit or Embedding, optional
        Vectors with which to describe contexts. By default the model is fitted to the corpus. A
        `Fit` that saw much more of one group than of another is refused. Bare vectors and a fit
        without its folds cannot be checked, so they must have seen the groups alike, and no labels.
    subwords, prior
        As in `bnglove.fit`. They improve the vectors that describe contexts.
    fdr : float
        The false discovery rate: the expected share of the discoveries that are mistakes.
    prob : float
        Of the intervals.
    seed, threads, progress
        As in `bnglove.fit`. The result has the same bits on any number of threads.

    Returns
    -------
    Differences
    """
    vectors = Vectors(fit, subwords, prior)
    settings = {"min_count": check_integer("min_count", min_count)} | vectors.settings()
    question = Question.of(
        corpus,
        by=by,
        independent=independent,
        adjust_for=adjust_for,
        words=words,
        fdr=fdr,
        prob=prob,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    return _answer(Differences, question, vectors, settings)


def trends(
    corpus: Iterable[Iterable[str]],
    over: Any,
    *,
    by: Any = None,
    periods: str | float | Iterable[Any] | None = None,
    independent: Any = None,
    adjust_for: str | Iterable[str] | Mapping[str, Any] | None = None,
    words: Entries | None = None,
    min_count: int = 20,
    fit: Fit | Embedding | None = None,
    subwords: bool = False,
    prior: Embedding | None = None,
    fdr: float = 0.05,
    prob: float = 0.9,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> "Trends":
    """Test, for each word, whether its use moves over time, whether gradually or suddenly.

    Parameters
    ----------
    corpus : Corpus, or iterable of token lists
    over : str or sequence
        The name of a column of numbers or dates, or a value for each document. Documents with no
        value are left out. The documents of one period are one piece of evidence, unless
        `independent` is ``"document"``. It needs eight periods, and eight of any other unit.
    by : str or sequence, optional
        Groups, as in `differences`. The question is then whether their uses drew apart or together.
        A change that all groups share, or a gap that stays the same, is no discovery.
    periods : str, number or list, optional
        Compare these periods in place of the times: ``"month"``, ``"quarter"``, ``"year"``,
        ``"decade"``, a width such as 20 years, or a list of the times at which new periods start.
    independent, adjust_for, words, min_count, fit, subwords, prior
        As in `differences`.
    fdr, prob, seed, threads, progress
        Likewise.

    Returns
    -------
    Trends
    """
    vectors = Vectors(fit, subwords, prior)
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
    return _answer(Trends, question, vectors, settings)


def _answer(
    kind: type[Result], question: Question, vectors: Vectors, settings: dict[str, Any]
) -> Result:
    are_named = question.entries is not None
    with serial_blas():
        study = vectors.study(question)
        chosen, untested = question.chosen(settings["min_count"])
        with progress_bar("testing", len(chosen), "words", question.progress) as advance:
            tests = study.tests(chosen, lambda n_words: advance(n_words, ""), are_named)

        is_tested = np.isfinite(tests.p_value)
        tested = [chosen[row] for row in np.flatnonzero(is_tested)]
        failed = [chosen[row] for row in np.flatnonzero(~is_tested)]
        if not are_named and not tested:
            raise ValueError(
                "no word can be tested, since each needs about three independent units on each "
                "side, beyond those that any covariates use up"
            )
        question.warn_of_untested(failed)
        tests, untested = Tests(*np.array(tests)[:, is_tested]), [u.word for u in failed] + untested
        return kind(question, study, tested, tests, untested, settings)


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
    shrunk_distance : ndarray
        The distance, drawn towards that of the other words as far as it is uncertain. It ranks the
        discoveries, so that a rare word does not lead by luck.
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
        self._study, (_, self.distance, self.low, self.high) = study, tests
        is_found = adjusted_for_many(tests.p_value) <= question.settings["fdr"]
        self.shrunk_distance = shrunk_distances(tests, is_found, study.prob)
        super().__init__(question, tested, tests.p_value, self.shrunk_distance, untested, settings)
        usual = study.usual_distances(tested, self.distance)
        self.unusualness = unusualness(self.distance, self.frequency, *usual)
        cells, counts = self._cells(), UseCounts.of(question.text, question.design, tested)
        rates = counts.per_million(cells.numbers)
        self.per_million: dict[Any, Floats] = dict(zip(cells.keys, rates, strict=False))
        names = ("_".join(map(str, k)) if isinstance(k, tuple) else k for k in cells.keys)
        self._named_rates = dict(zip(names, rates, strict=False))

    @cached_property
    def within_topics(self) -> list[bool | None]:
        """Whether each discovery is still one among documents of the same topic. None for others.

        The topics are up to 12 clusters of the documents. A word that fails may differ only because
        the groups speak of other things, or may have too little evidence left. If the topics
        nearly coincide with the groups or the eras, nothing can be told, and all are None.
        """
        if (study := self._topical_study) is None:
            return [None] * len(self.words)
        rows, p_values = self._order[: len(self.discoveries)], np.ones(len(self.words))
        with serial_blas():
            adjusted = study.tests([self._uses[row] for row in rows]).p_value
        p_values[rows] = np.maximum(np.nan_to_num(adjusted, nan=1), self.p_value[rows])
        is_found, remains = (
            np.array([self.q_value, adjusted_for_many(p_values)]) <= self.settings["fdr"]
        )
        return np.where(is_found, remains, np.array(None)).tolist()

    @cached_property
    def _topical_study(self) -> Study | None:
        with serial_blas():
            return within_topics(self._study, self.settings["seed"]) if self.discoveries else None

    @cached_property
    def senses_shifted(self) -> list[bool | None]:
        """Whether the shares of each discovery's senses differ, as `senses` would test them.

        If not, only its company was seen to change, and it may have one sense. It is None for the
        words that are not discoveries.
        """
        shifted: list[bool | None] = [None] * len(self.words)
        if len(rows := self._order[: len(self.discoveries)]):
            with serial_blas():
                runs = shares_of(self._sense_explainer.finder, [self._uses[row] for row in rows])
                p_values = np.array([each.clearest()[0] for run in runs for each in run])
            for row, q_value in zip(rows, adjusted_for_many(p_values), strict=True):
                shifted[row] = bool(q_value <= self.settings["fdr"])
        return shifted

    @cached_property
    def _sense_explainer(self) -> SenseExplainer:
        assert self._study.vectors is not None
        return SenseExplainer(Finder.of(self._question, self._study.vectors))

    @cached_property
    def contrasts(self) -> ScoreTable:
        """The distance and the test for each two groups, as ``contrasts["tax", "Tory vs Whig"]``.

        It has the discoveries, or the words that you named. Over time, it is for their gap.
        """
        return self._contrasts(self._order[: self._n_shown])

    def _contrasts(self, rows: Ints) -> ScoreTable:
        study, design = self._study, self._question.design
        with serial_blas():
            comparisons = [study.comparison.between(*pair) for pair in design.pairs]
            tests = study.tests_under(comparisons, [self._uses[row] for row in rows])
        return contrasts_of_words(
            [self.words[row] for row in rows],
            [f"{design.group_labels[a]} vs {design.group_labels[b]}" for a, b in design.pairs],
            np.array([tests.distance.T, tests.low.T, tests.high.T, tests.p_value.T]),
            self.q_value[rows],
            self.settings,
            self._papers,
        )

    def _pairs(self, rows: Ints) -> list[str]:
        """Say which groups differ from which, for rows at the top of the table."""
        design, n_shown = self._question.design, min(len(rows), self._n_shown)
        contrasts = self.contrasts if n_shown == self._n_shown else self._contrasts(rows)
        is_found = (
            contrasts.columns["q_value"].reshape(-1, len(design.pairs)) <= self.settings["fdr"]
        )
        found = (list(compress(design.pairs, each)) for each in is_found)
        return [_in_words(each, design.group_labels) for each in found] + [""] * (
            len(rows) - n_shown
        )

    def _sentences(self) -> list[str]:
        design = self._question.design
        regressors = "three cosines of the rank of time (components of the Cramér–von Mises test)"
        if design.is_interaction:
            regressors = f"the products of the group with {regressors}, given group and time"
        turning = (
            "A turning point is the middle of the ramp that best fits the word's course, with an "
            "interval from the likelihood ratio (Hansen 2000)."
        )
        return [
            *on_contexts(self.settings, self._study.are_lengths_unequal),
            f"At most {self._study.most_tested_uses:,} evenly spaced uses of a word were tested.",
            "The contexts of the word in each document were regressed on "
            f"{regressors if design.is_trend else 'the group'}{on_covariates(self.settings)} "
            "(Rodriguez, Spirling and Stewart 2023), after removing the difference that all words "
            "share.",
            "The test added two statistics: one of the contexts, each weighted by the chance that "
            "it is not of the word's usual sense, and one of the counts of its collocates.",
            "P-values approximate a test that flips the signs of whole units.",
            "The effect size is a cosine distance between mean contexts, corrected for sampling "
            "noise (Green and others 2025). Discoveries were ranked by its empirical Bayes "
            "estimate.",
            *[_ON_TOPICS] * (self._topical_study is not None),
            *[turning] * design.is_trend,
        ]

    @property
    def _papers(self) -> tuple[str, ...]:
        keys = "embedding regression", "unbiased distance", "three cumulants", "leverage", "fdr"
        of_time = ("cosines of time", "turning point") * self._study.design.is_trend
        return keys + of_time + papers_of_contexts(self.settings) + self._study.papers

    def _chart(self) -> Chart:
        caption = f"Discoveries: {self._summary()}."
        axis = "Difference in use (cosine distance between mean contexts{})"
        if self.settings["words"] is None or len(self.words) > _MOST_ROWS:
            effects = self.shrunk_distance, self.p_value, self._order[: len(self.discoveries)]
            return Chart([Cloud(self.words, *effects, axis.format(", shrunk"))], caption=caption)
        series = Series("", self.words, self.distance, self.low, self.high)
        notes = {word: p_text(q, "q") for word, q in zip(self.words, self.q_value, strict=True)}
        panel = Intervals([series], axis.format(""), notes=notes)
        return Chart([panel], caption=f"{caption} {self._on_estimates()}")

    def _numbers_of(self, uses: Uses) -> dict[str, float]:
        if (row := self._row_of(uses)) is not None:
            return {name: float(getattr(self, name)[row]) for name in (*Tests._fields, "q_value")}
        tests = self._study.tests([uses])._asdict()
        return {name: float(values[0]) for name, values in tests.items()} | {"q_value": np.nan}

    def _findings(self, uses: Uses, explanation: Explanation) -> list[str]:
        findings = super()._findings(uses, explanation)
        if (rank := self._rank_among_paired(uses)) is not None:
            pairs = self._pairs(self._order[: self._n_shown])[rank]
            findings.append(f"Who differs: {pairs or 'no pair alone is beyond chance'}.")
        if (row := self._row_of(uses)) is not None and self.phrase[row]:
            findings.append(f"The phrase “{self.phrase[row]}” may be a cause.")
        for p_value in (rates := keyness_of(self._question, chosen=[uses])).p_value:
            verdict = "Yes" if p_value <= self.settings["fdr"] else "No more than chance explains"
            findings.append(f"And {rates._asked()} {verdict} ({p_text(p_value)}).")
        return findings

    def _panels_of(self, uses: Uses) -> list[Intervals]:
        if (rank := self._rank_among_paired(uses)) is None:
            return []
        design, found = self._question.design, self.contrasts
        own = np.arange(len(design.pairs)) + rank * len(design.pairs)
        own = own[np.argsort(found.columns["p_value"][own], kind="stable")[:_PAIRS_DRAWN]]
        own = own[np.isfinite(found.columns["q_value"][own])]
        own = own[np.argsort(-found.value[own], kind="stable")]
        labels, q_value = [found.labels[n][1] for n in own], found.columns["q_value"][own]
        series = Series("", labels, found.value[own], found.low[own], found.high[own])
        notes = {label: p_text(each, "q") for label, each in zip(labels, q_value, strict=True)}
        return [Intervals([series], "Cosine distance", "The clearest pairs", notes=notes)]

    def _rank_among_paired(self, uses: Uses) -> int | None:
        """Return a word's place in the table, if that tests its pairs of groups."""
        ranks = np.flatnonzero(self._order[: self._n_shown] == self._row_of(uses))
        has_pairs = 2 < len(self._question.design.group_labels) <= _MOST_PAIRED
        return int(ranks[0]) if has_pairs and len(ranks) else None

    def _columns(self, rows: Ints) -> dict[str, Any]:
        names = "distance", "low", "high", "p_value", "q_value", "unusualness", "frequency"
        has_pairs = 2 < len(self._question.design.group_labels) <= _MOST_PAIRED
        return (
            {"word": [self.words[row] for row in rows]}
            | {name: getattr(self, name)[rows] for name in (*names, "shrunk_distance")}
            | {"within_topics": [self.within_topics[row] for row in rows]}
            | {"senses_shifted": [self.senses_shifted[row] for row in rows]}
            | ({"pairs": self._pairs(rows)} if has_pairs else {})
            | {f"per_million_{name}": rates[rows] for name, rates in self._named_rates.items()}
        )

    def _line(self, row: int) -> str:
        return f"{self.distance[row]:6.3f}  ({self.low[row]:.3f} to {self.high[row]:.3f})"


class Trends(Differences):
    """Which words' use has moved. It comes from `trends`, and has all that `Differences` has.

    `distance` is that between the earlier and the later half of a word's uses, if it changed in
    one step between them. Any other course counts by the step that would give the same evidence.
    `per_million` is for the ``"early"`` and the ``"late"`` half of the documents, or for the
    periods that you named.

    With groups, all this is about their gap. The distance is that between two groups' changes, the
    turning point is when the gap opened or closed, and `per_million` has keys such as
    ``("Whig", "early")``.
    """

    _finds_turns = True

    @cached_property
    def turning_points(self) -> dict[str, TurningPoint]:
        """When each discovery turned."""
        return self._turning_points(self._order[: len(self.discoveries)])

    def _turning_points(self, rows: Ints) -> dict[str, TurningPoint]:
        def of_run(run: Sequence[Uses]) -> list[tuple[str, TurningPoint]]:
            return [(u.word, Course.of(Usage.of(self._study, u)).turning_point) for u in run]

        with serial_blas():
            return dict(chain(*self._study.map(of_run, [self._uses[row] for row in rows])))

    def _columns(self, rows: Ints) -> dict[str, Any]:
        found = rows[self.q_value[rows] <= self.settings["fdr"]]
        is_all = len(found) == len(self.discoveries)
        known = self.turning_points if is_all else self._turning_points(found)
        points = [known.get(self.words[row], TurningPoint(None, None, None)) for row in rows]
        names = "turning_point", "turning_low", "turning_high"
        turning = {name: [point[n] for point in points] for n, name in enumerate(names)}
        return super()._columns(rows) | turning


def _in_words(pairs: list[tuple[int, int]], names: list[Any]) -> str:
    """List pairs as in "A vs B, C; B vs D", starting with the group that is in most of them."""
    if not pairs:
        return ""
    first = int(np.bincount(np.ravel(pairs)).argmax())
    others = ", ".join(str(names[sum(pair) - first]) for pair in pairs if first in pair)
    rest = _in_words([pair for pair in pairs if first not in pair], names)
    return f"{names[first]} vs {others}" + f"; {rest}" * bool(rest)
