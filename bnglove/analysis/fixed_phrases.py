"""The fixed phrases behind discoveries, and which discoveries share one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bnglove._utils.arrays import Ints, Numbers
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.corpus.token_ids import END_OF_DOCUMENT

_MOST_USES = 300  # of a word are read
_REACH = 4  # tokens on each side of the word
_SEED_OFFSETS = (-1, 0, -2, 1)  # among the 2 * _REACH, counted from the first after the word
_FEWEST_USES = 5  # of a phrase in a group
_LEAST_LEAD = 0.15  # in the share of a word's uses, less two standard errors
_LEAST_SHARE = 0.3  # likewise, for a key word
_FIXED = 0.6  # a phrase goes on while this share of its uses go on alike
_SHARED = 0.1  # of a word's uses lie in another's phrase, if the two are to be shown together


class Phrases(NamedTuple):
    """Each word's phrase, which may be empty, and the first of the words that go with it."""

    texts: list[str]
    leaders: Ints

    @classmethod
    def of(
        cls, text: Concordance, words: Sequence[Uses], groups: Ints, is_function: Numbers | None
    ) -> "Phrases":
        """Find the run of tokens around each word whose share of its uses sets a group most apart.

        `groups` holds each document's. With `is_function`, the words differ in their rates and not
        in their use, so a phrase is one that holds many of their uses, with another content word.
        """
        read = [uses.at_most(_MOST_USES) for uses in words]
        texts, n_rows = [""] * len(words), len(words)
        # The nodes are the rows, and then all the ids. A single word's row is linked to its id.
        singles = ((row, uses.own[0]) for row, uses in enumerate(words) if len(uses.own) == 1)
        links = [(row, n_rows + word) for row, word in singles if word >= 0]
        for row, seed, group in _seeds(text, read, groups, is_function is None):
            windows = text.windows(read[row], _REACH)
            is_own = groups[text.documents_of(read[row].places)] == group
            holds_seed = windows[:, seed[0]] == seed[1]
            before, after = _grown(windows[holds_seed & is_own], seed[0], is_function)
            if before or after:
                parts = ([text.index.words[word] for word in side] for side in (before, after))
                texts[row] = " ".join([*next(parts), words[row].word, *next(parts)])
            n_uses = holds_seed.mean() * len(words[row].places)
            partners = (n for n in before + after if n_uses >= _SHARED * text.frequencies[n])
            links += [(row, n_rows + word) for word in partners]

        ends, size = np.array(links, np.int64).reshape(-1, 2).T, n_rows + len(text.frequencies)
        graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), shape=(size, size))
        sets = connected_components(graph, directed=False)[1][:n_rows]
        _, firsts, numbers = np.unique(sets, return_index=True, return_inverse=True)
        return cls(texts, firsts[numbers])


def _seeds(
    text: Concordance, words: Sequence[Uses], groups: Ints, against_rest: bool
) -> list[tuple[int, tuple[int, int], int]]:
    """Return the words that have a phrase, each with a column and id of its window, and a group."""
    if not words:
        return []
    places, lasts = (np.concatenate([uses[n] for uses in words]) for n in (1, 2))
    owners = np.repeat(np.arange(len(words)), [len(uses.places) for uses in words])
    groups, n_ids = groups[text.documents_of(places)], len(text.index.words)
    shape = len(words), groups.max() + 1
    sizes = sparse.coo_array((np.ones(len(owners)), (owners, groups)), shape=shape).toarray()
    best, seeds = np.full(len(words), _LEAST_LEAD if against_rest else _LEAST_SHARE), {}
    windows = text.windows(Uses("", places, lasts, places[:0]), max(map(abs, _SEED_OFFSETS)))
    for offset in _SEED_OFFSETS:
        ids = windows[:, windows.shape[1] // 2 + offset]
        keys = (owners * n_ids + ids) * shape[1] + groups
        keys, counts = np.unique(keys[ids != END_OF_DOCUMENT], return_counts=True)
        pairs, group = np.divmod(keys, shape[1])
        of_pair = np.cumsum(np.diff(pairs, prepend=-1) > 0) - 1
        others = np.bincount(of_pair, counts)[of_pair] - counts
        owner, word = np.divmod(pairs, n_ids)
        here = sizes[owner, group]
        elsewhere = sizes.sum(axis=1)[owner] - here
        if against_rest:
            lead = _share(counts, here, -2) - _share(others, elsewhere, 2)
        else:
            lead = _share(counts + others, here + elsewhere, -2)
        for n in np.flatnonzero((lead > best[owner]) & (counts >= _FEWEST_USES)).tolist():
            if lead[n] > best[row := int(owner[n])]:
                best[row], seeds[row] = lead[n], ((_REACH + offset, int(word[n])), int(group[n]))
    return [(row, *seeds[row]) for row in sorted(seeds)]


def _share(count: Numbers, size: Numbers, n_errors: float) -> Numbers:
    """Move a share by `n_errors` / √2 standard errors, so that a gap moves by about `n_errors`."""
    share = (count + 0.5) / (size + 1)
    return share + n_errors * np.sqrt(share * (1 - share) / (size + 1) / 2)


def _grown(windows: Ints, seed: int, is_function: Numbers | None) -> tuple[list[int], list[int]]:
    """Return the ids that most of these uses have before the word and after it."""
    usual = np.sort(windows, axis=0)[len(windows) // 2]  # a majority holds the median
    is_fixed = ((windows == usual).mean(axis=0) >= _FIXED) & (usual != END_OF_DOCUMENT)
    sides = np.arange(_REACH)[::-1], np.arange(_REACH, 2 * _REACH)
    before, after = (side[np.logical_and.accumulate(is_fixed[side])] for side in sides)
    if seed not in before and seed not in after:
        return [], []
    before, after = usual[before].tolist(), usual[after].tolist()
    for side in (before, after):
        while side and is_function is not None and is_function[side[-1]]:
            side.pop()
    return before[::-1], after
