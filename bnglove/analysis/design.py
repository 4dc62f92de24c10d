"""What is compared, and whether it suffices: each document's group or time, unit and covariates."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import helmert

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.messages import Message, brief, keyword, option
from bnglove.corpus.documents import Corpus
from bnglove.corpus.metadata import given_metadata
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.columns import UnitColumns, check_length, values_of
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.partitions import Partition, Units
from bnglove.corpus.units.search import units_of_a_question
from bnglove.corpus.units.tokens import Tokens
from bnglove.io.tables.rows import listed

MOST_BLOCKS = 64  # units are merged into this many; the test's cost grows with the cube
_MOST_TIMES = 256  # more distinct times than this are merged into runs
_N_COSINES = 4  # the later terms of the Cramér-von Mises kernel hold under 1% of its square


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
_DETERMINED = 1e-6  # the share of the contrasts' variance that the covariates must leave


MOST_COLUMNS = 300  # each word inverts a matrix of this size
_MOST_KNOTS = 20  # more would leave a rare word no degrees of freedom


class Covariates(NamedTuple):
    """Row d of the matrix has values[d] in columns[d]. Column 0 is the intercept."""

    columns: Ints
    values: Floats
    width: int

    def matrix(self) -> Csr:
        """Return the matrix itself."""
        n_rows, n_entries = self.columns.shape
        starts = np.arange(n_rows + 1) * n_entries
        entries = self.values.ravel(), self.columns.ravel(), starts
        return sparse.csr_array(entries, shape=(n_rows, self.width))


class Blocking(NamedTuple):
    """One partition as the test uses it. A *block* is one or more whole units."""

    units: Ints
    blocks: Ints
    n_blocks: int
    is_in_order: bool  # whether the documents of each unit stand together
    has_strays: bool

    @classmethod
    def of(cls, partition: Partition, levels: Ints, is_trend: bool) -> "Blocking":
        """Deal the units into blocks level by level, so that even a small group is spread out."""
        units, unit_levels = partition.numbers, levels[partition.firsts]
        if not is_trend:  # by each group's first unit, so that the groups' names do not matter
            unit_levels = np.unique(levels, return_index=True)[1][unit_levels]
        turns = np.argsort(np.argsort(unit_levels, kind="stable"))
        is_in_order = bool((np.diff(units) >= 0).all())
        return cls(
            units,
            turns[units] % MOST_BLOCKS,
            min(len(turns), MOST_BLOCKS),
            is_in_order,
            partition.has_strays,
        )


@dataclass(frozen=True)
class Design:
    """The documents that are used, ordered so that those of a source stand together.

    A *level* is a group, or a point in time. The uses within a *source* share one weight.
    """

    documents: Ints  # their numbers in the corpus
    levels: Ints
    units: Units
    blockings: tuple[Blocking, ...]  # a word must pass under each
    sources: Ints
    worths: Floats  # 1 / n for each of n copies. Dropping some would favour the smaller group
    covariates: Covariates
    coding: Floats  # (levels, contrasts)
    values: Numbers  # the groups, or all the distinct times
    first_values: Ints  # level n has values[first_values[n]:first_values[n + 1]]
    times: Floats  # of the levels, from 0 to 1; empty for groups
    left_out: dict[str, int]  # documents, by the reason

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

    def coarse_groups(self) -> tuple[list[Any], Ints]:
        """Return names, and each level's number among them: the groups, or two halves of time."""
        if not self.is_trend:
            return self.labels, np.arange(len(self.labels))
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
        return *self.blockings, Blocking.of(
            Partition(self.sources, "", ""), self.levels, self.is_trend
        )

    @property
    def n_units(self) -> int:
        """The number of independent units, in the partition that has fewest."""
        return min(int(each.units.max()) + 1 for each in self.blockings)

    def for_kernel(
        self, blocking: Blocking
    ) -> tuple[Ints, Ints, Ints, Floats, bool, Ints, Floats, int]:
        """Return the arrays as `score_word` takes them."""
        return *blocking[:2], self.levels, self.coding, self.is_trend, *self.covariates


def make_design(
    corpus: Corpus,
    stream: TokenStream,
    argument: str,
    given: Any,
    columns: UnitColumns,
    adjust_for: Mapping[str, Any],
    threads: int,
) -> Design:
    """Check a user's columns. `argument` is "by" or "over", and `given` is its value."""
    tokens = Tokens.of(stream)
    hashes, lengths = tokens.fingerprints
    if not lengths.any():
        raise ValueError("the corpus has no tokens")
    is_trend, n_documents = argument == "over", len(hashes)
    named = keyword(argument, given) if isinstance(given, str) else option(argument)
    values = _column_of(corpus, given, argument, n_documents)
    adjusted = {
        name: _column_of(corpus, column, "adjust_for", n_documents)
        for name, column in adjust_for.items()
    }
    columns.check_length(n_documents)
    if is_trend and not _is_ordered(values):
        raise _not_ordered(values, named)

    has_values = np.all([is_known(each) for each in (values, *adjusted.values())], axis=0)
    if not has_values.any():
        raise ValueError("no document has a value for " + named + " and every covariate")
    kept = np.flatnonzero(has_values & (lengths > 0))
    n_missing, n_usable = int((~has_values).sum()), len(kept)

    if is_trend:
        _check_times(values[kept], named)
    else:
        _check_groups(values[kept], named)
        alone = Partition(hashes[kept], "documents", "not counting copies")
        kept = kept[_in_large_groups(values[kept], alone, was_found=False)]
    levels = np.unique(values[kept], return_inverse=True)[1]
    if is_trend:
        levels = np.unique(Labels(levels, True).periods(_MOST_TIMES), return_inverse=True)[1]
    labels = Labels(levels, is_trend)
    units = units_of_a_question(stream, tokens, kept, labels, columns, threads)
    for number in range(len(units.partitions)):
        if is_trend:
            _check_units_of_trend(units.partitions[number])
        else:
            is_large = _in_large_groups(
                values[kept], units.partitions[number], not columns.are_named
            )
            kept, units = kept[is_large], units.of(np.flatnonzero(is_large))
            levels = np.unique(levels[is_large], return_inverse=True)[1]

    # Ordered by their content, so that the result does not depend on the order of the documents.
    ties = [np.unique(each[kept], return_inverse=True)[1] for each in (values, *adjusted.values())]
    order = np.lexsort((*ties, hashes[kept], units.sources))
    kept, units, levels = kept[order], units.of(order), levels[order]
    sources = np.unique(units.sources, return_inverse=True)[1]
    distinct, examples = np.unique(values[kept], return_index=True)
    first_values = np.searchsorted(levels[examples], np.arange(levels.max() + 2))
    coding = _contrasts(np.bincount(levels), is_trend)
    times = _as_numbers(distinct[first_values[:-1]]) if is_trend else np.empty(0)
    adjusted = {name: column[kept] for name, column in adjusted.items()}
    covariates = _coded(adjusted, len(kept), int(sources[-1]) + 1)
    _check_identified(adjusted, covariates, levels, coding, is_trend, named)

    if n_missing:
        warnings.warn(
            f"{n_missing:,} of the {n_documents:,} documents have no value for "
            + named
            + " or a covariate" * bool(adjusted)
            + ", and were left out.",
            stacklevel=4,
        )
    left_out = {
        "no value": n_missing,
        "empty": n_documents - n_missing - n_usable,
        "small group": n_usable - len(kept),
    }
    return Design(
        documents=kept,
        levels=levels,
        units=units,
        blockings=tuple(Blocking.of(each, levels, is_trend) for each in units.partitions),
        sources=sources,
        worths=1 / np.bincount(units.originals)[units.originals],
        covariates=covariates,
        coding=coding,
        values=distinct,
        first_values=first_values,
        times=(times - times[:1]) / (times[-1:] - times[:1]),
        left_out={reason: number for reason, number in left_out.items() if number},
    )


def _contrasts(sizes: Ints, is_trend: bool) -> Floats:
    """Code levels with these numbers of documents.

    Groups are the corners of a regular simplex with edges of length 1. A time of rank τ has
    cos(kπτ) / k, the eigenfunctions of the Cramér-von Mises test.
    """
    if not is_trend:
        return np.ascontiguousarray(helmert(len(sizes)).T / np.sqrt(2))
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    orders = np.arange(1, min(_N_COSINES, len(sizes) - 1) + 1)
    return np.cos(np.pi * np.outer(ranks, orders)) / orders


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


def _check_identified(
    adjusted: Mapping[str, Numbers],
    covariates: Covariates,
    levels: Ints,
    coding: Floats,
    is_trend: bool,
    named: Message,
) -> None:
    """Refuse covariates that leave nothing to compare."""
    if not adjusted:
        return

    def leaves_nothing(covariates: Covariates) -> bool:
        matrix, sizes = covariates.matrix(), np.bincount(levels)
        centred = coding - np.average(coding, 0, sizes)
        in_level = sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))
        moments, gram = (matrix.T @ in_level) @ centred, (matrix.T @ matrix).toarray()
        explained = np.sum(moments * np.linalg.lstsq(gram, moments, 1e-12)[0])
        return bool(explained > (1 - _DETERMINED) * sizes @ np.square(centred).sum(axis=1))

    def determines(name: str, column: Numbers) -> bool:
        if not _is_ordered(column):
            return leaves_nothing(_coded({name: column}, len(column), len(column)))
        # A number determines the level if the levels' ranges do not overlap.
        pairs = np.unique([_as_numbers(column), levels], axis=1)
        is_function = len(np.unique(pairs[0])) == pairs.shape[1]
        return is_function and np.count_nonzero(np.diff(pairs[1])) == len(coding) - 1

    guilty = [name for name, column in adjusted.items() if determines(name, column)]
    if guilty or leaves_nothing(covariates):
        raise ValueError(
            f"{listed(guilty or list(adjusted))} in "
            + keyword("adjust_for")
            + f" determines the {'time' if is_trend else 'group'} of "
            + named
            + ", so nothing is left to compare; leave it out. A column of speakers belongs in "
            + keyword("independent")
        )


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


def _is_ordered(values: Numbers) -> bool:
    """Return whether the values are numbers or dates."""
    return values.dtype.kind in "iufM"


def _as_numbers(values: Numbers) -> Floats:
    """Return numbers or dates as floats."""
    return (values.view(np.int64) if values.dtype.kind == "M" else values).astype(float)


def _coded(given: Mapping[str, Numbers], n_documents: int, n_units: int) -> Covariates:
    """Code text as indicators, and numbers and dates as linear splines."""
    columns: list[Ints] = [np.zeros(n_documents, np.int64)]
    values: list[Floats] = [np.ones(n_documents)]
    width = 1
    for name, column in given.items():
        if _is_ordered(column):
            left, share, size = _spline(_as_numbers(column), n_units)
            columns += [width + left, width + np.minimum(left + 1, size - 1)]
            values += [1 - share, share]
        else:
            distinct, numbers = np.unique(column, return_inverse=True)
            size = len(distinct)
            columns.append(width + numbers)
            values.append(np.ones(n_documents))
        if (width := width + size) > MOST_COLUMNS + 1:
            raise ValueError(
                keyword("adjust_for")
                + f" takes {MOST_COLUMNS} categories in all, and {name!r} has {size:,}; merge "
                "some, or name it as " + keyword("independent") + " if it marks a source"
            )
    return Covariates(np.column_stack(columns), np.column_stack(values), width)


def _spline(numbers: Floats, n_units: int) -> tuple[Ints, Floats, int]:
    """Return each number's knot on the left, its share of the way to the next, and the knots."""
    # A test needs more knots than an estimate of the curve would, since what is left is a bias.
    n_knots = int(np.clip(round(n_units**0.5), 2, _MOST_KNOTS))
    knots, sizes = np.unique(numbers, return_counts=True)
    if len(knots) > n_knots:
        # A value that many share, such as zero, gets a level of its own.
        is_tied = sizes > len(numbers) / n_knots
        is_beside = np.convolve(is_tied, np.ones(3), "same") > 0
        others = np.repeat(knots[~is_tied], sizes[~is_tied])
        n_spaced = max(round(n_knots * len(others) / len(numbers)), 2)
        spaced = np.quantile(others, np.linspace(0, 1, n_spaced), method="nearest")
        knots = np.union1d(spaced, knots[is_beside])
    place = np.interp(numbers, knots, np.arange(len(knots)))
    return place.astype(np.int64), place % 1, len(knots)
