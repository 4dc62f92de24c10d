"""What the search for units reads of a text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.native import native
from bnglove.corpus.copies import Fingerprints, fingerprints, hashes_of
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.io.spool import Spool

IDS_A_PIECE = 2**22


def in_pieces(ids: Ints | Spool) -> Iterator[Ints]:
    """Yield the ids of a stream, `IDS_A_PIECE` at a time."""
    return (ids[start : start + IDS_A_PIECE] for start in range(0, len(ids), IDS_A_PIECE))


@dataclass(frozen=True)
class Tokens:
    """A stream of ids that can be read again, in pieces that may end inside a document."""

    read: Callable[[], Iterable[Ints]]
    word_hashes: Ints

    @classmethod
    def of(cls, stream: TokenStream) -> "Tokens":
        """Read a stream that is in memory."""
        return cls(lambda: in_pieces(stream.ids), hashes_of(stream.words))

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """Each document's hash and length. Only exact copies share a hash."""
        return fingerprints(self.read(), self.word_hashes)

    @cached_property
    def frequencies(self) -> Ints:
        """Each word's number of uses."""
        frequencies = np.zeros(len(self.word_hashes), np.int64)
        for ids in self.read():
            frequencies += native.histogram(ids, len(frequencies))
        return frequencies

    def pieces(self) -> Iterator[tuple[int, Ints]]:
        """Yield each piece after the number of the document in which it starts."""
        first = 0
        for ids in self.read():
            yield first, ids
            first += int(np.count_nonzero(ids == END_OF_DOCUMENT))
