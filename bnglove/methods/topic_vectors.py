"""Topic-combined word vectors (TCV), with tomotopy's LDA.

The method is from 主題聯合詞向量模型, by Wu, Yang, Chen, Wang and Zhang.
"""

import functools
import warnings
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_choice, check_integer
from bnglove._utils.extras import require
from bnglove._utils.native import native
from bnglove._utils.processes import holding
from bnglove._utils.progress import progress_bar
from bnglove.embedding.in_context import COMBINATIONS, TopicEmbedding, Topics, with_topics
from bnglove.methods.run import Run, Training
from bnglove.methods.word2vec import WIDEST_WINDOW, Windows, train_windows

_MOST_TOPICS = 10_000
_BYTES_A_TOKEN = 40

WORD_PRIOR = 0.01  # η

_SEEDS = 2**31

# tomotopy holds the GIL for a whole pass, so Ctrl-C could not stop a long one in this process.
_MOST_WORK_HERE = 1e8  # tokens × (topics + 50)


def topic_vectors(
    corpus: Iterable[Iterable[str]],
    *,
    dims: int = 100,
    topics: int = 200,
    lda_iterations: int = 100,
    combination: Literal["tcv", "twe"] = "tcv",
    window: int = 5,
    subsample: float | None = 1e-3,
    epochs: int = 5,
    learning_rate: float = 0.025,
    min_count: int = 5,
    min_docfreq: int = 1,
    max_words: int | None = None,
    vocabulary: Iterable[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> TopicEmbedding:
    """Train a vector for each word and each LDA topic, which give words vectors in context.

    LDA gives every token a topic. Then its word and its topic each predict its neighbours, by
    skip-gram with hierarchical softmax. This needs the ``topics`` extra. A seed repeats the result
    on one thread.

    Parameters
    ----------
    corpus : Corpus or iterable of iterable of str
    dims : int
        Of a word's vector w, and of a topic's z. A vector in context is twice as long.
    topics, lda_iterations : int
    combination : {"tcv", "twe"}
        A word under a topic is w scaled to the length of z and then z, or plain w and then z.
    window, subsample, epochs, learning_rate, min_count, min_docfreq, max_words, vocabulary
        As in `word2vec`.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    TopicEmbedding

    Raises
    ------
    DivergenceError
    """
    from bnglove.methods.token_runs import (  # it loads numba
        counts_by_document,
        inverse_document_frequencies,
        open_text,
    )

    topics = check_integer("topics", topics, most=_MOST_TOPICS)
    lda_iterations = check_integer("lda_iterations", lda_iterations)
    options = {
        "topics": topics,
        "lda_iterations": lda_iterations,
        "combination": check_choice("combination", combination, COMBINATIONS),
    }
    window = check_integer("window", window, most=WIDEST_WINDOW)
    common = "topic_vectors", dims, seed, threads, progress
    run = Training(*common, epochs=epochs, learning_rate=learning_rate, **options)
    require_tomotopy()

    choice = {"min_count": min_count, "min_docfreq": min_docfreq, "max_words": max_words}
    with open_text(
        corpus, run, **choice, vocabulary=vocabulary, window=window, subsample=subsample
    ) as text:
        n_words = len(text.words)
        run.check_memory(n_words, 20, _BYTES_A_TOKEN * text.n_ids + 8 * n_words * topics)
        runs = list(text.all_tokens())
    idf = inverse_document_frequencies(counts_by_document(runs, n_words, run.threads))
    tokens = np.concatenate(runs)
    del runs
    assigned, alpha = assign_topics(tokens, n_words, topics, lda_iterations, run)

    def select(start: int, end: int, epoch: int) -> tuple[Ints, Ints]:
        own = tokens[start:end]
        is_kept = sieve.survivors(own, epoch * len(tokens) + start)
        return own[is_kept], assigned[start:end][is_kept] + np.uint32(n_words)

    sieve = text.plan.sieve(np.arange(n_words))
    loss, depth = native.HierarchicalSoftmax(text.plan.frequencies), n_words.bit_length()
    windows = Windows(len(tokens), select, n_words, topics, loss, 2 * depth, window, False)
    word_vectors, own_vectors = np.split(train_windows(windows, run), [n_words])

    is_word = tokens < n_words
    cells = np.ones(np.count_nonzero(is_word), np.int64), (tokens[is_word], assigned[is_word])
    counts = sparse.csr_array(cells, shape=(n_words, topics))
    found = Topics(own_vectors.copy(), counts, alpha, WORD_PRIOR, idf, combination)
    return with_topics(text.embedding(word_vectors, run), found)


def require_tomotopy() -> Any:
    """Import it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about its own built-in types
        return require("tomotopy", "topics")


def assign_topics(
    tokens: Ints, n_words: int, n_topics: int, n_iterations: int, run: Run
) -> tuple[Ints, Floats]:
    """Return each token's topic, which is 0 for the end of a document, and the fitted α."""
    seed = int(run.rng.integers(_SEEDS))
    make = functools.partial(_Sampler, tokens, n_words, n_topics, seed, run.threads)
    with (
        progress_bar("topics", n_iterations, "steps", run.progress) as advance,
        holding(make, in_worker=len(tokens) * (n_topics + 50) > _MOST_WORK_HERE) as call,
    ):
        for _ in range(n_iterations):
            call("step")
            advance(1, "")
        return call("result")


class _Sampler:
    def __init__(self, tokens: Ints, n_words: int, n_topics: int, seed: int, threads: int) -> None:
        self._is_word, self._threads = tokens < n_words, threads
        self._model = require_tomotopy().LDAModel(k=n_topics, eta=WORD_PRIOR, seed=seed)
        names = np.array(list(map(str, range(n_words))), dtype=object)
        for document in np.split(tokens, np.flatnonzero(~self._is_word) + 1):
            if len(document) > 1:
                self._model.add_doc(names[document[:-1]].tolist())

    def step(self) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The training result may differ")
            self._model.train(1, workers=self._threads)

    def result(self) -> tuple[Ints, Floats]:
        topics = np.zeros(len(self._is_word), np.uint32)
        topics[self._is_word] = np.concatenate([document.topics for document in self._model.docs])
        return topics, np.array(self._model.alpha, np.float64).reshape(-1)
