"""The classic embedding methods. From `Counts` or a corpus, all but `pmi` give an `Embedding`.

A function that is listed here is in `registry`, and so on the command line and in the vectorizer.
"""

from bnglove.methods.glove import glove, rand_walk
from bnglove.methods.node_vectors import euclidean, line, poincare
from bnglove.methods.svd import lsa, pmi, ppmi_svd
from bnglove.methods.swivel import swivel
from bnglove.methods.topic_vectors import topic_vectors
from bnglove.methods.word2vec import cbow, word2vec

__all__ = [
    "cbow",
    "euclidean",
    "glove",
    "line",
    "lsa",
    "pmi",
    "poincare",
    "ppmi_svd",
    "rand_walk",
    "swivel",
    "topic_vectors",
    "word2vec",
]
