"""Whole vocabularies: against gensim's skip-gram, against the exact fit, and as the text grows."""

import itertools
import tempfile
import time
import warnings
from pathlib import Path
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
from benchmarks.studies.planting import first_tokens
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


def on_other_corpora():
    _contest("livedoor", japanese_file(), ["JWSD"], lambda e: [judging.jwsd_score(e).score])
    _contest(
        "20 Newsgroups", newsgroups_file(), ["Accuracy"], lambda e: [judging.newsgroups_accuracy(e)]
    )


def _tuned_skip_gram(path, *settings):
    import gensim.models  # noqa: F401 (before the clock starts)

    from benchmarks.peers import small

    dims, window, subsample, epochs = settings
    return Run(*timed(small.skip_gram, path, dims, window, epochs, subsample), peak_megabytes())


def small_texts():
    from benchmarks.peers import small  # these imports would add to every peak of memory
    from benchmarks.small_corpora import CHOSEN

    def rows(name, n_tokens):
        path = small.as_file(f"wikipedia-AB-{name}", first_tokens("AB", n_tokens))
        runs = {"Bayesian": (_ours, path), "Our skip-gram": (_our_skip_gram, path)}
        if name == "0.3M":
            runs["gensim, tuned"] = _tuned_skip_gram, path, *CHOSEN[name]["Skip-gram"]
        for method, job in runs.items():
            run = in_new_process(THREADS, *job)
            scores = (f"{score:.3f}" for score in judging.english_scores(run.embedding))
            yield name, method, f"{run.seconds:.1f}", *scores

    sizes = {"0.3M": 300_000, "1M": 1_000_000, "4M": 4_000_000}
    print_table(
        f"The start of Wikipedia AB, to the first interval if there is one, {THREADS} threads",
        ["Tokens", "Method", "Seconds", *judging.ENGLISH],
        itertools.chain.from_iterable(itertools.starmap(rows, sizes.items())),
    )


def growth():
    def every_tenth():
        return itertools.islice(
            bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), 0, None, 10
        )

    def row(name, paths):
        run = in_new_process(THREADS, _ours, paths)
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
