"""Divides every cluster in two, and estimates what each division would gain."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, xlogy

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.chunks import row_products
from bnglove.vi.prior.clusters import Clusters, SufficientStatistics, fit_clusters
from bnglove.vi.prior.mixture import Mixture

_STEPS = 6  # of power iteration for the longest axis, and then of EM for the two halves
_LEAST_RESPONSIBILITY = 0.01  # for a word to count as a member
_FEWEST_WORDS = 4  # in a cluster that may be split
_TWO_MODES = 0.8  # E|x|² / E[x²], which is 0.64 for a normal and 1 for two points
_COST_OF_A_BREAK = 2.0  # nats, roughly, for one more piece of the stick
_TINY = 1e-300


class Split(NamedTuple):
    """A new cluster, taken out of an old one."""

    gain: float
    cluster: int
    words: Ints
    responsibilities: Floats  # of the new cluster, for those words


def merging_gain(first: Floats, second: Floats) -> Floats:
    """Return what Σ size log π gains when two clusters of these sizes become one."""
    both = first + second
    return xlogy(both, both) - xlogy(first, first) - xlogy(second, second) + _COST_OF_A_BREAK


class _Members:
    """The members of the clusters that are large enough, in one list. A word may be in several."""

    def __init__(self, mixture: Mixture) -> None:
        is_member = mixture.responsibilities > _LEAST_RESPONSIBILITY
        sizes = mixture.responsibilities.sum(axis=1, where=is_member)
        self.clusters = np.flatnonzero(sizes >= _FEWEST_WORDS)
        self.owners, self.words = np.nonzero(is_member[self.clusters])
        self.starts = np.searchsorted(self.owners, np.arange(len(self.clusters) + 1))
        self.responsibilities = mixture.responsibilities[self.clusters[self.owners], self.words]
        self.means, self.squares = (part[self.words] for part in mixture.moments)

    def summed(self, values: Floats, factors: Floats | float = 1.0) -> Floats:
        """Return each cluster's sum of responsibility × factor × value."""
        cells = self.responsibilities * factors, np.arange(len(self.words)), self.starts
        return sparse.csr_array(cells, shape=(len(self.clusters), len(self.words))) @ values

    def statistics(self, factors: Floats) -> SufficientStatistics:
        weights = self.responsibilities * factors
        sizes, squares = np.add.reduceat([weights, weights * self.squares], self.starts[:-1], 1)
        return SufficientStatistics(sizes, self.summed(self.means, factors), squares)


def splits_of(mixture: Mixture, rng: np.random.Generator) -> list[Split]:
    """Fit two halves to each cluster's words alone. The best splits come first."""
    members = _Members(mixture)
    if len(members.clusters) == 0:
        return []
    whole = members.statistics(np.ones(len(members.words)))
    moved: Floats = (_positions_on_axes(members, whole, rng) <= 0).astype(np.float64)

    fitted = functools.partial(fit_clusters, hyperparameters=mixture.hyperparameters)
    has_two = np.ones(len(members.clusters), bool)
    for step in range(_STEPS + 1):
        sizes = np.add.reduceat(members.responsibilities * moved, members.starts[:-1])
        has_two &= np.minimum(sizes, whole.sizes - sizes) >= 1
        moved[~has_two[members.owners]] = 0.5
        new = members.statistics(moved)
        old = SufficientStatistics(*map(np.subtract, whole, new))
        (new_halves, new_bounds), (old_halves, old_bounds) = map(fitted, (new, old))
        if step < _STEPS:
            moved = _probability_of_first(members, new_halves, old_halves, new.sizes / old.sizes)

    gains = new_bounds + old_bounds - fitted(whole)[1] - merging_gain(new.sizes, old.sizes)
    gains += members.summed(entr(moved) + entr(1 - moved))
    words = np.split(members.words, members.starts[1:-1])
    responsibilities = np.split(members.responsibilities * moved, members.starts[1:-1])
    return [
        Split(float(gains[n]), int(members.clusters[n]), words[n], responsibilities[n])
        for n in np.argsort(-gains, kind="stable")
        if has_two[n]
    ]


def _probability_of_first(
    members: _Members, first: Clusters, second: Clusters, odds: Floats
) -> Floats:
    differences = map(np.subtract, first.coefficients(), second.coefficients())
    constant, linear, quadratic = (part[members.owners] for part in differences)
    logits = constant + row_products(members.means, linear) - quadratic * members.squares
    return expit(logits + np.log(odds)[members.owners])


def _positions_on_axes(
    members: _Members, whole: SufficientStatistics, rng: np.random.Generator
) -> Floats:
    """Return positions along the longest axis, or along a dimension that has two clear modes."""
    offsets = members.means - (whole.sums / whole.sizes[:, None])[members.owners]
    along: Floats = rng.standard_normal(len(offsets))
    for _ in range(_STEPS):
        axes = members.summed(offsets, along)
        axes /= np.abs(axes).max(axis=1, keepdims=True) + _TINY
        along = row_products(offsets, axes[members.owners])

    # ω evens out the dimensions' spreads, so one with two modes need not be the longest.
    lines = np.column_stack([along, offsets])
    spreads = whole.sizes[:, None] * members.summed(np.square(lines))
    bimodality = np.square(members.summed(np.abs(lines))) / (spreads + _TINY)
    chosen = np.where(bimodality.max(axis=1) > _TWO_MODES, bimodality.argmax(axis=1), 0)
    return lines[np.arange(len(lines)), chosen[members.owners]]
