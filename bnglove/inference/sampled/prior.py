"""The prior on the words, fitted from sums over chunks so that no V × K array is kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnglove.inference.clusters import Clusters, Points, soft_assign
from bnglove.inference.deterministic.mixture import Tally, better_weights, entropy_of, fit_clusters
from bnglove.inference.deterministic.sticks import cluster_stick
from bnglove.inference.sampled.cloud import Cloud, summed
from bnglove.support.arrays import Floats

_REFITS = 3


class SweepTally(NamedTuple):
    """The fields of a `Tally`, and the entropy of the shares behind it."""

    sizes: Floats
    sums: Floats
    squares: Floats
    entropy: Floats

    @classmethod
    def of(cls, shares: Floats, means: Floats, squares: Floats) -> "SweepTally":
        """Sum over some words, given their shares (K, n), E[u] and E[u²]."""
        entropy = np.asarray(entropy_of(shares))
        return cls(shares.sum(axis=1), shares @ means, shares @ squares, entropy)


@dataclass(frozen=True)
class SweepPrior:
    """ω, the clusters and E[log π]."""

    weights: Floats
    clusters: Clusters
    log_weights: Floats

    @classmethod
    def fit(cls, swept: SweepTally, weights: Floats) -> tuple["SweepPrior", float]:
        """Fit to a tally, starting from some ω. Also return the prior's share of the ELBO."""
        tally = Tally(swept.sizes, swept.sums, swept.squares)
        tally = tally.rows(tally.worth_keeping())
        for _ in range(_REFITS):
            weights = better_weights(weights, tally)
        clusters, scores = fit_clusters(tally.totals(weights))

        stick = cluster_stick(tally.sizes)
        jacobian = -0.5 * tally.sizes.sum() * np.log(weights).sum()
        bound = scores.sum() + stick.bound + swept.entropy + jacobian
        return cls(weights, clusters, stick.log_weights), float(bound)

    @classmethod
    def single(cls, cloud: Cloud, threads: int) -> "SweepPrior":
        """Fit one cluster."""

        def work(at: slice) -> SweepTally:
            means = cloud.means[at]
            shares = np.ones((1, len(means)), means.dtype)
            return SweepTally.of(shares, means, np.square(means) + cloud.variances[at])

        tally = SweepTally(*summed(work, len(cloud.means), threads))
        return cls.fit(tally, tally.squares[0] / tally.squares.sum())[0]

    def __len__(self) -> int:
        return len(self.log_weights)

    @cached_property
    def centres(self) -> Floats:
        """The clusters' centres in terms of u."""
        return self.clusters.centres * np.sqrt(self.weights)

    def shares(self, means: Floats, squares: Floats) -> Floats:
        """Return the shares (K, n) of words with this E[u] and E[u²], in their precision."""
        inverses = (1 / self.weights).astype(means.dtype)
        points = Points(means * np.sqrt(inverses), squares @ inverses)
        clusters = Clusters(*(part.astype(means.dtype) for part in self.clusters))
        logs = clusters.log_densities(points)
        logs += self.log_weights.astype(means.dtype)[:, None]
        return soft_assign(logs)

    def pulls(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the precisions (n, D) of each word's prior under its shares."""
        weighed = shares.T * self.clusters.precisions.astype(shares.dtype)
        pulls = weighed.sum(axis=1, keepdims=True)
        anchors = (weighed / pulls) @ self.centres.astype(shares.dtype)
        return anchors, pulls / self.weights.astype(shares.dtype)

    def tally(self, cloud: Cloud, threads: int) -> SweepTally:
        """Share out all the words."""

        def work(at: slice) -> SweepTally:
            means = cloud.means[at]
            squares = np.square(means) + cloud.variances[at]
            return SweepTally.of(self.shares(means, squares), means, squares)

        return SweepTally(*summed(work, len(cloud.means), threads))
