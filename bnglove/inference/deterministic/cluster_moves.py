"""Moves that change the number of clusters. Local estimates propose, and the ELBO decides."""

from collections.abc import Iterator

import numpy as np

from bnglove.inference.deterministic.halving import Split, mixing_gain, splits_of
from bnglove.inference.deterministic.mixture import Mixture, Totals, cluster_costs, fit_clusters
from bnglove.support.arrays import Floats

_STEPS_A_TRIAL = 2
_LONG_SHOTS = 2  # moves tried even though their estimates are losses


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
    return mixture.with_shares(shares.astype(np.float64)).reassigned(8).reweighted().reassigned(3)


def revise_clusters(mixture: Mixture, limit: int, rng: np.random.Generator) -> Mixture:
    """Remove and merge clusters while the ELBO rises, then split some if there is room."""
    while (fewer := _first_better(mixture, _fewer_clusters(mixture))) is not None:
        mixture = fewer
    more = split_clusters(mixture, limit - len(mixture), rng)
    return mixture if more is None else more


def split_clusters(mixture: Mixture, room: int, rng: np.random.Generator) -> Mixture | None:
    """Split up to `room` clusters, or return None if no split raises the ELBO."""
    if room <= 0:
        return None
    splits = splits_of(mixture, rng)
    promising = [split for split in splits if split.gain > 0][:room]
    batches = [promising] if len(promising) > 1 else []
    batches += [[split] for split in splits[:_LONG_SHOTS]]
    return _first_better(mixture, (_apply_splits(mixture, batch) for batch in batches))


def _first_better(mixture: Mixture, proposals: Iterator[Floats]) -> Mixture | None:
    def settled(start: Mixture) -> Mixture:
        # ω is refitted too: with few clusters, it has been making up for the missing ones.
        return start.reassigned(1).reweighted().reassigned(_STEPS_A_TRIAL)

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
    gains = losses + mixture.tally.sizes + cluster_costs(mixture.clusters)
    for cluster in np.argsort(-gains, kind="stable")[:_LONG_SHOTS]:
        yield mixture.best_shares(without=cluster)


def _merges(mixture: Mixture) -> list[tuple[float, int, int]]:
    """Estimate the gain of merging each pair of clusters, and sort by it."""
    first, second = np.triu_indices(len(mixture), 1)
    sizes = mixture.tally.sizes
    merged = Totals(*(part[first] + part[second] for part in mixture.tally.totals(mixture.weights)))
    gains = fit_clusters(merged)[1] - mixture.scores[first] - mixture.scores[second]
    gains += mixing_gain(sizes[first], sizes[second])
    # A word with shares r and r' loses entropy: about 1.85 (r r')^0.7, which factorises.
    roots = mixture.shares**0.7
    gains -= 1.85 * (roots @ roots.T)[first, second]
    return [(gains[n], int(first[n]), int(second[n])) for n in np.argsort(-gains, kind="stable")]


def _apply_merges(mixture: Mixture, together: dict[int, int]) -> Floats:
    shares = mixture.shares.copy()
    shares[list(together)] += shares[list(together.values())]
    return np.delete(shares, list(together.values()), axis=0)


def _apply_splits(mixture: Mixture, splits: list[Split]) -> Floats:
    shares = np.pad(mixture.shares, [(0, len(splits)), (0, 0)])
    for new, split in enumerate(splits, len(mixture)):
        shares[split.cluster, split.words] -= split.shares
        shares[new, split.words] = split.shares
    return shares
