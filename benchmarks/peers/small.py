"""The peers for small corpora. Mittens and à la carte are written from their papers."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

import bnglove
from benchmarks.data import tokenised_file
from benchmarks.measure import THREADS
from benchmarks.peers import word2vec


def as_file(name, corpus):
    """The corpus in the form that gensim reads fastest."""
    return word2vec.with_short_lines(tokenised_file(name, lambda: corpus))


def skip_gram(path, dims=100, window=5, epochs=5, subsample=1e-3, threads=THREADS):
    options = {"vector_size": dims, "window": window, "epochs": epochs, "sample": subsample}
    return word2vec.timed_training(path, threads, sg=1, **options)[0]


def fasttext(path, dims=100, window=5, epochs=5, subsample=1e-3, threads=THREADS):
    """Return gensim's keyed vectors, which also answer for unseen words."""
    from gensim.models import FastText

    options = {"vector_size": dims, "window": window, "epochs": epochs, "sample": subsample}
    return FastText(corpus_file=str(path), sg=1, workers=threads, **options).wv


def ppmi_svd(path, dims=100, window=5, subsample=None, threads=THREADS):
    counts = bnglove.count(
        bnglove.read_corpus(path, tokenizer="whitespace"), window=window, subsample=subsample
    )
    return bnglove.methods.ppmi_svd(counts, dims=dims, threads=threads)


def mittens(path, pretrained, window=10, strength=0.1, epochs=10, length=5.0):
    """GloVe, with a penalty of `strength` |w + c - r|² (Dingwall and Potts 2018).

    `length` is that of the pretrained vectors r. GloVe's own are about 5, and MiniLM's are 1.
    """
    counts = bnglove.count(
        bnglove.read_corpus(path, tokenizer="whitespace"), window=window, weights="harmonic"
    )
    cells, rng = (counts.matrix + counts.matrix.T).tocoo(), np.random.default_rng(0)
    targets = pretrained[counts.words]
    targets = (length * (targets - targets.mean(axis=0))).astype(np.float32)
    noise = rng.normal(0, 0.01, (2, *targets.shape)).astype(np.float32)
    vectors, biases = targets / 2 + noise, np.zeros((2, len(targets)))

    order = rng.permutation(cells.nnz)
    rows, columns, values = cells.row[order], cells.col[order], cells.data[order]
    weights = np.minimum(values / 100, 1) ** 0.75
    shares = strength / (2 * np.maximum(np.bincount(rows, minlength=len(targets)), 1))
    squares = np.ones((2, 2, len(targets)))
    parts = [np.array_split(each, THREADS) for each in (rows, columns, np.log(values), weights)]

    def train(*own):  # the threads take no locks, as in GloVe's own program
        _mittens_epoch(*own, vectors, biases, squares, targets, shares)

    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(epochs):
            list(pool.map(train, *parts))
    return bnglove.Embedding(vectors.sum(axis=0), counts.words)


@numba.njit(fastmath=True, nogil=True)
def _mittens_epoch(rows, columns, logs, weights, vectors, biases, squares, targets, shares):
    """AdaGrad with one sum of squares a vector. Each cell bears its share of its words' penalty."""
    dims, rate = targets.shape[1], 0.05
    steps = np.empty((2, dims), np.float32)
    for cell in range(len(rows)):
        pair = rows[cell], columns[cell]
        product = np.float32(0)
        for d in range(dims):
            product += vectors[0, pair[0], d] * vectors[1, pair[1], d]
        error = weights[cell] * (product + biases[0, pair[0]] + biases[1, pair[1]] - logs[cell])
        for side in range(2):
            word, partner = pair[side], vectors[1 - side, pair[1 - side]]
            total, pull = np.float32(0), np.float32(2 * shares[word])
            for d in range(dims):
                gap = vectors[0, word, d] + vectors[1, word, d] - targets[word, d]
                steps[side, d] = np.float32(error) * partner[d] + pull * gap
                total += steps[side, d] ** 2
            squares[0, side, word] += total / dims
            squares[1, side, word] += error**2
        for side in range(2):
            word = pair[side]
            size = np.float32(rate / np.sqrt(squares[0, side, word]))
            for d in range(dims):
                vectors[side, word, d] -= size * steps[side, d]
            biases[side, word] -= rate * error / np.sqrt(squares[1, side, word])


def context_means(corpus, words, embedding, window, frequencies):
    """The mean vector of each word's contexts, with frequent ones weighted down as in word2vec."""
    counts = bnglove.count(corpus, window=window, vocabulary=[*words, *embedding.words])
    weights = np.minimum(1, np.sqrt(1e-4 * frequencies.sum() / frequencies))
    partners = counts.matrix[: len(words), len(words) :].multiply(weights).tocsr()
    return partners @ embedding.vectors / np.maximum(partners.sum(axis=1), 1e-9)[:, None]


def a_la_carte(corpus, embedding, window, frequencies):
    """The matrix from those means to a word's vector (Khodak and others 2018)."""
    counts = bnglove.count(corpus, window=window, vocabulary=embedding.words)
    weights = np.minimum(1, np.sqrt(1e-4 * frequencies.sum() / frequencies))
    partners = (counts.matrix + counts.matrix.T).multiply(weights).tocsr()
    means = partners @ embedding.vectors / np.maximum(partners.sum(axis=1), 1e-9)[:, None]
    roots = np.sqrt(np.log(frequencies))[:, None]
    return np.linalg.lstsq(roots * means, roots * embedding.vectors, None)[0]
