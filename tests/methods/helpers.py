import functools

import numpy as np

import bnglove
from bnglove import methods

FROM_COUNTS = {
    "ppmi_svd": methods.ppmi_svd,
    "glove": functools.partial(methods.glove, epochs=60),
    "swivel": functools.partial(methods.swivel, epochs=100),
    "rand_walk": functools.partial(methods.rand_walk, epochs=60),
}
FROM_TEXT = {
    "lsa": methods.lsa,
    **{
        f"{architecture}-{loss}": functools.partial(
            methods.word2vec, architecture=architecture, loss=loss, subsample=None
        )
        for architecture in ("skipgram", "cbow")
        for loss in ("negative", "hierarchical")
    },
    "topic_vectors": functools.partial(
        methods.topic_vectors, topics=3, lda_iterations=20, subsample=None
    ),
}
NAMES = [*FROM_COUNTS, *FROM_TEXT]
TRAINED = [name for name in NAMES if name not in ("ppmi_svd", "lsa")]


def train(name, documents, min_count=1, vocabulary=None, **options):
    """Any method, from token lists."""
    choice = {"min_count": min_count, "vocabulary": vocabulary}
    if name in FROM_TEXT:
        return FROM_TEXT[name](documents, **choice, **options)
    return FROM_COUNTS[name](bnglove.count(documents, **choice), **options)


def topical_documents(n_documents=300, seed=0):
    """Each is mostly of a0 to a9, b0 to b9 or c0 to c9. "bank" is in those of a and of b."""
    rng = np.random.default_rng(seed)
    documents = []
    for topic in rng.integers(3, size=n_documents):
        letters = np.where(rng.random(30) < 0.9, topic, rng.integers(3, size=30))
        tokens = [f"{'abc'[letter]}{rng.integers(10)}" for letter in letters]
        documents.append(tokens[:15] + ["bank"] * int(topic < 2) + tokens[15:])
    return documents
