"""Whole vocabularies: against gensim's skip-gram, and against the exact fit."""

import time
import warnings
from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import wikipedia_file
from benchmarks.fitting import monte_carlo_elbo
from benchmarks.measure import THREADS, in_new_process, peak_megabytes, print_table, timed
from benchmarks.peers import word2vec
from bnglove.embedding.geometry import unit_vectors
from bnglove.model.pairs import PairKernel
from bnglove.vi.init import frequent_words


class Run(NamedTuple):
    embedding: bnglove.Embedding
    seconds: float
    megabytes: float


def _ours(path):
    """From the file to the first interval."""
    warnings.simplefilter("ignore", bnglove.FitWarning)
    for weights in ("flat", [2, 1]):  # fills numba's cache
        options_of_toy = {"window": 2, "weights": weights, "binary": weights != "flat"}
        bnglove.fit([["a", "b", "c"] * 9], likelihood="sampled", **options_of_toy)
    start = time.perf_counter()
    fit = bnglove.fit(bnglove.read_corpus(path, tokenizer="whitespace"))
    fit.similarity_interval(*fit.words[:2])
    return Run(fit.embedding, time.perf_counter() - start, peak_megabytes())


def _our_skip_gram(path):
    bnglove.methods.word2vec([["a", "b"] * 9], subsample=0.9)  # fills numba's cache
    embedding, duration = timed(
        lambda: bnglove.methods.word2vec(bnglove.read_corpus(path, tokenizer="whitespace"))
    )
    return Run(embedding, duration, peak_megabytes())


def _skip_gram(path):
    return Run(*word2vec.timed_training(path, THREADS, sg=1), peak_megabytes())


def against_skip_gram():
    path = wikipedia_file("AB")
    theirs = in_new_process(THREADS, _skip_gram, word2vec.with_short_lines(path))

    def row(name, run):
        assert set(run.embedding.words) == set(theirs.embedding.words)
        cost = f"{run.seconds:.1f}", f"{theirs.seconds / run.seconds:.1f}×", f"{run.megabytes:,.0f}"
        return name, *cost, *(f"{score:.3f}" for score in judging.english_scores(run.embedding))

    def rows():
        yield row("gensim's skip-gram", theirs)
        yield row("Our skip-gram", in_new_process(THREADS, _our_skip_gram, path))
        yield row("Bayesian", in_new_process(THREADS, _ours, path))

    title = f"Wikipedia AB, {len(theirs.embedding):,} words, {THREADS} threads"
    print_table(title, ["Method", "Seconds", "Speed", "Peak MB", *judging.ENGLISH], rows())


def against_exact(n_words=24_000):
    from sklearn.metrics import adjusted_mutual_info_score

    counts = bnglove.count(
        bnglove.read_corpus(wikipedia_file("AB"), tokenizer="whitespace"), max_words=n_words
    )
    assert frequent_words(PairKernel(counts).margins) is not None  # it starts as large fits do
    sample, others = counts.words[::100], counts.words[50::100]

    def described(fit):
        unit = unit_vectors(fit.embedding.vectors)
        widths = [
            np.ptp(fit.similarity_interval(*pair)) for pair in zip(sample, others, strict=True)
        ]
        return (unit[::20] @ unit[10::20].T).ravel(), np.array(widths), fit.cluster_labels

    def rows():
        for likelihood, seed in (("exact", 0), ("sampled", 0), ("sampled", 1)):
            fit = bnglove.fit(counts, max_dims=100, likelihood=likelihood, seed=seed)
            cosines, widths, labels = found = described(fit)
            if likelihood == "exact":
                exact, highest = found, fit.elbo
            yield (
                f"{likelihood}, seed {seed}",
                f"{fit.elbo:,.0f} ± {fit.elbo_error:.0f}",
                "{:,.0f} ± {:.0f}".format(*monte_carlo_elbo(fit, 8)),
                f"{(highest - fit.elbo) / fit.model.size:.3f}",
                fit.n_dims,
                fit.n_clusters,
                f"{np.corrcoef(cosines, exact[0])[0, 1]:.3f}",
                f"{np.median(widths / exact[1]):.2f}",
                f"{adjusted_mutual_info_score(exact[2], labels):.2f}",
                *(f"{score:.3f}" for score in judging.english_scores(fit.embedding)),
            )

    header = ["Likelihood", "`fit.elbo`", "Monte Carlo ELBO", "Lost, nats a parameter"]
    header += ["Dimensions", "Clusters"]
    header += ["Cosines, r", "Interval widths", "Clusters, AMI", *judging.ENGLISH]
    print_table(f"The {n_words:,} most frequent words of Wikipedia AB", header, rows())
