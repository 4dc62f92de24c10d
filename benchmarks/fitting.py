"""The default fit on livedoor: how high it gets, and how soon."""

import statistics

import numpy as np

import bnglove
from benchmarks.data import livedoor_counts
from benchmarks.gradient import reference_stan_seconds
from benchmarks.measure import THREAD_COUNTS, print_table, timed

NEAR_THE_TOP = -2_691_000


def monte_carlo_elbo(fit, n_draws):
    """E[log p] + entropy from the public names alone, and its standard error."""
    rng = np.random.default_rng(1)
    values = [fit.model.log_density(rng.normal(fit.mean, fit.sd)) for _ in range(n_draws)]
    entropy = np.log(fit.sd * np.sqrt(2 * np.pi * np.e)).sum()
    return np.mean(values) + entropy, np.std(values) / np.sqrt(n_draws)


def timed_fit(seed, threads):
    limits = {"max_dims": 20, "max_clusters": 20}
    return timed(bnglove.fit, livedoor_counts(), seed=seed, threads=threads, **limits)


def optimum():
    def row(seed):
        fit, _ = timed_fit(seed, None)
        elbo, error = monte_carlo_elbo(fit, 500)
        sizes = fit.n_dims, fit.n_clusters, fit.trace[-1].iteration
        return seed, f"{elbo:,.0f} ± {error:.0f}", f"{fit.elbo:,.0f}", *sizes

    header = ["Seed", "Monte Carlo ELBO", "`fit.elbo`", "Dimensions", "Clusters", "Steps"]
    print_table("The default fit on livedoor, D = K = 20", header, map(row, range(5)))


def _seconds_to_pass(fit, duration):
    """Count all the time outside the rounds too, as a fit that stopped there would take it."""
    passed = next(state.seconds for state in fit.trace if state.elbo >= NEAR_THE_TOP)
    return duration - (fit.trace[-1].seconds - passed)


def against_stan_gradients():
    def row(threads):
        gradient = reference_stan_seconds(threads)
        runs = [timed_fit(seed, threads) for seed in range(5)]
        whole = statistics.median(duration for _, duration in runs)
        near = statistics.median(_seconds_to_pass(*run) for run in runs)
        cells = (f"{each:.2f} s, {each / gradient:.2f}" for each in (near, whole))
        return threads, f"{gradient:.2f}", *cells

    header = [
        "Threads",
        "CmdStan's gradient, s",
        f"To an ELBO of {NEAR_THE_TOP:,}",
        "The whole fit",
    ]
    print_table(
        "The median time of five seeds, in seconds and in gradients",
        header,
        map(row, THREAD_COUNTS),
    )


def advi_seeds():
    fits = [bnglove.fit(livedoor_counts(), algorithm="advi", seed=seed) for seed in range(10)]

    def row(seed, fit):
        doubts = [doubt for doubt in ("diverging", "earlier one") if doubt in " ".join(fit.notes)]
        names = ", ".join(doubts).replace("earlier one", "an earlier ELBO was better")
        return seed, fit.settings["eta"], f"{fit.trace[-1].iteration:,}", f"{fit.elbo:,.0f}", names

    print_table(
        "Stan's ADVI on livedoor with D = K = 20, from the best seed to the worst",
        ["Seed", "Adapted η", "Iterations", "ELBO", "Stan's warnings"],
        (row(*each) for each in sorted(enumerate(fits), key=lambda each: -each[1].elbo)),
    )
