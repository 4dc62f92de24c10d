"""`Units`: what was taken as independent, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints


@dataclass(frozen=True, eq=False)
class Partition:
    """One way to put the documents into independent units."""

    keys: Ints  # equal within a unit. They do not depend on the order of the documents
    noun: str  # in the plural
    reason: str  # a clause that follows the noun
    has_strays: bool = False  # whether many documents may be in the wrong unit
    are_runs: bool = False  # of neighbouring rows, several of which may have one source
    are_periods: bool = False
    may_split_sources: bool = False  # as topics do a speaker, whom no column names

    @cached_property
    def numbers(self) -> Ints:
        """Each document's unit, numbered from 0."""
        return np.unique(self.keys, return_inverse=True)[1]

    @property
    def firsts(self) -> Ints:
        """Each unit's first document."""
        return np.unique(self.keys, return_index=True)[1]

    @property
    def n_units(self) -> int:
        """The number of units."""
        return int(self.numbers.max(initial=-1)) + 1

    def of(self, documents: Ints) -> "Partition":
        """Return that of some documents."""
        return replace(self, keys=self.keys[documents])

    def holds(self, finer: "Partition") -> bool:
        """Return whether each unit of `finer` lies within one of these."""
        keys = np.empty(finer.n_units, self.keys.dtype)
        keys[finer.numbers] = self.keys
        return np.array_equal(keys[finer.numbers], self.keys)

    def __str__(self) -> str:
        return f"{self.n_units:,} {self.noun}, {self.reason}"


class Units(NamedTuple):
    """The units of some documents. Where partitions cross, evidence must hold under each."""

    partitions: tuple[Partition, ...]
    sources: Ints  # the keys of the documents that share one weight
    originals: Ints  # equal for a document and its copies

    def of(self, documents: Ints) -> "Units":
        """Return those of some documents."""
        partitions = tuple(each.of(documents) for each in self.partitions)
        return Units(partitions, self.sources[documents], self.originals[documents])

    def __str__(self) -> str:
        line = "; and also ".join(map(str, self.partitions))
        if not (n_copies := len(self.originals) - len(np.unique(self.originals))):
            return line
        return f"{line}; {n_copies:,} repeated document(s) counted with their originals"


def coarsest(partitions: Iterable[Partition]) -> tuple[Partition, ...]:
    """Leave out each partition that another one holds. Of equal ones, the first stays."""
    kept: list[Partition] = []
    for partition in partitions:
        if not any(each.holds(partition) for each in kept):
            kept = [*(each for each in kept if not partition.holds(each)), partition]
    return tuple(kept)
