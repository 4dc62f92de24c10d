"""An ordered list of distinct words, with look-up.

An integer id is kept as its digits, so a word is always a string. Settings note that the ids came
as integers, so that answers can be integers too.
"""

import itertools
import numbers
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_strings, suggest
from bnglove._utils.messages import brief

INTEGER_KEYS = "integer_keys"  # the setting

_DIGITS = re.compile("0|-?[1-9][0-9]*")  # as str() writes an integer


class _FixedList(list[str]):
    """A list that refuses change, since rows of arrays go by its order."""

    positions: "_FixedDict | None" = None  # if an index has them, which any other may then share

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

    def __init__(self, word: str | int, known: list[str], reason: str = "") -> None:
        super().__init__(word)
        self._known, self._reason = known, reason

    def __str__(self) -> str:
        word = self.args[0]  # an id that is spelled alike is no nearer than any other
        clause = self._reason or (suggest(word, self._known) if isinstance(word, str) else "")
        return f"{brief(word)} is not in the vocabulary{clause}"

    def __reduce__(self) -> tuple[Any, ...]:
        return UnknownWordError, (self.args[0], self._known, self._reason)


class WordIndex:
    """Distinct strings and their positions.

    Parameters
    ----------
    words : iterable of str or of int
    name : str
        The argument that `words` came in, for error messages.
    """

    has_integers = False  # whether any word was given as one

    def __init__(self, words: Iterable[str | int], name: str = "words") -> None:
        if isinstance(words, _FixedList) and words.positions is not None:
            self.words: list[str] = words
            self.positions: _FixedDict = words.positions
            return
        if isinstance(words, Set) and not isinstance(words, type({}.keys())):
            raise TypeError(f"{name} is a set, which has no order; pass sorted({name})")
        if isinstance(words, Mapping):
            raise TypeError(
                f"{name} is a dict; if it maps words to positions, pass sorted({name}, "
                f"key={name}.get)"
            )
        if isinstance(words, str | bytes) or not isinstance(words, Iterable):
            raise TypeError(f"{name} must be a list of strings, got {brief(words)}")

        listed: list[Any] = token_list(words, name) if hasattr(words, "to_pylist") else list(words)
        if not set(map(type, listed)) <= {str}:
            self.has_integers = any(map(is_number, listed))
            listed = [_plain_string(word, name) for word in listed]
        self.words = fixed = _FixedList(listed)
        self.positions = fixed.positions = _FixedDict(zip(listed, range(len(listed)), strict=True))

        if len(self.positions) < len(listed):
            word, times = Counter(listed).most_common(1)[0]
            raise ValueError(f"{name} holds {brief(word)} {times} times; list each word once")

    @cached_property
    def is_numbered(self) -> bool:
        """Whether most of the words are whole numbers, as ids are and a text's words are not."""
        return 2 * sum(map(bool, map(_DIGITS.fullmatch, self.words))) > len(self.words)

    def find(self, word: str | int) -> int:
        """Return the position of a word or an id, or raise a KeyError with close spellings."""
        if not (isinstance(word, str) or (is_number(word) and self.is_numbered)):
            raise TypeError(f"a word must be a string, got {brief(word)}")
        if str(word) not in self.positions:
            raise UnknownWordError(word, self.words)
        return self.positions[str(word)]

    def as_keys(self) -> tuple[list[Any], dict[Any, int]]:
        """Return `words` and `positions`, with integers in place of digits."""
        keys = _FixedList(map(as_key, self.words))
        return keys, _FixedDict(zip(keys, range(len(keys)), strict=True))

    def places_of(self, words: Iterable[str]) -> Ints:
        """Return the position of each word, or -1."""
        return np.fromiter(map(self.positions.get, words, itertools.repeat(-1)), np.int64)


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
    if hasattr(document, "to_pylist"):
        return document.to_pylist()
    if isinstance(document, np.ndarray) and document.ndim and document.dtype.kind in "iu":
        return document.tolist()
    if isinstance(document, str | bytes):
        raise TypeError(
            f"{name} is the string {brief(document)}, where a list of tokens is expected; split "
            "it first, with str.split or bnglove.read_texts"
        )
    if isinstance(document, Set | Mapping) or not isinstance(document, Iterable):
        remedy = "; a set has no order, so sort it" * isinstance(document, Set)
        raise TypeError(f"{name} must be a list of tokens, got {brief(document)}{remedy}")
    return list(document)


def is_number(key: object) -> bool:
    """Return whether this is a whole number, and not True or False."""
    return not isinstance(key, (str, bool)) and isinstance(key, numbers.Integral)


def as_word(key: Any) -> Any:
    """Return an integer id's digits, and anything else as it is."""
    return str(key) if is_number(key) else key


def as_key(word: str) -> Any:
    """Undo `as_word`."""
    return int(word) if _DIGITS.fullmatch(word) else word


def has_integer_keys(settings: Mapping[str, Any]) -> bool:
    """Return whether the ids of a corpus, of counts or of vectors came as integers."""
    parts = (settings.get(name) for name in ("counts", "corpus"))
    return bool(settings.get(INTEGER_KEYS)) or any(
        isinstance(part, Mapping) and has_integer_keys(part) for part in parts
    )


def check_words(name: str, given: Any) -> tuple[str, ...]:
    """Return one word or id, or several, as a tuple of strings."""
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    return check_strings(name, map(as_word, [given] if is_one else given))


def _plain_string(word: object, name: str) -> str:
    if not (isinstance(word, str) or is_number(word)):
        remedy = (
            "if a missing value turned ids into floats, drop it and convert them with int()"
            if isinstance(word, float | np.floating | None)
            else "convert each with str(), or decode it"
        )
        raise TypeError(
            f"{name} must hold strings or whole numbers, got {brief(word)} of type "
            f"{type(word).__name__}; {remedy}"
        )
    return str(word)
