"""Tokens as int32 ids, whole or batch by batch."""

import itertools
import math
import os
import random
import re
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, KeysView, Set, Sized
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import brief
from bnglove._utils.native import native
from bnglove._utils.words import INTEGER_KEYS, Numbering, WordIndex, is_number, token_list
from bnglove.io.spool import Spool

END_OF_DOCUMENT = -1

_IDS_A_BATCH = 2**18
_IN_TEXT = re.compile(r"\s|\w[。，、！？]")  # and seldom in a token


class TokenStream(NamedTuple):
    """All documents in one run of ids, each closed by END_OF_DOCUMENT."""

    words: list[str]  # by first appearance
    ids: Ints


class Batch(NamedTuple):
    """The next part of a stream. It may end inside a document."""

    new_words: list[str]
    ids: Ints


def token_lists(documents: Iterable[Any]) -> Iterator[list[Any]]:
    """Return a user's documents one by one."""
    if hasattr(type(documents), "columns"):
        raise TypeError("expected token lists, got a data frame; pass one column of it")
    if isinstance(documents, str | bytes | os.PathLike) or not isinstance(documents, Iterable):
        raise TypeError(
            f"expected a Corpus or an iterable of token lists, got {brief(documents)}; "
            "to read a file, use bnglove.read_corpus(path)"
        )
    if isinstance(documents, dict):
        _check_is_no_table(documents)
        return itertools.starmap(_named_tokens, documents.items())
    if isinstance(documents, list) and {list, str} == set(map(type, documents)):
        documents = map(_listed_if_one_token, documents)
    return (
        each if type(each) is list else _tokens_of(each, f"document {number}")
        for number, each in enumerate(documents)
    )


def _tokens_of(document: Any, name: str) -> list[Any]:
    """Return no tokens for a missing value, and a set's in an order that favours no pair."""
    document = document.as_py() if hasattr(document, "as_py") else document  # Arrow's
    is_nan = isinstance(document, float | np.floating) and math.isnan(document)
    if document is None or is_nan or document is getattr(sys.modules.get("pandas"), "NA", None):
        return []
    if isinstance(document, KeysView):  # a set that has an order
        return list(document)
    if not isinstance(document, Set):
        return token_list(document, name)
    tokens = sorted(document, key=str)
    random.Random(" ".join(map(str, tokens))).shuffle(tokens)  # the same for equal sets
    return tokens


def _listed_if_one_token(document: Any) -> Any:
    """R cannot tell a vector of one token from a string."""
    is_token = isinstance(document, str) and not _is_text(document)
    return document.split() if is_token else document


def _is_text(token: Any) -> bool:
    return isinstance(token, str) and _IN_TEXT.search(token) is not None


def _check_is_no_table(documents: dict[Any, Any]) -> None:
    """Refuse a dict of texts, or of a table's columns, whose cells would pass for tokens."""
    columns = [[each] if isinstance(each, str) else each for each in documents.values()]
    if not all(isinstance(each, Sized) and len(each) == len(columns[0]) for each in columns):
        return
    for name, cells in zip(documents, columns, strict=True):
        if 2 * sum(map(_is_text, cells)) > len(cells):
            raise TypeError(
                f"{brief(name)} seems to hold texts, where a dict must hold token lists; for "
                "texts, use bnglove.read_texts, and if they are tokens, pass a list of the values"
            )


def _named_tokens(name: object, document: Any) -> list[Any]:
    """Return a document of R's named list, without the empty strings that quanteda pads it with."""
    tokens = [] if is_number(document) else _listed_if_one_token(document)
    tokens = _tokens_of(tokens, f"document {brief(name)}")
    if is_number(document) or (tokens and is_number(tokens[0])):
        raise TypeError(
            f"the documents of a dict must hold strings, and {brief(name)} has numbers; for ids, "
            "pass a list of the documents, and for quanteda's tokens, as.list(tokens)"
        )
    return [token for token in tokens if token != ""]


def with_kind_of_tokens(documents: Iterable[Any]) -> tuple[Iterator[list[Any]], dict[str, Any]]:
    """Return the same token lists, and settings that say whether their tokens are integers."""
    pending, seen = token_lists(documents), []
    for tokens in pending:
        seen.append(list(tokens))  # a generator may fill one list again and again
        if tokens:
            break
    has_integers = any(is_number(tokens[0]) for tokens in seen if tokens)
    return itertools.chain(seen, pending), {INTEGER_KEYS: True} if has_integers else {}


def numbered(documents: Iterable[Any]) -> Iterator[Batch]:
    """Yield the ids of a user's token lists, in one pass."""
    kinds: dict[bool, object] = {}  # a string and an integer, if there are such

    def checked(ids: "array[int]") -> Batch:
        given = numbering.new_words()
        kinds.update({isinstance(word, str): word for word in given})
        if len(kinds) > 1 and is_number(kinds[False]):
            raise TypeError(
                f"the documents hold both strings and integers, such as {brief(kinds[True])} and "
                f"{brief(kinds[False])}; convert every token with str()"
            )
        words = WordIndex(given, "a document").words
        return Batch(words, np.frombuffer(ids, dtype=np.int32))

    numbering, ids = Numbering(), array("i")
    for number, tokens in enumerate(token_lists(documents)):
        try:
            ids.fromlist(list(map(numbering.__getitem__, tokens)))
        except TypeError:
            raise TypeError(
                f"document {number} must hold strings or whole numbers, got {brief(tokens)}"
            ) from None
        ids.append(END_OF_DOCUMENT)
        if len(ids) >= _IDS_A_BATCH:
            yield checked(ids)
            ids = array("i")
    yield checked(ids)


def collected(batches: Iterable[Batch]) -> TokenStream:
    """Put all the batches in memory."""
    words: list[str] = []
    ids = Spool(np.int32, sys.maxsize, expected=sys.maxsize)  # joining would take twice the memory
    for batch in batches:
        words += batch.new_words
        ids.append(batch.ids)
    return TokenStream(words, ids.whole())


def joined(streams: Iterable[TokenStream]) -> Iterator[Batch]:
    """Put streams end to end, under one numbering."""
    numbering = Numbering()
    for stream in streams:
        numbers = [*map(numbering.__getitem__, stream.words), END_OF_DOCUMENT]
        yield Batch(numbering.new_words(), np.array(numbers, np.int32)[stream.ids])


def respelled(
    batches: Iterable[Batch], spell: Callable[[list[str]], tuple[list[str], Ints]]
) -> Iterator[Batch]:
    """Replace each word by any number of others. `spell` sees each distinct word once.

    It returns the replacements of some words, end to end, and how many each has. An empty one is
    dropped.
    """
    numbering = Numbering()
    # Old id n becomes numbers[bounds[n + 1]:bounds[n + 2]].
    numbers, bounds = array("i", [END_OF_DOCUMENT]), array("q", [0, 1])
    for batch in batches:
        words, sizes = spell(batch.new_words)
        n_before = np.cumsum(np.r_[len(numbers), np.fromiter(map(bool, words), bool, len(words))])
        bounds.frombytes(n_before[np.cumsum(sizes)].astype(np.int64).tobytes())
        numbers.fromlist(list(map(numbering.__getitem__, filter(None, words))))
        ids = native.expanded(batch.ids, np.asarray(bounds), np.asarray(numbers))
        yield Batch(numbering.new_words(), ids)


def documents_of(batches: Iterable[Batch]) -> Iterator[list[str]]:
    """Undo `numbered`."""
    words, n_words = np.empty(0, object), 0  # NumPy looks them up twice as fast as a list does
    document: list[str] = []
    for new_words, ids in batches:
        if n_words + len(new_words) > len(words):
            words = np.concatenate([words, np.empty(n_words + len(new_words), object)])
        words[n_words : n_words + len(new_words)] = new_words
        n_words, start = n_words + len(new_words), 0
        for end in np.flatnonzero(ids == END_OF_DOCUMENT).tolist():
            tokens = words.take(ids[start:end]).tolist()
            yield document + tokens if document else tokens
            document, start = [], end + 1
        document += words.take(ids[start:]).tolist()
