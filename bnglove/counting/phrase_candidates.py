"""Counts the runs of tokens that might be phrases."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.corpus.documents import token_stream
from bnglove.corpus.joining import Phrase
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.counting.counter import count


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
