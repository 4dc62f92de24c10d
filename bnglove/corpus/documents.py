"""A corpus: in memory at four bytes a token, or left in its files."""

import dataclasses
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnglove._utils.checks import check_integer
from bnglove._utils.messages import brief
from bnglove._utils.words import as_key, has_integer_keys
from bnglove.corpus.columns import Columns, joined_columns
from bnglove.corpus.copies import fingerprints_of_batches
from bnglove.corpus.entries import Concepts, named_entries
from bnglove.corpus.metadata import Metadata, Recorder, check_lengths, given_metadata
from bnglove.corpus.originals import Originals, Quoter
from bnglove.corpus.passages import Passages, spread_passages
from bnglove.corpus.source import Source
from bnglove.corpus.subsets import chosen_numbers, stream_subset
from bnglove.corpus.token_ids import (
    END_OF_DOCUMENT,
    Batch,
    TokenStream,
    collected,
    documents_of,
    joined,
    numbered,
    with_kind_of_tokens,
)
from bnglove.corpus.tokenizer import SETTINGS, Tokenizer, tokenizer_like
from bnglove.corpus.unsegmented import unsegmented_warning
from bnglove.io.tables.rows import find_column


class Corpus:
    """Tokenised documents, stored as ids so that they can be counted many times.

    Iterating gives each document as a list of strings, and ``len`` the number of documents. A lazy
    corpus from `read_corpus` reads its files again for each use.

    ``old + new`` has the documents of both, in memory, and the metadata that both have. The two
    must have been tokenised alike.

    Parameters
    ----------
    documents : iterable of iterable of str or of int
        Token lists, or lists of integer ids, which iterating gives back as integers. A generator
        is read once. A missing value is an empty document, and a set's items are shuffled. A dict
        is taken as R's named list of token lists, without its empty strings. For files and
        untokenised texts, see `read_corpus` and `read_texts`.
    metadata : pandas.DataFrame or dict of sequences, optional
        One value for each document, by position, such as ``{"party": parties}``.
    dayfirst : bool or "year", optional
        As in `read_corpus`.

    Attributes
    ----------
    settings : dict
        How the documents were read and tokenised, if bnglove did that.
    """

    _is_used_up = False
    _originals = Originals()
    _read_metadata: Callable[[], Metadata] = dict

    def __init__(
        self,
        documents: Iterable[Iterable[Any]],
        *,
        metadata: Any = None,
        dayfirst: bool | str | None = None,
    ) -> None:
        columns = given_metadata(metadata, dayfirst, documents)
        documents, self.settings = with_settings(documents)
        self._content: TokenStream | Source = token_stream(documents)
        if isinstance(documents, Corpus):
            self._read_metadata = documents._metadata_reader()
            self._originals = documents._originals
        self._described_by(columns)

    @classmethod
    def _of(
        cls,
        content: TokenStream | Source,
        settings: dict[str, Any],
        read_metadata: Callable[[], Metadata],
        originals: Originals = _originals,
    ) -> "Corpus":
        corpus = cls.__new__(cls)
        corpus._originals = originals
        corpus._content, corpus.settings, corpus._read_metadata = content, settings, read_metadata
        return corpus

    @cached_property
    def metadata(self) -> Metadata:
        """A dict of NumPy arrays, each with one value for each document.

        A column holds integers, floats, truth values, dates or strings. A missing value is NaN,
        NaT or an empty string. You may add columns of your own.

        It has all the other columns of a table. One that was not named in `read_corpus` stays text
        if it could be read in two ways, and its cells of over 200 characters are shortened.
        """
        return self._read_metadata()

    def subset(self, chosen: Any) -> "Corpus":
        """Return some of the documents, with their metadata.

        Parameters
        ----------
        chosen : array_like of bool or of int, or slice
            One truth value for each document, or the numbers of those to take, in any order.

        Returns
        -------
        Corpus
            It is lazy if this one is and the documents keep their order.
        """
        metadata, content = self._checked_metadata(), self._content
        n_documents = len(next(iter(metadata.stored().values()))) if metadata else len(self)
        numbers = chosen_numbers(chosen, n_documents)
        if isinstance(content, Source) and (np.diff(numbers) > 0).all():
            kept = np.ones(n_documents, bool) if content.is_kept is None else content.is_kept.copy()
            kept[kept] = np.isin(np.arange(n_documents), numbers)
            content = dataclasses.replace(content, is_kept=kept)
        else:
            content = stream_subset(token_stream(self), numbers)

        settings = self.settings | {"subset": f"{len(numbers):,} of {n_documents:,} documents"}
        originals = self._originals.taken(numbers, n_documents)
        return Corpus._of(content, settings, partial(Columns, metadata.taken(numbers)), originals)

    def without_copies(self) -> "Corpus":
        """Return the corpus without the documents that repeat an earlier one, token for token.

        Very short documents, of fewer than about five different words, are never taken for copies.

        Returns
        -------
        Corpus
        """
        return self.subset(~fingerprints_of_batches(self._batches()).is_copy())

    def with_phrases(self, phrases: Iterable[str | Sequence[str]]) -> "Corpus":
        """Return the corpus with each phrase as one token, such as ``social_security``.

        Where phrases overlap, the one that starts first is taken, and of those the longest. They
        are kept in `settings`, so `Tokenizer.from_settings` treats new text the same way.

        Parameters
        ----------
        phrases : Phrases, or iterable of str or of token lists
            From `find_phrases`, or your own. A string is tokenised as the corpus was, and may
            have underscores between its words.

        Returns
        -------
        Corpus
        """
        content, before = self._content, tokenizer_of(self)
        tokenizer = before._with_phrases(phrases)
        if isinstance(content, Source):
            content = dataclasses.replace(content, tokenizer=tokenizer)
        else:
            for joiner in tokenizer._joiners[len(before._joiners) :]:
                content = collected(joiner.joined([Batch(*content)]))
        settings = self.settings | {"phrases": tokenizer._settings().get("phrases", [])}
        return Corpus._of(content, settings, self._metadata_reader(), self._originals)

    def passages(
        self, word: str | Concepts, topn: int | None = 10, *, window: int = 10
    ) -> Passages:
        """Show where a word is used.

        Parameters
        ----------
        word : str or dict
            A word, a phrase or a pattern such as ``"teach*"``, which is tokenised as the corpus
            was. A dict names one concept, and lists several of those.
        topn : int or None
            How many uses to give, evenly spaced among all of them. None gives all.
        window : int
            The number of tokens on each side.

        Returns
        -------
        Passages
            They quote the text as it was written, for which its files are read again. Of a
            table's columns they have only those that were named in `read_corpus`.

        Raises
        ------
        KeyError
            If the word never occurs.
        """
        if len(entries := named_entries("word", word)) != 1:
            raise TypeError(f"word must be a string, or a dict of one concept, got {brief(word)}")
        ((label, members),) = entries.items()
        settings = {
            "word": label,
            "topn": None if topn is None else check_integer("topn", topn),
            "window": check_integer("window", window, least=0, most=2**31),
        }
        quoter = Quoter(self._originals, holds_all=isinstance(self._content, TokenStream))
        tokenizer, metadata = tokenizer_of(self), named_metadata(self)
        return spread_passages(self._batches, members, tokenizer, metadata, quoter, settings)

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all documents."""
        return self._sizes[1]

    def __add__(self, other: "Corpus") -> "Corpus":
        if not isinstance(other, Corpus):
            return NotImplemented
        settings = joined_settings(self.settings, other.settings)
        first, second = Corpus(self), Corpus(other)
        metadata = joined_columns(
            (first._checked_metadata(), second._checked_metadata()), (len(first), len(second))
        )
        stream = collected(joined(map(token_stream, (first, second))))
        originals = self._originals.followed_by(other._originals, (len(first), len(second)))
        return Corpus._of(stream, settings, partial(Columns, metadata), originals)

    def __len__(self) -> int:
        return self._sizes[0]

    def __iter__(self) -> Generator[list[str], None, None]:
        with closing(self._batches()) as batches:
            if has_integer_keys(self.settings):
                yield from documents_of(Batch([*map(as_key, new)], ids) for new, ids in batches)
            else:
                yield from documents_of(batches)

    def __repr__(self) -> str:
        if isinstance(self._content, Source):
            return f"<Corpus: lazy, in {len(self._content.files):,} file(s)>"
        return (
            f"<Corpus: {len(self):,} documents, {self.n_tokens:,} tokens, "
            f"{len(self._content.words):,} distinct words>"
        )

    def _described_by(self, columns: Metadata) -> "Corpus":
        if columns:
            check_lengths(columns, len(self))
            self.metadata.update(columns)
        return self

    def _metadata_reader(self) -> Callable[[], Metadata]:
        """Return what gives another corpus these documents' metadata, without reading it now."""
        is_read = "metadata" in vars(self)
        return partial(Columns, Columns(self.metadata)) if is_read else self._read_metadata

    @property
    def _is_metadata_in_files(self) -> bool:
        """Whether the metadata has yet to be read."""
        reader = getattr(self._read_metadata, "__self__", None)
        return isinstance(reader, Source) and "metadata" not in vars(self)

    def _checked_metadata(self) -> Columns:
        """Return every column, whatever its faults. A pipe has none until it has been read."""
        source = self._content
        if isinstance(source, Source) and self._is_metadata_in_files and not source.is_repeatable:
            return Columns()
        metadata = Columns(self.metadata)  # the user may have added to it
        stored = metadata.stored()
        is_lazy = isinstance(source, Source) and "file" in stored
        check_lengths(stored, len(stored["file"]) if is_lazy else len(self))
        return metadata

    def _column(self, name: str, option: str) -> NDArray[Any]:
        """Return the column that `option` names, or refuse it or warn as reading it would have."""
        self.metadata  # noqa: B018 (it says why a pipe has none)
        return self._checked_metadata().used(name, option)

    def _has_column(self, name: object) -> bool:
        """Return whether this is the name of a column, in any case."""
        keys = list(self._checked_metadata())
        return isinstance(name, str) and find_column(name, keys, "the corpus") is not None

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

        recorder = Recorder(source.metadata) if self._is_metadata_in_files else None
        with closing(source.batches(threads, progress, recorder)) as batches:
            for first in batches:
                if warning := unsegmented_warning(TokenStream(*first), source.tokenizer):
                    warnings.warn(warning, stacklevel=1)
                yield first
                yield from batches
        if recorder is not None:  # so that the files are not read again for it
            self._read_metadata = recorder.finish().expanded


def with_settings(documents: Iterable[Any]) -> tuple[Iterable[Any], dict[str, Any]]:
    """Return the documents to use from now on, and the settings of a `Corpus` of them."""
    if isinstance(documents, Corpus):
        return documents, documents.settings
    return with_kind_of_tokens(documents)


def token_batches(
    documents: Iterable[Iterable[str]], threads: int | None = None, progress: bool | None = None
) -> Generator[Batch, None, None]:
    """Yield the ids of a `Corpus`, or of token lists."""
    if isinstance(documents, Corpus):
        yield from documents._batches(threads, progress)
    else:
        yield from numbered(documents)


def joined_settings(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of reading that hold for both texts of a sum, if their words match."""
    settings = {k: v for k, v in first.items() if second.get(k, ...) == v}
    differing = set(SETTINGS) & (first.keys() | second.keys()) - settings.keys()
    if differing and "tokenizer" in first and "tokenizer" in second:
        remedy = "Read the second with tokenizer=bnglove.Tokenizer.from_settings(first)."
        if unlike := differing - {"edition"}:
            raise ValueError(
                f"the two texts were tokenised with different {min(unlike)!r}, so their words "
                f"would not match. {remedy} To add texts in different languages, take one's "
                "tokens as they are, with bnglove.Corpus(iter(second)), and pass on its metadata."
            )
        # Counts that an earlier release saved must still take new text, and few words differ.
        warnings.warn(
            f"The two texts were tokenised by different editions of the rules. {remedy}",
            stacklevel=3,
        )
    return {k: v for k, v in settings.items() if not differing or k not in SETTINGS}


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


def corpus_of(stream: TokenStream) -> Corpus:
    """Return a corpus of these ids."""
    return Corpus._of(stream, {}, dict)


def tokens_alone(corpus: Corpus) -> Corpus:
    """Return the same tokens with no metadata, and in memory."""
    return Corpus._of(token_stream(corpus), corpus.settings, dict)


def reusable(corpus: Corpus) -> Corpus:
    """Return the same tokens, which stay in their files unless those are a pipe."""
    is_in_files = isinstance(corpus._content, Source) and corpus._content.is_repeatable
    return corpus if is_in_files else tokens_alone(corpus)


def named_metadata(corpus: Corpus, options: Iterable[object] = ()) -> Metadata:
    """Return the columns that may be shown: those named in reading, or by one of `options`."""
    columns = corpus._checked_metadata()
    named = (name for name in options if isinstance(name, str) and corpus._has_column(name))
    shown = {name: columns[name] for name in columns if columns.is_named(name)}
    return {name: columns[columns.key_of(name, "metadata")] for name in named} | shown


def tokenizer_of(corpus: Corpus) -> Tokenizer:
    """Return the corpus's tokenizer. In memory, a user's function was not kept."""
    if isinstance(corpus._content, Source):
        return corpus._content.tokenizer
    return tokenizer_like(corpus.settings)


def quoter_of(corpus: Corpus) -> Quoter:
    """Return what quotes the corpus many times, and reads its files only once for that."""
    return Quoter(corpus._originals, holds_all=True)


def held_if_small(
    documents: Iterable[Iterable[str]], most_ids: int, threads: int | None, progress: bool | None
) -> Corpus:
    """Put the tokens in memory, unless there are over `most_ids` and they can be read again."""
    corpus = documents if isinstance(documents, Corpus) else Corpus(documents)
    if not isinstance(source := content_of(corpus), Source):
        return corpus
    batches, n_ids = [], 0
    if not source.is_repeatable:
        stream = token_stream(corpus, threads, progress)
    else:
        with closing(corpus._batches(threads, progress)) as reading:
            for batch in reading:
                batches.append(batch)
                if (n_ids := n_ids + len(batch.ids)) > most_ids:
                    return corpus
        stream = collected(batches)
    return Corpus._of(stream, corpus.settings, corpus._metadata_reader())
