"""A corpus in memory: four bytes a token."""

import itertools
import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnglove.support.arrays import Ints
from bnglove.support.checks import brief
from bnglove.support.words import WordIndex, token_list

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
        Token lists. A generator is read once. For files and untokenised texts, see `read_corpus`
        and `read_texts`.

    Attributes
    ----------
    settings : dict
        How the documents were read and tokenised, if bnglove did that.
    """

    def __init__(self, documents: Iterable[Iterable[str]]) -> None:
        self._stream = token_stream(documents)
        self.settings: dict[str, Any] = documents.settings if isinstance(documents, Corpus) else {}

    @classmethod
    def _from_stream(cls, stream: TokenStream, settings: dict[str, Any]) -> "Corpus":
        corpus = cls.__new__(cls)
        corpus._stream, corpus.settings = stream, settings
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
        tokens = document if type(document) is list else token_list(document, f"document {number}")
        try:
            ids.fromlist(list(map(numbering.__getitem__, tokens)))
        except TypeError:
            raise TypeError(f"document {number} must hold strings, got {brief(document)}") from None
        ids.append(END_OF_DOCUMENT)

    words = WordIndex(list(numbering), "a document").words
    return TokenStream(words, np.frombuffer(ids, dtype=np.int32))


def joined(streams: Iterable[TokenStream]) -> TokenStream:
    """Put streams end to end, under one numbering."""
    numbering: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    ids = [np.empty(0, np.int32)]
    for stream in streams:
        numbers = [*map(numbering.__getitem__, stream.words), END_OF_DOCUMENT]
        ids.append(np.array(numbers, np.int32)[stream.ids])
    return TokenStream(list(numbering), np.concatenate(ids))


def respelled(stream: TokenStream, spell: Callable[[str], str | None]) -> TokenStream:
    """Replace each word by `spell(word)`, and drop those for which that is None."""
    dropped = END_OF_DOCUMENT - 1
    numbering: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    numbers = [dropped if word is None else numbering[word] for word in map(spell, stream.words)]
    ids = np.array([*numbers, END_OF_DOCUMENT], np.int32)[stream.ids]
    return TokenStream(list(numbering), ids[ids != dropped])
