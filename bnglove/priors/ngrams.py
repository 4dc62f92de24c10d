"""The character n-grams of words, in any script."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints

N_POSITIONS = 3
INSIDE, PREFIX, SUFFIX = range(N_POSITIONS)

_WORDS_AT_A_TIME = 4096
_LONGEST = 7  # letters, counting the marks at the word's two ends
_LONGEST_WORD = 40  # a longer one is spelled by its two ends
_FIRST_IDEOGRAPH = 0x3400  # from here on a character has a meaning, and is an n-gram alone
_START, _END = "\x02", "\x03"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no letter is lost from a hash


class Ngrams(NamedTuple):
    """One entry for each distinct n-gram of each word, in the order of the words."""

    words: Ints
    hashes: Ints  # uint64
    coverages: Floats  # the n-gram's share of the word's letters
    positions: Ints  # INSIDE, PREFIX or SUFFIX

    def chosen(self, entries: Any) -> "Ngrams":
        """Return some of the entries."""
        return Ngrams._make(part[entries] for part in self)


def letters_of(word: str) -> str:
    """Fold the case, and take Korean syllables and accented letters apart."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    if len(letters) > _LONGEST_WORD:
        return letters[: _LONGEST_WORD // 2] + letters[-_LONGEST_WORD // 2 :]
    return letters


def ngrams_of(words: Sequence[str]) -> Ngrams:
    """Return the n-grams of each word between its two marks, as in fastText."""
    firsts = range(0, len(words), _WORDS_AT_A_TIME)
    parts = [_ngrams_of_some(words[first : first + _WORDS_AT_A_TIME], first) for first in firsts]
    return Ngrams(*map(np.concatenate, zip(*parts, strict=True)))


def _ngrams_of_some(words: Sequence[str], first: int) -> Ngrams:
    marked = [_START + letters_of(word) + _END for word in words]
    lengths = np.array(list(map(len, marked)))
    codes = np.frombuffer("".join(marked).encode("utf-32-le", "surrogatepass"), "<u4")
    owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    before = np.arange(len(codes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    left = lengths[owners] - before  # letters from this one to the word's end

    parts, hashes = [], np.zeros(len(codes), np.uint64)
    for size in range(1, _LONGEST + 1):
        hashes = (hashes + np.roll(codes, 1 - size)) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        is_ideographic = codes >= _FIRST_IDEOGRAPH
        is_telling = is_ideographic | (size > 2) | ((size == 2) & (left == size))
        at = np.flatnonzero((left >= size) & is_telling)
        positions = np.select([before[at] == 0, left[at] == size], [PREFIX, SUFFIX], INSIDE)
        coverages = (size / lengths[owners[at]]).astype(np.float32)
        parts.append((first + owners[at], hashes[at], coverages, positions.astype(np.int8)))

    found = Ngrams(*map(np.concatenate, zip(*parts, strict=True)))
    # The word's number in the high bits sorts by word, and the hash below it shows the repeats.
    keys = found.words.astype(np.uint64) << np.uint64(40) | found.hashes >> np.uint64(24)
    firsts = np.unique(keys, return_index=True)[1]
    return found.chosen(firsts)
