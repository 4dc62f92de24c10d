"""Counting against quanteda."""

import subprocess
from pathlib import Path

import bnglove
from benchmarks.data import wikipedia_file
from benchmarks.measure import THREAD_COUNTS, median_timed, print_table
from benchmarks.needs import rscript


def against_quanteda():
    path = wikipedia_file()
    corpus = bnglove.read_corpus(path, tokenizer="whitespace")
    n_cells = bnglove.count(corpus).matrix.nnz

    def row(threads):
        command = [rscript(), Path(__file__).parent / "peers" / "fcm.R", path, str(threads)]
        _, theirs, their_cells = map(float, subprocess.check_output(command).split())
        assert their_cells == n_cells
        _, ours = median_timed(lambda: bnglove.count(corpus, threads=threads), 5)
        return threads, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"

    print_table(
        f"Counting {corpus.n_tokens:,} tokens into {n_cells:,} cells, from token ids",
        ["Threads", "Ours, s", "quanteda's fcm, s", "Ratio"],
        map(row, THREAD_COUNTS),
    )
