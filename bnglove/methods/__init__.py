"""The classic embedding methods. From `Counts` or a corpus, all but `pmi` give an `Embedding`."""

from bnglove.methods.association import pmi, ppmi_svd
from bnglove.methods.global_vectors import glove
from bnglove.methods.hyperbolic import poincare
from bnglove.methods.latent_semantics import lsa
from bnglove.methods.prediction import word2vec
from bnglove.methods.proximity import line
from bnglove.methods.random_walk import rand_walk
from bnglove.methods.shards import swivel
from bnglove.methods.topics import topic_vectors

__all__ = [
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
