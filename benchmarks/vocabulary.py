"""Whole vocabularies: against gensim's skip-gram, and against the exact fit."""

import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import wikipedia_file
from benchmarks.fitting import monte_carlo_elbo
from benchmarks.measure import (
    THREAD_COUNTS,
    in_new_process,
    peak_megabytes,
    print_table,
    timed,
)
from benchmarks.peers import word2vec
from bnglove.embedding.geometry import unit_vectors
from bnglove.model.pairs import PairKernel
from bnglove.vi.init import frequent_words

THREADS = max(THREAD_COUNTS)


class Run(NamedTuple):
    embedding: bnglove.Embedding
    seconds: float
    megabytes: float
    n_cells: int = 0
    file_megabytes: str = ""


def _ours(paths, **options):
    """From the file to the first interval."""
    warnings.simplefilter("ignore", bnglove.FitWarning)
    for weights in ("flat", [2, 1]):  # fills numba's cache
        options_of_toy = {"window": 2, "weights": weights, "binary": weights != "flat"}
        bnglove.fit([["a", "b", "c"] * 9], likelihood="sampled", **options_of_toy)
    start = time.perf_counter()
    fit = bnglove.fit(bnglove.read_corpus(paths, tokenizer="whitespace"), **options)
    fit.similarity_interval(*fit.words[:2])
    cost = time.perf_counter() - start, peak_megabytes()
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder) / "fit")
        size = f"{path.stat().st_size / 1e6:,.0f}"
    return Run(fit.embedding, *cost, fit.model.counts._sizes()[0], size)


def _our_skip_gram(path):
    bnglove.methods.word2vec([["a", "b"] * 9], subsample=0.9)  # fills numba's cache
    embedding, duration = timed(
        lambda: bnglove.methods.word2vec(bnglove.read_corpus(path, tokenizer="whitespace"))
    )
    return Run(embedding, duration, peak_megabytes())


def _skip_gram(path):
    import gensim.models  # noqa: F401 (before the clock starts)

    start = time.perf_counter()
    embedding = word2vec.train(path, THREADS, sg=1)
    return Run(embedding, time.perf_counter() - start, peak_megabytes())


def _contest(title, path, score_names, score):
    theirs = in_new_process(THREADS, _skip_gram, word2vec.with_short_lines(path))

    def row(name, run):
        assert set(run.embedding.words) == set(theirs.embedding.words)
        cost = f"{run.seconds:.1f}", f"{theirs.seconds / run.seconds:.1f}×", f"{run.megabytes:,.0f}"
        scores = (f"{value:.3f}" for value in score(run.embedding))
        return name, *cost, run.file_megabytes, run.embedding.vectors.shape[1], *scores

    def rows():
        yield row("gensim's skip-gram", theirs)
        yield row("Our skip-gram", in_new_process(THREADS, _our_skip_gram, path))
        yield row("Bayesian, to the first interval", in_new_process(THREADS, _ours, path))

    print_table(
        f"Text to vectors on {title}, {len(theirs.embedding):,} words, {THREADS} threads",
        [
            "Method",
            "Seconds",
            "Speed",
            "Peak MB",
            "Saved, MB",
            "Columns",
            *score_names,
        ],
        rows(),
    )


def against_skip_gram():
    _contest("Wikipedia AB", wikipedia_file("AB"), judging.ENGLISH, judging.english_scores)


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
