"""A corpus in memory: four bytes a token."""

import itertools
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass

import numpy as np

from bnglove.support.arrays import Ints
from bnglove.support.checks import brief
from bnglove.support.words import WordIndex

END_OF_DOCUMENT = -1


@dataclass(frozen=True)
class TokenStream:
    """All documents in one run of int32 ids, each closed by END_OF_DOCUMENT."""

    words: list[str]  # by first appearance
    ids: Ints


class Corpus:
    """Tokenised documents, stored as ids so that they can be counted many times.

    Iterating gives each document as a list of strings, and ``len`` the number of documents.

    Parameters
    ----------
    documents : iterable of iterable of str
        Token lists. A generator is read once. For files, see `read_corpus`.
    """

    def __init__(self, documents: Iterable[Iterable[str]]) -> None:
        self._stream = token_stream(documents)

    @classmethod
    def _from_stream(cls, stream: TokenStream) -> "Corpus":
        corpus = cls.__new__(cls)
        corpus._stream = stream
        return corpus

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all documents."""
        return len(self._stream.ids) - len(self)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._stream.ids == END_OF_DOCUMENT))

    def __iter__(self) -> Iterator[list[str]]:
        words, ids = self._stream.words, self._stream.ids
        start = 0
        for end in np.flatnonzero(ids == END_OF_DOCUMENT).tolist():
            yield [words[token] for token in ids[start:end].tolist()]
            start = end + 1

    def __repr__(self) -> str:
        return (
            f"<Corpus: {len(self):,} documents, {self.n_tokens:,} tokens, "
            f"{len(self._stream.words):,} distinct words>"
        )


def token_stream(documents: Iterable[Iterable[str]]) -> TokenStream:
    """Return the ids of a `Corpus`, or number the tokens of other documents in one pass."""
    if isinstance(documents, Corpus):
        return documents._stream
    if isinstance(documents, str | bytes | os.PathLike) or not isinstance(documents, Iterable):
        raise TypeError(
            f"expected a Corpus or an iterable of token lists, got {brief(documents)}; "
            "to read a file, use bnglove.read_corpus(path)"
        )

    numbering: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    ids = array("i")
    for number, document in enumerate(documents):
        tokens = _token_list(document, number)
        try:
            ids.fromlist(list(map(numbering.__getitem__, tokens)))
        except TypeError:
            raise TypeError(f"document {number} must hold strings, got {brief(document)}") from None
        ids.append(END_OF_DOCUMENT)

    words = WordIndex(list(numbering), "a document").words
    return TokenStream(words, np.frombuffer(ids, dtype=np.int32))


def _token_list(document: Iterable[str], number: int) -> list[str]:
    if isinstance(document, list):
        return document
    if isinstance(document, str | bytes):
        raise TypeError(
            f"document {number} is the string {brief(document)}, where a list of tokens is "
            "expected; split it first, as in [text.split() for text in texts]"
        )
    if isinstance(document, Set | Mapping) or not isinstance(document, Iterable):
        raise TypeError(f"document {number} must be a list of tokens, got {brief(document)}")
    return list(document)
