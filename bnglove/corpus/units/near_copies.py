"""Copies and near-copies, by MinHash with one permutation."""

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.native import native
from bnglove._utils.threads import ordered_map
from bnglove.corpus.units.tokens import Tokens

_LEAST_OVERLAP = 0.5  # Jaccard's index of two documents' shingles
_FEWEST_SHARED_BINS = 3  # so that one stock phrase does not make two posts copies
_FEWEST_OF_A_TEMPLATE = 10  # documents, whose sketches together show how much each one adds
_OWN_SHARE, _OWN_TOKENS = 0.05, 8  # more than a byline or a retweet's marks add
_MARGIN = 2**10  # a shingle is so long that it would take this many such corpora to recur by chance
_STEPS_A_BIT = 4  # of a surprisal, which must fit in a byte


def originals_of(tokens: Tokens, threads: int, takes_short: bool = True) -> Ints:
    """Return the document that each one repeats, or else its own number.

    The original is the longest, so the choice does not depend on the order of the documents.
    With `takes_short`, even three or four rare words can be a copy.
    """
    hashes, lengths = tokens.fingerprints
    _, distinct, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.argsort(-lengths[distinct], kind="stable")
    ranked = distinct[order]
    sketches = _sketches(tokens, threads)[ranked]

    def candidates(place: int) -> Ints:
        """Pair each document with the first that has the same value in this bin."""
        ranks = np.flatnonzero(sketches[:, place] != native.EMPTY_BIN)
        keys = np.sort(sketches[ranks, place].astype(np.int64) << 31 | ranks)
        ranks, values = keys & (2**31 - 1), keys >> 31
        later = np.flatnonzero(values[1:] == values[:-1]) + 1
        return ranks[later] << 31 | ranks[np.searchsorted(values, values[later])]

    by_bin = ordered_map(candidates, range(native.SKETCH_BINS), threads)
    pairs = np.sort(np.concatenate(list(by_bin)))
    earlier, later = pairs & (2**31 - 1), pairs >> 31
    found = native.choose_originals(
        sketches, earlier, later, _LEAST_OVERLAP, _FEWEST_SHARED_BINS, takes_short
    )
    originals = np.empty(len(distinct), np.int64)
    originals[order] = ranked[_without_templates(found, sketches, lengths[ranked])]
    return originals[numbers]


def _without_templates(originals: Ints, sketches: Ints, lengths: Ints) -> Ints:
    """Undo the large sets whose members each add words of their own, as above a long footer."""
    own = np.arange(len(originals))
    copies = np.flatnonzero(originals != own)
    sets, ours = originals[copies], sketches[copies]
    shares = np.sum(ours < sketches[sets], axis=1) / np.sum(ours != native.EMPTY_BIN, axis=1)
    sizes = np.bincount(sets, minlength=len(own))
    is_template = sizes >= _FEWEST_OF_A_TEMPLATE
    is_template &= np.bincount(sets, shares, len(own)) > _OWN_SHARE * sizes
    is_template &= np.bincount(sets, shares * lengths[copies], len(own)) > _OWN_TOKENS * sizes
    return np.where(is_template[originals], own, originals)


def _sketches(tokens: Tokens, threads: int) -> Ints:
    """Return a row for each document. A word with one use, such as a link's id, is passed over."""
    n_tokens = max(tokens.frequencies.sum(), 1)
    surprisals = np.ceil(_STEPS_A_BIT * np.log2(n_tokens / np.maximum(tokens.frequencies, 1)))
    codes = tokens.word_hashes.astype(np.int64) << 8 | surprisals.astype(np.int64)
    codes[tokens.frequencies < 2] = 0
    enough = int(_STEPS_A_BIT * np.log2(_MARGIN * n_tokens))

    def of_piece(piece: tuple[int, Ints]) -> tuple[slice, Ints]:
        first, ids = piece
        part = native.sketch_documents(ids, codes, enough)
        return slice(first, first + len(part)), part

    shape = len(tokens.fingerprints.hashes) + 1, native.SKETCH_BINS
    sketches = np.full(shape, native.EMPTY_BIN, np.uint32)
    for rows, part in ordered_map(of_piece, tokens.pieces(), threads, ahead_a_thread=1):
        np.minimum(sketches[rows], part, out=sketches[rows])
    return sketches
