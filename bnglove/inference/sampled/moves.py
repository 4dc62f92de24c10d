"""Changes between rounds of sweeps: the axes, the dimensions and the clusters."""

import numpy as np

from bnglove.inference.deterministic.cluster_moves import revise_clusters, seed_clusters
from bnglove.inference.deterministic.mixture import Mixture
from bnglove.inference.expected_rates import Words
from bnglove.inference.sampled.cloud import Cloud, by_chunks, summed
from bnglove.inference.sampled.prior import SweepPrior
from bnglove.inference.sampled.sweep import Problem
from bnglove.support.arrays import Floats, Ints

_SAMPLED_WORDS = 4000


def on_principal_axes(problem: Problem, cloud: Cloud) -> Cloud:
    """Centre and turn the words, weighted as partners. The rates hardly change."""
    centre = problem.chances @ cloud.means

    def scatter(at: slice) -> tuple[Floats]:
        centred = cloud.means[at] - centre
        return ((problem.chances[at] * centred.T) @ centred,)

    axes = np.linalg.eigh(summed(scatter, problem.n_words, problem.threads)[0])[1]
    axes = axes[:, ::-1].astype(problem.dtype)
    turned = Cloud._make([*map(np.empty_like, cloud[:4]), cloud.paces, cloud.rises])

    def turn(at: slice) -> None:
        turned.means[at] = (cloud.means[at] - centre) @ axes
        turned.variances[at] = cloud.variances[at] @ np.square(axes)
        turned.offsets[at] = cloud.offsets[at] + cloud.means[at] @ centre - 0.5 * centre @ centre
        turned.velocities[at] = cloud.velocities[at] @ axes

    list(by_chunks(turn, problem.n_words, problem.threads))
    return turned


def with_dimensions(
    problem: Problem, cloud: Cloud, prior: SweepPrior, kept: Ints
) -> tuple[Cloud, SweepPrior]:
    """Keep some dimensions. The intercepts take over what the others gave to all of a row."""
    means, variances = (np.delete(part, kept, axis=1) for part in cloud[:2])
    centre, squares = problem.chances @ means, np.square(means) + variances
    shared = (means - centre / 2) @ centre + 0.5 * squares @ (problem.chances @ squares)
    means, variances, velocities = (
        part.take(kept, axis=1) for part in (cloud.means, cloud.variances, cloud.velocities)
    )
    smaller = Cloud(means, variances, cloud.offsets + shared, velocities, cloud.paces, cloud.rises)

    clusters = prior.clusters._replace(centres=prior.clusters.centres[:, kept])
    tally = SweepPrior(prior.weights[kept], clusters, prior.log_weights).tally(
        smaller, problem.threads
    )
    return smaller, SweepPrior.fit(tally, prior.weights[kept] / prior.weights[kept].sum())[0]


def with_revised_clusters(
    problem: Problem, cloud: Cloud, prior: SweepPrior, limit: int, rng: np.random.Generator
) -> SweepPrior:
    """Seed, merge and split clusters on a sample of the words. The ELBO of all of them decides."""
    by_frequency = np.argsort(-problem.margins, kind="stable")
    frequent, others = np.split(by_frequency, [_SAMPLED_WORDS // 2])
    sample = np.r_[frequent, others[:: 1 + 2 * len(others) // _SAMPLED_WORDS]]
    means, variances = (part[sample].astype(np.float64) for part in cloud[:2])
    words = Words(means, variances, np.empty(0), np.empty(0))

    shares = prior.shares(means, np.square(means) + variances)
    mixture = Mixture.fit(words, prior.weights, shares, problem.threads)
    if len(prior) == 1 < (n_seeds := min(limit, len(sample) // 3)):
        mixture = seed_clusters(mixture, n_seeds, rng)
    mixture = revise_clusters(mixture, limit, rng)
    proposed = SweepPrior(mixture.weights, mixture.clusters, mixture.stick.log_weights)

    def settled(candidate: SweepPrior) -> tuple[SweepPrior, float]:
        for _ in range(3):
            tally = candidate.tally(cloud, problem.threads)
            candidate, bound = SweepPrior.fit(tally, candidate.weights)
        return candidate, bound

    return max(map(settled, (prior, proposed)), key=lambda result: result[1])[0]
