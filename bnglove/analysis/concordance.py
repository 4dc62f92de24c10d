"""The tokens of the documents that are compared, with an index of each word's uses."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import brief, keyword
from bnglove._utils.words import WordIndex
from bnglove.corpus.entries import Vocabulary, spans_of
from bnglove.corpus.passages import counted_forms
from bnglove.corpus.phrases import JOINER
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.tokenizer import Tokenizer, is_pattern, splits_endings

_NO_WORD = END_OF_DOCUMENT - 1


class Uses(NamedTuple):
    """Where a word, a phrase, a pattern or a concept is in the stream."""

    word: str
    places: Ints  # of each use's first token, rising
    lasts: Ints  # and of its last
    own: Ints  # the rising ids of its single words, which its contexts leave out. Never empty

    def at_most(self, n_uses: int) -> "Uses":
        """Return evenly spaced uses."""
        if len(self.places) <= n_uses:
            return self
        return self.chosen(np.arange(n_uses) * len(self.places) // n_uses)

    def chosen(self, which: Ints) -> "Uses":
        """Return some of the uses."""
        return self._replace(places=self.places[which], lasts=self.lasts[which])


@dataclass(frozen=True)
class Concordance:
    """A stream of ids by falling frequency, with END_OF_DOCUMENT on both sides of each document."""

    index: Vocabulary
    ids: Ints
    ends: Ints  # the place of the mark after each document
    signposts: Ints
    frequencies: Ints
    first_uses: Ints  # word i is at places[first_uses[i]:first_uses[i + 1]]
    places: Ints
    tokenizer: Tokenizer

    @classmethod
    def of(cls, stream: TokenStream, documents: Ints, tokenizer: Tokenizer) -> "Concordance":
        """Take some of a stream's documents, in the given order."""
        from bnglove.analysis import kernels  # it loads numba

        all_ends = np.flatnonzero(stream.ids == END_OF_DOCUMENT)
        starts, ends = np.r_[0, all_ends[:-1] + 1][documents], all_ends[documents]
        counts = kernels.count_words(stream.ids, starts, ends, len(stream.words))
        used = np.array(sorted(np.flatnonzero(counts).tolist(), key=stream.words.__getitem__))
        order = used[np.argsort(-counts[used], kind="stable")]
        numbers = np.zeros(len(stream.words), np.int32)
        numbers[order] = np.arange(len(order))

        new_ends = np.cumsum(ends - starts + 1)
        ids = np.empty(new_ends[-1] + 1, np.int32)
        kernels.gather_documents(stream.ids, starts, ends, numbers, ids)
        first_uses = np.r_[0, np.cumsum(counts[order])]
        places = np.empty(first_uses[-1], np.int32 if len(ids) < 2**31 else np.int64)
        kernels.index_uses(ids, first_uses, places)
        index = WordIndex([stream.words[word] for word in order.tolist()])
        signposts = np.searchsorted(new_ends, np.arange(0, len(ids), kernels.SIGNPOST_GAP))
        return cls(
            Vocabulary(index, tokenizer),
            ids,
            new_ends,
            signposts.astype(np.int32),
            counts[order],
            first_uses,
            places,
            tokenizer,
        )

    @property
    def lengths(self) -> Ints:
        """Each document's number of tokens."""
        return np.diff(self.ends, prepend=0) - 1

    def n_words_with(self, n_uses: int) -> int:
        """Return how many words have at least this many uses. They are the first ids."""
        return int((self.frequencies >= n_uses).sum())

    def documents_of(self, places: Ints) -> Ints:
        """Return the document that holds each place."""
        from bnglove.analysis import kernels

        return kernels.documents_of(self.ends, self.signposts, places)

    def uses(self, word: int) -> Uses:
        """Return the uses of the word with this id."""
        places = self.places[self.first_uses[word] : self.first_uses[word + 1]]
        return Uses(self.index.words[word], places, places, np.array([word], np.int64))

    def windows(self, uses: Uses, reach: int) -> Ints:
        """Return a row of the ids around each use. Those past its document's edge are the mark."""
        steps = np.arange(1, reach + 1)[:, None]
        sides = self.ids.take([uses.places - steps, uses.lasts + steps], mode="clip")
        for step in range(1, reach):
            sides[:, step][sides[:, step - 1] == END_OF_DOCUMENT] = END_OF_DOCUMENT
        return np.concatenate([sides[0, ::-1], sides[1]]).T

    def find(self, typed: str, members: Sequence[str] = ()) -> Uses:
        """Return the uses of a word, a phrase or a pattern, or of a concept's `members` together.

        They are tokenised as the corpus was, and there may be none.
        """
        members = members or [typed]
        runs = [run for member in members for run in self.index.runs_like(member)]
        spans = spans_of(runs, self.ids, lambda ids: np.hstack([self.uses(n).places for n in ids]))
        places, lasts = (each.astype(self.places.dtype) for each in spans)
        own = sorted({n for run in runs if len(run) == 1 for n in run[0].tolist()})
        uses = Uses(typed, places, lasts, np.array(own or [_NO_WORD], np.int64))
        if list(members) != [typed] or is_pattern(typed) or not len(places):
            return uses
        form = [self.index.words[n] for n in self.ids[places[0] : lasts[0] + 1]]
        self._warn_if_inflected(typed, form)
        return uses._replace(word=JOINER.join(form))

    def matched(self, uses: Uses) -> list[str]:
        """Return the tokens and phrases among some uses, the most frequent first."""
        counts = counted_forms(self.ids, uses.places, uses.lasts, self.index.words)
        return [form for form, _ in counts.most_common()]

    def _warn_if_inflected(self, typed: str, form: list[str]) -> None:
        """Korean and Japanese endings are tokens, so what looks like one word may be a phrase."""
        is_one_word = len(typed.split()) == 1 and JOINER not in typed
        if is_one_word and len(form) > 1 and splits_endings(self.tokenizer):
            warnings.warn(
                f"{brief(typed)} is the tokens {' + '.join(form)}, so only that sequence counts. "
                f"For all the forms of a word, ask for {brief(form[0])}, or read the text with "
                + keyword("base_forms", True)
                + ".",
                stacklevel=1,
            )
