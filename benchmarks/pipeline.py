"""From text to a report: what is serial, what larger sizes cost, the demo, and leaks."""

import gc
import linecache
import re
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import bnglove
from benchmarks.data import livedoor_counts, wikipedia_file
from benchmarks.measure import THREAD_COUNTS, in_new_process, peak_megabytes, print_table, timed

# Threads share what runs under this line of `ordered_map`, and these native calls.
THREADED_LINE = "yield work(task)"
THREADED_CALL = re.compile(
    r"native\.(row_sums|pack_|summarise_|vector_gradients|variance_terms|fill_|sufficient_st)"
    r"|\b(_reparameterisation|_history|_density)\.|(kernel|\(dtype\))\.evaluate\("
)


def serial_seconds(work):
    """Sample the stack of a run on one thread. Return its seconds, and the serial ones by place."""
    serial, last = Counter(), time.perf_counter()

    def sample(_, frame):
        nonlocal last
        elapsed, last = time.perf_counter() - last, time.perf_counter()
        stack = [each for each, _ in traceback.walk_stack(frame)]
        ours = [each for each in stack if each.f_globals.get("__name__", "").startswith("bnglove.")]
        lines = [
            linecache.getline(each.f_code.co_filename, each.f_lineno or 0).strip() for each in ours
        ]
        if ours and not THREADED_CALL.search(lines[0]) and THREADED_LINE not in lines:
            serial[ours[0].f_globals["__name__"].removeprefix("bnglove.")] += elapsed

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    result, total = timed(work)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return result, total, serial


def _stages():
    warnings.simplefilter("ignore", bnglove.FitWarning)
    rows, totals, serials = [], [], []

    def add_row(name, total, serial):
        fraction = serial.total() / total
        largest = ", ".join(f"`{file}` {time / total:.0%}" for file, time in serial.most_common(3))
        gains = " and ".join(f"{n / (1 + (n - 1) * fraction):.1f}" for n in (16, 64))
        rows.append([name, f"{total:.1f}", f"{fraction:.0%}", gains, largest])

    def stage(name, work):
        result, total, serial = serial_seconds(work)
        add_row(name, total, serial)
        totals.append(total)
        serials.append(serial)
        return result

    def report(fit):
        with tempfile.TemporaryDirectory() as folder:
            bnglove.report.write_report(fit, Path(folder, "report.html"))

    small = bnglove.fit(
        bnglove.count([["a", "b", "c"] * 9, [*"defghijklmn"] * 9] * 9), likelihood="sampled"
    )
    report(small)  # imports and compiles
    path, news = wikipedia_file("AB"), livedoor_counts()
    corpus = stage(
        "Wikipedia AB: reading", lambda: bnglove.read_corpus(path, tokenizer="whitespace")
    )
    counts = stage("counting", lambda: bnglove.count(corpus))
    stage("fitting, `max_dims=100`", lambda: bnglove.fit(counts, max_dims=100))
    add_row("all three", sum(totals), sum(serials, Counter()))
    fit = stage("livedoor: fitting", lambda: bnglove.fit(news))
    stage("the report", lambda: report(fit))
    return rows


def serial_fractions():
    header = [
        "Stage",
        "Seconds",
        "Serial",
        "Gain on 16 and 64 cores, at most",
        "Largest serial modules",
    ]
    print_table(
        "The fraction of one core's time that threads cannot divide",
        header,
        in_new_process(1, _stages),
    )


def _sized(n_words, dims, token_length):
    warnings.simplefilter("ignore", bnglove.FitWarning)
    rng = np.random.default_rng(0)
    names = np.array([str(n).rjust(token_length, "w") for n in range(n_words)], dtype=object)
    topics = rng.integers(20, size=(2 * n_words, 1))
    ids = (n_words // 20 * rng.random((2 * n_words, 50)) ** 2).astype(int) * 20 + topics
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.txt")
        with path.open("w") as text:
            text.writelines(" ".join(names[document]) + "\n" for document in ids)
        counts, counting = timed(
            lambda: bnglove.count(bnglove.read_corpus(path, tokenizer="whitespace"))
        )
    fitting = timed(bnglove.fit, counts, max_dims=dims)[1]
    return (
        f"{counts._sizes()[0]:,}",
        f"{counting:.1f}",
        f"{fitting:.1f}",
        f"{peak_megabytes():,.0f}",
    )


def ten_times():
    cases = [(10_000, 50, 8), (100_000, 50, 8), (10_000, 500, 8), (10_000, 50, 80)]
    rows = (
        [*map("{:,}".format, case), *in_new_process(max(THREAD_COUNTS), _sized, *case)]
        for case in cases
    )
    header = [
        "Words",
        "`max_dims`",
        "Letters a token",
        "Cells",
        "Reading and counting, s",
        "Fitting, s",
        "Peak MB",
    ]
    print_table("Generated text of 20 topics and 100 tokens a word", header, rows)


def demo():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "bnglove", "demo", "-o", Path(folder, "demo.html")]
        subprocess.check_output(command)
        printed, total = timed(subprocess.check_output, command, text=True)
    stages = dict(re.findall(r"^(\w+) +([\d.]+) s ", printed, re.MULTILINE))
    header = [*map(str.capitalize, stages), "Start to end"]
    print_table(
        "The second run of the demo, in seconds", header, [[*stages.values(), f"{total:.1f}"]]
    )


def _held_after(n_fits):
    warnings.simplefilter("ignore", bnglove.FitWarning)
    counts, process, rows = bnglove.simulate(60, dims=2, mean_count=20).counts, psutil.Process(), []
    for number in range(1, n_fits + 1):
        likelihood = "exact" if number % 4 else "sampled"
        bnglove.fit(counts, seed=number, likelihood=likelihood, threads=2).embedding.most_similar(
            "w0"
        )
        if number in (n_fits // 10, n_fits):
            gc.collect()
            megabytes = f"{process.memory_info().rss / 1e6:.1f}"
            held = len(gc.get_objects()), process.num_threads(), process.num_fds()
            rows.append([f"{number:,}", megabytes, *map("{:,}".format, held)])
    return rows


def leaks():
    header = ["Fits", "Resident MB", "Python's objects", "Threads", "Open files"]
    print_table(
        "What a process holds after many fits", header, in_new_process(2, _held_after, 1000)
    )
