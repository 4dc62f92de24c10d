"""`senses`: how many senses each word has, and whether groups or periods differ in their shares."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import serial_blas
from bnglove.analysis.answer import Answer
from bnglove.analysis.charts import Chart, p_text, short
from bnglove.analysis.concordance import Uses
from bnglove.analysis.differences import Differences
from bnglove.analysis.method_paragraph import on_covariates, on_vectors, papers_of_vectors_used
from bnglove.analysis.question import Question
from bnglove.analysis.vector_options import Vectors
from bnglove.analysis.word_senses.explanation import SenseExplainer, SenseExplanation, on_one_sense
from bnglove.analysis.word_senses.finder import SAMPLE_SIZE, Finder
from bnglove.analysis.word_senses.inventory import InContext, SenseInventory
from bnglove.analysis.word_senses.mixture import FEWEST_UNITS, MOST_SENSES, REASONS
from bnglove.analysis.word_senses.shares import Shares, contrasts_of, shares_of
from bnglove.analysis.word_senses.space import REACH
from bnglove.corpus.entries import Entries
from bnglove.embedding import Embedding
from bnglove.io.reading import AnyPath
from bnglove.posterior import Fit
from bnglove.posterior.contrasts import ScoreTable

_MOST_TOKENS = 2**22  # for the default vectors; twice as many take far longer, and add little
_MOST_PANELS = 6


def senses(
    corpus: Iterable[Iterable[str]],
    words: Entries | None = None,
    *,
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
) -> "Senses":
    """Find each word's senses, and test whether their shares differ by group or over time.

    A sense is a kind of context that recurs in several independent units. Many are topics in which
    one meaning is used, so read them before you name them.

    Parameters
    ----------
    corpus : Corpus, or iterable of token lists
    words : str, list or dict, optional
        Words, phrases, patterns or concepts, as in `differences`. By default, every word with
        `min_count` uses.
    by, over : str or sequence, optional
        The groups or the times, as in `differences` and `trends`. They have no part in finding the
        senses. With both, the question is whether the groups' shares drew apart.
    periods : str, number or list, optional
        The periods that get shares, as in `associations`.
    independent, adjust_for, min_count, fit, subwords, prior
        As in `differences`.
    fdr, prob, seed, threads, progress
        Likewise.

    Returns
    -------
    Senses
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
        must_compare=False,
    )
    chosen, untested = question.chosen(settings["min_count"])
    question.warn_of_untested([])
    untested += [uses.word for uses in chosen if not len(uses.places)]
    chosen = [uses for uses in chosen if len(uses.places)]
    with serial_blas():
        of_words, papers = vectors.of_words(question, _MOST_TOKENS)
        finder, found = Finder.of(question, of_words), []
        with progress_bar("finding senses", len(chosen), "words", progress) as advance:
            for part in shares_of(finder, chosen):
                found += part
                advance(len(part), "")
    return Senses(finder, found, untested, settings, papers)


class Senses(Answer):
    """The senses of some words. It is an `Answer`, from `senses`.

    A word's senses are numbered from 0, the largest first. Its p-value is for whether any sense's
    share differs. That is NaN if nothing was compared, if the word has one sense, or if too few
    units on some side use it.

    Attributes
    ----------
    n_senses : ndarray
    reason : list of str
        Why a word has only one sense. It is empty for the others.
    sense, contrast : list
        The sense whose share differs most clearly, and between what, such as ``"Tory minus Whig"``
        or ``"from 1950 minus before"``.
    value, low, high : ndarray
        That difference in the share, with its interval.
    """

    _claim = "the mix of senses"

    def __init__(
        self,
        finder: Finder,
        found: Sequence[Shares],
        untested: list[str],
        settings: dict[str, Any],
        papers: tuple[str, ...],
    ) -> None:
        self._finder, self._found, self._papers_of_fit = finder, found, papers
        self._sense_explainer, question = SenseExplainer(finder), finder.question
        self.n_senses: Ints = np.array([each.n_senses for each in found], np.int64)
        self.reason = [REASONS[each.mixture.reason] for each in found]
        tests = np.array([each.clearest() for each in found]).T
        p_value, senses, contrasts, self.value, self.low, self.high = tests
        names = [name for model in contrasts_of(question) for name in model.names]
        self.sense = [None if np.isnan(each) else int(each) for each in senses]
        self.contrast = [None if np.isnan(each) else names[int(each)] for each in contrasts]
        sizes = np.abs(np.clip(0, self.low, self.high))  # the least that the interval allows
        super().__init__(
            question, [each.uses for each in found], p_value, sizes, untested, settings
        )

        rest = self._order[(n_tested := np.isfinite(p_value).sum()) :]
        spreads = np.array([found[row].mixture.spread for row in rest])
        self._order[n_tested:] = rest[np.argsort(-spreads, kind="stable")]

    def probabilities(self, word: str) -> Floats:
        """Return each use's probability of each sense, with shape (uses, senses).

        Parameters
        ----------
        word : str
            It need not be among `words`.

        Returns
        -------
        ndarray
            In the corpus's order. Documents that were left out have no uses.
        """
        shares = self._shares_of(self._uses_typed(word))
        with serial_blas():
            probabilities = self._finder.probabilities(shares.uses, shares.mixture)[0]
        return probabilities[self._placed(shares.uses)[0]]

    def labels(self, word: str) -> Ints:
        """Return the likeliest sense of each use, in the order of `probabilities`.

        Parameters
        ----------
        word : str

        Returns
        -------
        ndarray
        """
        return self.probabilities(word).argmax(axis=1)

    def positions(self, word: str) -> Ints:
        """Return each use's document and its place among that document's tokens, in the same order.

        Parameters
        ----------
        word : str

        Returns
        -------
        ndarray, shape (uses, 2)
        """
        order, positions = self._placed(self._uses_typed(word))
        return positions[order]

    def explain(self, word: str, topn: int = 10, *, passages: int = 3) -> SenseExplanation:
        """Show each sense's contexts, nearest words and passages, and its shares.

        Parameters
        ----------
        word : str
            It need not be among `words`, but then it has no q-value.
        topn, passages : int
            The numbers of words and of passages for each sense.

        Returns
        -------
        SenseExplanation
        """
        sizes = check_integer("topn", topn), check_integer("passages", passages, least=0)
        return self._explained(self._uses_typed(word), *sizes)

    def _explained(self, uses: Uses, topn: int, n_passages: int) -> SenseExplanation:
        shares = self._shares_of(uses)
        with serial_blas():
            numbers = self._numbers_of(uses) | {"p_value": float(shares.clearest()[0])}
            found = self._sense_explainer.explained(shares, numbers, topn, n_passages)
        findings = list(found._wording.findings)
        if self._question.compares and shares.n_senses > 1:
            row = self._row_of(uses)
            findings += [] if row is None or not self._shift(row) else [f"{self._shift(row)}."]
            findings += self._findings(uses, found)
        return found._worded(self._papers, question=self._asked(), findings=findings)

    @cached_property
    def shares(self) -> ScoreTable:
        """Each sense's share in each group, period or both: ``shares["bank", 0, "Whig"]``.

        It has the words that you named, or else the discoveries, or with no comparison all the
        words with several senses. Where under about three units use a word, it has no interval.
        """
        shown = [self._found[row] for row in self._order[: self._n_shown]]
        with serial_blas():
            return self._sense_explainer.table(shown, self._papers, has_words=True)

    @property
    def embedding(self) -> Embedding:
        """A unit vector for each sense, under a name such as ``"bank#0"``."""
        return self._inventory.embedding

    def in_context(self, word: str, text: str | Iterable[str]) -> InContext:
        """Say which sense a word has in a new text.

        Parameters
        ----------
        word, text
            As in `SenseInventory.in_context`.

        Returns
        -------
        InContext
        """
        return self._inventory.in_context(word, text)

    def save(self, path: AnyPath) -> None:
        """Save the senses, which `bnglove.load` returns as a `SenseInventory`. No text is saved.

        Parameters
        ----------
        path : path
        """
        self._inventory.save(path)

    @cached_property
    def _inventory(self) -> SenseInventory:
        space, text = self._finder.space, self._question.text
        has_sides = np.arange(len(space.weights)) < len(space.sides)
        known = np.flatnonzero(space.directions.any(axis=1) | has_sides)
        words, mixtures = [text.index.words[n] for n in known], [n.mixture for n in self._found]
        space = space._replace(directions=space.directions[known], weights=space.weights[known])
        return SenseInventory(self.words, mixtures, words, space, self.settings, text.tokenizer)

    def _shares_of(self, uses: Uses) -> Shares:
        if (row := self._row_of(uses)) is not None:
            return self._found[row]
        with serial_blas():
            return Shares.of(self._finder, uses, contrasts_of(self._question))

    def _placed(self, uses: Uses) -> tuple[Ints, Ints]:
        """Return the order of the uses in the corpus, and each one's document and position."""
        text, documents = self._question.text, self._question.design.documents
        rows = text.documents_of(uses.places)
        positions = np.column_stack(
            [documents[rows], uses.places - (text.ends - text.lengths)[rows]]
        )
        return np.lexsort(positions.T[::-1]), positions

    @property
    def _n_shown(self) -> int:
        if self._question.compares or self.settings["words"] is not None:
            return super()._n_shown
        return int(np.count_nonzero(self.n_senses > 1))

    def _summary(self) -> str:
        n_several = np.count_nonzero(self.n_senses > 1)
        several = f"{n_several:,} of {len(self.words):,} words have several senses"
        if not self._question.compares:
            return several
        rate = f"a false discovery rate of {100 * self.settings['fdr']:g}%"
        return f"{len(self.discoveries):,} at {rate}; {several}"

    def _described(self, row: int) -> str:
        shares = self._found[row]
        if shares.n_senses == 1:
            return f"One, since {self.reason[row]}"
        with serial_blas():
            names = self._sense_explainer.names(shares.uses, shares.mixture)
        return "; ".join(f"{sense}: {name}" for sense, name in enumerate(names))

    def _shift(self, row: int) -> str:
        if self.sense[row] is None:
            return ""
        interval = f"{self.value[row]:+.2f} ({self.low[row]:+.2f} to {self.high[row]:+.2f})"
        return f"Share of sense {self.sense[row]}, {self.contrast[row]}: {interval}"

    def _line(self, row: int) -> str:
        return ". ".join(filter(None, [self._described(row), self._shift(row)]))

    def _columns(self, rows: Ints) -> dict[str, Any]:
        columns: dict[str, Any] = {
            "word": [self.words[row] for row in rows],
            "n_senses": self.n_senses[rows],
            "senses": list(map(self._described, rows)),
        }
        if self._question.compares:
            columns |= {k: [getattr(self, k)[row] for row in rows] for k in ("sense", "contrast")}
            names = "value", "low", "high", "p_value", "q_value"
            columns |= {name: getattr(self, name)[rows] for name in names}
        if self._question.design.is_trend and not self._question.design.is_interaction:
            is_found = self.q_value <= self.settings["fdr"]
            with serial_blas():
                events: list[Any] = [
                    self._found[n].events() if is_found[n] else ({}, {}) for n in rows
                ]
            for place, name in enumerate(["gained", "lost"]):
                listed = (each[place].items() for each in events)
                columns[name] = ["; ".join(f"{k} ({when})" for k, when in each) for each in listed]
        return columns | {"frequency": self.frequency[rows]}

    def _chart(self) -> Chart:
        panels = []
        with serial_blas():
            for row in self._order[: min(self._n_shown or _MOST_PANELS, _MOST_PANELS)]:
                tested = f", {p_text(self.q_value[row], 'q')}" * self._question.compares
                title = short(self.words[row]) + tested
                panels += self._sense_explainer.panels(self._found[row], title, has_legend=False)
        return Chart(panels, caption=f"Intervals are {self.settings['prob']:.0%}.")

    def _sentences(self) -> list[str]:
        settings, design = self.settings, self._question.design
        sentences = [
            f"Each use of a word was described by the {REACH} tokens on each side of it, using "
            f"{on_vectors(settings)}, and by the grammar of the two tokens next to it.",
            f"Up to {SAMPLE_SIZE} of a word's uses were fitted, without their labels, by a "
            "stick-breaking mixture of von Mises–Fisher distributions (Blei and Jordan 2006), "
            f"truncated at {MOST_SENSES} components. Components that came from fewer than "
            f"{FEWEST_UNITS} units were dropped, and those that were alike or overlapped were "
            "merged. The senses' shares were corrected for the expected confusion between them.",
        ]
        if self._question.compares:
            regressors = "the group"
            if design.is_trend:
                has_breaks = isinstance(settings.get("periods"), list)
                regressors = "the period" if has_breaks else "each of up to three steps in time"
                regressors += " within each group" * design.is_interaction
            sentences.append(
                f"Each sense's share in a document was regressed on {regressors}"
                f"{on_covariates(settings)}, with standard errors clustered by unit (Bell and "
                "McCaffrey 2002), and a word's contrasts were joined by the method of Simes (1986)."
            )
        return sentences

    @property
    def _papers(self) -> tuple[str, ...]:
        keys = ("sticks", "mixtures") + ("leverage", "simes", "fdr") * self._question.compares
        return keys + papers_of_vectors_used(self.settings) + self._papers_of_fit


def shown_senses(
    result: Answer, uses: Uses, topn: int, n_passages: int
) -> tuple[str, SenseExplanation | None, Chart] | None:
    """Return the sentences, the senses and the figure for a word's page, if the result has any."""
    if isinstance(result, Senses):
        found = result._explained(uses, topn, n_passages)
    elif isinstance(result, Differences):
        shares = Shares.of((explainer := result._sense_explainer).finder, uses, [])
        if shares.n_senses == 1:
            return on_one_sense(shares.mixture), None, Chart([])
        untested = dict.fromkeys(["p_value", "q_value"], np.nan)
        found = explainer.explained(shares, untested, topn, n_passages)
    else:
        return None
    panels = found._overview() * (len(found.contexts) > 1)
    return " ".join(found._wording.findings), found, Chart(panels)
