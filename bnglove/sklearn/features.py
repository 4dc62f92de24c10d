"""From a document's tokens to its features."""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Numbers
from bnglove._utils.messages import keyword
from bnglove._utils.threads import serial_blas
from bnglove._utils.words import has_integer_keys
from bnglove.corpus import Corpus
from bnglove.corpus.documents import content_of, token_stream
from bnglove.corpus.source import Source
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.embedding import Embedding
from bnglove.embedding.alignment import Alignment, alignment_of
from bnglove.embedding.queries import check_takes_ids, word_index
from bnglove.embedding.vectors import embedding_around
from bnglove.posterior import Fit
from bnglove.posterior.fit import extrapolation_of

_DOCUMENTS_AT_A_TIME = 1024

_FEW_EMPTY = 0.01  # of the documents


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


@dataclass(frozen=True)
class Features:
    """A weighted mean of word vectors.

    Smooth inverse frequency (Arora, Liang and Ma 2017) weights a word of probability p by
    a / (a + p). They also remove the direction that all documents share, which lowered the
    accuracy of classifiers here.
    """

    embedding: Embedding  # in the columns of the features
    weights: Floats | None = None  # of its words; any other has weight 1
    inferring: Fit | None = None  # gives vectors to other words
    alignment: Alignment | None = None  # from that fit's columns

    def of(self, corpus: Corpus) -> Floats:
        """Return a row for each document, and warn if nothing is known of many."""
        check_takes_ids(self.embedding, has_integer_keys(corpus.settings))
        means, n_known, n_tokens = [], [], []
        for part in parts_of(corpus):
            tally = Tally.of(part)
            if self.weights is None and self.inferring is None:
                more = Embedding.document_vectors(self.embedding, part)  # not a topic model's own
                is_known = word_index(self.embedding).places_of(tally.words) >= 0
            else:
                more, is_known = self._means(tally)
            means.append(more)
            n_known.append(tally.matrix @ is_known.astype(float))
            n_tokens.append(np.diff(tally.matrix.indptr))
        has_inferred = self.inferring is not None
        _warn_of_unknown(np.concatenate(n_known), np.concatenate(n_tokens), has_inferred)
        return np.concatenate(means)

    def aligned_to(self, earlier: "Features", frequencies: Floats) -> "Features":
        """Bring the words near their earlier selves, each by how much it weighs in documents."""
        places = word_index(earlier.embedding).places_of(self.embedding.words)
        n_shared, width = np.count_nonzero(places >= 0), earlier.embedding.vector_size
        if n_shared < min(len(earlier.embedding), width + 1):
            raise ValueError(
                f"only {n_shared:,} of the {len(earlier.embedding):,} earlier words would remain, "
                f"too few to keep the meaning of {width:,} feature(s); raise "
                + keyword("max_words")
                + ", or call fit"
            )
        masses = frequencies * (1 if self.weights is None else self.weights)
        both = self.embedding.vectors, earlier.embedding.vectors
        alignment = alignment_of(*both, places, masses, scales=True, shifts=True, fewest=1)
        with serial_blas():
            vectors = alignment(self.embedding.vectors)
        embedding = embedding_around(vectors, self.embedding.words, self.embedding.settings)
        return replace(self, embedding=embedding, alignment=alignment)

    def _means(self, tally: Tally) -> tuple[Floats, Numbers]:
        """Also return whether anything is known of each word."""
        places = word_index(self.embedding).places_of(tally.words)
        vectors, is_known = self.embedding.vectors[places], places >= 0
        weights = np.ones(len(places))
        if self.weights is not None:
            weights[is_known] = self.weights[places[is_known]]

        if self.inferring is not None and len(unseen := np.flatnonzero(~is_known)):
            words, extrapolation = (
                [tally.words[n] for n in unseen],
                extrapolation_of(self.inferring),
            )
            # Spelling makes no call to BLAS, and limiting that takes as long as all the rest.
            with nullcontext() if extrapolation.priors.pretrained is None else serial_blas():
                inferred, is_known[unseen] = extrapolation.without_text(words)
            vectors[unseen] = inferred if self.alignment is None else self.alignment(inferred)
        sums = tally.matrix @ ((is_known * weights)[:, None] * vectors)
        means = sums / np.maximum(tally.matrix @ is_known, 1)[:, None]
        return means.astype(vectors.dtype), is_known


def _warn_of_unknown(n_known: Numbers, n_tokens: Numbers, has_inferred: bool) -> None:
    n_empty = np.count_nonzero((n_known == 0) & (n_tokens > 0))
    if n_empty <= _FEW_EMPTY * len(n_tokens):
        return
    remedy: str = (
        "Fit on more documents like these. Text may also need "
        + keyword("language")
        + ", and "
        + keyword("subwords", True)
        + " if you turned that off."
    )
    warnings.warn(
        f"{n_empty:,} of the {len(n_tokens):,} documents have no known token, so their features "
        f"are all zero, and {n_known.sum() / n_tokens.sum():.0%} of all the tokens are known. "
        + ("Not even their spelling is like that of a known word." if has_inferred else remedy),
        stacklevel=4,
    )
