"""Timing, and printing tables."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bnglove._utils.threads import resolve_threads

THREAD_COUNTS = sorted({1, resolve_threads(None)})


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


def median_seconds(work, repeats):
    """The median time of `work`, after one call to warm up."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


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


def print_table(title, header, rows):
    """Print Markdown, each row as soon as it is ready."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
