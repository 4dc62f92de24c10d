"""What comes after a fit: queries, starting the command, and the report."""

import functools
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import bnglove
from benchmarks.data import MissingError, wikipedia_file
from benchmarks.measure import (
    THREAD_COUNTS,
    cpu_timed,
    in_new_process,
    median_seconds,
    print_table,
    seconds,
)

# Runs an action in the page, and waits until what it drew has been painted.
TIMED_ACTION = """
    const [action, done] = arguments;
    const start = performance.now();
    const search = document.getElementById("search");
    if (action.startsWith("#")) document.querySelector(action).click();
    else {
        search.value = action;
        search.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }
    const finish = () => done(performance.now() - start);
    setTimeout(() => requestAnimationFrame(() => setTimeout(finish)));
"""


def clustered_vectors(n_words, dims=100):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(100, dims))[rng.integers(100, size=n_words)]
    vectors += rng.normal(size=vectors.shape)
    return bnglove.Embedding(vectors.astype(np.float32), [f"word{n}" for n in range(n_words)])


def _query_times():
    ours = clustered_vectors(100_000)
    theirs, words = ours.to_gensim(), ours.words[::200]
    ways = (
        lambda: [theirs.most_similar(word) for word in words],
        lambda: [ours.most_similar(word) for word in words],
        lambda: ours.most_similar_batch(words),
    )
    return [1000 * median_seconds(way, 3) / len(words) for way in ways]


def against_gensim():
    def row(n_cores):
        theirs, *ours = in_new_process(n_cores, _query_times)
        return n_cores, f"{theirs:.2f}", *(f"{each:.2f} ({theirs / each:.1f}×)" for each in ours)

    print_table(
        "The ten nearest of 100,000 words in 100 dimensions, in ms a query",
        ["Threads", "gensim", "`most_similar`", "`most_similar_batch`"],
        map(row, THREAD_COUNTS),
    )


def _cpu_of_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return cpu_timed(subprocess.run, command, capture_output=True, check=True, **options)[1]


@functools.cache
def _wikipedia_fit():
    corpus = bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace")
    bnglove.fit(corpus.subset(slice(40)), max_iter=2)  # loads the compiled kernels
    fit, fitting = cpu_timed(bnglove.fit, corpus)
    return corpus, fit, fitting + cpu_timed(fit.similarity_interval, "king", "queen")[1]


def axes():
    corpus, fit, fitting = _wikipedia_fit()
    poles = ["good", "happy", "pleasant", "love"], ["bad", "sad", "terrible", "hate"]
    short = bnglove.Corpus(
        each[start : start + 100] for each in corpus for start in range(0, len(each), 100)
    )
    calls = {
        f"All {len(fit.words):,} words": lambda axis: axis.score_words(),
        f"{len(corpus):,} articles": lambda axis: axis.score_documents(corpus),
        "The articles in 20 groups": lambda axis: axis.score_documents(
            corpus, np.arange(len(corpus)) % 20
        ),
        f"The text as {len(short):,} short rows": lambda axis: axis.score_documents(short),
    }
    times = {name: cpu_timed(lambda f=f: f(fit.axis(*poles)))[1] for name, f in calls.items()}
    print_table(
        f"A new axis and its scores, after a fit of Wikipedia AA in {fitting:.0f} CPU seconds",
        ["Scored", "CPU seconds", "Of the fit's time"],
        ((name, f"{each:.2f}", f"{each / fitting:.1%}") for name, each in times.items()),
    )


def queries():
    fit = _wikipedia_fit()[1]
    words = fit.words[100:10_100:50]
    calls = {
        "`most_similar`": lambda fit, words: [fit.embedding.most_similar(w) for w in words],
        "`neighbours`": lambda fit, words: [fit.neighbours(w) for w in words],
        "`neighbours` of many words": lambda fit, words: fit.neighbours(words),
        "`expand` of three words": lambda fit, words: [fit.expand([w, "a", "b"]) for w in words],
        "`similarity_interval`": lambda fit, words: [
            fit.similarity_interval(w, "a") for w in words
        ],
    }
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        fit.save(path := Path(folder, "wikipedia.fit"))
        times = {
            name: [
                cpu_timed(call, bnglove.load(path), words[:1])[1],
                min(cpu_timed(call, fit, words)[1] for _ in range(2)) / len(words),
            ]
            for name, call in calls.items()
        }
        fit.embedding.save(vectors := Path(folder, "wikipedia.vectors"))
        of_fit, plain = (
            _cpu_of_python("-m", "bnglove", "similar", each, "king") for each in (path, vectors)
        )

    base = np.array(times["`most_similar`"])
    rows = [
        (name, *(f"{1000 * t:,.1f} ({r:.1f}×)" for t, r in zip(each, each / base, strict=True)))
        for name, each in times.items()
    ]
    rows.append(("`bnglove similar` on vectors", f"{1000 * plain:,.0f}", ""))
    rows.append(
        ("`bnglove similar` on the fit", f"{1000 * of_fit:,.0f} ({of_fit / plain:.1f}×)", "")
    )
    print_table(
        f"CPU milliseconds a word, in that fit of {len(fit.live_dims)} columns",
        ["Call", "The first call after loading", "Later calls"],
        rows,
    )


def first_run():
    fitting = (
        "import sys, bnglove; corpus = bnglove.read_corpus(sys.argv[1]); "
        "bnglove.fit(corpus, likelihood=sys.argv[2], max_words=1000).neighbours('the')"
    )

    def row(name, *arguments):
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            first, second = (_cpu_of_python(*arguments, env=env) for _ in range(2))
        return name, *(f"{each:.1f}" for each in (first, second, first - second, first / second))

    def rows(folder):
        yield row("`bnglove demo`", "-m", "bnglove", "demo", "-o", folder / "demo.html")
        with wikipedia_file().open("rb") as lines:
            (folder / "text").write_bytes(b"".join(itertools.islice(lines, 60)))
        for each in ("exact", "sampled"):
            yield row(f"A small fit, {each}", "-c", fitting, folder / "text", each)

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "CPU seconds of a new interpreter, when numba's cache is empty and when it is full",
            ["Work", "First run", "Second run", "Difference", "Ratio"],
            rows(Path(folder)),
        )


def start_up():
    commands = {
        "import scipy.sparse": ["-c", "import scipy.sparse"],
        "import bnglove": ["-c", "import bnglove"],
        "bnglove --help": ["-m", "bnglove", "--help"],
    }

    def once(arguments):
        command = [sys.executable, *arguments]
        return seconds(lambda: subprocess.run(command, capture_output=True, check=True, env=env))

    # A first round gives both sides the bytecode that pip writes on installing.
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        rounds = [[once(each) for each in commands.values()] for _ in range(16)]
    times = np.median(rounds[1:], axis=0)
    rows = (
        (f"`{name}`", f"{time:.2f}", f"{time / times[0]:.2f}")
        for name, time in zip(commands, times, strict=True)
    )
    title = "Starting a new interpreter, with cached bytecode"
    print_table(title, ["Command", "Seconds", "Ratio"], rows)


def report():
    from tests.report.browser import offline_chromium, open_report

    if not shutil.which("chromedriver"):
        raise MissingError("install chromium and chromium-driver")

    def row(n_words):
        vectors, path = clustered_vectors(n_words), Path(folder) / f"{n_words}.html"
        writing = seconds(lambda: bnglove.report.write_report(vectors, path))
        opening = median_seconds(lambda: open_report(page, path), 3)
        delays = [
            statistics.median(page.execute_async_script(TIMED_ACTION, each) for each in actions)
            for actions in (["#zoom-in", "#zoom-out"] * 4, vectors.words[-8:])
        ]
        size = path.stat().st_size / 1e6
        return (
            f"{n_words:,}",
            f"{writing:.0f}",
            f"{size:.0f}",
            f"{opening:.1f}",
            *map(round, delays),
        )

    with tempfile.TemporaryDirectory() as folder, offline_chromium() as page:
        print_table(
            "The report of generated vectors in 100 dimensions, in headless Chromium",
            ["Words", "Writing, s", "MB", "Opening, s", "A zoom, ms", "A search, ms"],
            map(row, [1686, 100_000]),
        )
