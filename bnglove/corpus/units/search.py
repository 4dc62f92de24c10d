"""Chooses the units among the candidates: columns, runs of rows, communities and periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.columns import NO_KEY, UnitColumns
from bnglove.corpus.units.communities import (
    are_long,
    communities_of_documents,
    communities_of_units,
)
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.links import Bags
from bnglove.corpus.units.louvain import merged
from bnglove.corpus.units.near_copies import originals_of
from bnglove.corpus.units.partitions import Partition, Units, coarsest
from bnglove.corpus.units.resemblance import RarePairs
from bnglove.corpus.units.runs import continuations
from bnglove.corpus.units.tokens import Tokens

MOST_PERIODS = 64

_PURE = 0.9  # the agreement within units that each have one label, but for a few strays
_LEAST_ODDS = 1.4  # that documents with a rare word in common share a source's value
_FEWEST_VALUES = 32  # a column with fewer is a grouping, such as topics, unless each has one label
_HANDFUL = 8  # values, which are too few for any test
_THE_LABEL_AGAIN = 0.6  # the chance that two documents of one label share a value
_NAMED, _BEYOND_CHANCE = "as specified", "more often than chance explains"


@dataclass(frozen=True)
class _Search:
    """The search among one document of each set of copies, in the order of their hashes."""

    tokens: Tokens
    originals: Ints  # of all the documents
    rows: Ints
    columns: UnitColumns
    threads: int

    def documents(self, reason: str) -> Partition:
        """Return each document as a unit."""
        return Partition(self.tokens.fingerprints.hashes[self.rows], "documents", reason)

    def of_columns(self, reason: str) -> list[Partition]:
        """Return each column's units, fewest first. A document with no value stands alone."""
        own = self.tokens.fingerprints.hashes[self.rows]
        partitions = [
            Partition(
                np.where(keys[self.rows] == NO_KEY, own, keys[self.rows]),
                f"values of {name!r}" if name else "given units",
                reason,
            )
            for name, keys in self.columns.keys.items()
        ]
        return sorted(partitions, key=lambda each: each.n_units)

    def runs(self, reason: str, borders: Sequence[Ints] = ()) -> Partition:
        """Return the runs of rows. One also ends where any of `borders` changes."""
        order = np.argsort(self.rows)
        numbers = np.cumsum(~continuations(self.tokens, self.originals, self.threads))[
            self.rows[order]
        ]
        is_first = np.diff(numbers, prepend=-1) > 0
        for values in borders:
            is_first[1:] |= values[order[1:]] != values[order[:-1]]
        keys = np.empty(len(order), np.int64)
        keys[order] = self.tokens.fingerprints.hashes[self.rows[order]][is_first][
            np.cumsum(is_first) - 1
        ]
        return Partition(keys, "runs of neighbouring rows", reason)


def units_of_a_text(tokens: Tokens, columns: UnitColumns, threads: int) -> Units:
    """Return units where there are no labels, as for a fit. The likeliest source comes first.

    Communities are not sought, since every topic would then count as noise.
    """
    originals = originals_of(tokens, threads)
    rows, places = _representatives(tokens, np.arange(len(originals)), originals, columns)
    search = _Search(tokens, originals, rows, columns, threads)
    reason = _NAMED if columns.are_named else "since their documents have rare words in common"
    candidates = search.of_columns(reason)
    if not columns.are_named:
        candidates = [each for each in candidates if _is_many(each, tokens, rows)]

    if len(candidates) > columns.are_named:
        pairs = RarePairs.of(tokens, rows, np.zeros(len(rows), np.int64))
        measured = [(pairs.resemblance(each.numbers), each) for each in candidates]
        candidates = [
            partition
            for resemblance, partition in sorted(measured, key=lambda each: -each[0].excess)
            if columns.are_named or resemblance.odds_ratios()[0] > _LEAST_ODDS
        ]
    if not columns.are_named:
        candidates = candidates[:1] or [search.runs(reason)]
    alone = search.documents(_NAMED if columns.are_named else "since nothing ties them together")
    partitions = coarsest([alone, *candidates])
    return Units(partitions, partitions[0].keys, rows).of(places)


def units_of_a_question(
    stream: TokenStream,
    tokens: Tokens,
    documents: Ints,
    labels: Labels,
    columns: UnitColumns,
    threads: int,
) -> Units:
    """Return the units of some documents, whose labels are to be tested."""
    originals = originals_of(tokens, threads)
    places, numbers = _representatives(tokens, documents, originals, columns, labels.levels)
    search, labels = (
        _Search(tokens, originals, documents[places], columns, threads),
        labels.of(places),
    )

    periods = []
    if labels.are_times and (columns.keys or not columns.are_named):
        reason = "since the documents of one time share its events"
        periods = [Partition(labels.periods(MOST_PERIODS), "periods", reason)]
    if columns.are_named:
        alone, sources = search.documents(_NAMED), search.of_columns(_NAMED)
    else:
        question = _Question(search, stream, labels, periods)
        alone = search.documents(f"since related ones {question.sharing} only by chance")
        sources = question.sources()

    sources = list(coarsest([alone, *sources]))
    units = Units(coarsest(sources + periods), sources[0].keys, places)
    return units.of(numbers)


@dataclass(frozen=True)
class _Question:
    """The search for sources that go with the labels."""

    search: _Search
    stream: TokenStream
    labels: Labels
    periods: list[Partition]

    @property
    def sharing(self) -> str:
        return "are close in time" if self.labels.are_times else "share a group"

    def sources(self) -> list[Partition]:
        """Return the partitions that are needed, of which the first weighs the documents."""
        columns = self._columns()
        pure = [each for each in columns if self._is_pure(each)]
        known = [*self.periods, *columns]
        parts = pure[0] if pure else self._runs(known) or self.search.documents("")
        return [parts, *self._communities(parts, known), *columns]

    def _columns(self) -> list[Partition]:
        """Take the columns that go with the label, even given those that were taken before."""
        reason = f"since their documents {self.sharing} {_BEYOND_CHANCE}"
        candidates = self.search.of_columns(reason)
        candidates.sort(key=lambda each: not self._is_pure(each))
        chosen: list[Partition] = []
        for column in filter(self._may_be_source, candidates):
            values = column.numbers
            units = self.search.documents(""), *self.periods, *chosen
            if all(self._agrees_across(values, each) for each in units) and self._is_alike(column):
                chosen.append(column)
        return chosen

    def _may_be_source(self, column: Partition) -> bool:
        if self.labels.are_times and column.n_units < _HANDFUL:
            return False  # it only names eras
        return column.n_units >= _FEWEST_VALUES or self._is_pure(column)

    def _is_alike(self, column: Partition) -> bool:
        """Whether the text may show the column. For a handful of values, it must."""
        resemblance = self._pairs.resemblance(column.numbers)
        low, high = resemblance.odds_ratios()
        odds = low if column.n_units < _HANDFUL else high
        return resemblance.by_chance < _THE_LABEL_AGAIN and odds > _LEAST_ODDS

    def _agrees_across(self, values: Ints, units: Partition) -> bool:
        """Whether documents that share a value, but not a unit, share a label beyond chance."""
        firsts = np.unique(units.numbers * len(values) + values, return_index=True)[1]
        return self.labels.of(firsts).within(values[firsts]).is_beyond_chance

    def _runs(self, known: list[Partition]) -> Partition | None:
        """Return the runs of rows within the known units, if neighbours share a label."""
        order = np.argsort(self.search.rows)
        if not self.labels.of_pairs(order[:-1], order[1:]).is_beyond_chance:
            return None
        reason = f"since they have rare words in common and {self.sharing}"
        runs = self.search.runs(reason, [self.labels.classes, *(each.keys for each in known)])
        return runs if runs.n_units < len(order) else None

    def _communities(self, parts: Partition, known: list[Partition]) -> list[Partition]:
        """Return communities, if the parts that are linked across the known units share a label."""
        search, rows = self.search, self.search.rows
        bags = Bags.of(self.stream, search.tokens.fingerprints.lengths, rows)
        links = bags.links(search.threads)
        _, firsts, numbers = np.unique(parts.keys, return_index=True, return_inverse=True)
        labels = self.labels.of(firsts)

        cells = links.tocoo(copy=True)
        for keys in (each.keys for each in known):
            cells.data[keys[cells.row] == keys[cells.col]] = 0
        if len(firsts) < len(rows):
            cells = merged(cells.tocsr(), numbers).tocoo()
        once = cells.row < cells.col
        if not labels.of_pairs(cells.row[once], cells.col[once], cells.data[once]).is_beyond_chance:
            return []

        reason = f"since those with rare words in common {self.sharing} {_BEYOND_CHANCE}"
        if len(firsts) < len(rows) and are_long(np.bincount(numbers, bags.lengths)):
            found = communities_of_units(merged(links, numbers), labels.classes)
            return [Partition(found[numbers], f"communities of the {parts.noun}", reason)]
        found = communities_of_documents(bags, links, self.labels, search.threads)
        return [Partition(found, "communities of documents", reason)]

    def _is_pure(self, partition: Partition) -> bool:
        return self.labels.within(partition.numbers).value >= _PURE

    @cached_property
    def _pairs(self) -> RarePairs:
        return RarePairs.of(self.search.tokens, self.search.rows, self.labels.classes)


def _representatives(
    tokens: Tokens, documents: Ints, originals: Ints, columns: UnitColumns, *others: Ints
) -> tuple[Ints, Ints]:
    """Choose one of each set of copies, by its content. Also return each document's set."""
    hashes, lengths = (each[documents] for each in tokens.fingerprints)
    _, numbers, sizes = np.unique(
        tokens.fingerprints.hashes[originals[documents]], return_inverse=True, return_counts=True
    )
    copied = np.flatnonzero(sizes[numbers] > 1)
    ties = [*(keys[documents] for keys in columns.keys.values()), *others, hashes, -lengths]
    copied = copied[np.lexsort([each[copied] for each in ties])]

    chosen = np.empty(len(sizes), np.int64)
    chosen[numbers] = np.arange(len(numbers))
    sets, firsts = np.unique(numbers[copied], return_index=True)
    chosen[sets] = copied[firsts]
    return chosen, numbers


def _is_many(column: Partition, tokens: Tokens, rows: Ints) -> bool:
    """Whether a column has enough values, none of which holds much of the text."""
    sizes = np.bincount(column.numbers, tokens.fingerprints.lengths[rows])
    effective = sizes.sum() ** 2 / (np.square(sizes).sum() or 1)
    return len(sizes) >= _FEWEST_VALUES and effective >= _FEWEST_VALUES / 2
