"""A corpus: in memory at four bytes a token, or left in its files."""

import warnings
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np

from bnglove.corpus.source import Source
from bnglove.corpus.token_ids import (
    END_OF_DOCUMENT,
    Batch,
    TokenStream,
    collected,
    documents_of,
    numbered,
)
from bnglove.corpus.unsegmented import unsegmented_warning


class Corpus:
    """Tokenised documents, stored as ids so that they can be counted many times.

    Iterating gives each document as a list of strings, and ``len`` the number of documents. A lazy
    corpus from `read_corpus` reads its files again for each use.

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

    _is_used_up = False

    def __init__(self, documents: Iterable[Iterable[str]]) -> None:
        self._content: TokenStream | Source = token_stream(documents)
        self.settings: dict[str, Any] = documents.settings if isinstance(documents, Corpus) else {}

    @classmethod
    def _of(cls, content: TokenStream | Source, settings: dict[str, Any]) -> "Corpus":
        corpus = cls.__new__(cls)
        corpus._content, corpus.settings = content, settings
        return corpus

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all documents."""
        return self._sizes[1]

    def __len__(self) -> int:
        return self._sizes[0]

    def __iter__(self) -> Generator[list[str], None, None]:
        with closing(self._batches()) as batches:
            yield from documents_of(batches)

    def __repr__(self) -> str:
        if isinstance(self._content, Source):
            return f"<Corpus: lazy, in {len(self._content.files):,} file(s)>"
        return (
            f"<Corpus: {len(self):,} documents, {self.n_tokens:,} tokens, "
            f"{len(self._content.words):,} distinct words>"
        )

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        if isinstance(self._content, Source) and not self._content.is_repeatable:
            raise TypeError("a lazy corpus on a pipe has no length; read it with lazy=False")
        n_documents = n_ids = 0
        for _, ids in self._batches():
            n_documents += int(np.count_nonzero(ids == END_OF_DOCUMENT))
            n_ids += len(ids)
        return n_documents, n_ids - n_documents

    def _batches(
        self, threads: int | None = None, progress: bool | None = None
    ) -> Generator[Batch, None, None]:
        if isinstance(source := self._content, TokenStream):
            yield Batch(*source)
            return
        if self._is_used_up:
            raise ValueError("a lazy corpus on a pipe can be used once; read it with lazy=False")
        self._is_used_up = not source.is_repeatable

        with closing(source.batches(threads, progress)) as batches:
            for first in batches:
                if warning := unsegmented_warning(TokenStream(*first), source.tokenizer):
                    warnings.warn(warning, stacklevel=1)
                yield first
                yield from batches


def token_batches(
    documents: Iterable[Iterable[str]], threads: int | None = None, progress: bool | None = None
) -> Generator[Batch, None, None]:
    """Yield the ids of a `Corpus`, or of token lists."""
    if isinstance(documents, Corpus):
        yield from documents._batches(threads, progress)
    else:
        yield from numbered(documents)


def content_of(documents: object) -> TokenStream | Source | None:
    """Return what a `Corpus` holds, or None for anything else."""
    return documents._content if isinstance(documents, Corpus) else None


def token_stream(
    documents: Iterable[Iterable[str]], threads: int | None = None, progress: bool | None = None
) -> TokenStream:
    """Return all the ids in memory, with no copy if they are there already."""
    if isinstance(content := content_of(documents), TokenStream):
        return content
    return collected(token_batches(documents, threads, progress))
