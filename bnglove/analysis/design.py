"""What is compared: each document's group or time, its unit, and its covariates."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.messages import keyword, option
from bnglove.analysis import checks
from bnglove.analysis.columns import (
    Covariates,
    as_numbers,
    coded,
    column_of,
    is_known,
    is_ordered,
    not_ordered,
    plain_values,
)
from bnglove.corpus.documents import Corpus
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.columns import UnitColumns
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.partitions import Partition, Units
from bnglove.corpus.units.search import units_of_a_question
from bnglove.corpus.units.tokens import Tokens

MOST_BLOCKS = 64  # units are merged into this many; the test's cost grows with the cube
_MOST_TIMES = 256  # more distinct times than this are merged into runs
_N_COSINES = 4  # the later terms of the Cramér-von Mises kernel hold under 1% of its square


class Blocking(NamedTuple):
    """One partition as the test uses it. A *block* is one or more whole units."""

    units: Ints
    blocks: Ints
    n_blocks: int
    is_in_order: bool  # whether the documents of each unit stand together

    @classmethod
    def of(cls, partition: Partition, levels: Ints, is_trend: bool) -> "Blocking":
        """Deal the units into blocks level by level, so that even a small group is spread out."""
        units, unit_levels = partition.numbers, levels[partition.firsts]
        if not is_trend:  # by each group's first unit, so that the groups' names do not matter
            unit_levels = np.unique(levels, return_index=True)[1][unit_levels]
        turns = np.argsort(np.argsort(unit_levels, kind="stable"))
        is_in_order = bool((np.diff(units) >= 0).all())
        return cls(units, turns[units] % MOST_BLOCKS, min(len(turns), MOST_BLOCKS), is_in_order)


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
    values = column_of(corpus, given, argument, n_documents)
    adjusted = {
        name: column_of(corpus, column, "adjust_for", n_documents)
        for name, column in adjust_for.items()
    }
    columns.check_length(n_documents)
    if is_trend and not is_ordered(values):
        raise not_ordered(values, named)

    has_values = np.all([is_known(each) for each in (values, *adjusted.values())], axis=0)
    if not has_values.any():
        raise ValueError("no document has a value for " + named + " and every covariate")
    kept = np.flatnonzero(has_values & (lengths > 0))
    n_missing, n_usable = int((~has_values).sum()), len(kept)

    if is_trend:
        checks.check_times(values[kept], named)
    else:
        checks.check_groups(values[kept], named)
        alone = Partition(hashes[kept], "documents", "not counting copies")
        kept = kept[checks.in_large_groups(values[kept], alone, was_found=False)]
    code = _times if is_trend else _groups
    labels = Labels(code(values[kept]).levels, is_trend)
    units = units_of_a_question(stream, tokens, kept, labels, columns, threads)
    for number in range(len(units.partitions)):
        if is_trend:
            checks.check_units_of_trend(units.partitions[number])
        else:
            is_large = checks.in_large_groups(
                values[kept], units.partitions[number], not columns.are_named
            )
            kept, units = kept[is_large], units.of(np.flatnonzero(is_large))

    # Ordered by their content, so that the result does not depend on the order of the documents.
    ties = [np.unique(each[kept], return_inverse=True)[1] for each in (values, *adjusted.values())]
    order = np.lexsort((*ties, hashes[kept], units.sources))
    kept, units = kept[order], units.of(order)
    sources = np.unique(units.sources, return_inverse=True)[1]
    distinct, first_values, levels, coding = code(values[kept])
    times = as_numbers(distinct[first_values[:-1]]) if is_trend else np.empty(0)
    adjusted = {name: column[kept] for name, column in adjusted.items()}
    covariates = coded(adjusted, len(kept), int(sources[-1]) + 1)
    checks.check_identified(adjusted, covariates, levels, coding, is_trend, named)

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


class _Coded(NamedTuple):
    """The fields of `Design` that follow from the groups or the times."""

    values: Numbers
    first_values: Ints
    levels: Ints
    coding: Floats


def _groups(values: Numbers) -> _Coded:
    """Code the groups as the corners of a regular simplex with edges of length 1."""
    distinct, levels = np.unique(values, return_inverse=True)
    coding = np.ascontiguousarray(helmert(len(distinct)).T / np.sqrt(2))
    return _Coded(distinct, np.arange(len(distinct) + 1), levels, coding)


def _times(values: Numbers) -> _Coded:
    """Code a time of rank τ as cos(kπτ) / k, the eigenfunctions of the Cramér-von Mises test."""
    distinct, levels = np.unique(values, return_inverse=True)
    runs = np.unique(Labels(levels, True).periods(_MOST_TIMES), return_inverse=True)[1]
    firsts = np.full(runs.max() + 2, len(distinct))
    np.minimum.at(firsts, runs, levels)
    sizes = np.bincount(runs)
    ranks = (np.cumsum(sizes) - sizes / 2) / len(values)
    orders = np.arange(1, min(_N_COSINES, len(sizes) - 1) + 1)
    return _Coded(distinct, firsts, runs, np.cos(np.pi * np.outer(ranks, orders)) / orders)
