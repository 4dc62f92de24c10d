"""`count`: its options and their checks."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove._utils.checks import (
    check_bytes,
    check_choice,
    check_finite,
    check_flag,
    check_integer,
    check_positive,
    check_seed,
)
from bnglove._utils.dask_workers import DaskWorkers
from bnglove._utils.messages import brief, keyword
from bnglove._utils.threads import resolve_threads
from bnglove._utils.words import WordIndex
from bnglove.corpus.documents import with_settings
from bnglove.corpus.units.columns import UnitColumns
from bnglove.counting.counts import Counts
from bnglove.counting.options import Options

_WIDEST_WINDOW = 1_000_000
_LARGEST_WHOLE_WEIGHT = 2**20  # sums of larger ones could pass int64
_NOT_SETTINGS = "independent", "memory", "client", "threads", "progress"


def count(
    corpus: Iterable[Iterable[Any]],
    *,
    window: int | Literal["document"] = 5,
    min_count: int = 5,
    min_docfreq: int = 1,
    max_words: int | None = None,
    vocabulary: Iterable[str] | None = None,
    keep_gaps: bool = False,
    ordered: bool = False,
    binary: bool = False,
    weights: Literal["flat", "harmonic"] | Sequence[float] = "flat",
    subsample: float | None = None,
    seed: int = 0,
    independent: Any = None,
    memory: int | str = "4GB",
    client: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Counts:
    """Count the pairs of positions, at most `window` apart in a document, by their words.

    ``a a`` is one pair. The result does not depend on the threads, the memory or the client,
    except that fractional weights may round differently with the last two.

    Parameters
    ----------
    corpus : Corpus or iterable of iterable of str
        What `read_corpus` returns, or token lists. A generator is read once.
    window : int or "document"
        The greatest distance within a pair, or ``"document"`` for any distance, which takes time in
        a document's length times its distinct words.
    min_count, min_docfreq : int
        Keep the words with at least this many tokens, and in at least this many documents.
    max_words : int, optional
        Of those, keep this many of the most frequent.
    vocabulary : iterable of str, optional
        The words and their order, in place of the three options above. Without it, words
        come by falling frequency, and then by code point.
    keep_gaps : bool
        Whether dropped tokens keep their places. By default their neighbours close up.
    ordered : bool
        Count (earlier, later) in a full matrix.
    binary : bool
        Count a pair of words at most once in each document, with the largest weight that it has
        there.
    weights : "flat", "harmonic" or sequence of float
        What a pair adds: 1, 1 / distance, or one number for each distance from 1 to `window`.
        The Poisson model needs whole numbers.
    subsample : float, optional
        Thin frequent words first, as word2vec's ``sample`` does: a word with fraction f of the
        tokens keeps each with probability sqrt(t / f) + t / f. Usual values of t are 1e-3
        to 1e-5.
    seed : int
        Seeds the subsampling.
    independent : str, list of str or sequence, optional
        The units of evidence for a fit's intervals, which do not change the counts. By default they
        are found, from the corpus's columns and the order of its rows, and `Fit.notes` says what
        they were. To choose them yourself, name a column, such as the speaker, or give a value for
        each document. Of several columns, the one whose documents are most alike is used. With
        ``"document"``, each document stands alone.
    memory : int or str
        What counting may use, in bytes or as in ``"500MB"``. Tokens and counts that do not fit go
        to nameless files in the temporary folder, and a large result is mapped from there.
    client : dask.distributed.Client, optional
        Count on its workers, which then keep the result. They read a lazy corpus themselves.
    threads : int, optional
        All available cores by default.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.

    Returns
    -------
    Counts
    """
    return counted(
        corpus,
        window=window,
        min_count=min_count,
        min_docfreq=min_docfreq,
        max_words=max_words,
        vocabulary=vocabulary,
        keep_gaps=keep_gaps,
        ordered=ordered,
        binary=binary,
        weights=weights,
        subsample=subsample,
        seed=seed,
        independent=independent,
        memory=memory,
        client=client,
        threads=threads,
        progress=progress,
    )


def counted(
    corpus: Iterable[Iterable[Any]], most_unpacked: float = math.inf, **given: Any
) -> Counts:
    """Do as `count`. Counts of more than `most_unpacked` words come packed where they can."""
    given = (count.__kwdefaults__ or {}) | given
    independent, memory, client, threads, progress = map(given.pop, _NOT_SETTINGS)
    options, n_threads = checked_options(**given, memory=memory), resolve_threads(threads)
    if progress is not None:
        check_flag("progress", progress)

    if named := None if independent is None else UnitColumns.named(corpus, independent):
        given["independent"] = named.setting or "given"

    corpus, read = with_settings(corpus)

    # These load numba.
    from bnglove.counting.local import count_here
    from bnglove.counting.on_dask import count_on_dask

    if client is None:
        counts = count_here(corpus, options, named, n_threads, progress, most_unpacked)
    else:
        counts = count_on_dask(corpus, options, named, DaskWorkers(client), n_threads, progress)
    counts.settings = settings_of(read, **given)
    return counts


def checked_options(**given: Any) -> Options:
    """Check options of `count`, with no corpus, and fill in the defaults."""
    options = (count.__kwdefaults__ or {}) | given
    flags = {name: check_flag(name, options[name]) for name in ("keep_gaps", "ordered", "binary")}
    max_words, subsample, vocabulary = map(options.get, ("max_words", "subsample", "vocabulary"))
    index = None if vocabulary is None else WordIndex(vocabulary, "vocabulary")
    if index is not None and not index.words:
        raise ValueError("vocabulary is empty; give at least one word, or leave it out")

    return Options(
        index=index,
        min_count=check_integer("min_count", options["min_count"], least=0),
        min_docfreq=check_integer("min_docfreq", options["min_docfreq"], least=0),
        max_words=None if max_words is None else check_integer("max_words", max_words),
        weights=_distance_weights(options["window"], options["weights"]),
        subsample=None if subsample is None else check_positive("subsample", subsample, below=1),
        seed=check_seed(options["seed"]),
        memory=check_bytes("memory", options["memory"]),
        **flags,
    )


def settings_of(corpus: dict[str, Any], **given: Any) -> dict[str, Any]:
    """Return checked options of `count`, and the corpus's settings, as a file keeps them."""
    if given.pop("vocabulary") is not None:
        thresholds = "min_count", "min_docfreq", "max_words"
        given = {name: given[name] for name in given if name not in thresholds}
        given["vocabulary"] = "given"
    if not isinstance(given.get("weights", ""), str):
        given["weights"] = list(map(float, given["weights"]))
    doubles = (name for name in given if isinstance(given[name], float) and name != "subsample")
    return given | {name: int(given[name]) for name in doubles} | {"corpus": dict(corpus)}


def _distance_weights(window: object, weights: object) -> Numbers | None:
    """Return the weight of each distance, as int64 or float64, or None for whole documents."""
    if isinstance(weights, str):
        check_choice("weights", weights, ("flat", "harmonic"))
    is_flat = isinstance(weights, str) and weights == "flat"

    if isinstance(window, str):
        if window != "document":
            raise ValueError(f"window must be a whole number or 'document', got {brief(window)}")
        if not is_flat:
            raise ValueError(
                keyword("window", "document")
                + " has no distances, so "
                + keyword("weights", weights)
                + " cannot apply; give a window in tokens"
            )
        return None

    width = check_integer("window", window, most=_WIDEST_WINDOW)
    if isinstance(weights, str):
        return np.ones(width, dtype=np.int64) if is_flat else 1 / np.arange(1, width + 1)

    given = check_finite("weights", weights).astype(np.float64)  # type: ignore[arg-type]
    if given.shape != (width,):
        raise ValueError(
            f"weights needs one number for each distance, so {width} for "
            + keyword("window", width)
            + f"; got {brief(weights)}"
        )
    if given.min() < 0 or not 0 < given.max() < 1e100:
        raise ValueError(
            f"weights must not be negative, enormous or all zero, got {brief(weights)}"
        )
    is_whole = (given == np.floor(given)).all() and given.max() <= _LARGEST_WHOLE_WEIGHT
    return given.astype(np.int64) if is_whole else given
