"""Documents as their words' vectors: the mean, and the earth mover's distance between two."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Numbers
from bnglove.corpus.token_ids import token_lists
from bnglove.embedding.queries import Key, Lookup, places_of_tokens

_DOCUMENTS_AT_A_TIME = 1024

_MOST_ROUTES = 1_000_000  # pairs of points, each a variable of the linear program


def mean_vectors(embedding: Lookup, documents: Iterable[Iterable[Key]]) -> Floats:
    """Return each document's mean over its known tokens, or zero if it has none."""
    pending, vectors = token_lists(documents), embedding.vectors
    means = [np.empty((0, vectors.shape[1]), vectors.dtype)]
    while batch := list(itertools.islice(pending, _DOCUMENTS_AT_A_TIME)):
        places = places_of_tokens(embedding, list(itertools.chain.from_iterable(batch)))
        rows = np.repeat(np.arange(len(batch)), list(map(len, batch)))[places >= 0]
        weights = (1 / np.bincount(rows)[rows]).astype(vectors.dtype)
        shape = len(batch), len(vectors)
        means.append(
            sparse.csr_array((weights, (rows, places[places >= 0])), shape=shape) @ vectors
        )
    return np.concatenate(means)


def earth_movers_distance(
    sources: Floats, supplies: Numbers, targets: Floats, demands: Numbers
) -> float:
    """Return the least mean Euclidean distance that moves the one distribution onto the other."""
    from scipy.optimize import linprog
    from scipy.spatial.distance import cdist

    n, m = len(sources), len(targets)
    if n * m > _MOST_ROUTES:
        raise ValueError(
            f"the documents have {n:,} and {m:,} distinct words, whose product may be at most "
            f"{_MOST_ROUTES:,}; compare shorter passages, or use n_similarity"
        )
    # The flows form an n × m table, whose rows and columns have the given sums.
    ends = np.r_[np.repeat(np.arange(n), m), n + np.tile(np.arange(m), n)]
    sums = sparse.csr_array((np.ones(2 * n * m), (ends, np.tile(np.arange(n * m), 2))))
    masses = np.r_[supplies / supplies.sum(), demands / demands.sum()]
    costs = cdist(sources, targets).ravel()
    return float(linprog(costs, A_eq=sums, b_eq=masses).fun)  # type: ignore[call-overload]
