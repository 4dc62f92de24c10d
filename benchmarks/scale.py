"""A Dask cluster, and a GPU."""

import itertools
import time

import numpy as np

import bnglove
from benchmarks.data import wikipedia_file
from benchmarks.measure import THREADS, print_table, timed


def _loopback_megabytes():
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent / 1e6


def on_dask():
    from distributed import Client, LocalCluster

    def measured(client):
        corpus, marks = (
            bnglove.read_corpus(wikipedia_file("AB"), lazy=True, tokenizer="whitespace"),
            [],
        )

        def mark(_=None):
            marks.append((time.perf_counter(), _loopback_megabytes()))

        mark()
        counts = bnglove.count(corpus, client=client)
        mark()
        fit = bnglove.fit(counts, max_dims=100, client=client, callback=mark)
        mark()
        steps = np.diff(marks, axis=0)
        stages = steps[0], np.median(steps[3:12], axis=0), steps[1:].sum(axis=0)
        return *(f"{each:.1f} s, {sent:,.0f} MB" for each, sent in stages), f"{fit.elbo:,.0f}"

    def rows():
        bnglove.fit(bnglove.count([["a", "b", "c"] * 9] * 9), likelihood="sampled")
        yield f"{THREADS} threads", *measured(None)
        options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
        for is_direct, route in ((True, "directly"), (False, "through the scheduler")):
            with (
                LocalCluster(n_workers=THREADS, **options) as workers,
                Client(workers, direct_to_workers=is_direct) as client,
            ):
                warm_up = bnglove.count([["a", "b", "c"] * 9] * 9, client=client)
                bnglove.fit(warm_up, likelihood="sampled", client=client)
                yield f"{THREADS} workers, {route}", *measured(client)

    header = ["On", "Counting", "A sweep", "The whole fit", "ELBO"]
    print_table("Wikipedia AB: time, and all the traffic between processes", header, rows())


def _topical_counts(n_words):
    """Of 100 tokens a word, in documents whose topics tilt Zipf's law in 50 dimensions."""
    rng, words = np.random.default_rng(0), np.array([f"w{n}" for n in range(n_words)], object)
    vectors = rng.normal(scale=0.2, size=(n_words, 50))

    def documents():
        for _ in range(n_words // 100):
            chances = np.exp(vectors @ rng.normal(size=50)) / np.arange(50, 50 + n_words)
            yield from rng.choice(words, (20, 500), p=chances / chances.sum()).tolist()

    return bnglove.count(bnglove.Corpus(documents()), min_count=1)


def device(name="cuda", sizes=(("sampled", 40_000), ("exact", 10_000))):
    import torch

    ways = {"threads": 2}, {}, {"threads": 2, "device": name}

    def row(likelihood, n_words):
        options = {"max_dims": 100, "likelihood": likelihood, "max_iter": 12}
        few, counts = _topical_counts(200), _topical_counts(n_words)
        for way in (ways[0], ways[2]):  # loads the kernels, and starts the device
            bnglove.fit(few, **options, **way)
        runs = [timed(bnglove.fit, counts, **options, **way) for way in ways]
        (ours, two), _, (theirs, on_device) = runs
        times = (f"{each:.1f}" for _, each in runs)
        gap = abs(theirs.elbo / ours.elbo - 1)
        return likelihood, f"{len(counts.words):,}", *times, f"{two / on_device:.1f}×", f"{gap:.0e}"

    hardware = torch.cuda.get_device_name() if name == "cuda" else name
    print_table(
        f"Seconds for a fit of 12 steps on generated text, with {hardware}",
        ["Likelihood", "Words", "Two threads", "All cores", "Device", "Gain", "Relative ELBO gap"],
        itertools.starmap(row, sizes),
    )
