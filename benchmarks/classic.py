"""The classic methods against their usual implementations, on Wikipedia AA with 100 dimensions."""

import importlib
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import bnglove
from benchmarks import judging
from benchmarks.data import find_rscript, wikipedia_file
from benchmarks.measure import THREAD_COUNTS, print_table, timed
from benchmarks.peers import word2vec
from bnglove import methods

THREADS = max(THREAD_COUNTS)
GLOVE = {"x_max": 10, "learning_rate": 0.15}  # the rate is rsparse's default
RSPARSE_EPOCHS = 10  # its default


def against_gensim():
    import gensim.models  # noqa: F401 (before the clock starts)

    path = word2vec.with_short_lines(wikipedia_file())
    methods.word2vec([["a", "b"] * 9], subsample=0.9)  # fills numba's cache

    def row(loss, architecture):
        options = {"architecture": architecture, "loss": loss}
        ours, our_time = timed(
            lambda: methods.word2vec(bnglove.read_corpus(path, tokenizer="whitespace"), **options)
        )
        tree = {"hs": 1, "negative": 0} if loss == "hierarchical" else {}
        theirs, their_time = timed(word2vec.train, path, THREADS, sg=architecture != "cbow", **tree)
        scores = zip(*map(judging.english_scores, (ours, theirs)), strict=True)
        times = f"{our_time:.0f} / {their_time:.0f}", f"{their_time / our_time:.1f}×"
        return f"{architecture}, {loss}", *times, *(f"{a:.3f} / {b:.3f}" for a, b in scores)

    print_table(
        f"word2vec from a file, ours / gensim's, {THREADS} threads",
        ["Method", "Seconds", "Speed", *judging.ENGLISH],
        itertools.starmap(
            row, itertools.product(["negative", "hierarchical"], ["skipgram", "cbow"])
        ),
    )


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
        command = [find_rscript("rsparse"), script, file, *map(str, numbers)]
        seconds = float(subprocess.check_output(command).split()[-1])
        vectors, biases = np.split(np.fromfile(file), [200 * n_words])
    return *np.dstack([vectors.reshape(2, n_words, 100), biases.reshape(2, n_words)]), seconds


def against_rsparse():
    counts = bnglove.count(
        bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace"), weights="harmonic"
    )
    cells = counts.matrix.tocoo()

    def row(name, epochs, seconds, left, right):
        embedding = bnglove.Embedding((left + right)[:, :-1], counts.words)
        scores = (f"{score:.3f}" for score in judging.english_scores(embedding))
        speed = f"{seconds:.0f}", f"{their_time / seconds:.1f}×"
        return name, epochs, *speed, f"{_glove_loss(cells, left, right):.4f}", *scores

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
    header = ["GloVe", "Epochs", "Seconds", "Speed", "Loss", *judging.ENGLISH]
    print_table(f"To the loss that rsparse reaches, {THREADS} threads", header, rows())


def against_scikit_learn():
    from scipy.linalg import subspace_angles
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    corpus = bnglove.read_corpus(wikipedia_file(), tokenizer="whitespace")
    counts = bnglove.count(corpus)
    methods.lsa([["a", "b"] * 9])  # fills numba's cache
    by_document = TfidfVectorizer(analyzer=list, vocabulary=counts.words).fit_transform(corpus).T

    def row(name, method, source, matrix):
        ours, our_time = timed(method, source)
        matrix = matrix.tocsr().astype(np.float32)
        cells = [name, f"{our_time:.1f}"]
        for algorithm in ("arpack", "randomized"):
            solver = TruncatedSVD(100, algorithm=algorithm, random_state=0)
            theirs, their_time = timed(solver.fit_transform, matrix)
            angle = np.degrees(
                subspace_angles(ours.vectors.astype(float), theirs.astype(float)).max()
            )
            cells += [f"{their_time:.1f}, {their_time / our_time:.1f}×", f"{angle:.2f}°"]
        return cells

    cases = [
        ("PPMI-SVD", methods.ppmi_svd, counts, methods.pmi(counts)),
        ("LSA", methods.lsa, corpus, by_document),
    ]
    header = ["Method", "Ours, s", "ARPACK, s", "Largest angle", "Randomised, s", "Largest angle"]
    title = "Ours from counts or tokens, against TruncatedSVD on the ready float32 matrix"
    print_table(title, header, itertools.starmap(row, cases))


def lsa_at_equal_accuracy():
    from scipy.linalg import subspace_angles
    from scipy.sparse.linalg import svds
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    corpus = bnglove.read_corpus(wikipedia_file("AB"), tokenizer="whitespace")
    methods.lsa([["a", "b"] * 9])  # fills numba's cache
    ours, our_time = timed(methods.lsa, corpus)
    matrix = TfidfVectorizer(analyzer=list, vocabulary=ours.words).fit_transform(corpus).T.tocsr()
    exact, single = svds(matrix, 100, random_state=0)[0], matrix.astype(np.float32)

    def angle(vectors):
        return np.degrees(subspace_angles(exact, vectors.astype(float)).max())

    def theirs(n_oversamples):
        for n_iter in (4, 6, 8, 10, 12, 16, 20, 24, 32, 48):
            solver = TruncatedSVD(100, n_iter=n_iter, n_oversamples=n_oversamples, random_state=0)
            vectors, their_time = timed(solver.fit_transform, single)
            if angle(vectors) < 1:
                break
        name = f"Randomised, `n_oversamples={n_oversamples}, n_iter={n_iter}`"
        return name, f"{angle(vectors):.2f}°", f"{their_time:.1f}", f"{their_time / our_time:.1f}×"

    first = "Ours, from tokens", f"{angle(ours.vectors):.2f}°", f"{our_time:.1f}", ""
    print_table(
        "LSA of Wikipedia AB, with the fewest iterations that come within 1° of the exact subspace",
        ["Solver", "Largest angle", "Seconds", "Ratio"],
        itertools.chain([first], map(theirs, (100, 200))),
    )


def compare():
    command = [sys.executable, "-m", "bnglove", "compare", wikipedia_file(), "--max-dims", "100"]
    command += ["--tokenizer", "whitespace"]
    command += ["--methods", "ppmi-svd,lsa,glove,swivel,rand-walk,word2vec,cbow,poincare", "--json"]
    command += [f"--pairs={judging.evaluation_file(name)}" for name in judging.JUDGEMENTS.values()]
    command += [f"--analogies={judging.evaluation_file('questions-words.txt')}"]
    results = json.loads(subprocess.check_output(command))["methods"]

    def row(result):
        scores = (
            "" if each["score"] is None else f"{each['score']:.3f}" for each in result["scores"]
        )
        return f"`{result['method']}`", f"{result['seconds']:.0f}", result["n_dims"], *scores

    first = results[0]["scores"]
    halves = [f"{(each['high'] - each['low']) / 2:.3f}" for each in first]
    covered = ["{n_scored:,} of {n_total:,}".format(**each) for each in first]
    last = [("Half the 90% interval", "", "", *halves), ("Coverage", "", "", *covered)]
    header = ["Method", "Seconds", "Dimensions", *judging.ENGLISH]
    print_table("`bnglove compare` on Wikipedia AA", header, [*map(row, results), *last])
