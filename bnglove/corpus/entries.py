"""The entries of a user's list of words, and the tokens that they stand for.

An entry is a word, a phrase, a pattern with a star, or a named concept that lists several of those.
"""

import contextlib
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.words import UnknownWordError, WordIndex, check_words
from bnglove.corpus.phrases import JOINER, Phrase
from bnglove.corpus.prose import compiled
from bnglove.corpus.tokenizer import (
    Tokenizer,
    compiled_patterns,
    is_pattern,
    is_verbatim,
    tokenizer_like,
)

Concepts: TypeAlias = Mapping[str, str | Iterable[str]]
Entries: TypeAlias = str | Concepts | Iterable[str | Concepts]
Run: TypeAlias = list[Ints]  # the ids that may stand at each of its places

# Without one of these, what was typed would be another word, as C is for C++.
_SIGN = r"[[\p{S}%#@?？\[\]{}\\]--[´`]]"
_GAP = r"[\s\p{Pd}]+"


def named_entries(name: str, given: Entries) -> dict[str, tuple[str, ...]]:
    """Return each entry's label, with what it lists. `name` is the argument that they came in."""
    is_one = isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)
    entries: dict[str, tuple[str, ...]] = {}
    for entry in [given] if is_one else given:
        for label, listed in entry.items() if isinstance(entry, Mapping) else [(entry, entry)]:
            (label,), members = check_words(name, [label]), check_words(name, listed)
            if not members:
                raise ValueError(option(name) + f" has the concept {brief(label)}, with no words")
            if entries.setdefault(label, members) != members:
                raise ValueError(option(name) + f" gives {brief(label)} two meanings; rename one")
    return entries


def as_listed(entries: dict[str, tuple[str, ...]]) -> list[Any]:
    """Undo `named_entries`, for the settings of a result."""
    return [name if (name,) == each else {name: list(each)} for name, each in entries.items()]


class Vocabulary(WordIndex):
    """A text's words, among which what a user types is found as its tokenizer would read it."""

    def __init__(self, index: WordIndex, read_by: Tokenizer | Mapping[str, Any]) -> None:
        self.words, self.positions, self._read_by = index.words, index.positions, read_by

    @property
    def _tokenizer(self) -> Tokenizer:
        """It is made only when a word is not found as it is typed."""
        if not isinstance(self._read_by, Tokenizer):
            self._read_by = tokenizer_like(self._read_by)
            self._read_by._joiners = ()  # a phrase is looked up joined in any case
        return self._read_by

    def find(self, word: str | int) -> int:
        """Return the position of one word or joined phrase, or raise a KeyError that says why."""
        if not isinstance(word, str) or word in self.positions:
            return super().find(word)
        if is_pattern(word):
            raise UnknownWordError(word, [], "; one word is needed here, and not a pattern")
        for place in self.places_like(word):
            return place
        raise UnknownWordError(word, self.words, self.why_missing(word))

    def places_like(self, typed: str) -> list[int]:
        """Return the positions of the single tokens that a word, phrase or pattern stands for."""
        return [
            place for run in self.runs_like(typed) if len(run) == 1 for place in run[0].tolist()
        ]

    def runs_like(self, typed: str) -> list[Run]:
        """Return what a word, phrase or pattern stands for: single tokens, and runs of several."""
        if typed in self.positions:
            return [[np.array([self.positions[typed]])]]
        if is_pattern(typed):
            form = self._pattern_form(typed)
            forms = dict.fromkeys([(JOINER.join(form),), form])
            return [run for run in map(self._run_of, forms) if run]
        tried = self._forms(typed)
        for form in [*((JOINER.join(form),) for form in tried), *tried]:
            if run := self._run_of(form):
                return [run]
        return []

    def spelling(self, typed: str) -> str:
        """Return the token that a word or a phrase is, or would be if it occurred."""
        if is_pattern(typed) and typed not in self.positions:
            raise ValueError(f"one word is needed here, and {brief(typed)} is a pattern")
        known = [self.words[place] for place in self.places_like(typed)]
        unseen = [] if is_verbatim(self._tokenizer) else map(JOINER.join, self._forms(typed))
        return [*known, *unseen, typed][0]

    def why_missing(self, typed: str, needs_one_token: bool = True) -> str:
        """Return a clause on what the tokenizer made of an entry, if that explains its absence."""
        with contextlib.suppress(ImportError):
            if loss := self._loss_in(typed):
                return loss
            if needs_one_token and "*" not in typed and len(tokens := self._tokenizer(typed)) > 1:
                return (
                    f"; it is read as {' + '.join(tokens)}, which " + keyword("phrases") + " joins"
                )
        return ""

    def _run_of(self, form: Phrase) -> Run:
        run = [self._matches(part) for part in form]
        return run if all(map(len, run)) else []

    def _matches(self, part: str) -> Ints:
        if not is_pattern(part):
            return np.array([self.positions[part]] if part in self.positions else [], np.int64)
        matches = map(bool, map(compiled_patterns([part]).fullmatch, self.words))
        return np.flatnonzero(np.fromiter(matches, bool, len(self.words)))

    def _forms(self, typed: str) -> list[Phrase]:
        """Return the runs of tokens that a word or a phrase may be, the likeliest first."""
        tokenizer, forms = self._tokenizer, []
        with contextlib.suppress(ImportError):  # a fit can be asked where its extra is missing
            if self._loss_in(typed):
                return []
            forms += tokenizer._forms_of(typed)
            if tokenizer._base_forms:  # a German noun is looked up by its capital
                forms += tokenizer._forms_of(typed.title())
        # Text that came as tokens has whichever apostrophes and accents its source had.
        plain = unicodedata.normalize("NFC", tokenizer._spelled(typed))
        spellings = plain.replace("’", "'"), plain.replace("'", "’")
        forms += (tuple(each.split()) for each in spellings)
        return list(filter(None, forms))

    def _pattern_form(self, typed: str) -> Phrase:
        tokenizer = self._tokenizer
        chunks = compiled(_GAP).split(typed) if tokenizer._reads_raw_text else typed.split()
        return tuple(
            token
            for chunk in chunks
            for token in ([tokenizer._spelled(chunk)] if "*" in chunk else tokenizer(chunk))
        )

    def _loss_in(self, typed: str) -> str:
        """Return a clause on what the tokenizer drops of a word, if the rest would be another."""
        tokenizer = self._tokenizer
        (parts,), tokens = tokenizer._unfiltered([typed]), tokenizer(typed)
        for sign in compiled(_SIGN).findall(tokenizer._spelled(typed)):
            if sign not in "".join(parts):
                return f"; the tokenizer drops {sign!r}"
        is_reduced = len(tokens) == 1 < len(parts) and JOINER not in tokens[0]
        if not tokens or (is_reduced and not tokenizer._is_segmenter):
            for word in (part for part in parts if part not in tokens and tokenizer._stop_words):
                return f"; {brief(word)} is dropped, as one of the " + option("stop_words")
        return ""


def spans_of(runs: Iterable[Run], ids: Ints, places_of: Any = None) -> tuple[Ints, Ints]:
    """Return the first and the last place of each use of these runs, less any that overlap.

    `ids` ends with END_OF_DOCUMENT. `places_of(some_ids)` finds those faster than a search does.
    """
    spans = [np.empty((2, 0), np.int64)]
    for first, *rest in runs:
        places = places_of(first) if places_of else np.flatnonzero(np.isin(ids, first))
        for offset, allowed in enumerate(rest, 1):
            places = places[np.isin(ids[places + offset], allowed)]
        spans.append(np.array([places, places + len(rest)]))
    firsts, lasts = np.hstack(spans)
    order = np.lexsort((-lasts, firsts))  # the longest of those that start together
    firsts, lasts = firsts[order], lasts[order]
    is_apart = firsts > np.maximum.accumulate(np.r_[-1, lasts])[:-1]
    return firsts[is_apart], lasts[is_apart]
