"""Whole vocabularies: against gensim's skip-gram, against the exact fit, and as the text grows."""

import itertools
import time
import warnings
from typing import NamedTuple

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import japanese_file, newsgroups_file, tokenised_file, wikipedia_file
from benchmarks.fitting import monte_carlo_elbo
from benchmarks.measure import (
    THREAD_COUNTS,
    in_new_process,
    peak_megabytes,
    print_table,
    seconds,
    timed,
)
from benchmarks.peers import word2vec
from bnglove.embedding.geometry import unit_vectors
from bnglove.model.pairs import PairKernel
from bnglove.vi.init import frequent_words

THREADS = max(THREAD_COUNTS)
SUBSAMPLE = 1e-3  # gensim's default too


class Run(NamedTuple):
    embedding: bnglove.Embedding
    seconds: float
    megabytes: float
    n_cells: int = 0
    with_an_interval: str = ""


def _ours(paths, subsample, asks_interval=True):
    warnings.simplefilter("ignore", bnglove.FitWarning)
    bnglove.fit(bnglove.count([["a", "b", "c"] * 9]), likelihood="sampled")  # fills numba's cache
    start = time.perf_counter()
    options = {"window": 5, "binary": False, "subsample": subsample, "max_dims": 100}
    fit = bnglove.fit(bnglove.read_corpus(paths, tokenizer="whitespace"), **options)
    n_cells = fit.model.counts._sizes()[0]
    run = Run(fit.embedding, time.perf_counter() - start, peak_megabytes(), n_cells)
    if not asks_interval:
        return run
    fit.similarity_interval(*fit.words[:2])
    both = f"{time.perf_counter() - start:.0f} s, {peak_megabytes():,.0f} MB"
    return run._replace(with_an_interval=both)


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
        cost = f"{run.seconds:.0f}", f"{theirs.seconds / run.seconds:.1f}×", f"{run.megabytes:,.0f}"
        scores = (f"{value:.3f}" for value in score(run.embedding))
        return name, *cost, run.with_an_interval, run.embedding.vectors.shape[1], *scores

    def rows():
        yield row("gensim's skip-gram", theirs)
        yield row("Our skip-gram", in_new_process(THREADS, _our_skip_gram, path))
        for name, subsample in (
            ("Bayesian", None),
            (f"Bayesian, `subsample={SUBSAMPLE}`", SUBSAMPLE),
        ):
            yield row(name, in_new_process(THREADS, _ours, path, subsample))

    print_table(
        f"Text to vectors on {title}, {len(theirs.embedding):,} words, {THREADS} threads",
        [
            "Method",
            "Seconds",
            "Speed",
            "Peak MB",
            "With the first interval",
            "Dimensions",
            *score_names,
        ],
        rows(),
    )


def against_skip_gram():
    _contest("Wikipedia AB", wikipedia_file("AB"), judging.ENGLISH, judging.english_scores)


def on_other_corpora():
    _contest("livedoor", japanese_file(), ["JWSD"], lambda e: [judging.jwsd_score(e).score])
    _contest(
        "20 Newsgroups", newsgroups_file(), ["Accuracy"], lambda e: [judging.newsgroups_accuracy(e)]
    )


def growth():
    def every_tenth():
        return itertools.islice(
            bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), 0, None, 10
        )

    def row(name, paths):
        run = in_new_process(THREADS, _ours, paths, None, False)
        sizes = f"{len(run.embedding):,}", f"{run.n_cells:,}"
        a_cell = (
            f"{1e6 * run.seconds / run.n_cells:.1f}",
            f"{1e6 * run.megabytes / run.n_cells:.0f}",
        )
        return name, *sizes, f"{run.seconds:.1f}", f"{run.megabytes:,.0f}", *a_cell

    texts = {
        "A tenth of AA": tokenised_file("wikipedia-tenth", every_tenth),
        "AA": wikipedia_file(),
        "AA and AB": [wikipedia_file(), wikipedia_file("AB")],
    }
    header = ["Text", "Words", "Non-zero cells", "Seconds", "Peak MB", "µs a cell", "Bytes a cell"]
    print_table("Text to vectors as the text grows", header, itertools.starmap(row, texts.items()))


def _wikipedia_counts(n_words):
    return bnglove.count(
        bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), max_words=n_words
    )


def against_exact(n_words, starts_from_frequent):
    from sklearn.metrics import adjusted_mutual_info_score

    counts = bnglove.count(
        bnglove.read_corpus(wikipedia_file("AB"), tokenizer="whitespace"), max_words=n_words
    )
    assert (frequent_words(PairKernel(counts).margins) is not None) == starts_from_frequent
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


def threshold():
    def row(n_words):
        counts, fits = _wikipedia_counts(n_words), []
        times = [
            seconds(lambda kind=kind: fits.append(bnglove.fit(counts, likelihood=kind)))
            for kind in ("exact", "sampled")
        ]
        shortfall = (fits[0].elbo - fits[1].elbo) / fits[0].model.size
        dims = " and ".join(str(fit.n_dims) for fit in fits)
        return f"{n_words:,}", *(f"{each:.1f}" for each in times), dims, f"{shortfall:.3f}"

    header = ["Words", "Exact, s", "Sampled, s", "Dimensions", "ELBO lost, nats a parameter"]
    print_table("Default fits on Wikipedia AA", header, map(row, [1000, 2000, 4000]))
