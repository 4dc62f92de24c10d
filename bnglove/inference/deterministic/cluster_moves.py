"""Moves that change the number of clusters. Local estimates propose, and the ELBO decides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr, xlogy

from bnglove.inference.clusters import Points, soft_assign
from bnglove.inference.deterministic.mixture import Mixture, Totals, cluster_costs, fit_clusters
from bnglove.inference.expected_rates import Words
from bnglove.support.arrays import Floats

_STEPS_A_TRIAL = 2
_STEPS_A_SPLIT = 6
_LONG_SHOTS = 2  # moves tried even though their estimates are losses
_TWO_MODES = 0.8  # E|x|² / E[x²], which is 0.64 for a normal and 1 for two points
_COST_OF_A_BREAK = 2.0  # nats, roughly


def seed_clusters(mixture: Mixture, n_clusters: int, rng: np.random.Generator) -> Mixture:
    """Start many clusters by greedy k-means++, and let them settle."""
    means = mixture.points.means
    lengths = np.square(means).sum(axis=1)

    def distances_from(seeds: Floats) -> Floats:
        return np.maximum(np.square(seeds).sum(axis=1)[:, None] - 2 * seeds @ means.T + lengths, 0)

    distances = [distances_from(means[rng.integers(len(means), size=1)])[0]]
    nearest = distances[0]
    while len(distances) < n_clusters and nearest.sum() > 0:
        options = distances_from(means[rng.choice(len(means), 4, p=nearest / nearest.sum())])
        distances.append(options[np.minimum(options, nearest).sum(axis=1).argmin()])
        nearest = np.minimum(nearest, distances[-1])

    shares = np.arange(len(distances))[:, None] == np.argmin(distances, axis=0)
    return mixture.with_shares(shares.astype(np.float64)).reassigned(8)


def revise_clusters(
    mixture: Mixture, words: Words, limit: int, rng: np.random.Generator
) -> Mixture:
    """Remove and merge clusters while the ELBO rises, then split some if there is room."""
    while (fewer := _first_better(mixture, words, _fewer_clusters(mixture))) is not None:
        mixture = fewer
    more = split_clusters(mixture, words, limit - len(mixture), rng)
    return mixture if more is None else more


def split_clusters(
    mixture: Mixture, words: Words, room: int, rng: np.random.Generator
) -> Mixture | None:
    """Split up to `room` clusters, or return None if no split raises the ELBO."""
    if room <= 0:
        return None
    splits = sorted(_splits(mixture, rng), key=lambda split: -split.gain)
    promising = [split for split in splits if split.gain > 0][:room]
    batches = [promising] if len(promising) > 1 else []
    batches += [[split] for split in splits[:_LONG_SHOTS]]
    return _first_better(mixture, words, (_apply_splits(mixture, batch) for batch in batches))


def _first_better(mixture: Mixture, words: Words, proposals: Iterator[Floats]) -> Mixture | None:
    def settled(start: Mixture) -> Mixture:
        # ω is refitted too: with few clusters, it has been making up for the missing ones.
        return start.reassigned(1).reweighted(words).reassigned(_STEPS_A_TRIAL)

    # The present mixture gets the same steps, or any move would win by converging further.
    to_beat = settled(mixture).bound()
    for shares in proposals:
        trial = settled(mixture.with_shares(shares))
        if trial.bound() > to_beat:
            return trial
    return None


def _fewer_clusters(mixture: Mixture) -> Iterator[Floats]:
    """Yield shares with clusters merged or removed, the most promising first."""
    if len(mixture) == 1:
        return
    merges = _merges(mixture)
    together: dict[int, int] = {}
    for gain, first, second in merges:
        if gain > 0 and not {first, second} & {*together, *together.values()}:
            together[first] = second
    if len(together) > 1:
        yield _apply_merges(mixture, together)
    for _, first, second in merges[:_LONG_SHOTS]:
        yield _apply_merges(mixture, {first: second})

    # Without a cluster, each of its words loses log(1 - share), and the cluster's cost is saved.
    losses = np.log1p(-np.minimum(mixture.shares, 1 - 1e-12)).sum(axis=1)
    gains = losses + mixture.totals.sizes + cluster_costs(mixture.clusters)
    log_shares = mixture.log_shares()
    for cluster in np.argsort(-gains, kind="stable")[:_LONG_SHOTS]:
        yield soft_assign(np.delete(log_shares, cluster, axis=0))


def _merges(mixture: Mixture) -> list[tuple[float, int, int]]:
    """Estimate the gain of merging each pair of clusters, and sort by it."""
    first, second = np.triu_indices(len(mixture), 1)
    sizes = mixture.totals.sizes
    merged = Totals(*(part[first] + part[second] for part in mixture.totals))
    gains = fit_clusters(merged)[1] - mixture.scores[first] - mixture.scores[second]
    gains += _mixing_gain(sizes[first], sizes[second])
    # A word with shares r and r' loses entropy: about 1.85 (r r')^0.7, which factorises.
    roots = mixture.shares**0.7
    gains -= 1.85 * (roots @ roots.T)[first, second]
    return [(gains[n], int(first[n]), int(second[n])) for n in np.argsort(-gains, kind="stable")]


def _mixing_gain(first: Floats, second: Floats) -> Floats:
    """Return what Σ size log π gains when two clusters of these sizes become one."""
    both = first + second
    return xlogy(both, both) - xlogy(first, first) - xlogy(second, second) + _COST_OF_A_BREAK


def _apply_merges(mixture: Mixture, together: dict[int, int]) -> Floats:
    shares = mixture.shares.copy()
    shares[list(together)] += shares[list(together.values())]
    return np.delete(shares, list(together.values()), axis=0)


class _Split(NamedTuple):
    gain: float
    cluster: int
    moved: Floats  # each word's share of the new cluster: (V,)


def _splits(mixture: Mixture, rng: np.random.Generator) -> Iterator[_Split]:
    """Divide each cluster, and fit the halves to its words alone."""
    for cluster, all_shares in enumerate(mixture.shares):
        members = np.flatnonzero(all_shares > 0.01)
        shares = all_shares[members]
        if shares.sum() < 4:
            continue
        points = Points(mixture.points.means[members], mixture.points.squares[members])
        along = _dividing_line(points.means, shares, rng)
        halves: Floats = np.array([along > 0, along <= 0], dtype=np.float64)
        for step in range(_STEPS_A_SPLIT + 1):
            totals = Totals.of(points, halves * shares)
            if totals.sizes.min() < 1:
                break
            clusters, scores = fit_clusters(totals)
            if step < _STEPS_A_SPLIT:
                halves = soft_assign(clusters.log_densities(points) + np.log(totals.sizes)[:, None])
        else:
            whole = fit_clusters(Totals.of(points, shares[None]))[1]
            mixing = _mixing_gain(totals.sizes[:1], totals.sizes[1:])
            gain = scores.sum() - (whole + mixing).item() + entr(halves).sum(axis=0) @ shares
            moved = np.zeros_like(all_shares)
            moved[members] = halves[1] * shares
            yield _Split(float(gain), cluster, moved)


def _dividing_line(means: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Return positions along the longest axis, or along a dimension that has two clear modes."""
    offsets = means - np.average(means, axis=0, weights=shares)
    along = rng.standard_normal(len(means))
    for _ in range(6):
        along = offsets @ ((shares * along) @ offsets)
        along /= np.abs(along).max() or 1

    # ω evens out the dimensions' spreads, so one with two modes need not be the longest.
    lines = np.column_stack([along, offsets])
    two_sided = (shares @ np.abs(lines)) ** 2 / (shares.sum() * (shares @ lines**2) + 1e-300)
    return lines[:, two_sided.argmax()] if two_sided.max() > _TWO_MODES else along


def _apply_splits(mixture: Mixture, splits: list[_Split]) -> Floats:
    moved = np.array([split.moved for split in splits])
    shares = mixture.shares.copy()
    shares[[split.cluster for split in splits]] -= moved
    return np.vstack([np.maximum(shares, 0), moved])
