"""Reading tables, against the time that Arrow's CSV reader takes by itself."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import bnglove
from benchmarks.measure import print_table
from bnglove.graphs.edge_files import EdgeTable
from bnglove.io.tables.pairs import COUNTS, EDGES, PairOptions, read_pairs

N_ROWS, N_WORDS, REPEATS = 1_000_000, 30_000, 5


def least_cpu_seconds(work):
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def cases():
    """Each table's columns and delimiter, our reader of it, and the public call around that."""
    rng = np.random.default_rng(0)
    words = np.array([f"word{n}" for n in range(N_WORDS)], object)
    first, second = np.sort(rng.integers(N_WORDS, size=(2, N_ROWS)), axis=0)
    texts = words[first] + " and " + words[second]
    times = np.datetime64("2020-01-01", "s") + rng.integers(10**8, size=N_ROWS)

    def options(kind):
        return PairOptions.checked(kind, None, None, None, "utf-8")

    def documents(path, column):
        return bnglove.read_corpus(path, metadata=column, lazy=True).metadata[column]

    def tokens(path, column):
        return bnglove.read_corpus(path, metadata=column, threads=1).metadata[column]

    yield (
        "Counts",
        {"word1": words[first], "word2": words[second], "count": rng.integers(1, 99, N_ROWS)},
        ",",
        lambda path: read_pairs(path, "table", options(COUNTS)),
        bnglove.Counts.from_table,
    )
    yield (
        "Edges",
        {"source": first, "target": second},
        "\t",
        lambda path: EdgeTable(path, options(EDGES), "#%").edges(),
        bnglove.read_edges,
    )
    for name, column, values in (
        ("Short rows", "party", words[first % 8]),
        ("Times that end in Z", "date", np.datetime_as_string(times, timezone="UTC")),
    ):
        readers = partial(documents, column=column), partial(tokens, column=column)
        yield name, {column: values, "text": texts}, ",", *readers


def against_arrow():
    import pandas as pd
    from pyarrow import csv

    def rows(path):
        for name, columns, delimiter, reader, whole in cases():
            pd.DataFrame(columns).to_csv(path, sep=delimiter, index=False)
            options = csv.ReadOptions(use_threads=False), csv.ParseOptions(delimiter=delimiter)
            arrow, ours, all_in = (
                least_cpu_seconds(partial(work, path))
                for work in (lambda path, o=options: csv.read_csv(path, *o), reader, whole)
            )
            yield name, f"{arrow:.2f}", f"{ours:.2f}", f"{ours / arrow:.1f}", f"{all_in:.2f}"

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"CPU seconds for {N_ROWS:,} rows, the least of {REPEATS} runs:",
            ["Table", "`pyarrow.csv.read_csv`", "Our reader", "Ratio", "With the matrix or tokens"],
            rows(Path(folder, "table.csv")),
        )
