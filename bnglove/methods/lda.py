"""A topic for every token, from tomotopy's Gibbs sampler."""

import warnings
from typing import Any

import numpy as np

from bnglove.methods.run import Run
from bnglove.support.arrays import Floats, Ints
from bnglove.support.extras import require
from bnglove.support.progress import progress_bar

WORD_PRIOR = 0.01  # η

_SEEDS = 2**31


def require_tomotopy() -> Any:
    """Import it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about its own built-in types
        return require("tomotopy", "topics")


def assign_topics(
    tokens: Ints, n_words: int, n_topics: int, n_iterations: int, run: Run
) -> tuple[Ints, Floats]:
    """Return each token's topic, which is 0 for the end of a document, and the fitted α."""
    model = require_tomotopy().LDAModel(
        k=n_topics, eta=WORD_PRIOR, seed=int(run.rng.integers(_SEEDS))
    )
    names = np.array(list(map(str, range(n_words))), dtype=object)
    for document in np.split(tokens, np.flatnonzero(tokens >= n_words) + 1):
        if len(document) > 1:
            model.add_doc(names[document[:-1]].tolist())

    with (
        progress_bar("topics", n_iterations, "steps", run.progress) as advance,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "The training result may differ")
        for _ in range(n_iterations):
            model.train(1, workers=run.threads)
            advance(1, "")

    topics = np.zeros(len(tokens), np.uint32)
    topics[tokens < n_words] = np.concatenate([document.topics for document in model.docs])
    return topics, np.array(model.alpha, np.float64).reshape(-1)
