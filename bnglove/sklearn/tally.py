"""The document-term matrix."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats
from bnglove.corpus import Corpus
from bnglove.corpus.documents import content_of, token_stream
from bnglove.corpus.source import Source
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.embedding import Embedding
from bnglove.embedding.queries import word_index

_DOCUMENTS_AT_A_TIME = 1024


@dataclass(frozen=True)
class Tally:
    """How often each document has each of `words`."""

    words: list[str]
    matrix: Csr

    @classmethod
    def of(cls, corpus: Corpus) -> "Tally":
        """Count a corpus's tokens."""
        words, ids = token_stream(corpus)
        ends = np.flatnonzero(ids == END_OF_DOCUMENT)
        tokens, offsets = np.delete(ids, ends), np.r_[0, ends - np.arange(len(ends))]
        cells = np.ones(len(tokens)), tokens, offsets
        return cls(words, sparse.csr_array(cells, shape=(len(ends), len(words))))

    def known_share(self, embedding: Embedding) -> Floats:
        """Return it for each document, or NaN for one with no token."""
        is_known = word_index(embedding).places_of(self.words) >= 0
        n_tokens = np.diff(self.matrix.indptr)
        return self.matrix @ is_known.astype(float) / np.where(n_tokens > 0, n_tokens, np.nan)

    def frequent_words(self, min_count: int, min_docfreq: int) -> list[str]:
        """Return the words that pass these thresholds, the most frequent first."""
        totals, cells = self.matrix.sum(axis=0), self.matrix.copy()
        cells.sum_duplicates()
        n_documents = np.bincount(cells.indices, minlength=len(totals))
        passed = np.flatnonzero((totals >= max(min_count, 1)) & (n_documents >= min_docfreq))
        return [self.words[n] for n in passed[np.argsort(-totals[passed], kind="stable")]]


def parts_of(corpus: Corpus) -> Iterator[Corpus]:
    """Yield runs of documents, at least one, so that a lazy corpus is never held whole."""
    if not isinstance(content_of(corpus), Source):
        yield corpus
        return
    pending = iter(corpus)
    yield Corpus(itertools.islice(pending, _DOCUMENTS_AT_A_TIME))
    while documents := list(itertools.islice(pending, _DOCUMENTS_AT_A_TIME)):
        yield Corpus(documents)


def frequencies_in(corpus: Corpus, embedding: Embedding) -> tuple[Floats, int]:
    """Return each of the embedding's words' share of all the tokens, and the number of those."""
    found, n_tokens = np.zeros(len(embedding)), 0
    for tally in map(Tally.of, parts_of(corpus)):
        places, totals = word_index(embedding).places_of(tally.words), tally.matrix.sum(axis=0)
        found[places[places >= 0]] += totals[places >= 0]
        n_tokens += tally.matrix.nnz
    return found / max(n_tokens, 1), n_tokens
