"""An ordered list of distinct words, with look-up."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import Any, NoReturn

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import suggest
from bnglove._utils.messages import brief


class _FixedList(list[str]):
    """A list that refuses change, since rows of arrays go by its order."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("these words cannot be changed in place; work on list(words)")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _FixedList, (list(self),)


class _FixedDict(dict[str, int]):
    """A real dict, which JSON and pandas accept."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("the words' positions cannot change; make a copy with dict(...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class UnknownWordError(KeyError):
    """A KeyError that looks for close spellings only if its message is shown."""

    def __init__(self, word: str, known: list[str], reason: str = "") -> None:
        super().__init__(word)
        self._known, self._reason = known, reason

    def __str__(self) -> str:
        clause = self._reason or suggest(self.args[0], self._known)
        return f"{brief(self.args[0])} is not in the vocabulary{clause}"

    def __reduce__(self) -> tuple[Any, ...]:
        return UnknownWordError, (self.args[0], self._known, self._reason)


class WordIndex:
    """Distinct strings and their positions.

    Parameters
    ----------
    words : iterable of str
    name : str
        The argument that `words` came in, for error messages.
    """

    def __init__(self, words: Iterable[str], name: str = "words") -> None:
        if isinstance(words, Set) and not isinstance(words, type({}.keys())):
            raise TypeError(f"{name} is a set, which has no order; pass sorted({name})")
        if isinstance(words, Mapping):
            raise TypeError(
                f"{name} is a dict; if it maps words to positions, pass sorted({name}, "
                f"key={name}.get)"
            )
        if isinstance(words, str | bytes) or not isinstance(words, Iterable):
            raise TypeError(f"{name} must be a list of strings, got {brief(words)}")

        listed = list(words)
        if not set(map(type, listed)) <= {str}:
            listed = [_plain_string(word, name) for word in listed]
        self.words: list[str] = _FixedList(listed)
        self.positions = _FixedDict(zip(listed, range(len(listed)), strict=True))

        if len(self.positions) < len(listed):
            word, times = Counter(listed).most_common(1)[0]
            raise ValueError(f"{name} holds {brief(word)} {times} times; list each word once")

    def find(self, word: str) -> int:
        """Return the position of `word`, or raise a KeyError with close spellings."""
        if not isinstance(word, str):
            raise TypeError(f"a word must be a string, got {brief(word)}")
        if word not in self.positions:
            raise UnknownWordError(word, self.words)
        return self.positions[word]

    def places_of(self, words: Iterable[str]) -> Ints:
        """Return the position of each word, or -1."""
        return np.array([self.positions.get(word, -1) for word in words], dtype=np.int64)


class Numbering(defaultdict[str, int]):
    """Gives a word the next number when it is first looked up, after distinct `first_words`."""

    def __init__(self, first_words: Iterable[str] = ()) -> None:
        numbers = itertools.count()
        super().__init__(numbers.__next__, zip(first_words, numbers, strict=False))
        self._n_reported = 0

    def new_words(self) -> list[str]:
        """Return the words that have been numbered since the last call."""
        newest_first = list(itertools.islice(reversed(self), len(self) - self._n_reported))
        self._n_reported = len(self)
        return newest_first[::-1]


def token_list(document: Iterable[Any], name: str) -> list[Any]:
    """Return a document's tokens as a list, refusing a string, whose letters would pass."""
    if isinstance(document, list):
        return document
    if hasattr(document, "as_py"):  # Arrow's
        return token_list(document.as_py(), name)
    if isinstance(document, str | bytes):
        raise TypeError(
            f"{name} is the string {brief(document)}, where a list of tokens is expected; split "
            "it first, with str.split or bnglove.read_texts"
        )
    if isinstance(document, Set | Mapping) or not isinstance(document, Iterable):
        raise TypeError(f"{name} must be a list of tokens, got {brief(document)}")
    return list(document)


def _plain_string(word: object, name: str) -> str:
    if not isinstance(word, str):
        raise TypeError(
            f"{name} must hold strings, got {brief(word)} of type {type(word).__name__}; "
            "convert each with str(), or decode it"
        )
    return str(word)
