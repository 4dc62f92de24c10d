"""The gradient on livedoor against CmdStan. Both work in float64."""

from functools import cache, partial

import bnglove
from benchmarks.data import livedoor_counts, typical_theta
from benchmarks.measure import THREAD_COUNTS, median_seconds, print_table
from benchmarks.peers import stan


def _model(threads):
    return bnglove.Model(livedoor_counts(), 20, 20, dtype="float64", threads=threads)


@cache
def published_stan_seconds(threads):
    return stan.gradient_seconds(stan.Published, _model(threads), n_steps=12)


def _vectorised_stan_seconds(threads):
    kinds = stan.Vectorised, stan.VectorisedThreaded
    return min(stan.gradient_seconds(kind, _model(threads), n_steps=100) for kind in kinds)


def against_stan():
    programs = {"Published": published_stan_seconds, "Vectorised": _vectorised_stan_seconds}

    def row(name, threads):
        theirs, model = programs[name](threads), _model(threads)
        ours = median_seconds(partial(model.log_density_gradient, typical_theta(model)), 300)
        return name, threads, f"{1e3 * ours:.2f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}×"

    print_table(
        "One gradient in float64",
        ["Stan program", "Threads", "Ours, ms", "Stan, ms", "Ratio"],
        (row(name, threads) for name in programs for threads in THREAD_COUNTS),
    )
