"""The published analysis of livedoor: how high each algorithm gets, and how soon."""

import statistics

import numpy as np

import bnglove
from benchmarks.data import livedoor_counts
from benchmarks.measure import THREADS, print_table, timed

N_SEEDS = 3


def monte_carlo_elbo(fit, n_draws):
    """E[log p] + entropy from the public names alone, and its standard error."""
    rng = np.random.default_rng(1)
    values = [fit.model.log_density(rng.normal(fit.mean, fit.sd)) for _ in range(n_draws)]
    entropy = np.log(fit.sd * np.sqrt(2 * np.pi * np.e)).sum()
    return np.mean(values) + entropy, np.std(values) / np.sqrt(n_draws)


def optimum():
    counts, published = livedoor_counts(), {"max_dims": 20, "max_clusters": 20}
    bnglove.fit(counts, max_iter=2, **published)  # loads the kernels

    def row(name, **options):
        runs = [timed(bnglove.fit, counts, seed=seed, **options) for seed in range(N_SEEDS)]
        elbos = [monte_carlo_elbo(fit, 100)[0] for fit, _ in runs]
        duration = statistics.median(duration for _, duration in runs)
        return name, f"{duration:.1f}", f"{min(elbos):,.0f}", f"{max(elbos):,.0f}"

    def rows():
        yield row("Stan's ADVI, on our gradient", algorithm="advi", **published)
        yield row("Ours, held to 20 and 20", **published)
        yield row("Ours, by default")

    header = ["Fit", "Median seconds", "Worst ELBO", "Best ELBO"]
    print_table(f"livedoor, {N_SEEDS} seeds, {THREADS} threads", header, rows())
