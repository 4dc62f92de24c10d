"""What the search for units reads of a text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove.corpus.copies import Fingerprints, fingerprints, hashes_of
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream

IDS_A_PIECE = 2**22


@dataclass(frozen=True)
class Tokens:
    """A stream of ids that can be read again, in pieces that may end inside a document."""

    read: Callable[[], Iterable[Ints]]
    word_hashes: Ints

    @classmethod
    def of(cls, stream: TokenStream) -> "Tokens":
        """Read a stream that is in memory."""
        starts = range(0, len(stream.ids), IDS_A_PIECE)
        pieces = [stream.ids[start : start + IDS_A_PIECE] for start in starts]
        return cls(pieces.copy, hashes_of(stream.words))

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """Each document's hash and length. Only exact copies share a hash."""
        return fingerprints(self.read(), self.word_hashes)

    @cached_property
    def frequencies(self) -> Ints:
        """Each word's number of uses."""
        from bnglove.corpus.units.kernels import add_frequencies  # it loads numba

        frequencies = np.zeros(len(self.word_hashes), np.int64)
        for ids in self.read():
            add_frequencies(ids, frequencies)
        return frequencies

    def pieces(self) -> Iterator[tuple[int, Ints]]:
        """Yield each piece after the number of the document in which it starts."""
        first = 0
        for ids in self.read():
            yield first, ids
            first += int(np.count_nonzero(ids == END_OF_DOCUMENT))
