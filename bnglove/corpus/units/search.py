"""Chooses the units among the candidates: columns, runs of rows, communities and periods."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.candidates import Candidates
from bnglove.corpus.units.columns import UnitColumns
from bnglove.corpus.units.communities import (
    Bags,
    are_long,
    communities_of_texts,
    communities_of_units,
)
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.louvain import merged, numbered
from bnglove.corpus.units.near_copies import originals_of
from bnglove.corpus.units.partitions import Partition, Units, coarsest
from bnglove.corpus.units.resemblance import RarePairs, Resemblance
from bnglove.corpus.units.tokens import Tokens

_MOST_PERIODS = 64  # as many as the test has blocks
_PURE = 0.9  # the agreement within units that each have one label, but for a few strays
_LEAST_ODDS = 1.4  # that documents with a rare word in common share a source's value
_LEAST_ODDS_OF_EVENTS = 1.2  # the same for a period. Real years have 5 or more
_FEWEST_VALUES = 32  # a column with fewer is a grouping, such as topics, unless each has one label
_HANDFUL = 8  # values, which are too few for any test
_THE_LABEL_AGAIN = 0.6  # the chance that two documents of one label share a value
_MOST_SHORT_TEXTS_LINKED = 60_000  # by their hashes. Their links only start the communities
_NAMED, _BEYOND_CHANCE = "as specified", "more often than chance explains"


def units_of_a_text(
    tokens: Tokens, columns: UnitColumns, threads: int, groups: Ints | None = None
) -> Units:
    """Return units for a fit, or for each of some `groups` alone. The likeliest source is first.

    Communities are not sought, since every topic would then count as noise.
    """
    documents = np.arange(len(tokens.fingerprints.hashes))
    groups = np.zeros_like(documents) if groups is None else groups
    # A fit may drop its copies, and very short rows, such as baskets, often repeat for real.
    originals = originals_of(tokens, threads, takes_short=False)
    candidates = Candidates.of(tokens, originals, columns, documents, groups, threads)
    within = Partition(groups[candidates.places], "groups", "")
    if columns.are_named:
        alone, sources = candidates.documents(_NAMED), candidates.of_columns(_NAMED)
        if len(sources) > 1:
            sources = [each for _, each in _by_resemblance(candidates, sources)]
    else:
        reason = "since their documents have rare words in common"
        many = [
            each
            for each in candidates.of_columns(reason)
            if _is_many(each, candidates)
            or (1 < within.n_units < each.n_units and within.holds(each))
        ]
        measured = _by_resemblance(candidates, many, within.numbers) if many else []
        sources = [each for alike, each in measured if alike.odds_ratios()[0] > _LEAST_ODDS][:1]
        sources = sources or [candidates.runs(reason)]
        alone = candidates.documents("since nothing ties them together")
    partitions = coarsest([alone, *sources])
    return Units(partitions, partitions[0].keys, candidates.rows).of(candidates.sets)


def _is_many(column: Partition, candidates: Candidates) -> bool:
    """Whether a column has enough values, none of which holds much of the text."""
    sizes = np.bincount(column.numbers, candidates.tokens.fingerprints.lengths[candidates.rows])
    effective = sizes.sum() ** 2 / (np.square(sizes).sum() or 1)
    return len(sizes) >= _FEWEST_VALUES and effective >= _FEWEST_VALUES / 2


def _by_resemblance(
    candidates: Candidates, columns: list[Partition], classes: Ints | None = None
) -> list[tuple[Resemblance, Partition]]:
    classes = np.zeros_like(candidates.rows) if classes is None else classes
    pairs = RarePairs.of(candidates.tokens, candidates.rows, classes)
    measured = [(pairs.resemblance(each.numbers), each) for each in columns]
    return sorted(measured, key=lambda each: -each[0].excess)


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
    candidates = Candidates.of(tokens, originals, columns, documents, labels.levels, threads)
    labels, periods = labels.of(candidates.places), []
    if labels.are_times and (columns.keys or not columns.are_named):
        periods = _periods(candidates, labels)
    search = _Search(candidates, stream, labels, periods)
    if columns.are_named:
        named = map(search.completed, candidates.of_columns(_NAMED))
        sources = [candidates.documents(_NAMED), *named]
    else:
        sources = search.sources()

    # With one weight for each unit, a source's strays in other units would outweigh its core.
    weighed = coarsest(each for each in sources if not each.has_strays)[0]
    return Units(coarsest(sources + periods), weighed.keys, candidates.rows).of(candidates.sets)


def _periods(candidates: Candidates, labels: Labels) -> list[Partition]:
    """Return the periods, unless the text shows that they have no events of their own."""
    reason = "since the documents of one time share its events"
    periods = Partition(labels.periods(_MOST_PERIODS), "periods", reason, are_periods=True)
    ((resemblance, _),) = _by_resemblance(candidates, [periods])
    return [periods] if resemblance.odds_ratios()[1] > _LEAST_ODDS_OF_EVENTS else []


@dataclass(frozen=True)
class _Search:
    """The search for sources that go with the labels."""

    candidates: Candidates
    stream: TokenStream
    labels: Labels
    periods: list[Partition]

    @property
    def _sharing(self) -> str:
        return "are close in time" if self.labels.are_times else "share a group"

    def sources(self) -> list[Partition]:
        """Return the partitions that are needed, with the one that weighs the documents first."""
        alone = self.candidates.documents(f"since related ones {self._sharing} only by chance")
        columns = [(self.completed(column), is_pure) for column, is_pure in self._columns()]
        known = [*self.periods, *(column for column, _ in columns)]
        pure = next((column for column, is_pure in columns if is_pure), None)
        texts = alone if pure else self._runs(known) or alone
        communities = self._communities(texts, pure, known)
        return [alone, pure or texts, *communities, *known[len(self.periods) :]]

    def completed(self, column: Partition) -> Partition:
        """Gather a column's loose rows by their text, since many may have one source.

        Those of a community join the unit to which most of its other rows belong, or else make one.
        """
        if not (is_loose := self.candidates.loose(column)).any():
            return column
        communities, are_short = self._communities_of_rows
        cells, sizes = np.unique(
            [communities[~is_loose], column.keys[~is_loose]], axis=1, return_counts=True
        )
        cells = cells[:, np.argsort(-sizes, kind="stable")]
        keys = column.keys[np.unique(communities, return_index=True)[1]]
        with_values, commonest = np.unique(cells[0], return_index=True)
        keys[with_values] = cells[1, commonest]
        keys = np.where(is_loose, keys[communities], column.keys)
        return replace(column, keys=keys, has_strays=are_short and bool(is_loose.mean() > 1 / 2))

    @cached_property
    def _communities_of_rows(self) -> tuple[Ints, bool]:
        """Each row's community, numbered from 0, and whether the rows are short."""
        bags = self._bags(np.arange(len(self.candidates.rows)))
        is_long, threads = are_long(bags.lengths), self.candidates.threads
        links = (bags if is_long else bags.first(_MOST_SHORT_TEXTS_LINKED)).links(threads)
        return numbered(communities_of_texts(bags, links, self.labels, threads)), not is_long

    def _bags(self, texts: Ints) -> Bags:
        lengths = self.candidates.tokens.fingerprints.lengths
        return Bags.of(self.stream, lengths, self.candidates.rows, texts)

    def _columns(self) -> list[tuple[Partition, bool]]:
        """Return the columns that go with the label, and whether each value has only one label.

        A column must do so even given the periods and the columns that were taken before it.
        """
        reason = f"since their documents {self._sharing} {_BEYOND_CHANCE}"
        promising = []
        for column in self.candidates.of_columns(reason):
            agreement = self.labels.within(column.numbers)
            is_pure = agreement.value >= _PURE
            names_eras = self.labels.are_times and column.n_units < _HANDFUL
            is_grouping = names_eras or (column.n_units < _FEWEST_VALUES and not is_pure)
            if agreement.is_beyond_chance and not is_grouping:
                promising.append((column, is_pure))

        chosen: list[tuple[Partition, bool]] = []
        for column, is_pure in sorted(promising, key=lambda each: not each[1]):
            known = *self.periods, *(each for each, _ in chosen)
            if all(self._agrees_across(column, each) for each in known) and self._is_alike(column):
                chosen.append((column, is_pure))
        return chosen

    def _is_alike(self, column: Partition) -> bool:
        """Whether the text may show the column. For a handful of values, it must."""
        resemblance = self._pairs.resemblance(column.numbers)
        low, high = resemblance.odds_ratios()
        odds = low if column.n_units < _HANDFUL else high
        return resemblance.by_chance < _THE_LABEL_AGAIN and odds > _LEAST_ODDS

    def _agrees_across(self, column: Partition, units: Partition) -> bool:
        """Whether documents that share a value, but not a unit, share a label beyond chance."""
        values = column.numbers
        firsts = np.unique(units.numbers * len(values) + values, return_index=True)[1]
        return self.labels.of(firsts).within(values[firsts]).is_beyond_chance

    def _runs(self, known: list[Partition]) -> Partition | None:
        """Return the runs of rows within the known units, if neighbours share a label."""
        order = np.argsort(self.candidates.rows)
        if not self.labels.of_pairs(order[:-1], order[1:]).is_beyond_chance:
            return None
        reason = f"since they have rare words in common and {self._sharing}"
        borders = self.labels.classes, *(each.keys for each in known)
        if (runs := self.candidates.runs(reason, borders)).n_units < len(order):
            return runs
        if are_long(self.candidates.tokens.fingerprints.lengths[self.candidates.rows]):
            return None
        runs = self.candidates.stretches(reason, borders)
        return (
            runs if self._pairs.resemblance(runs.numbers).odds_ratios()[0] > _LEAST_ODDS else None
        )

    def _communities(
        self, texts: Partition, column: Partition | None, known: list[Partition]
    ) -> list[Partition]:
        """Return communities, if texts that are linked across the known units share a label.

        With a `column` that has one label to each value, its units are what is linked.
        """
        bags, firsts, threads = self._bags(texts.numbers), texts.firsts, self.candidates.threads
        n_linked = len(firsts) if column or are_long(bags.lengths) else _MOST_SHORT_TEXTS_LINKED
        links, labels = bags.first(n_linked).links(threads), self.labels.of(firsts)

        cells, ends = links.tocoo(copy=True), labels
        for keys in (each.keys[firsts] for each in known):
            cells.data[keys[cells.row] == keys[cells.col]] = 0
        if column:
            owners, ends = column.numbers[firsts], self.labels.of(column.firsts)
            cells = merged(cells.tocsr(), owners).tocoo()
        once = cells.row < cells.col
        if not ends.of_pairs(cells.row[once], cells.col[once], cells.data[once]).is_beyond_chance:
            return []

        reason = f"since those with rare words in common {self._sharing} {_BEYOND_CHANCE}"
        if column and are_long(np.bincount(owners, bags.lengths)):
            found = communities_of_units(merged(links, owners), ends.classes)
            return [Partition(found[column.numbers], f"communities of the {column.noun}", reason)]
        found = communities_of_texts(bags, links, labels, threads)[texts.numbers]
        is_long, noun = are_long(bags.lengths), f"communities of {texts.noun}"
        may_split = is_long and column is None and not self.labels.are_times
        return [Partition(found, noun, reason, not is_long, may_split_sources=may_split)]

    @cached_property
    def _pairs(self) -> RarePairs:
        return RarePairs.of(self.candidates.tokens, self.candidates.rows, self.labels.classes)
