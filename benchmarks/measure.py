"""Timing, and printing tables."""

import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bnglove._utils.threads import resolve_threads

THREADS = resolve_threads(None)
THREAD_COUNTS = sorted({1, THREADS})


def timed(work, *arguments, **options):
    """The result of `work`, and its seconds."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - start


def seconds(work):
    return timed(work)[1]


def cpu_timed(work, *arguments, **options):
    """The result of `work`, and the CPU seconds of all threads and of any finished children."""

    def clock():
        return time.process_time() + sum(os.times()[2:4])

    start = clock()
    result = work(*arguments, **options)
    return result, clock() - start


def median_timed(work, repeats):
    """The result of a first call, which warms up, and the median seconds of some more."""
    return work(), statistics.median(seconds(work) for _ in range(repeats))


def _on_cores(n_cores, work, arguments):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])
    return work(*arguments)


def in_new_process(n_cores, work, *arguments):
    """Run `work` in a fresh interpreter that may use only `n_cores` cores (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_on_cores, n_cores, work, arguments).result()


def peak_megabytes():
    """The most memory that this process has held since it started (Linux)."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def as_times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def say(line):
    """Show progress, apart from the tables."""
    print(line, file=sys.stderr, flush=True)


def print_table(title, header, rows, aligned=False):
    """Print Markdown, each row as soon as it is ready. To be `aligned`, it waits for them all."""
    widths = [0] * len(header)
    if aligned:
        rows = list(rows)
        widths = [max(map(len, map(str, column))) for column in zip(header, *rows, strict=True)]

    def line(cells):
        return f"| {' | '.join(map(str.ljust, map(str, cells), widths))} |"

    rule = "".join("-" * max(3, width + 2) + "|" for width in widths)
    print(f"\n{title}\n\n{line(header)}\n|{rule}", flush=True)
    for row in rows:
        print(line(row), flush=True)
