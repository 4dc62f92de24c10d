"""Seeds, merges and splits clusters. Local estimates propose a move, and the ELBO decides."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, xlogy

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import ordered_map, row_products
from bnglove.vi.mixture.factors import Clusters, SufficientStatistics, fit_clusters, fit_spreads
from bnglove.vi.mixture.prior import Mixture

_CANDIDATES_A_SEED = 4  # of which greedy k-means++ keeps the best
_SEEDING_UPDATES = 8, 3  # before and after ω is refitted
_TRIAL_UPDATES = 1, 2  # the same, before a proposal is judged
_ALWAYS_TRIED = 2  # the best moves of each kind, even if their estimates are losses
_PAIRS_A_TASK = 2**14
_LEAST_PROGRESS = 0.02  # of the clusters; a pass that removes fewer is the last

# Merging two clusters costs a word the entropy of its responsibilities r and r'. That is about
# 1.85 (r r')^0.7, which factorises, so one matrix product gives it for all pairs of clusters.
_ENTROPY_SCALE, _ENTROPY_POWER = 1.85, 0.7

_SPLITTING_STEPS = 6  # of power iteration for the longest axis, and then of EM for the two halves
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


def seed_clusters(mixture: Mixture, n_clusters: int, rng: np.random.Generator) -> Mixture:
    """Start many clusters by greedy k-means++: in few dimensions, splitting alone misses some."""
    means = mixture.moments.means.astype(mixture.responsibilities.dtype, copy=False)
    lengths = np.square(means).sum(axis=1)

    def distances_from(seeds: Floats) -> Floats:
        return np.maximum(np.square(seeds).sum(axis=1)[:, None] - 2 * seeds @ means.T + lengths, 0)

    nearest = distances_from(means[rng.integers(len(means), size=1)])[0].astype(np.float64)
    labels, n_seeds = np.zeros(len(means), np.int64), 1
    while n_seeds < n_clusters and nearest.sum() > 0:
        candidates = rng.choice(len(means), _CANDIDATES_A_SEED, p=nearest / nearest.sum())
        options = distances_from(means[candidates])
        distances = options[np.minimum(options, nearest).sum(axis=1).argmin()]
        labels[distances < nearest] = n_seeds
        nearest, n_seeds = np.minimum(nearest, distances), n_seeds + 1

    is_nearest = np.arange(n_seeds)[:, None] == labels
    return _settled(mixture.with_responsibilities(is_nearest), *_SEEDING_UPDATES)


def revise_clusters(mixture: Mixture, limit: int, rng: np.random.Generator) -> Mixture:
    """Remove and merge clusters while the ELBO rises, then split some if there is room."""
    while (fewer := _first_better(mixture, _fewer_clusters(mixture))) is not None:
        is_slow = fewer.n_clusters > (1 - _LEAST_PROGRESS) * mixture.n_clusters
        mixture = fewer
        if is_slow:
            break
    return split_clusters(mixture, limit - mixture.n_clusters, rng) or mixture


def split_clusters(mixture: Mixture, room: int, rng: np.random.Generator) -> Mixture | None:
    """Split up to `room` clusters, or return None if no split raises the ELBO."""
    if room <= 0:
        return None
    splits = splits_of(mixture, rng)
    promising = [split for split in splits if split.gain > 0][:room]
    batches = [promising] if len(promising) > 1 else []
    batches += [[split] for split in splits[:_ALWAYS_TRIED]]
    return _first_better(mixture, (_apply_splits(mixture, batch) for batch in batches))


def _settled(mixture: Mixture, n_before: int, n_after: int) -> Mixture:
    # ω is refitted too: with few clusters, it has been making up for the missing ones.
    return mixture.reassigned(n_before).reweighted().reassigned(n_after)


def _first_better(mixture: Mixture, proposals: Iterator[Floats]) -> Mixture | None:
    # The present mixture gets the same updates, or any move would win by converging further.
    to_beat = _settled(mixture, *_TRIAL_UPDATES).bound
    for responsibilities in proposals:
        trial = _settled(mixture.with_responsibilities(responsibilities), *_TRIAL_UPDATES)
        if trial.bound > to_beat:
            return trial
    return None


def _fewer_clusters(mixture: Mixture) -> Iterator[Floats]:
    """Yield responsibilities with clusters merged or removed, the most promising first."""
    if mixture.n_clusters == 1:
        return
    merges = _merges(mixture)
    together: dict[int, int] = {}
    used: set[int] = set()
    for gain, first, second in merges:
        if gain > 0 and not {first, second} & used:
            together[first] = second
            used |= {first, second}
    if len(together) > 1:
        yield _apply_merges(mixture, together)
    for _, first, second in merges[:_ALWAYS_TRIED]:
        yield _apply_merges(mixture, {first: second})

    # Without a cluster, each of its words loses log(1 - r), and its divergence is saved.
    losses = np.log(np.maximum(1 - mixture.responsibilities, 1e-12)).sum(axis=1)
    divergences = mixture.clusters.divergences(mixture.hyperparameters)
    gains = losses + mixture.statistics.sizes + divergences
    for cluster in np.argsort(-gains, kind="stable")[:_ALWAYS_TRIED]:
        yield mixture.best_responsibilities(mixture.words, without=cluster)


def _merges(mixture: Mixture) -> list[tuple[float, int, int]]:
    """Estimate the gain of merging each pair of clusters. Return the best, and all that gain."""
    (sizes, sums, squares), bounds = (
        mixture.statistics.scaled(mixture.weights),
        mixture.cluster_bounds,
    )
    products, powers = sums @ sums.T, mixture.responsibilities**_ENTROPY_POWER
    overlaps, pairs = powers @ powers.T, np.array(np.triu_indices(mixture.n_clusters, 1), np.int32)

    def gains_of(at: slice) -> Floats:
        a, b = pairs[:, at]
        merged = sizes[a] + sizes[b]
        lengths = (products[a, a] + 2 * products[a, b] + products[b, b]) / np.square(merged)
        statistics = merged, lengths, squares[a] + squares[b]
        gains = fit_spreads(sums.shape[1], *statistics, mixture.hyperparameters)[-1]
        gains += _merging_gain(sizes[a], sizes[b]) - bounds[a] - bounds[b]
        return gains - _ENTROPY_SCALE * overlaps[a, b]

    blocks = (slice(n, n + _PAIRS_A_TASK) for n in range(0, pairs.shape[1], _PAIRS_A_TASK))
    threads = mixture.threads if pairs.shape[1] > _PAIRS_A_TASK else 1
    gains = np.concatenate([*ordered_map(gains_of, blocks, threads)])
    n_kept = min(len(gains), max(_ALWAYS_TRIED, int(np.count_nonzero(gains > 0))))
    kept = np.sort(np.argpartition(-gains, n_kept - 1)[:n_kept])
    kept = kept[np.argsort(-gains[kept], kind="stable")]
    return list(zip(gains[kept].tolist(), *pairs[:, kept].tolist(), strict=True))


def _apply_merges(mixture: Mixture, together: dict[int, int]) -> Floats:
    responsibilities = mixture.responsibilities.copy()
    responsibilities[list(together)] += responsibilities[list(together.values())]
    return np.delete(responsibilities, list(together.values()), axis=0)


def _apply_splits(mixture: Mixture, splits: list[Split]) -> Floats:
    responsibilities = np.pad(mixture.responsibilities, [(0, len(splits)), (0, 0)])
    for new, split in enumerate(splits, mixture.n_clusters):
        responsibilities[split.cluster, split.words] -= split.responsibilities
        responsibilities[new, split.words] = split.responsibilities
    return responsibilities


def _merging_gain(first: Floats, second: Floats) -> Floats:
    """Return what Σ size log π gains when two clusters of these sizes become one."""
    both = first + second
    return xlogy(both, both) - xlogy(first, first) - xlogy(second, second) + _COST_OF_A_BREAK


class _ClusterMembers:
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
    members = _ClusterMembers(mixture)
    if len(members.clusters) == 0:
        return []
    whole = members.statistics(np.ones(len(members.words)))
    moved: Floats = (_positions_on_axes(members, whole, rng) <= 0).astype(np.float64)

    fitted = functools.partial(fit_clusters, hyperparameters=mixture.hyperparameters)
    has_two = np.ones(len(members.clusters), bool)
    for step in range(_SPLITTING_STEPS + 1):
        sizes = np.add.reduceat(members.responsibilities * moved, members.starts[:-1])
        has_two &= np.minimum(sizes, whole.sizes - sizes) >= 1
        moved[~has_two[members.owners]] = 0.5
        new = members.statistics(moved)
        old = SufficientStatistics(*map(np.subtract, whole, new))
        (new_halves, new_bounds), (old_halves, old_bounds) = map(fitted, (new, old))
        if step < _SPLITTING_STEPS:
            moved = _probability_of_first(members, new_halves, old_halves, new.sizes / old.sizes)

    gains = new_bounds + old_bounds - fitted(whole)[1] - _merging_gain(new.sizes, old.sizes)
    gains += members.summed(entr(moved) + entr(1 - moved))
    words = np.split(members.words, members.starts[1:-1])
    responsibilities = np.split(members.responsibilities * moved, members.starts[1:-1])
    return [
        Split(float(gains[n]), int(members.clusters[n]), words[n], responsibilities[n])
        for n in np.argsort(-gains, kind="stable")
        if has_two[n]
    ]


def _probability_of_first(
    members: _ClusterMembers, first: Clusters, second: Clusters, odds: Floats
) -> Floats:
    differences = map(np.subtract, first.coefficients(), second.coefficients())
    constant, linear, quadratic = (part[members.owners] for part in differences)
    logits = constant + row_products(members.means, linear) - quadratic * members.squares
    return expit(logits + np.log(odds)[members.owners])


def _positions_on_axes(
    members: _ClusterMembers, whole: SufficientStatistics, rng: np.random.Generator
) -> Floats:
    """Return positions along the longest axis, or along a dimension that has two clear modes."""
    offsets = members.means - (whole.sums / whole.sizes[:, None])[members.owners]
    along: Floats = rng.standard_normal(len(offsets))
    for _ in range(_SPLITTING_STEPS):
        axes = members.summed(offsets, along)
        axes /= np.abs(axes).max(axis=1, keepdims=True) + _TINY
        along = row_products(offsets, axes[members.owners])

    # ω evens out the dimensions' spreads, so one with two modes need not be the longest.
    lines = np.column_stack([along, offsets])
    spreads = whole.sizes[:, None] * members.summed(np.square(lines))
    bimodality = np.square(members.summed(np.abs(lines))) / (spreads + _TINY)
    chosen = np.where(bimodality.max(axis=1) > _TWO_MODES, bimodality.argmax(axis=1), 0)
    return lines[np.arange(len(lines)), chosen[members.owners]]
