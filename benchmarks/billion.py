"""From a billion tokens in files to their fit, in one process."""

import tempfile
import warnings
from pathlib import Path

import bnglove
from benchmarks import topical_text
from benchmarks.measure import THREADS, in_new_process, peak_megabytes, print_table, timed
from bnglove._utils.threads import ordered_map

TOKENS_A_FILE = 100_000_000


def _fitted(paths):
    warnings.simplefilter("ignore", bnglove.FitWarning)
    counts, counting = timed(
        lambda: bnglove.count(bnglove.read_corpus(paths, tokenizer="whitespace"))
    )
    size = f"{len(counts.words):,} words, {counts._sizes()[0]:,} non-zero cells"
    first_row = "Reading and counting", f"{counting:.0f}", f"{peak_megabytes():,.0f}", size
    fit, fitting = timed(bnglove.fit, counts, max_dims=100)
    embedding, megabytes = fit.embedding, peak_megabytes()
    result = f"{fit.n_dims} dimensions, quality {topical_text.share_with_own_topic(embedding):.0%}"
    return first_row, ("Fitting, `max_dims=100`", f"{fitting:.0f}", f"{megabytes:,.0f}", result)


def from_files(n_files=10):
    def write(seed):
        return topical_text.write(Path(folder, f"{seed}.txt"), TOKENS_A_FILE, seed)

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"{n_files * TOKENS_A_FILE:,} generated tokens, {THREADS} threads",
            ["Stage", "Seconds", "Peak MB so far", "Result"],
            in_new_process(THREADS, _fitted, list(ordered_map(write, range(n_files), THREADS))),
        )
