"""Divides every cluster in two, and estimates what each division would gain."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, xlogy

from bnglove.inference.clusters import Clusters
from bnglove.inference.deterministic.mixture import Mixture, Totals, fit_clusters
from bnglove.support.arrays import Floats, Ints

_STEPS = 6
_LEAST_SHARE = 0.01  # of a member
_FEWEST_WORDS = 4
_TWO_MODES = 0.8  # E|x|² / E[x²], which is 0.64 for a normal and 1 for two points
_COST_OF_A_BREAK = 2.0  # nats, roughly


class Split(NamedTuple):
    """A new cluster, taken out of an old one."""

    gain: float
    cluster: int
    words: Ints
    shares: Floats  # theirs of the new cluster


def mixing_gain(first: Floats, second: Floats) -> Floats:
    """Return what Σ size log π gains when two clusters of these sizes become one."""
    both = first + second
    return xlogy(both, both) - xlogy(first, first) - xlogy(second, second) + _COST_OF_A_BREAK


class _Members:
    """The members of the clusters that are large enough, in one list. A word may be in several."""

    def __init__(self, mixture: Mixture) -> None:
        is_member = mixture.shares > _LEAST_SHARE
        sizes = mixture.shares.sum(axis=1, where=is_member)
        self.clusters = np.flatnonzero(sizes >= _FEWEST_WORDS)
        self.owners, self.words = np.nonzero(is_member[self.clusters])
        self.starts = np.searchsorted(self.owners, np.arange(len(self.clusters) + 1))
        self.shares = mixture.shares[self.clusters[self.owners], self.words]
        self.means, self.squares = (part[self.words] for part in mixture.points)

    def summed(self, values: Floats, factors: Floats | float = 1.0) -> Floats:
        """Return each cluster's sum of share × factor × value."""
        cells = self.shares * factors, np.arange(len(self.words)), self.starts
        return sparse.csr_array(cells, shape=(len(self.clusters), len(self.words))) @ values

    def totals(self, factors: Floats) -> Totals:
        sizes, squares = np.add.reduceat(
            [self.shares * factors, self.shares * factors * self.squares], self.starts[:-1], axis=1
        )
        return Totals(sizes, self.summed(self.means, factors), squares)

    def along(self, points: Floats, directions: Floats) -> Floats:
        """Return the product of each member's point with its own cluster's direction."""
        return np.einsum("id,id->i", points, directions[self.owners])


def splits_of(mixture: Mixture, rng: np.random.Generator) -> list[Split]:
    """Fit two halves to each cluster's words alone. The best splits come first."""
    members = _Members(mixture)
    if len(members.clusters) == 0:
        return []
    whole = members.totals(np.ones(len(members.words)))
    moved: Floats = (_dividing_lines(members, whole, rng) <= 0).astype(np.float64)

    has_two = np.ones(len(members.clusters), bool)
    for step in range(_STEPS + 1):
        sizes = np.add.reduceat(members.shares * moved, members.starts[:-1])
        has_two &= np.minimum(sizes, whole.sizes - sizes) >= 1
        moved[~has_two[members.owners]] = 0.5
        new = members.totals(moved)
        old = Totals(*map(np.subtract, whole, new))
        (new_halves, new_scores), (old_halves, old_scores) = map(fit_clusters, (new, old))
        if step < _STEPS:
            moved = _shares_of_first(members, new_halves, old_halves, new.sizes / old.sizes)

    gains = new_scores + old_scores - fit_clusters(whole)[1] - mixing_gain(new.sizes, old.sizes)
    gains += members.summed(entr(moved) + entr(1 - moved))
    words, shares = (
        np.split(part, members.starts[1:-1]) for part in (members.words, members.shares * moved)
    )
    return [
        Split(float(gains[n]), int(members.clusters[n]), words[n], shares[n])
        for n in np.argsort(-gains, kind="stable")
        if has_two[n]
    ]


def _shares_of_first(members: _Members, first: Clusters, second: Clusters, odds: Floats) -> Floats:
    levels, slopes, curvatures = map(np.subtract, first.coefficients(), second.coefficients())
    logits = (levels + np.log(odds))[members.owners] + members.along(members.means, slopes)
    return expit(logits - curvatures[members.owners] * members.squares)


def _dividing_lines(members: _Members, whole: Totals, rng: np.random.Generator) -> Floats:
    """Return positions along the longest axis, or along a dimension that has two clear modes."""
    offsets = members.means - (whole.sums / whole.sizes[:, None])[members.owners]
    along: Floats = rng.standard_normal(len(offsets))
    for _ in range(_STEPS):
        axes = members.summed(offsets, along)
        along = members.along(offsets, axes / (np.abs(axes).max(axis=1, keepdims=True) + 1e-300))

    # ω evens out the dimensions' spreads, so one with two modes need not be the longest.
    lines = np.column_stack([along, offsets])
    spreads = whole.sizes[:, None] * members.summed(np.square(lines))
    two_sided = np.square(members.summed(np.abs(lines))) / (spreads + 1e-300)
    chosen = np.where(two_sided.max(axis=1) > _TWO_MODES, two_sided.argmax(axis=1), 0)
    return lines[np.arange(len(lines)), chosen[members.owners]]
