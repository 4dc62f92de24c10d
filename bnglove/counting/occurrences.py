"""Drops the tokens that are not counted, and sorts the positions of the rest by word."""

import itertools
from typing import NamedTuple

import numpy as np

from bnglove.corpus.documents import END_OF_DOCUMENT, TokenStream
from bnglove.support.arrays import Floats, Ints
from bnglove.support.jit import kernel
from bnglove.support.threads import ordered_map, run_all

_TOKENS_A_PIECE = 2**24  # a fraction of a second, so that Ctrl-C is seen


class Occurrences(NamedTuple):
    """Where each of V words occurs.

    In `tokens`, V is a gap and V + 1 a document boundary; boundaries stand at both ends.
    Word w is at ``positions[starts[w]:starts[w + 1]]``, in rising order.
    """

    tokens: Ints  # uint32
    starts: Ints  # int64, V + 1
    positions: Ints  # uint32 where that suffices


def cut_stream(n_tokens: int, n_words: int, threads: int) -> list[slice]:
    """Cut a stream into pieces, few enough that a tally for each is no larger than the stream."""
    wanted = max(threads, -(-n_tokens // _TOKENS_A_PIECE))
    n_pieces = max(1, min(wanted, n_tokens // max(n_words, 2**15)))
    edges = [n_tokens * piece // n_pieces for piece in range(n_pieces + 1)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def locate_words(
    stream: TokenStream,
    places: Ints,
    n_words: int,
    keep_probabilities: Floats | None,
    keep_gaps: bool,
    seed: int,
    threads: int,
) -> Occurrences:
    """Run a counting sort, in parallel over pieces of the stream.

    `places` gives each of the stream's words its number in the vocabulary, or -1.
    """
    gap, boundary = n_words, n_words + 1
    # Shifted by one, so that END_OF_DOCUMENT looks up the first entry.
    renumbering = np.r_[boundary, np.where(places < 0, gap, places)].astype(np.uint32)
    pieces = [stream.ids[piece] for piece in cut_stream(len(stream.ids), n_words, threads)]

    if keep_probabilities is not None:
        n_tokens = [np.count_nonzero(ids != END_OF_DOCUMENT) for ids in pieces]
        tokens_before = np.cumsum([0, *n_tokens])

    def select(piece: int) -> tuple[Ints, Ints]:
        tokens = _renumber(pieces[piece], renumbering)
        if keep_probabilities is not None:
            _thin(tokens, pieces[piece], keep_probabilities, gap, seed, tokens_before[piece])
        return _tally_and_close_gaps(tokens, gap, bool(keep_gaps))

    selected, tallies = zip(*ordered_map(select, range(len(pieces)), threads), strict=True)
    offsets = np.cumsum([1, *map(len, selected)])
    starts = np.r_[0, np.cumsum(np.sum(tallies, axis=0))]
    cursors = starts[:-1] + np.cumsum(tallies, axis=0) - tallies

    tokens = np.empty(offsets[-1], dtype=np.uint32)
    tokens[0] = boundary
    positions: Ints = np.empty(starts[-1], dtype=np.uint32 if len(tokens) < 2**32 else np.int64)
    run_all(
        lambda piece: _place(selected[piece], offsets[piece], cursors[piece], tokens, positions),
        range(len(pieces)),
        threads,
    )
    return Occurrences(tokens, starts, positions)


@kernel
def _renumber(ids: Ints, renumbering: Ints) -> Ints:
    tokens = np.empty(len(ids), dtype=np.uint32)
    for n in range(len(ids)):
        tokens[n] = renumbering[np.uint32(ids[n] + 1)]
    return tokens


@kernel
def _scramble(bits: np.uint64) -> np.uint64:
    """Apply the output function of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _thin(
    tokens: Ints, ids: Ints, keep_probabilities: Floats, gap: int, seed: int, tokens_before: int
) -> None:
    """Turn tokens into gaps at random. The nth token of the corpus gets the nth random number."""
    step = np.uint64(0x9E3779B97F4A7C15)
    state = _scramble(np.uint64(seed)) + np.uint64(tokens_before) * step
    for n in range(len(ids)):
        if ids[n] != END_OF_DOCUMENT:
            state += step
            uniform = (_scramble(state) >> np.uint64(11)) * 2.0**-53
            if uniform >= keep_probabilities[ids[n]]:
                tokens[n] = gap


@kernel
def _tally_and_close_gaps(tokens: Ints, gap: int, keep_gaps: bool) -> tuple[Ints, Ints]:
    tally = np.zeros(gap + 2, dtype=np.int64)
    n_kept = 0
    for token in tokens:
        tally[token] += 1
        tokens[np.uint64(n_kept)] = token
        n_kept += keep_gaps | (token != gap)
    return tokens[:n_kept], tally[:gap]


@kernel
def _place(piece: Ints, offset: int, cursors: Ints, tokens: Ints, positions: Ints) -> None:
    for n in range(len(piece)):
        token = piece[n]
        tokens[np.uint64(offset + n)] = token
        if token < len(cursors):
            positions[np.uint64(cursors[token])] = offset + n
            cursors[token] += 1
