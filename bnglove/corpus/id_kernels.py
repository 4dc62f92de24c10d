"""Loops over token ids: joining phrases, and ordering words as they appear."""

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.jit import kernel


@kernel
def first_appearances(ids: Ints, is_known: Ints) -> Ints:
    """Return the ids that are not yet known, in order, and mark them. Negative ids are passed."""
    found = np.empty(len(is_known), np.int32)
    n_found = 0
    for word in ids:
        if word >= 0 and not is_known[word]:
            is_known[word] = True
            found[n_found] = word
            n_found += 1
    return found[:n_found]


@kernel
def join_phrases(
    ids: Ints, n_starts: int, symbols: Ints, trie: tuple[Ints, Ints, Ints, Ints], n_phrases: int
) -> tuple[Ints, int]:
    """Replace the longest phrase at each place, from the left, among the first `n_starts` places.

    Phrase p becomes p, and any other word its id plus `n_phrases`. `symbols` gives each word's
    number in the trie, or -1. Node s is the phrases that start with symbol s. A node's children
    are ``children[offsets[node]:offsets[node + 1]]``, in the order of their `labels`. Also returns
    how many ids were used up.
    """
    offsets, labels, children, phrase_of = trie
    out = np.empty(len(ids), np.int32)
    at = n_out = 0
    while at < n_starts:
        word = ids[at]
        code, length = (word + n_phrases if word >= 0 else word), 1
        node, end = (symbols[word] if word >= 0 else -1), at + 1
        while node >= 0 and end < len(ids) and ids[end] >= 0 and symbols[ids[end]] >= 0:
            symbol, low, high = symbols[ids[end]], offsets[node], offsets[node + 1]
            while high - low > 1:
                middle = (low + high) // 2
                if labels[middle] <= symbol:
                    low = middle
                else:
                    high = middle
            node = children[low] if low < high and labels[low] == symbol else -1
            end += 1
            if node >= 0 and phrase_of[node] >= 0:
                code, length = phrase_of[node], end - at
        out[n_out] = code
        n_out += 1
        at += length
    return out[:n_out], at
