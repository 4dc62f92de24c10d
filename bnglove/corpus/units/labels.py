"""The groups or the times of a question, and whether related documents share them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Ints

_DEVIATIONS = 3  # beyond chance. Taking units that were not needed costs only a little power
_PARTS_OF_TIME = 4


class Agreement(NamedTuple):
    """How far pairs of documents share a label: 0 by chance, and 1 if they always do."""

    value: float
    error: float  # its standard deviation, if the labels were dealt at random

    @property
    def is_beyond_chance(self) -> bool:
        """Whether the documents of a pair cannot be taken as independent."""
        return self.value > _DEVIATIONS * self.error


@dataclass(frozen=True)
class Labels:
    """Each document's level, which is its group or the rank of its time."""

    levels: Ints
    are_times: bool

    def of(self, documents: Ints) -> "Labels":
        """Return those of some documents."""
        return Labels(self.levels[documents], self.are_times)

    @cached_property
    def classes(self) -> Ints:
        """Each document's group, or its quarter of the time."""
        return self.periods(_PARTS_OF_TIME) if self.are_times else self.levels

    def periods(self, most: int) -> Ints:
        """Merge the levels into at most so many runs, of about equal numbers of documents."""
        if len(self._shares) <= most:
            return self.levels
        return (self._ranks * most).astype(np.int64)[self.levels]

    def of_pairs(self, first: Ints, second: Ints, weights: Floats | None = None) -> Agreement:
        """Return the agreement of some pairs of documents. Each pair is listed once."""
        weights = np.ones(len(first)) if weights is None else weights.astype(float)
        total = np.sum(weights * self._likeness[self.levels[first], self.levels[second]])
        return self._agreement(total, weights.sum(), np.square(weights).sum())

    def within(self, sets: Ints) -> Agreement:
        """Return the agreement of the documents that share a set. Each document weighs the same."""
        sizes = np.bincount(sets)
        weights = (sizes > 1) / np.maximum(sizes - 1, 1)  # of each of a set's pairs
        shape = len(sizes), len(self._shares)
        table = sparse.csr_array((np.sqrt(weights)[sets], (sets, self.levels)), shape=shape)
        total = np.sum((table.T @ table).toarray() * self._likeness)
        total -= np.sum(weights[sets] * np.diag(self._likeness)[self.levels])
        n_pairs = sizes * (sizes - 1) / 2
        return self._agreement(total / 2, np.sum(n_pairs * weights), np.sum(n_pairs * weights**2))

    def _agreement(self, total: float, weight: float, square: float) -> Agreement:
        if not weight:
            return Agreement(0, np.inf)
        variance = np.sum(np.outer(self._shares, self._shares) * np.square(self._likeness))
        return Agreement(total / weight, np.sqrt(variance * square) / weight)

    @cached_property
    def _shares(self) -> Floats:
        return np.bincount(self.levels) / len(self.levels)

    @cached_property
    def _ranks(self) -> Floats:
        return np.cumsum(self._shares) - self._shares / 2

    @cached_property
    def _likeness(self) -> Floats:
        """The product of two levels' centred codes, which is 1 on average for a level itself."""
        codes = self._ranks[:, None] if self.are_times else np.eye(len(self._shares))
        centred = codes - np.average(codes, 0, self._shares)
        products = np.einsum("ak,bk->ab", centred, centred)
        return products / (np.sum(self._shares * np.diag(products)) or 1)
