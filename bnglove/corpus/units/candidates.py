"""The candidates for units that need no labels: documents, columns and runs of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove.corpus.units.columns import NO_KEY, UnitColumns
from bnglove.corpus.units.partitions import Partition
from bnglove.corpus.units.runs import continuations
from bnglove.corpus.units.tokens import Tokens

_TOKENS_A_STRETCH = 1000  # enough to show its source


@dataclass(frozen=True)
class Candidates:
    """Partitions of one document from each set of copies, in the order of their hashes."""

    tokens: Tokens
    columns: UnitColumns
    originals: Ints  # of every document of the corpus
    rows: Ints  # the documents that stand for their sets
    places: Ints  # of the rows, among the documents that were given
    sets: Ints  # of the documents that were given
    threads: int

    @classmethod
    def of(
        cls,
        tokens: Tokens,
        originals: Ints,
        columns: UnitColumns,
        documents: Ints,
        levels: Ints,
        threads: int,
    ) -> "Candidates":
        """Let the longest document stand for each set. Its values, not its place, break a tie."""
        hashes, lengths = tokens.fingerprints
        _, sets, sizes = np.unique(
            hashes[originals[documents]], return_inverse=True, return_counts=True
        )
        places = np.empty(len(sizes), np.int64)
        places[sets] = np.arange(len(sets))

        copied = np.flatnonzero(sizes[sets] > 1)
        by_name = (columns.keys[name] for name in sorted(columns.keys))
        keys = [each[documents[copied]] for each in (*by_name, hashes, -lengths)]
        copied = copied[np.lexsort([levels[copied], *keys])]
        with_copies, firsts = np.unique(sets[copied], return_index=True)
        places[with_copies] = copied[firsts]
        return cls(tokens, columns, originals, documents[places], places, sets, threads)

    def documents(self, reason: str) -> Partition:
        """Return each document as a unit."""
        return Partition(self._hashes, "documents", reason)

    def of_columns(self, reason: str) -> list[Partition]:
        """Return each column's units, fewest first. A document with no value stands alone."""
        partitions = []
        for name in sorted(self.columns.keys):
            keys = self.columns.keys[name][self.rows]
            noun = f"values of {name!r}" if name else "given units"
            noun += " or documents without one" * bool((keys == NO_KEY).any())
            partitions.append(Partition(np.where(keys == NO_KEY, self._hashes, keys), noun, reason))
        return sorted(partitions, key=lambda each: each.n_units)

    def runs(self, reason: str, borders: Sequence[Ints] = ()) -> Partition:
        """Return the runs of rows that cohere. One also ends where any of `borders` changes."""
        numbers = np.cumsum(~continuations(self.tokens, self.originals, self.threads))
        return self._cut_at([numbers[self.rows], *borders], reason)

    def stretches(self, reason: str, borders: Sequence[Ints]) -> Partition:
        """Return runs of one length, for sources so long that no seam stands out within them."""
        starts = np.cumsum(self.tokens.fingerprints.lengths)[self.rows]
        return self._cut_at([starts // _TOKENS_A_STRETCH, *borders], reason)

    def _cut_at(self, borders: Sequence[Ints], reason: str) -> Partition:
        order = np.argsort(self.rows)
        is_first = np.arange(len(order)) == 0
        for values in borders:
            is_first[1:] |= values[order[1:]] != values[order[:-1]]
        keys = np.empty(len(order), np.int64)
        keys[order] = self._hashes[order[is_first]][np.cumsum(is_first) - 1]
        return Partition(keys, "runs of neighbouring rows", reason)

    @property
    def _hashes(self) -> Ints:
        return self.tokens.fingerprints.hashes[self.rows]
