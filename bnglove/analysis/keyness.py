"""`keyness`: which words a group or a period uses more often than the rest."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations, compress
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer
from bnglove._utils.threads import ordered_map, serial_blas
from bnglove.analysis.answer import Answer
from bnglove.analysis.cells import Cells
from bnglove.analysis.charts import ON_PERIODS, Chart, Intervals, Series, p_text, short
from bnglove.analysis.concordance import Uses
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.method_paragraph import joined, on_covariates
from bnglove.analysis.periods import name_of_run
from bnglove.analysis.question import Question
from bnglove.analysis.rates import Ratios, UseCounts
from bnglove.corpus.entries import Entries
from bnglove.posterior.contrasts import ScoreTable, adjusted_for_many, contrasts_of_words

_MOST_COMPARED = 12  # groups whose pairs the table compares, and periods whose runs are all tried
_MOST_PANELS, _ROWS_A_PANEL = 9, 12
_AXIS = "Times as often as in the other text"


def keyness(
    corpus: Iterable[Iterable[str]],
    by: Any = None,
    *,
    over: Any = None,
    periods: str | float | Iterable[Any] | None = None,
    independent: Any = None,
    adjust_for: str | Iterable[str] | Mapping[str, Any] | None = None,
    words: Entries | None = None,
    min_count: int = 20,
    fdr: float = 0.05,
    prob: float = 0.9,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> "Keyness":
    """Test, for each word, whether some group or period uses it more or less often than the rest.

    The evidence is counted by independent units, so a word that fills one long document is not key.

    Parameters
    ----------
    corpus : Corpus, or iterable of token lists
    by, over : str or sequence
        The groups or the times, as in `differences` and `trends`. With both, the question is
        whether a group's ratio to the rest changed from the early to the late documents.
    periods : str, number or list, optional
        As in `trends`. By default they are round spans of time that hold enough units.
    independent, adjust_for, words, min_count, fdr, prob, seed, threads, progress
        As in `differences`.

    Returns
    -------
    Keyness
    """
    min_count = check_integer("min_count", min_count)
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
    return keyness_of(question, min_count)


def keyness_of(
    question: Question, min_count: int = 20, chosen: Sequence[Uses] | None = None
) -> "Keyness":
    """Test the question's words, or else the `chosen` ones."""
    words, too_rare = question.chosen(min_count) if chosen is None else (chosen, [])
    counts, sides = UseCounts.of(question.text, question.design, words), _Sides(question)
    tests = sides.tests(counts, sides.against_rest)
    is_tested = np.isfinite(tests[0]).any(axis=1)
    rows, failed = np.flatnonzero(is_tested), list(compress(words, ~is_tested))
    if chosen is None:
        question.warn_of_untested(failed)
    tested, untested = list(compress(words, is_tested)), [uses.word for uses in failed] + too_rare
    found = sides, counts.of_words(rows), tests[:, rows]
    return Keyness(question, tested, *found, untested, {"min_count": min_count})


class _Sides:
    """The groups or the periods of a question, and the comparisons among them.

    A comparison is a row of signs, with one for each group or period.
    """

    def __init__(self, question: Question) -> None:
        design, self._threads = question.design, question.threads
        self._prob, self._is_late = question.settings["prob"], None
        self.are_periods = design.is_trend and not design.is_interaction
        self.names, self.classes = design.group_labels, design.groups
        if self.are_periods:
            self.names, _, self.classes, _ = Cells.of_periods(design)
        if design.is_interaction:
            halves, of_levels = design.coarse_groups()
            self._is_late = (2 * of_levels >= len(halves)).astype(np.int64)[design.levels]

    @cached_property
    def against_rest(self) -> Ints:
        """Each group, or each run of periods, against all the others. None is another's reverse."""
        n = len(self.names)
        runs = {(first, first + 1) for first in range(n)}
        if self.are_periods:
            borders = np.linspace(0, n, min(n, _MOST_COMPARED) + 1).round().astype(int)
            runs |= set(combinations(borders.tolist(), 2))
        runs = {(a, b) for a, b in runs if a > 0 or (b < n and (b, n) not in runs)}
        return np.array([[1 if a <= k < b else -1 for k in range(n)] for a, b in sorted(runs)])

    @cached_property
    def pairs(self) -> Ints:
        """Each two groups, or each period against the one before it."""
        each = np.eye(len(self.names), dtype=np.int64)
        if self.are_periods:
            return np.diff(each, axis=0)
        return np.array([first - second for first, second in combinations(each, 2)])

    def name_of(self, signs: Ints) -> Any:
        """Name the positive side, if it is one group or a run of periods."""
        members = np.flatnonzero(signs > 0)
        if len(members) == 1:
            return self.names[members[0]]
        if self.are_periods and np.ptp(members) < len(members):
            return name_of_run([self.names[n] for n in members])
        return None

    def tests(self, counts: UseCounts, comparisons: Ints) -> Floats:
        """Return p-values and deviances, each of shape (words, comparisons)."""

        def test(signs: Ints) -> Floats:
            if self._is_late is None:
                return counts.tests(signs[self.classes])
            return counts.growth(signs[self.classes], self._is_late, self._prob)[1]

        with serial_blas():
            return np.stack(list(ordered_map(test, comparisons, self._threads)), axis=2)

    def ratios(self, counts: UseCounts, signs: Ints) -> Ratios:
        """Return the estimates of one comparison."""
        with serial_blas():
            if self._is_late is None:
                return counts.ratios(signs[self.classes], self._prob)
            return counts.growth(signs[self.classes], self._is_late, self._prob)[0]


class Keyness(Answer):
    """Which words a group or a period uses at another rate. It is an `Answer`, from `keyness`.

    Attributes
    ----------
    group : list
        The group that stands out most clearly, or the run of periods that does. Of two, it is the
        one with the higher rate.
    ratio, low, high : ndarray
        That group's rate over the rate in all the other text, with its interval. It is infinite if
        no other group uses the word.
    shrunk_ratio : ndarray
        The ratio, drawn toward 1 where it rests on few units. It ranks the discoveries.
    growth, shrunk_growth : ndarray
        With both groups and times, these take the place of `ratio` and `shrunk_ratio`: the factor
        by which the group's ratio grew from the early documents to the late ones.
    per_million : dict of ndarray
        The uses in a million tokens of each group, each period, or each group early and late.
    """

    _claim, _is_of_rates = "the rate", True
    ratio: Floats
    shrunk_ratio: Floats
    growth: Floats
    shrunk_growth: Floats

    def __init__(
        self,
        question: Question,
        tested: Sequence[Uses],
        sides: _Sides,
        counts: UseCounts,
        tests: Floats,
        untested: list[str],
        settings: dict[str, Any],
    ) -> None:
        self._sides, self._counts = sides, counts
        adjusted = adjusted_for_many(tests[0])
        p_value = np.fmin.reduce(adjusted, axis=1)
        # Tiny p-values differ by little more than luck, so the best fit among them is taken.
        is_clear = adjusted <= np.maximum(p_value, question.settings["fdr"])[:, None]
        clearest = np.where(is_clear, tests[1], -1).argmax(axis=1)
        self._signs, numbers = sides.against_rest[clearest], np.empty((4, len(tested)))
        for comparison in np.unique(clearest):
            rows, signs = np.flatnonzero(clearest == comparison), sides.against_rest[comparison]
            numbers[:, rows] = sides.ratios(counts.of_words(rows), signs)
            if sides.name_of(-signs) is not None:  # then name the side that uses the word more
                rows = rows[numbers[0, rows] < 0]
                self._signs[rows], numbers[:, rows] = -signs, -numbers[[0, 2, 1, 3]][:, rows]
        super().__init__(question, tested, p_value, np.abs(numbers[3]), untested, settings)
        distinct, of_words = np.unique(self._signs, axis=0, return_inverse=True)
        names = list(map(sides.name_of, distinct))
        self.group = [names[number] for number in of_words.ravel()]
        self._effect = "growth" if question.design.is_interaction else "ratio"
        value, self.low, self.high, shrunk = np.exp(numbers)
        vars(self).update({self._effect: value, f"shrunk_{self._effect}": shrunk})
        cells = self._cells()
        rates = counts.per_million(cells.numbers, len(cells.keys))
        self.per_million: dict[Any, Floats] = dict(zip(cells.keys, rates, strict=True))

    @cached_property
    def contrasts(self) -> ScoreTable:
        """The ratio, or its growth, for each two groups or for each period over the one before it.

        It has the discoveries, or the words that you named: ``contrasts["tax", "Tory / Whig"]``.
        """
        rows, sides = self._order[: self._n_shown], self._sides
        counts = self._counts.of_words(rows)
        ratios = np.exp(np.stack([sides.ratios(counts, signs)[:3] for signs in sides.pairs], 2))
        return contrasts_of_words(
            [self.words[row] for row in rows],
            [f"{sides.name_of(signs)} / {sides.name_of(-signs)}" for signs in sides.pairs],
            np.array([*ratios, sides.tests(counts, sides.pairs)[0]]),
            self.q_value[rows],
            self.settings,
            self._papers,
        )

    def _differing(self, rows: Ints) -> list[str]:
        """Name the groups that each word's own group differs from."""
        names, pairs = self._sides.names, np.abs(self._sides.pairs)
        q_values = self.contrasts.columns["q_value"].reshape(-1, len(pairs))
        listed = {}
        for row, is_found in zip(self._order, q_values <= self.settings["fdr"], strict=False):
            is_own = self._signs[row] > 0
            is_other = pairs[is_found & (pairs @ is_own > 0)].any(axis=0) & ~is_own
            listed[row] = ", ".join(str(names[other]) for other in np.flatnonzero(is_other))
        return [listed.get(row, "") for row in rows]

    def _cells(self) -> Cells:
        design = self._question.design
        return Cells.of_periods(design) if self._sides.are_periods else Cells.of_table(design)

    def _numbers_of(self, uses: Uses) -> dict[str, float]:
        numbers = super()._numbers_of(uses)
        if self._row_of(uses) is None:
            numbers["p_value"] = np.r_[keyness_of(self._question, chosen=[uses]).p_value, np.nan][0]
        return numbers

    def _findings(self, uses: Uses, explanation: Explanation) -> list[str]:
        row = self._row_of(uses)
        own = [] if row is None else [f"Against the other text, {self._line(row)}."]
        return own + super()._findings(uses, explanation)

    def _columns(self, rows: Ints) -> dict[str, Any]:
        effect = self._effect
        names = effect, "low", "high", f"shrunk_{effect}", "p_value", "q_value", "frequency"
        columns: dict[str, Any] = {
            "word": [self.words[row] for row in rows],
            "group" if "by" in self.settings else "period": [self.group[row] for row in rows],
        }
        columns |= {name: getattr(self, name)[rows] for name in names}
        if 2 < len(self._question.design.group_labels) <= _MOST_COMPARED:
            columns["differs_from"] = self._differing(rows)
        for key, rates in self.per_million.items():
            parts = key if isinstance(key, tuple) else (key,)
            columns["_".join(map(str, ["per_million", *parts]))] = rates[rows]
        return columns

    def _line(self, row: int) -> str:
        value, low, high = (as_ratio(getattr(self, n)[row]) for n in (self._effect, "low", "high"))
        effect = "its ratio grew {} times" if self._effect == "growth" else "{} times as often"
        return f"{self.group[row]}: {effect.format(value)} ({low} to {high})"

    def _chart(self) -> Chart:
        rows = self._order[: self._n_shown or _MOST_PANELS]
        panels = self._courses(rows) if self._question.design.is_trend else self._leaders(rows)
        caption = f"Discoveries: {self._summary()}. {self._on_estimates()}"
        caption += f" {ON_PERIODS}" * self._question.design.is_trend
        closest = " These words came closest, which chance can explain." * (not self._n_shown)
        return Chart(panels or [Intervals([], _AXIS)], caption=caption + closest)

    def _leaders(self, rows: Ints) -> list[Intervals]:
        """Return a panel of each group's first words. A ratio of 0 or ∞ is drawn at its bound."""
        bounds = {"at least": np.isinf(self.ratio), "at most": self.ratio == 0}
        value = np.select(list(bounds.values()), [self.low, self.high], self.ratio)
        leads, panels = self._signs[rows].argmax(axis=1), []
        for lead in sorted(list(dict.fromkeys(leads))[:_MOST_PANELS]):
            own = rows[leads == lead]
            favoured, avoided = own[self.ratio[own] > 1], own[self.ratio[own] <= 1]
            n_favoured = _ROWS_A_PANEL - min(len(avoided), _ROWS_A_PANEL // 4)
            own = np.r_[favoured[:n_favoured], avoided][:_ROWS_A_PANEL]
            words = [self.words[row] for row in own]
            series = Series("", words, value[own], self.low[own], self.high[own])
            notes = {self.words[n]: note for note, has in bounds.items() for n in own[has[own]]}
            if self.settings["words"] is not None:  # then some may be no discovery
                tests = zip(words, (p_text(self.q_value[n], "q") for n in own), strict=True)
                notes = {word: f"{notes.get(word, '')} {test}".strip() for word, test in tests}
            title = str(self._sides.names[lead])
            panels.append(Intervals([series], _AXIS, title, None, notes, 1, is_log=True))
        return panels

    def _courses(self, rows: Ints) -> list[Intervals]:
        """Return a panel of each word's rate over time."""
        rows, design = rows[:_MOST_PANELS], self._question.design
        cells, counts = Cells.of_periods(design), self._counts.of_words(rows)
        rates = counts.rates(cells.numbers, len(cells.keys), self.settings["prob"])
        return [
            self._course(row, numbers, f"Uses of {short(self.words[row])} in a million tokens")
            for row, numbers in zip(rows, np.moveaxis(rates, 2, 0), strict=True)
        ]

    def _sentences(self) -> list[str]:
        design = self._question.design
        kind = "each group"
        if self._sides.are_periods:
            kind = f"each run of the periods {joined(self._sides.names)}"
        compared = f"the rate in {kind} with that in the other text{on_covariates(self.settings)}"
        test = (
            "the log-likelihood ratio (Dunning 1993), divided by the design effect that the "
            "variation among units showed (Rao and Scott 1984)"
        )
        if design.is_interaction:
            test += ", for a ratio that was the same in the early and the late documents."
        else:
            test += (
                ". Where the units' sizes allowed, the test took the square root of a unit's "
                "count, and compared units of like size."
            )
        return [
            f"We compared {compared}, by {test}",
            *["A word's comparisons were joined by the method of Simes (1986)."]
            * (len(self._sides.names) > 2),
        ]

    @property
    def _papers(self) -> tuple[str, ...]:
        keys = "log-likelihood ratio", "design effect", "fdr"
        return keys + ("simes",) * (len(self._sides.names) > 2)


def as_ratio(ratio: float) -> str:
    """Write a ratio with two or three figures."""
    return "∞" if np.isinf(ratio) else f"{ratio:.2g}" if ratio < 10 else f"{ratio:,.0f}"
