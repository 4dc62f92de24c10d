"""What comes after a fit: queries, starting the command, and the report."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import bnglove
from benchmarks.data import MissingError
from benchmarks.measure import THREAD_COUNTS, in_new_process, median_seconds, print_table, seconds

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
