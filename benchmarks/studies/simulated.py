"""Whether the fit finds what was planted, and whether its intervals cover it."""

import itertools

import numpy as np
from sklearn.metrics import adjusted_rand_score

import bnglove
from benchmarks.measure import print_table
from bnglove.embedding.geometry import unit_vectors

COUNTS = {
    "dense": {"n_words": 600, "mean_count": 30},
    "default": {"n_words": 700},
    "Zipf": {"n_words": 1200, "mean_count": 8, "zipf": 1.0},
    "sparse Zipf": {"n_words": 1200, "mean_count": 1, "zipf": 1.0},
}
SHAPES = [(2, 1), (2, 4), (2, 15), (5, 8), (10, 1), (10, 15), (20, 10), (30, 1), (30, 15)]
SHAPES_OF = {
    "dense": SHAPES,
    "default": [(dims, 4) for dims in (2, 6, 12, 20, 30)],
    "Zipf": SHAPES,
    "sparse Zipf": SHAPES[:5],
}
ABOVE_THE_NOISE = 2.2  # below this, even a start at the truth often loses the weakest dimension


def simulate(kind, dims, clusters, seed):
    return bnglove.simulate(dims=dims, clusters=clusters, seed=seed, **COUNTS[kind])


def weakest_strength(truth):
    """The least signal-to-noise ratio along any axis of the true u, by the true information."""
    inner = truth.vectors * np.sqrt(truth.dimension_weights)
    rates = np.exp(truth.intercepts[:, None] + truth.intercepts + inner @ inner.T)
    inner = inner @ np.linalg.eigh(inner.T @ inner)[1]
    return (inner.var(axis=0) * np.median(rates @ inner**2, axis=0)).min()


def recovery():
    def outcome(kind, shape, seed):
        truth = simulate(kind, *shape, seed)
        fit = bnglove.fit(truth.counts)
        is_clear = weakest_strength(truth) >= ABOVE_THE_NOISE
        rand = adjusted_rand_score(truth.cluster_labels, fit.cluster_labels)
        return is_clear, fit.n_dims == shape[0], fit.n_clusters == shape[1], rand

    def row(kind):
        runs = [outcome(kind, *each) for each in itertools.product(SHAPES_OF[kind], range(10))]
        is_clear, has_dims, has_clusters, rand = map(np.array, zip(*runs, strict=True))
        tallies = has_dims[is_clear], has_dims[~is_clear], has_clusters
        return kind, *(f"{each.sum()}/{len(each)}" for each in tallies), f"{rand.mean():.2f}"

    header = ["Counts", "Right D, strong", "Right D, weak", "Right K", "Mean ARI"]
    print_table("Ten simulations of each shape", header, map(row, COUNTS))


def _covered(fit, truth, words, rng):
    """Whether intervals cover the truth on 40 pairs of `words`: two scalings, then counts."""
    weights = truth.dimension_weights
    inner = truth.vectors * np.sqrt(weights)
    directions = {"raw": unit_vectors(truth.vectors), "inner": unit_vectors(inner)}
    for _ in range(40):
        a, b = rng.choice(words, 2, replace=False)
        pair = fit.words[a], fit.words[b]
        checks = [
            (fit.similarity_interval(*pair, scaling=scaling), vectors[a] @ vectors[b])
            for scaling, vectors in directions.items()
        ]
        rate = np.exp(truth.intercepts[[a, b]].sum() + inner[a] @ inner[b])
        checks.append((fit.predicted_count_interval(*pair), rate))
        yield [low <= true <= high for (low, high), true in checks]


def coverage():
    rng = np.random.default_rng(0)

    def rows():
        for kind, shape in itertools.product(["dense", "Zipf"], [(3, 1), (6, 12), (15, 15)]):
            truths = [simulate(kind, *shape, seed) for seed in range(20)]
            fits = [bnglove.fit(truth.counts) for truth in truths]
            places = range(COUNTS[kind]["n_words"])
            third = len(places) // 3
            groups = {"frequent": places[:third], "rare": places[-third:]}
            if kind == "dense":
                groups = {"all": places}
            dispersion = f"{np.mean([fit.dispersion for fit in fits]):.2f}"
            for name, words in groups.items():
                pairs = zip(fits, truths, strict=True)
                hits = [hit for pair in pairs for hit in _covered(*pair, words, rng)]
                yield kind, *shape, name, dispersion, *(f"{x:.0%}" for x in np.mean(hits, axis=0))

    print_table(
        "Coverage of 90% intervals: 800 pairs from twenty simulations in each row",
        ["Counts", "D", "K", "Words", "Dispersion", "Raw", "Inner", "Expected count"],
        rows(),
    )
