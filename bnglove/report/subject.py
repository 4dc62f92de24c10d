"""What a report is about: a fit, or vectors from anywhere, and any edges between the words."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove._utils.messages import brief
from bnglove.counting import Counts
from bnglove.counting.access import (
    index_of,
)
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import room
from bnglove.embedding.queries import word_index
from bnglove.graphs.adjacency import adjacency, check_edges, degrees, sources_of
from bnglove.model.density import kernel_of
from bnglove.posterior import Fit

MOST_LINKS_A_NODE = 10

_MOST_PATHS = 10**8


class Subject(NamedTuple):
    """Words by rank: the most frequent first, or those with the most edges.

    Without either, an `Embedding` keeps its order, but for the Poincaré ball's order of depth.
    """

    fit: Fit | None
    places: Ints  # of each ranked word in the source
    words: list[str]
    vectors: Floats
    clusters: Ints
    geometry: str
    links: Ints  # (N, 2): the ranks at the ends of the edges to draw

    @classmethod
    def of(cls, source: Fit | Embedding, edges: Counts | None = None) -> "Subject":
        """Rank the words of a user's argument."""
        if not isinstance(source, Fit | Embedding):
            raise TypeError(f"expected a Fit or an Embedding, got {brief(source)}")
        fit, embedding = (source, source.embedding) if isinstance(source, Fit) else (None, source)
        if not embedding.words:
            raise ValueError("the embedding has no words to show")

        if edges is None:
            places = np.argsort(-_prominence(fit, embedding), kind="stable")
            links = np.empty((0, 2), np.int64)
        else:
            graph = adjacency(check_edges("edges", edges), word_index(embedding))
            if graph.nnz == 0:
                raise ValueError("no edge joins two of the words, so these are another graph's")
            places = np.argsort(-degrees(graph), kind="stable")
            links = np.argsort(places)[drawn_links(graph, edges.ordered)]

        words = [embedding.words[place] for place in places]
        clusters = np.zeros_like(places) if fit is None else fit.cluster_labels[places]
        vectors = embedding.vectors[places]
        return cls(fit, places, words, vectors, clusters, embedding.geometry, links)

    def ranks_of(self, words: list[str]) -> list[int]:
        """Return the ranks of some of the fit's words."""
        assert self.fit is not None
        return np.argsort(self.places)[
            list(map(index_of(self.fit.model.counts).find, words))
        ].tolist()


def _prominence(fit: Fit | None, embedding: Embedding) -> Numbers:
    if fit is not None:
        frequencies = fit.model.counts.frequencies
        return kernel_of(fit.model).margins if frequencies is None else frequencies
    if embedding.geometry == "poincare":
        return room(embedding.vectors)
    return np.zeros(len(embedding))


def check_fit(fit: object) -> Fit:
    """Return `fit` if it is one."""
    if not isinstance(fit, Fit):
        raise TypeError(f"this figure needs a Fit, got {brief(fit)}")
    return fit


def drawn_links(links: Csr, is_directed: bool) -> Ints:
    """Return pairs of nodes, (N, 2). A transitive closure gives only the links to parents."""
    if is_directed:
        links = _reduced(links)
    sources = sources_of(links)
    heaviest_first = np.lexsort((-links.data, sources))
    kept = heaviest_first[np.arange(links.nnz) - links.indptr[sources] < MOST_LINKS_A_NODE]
    return np.unique(np.sort(np.column_stack([sources[kept], links.indices[kept]])), axis=0)


def _reduced(links: Csr) -> Csr:
    is_linked = links.astype(bool)
    if np.diff(links.indptr)[links.indices].sum() > _MOST_PATHS:
        return links
    two_steps = is_linked @ is_linked
    if (two_steps > is_linked).nnz:
        return links
    return sparse.csr_array(links.multiply(is_linked > two_steps))
