"""Documents as their words' vectors: the mean, and the earth mover's distance between two."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Ints
from bnglove.corpus.token_ids import token_lists
from bnglove.embedding.queries import Key, Lookup, places_of_tokens

_DOCUMENTS_AT_A_TIME = 1024

_MOST_ROUTES = 1_000_000  # pairs of points, which take about a second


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


def earth_movers_distance(sources: Floats, supplies: Ints, targets: Floats, demands: Ints) -> float:
    """Return the least mean Euclidean distance that moves the one distribution onto the other."""
    from scipy.spatial.distance import cdist

    from bnglove.embedding.transport_kernel import least_cost  # it loads numba

    n, m = len(sources), len(targets)
    if n * m > _MOST_ROUTES:
        raise ValueError(
            f"the documents have {n:,} and {m:,} distinct words, whose product may be at most "
            f"{_MOST_ROUTES:,}; compare shorter passages, or use n_similarity"
        )
    costs = cdist(sources, targets)
    if not np.isfinite(costs).all():
        raise ValueError("the vectors are too long to measure their distances; scale them down")
    n_supplied, n_demanded = int(supplies.sum()), int(demands.sum())  # whole numbers stay exact
    return least_cost(costs, supplies * n_demanded, demands * n_supplied) / (
        n_supplied * n_demanded
    )
