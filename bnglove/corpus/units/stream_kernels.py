"""Single passes over a stream of ids, in which -1 ends each document."""

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.jit import kernel

N_BINS = 16  # of a sketch
EMPTY = 2**32 - 1  # a bin that no shingle fell into

_RING = 64  # tokens, and so the longest shingle
_BASE = 0x9E3779B97F4A7C15  # odd, and 2⁶⁴ over the golden ratio
_POWERS = np.array([pow(_BASE, n, 2**64) for n in range(_RING + 1)], np.uint64)


@kernel
def add_frequencies(ids: Ints, frequencies: Ints) -> None:
    """Count each word's uses."""
    for word in ids:
        if word >= 0:
            frequencies[word] += 1


@kernel
def sketch_documents(ids: Ints, codes: Ints, enough: int, sketches: Ints) -> None:
    """Lower each bin of a document's sketch to the least hash of a shingle that falls into it.

    A word's code is 256 times its hash, plus its surprisal, or 0 if it is to be passed over. The
    shingle that ends at a token is the shortest run whose surprisals add up to `enough`.
    """
    hashes, sums = np.zeros(_RING, np.uint64), np.zeros(_RING, np.int64)  # of the first n tokens
    document, start, end, running, total = 0, 0, 0, np.uint64(0), 0
    for word in ids:
        if word < 0:
            document, start = document + 1, end
        elif codes[word]:
            code = codes[word]
            running, total = running * np.uint64(_BASE) + np.uint64(code), total + (code & 255)
            end += 1
            start = max(start, end - _RING + 1)
            hashes[end % _RING], sums[end % _RING] = running, total
            while total - sums[(start + 1) % _RING] >= enough:
                start += 1
            if total - sums[start % _RING] >= enough:
                shingle = running - hashes[start % _RING] * _POWERS[end - start]
                shingle = (shingle ^ (shingle >> np.uint64(29))) * np.uint64(_BASE)
                place, value = shingle >> np.uint64(60), np.uint32(shingle >> np.uint64(28))
                sketches[document, place] = min(sketches[document, place], value)


@kernel
def choose_originals(
    sketches: Ints,
    earlier: Ints,
    later: Ints,
    least_share: float,
    fewest_bins: int,
    takes_short: bool,
) -> Ints:
    """Return each document's original, given candidate pairs in the order of their `later` one.

    A copy must resemble the original itself, so that overlapping chunks cannot form a chain.
    With `takes_short`, it needs no `fewest_bins` if all of them agree.
    """
    originals = np.arange(len(sketches))
    for pair, document in enumerate(later):
        if originals[document] == document:
            original, n_shared, n_filled = originals[earlier[pair]], 0, 0
            for place in range(N_BINS):
                ours, theirs = sketches[document, place], sketches[original, place]
                n_filled += min(ours, theirs) != EMPTY
                n_shared += ours == theirs and ours != EMPTY
            needed = min(fewest_bins, n_filled) if takes_short else fewest_bins
            if n_shared >= max(least_share * n_filled, needed):
                originals[document] = original
    return originals


@kernel
def add_cohesion(ids: Ints, is_rare: Numbers, reach: int, lag: int, steps: Ints) -> int:
    """Count the rare words that recur across the start of each document, within `reach` tokens.

    The counts are the running sums of `steps`. Return how many of the words that are new to their
    document also stand among the `reach` tokens that end `lag` tokens before them.
    """
    last_place = np.full(len(is_rare), -reach - 1, np.int32)
    last_document, last_far_place = last_place.copy(), last_place.copy()
    document, n_far = 0, 0
    for place, word in enumerate(ids):
        if place >= lag and ids[place - lag] >= 0:
            last_far_place[ids[place - lag]] = place
        if word < 0:
            document += 1
        elif is_rare[word]:
            if last_document[word] != document:
                n_far += place - last_far_place[word] <= reach
                if place - last_place[word] <= reach:
                    steps[last_document[word] + 1] += 1
                    steps[document + 1] -= 1
            last_place[word], last_document[word] = place, document
    return n_far
