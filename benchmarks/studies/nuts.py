"""A small problem against CmdStan's NUTS."""

import itertools

import numpy as np

import bnglove
from benchmarks.measure import print_table
from bnglove.embedding.geometry import unit_vectors
from bnglove.uncertainty.draws import central


def _invariants(draws):
    """What rotations, shifts and relabelling leave alone, for every pair of different words."""
    intercepts, vectors, weights = map(draws, ("word_intercept", "word_embedding", "dimension"))
    first, second = np.triu_indices(intercepts.shape[1], 1)
    inner = vectors * np.sqrt(weights[:, None])
    products = (inner[:, first] * inner[:, second]).sum(axis=2)
    found = {"log rate": intercepts[:, first] + intercepts[:, second] + products}
    for scaling, scaled in (("inner", inner), ("raw", vectors)):
        directions = unit_vectors(scaled - scaled.mean(axis=1, keepdims=True))
        found[f"{scaling} cosine"] = (directions[:, first] * directions[:, second]).sum(axis=2)
    return found | {"largest weight": weights.max(axis=1, keepdims=True)}


def against_nuts():
    counts = bnglove.simulate(30, dims=2, clusters=3, mean_count=40, zipf=0.5, contrast=0.7).counts
    fit = bnglove.fit(counts, threads=1)
    chains = bnglove.StanModel(fit.model).sample(
        inits=fit.model.constrain(fit.mean), chains=2, iter_warmup=500, seed=1, show_progress=False
    )
    nuts, drawn = _invariants(chains.stan_variable), _invariants(fit.draws)

    pairs = list(itertools.combinations(fit.words, 2))
    offered = {
        "log rate": np.log([fit.predicted_count_interval(*p, dispersion=1) for p in pairs]).T,
        "largest weight": np.array(fit.dimension_weight_intervals())[:, :1],
    }
    for scaling in ("inner", "raw"):
        options = {"scaling": scaling, "dispersion": 1}
        offered[f"{scaling} cosine"] = np.array(
            [fit.similarity_interval(*pair, **options) for pair in pairs]
        ).T

    def row(name):
        widths = np.ptp(central(nuts[name], 0.9), axis=0)
        gaps = np.abs(drawn[name].mean(axis=0) - nuts[name].mean(axis=0))
        ratios = [
            np.ptp(ends, axis=0) / widths for ends in (central(drawn[name], 0.9), offered[name])
        ]
        spans = (
            "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.quantile(r, [0.05, 0.5, 0.95]))
            for r in ratios
        )
        return name, f"{np.mean(gaps / nuts[name].std(axis=0)):.2f}", *spans

    by_chain = nuts["log rate"].reshape(2, -1, len(pairs))
    r_hat = np.sqrt(
        1 + by_chain.mean(axis=1).var(axis=0, ddof=1) / by_chain.var(axis=1).mean(axis=0)
    )
    print_table(
        f"{fit.n_dims} dimensions, {fit.n_clusters} clusters and 30 words against 2,000 draws "
        f"of NUTS ({chains.divergences.sum()} divergent; R-hat of log rates at most "
        f"{r_hat.max():.3f})",
        ["Quantity", "Gap of means, in sds", "Width of `fit.draws`", "Width of our intervals"],
        map(row, nuts),
    )
