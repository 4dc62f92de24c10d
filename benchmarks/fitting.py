"""The default fit on livedoor: how high it gets, and how soon."""

import statistics

import numpy as np

import bnglove
from benchmarks.data import livedoor_counts
from benchmarks.gradient import published_stan_seconds
from benchmarks.measure import THREAD_COUNTS, print_table, timed

N_SEEDS = 5


def monte_carlo_elbo(fit, n_draws):
    """E[log p] + entropy from the public names alone, and its standard error."""
    rng = np.random.default_rng(1)
    values = [fit.model.log_density(rng.normal(fit.mean, fit.sd)) for _ in range(n_draws)]
    entropy = np.log(fit.sd * np.sqrt(2 * np.pi * np.e)).sum()
    return np.mean(values) + entropy, np.std(values) / np.sqrt(n_draws)


def _fit(**options):
    return bnglove.fit(livedoor_counts(), max_dims=20, max_clusters=20, **options)


def optimum():
    def row(name, algorithm):
        fits = (_fit(algorithm=algorithm, seed=seed) for seed in range(N_SEEDS))
        elbos = [monte_carlo_elbo(fit, 200)[0] for fit in fits]
        return name, f"{max(elbos):,.0f}", f"{min(elbos):,.0f}"

    print_table(
        f"The ELBO by Monte Carlo, over {N_SEEDS} seeds",
        ["Algorithm", "Best", "Worst"],
        (row(*each) for each in (("The default", "deterministic"), ("Stan's ADVI", "advi"))),
    )


def against_stan_gradients():
    def row(threads):
        gradient = published_stan_seconds(threads)
        whole = statistics.median(timed(_fit, seed=n, threads=threads)[1] for n in range(N_SEEDS))
        return threads, f"{whole:.2f}", f"{gradient:.2f}"

    header = ["Threads", "Our whole fit", "One gradient of the published program"]
    print_table(f"Seconds, as the median of {N_SEEDS} seeds", header, map(row, THREAD_COUNTS))
