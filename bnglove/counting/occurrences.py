"""Drops the tokens that are not counted, and sorts the positions of the rest by word."""

import itertools
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.native import native
from bnglove._utils.threads import ordered_map, run_all
from bnglove.corpus.token_ids import END_OF_DOCUMENT

_TOKENS_A_PIECE = 2**24  # a fraction of a second, so that Ctrl-C is seen


class Occurrences(NamedTuple):
    """Where each of V words occurs.

    In `tokens`, V is a gap and V + 1 a document boundary; boundaries stand at both ends.
    Word w is at ``positions[starts[w]:starts[w + 1]]``, in rising order. Tokens that are only
    the context of a chunk have no positions.
    """

    tokens: Ints  # uint32
    starts: Ints  # int64, V + 1
    positions: Ints  # uint32 where that suffices


def cut_stream(n_tokens: int, n_words: int, threads: int) -> list[slice]:
    """Cut a stream into pieces, few enough that their histograms are no larger than it."""
    wanted = max(threads, -(-n_tokens // _TOKENS_A_PIECE))
    n_pieces = max(1, min(wanted, n_tokens // max(n_words, 2**15)))
    edges = [n_tokens * piece // n_pieces for piece in range(n_pieces + 1)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


class Sieve:
    """Renumbers a stream's ids by the vocabulary, and drops or thins the tokens.

    `places` gives each of the stream's words its number in the vocabulary, or -1.
    """

    def __init__(
        self,
        places: Ints,
        n_words: int,
        keep_probabilities: Floats | None,
        keep_gaps: bool,
        seed: int,
    ) -> None:
        self.gap, self.boundary = n_words, n_words + 1
        # Shifted by one, so that END_OF_DOCUMENT looks up the first entry.
        renumbering = np.r_[self.boundary, np.where(places < 0, self.gap, places)]
        self._renumbering = renumbering.astype(np.uint32)
        self._chances = np.empty(0) if keep_probabilities is None else np.r_[keep_probabilities, 1]
        self._keep_gaps, self._seed = bool(keep_gaps), int(seed)

    def select(self, ids: Ints, tokens_before: int, room: Ints | None = None) -> tuple[Ints, Ints]:
        """Return the tokens that are left, and how many each word has. They go in any `room`."""
        tokens = np.empty(len(ids), np.uint32) if room is None else room
        options = self.gap, self._keep_gaps, self._chances, self._seed, tokens_before
        n_left, histogram = native.select_tokens(ids, self._renumbering, *options, tokens)
        return tokens[:n_left], histogram[: self.gap]

    def survivors(self, tokens: Ints, tokens_before: int) -> Numbers:
        """Return which of some renumbered tokens outlive the subsampling."""
        unchanged = np.r_[self.boundary, : self.boundary + 1]
        thinned = np.empty(len(tokens), np.uint32)
        options = self.gap, True, self._chances, self._seed, tokens_before
        native.select_tokens(tokens, unchanged, *options, thinned)
        return thinned != self.gap


def tokens_in(ids: Ints) -> int:
    """Return how many of the ids are not the ends of documents."""
    return int(np.count_nonzero(ids != END_OF_DOCUMENT))


def locate_words(
    ids: Ints, sieve: Sieve, tokens_before: int, context: tuple[Ints, Ints], threads: int
) -> Occurrences:
    """Run a counting sort, in parallel over pieces of `ids`. `context` goes before and after."""
    tokens, edges, histograms = _selected(ids, sieve, tokens_before, context, threads)
    tokens.resize(edges[-1] + len(context[1]), refcheck=False)
    starts = np.r_[0, np.cumsum(np.sum(histograms, axis=0))]
    cursors = starts[:-1] + np.cumsum(histograms, axis=0) - histograms
    positions: Ints = np.empty(starts[-1], dtype=np.uint32 if len(tokens) < 2**32 else np.int64)

    def place(n: int) -> None:
        native.place_tokens(tokens[edges[n] : edges[n + 1]], edges[n], cursors[n], positions)

    run_all(place, range(len(cursors)), threads)
    return Occurrences(tokens, starts, positions)


def _selected(
    ids: Ints, sieve: Sieve, tokens_before: int, context: tuple[Ints, Ints], threads: int
) -> tuple[Ints, list[int], Ints]:
    """Return the tokens with room to spare, the edges of the pieces, and their histograms."""
    (before, after), pieces = context, cut_stream(len(ids), sieve.gap, threads)
    edges, histograms = [1 + len(before)], []
    tokens = np.empty(edges[0] + len(ids) + len(after), np.uint32)
    tokens[0], tokens[1 : edges[0]], room = sieve.boundary, before, tokens[edges[0] :]

    firsts = itertools.accumulate((tokens_in(ids[at]) for at in pieces), initial=tokens_before)
    tasks = ((ids[at], first, room[at]) for at, first in zip(pieces, firsts, strict=False))
    for left, histogram in ordered_map(lambda task: sieve.select(*task), tasks, threads):
        tokens[edges[-1] : edges[-1] + len(left)] = left  # it only moves back
        edges.append(edges[-1] + len(left))
        histograms.append(histogram)
    tokens[edges[-1] : edges[-1] + len(after)] = after
    return tokens, edges, np.array(histograms)
