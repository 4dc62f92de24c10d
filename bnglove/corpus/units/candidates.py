"""The candidates for units that need no labels: documents, columns and runs of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.native import native
from bnglove._utils.threads import ordered_map
from bnglove.corpus.units.columns import NO_KEY, UnitColumns
from bnglove.corpus.units.partitions import Partition
from bnglove.corpus.units.tokens import Tokens

_TOKENS_A_STRETCH = 1000  # enough to show its source


_REACH = 1000  # tokens; a rare word that recurs within so many ties their rows together
_RARE_CHANCE = 0.05  # that a rare word falls within one reach by chance
# Rows that are this share of the corpus apart show what a shared topic alone does, as in a table
# that is sorted by category. The lag must be longer than an article, and fit well within a piece.
_LAG_SHARE, _SHORTEST_LAG, _LONGEST_LAG = 1 / 100, 10_000, 100_000
_FEWEST_LAGS, _FEWEST_REACHES = 10, 400  # in a corpus
_TIMES_THE_TOPIC, _DEVIATIONS = 3, 3  # a seam's count must beat both the topic and Poisson noise
_LEAST_SHARE_JOINED = 0.25  # of the seams; fewer are strays, and the table has no runs
_SORTED_SHARE = 0.5  # of the rows, which have the value of the row before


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
        """Return each column's units, fewest first."""
        partitions = []
        for name in sorted(self.columns.keys):
            keys = self.columns.keys[name][self.rows]
            noun = f"values of {name!r}" if name else "given units"
            noun += " or sets of documents without one" * bool((keys == NO_KEY).any())
            partitions.append(Partition(self._with_gaps_filled(keys), noun, reason))
        return sorted(partitions, key=lambda each: each.n_units)

    def _with_gaps_filled(self, keys: Ints) -> Ints:
        """Put the rows with no value into units, as far as the table itself shows them.

        They may all have one source, so they are one unit if some value has as many rows. In a
        table that is sorted by the column, a gap within one value takes that value, and any other
        is cut into units of that size. Otherwise they are left `loose`.
        """
        if not (is_blank := keys == NO_KEY).any():
            return keys
        order = np.argsort(self.rows)
        known = keys[order][~is_blank[order]]
        if is_blank.sum() <= (largest := np.unique(known, return_counts=True)[1].max(initial=0)):
            return keys
        if (np.diff(known) == 0).sum() <= _SORTED_SHARE * len(known):
            return np.where(is_blank, self._hashes, keys)
        n_blank, n_known = np.empty((2, len(keys)), np.int64)  # up to each row
        n_blank[order], n_known[order] = np.cumsum([is_blank[order], ~is_blank[order]], axis=1)
        before, after = np.r_[NO_KEY, known][n_known], np.r_[known, NO_KEY][n_known]
        runs = self._cut_at([keys, (n_blank - 1) // largest], "").keys
        return np.select([~is_blank, before == after], [keys, before], runs)

    def loose(self, column: Partition) -> Numbers:
        """Return which rows have no value in a column, and still stand alone."""
        return (column.keys == self._hashes) & (np.bincount(column.numbers)[column.numbers] == 1)

    def runs(self, reason: str, borders: Sequence[Ints] = ()) -> Partition:
        """Return the runs of rows that cohere. One also ends where any of `borders` changes."""
        numbers = np.cumsum(~_continuations(self.tokens, self.originals, self.threads))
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
        return Partition(keys, "runs of neighbouring rows", reason, are_runs=True)

    @property
    def _hashes(self) -> Ints:
        return self.tokens.fingerprints.hashes[self.rows]


def _continuations(tokens: Tokens, originals: Ints, threads: int) -> Numbers:
    """Return whether each row goes on from the one before it. Copies side by side are no run."""
    frequencies, lengths = tokens.frequencies, tokens.fingerprints.lengths
    n_rows, n_tokens = len(lengths), max(int(frequencies.sum()), 1)
    lag = int(np.clip(_LAG_SHARE * n_tokens, _SHORTEST_LAG, _LONGEST_LAG))
    lag, reach = min(lag, n_tokens // _FEWEST_LAGS), min(_REACH, n_tokens // _FEWEST_REACHES or 1)
    is_rare = (frequencies > 1) & ((frequencies - 1) * reach <= _RARE_CHANCE * n_tokens)

    def of_piece(piece: tuple[int, Ints]) -> tuple[slice, Ints, int]:
        first, ids = piece
        part, n_far = native.cohesion(ids, is_rare, reach, lag)
        return slice(first, first + len(part)), part, n_far

    steps, n_far = np.zeros(n_rows + 2, np.int64), 0
    for rows, part, more in ordered_map(of_piece, tokens.pieces(), threads, ahead_a_thread=1):
        steps[rows] += part
        n_far += more

    of_topic = n_far / n_tokens * reach / 2  # half of the pairs within reach span a given seam
    needed = _TIMES_THE_TOPIC * of_topic + _DEVIATIONS * np.sqrt(of_topic) + 1
    cohesion = np.cumsum(steps[:n_rows])
    weak = np.flatnonzero(cohesion <= needed)
    is_seam = np.diff(originals, prepend=-1) != 0
    if is_seam[weak].sum() >= (1 - _LEAST_SHARE_JOINED) * is_seam.sum():
        return np.zeros(n_rows, bool)

    # The seams near a source's end are all weak, so only the weakest in each reach is cut.
    weak = weak[np.argsort(cohesion[weak], kind="stable")]
    stretches = (np.cumsum(lengths) - lengths)[weak] // reach
    goes_on = np.arange(n_rows) > 0
    goes_on[weak[np.unique(stretches, return_index=True)[1]]] = False
    return goes_on
