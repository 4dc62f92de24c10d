"""Which words are counted, and how many of their tokens."""

import numpy as np

from bnglove.corpus.documents import END_OF_DOCUMENT, TokenStream
from bnglove.counting.occurrences import cut_stream
from bnglove.support.arrays import Floats, Ints
from bnglove.support.jit import kernel
from bnglove.support.threads import ordered_map


def word_frequencies(stream: TokenStream, threads: int) -> Ints:
    """Return the number of tokens of each of the stream's words."""
    n_words = len(stream.words)
    pieces = [stream.ids[piece] for piece in cut_stream(len(stream.ids), n_words, threads)]
    frequencies = np.zeros(n_words, dtype=np.int64)
    for tally in ordered_map(lambda ids: _tally(ids, n_words), pieces, threads):
        frequencies += tally
    return frequencies


def choose_words(
    stream: TokenStream,
    frequencies: Ints,
    min_count: int,
    min_docfreq: int,
    max_words: int | None,
) -> Ints:
    """Return the ids that pass the thresholds, by falling frequency and then by code point."""
    if not stream.words:
        raise ValueError("the corpus has no tokens; if it is a generator, it may be used up")

    passes = frequencies >= min_count
    if not passes.any():
        raise ValueError(
            f"no word reaches min_count={min_count}: the most frequent has "
            f"{frequencies.max()} token(s); lower min_count"
        )
    if min_docfreq > 1:
        n_documents = _document_frequencies(stream.ids, len(stream.words))
        most = n_documents[passes].max()
        passes &= n_documents >= min_docfreq
        if not passes.any():
            raise ValueError(
                f"no word reaches min_docfreq={min_docfreq}: the most widespread is in "
                f"{most} document(s); lower min_docfreq"
            )

    by_spelling = np.array(sorted(np.flatnonzero(passes).tolist(), key=stream.words.__getitem__))
    return by_spelling[np.argsort(-frequencies[by_spelling], kind="stable")][:max_words]


def keep_probabilities(frequencies: Ints, subsample: float | None) -> Floats | None:
    """Return each word's chance that a token survives subsampling; it may exceed 1."""
    if subsample is None:
        return None
    ratios = subsample * frequencies.sum() / np.maximum(frequencies, 1)
    return np.sqrt(ratios) + ratios


@kernel
def _tally(ids: Ints, n_words: int) -> Ints:
    tally = np.zeros(n_words, dtype=np.int64)
    for word in ids:
        if word != END_OF_DOCUMENT:
            tally[np.uint32(word)] += 1
    return tally


@kernel
def _document_frequencies(ids: Ints, n_words: int) -> Ints:
    tally = np.zeros(n_words, dtype=np.int64)
    last_document = np.full(n_words, -1, dtype=np.int64)
    document = 0
    for word in ids:
        if word == END_OF_DOCUMENT:
            document += 1
        elif last_document[word] != document:
            last_document[word] = document
            tally[word] += 1
    return tally
