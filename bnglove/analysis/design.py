"""What is compared, and whether it suffices: each document's group or time, unit and covariates."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.messages import Message, brief, keyword, option
from bnglove.analysis.covariates import Covariates, as_numbers, check_identified, coded, is_ordered
from bnglove.analysis.periods import Periods, named_starts, names_of, round_starts
from bnglove.corpus.documents import Corpus
from bnglove.corpus.metadata import given_metadata
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.columns import UnitColumns, check_length, values_of
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.partitions import Partition, Units, coarsest
from bnglove.corpus.units.search import units_of_a_question, units_of_a_text
from bnglove.corpus.units.tokens import Tokens
from bnglove.io.tables.rows import listed

MOST_BLOCKS = 64  # units are merged into this many; the test's cost grows with the cube
_MOST_TIMES = 256  # more distinct times than this are merged into runs
_N_COSINES = 3  # a fourth found 1% more trends, and took a fifth longer


FEWEST_UNITS_A_GROUP = 4  # two such groups have only 128 patterns of signs
FEWEST_UNITS_OF_A_TREND = 2 * FEWEST_UNITS_A_GROUP
MOST_GROUPS = 100
_MISSING_MARKS = frozenset(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan"])
_MOST_LISTED = 5
_ON_CHOOSING = (
    "If you know the true units, name them with "
    + keyword("independent")
    + ", or pass "
    + keyword("independent", "document")
    + " if no documents go together."
)


class Blocking(NamedTuple):
    """One partition as the test uses it. A *block* is one or more whole units."""

    units: Ints
    blocks: Ints
    n_blocks: int
    has_strays: bool

    @classmethod
    def of(cls, partition: Partition, levels: Ints, is_trend: bool) -> "Blocking":
        """Deal the units into blocks level by level, so that even a small group is spread out."""
        units, unit_levels = partition.numbers, levels[partition.firsts]
        if not is_trend:  # by each group's first unit, so that the groups' names do not matter
            unit_levels = np.unique(levels, return_index=True)[1][unit_levels]
        turns = np.argsort(np.argsort(unit_levels, kind="stable"))
        return cls(
            units, turns[units] % MOST_BLOCKS, min(len(turns), MOST_BLOCKS), partition.has_strays
        )


@dataclass(frozen=True)
class Design:
    """The documents that are used, ordered so that those of a source stand together.

    A *level* is a time, or a group if there are no times. A *cell* is a level, or one group at one
    time if there are both. The uses within a *source* share one weight.
    """

    documents: Ints  # their numbers in the corpus
    levels: Ints
    groups: Ints  # zeros, if there are only times
    group_labels: list[Any]
    units: Units
    blockings: tuple[Blocking, ...]  # a word must pass under each
    sources: Ints
    worths: Floats  # 1 / n for each of n copies. Dropping some would favour the smaller group
    adjustments: Covariates  # the user's
    covariates: Covariates  # and with them the main effects, if groups and times interact
    coding: Floats  # (cells, contrasts)
    values: Numbers  # the groups, or all the distinct times
    first_values: Ints  # level n has values[first_values[n]:first_values[n + 1]]
    times: Floats  # of the levels, from 0 to 1; empty for groups
    left_out: dict[str, int]  # documents, by the reason
    periods: Periods | None  # in which results are shown
    are_periods_named: bool  # by the user, in which case they are the levels

    @cached_property
    def labels(self) -> list[Any]:
        """Each level's group, or its first time."""
        return [self._plain_values[place] for place in self.first_values[:-1]]

    def span(self, level: int) -> tuple[Any, Any]:
        """Return the first and the last time at which a change into this level can have come.

        It may lie anywhere in a level of several times, or in the one before but for its start.
        """
        first, last = self.first_values[max(level - 1, 0)] + 1, self.first_values[level + 1] - 1
        return self._plain_values[first], self._plain_values[last]

    @cached_property
    def last_labels(self) -> list[Any]:
        """Each level's last time."""
        return [self._plain_values[place - 1] for place in self.first_values[1:]]

    @cached_property
    def _plain_values(self) -> list[Any]:
        return plain_values(self.values)

    @property
    def is_trend(self) -> bool:
        """Whether the levels are times."""
        return bool(len(self.times))

    @property
    def is_interaction(self) -> bool:
        """Whether the question is whether groups drew apart over time."""
        return self.is_trend and len(self.group_labels) > 1

    @cached_property
    def cells(self) -> Ints:
        """Each document's row of `coding`."""
        if not self.is_interaction:
            return self.levels
        return self.levels * len(self.group_labels) + self.groups

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The numbers of each two groups."""
        return list(combinations(range(len(self.group_labels)), 2))

    def coding_of(self, codes: Floats) -> Floats:
        """Return the `coding` for other codes of the groups."""
        return np.kron(_cosines(self.levels), codes) if self.is_trend else codes

    def coarse_groups(self) -> tuple[list[Any], Ints]:
        """Return names, and each level's number among them.

        They are the groups, the periods that the user named, or else two halves of time.
        """
        if self.periods is None or self.are_periods_named:
            names = self.labels if self.periods is None else self.periods.names
            return names, np.arange(len(names))
        shares = np.cumsum(np.bincount(self.levels)) / len(self.levels)
        last_early = np.argmin(np.abs(shares[:-1] - 0.5))
        return ["early", "late"], (np.arange(len(shares)) > last_early).astype(np.int64)

    @cached_property
    def all_blockings(self) -> tuple[Blocking, ...]:
        """The blockings, and after them one for the distance if any has strays.

        Such units were gathered by the texts' words within a label. They take in part of any real
        difference, which a distance between whole units would then lack.
        """
        if not any(each.has_strays for each in self.blockings):
            return self.blockings
        return *self.blockings, self._of_sources

    @cached_property
    def shown_blockings(self) -> tuple[Blocking, ...]:
        """The blockings behind the interval of a word's score or rate in one period.

        Times are units, but a short period holds too few of them to show their noise. Its events
        are then part of what is described, and the sources are the units.
        """

        def is_too_long(partition: Partition) -> bool:
            if self.periods is None or not partition.are_periods:
                return False
            cells = np.unique([self.periods.of_levels[self.levels], partition.numbers], axis=1)
            return bool(np.median(np.bincount(cells[0])) < FEWEST_UNITS_A_GROUP)

        pairs = zip(self.blockings, self.units.partitions, strict=True)
        return tuple(self._of_sources if is_too_long(units) else each for each, units in pairs)

    @cached_property
    def _of_sources(self) -> Blocking:
        return Blocking.of(Partition(self.sources, "", ""), self.levels, self.is_trend)

    @property
    def n_units(self) -> int:
        """The number of independent units, in the partition that has fewest."""
        return min(int(each.units.max()) + 1 for each in self.blockings)


def make_design(
    corpus: Corpus,
    stream: TokenStream,
    compared: Mapping[str, Any],
    periods: Any,
    columns: UnitColumns,
    adjust_for: Mapping[str, Any],
    threads: int,
) -> Design:
    """Check a user's columns. `compared` has the value of "by", that of "over", or both in turn."""
    tokens = Tokens.of(stream)
    hashes, lengths = tokens.fingerprints
    if not lengths.any():
        raise ValueError("the corpus has no tokens")
    n_documents, is_trend = len(hashes), "over" in compared
    named = {k: keyword(k, v) if isinstance(v, str) else option(k) for k, v in compared.items()}
    values = {name: _column_of(corpus, compared[name], name, n_documents) for name in compared}
    adjusted = {
        name: _column_of(corpus, column, "adjust_for", n_documents)
        for name, column in adjust_for.items()
    }
    columns.check_length(n_documents)
    if is_trend and not is_ordered(values["over"]):
        raise _not_ordered(values["over"], named["over"])

    needed = *values.values(), *adjusted.values()
    has_values = np.all(list(map(is_known, needed)), axis=0)
    first, *second = named.values()
    if not has_values.any():
        listing = first + ", " + second[0] if second else first
        raise ValueError("no document has a value for " + listing + " and every covariate")
    kept = np.flatnonzero(has_values & (lengths > 0))
    n_missing, n_usable = int((~has_values).sum()), len(kept)

    if "by" in values:
        _check_groups(values["by"][kept], named["by"])
        alone = Partition(hashes[kept], "documents", "not counting copies")
        kept = kept[_in_large_groups(values["by"][kept], alone, was_found=False)]
    if is_trend:
        _check_times(values["over"][kept], named["over"])
    if second:
        _check_overlap(values["by"][kept], values["over"][kept], hashes[kept])
    of_units = (_labels(each[kept], name == "over") for name, each in values.items())
    units, *crossing = (
        units_of_a_question(stream, tokens, kept, labels, columns, threads) for labels in of_units
    )
    for number in range(len(units.partitions) * ("by" in values)):
        is_large = _in_large_groups(
            values["by"][kept], units.partitions[number], not columns.are_named
        )
        rows = np.flatnonzero(is_large)
        kept, units, crossing = kept[rows], units.of(rows), [each.of(rows) for each in crossing]
    for each in crossing:
        units = units._replace(partitions=coarsest(units.partitions + each.partitions))
    for partition in units.partitions * is_trend:
        _check_units_of_trend(partition)

    # Ordered by their content, so that the result does not depend on the order of the documents.
    ties = [np.unique(each[kept], return_inverse=True)[1] for each in needed]
    order = np.lexsort((*ties, hashes[kept], units.sources))
    kept, units = kept[order], units.of(order)
    if n_missing:
        warnings.warn(
            f"{n_missing:,} of the {n_documents:,} documents have no value for "
            + (first + " or " + second[0] if second else first)
            + " or a covariate" * bool(adjusted)
            + ", and were left out.",
            stacklevel=4,
        )
    left_out = {
        "no value": n_missing,
        "empty": n_documents - n_missing - n_usable,
        "small group": n_usable - len(kept),
    }
    values, adjusted = ({k: v[kept] for k, v in each.items()} for each in (values, adjusted))
    return _coded_design(kept, units, values, adjusted, periods, named, left_out)


def design_of_a_text(stream: TokenStream, columns: UnitColumns, threads: int) -> Design:
    """Return a design that compares nothing: its documents are all in one group."""
    tokens = Tokens.of(stream)
    hashes, lengths = tokens.fingerprints
    if not lengths.any():
        raise ValueError("the corpus has no tokens")
    columns.check_length(len(hashes))
    units, kept = units_of_a_text(tokens, columns, threads), np.flatnonzero(lengths)
    kept = kept[np.lexsort((hashes[kept], units.sources[kept]))]
    values, left_out = {"by": np.full(len(kept), "all")}, {"empty": len(hashes) - len(kept)}
    return _coded_design(kept, units.of(kept), values, {}, None, {"by": option("by")}, left_out)


def _coded_design(
    documents: Ints,
    units: Units,
    values: Mapping[str, Numbers],
    adjusted: Mapping[str, Numbers],
    periods: Any,
    named: Mapping[str, Message],
    left_out: dict[str, int],
) -> Design:
    """Code the columns of the documents that are kept."""
    by, over = values.get("by"), values.get("over")
    names, groups = np.unique(np.zeros_like(documents) if by is None else by, return_inverse=True)
    sources = np.unique(units.sources, return_inverse=True)[1]
    n_sources = int(sources[-1]) + 1
    codes = np.ascontiguousarray(helmert(len(names)).T / np.sqrt(2))  # a simplex with edges of 1
    covariates = adjustments = coded(adjusted, len(documents), n_sources)
    if by is not None:
        check_identified(adjusted, covariates, groups, codes, False, named["by"])

    levels: Ints
    fine: Ints
    levels, fine, shown, coding = groups, groups, None, codes
    if over is not None:
        fine = _labels(over, True).levels
        n_units = n_sources if by is None else n_sources / (2 * len(names))  # a gap needs twice
        fewest = min(each.n_units for each in units.partitions)  # often the times
        levels, shown = _in_periods(over, fine, periods, min(n_units, fewest))
        coding = _cosines(levels)
        check_identified(adjusted, covariates, levels, coding, True, named["over"])
    if over is not None and by is not None:
        coding = np.kron(coding, codes - np.average(codes, 0, np.bincount(groups)))
        ranks = np.searchsorted(np.sort(levels), levels)
        of_time = coded({"time": ranks}, len(documents), min(n_sources, MOST_BLOCKS))
        covariates = adjustments.beside(of_time).with_categories(groups)

    distinct, examples = np.unique(values["by"] if over is None else over, return_index=True)
    first_values = np.searchsorted(levels[examples], np.arange(levels.max() + 2))
    times = np.empty(0) if over is None else as_numbers(distinct[first_values[:-1]])
    return Design(
        documents=documents,
        levels=levels,
        groups=groups,
        group_labels=[None] if by is None else plain_values(names),
        units=units,
        blockings=tuple(Blocking.of(each, fine, over is not None) for each in units.partitions),
        sources=sources,
        worths=1 / np.bincount(units.originals)[units.originals],
        adjustments=adjustments,
        covariates=covariates,
        coding=coding,
        values=distinct,
        first_values=first_values,
        times=(times - times[:1]) / (times[-1:] - times[:1]),
        left_out={reason: number for reason, number in left_out.items() if number},
        periods=shown,
        are_periods_named=periods is not None,
    )


def _labels(values: Numbers, are_times: bool) -> Labels:
    """Return the levels of groups or times. Very many times are merged into runs."""
    levels = np.unique(values, return_inverse=True)[1]
    if are_times:
        levels = np.unique(Labels(levels, True).periods(_MOST_TIMES), return_inverse=True)[1]
    return Labels(levels, are_times)


def _in_periods(times: Numbers, fine: Ints, periods: Any, n_units: float) -> tuple[Ints, Periods]:
    """Return each document's level, which lies within one period, and the periods."""
    starts = round_starts(times, n_units) if periods is None else named_starts(times, periods)
    numbers = np.searchsorted(starts, times, "right")
    levels = np.unique(numbers + fine * (periods is None), return_inverse=True)[1]
    sizes = np.bincount(numbers)
    middles = plain_values(np.sort(times)[np.cumsum(sizes) - (sizes + 1) // 2])
    of_levels = numbers[np.unique(levels, return_index=True)[1]]
    return levels, Periods(names_of(times, starts), of_levels, middles)


def _cosines(levels: Ints) -> Floats:
    """Code a time of rank τ as cos(kπτ) / √k.

    They are the components of the Cramér-von Mises test, whose 1 / k favours a step. Of planted
    changes that later reverse, 1 / √k found 61 in 100 against 44, and of steps 51 against 54.
    """
    sizes = np.bincount(levels)
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    orders = np.arange(1, min(_N_COSINES, len(sizes) - 1) + 1)
    return np.cos(np.pi * np.outer(ranks, orders)) / np.sqrt(orders)


def _check_overlap(by: Numbers, over: Numbers, hashes: Ints) -> None:
    """Refuse a group that shares too little of its time with any other."""
    names, groups = np.unique(by, return_inverse=True)
    members = [groups == group for group in range(len(names))]
    spans = np.array([[over[own].min(), over[own].max()] for own in members])

    def overlap(*pair: int) -> bool:
        first, last = spans[pair, 0].max(), spans[pair, 1].min()
        is_shared = (first <= over) & (over <= last) & (first < last)
        sizes = (len(np.unique(hashes[is_shared & members[group]])) for group in pair)
        return min(sizes) >= FEWEST_UNITS_A_GROUP

    for group, name in enumerate(plain_values(names)):
        if not any(overlap(group, other) for other in range(len(names)) if other != group):
            others = np.delete(spans, group, axis=0)
            ends = plain_values(np.r_[spans[group], others.min(), others.max()])
            raise ValueError(
                f"the groups hardly overlap in time: {brief(name)} runs from {ends[0]} to {ends[1]}"
                f" and the rest from {ends[2]} to {ends[3]}, so a change cannot be told from a gap "
                "between them. Leave that group out, or ask with only one of "
                + keyword("by")
                + " and "
                + keyword("over")
            )


def _check_times(times: Numbers, named: Message) -> None:
    """Refuse a single time."""
    if len(distinct := np.unique(times)) == 1:
        raise ValueError(
            named + f" has only one value, {distinct[0]}, so there is no trend to test"
        )


def _check_units_of_trend(partition: Partition) -> None:
    """Refuse too few units."""
    if partition.n_units < FEWEST_UNITS_OF_A_TREND:
        raise ValueError(
            f"too little evidence: a trend needs at least {FEWEST_UNITS_OF_A_TREND} independent "
            f"units, and there are {partition}. Give finer dates if you have them, or compare the "
            "times as groups with differences. " + _ON_CHOOSING
        )


def _check_groups(values: Numbers, named: Message) -> None:
    """Refuse a single group, or too many."""
    distinct, sizes = np.unique(values, return_counts=True)
    labels = plain_values(distinct)
    if len(labels) < 2:
        raise ValueError(
            named + f" has only one group with any text ({listed(labels)}), and at least two "
            "are needed"
        )
    for label in _MISSING_MARKS.intersection(labels):
        warnings.warn(
            f"{label!r} in " + named + " was taken as a group. If it marks a missing value, blank "
            "it or leave those documents out.",
            stacklevel=5,
        )
    n_large = np.count_nonzero(sizes >= FEWEST_UNITS_A_GROUP)
    if n_large > MOST_GROUPS or (n_large < 2 and len(labels) > MOST_GROUPS):
        raise ValueError(
            named + f" has {len(labels):,} groups, and the limit is {MOST_GROUPS}; merge some, or "
            "use trends if it is a number or a date"
        )


def _in_large_groups(values: Numbers, partition: Partition, was_found: bool) -> Numbers:
    """Return which documents are in groups with enough units."""
    distinct, groups = np.unique(values, return_inverse=True)
    sizes = np.bincount(np.unique(partition.numbers * len(distinct) + groups) % len(distinct))
    is_large = sizes >= FEWEST_UNITS_A_GROUP
    if is_large.all():
        return is_large[groups]

    labels, small = plain_values(distinct), np.flatnonzero(~is_large)
    described = ", ".join(
        f"{brief(labels[group])} has {sizes[group]}" for group in small[:_MOST_LISTED]
    )
    finding = (
        f"each group needs at least {FEWEST_UNITS_A_GROUP} independent units, and {described}"
        + ", ..." * (len(small) > _MOST_LISTED)
        + f". The units are {partition}."
    )
    if was_found:
        finding += " " + _ON_CHOOSING
    if is_large.sum() < 2:
        raise ValueError("too little evidence: " + finding)
    warnings.warn(f"{len(small):,} group(s) were left out, since " + finding, stacklevel=5)
    return is_large[groups]


def _column_of(corpus: Corpus, given: Any, argument: str, n_documents: int) -> Numbers:
    """Return the values of a named column, or the given values, as numbers, dates or text."""
    values = values_of(corpus, given, argument)
    check_length(values, argument, n_documents)
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "D")
    with warnings.catch_warnings():
        if isinstance(given, str):  # reading the column has warned already
            warnings.simplefilter("ignore")
        return given_metadata({argument: values}, None)[argument]


def is_known(values: Numbers) -> Numbers:
    """Return which values are not missing."""
    return values != "" if values.dtype.kind in "OU" else np.isfinite(values)


def _not_ordered(values: Numbers, named: Message) -> ValueError:
    """Return the error for times that are neither numbers nor dates."""

    def is_word(value: object) -> bool:
        return not str(value).lstrip("-").replace(".", "").isdigit()

    shown = next(filter(is_word, filter(None, values.tolist())), values[0])
    return ValueError(
        named + f" must hold numbers or dates, and it has {brief(shown)}; correct or blank such "
        "values, or compare groups with differences"
    )


def plain_values(values: Numbers) -> list[Any]:
    """Return Python's own values. A gap makes whole numbers floats, which this undoes."""
    if values.dtype.kind == "M" and values.dtype != "M8[D]":
        return values.astype("M8[us]").tolist()
    is_whole = values.dtype.kind == "f" and all(map(float.is_integer, values.tolist()))
    return list(map(int, values)) if is_whole else values.tolist()
