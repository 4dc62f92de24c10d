"""GloVe against rsparse, and all the methods side by side, on Wikipedia AA in 100 dimensions."""

import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import wikipedia_file
from benchmarks.measure import THREADS, print_table, timed
from benchmarks.needs import rscript
from bnglove import methods

GLOVE = {"x_max": 10, "learning_rate": 0.15}  # the rate is rsparse's default
RSPARSE_EPOCHS = 10  # its default


def _glove_loss(cells, left, right):
    """The mean cost of some cells off the diagonal, both ways round, given (u, b) and (v, c)."""
    chosen = np.random.default_rng(0).choice(np.flatnonzero(cells.row != cells.col), 500_000)
    counts, ends = cells.data[chosen], (cells.row[chosen], cells.col[chosen])
    misses = [
        np.einsum("nd,nd->n", left[i, :-1], right[j, :-1])
        + left[i, -1]
        + right[j, -1]
        - np.log(counts)
        for i, j in (ends, ends[::-1])
    ]
    return 0.5 * np.mean(np.minimum(counts / GLOVE["x_max"], 1) ** 0.75 * np.square(misses))


def _rsparse(cells):
    n_words = cells.shape[0]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cells")
        parts = cells.row.astype("i4"), cells.col.astype("i4"), cells.data.astype("f8")
        order = np.random.default_rng(0).permutation(cells.nnz)  # it diverges on sorted cells
        file.write_bytes(b"".join(part[order].tobytes() for part in parts))
        numbers = cells.nnz, n_words, THREADS, RSPARSE_EPOCHS, *GLOVE.values()
        script = Path(__file__).parent / "peers" / "glove.R"
        command = [rscript(), script, file, *map(str, numbers)]
        seconds = float(subprocess.check_output(command).split()[-1])
        vectors, biases = np.split(np.fromfile(file), [200 * n_words])
    return *np.dstack([vectors.reshape(2, n_words, 100), biases.reshape(2, n_words)]), seconds


def against_rsparse():
    counts = bnglove.count(
        bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), weights="harmonic"
    )
    cells = counts.matrix.tocoo()

    def row(name, epochs, seconds, left, right):
        speed = f"{seconds:.0f}", f"{their_time / seconds:.1f}×"
        return name, epochs, *speed, f"{_glove_loss(cells, left, right):.4f}"

    def ours(epochs):
        """The biases are not returned, so they are taken from the tables."""
        module = importlib.import_module("bnglove.methods.glove")  # the name is the function's too
        with patch.object(module, "train_cells", wraps=module.train_cells) as spy:
            seconds = timed(methods.glove, counts, epochs=epochs, **GLOVE)[1]
        words, contexts = (table.values for table in spy.call_args.args[1:3])
        return seconds, words[:, :101], contexts[:, [*range(100), 101]]

    def rows():
        yield row("rsparse", RSPARSE_EPOCHS, their_time, *theirs)
        for epochs in (3, 4, 6, 8, 10, 12, 15, 20, 30):
            result = ours(epochs)
            if _glove_loss(cells, *result[1:]) <= _glove_loss(cells, *theirs):
                break
        yield row("Ours", epochs, *result)

    *theirs, their_time = _rsparse(cells)
    header = ["GloVe", "Epochs", "Seconds", "Speed", "Loss"]
    print_table(f"To the loss that rsparse reaches, {THREADS} threads", header, rows())


def compare():
    command = [sys.executable, "-m", "bnglove", "compare", wikipedia_file(), "--max-dims", "100"]
    command += ["--tokenizer", "whitespace"]
    command += ["--methods", "ppmi-svd,lsa,glove,swivel,rand-walk,word2vec,cbow", "--json"]
    command += [f"--pairs={judging.evaluation_file(name)}" for name in judging.JUDGEMENTS.values()]
    command += [f"--analogies={judging.evaluation_file('questions-words.txt')}"]
    results = json.loads(subprocess.check_output(command))["methods"]

    def row(result):
        scores = (f"{each['score']:.3f}" for each in result["scores"])
        return f"`{result['method']}`", result["n_dims"], *scores

    first = results[0]["scores"]
    halves = [f"{(each['high'] - each['low']) / 2:.3f}" for each in first]
    covered = ["{n_scored:,} of {n_total:,}".format(**each) for each in first]
    last = [("Half the 90% interval", "", *halves), ("Coverage", "", *covered)]
    header = ["Method", "Dimensions", *judging.ENGLISH]
    print_table("`bnglove compare` on Wikipedia AA", header, [*map(row, results), *last])
