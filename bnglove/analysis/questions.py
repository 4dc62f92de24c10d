"""`differences` and `trends`."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import check_integer
from bnglove._utils.messages import brief, keyword
from bnglove._utils.progress import progress_bar
from bnglove._utils.references import papers_of_vectors
from bnglove._utils.threads import serial_blas
from bnglove._utils.words import WordIndex
from bnglove.analysis.concordance import Concordance
from bnglove.analysis.contexts import context_table, side_vectors, word_vectors
from bnglove.analysis.design import Design
from bnglove.analysis.inference import Tests
from bnglove.analysis.question import Question
from bnglove.analysis.results import Differences, Trends
from bnglove.analysis.word_regressions import COMMON_USES, FEWEST_COMMON_WORDS, Study
from bnglove.corpus.entries import Entries
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.units.tokens import Tokens
from bnglove.counting import Counts
from bnglove.counting.access import documents_behind
from bnglove.embedding import Embedding
from bnglove.posterior import Fit
from bnglove.priors.predictor import check_priors, name_of_prior

Result = TypeVar("Result", bound=Differences)

# The gap between the shares of two groups that a fit has seen. At 1, 12% of the p-values of random
# groups of speeches were under 0.05.
_TELLING_WORDS = 500  # whose frequencies show which groups a saved fit saw
_UNEVENLY_FITTED = 0.25


class Vectors(NamedTuple):
    """The options that choose the vectors with which contexts are described."""

    fit: Fit | Embedding | None
    subwords: bool
    prior: Embedding | None

    def settings(self) -> dict[str, Any]:
        """Check the options, and return them as a result keeps them."""
        check_priors(self.subwords, self.prior)
        prior = None if self.prior is None else name_of_prior(self.prior)
        return {
            "fit": _embedding_of(self.fit) is not None,
            "subwords": self.subwords,
            "prior": prior,
        }

    def of_words(
        self, question: Question, most_tokens: int | None = None
    ) -> tuple[Floats, tuple[str, ...]]:
        """Return the `word_vectors` of a question's text, and the papers behind any given ones."""
        text, embedding = question.text, _embedding_of(self.fit)
        if isinstance(self.fit, Fit):
            _check_fitted_evenly(self.fit, question.stream, question.design)
        _check_size(text)
        work = question.settings["seed"], question.threads, most_tokens
        papers = () if embedding is None else papers_of_vectors(embedding.settings)
        return word_vectors(text, embedding, self.subwords, self.prior, *work), papers

    def study(self, question: Question) -> Study:
        """Describe the contexts of a question's text. The caller holds BLAS to one thread."""
        text, design = question.text, question.design
        seed, prob, threads = question.settings["seed"], question.settings["prob"], question.threads
        _check_size(text)
        sides, (vectors, papers) = side_vectors(text, seed, threads), self.of_words(question)
        table = context_table(text, vectors, sides)
        sources = question.metadata, prob, threads, papers, question.quoter
        return Study(text, design, table, *sources, vectors)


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
) -> Differences:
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
        `Fit` that saw much more of one group than of another is refused.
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
) -> Trends:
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


def _embedding_of(fit: object) -> Embedding | None:
    if fit is None or isinstance(fit, Embedding):
        return fit
    if isinstance(fit, Fit):
        return fit.embedding
    raise TypeError(keyword("fit") + f" must be a Fit or an Embedding, got {brief(fit)}")


def _check_fitted_evenly(fit: Fit, stream: TokenStream, design: Design) -> None:
    """Refuse vectors that saw one group more, since they describe its contexts more sharply."""
    names, of_levels = design.coarse_groups()
    sizes = np.bincount(groups := of_levels[design.levels])
    if (fitted := documents_behind(fit.model.counts)) is None:
        is_seen = _groups_counted_in(fit.model.counts, stream, design.documents, groups)[groups]
    else:
        hashes = Tokens.of(stream).fingerprints.hashes[design.documents]
        is_seen = np.isin(hashes, fitted.fingerprints.hashes)
    shares = np.bincount(groups, is_seen) / sizes
    most, least = shares.argmax(), shares.argmin()
    by_chance = 3 * is_seen.std() * np.sqrt(1 / sizes[most] + 1 / sizes[least])
    if shares[most] - shares[least] > max(_UNEVENLY_FITTED, by_chance):
        raise ValueError(
            keyword("fit") + f" was fitted to {shares[most]:.0%} of the {brief(names[most])} "
            f"documents and {shares[least]:.0%} of the {brief(names[least])} ones, which would "
            "pass for a difference; fit them all, or leave it out"
        )


def _groups_counted_in(
    counts: Counts, stream: TokenStream, documents: Ints, groups: Ints
) -> Numbers:
    """Return any groups whose tokens add up to the frequencies of the counts' first words."""
    n_groups, words = groups.max() + 1, counts.words[:_TELLING_WORDS]
    if counts.frequencies is None or len(words) <= n_groups:
        return np.zeros(n_groups, bool)
    is_end = stream.ids == END_OF_DOCUMENT
    of_documents = np.full(np.count_nonzero(is_end) + 1, n_groups)
    of_documents[documents] = groups
    places = np.append(WordIndex(words).places_of(stream.words), -1)[stream.ids]
    cells = (places * (n_groups + 1) + of_documents[np.cumsum(is_end)])[places >= 0]
    uses = np.bincount(cells, minlength=len(words) * (n_groups + 1)).reshape(len(words), -1)[:, :-1]
    frequencies = counts.frequencies[: len(words)]
    is_counted = np.linalg.lstsq(uses, frequencies, rcond=None)[0] > 0.5
    return is_counted & np.array_equal(uses @ is_counted, frequencies)


def _check_size(text: Concordance) -> None:
    if (n_common := text.n_words_with(COMMON_USES)) < FEWEST_COMMON_WORDS:
        raise ValueError(
            f"too little text: {n_common} word(s) are used {COMMON_USES} times or more in its "
            f"{text.frequencies.sum():,} tokens, and at least {FEWEST_COMMON_WORDS} such words are "
            "needed to learn what is usual"
        )
