"""`find_phrases`: counts the runs of tokens that might be phrases, and scores them."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_between, check_choice, check_integer, check_strings
from bnglove.corpus.documents import Corpus, token_stream, tokenizer_of
from bnglove.corpus.phrases import Phrase, Phrases
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.corpus.tokenizer import spelled_as_tokens
from bnglove.counting.counter import count

_THRESHOLDS = {"default": 10.0, "npmi": 0.5}  # gensim's default, and the usual one for NPMI


class Candidates(NamedTuple):
    """The runs that occur often enough."""

    tokens: Callable[[int], Phrase]  # of one, by its number
    together: Ints  # how often each occurs
    apart: Floats  # the product of the frequencies of its first and last words
    n_distinct: int  # words and runs, however rare
    n_tokens: int


def adjacent_pairs(
    corpus: Iterable[Iterable[str]], min_count: int, threads: int | None, progress: bool | None
) -> Candidates:
    """Count each word with the next."""
    counts = count(corpus, window=1, ordered=True, min_count=1, threads=threads, progress=progress)
    words, matrix, frequencies = counts.words, counts._matrix, counts._frequencies
    assert frequencies is not None

    cells = np.flatnonzero(matrix.data >= min_count)
    first, last = np.searchsorted(matrix.indptr, cells, "right") - 1, matrix.indices[cells]
    return Candidates(
        tokens=lambda n: (words[first[n]], words[last[n]]),
        together=matrix.data[cells],
        apart=frequencies[first] * frequencies[last].astype(float),
        n_distinct=len(words) + matrix.nnz,
        n_tokens=frequencies.sum(),
    )


def connected_pairs(
    corpus: Iterable[Iterable[str]],
    connectors: list[str],
    min_count: int,
    threads: int | None,
    progress: bool | None,
) -> Candidates:
    """Count each word with the next that is no connector, and with the connectors between them."""
    words, ids = token_stream(corpus, threads, progress)
    is_connector = np.fromiter(map(set(connectors).__contains__, words), bool, len(words))
    places = np.flatnonzero(~np.r_[is_connector, False][ids])  # END_OF_DOCUMENT takes the last
    is_word = ids[places] != END_OF_DOCUMENT
    frequencies = np.bincount(ids[places[is_word]], minlength=len(words))

    is_pair = is_word[:-1] & is_word[1:]
    starts, ends = places[:-1][is_pair], places[1:][is_pair]
    keys = np.stack([_numbers_of_gaps(ids, starts, ends), ids[ends], ids[starts]])
    order = np.lexsort(keys)
    firsts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
    together = np.diff(firsts, append=len(order))

    examples = order[firsts[together >= min_count]]
    starts, ends = starts[examples], ends[examples]
    return Candidates(
        tokens=lambda n: tuple(words[each] for each in ids[starts[n] : ends[n] + 1]),
        together=together[together >= min_count],
        apart=frequencies[ids[starts]] * frequencies[ids[ends]].astype(float),
        n_distinct=int(np.count_nonzero(frequencies)) + len(firsts),
        n_tokens=int(np.count_nonzero(ids != END_OF_DOCUMENT)),
    )


def _numbers_of_gaps(ids: Ints, starts: Ints, ends: Ints) -> Ints:
    """Return a number for each distinct run of tokens between a start and its end."""
    numbers, number_of = np.zeros(len(starts), np.int32), {b"": 0}
    has_gap = ends - starts > 1
    gaps = (ids[start + 1 : end] for start, end in zip(starts[has_gap], ends[has_gap], strict=True))
    numbers[has_gap] = [number_of.setdefault(gap.tobytes(), len(number_of)) for gap in gaps]
    return numbers


def find_phrases(
    corpus: Iterable[Iterable[str]],
    *,
    min_count: int = 5,
    threshold: float | None = None,
    scoring: Literal["default", "npmi"] = "default",
    connector_words: Iterable[str] = (),
    threads: int | None = None,
    progress: bool | None = None,
) -> Phrases:
    """Find the pairs of words that act as one, such as social security.

    The scores and their defaults are those of gensim's ``Phrases``. For phrases of three or four
    words, find phrases again in ``corpus.with_phrases(phrases)``.

    Parameters
    ----------
    corpus : Corpus or iterable of token lists
    min_count : int
        The fewest times that a pair must occur.
    threshold : float, optional
        A phrase scores above this. By default 10, or 0.5 for NPMI.
    scoring : {"default", "npmi"}
        For words a and b, the default is (n_ab − min_count) N / (n_a n_b), where N is the number
        of distinct words and pairs (Mikolov et al. 2013). ``"npmi"`` is the normalised pointwise
        mutual information, from −1 to 1 (Bouma 2009).
    connector_words : iterable of str
        Tokens such as "of" and "and", which may stand inside a phrase, as in
        ``goods_and_services``, but at neither end. With any, the corpus is held in memory.
    threads, progress
        As in `count`.

    Returns
    -------
    Phrases
    """
    min_count = check_integer("min_count", min_count)
    threshold = _checked_threshold(threshold, check_choice("scoring", scoring, _THRESHOLDS))
    settings: dict[str, Any] = {"min_count": min_count, "threshold": threshold, "scoring": scoring}
    if connectors := sorted(set(check_strings("connector_words", connector_words))):
        if isinstance(corpus, Corpus):
            connectors = sorted({spelled_as_tokens(tokenizer_of(corpus), w) for w in connectors})
        settings["connector_words"] = connectors
        found = connected_pairs(corpus, connectors, min_count, threads, progress)
    else:
        found = adjacent_pairs(corpus, min_count, threads, progress)

    together, n_tokens = found.together, found.n_tokens
    if scoring == "default":
        scores = (together - min_count) / found.apart * found.n_distinct
    else:
        scores = np.log(together * (n_tokens / found.apart)) / np.log(n_tokens / together)

    kept = np.flatnonzero(scores > threshold)
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    settings["corpus"] = dict(corpus.settings) if isinstance(corpus, Corpus) else {}
    return Phrases(list(map(found.tokens, kept.tolist())), scores[kept], together[kept], settings)


def _checked_threshold(threshold: object, scoring: str) -> float:
    if threshold is None:
        return _THRESHOLDS[scoring]
    least, most = (-1, 1) if scoring == "npmi" else (0, math.inf)
    return check_between("threshold", threshold, least, most)
