"""The quick run: bnglove beside each peer that is installed, on generated data."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import bnglove
from benchmarks import topical_text
from benchmarks.data import generated_counts, typical_theta
from benchmarks.measure import THREADS, as_times, median_timed, print_table, say
from benchmarks.needs import NEEDS
from benchmarks.peers import jax_density, python_count, stan, word2vec
from benchmarks.registry import QUICK


class Sizes(NamedTuple):
    tokens: int = 2_000_000  # gensim's skip-gram takes half a minute of two cores for these
    gradient_words: int = 1686  # as in the published analysis
    fit_words: int = 500  # Stan's ADVI takes some seconds for these


class Outcome(NamedTuple):
    seconds: float
    quality: str = ""


class Contest(NamedTuple):
    task: str
    threads: int
    ours: Outcome
    peer: str
    need: str | None  # a key of NEEDS
    run_peer: Callable[[], Outcome]


def _median(work, repeats):
    return Outcome(median_timed(work, repeats)[1])


def counting(text, _):
    lines = text.read_text(encoding="utf-8").splitlines()

    def vectorizer():
        from sklearn.feature_extraction.text import CountVectorizer

        return _median(lambda: CountVectorizer().fit_transform(lines), 1)

    ours = _median(partial(bnglove.read_texts, lines, threads=1, progress=False), 5)
    yield Contest("Tokenising", 1, ours, "`CountVectorizer`", "sklearn", vectorizer)

    alone = {"threads": 1, "progress": False}
    read = partial(bnglove.read_corpus, text, tokenizer="whitespace", **alone)
    counts, duration = median_timed(lambda: bnglove.count(read(), **alone), 5)

    def with_scipy():
        matrix, their_duration = median_timed(partial(python_count.count_file, text), 1)
        assert (matrix.nnz, matrix.sum()) == (counts.matrix.nnz, counts.matrix.sum())
        return Outcome(their_duration)

    yield Contest("Counting pairs", 1, Outcome(duration), "SciPy", None, with_scipy)


def gradients(_, sizes):
    counts = generated_counts(sizes.gradient_words, int(1.67 * sizes.gradient_words**2))  # livedoor
    model = bnglove.Model(counts, threads=1)
    theta = typical_theta(model)

    def of_stan(kind, n_steps):
        return Outcome(stan.gradient_seconds(kind, model, theta, n_steps))

    task = "Gradient, float64", 1, _median(partial(model.log_density_gradient, theta), 200)
    yield Contest(*task, "Stan, published", "stan", partial(of_stan, stan.Published, 10))
    yield Contest(*task, "Stan, vectorised", "stan", partial(of_stan, stan.Vectorised, 300))

    def of_jax(model):
        return Outcome(jax_density.gradient_seconds(model, theta))

    for dtype in ("float64", "float32"):  # JAX cannot be held to fewer cores on every system
        threaded = bnglove.Model(counts, dtype=dtype, threads=THREADS)
        ours = _median(partial(threaded.log_density_gradient, theta), 200)
        yield Contest(f"Gradient, {dtype}", THREADS, ours, "JAX", "jax", partial(of_jax, threaded))


def fits(_, sizes):
    counts = bnglove.simulate(sizes.fit_words).counts
    fit, duration = median_timed(partial(bnglove.fit, counts, threads=1, progress=False), 3)

    def advi():
        elbo, their_duration = stan.advi(bnglove.Model(counts, threads=1))
        return Outcome(their_duration, f"{elbo:,.0f}")

    ours = Outcome(duration, f"{fit.elbo:,.0f}")
    yield Contest("Fitting counts", 1, ours, "Stan, vectorised", "stan", advi)


def _to_the_first_interval(text):
    corpus = bnglove.read_corpus(text, tokenizer="whitespace", progress=False)
    fit = bnglove.fit(corpus, progress=False)
    fit.similarity_interval(*fit.words[:2])
    return fit


def _scored(embedding, duration):
    return Outcome(duration, f"{topical_text.share_with_own_topic(embedding):.0%}")


def vectors_and_queries(text, _):
    def ours(architecture):
        corpus = bnglove.read_corpus(text, tokenizer="whitespace", progress=False)
        return bnglove.methods.word2vec(corpus, architecture=architecture, progress=False)

    @cache
    def gensim(is_skip_gram):
        return _scored(*word2vec.timed_training(text, THREADS, sg=int(is_skip_gram)))

    fit, duration = median_timed(partial(_to_the_first_interval, text), 1)
    skip_gram = "gensim's skip-gram", "gensim", partial(gensim, True)
    yield Contest("Text to error bars", THREADS, _scored(fit.embedding, duration), *skip_gram)
    outcome = _scored(*median_timed(partial(ours, "skipgram"), 1))
    yield Contest("Skip-gram", THREADS, outcome, *skip_gram)
    outcome = _scored(*median_timed(partial(ours, "cbow"), 1))
    yield Contest("CBOW", THREADS, outcome, "gensim's CBOW", "gensim", partial(gensim, False))
    yield from queries(fit)


def queries(fit):
    embedding, words = fit.embedding, fit.words[:200]

    def a_word(work):
        with threadpool_limits(1):
            return Outcome(median_timed(work, 5)[1] / len(words))

    @cache
    def gensim():
        keyed = embedding.to_gensim()
        return a_word(lambda: list(map(keyed.most_similar, words)))

    ways = {
        "Nearest words": lambda: list(map(embedding.most_similar, words)),
        "Nearest words, batched": lambda: embedding.most_similar_batch(words, threads=1),
        "Nearest words, with intervals": lambda: [fit.neighbours(it, threads=1) for it in words],
    }
    for task, work in ways.items():
        yield Contest(task, 1, a_word(work), "gensim", "gensim", gensim)


STAGES = {
    "Counting": counting,
    "The gradient": gradients,
    "The fit": fits,
    "Word vectors, and queries": vectors_and_queries,
}


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def _records(sizes, absent):
    with tempfile.TemporaryDirectory() as folder:
        text = topical_text.write(Path(folder, "text.txt"), sizes.tokens, seed=0)
        for number, (name, stage) in enumerate(STAGES.items(), 1):
            say(f"[{number}/{len(STAGES)}] {name}")
            for task, threads, ours, peer, need, run_peer in stage(text, sizes):
                say(f"      {task} / {peer}" + " (absent)" * (need in absent))
                theirs = None if need in absent else run_peer()
                yield {
                    "task": task,
                    "peer": peer,
                    "threads": threads,
                    "ours": ours._asdict(),
                    "theirs": theirs and theirs._asdict(),
                    "ratio": theirs and theirs.seconds / ours.seconds,
                }


def _row(record):
    sides = [record[side] for side in ("ours", "theirs")]
    times = (_duration(side["seconds"]) if side else "absent" for side in sides)
    shown = as_times(record["ratio"]) if record["ratio"] else ""
    qualities = " / ".join(side["quality"] for side in sides if side and side["quality"])
    return record["task"], record["peer"], record["threads"], *times, shown, qualities


def run(sizes=Sizes()):  # noqa: B008 (a tuple)
    """Print one table, and return its rows with the times as numbers."""
    remedies = {key: NEEDS[key].remedy() for key in QUICK.peers.split()}
    absent = {key for key, remedy in remedies.items() if remedy}
    if "stan" not in absent and (kinds := stan.uncompiled()):
        say("Compiling the Stan programs. That takes about three minutes, and is done only once.")
        stan.compile_side_by_side(kinds)

    records = list(_records(sizes, absent))
    header = ["Task", "Peer", "Threads", "Ours", "Theirs", "Times faster", "Quality"]
    print_table("bnglove beside its peers", header, map(_row, records), aligned=True)
    for key in sorted(absent):
        say(f"{NEEDS[key].label} is absent: {remedies[key]}")
    return records
