"""Fingerprints of documents, by which exact copies are found."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.native import native
from bnglove.corpus.token_ids import Batch

# Two people may write the same "very good film" by chance, so a document counts as a copy only if
# it has about this many different words.
FEWEST_WORDS_OF_A_COPY = 5


class Fingerprints(NamedTuple):
    """A 64-bit hash of each document's words, and its number of tokens."""

    hashes: Ints
    lengths: Ints

    def is_copy(self) -> Ints:
        """Return whether each document repeats an earlier one."""
        is_copy = np.ones(len(self.hashes), bool)
        is_copy[np.unique(self.hashes, return_index=True)[1]] = False
        return is_copy

    def effective_number(self) -> float:
        """Return how many equal documents would be worth as much as the different ones here."""
        lengths = self.lengths[~self.is_copy()].astype(float)
        return float(lengths.sum() ** 2 / (lengths @ lengths or 1))


def hashes_of(texts: Sequence[str]) -> Ints:
    """Return a hash of each string that is the same in every process."""
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(zlib.crc32, encoded), np.uint32, len(texts))


def fingerprints(pieces: Iterable[Ints], word_hashes: Ints) -> Fingerprints:
    """Hash the documents in a stream of ids, which may be cut anywhere."""
    return _joined((piece, word_hashes) for piece in pieces)


def fingerprints_of_batches(batches: Iterable[Batch]) -> Fingerprints:
    """Hash the documents of batches."""

    def with_hashes() -> Iterable[tuple[Ints, Ints]]:
        word_hashes = hashes_of([])
        for new_words, ids in batches:
            yield ids, (word_hashes := np.r_[word_hashes, hashes_of(new_words)])

    return _joined(with_hashes())


def _joined(pieces: Iterable[tuple[Ints, Ints]]) -> Fingerprints:
    state = np.zeros(4, np.uint64)
    found: list[Ints] = [np.empty((0, 2), np.int64)]
    found += [native.hash_documents(*piece, state, FEWEST_WORDS_OF_A_COPY) for piece in pieces]
    return Fingerprints(*np.concatenate(found).T)
