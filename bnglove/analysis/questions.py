"""`differences` and `trends`."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.checks import check_integer, check_positive, check_seed, suggest
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.progress import progress_bar
from bnglove._utils.references import papers_of_vectors
from bnglove._utils.threads import resolve_threads, serial_blas
from bnglove._utils.words import WordIndex
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.analysis.contexts import context_table
from bnglove.analysis.design import Design, make_design
from bnglove.analysis.inference import Tests
from bnglove.analysis.results import Differences, Trends
from bnglove.analysis.word_regressions import COMMON_USES, FEWEST_COMMON_WORDS, Study
from bnglove.corpus.documents import Corpus, named_metadata, quoter_of, token_stream, tokenizer_of
from bnglove.corpus.entries import Entries, as_listed, named_entries
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.units.columns import UnitColumns, name_of, several_columns
from bnglove.corpus.units.tokens import Tokens
from bnglove.counting import Counts
from bnglove.counting.access import documents_behind
from bnglove.embedding import Embedding
from bnglove.io.tables.rows import listed
from bnglove.posterior import Fit
from bnglove.priors.predictor import check_priors, name_of_prior

Result = TypeVar("Result", bound=Differences)

# The gap between the shares of two groups that a fit has seen. At 1, 12% of the p-values of random
# groups of speeches were under 0.05.
_TELLING_WORDS = 500  # whose frequencies show which groups a saved fit saw
_UNEVENLY_FITTED = 0.25


class _Options(NamedTuple):
    words: Entries | None
    min_count: int
    fit: Fit | Embedding | None
    subwords: bool
    prior: Embedding | None
    fdr: float
    prob: float
    seed: int
    threads: int | None
    progress: bool | None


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
        Vectors with which to describe contexts. By default they are made from the corpus. A `Fit`
        that saw much more of one group than of another is refused.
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
    columns = by, independent, adjust_for
    options = _Options(words, min_count, fit, subwords, prior, fdr, prob, seed, threads, progress)
    return _answer(Differences, "by", corpus, *columns, options)


def trends(
    corpus: Iterable[Iterable[str]],
    over: Any,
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
) -> Trends:
    """Test, for each word, whether its use moves over time, whether gradually or suddenly.

    Parameters
    ----------
    corpus : Corpus, or iterable of token lists
    over : str or sequence
        The name of a column of numbers or dates, or a value for each document. Documents with no
        value are left out. The documents of one period are one piece of evidence, unless
        `independent` is ``"document"``. It needs eight periods, and eight of any other unit.
    independent, adjust_for, words, min_count, fit, subwords, prior
        As in `differences`.
    fdr, prob, seed, threads, progress
        Likewise.

    Returns
    -------
    Trends
    """
    columns = over, independent, adjust_for
    options = _Options(words, min_count, fit, subwords, prior, fdr, prob, seed, threads, progress)
    return _answer(Trends, "over", corpus, *columns, options)


def _answer(
    kind: type[Result],
    option: str,
    corpus: Iterable[Iterable[str]],
    given: Any,
    independent: Any,
    adjust_for: Any,
    options: _Options,
) -> Result:
    words, min_count, fit, subwords, prior, fdr, prob, seed, threads, progress = options
    check_priors(subwords, prior)
    adjust_for, embedding = several_columns(adjust_for, "adjust_for"), _embedding_of(fit)
    entries = None if words is None else named_entries("words", words)
    settings: dict[str, Any] = {
        option: name_of(given),
        "adjust_for": list(adjust_for),
        "words": None if entries is None else as_listed(entries),
        "min_count": check_integer("min_count", min_count),
        "fit": fit is not None,
        "subwords": subwords,
        "prior": None if prior is None else name_of_prior(prior),
        "fdr": check_positive("fdr", fdr, below=1),
        "prob": check_positive("prob", prob, below=1),
        "seed": check_seed(seed),
    }
    if settings["words"] == []:
        raise ValueError(keyword("words") + " is empty; leave it out to test every word")
    n_threads = resolve_threads(threads)
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    settings["corpus"] = dict(corpus.settings)

    stream = token_stream(corpus, threads, progress)
    columns = UnitColumns.of(corpus, independent, [name_of(given), *adjust_for])
    settings["independent"] = columns.setting
    design = make_design(corpus, stream, option, given, columns, adjust_for, n_threads)
    if isinstance(fit, Fit):
        _check_fitted_evenly(fit, stream, design)
    text = Concordance.of(stream, design.documents, tokenizer_of(corpus))
    _check_size(text)
    chosen, untested = _chosen(text, entries, settings["min_count"])

    with serial_blas(), progress_bar("testing", len(chosen), "words", progress) as advance:
        table = context_table(text, embedding, subwords, prior, settings["seed"], n_threads)
        papers = () if embedding is None else papers_of_vectors(embedding.settings)
        named = [given, *adjust_for.values(), *(columns.keys if columns.are_named else ())]
        metadata = named_metadata(corpus, named)
        study = Study(
            text, design, table, metadata, settings["prob"], n_threads, papers, quoter_of(corpus)
        )
        tests = study.tests(chosen, lambda n_words: advance(n_words, ""), words is not None)

        is_tested = np.isfinite(tests.p_value)
        tested = [chosen[row] for row in np.flatnonzero(is_tested)]
        untested = [chosen[row].word for row in np.flatnonzero(~is_tested)] + untested
        if settings["words"] is None and not tested:
            raise ValueError(
                "no word can be tested, since each needs about three independent units on each "
                "side, beyond those that any covariates use up"
            )
        if entries is not None:
            _warn_of_untested(text, entries, [chosen[row] for row in np.flatnonzero(~is_tested)])
        return kind(study, tested, Tests(*np.array(tests)[:, is_tested]), untested, settings)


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


def _chosen(
    text: Concordance, entries: dict[str, tuple[str, ...]] | None, min_count: int
) -> tuple[list[Uses], list[str]]:
    """Return the words to test, and those that are too rare to try."""
    if entries is not None:
        found: dict[str, Uses] = {}
        for uses in map(text.find, entries, entries.values()):
            if not np.array_equal(found.setdefault(uses.word, uses).places, uses.places):
                raise ValueError(option("words") + f" gives {brief(uses.word)} two meanings")
        return list(found.values()), []
    n_words = text.n_words_with(min_count)
    if not n_words:
        raise ValueError(
            keyword("min_count", min_count)
            + f" leaves no word; the most frequent has {text.frequencies[0]:,} uses"
        )
    return list(map(text.uses, range(n_words))), text.index.words[n_words:]


def _warn_of_untested(
    text: Concordance, entries: dict[str, tuple[str, ...]], untested: list[Uses]
) -> None:
    members = dict.fromkeys(member for each in entries.values() for member in each)
    absent = [member for member in members if not len(text.find("", [member]).places)]
    rare = [uses.word for uses in untested if len(uses.places)]
    if absent:
        reasons = (text.index.why_missing(member, False) for member in absent)
        hint = next(filter(None, reasons), "")
        hint = hint or (suggest(absent[0], text.index.words) if len(absent) == 1 else "")
        warnings.warn(f"not tested, since they never occur: {listed(absent)}" + hint, stacklevel=4)
    if rare:
        warnings.warn(
            f"not tested, since too few independent units on each side use them: {listed(rare)}",
            stacklevel=4,
        )
