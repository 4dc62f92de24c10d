"""Which words are counted, and how many of their tokens."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel
from bnglove._utils.messages import keyword, option
from bnglove._utils.native import native
from bnglove._utils.threads import ordered_map
from bnglove.counting.occurrences import cut_stream
from bnglove.io.spool import Spool


class Census(NamedTuple):
    """Every distinct word of a corpus, with its tokens and, if wanted, its documents."""

    words: list[str]
    frequencies: Ints
    document_frequencies: Ints | None


def take_census(
    words: list[str], ids: Ints | Spool, by_document: bool, chunk_length: int, threads: int
) -> Census:
    """Count the words of a stream, with at most `chunk_length` ids in memory."""
    n_words, document = len(words), 0
    frequencies = np.zeros(n_words, np.int64)
    n_documents, last_document = np.zeros((2, n_words * by_document), np.int64)
    for start in range(0, len(ids), chunk_length):
        chunk = ids[start : start + chunk_length]
        pieces = [chunk[piece] for piece in cut_stream(len(chunk), n_words, threads)]
        for counts in ordered_map(lambda piece: native.histogram(piece, n_words), pieces, threads):
            frequencies += counts
        if by_document:
            document = _count_documents(chunk, document, last_document, n_documents)
    return Census(words, frequencies, n_documents if by_document else None)


def choose_words(census: Census, min_count: int, min_docfreq: int, max_words: int | None) -> Ints:
    """Return the ids that pass the thresholds, by falling frequency and then by code point."""
    words, frequencies, n_documents = census
    if not words:
        raise ValueError("the corpus has no tokens; if it is a generator, it may be used up")

    passes = frequencies >= min_count
    if not passes.any():
        raise ValueError(
            "no word reaches "
            + keyword("min_count", min_count)
            + f": the most frequent has {frequencies.max()} token(s); lower "
            + option("min_count")
        )
    if n_documents is not None:
        most = n_documents[passes].max()
        passes &= n_documents >= min_docfreq
        if not passes.any():
            raise ValueError(
                "no word reaches "
                + keyword("min_docfreq", min_docfreq)
                + f": the most widespread is in {most} document(s); lower "
                + option("min_docfreq")
            )

    by_spelling = np.array(sorted(np.flatnonzero(passes).tolist(), key=words.__getitem__))
    return by_spelling[np.argsort(-frequencies[by_spelling], kind="stable")][:max_words]


def keep_probabilities(frequencies: Ints, subsample: float | None) -> Floats | None:
    """Return each word's probability that a token survives subsampling; it may exceed 1."""
    if subsample is None:
        return None
    ratios = subsample * frequencies.sum() / np.maximum(frequencies, 1)
    return np.sqrt(ratios) + ratios


@kernel
def _count_documents(ids: Ints, n_ended: int, last_document: Ints, histogram: Ints) -> int:
    """Go on after `n_ended` documents, and return the new number. They are counted from 1."""
    for word in ids:
        if word < 0:  # the end of a document
            n_ended += 1
        elif last_document[word] <= n_ended:
            last_document[word] = n_ended + 1
            histogram[word] += 1
    return n_ended
