"""The graph of texts that share rare words. A text is a document, or a run of them."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.threads import run_all
from bnglove.corpus.token_ids import TokenStream

_RARE_SHARE = 0.05  # of the texts hold a rare word, at most
_FEWEST_HOLDERS, _MOST_HOLDERS = 4, 100  # bound that number. The second keeps the time linear
N_NEAREST = 8
_TASKS_A_THREAD = 4


class Bags(NamedTuple):
    """Each text's words and their counts, as the rows of a sparse matrix."""

    offsets: Ints
    words: Ints
    counts: Ints
    n_holders: Ints  # of each word
    lengths: Ints

    @classmethod
    def of(cls, stream: TokenStream, lengths: Ints, documents: Ints, texts: Ints) -> "Bags":
        """Count some documents, each in the text that it is part of. `lengths` are those of all."""
        from bnglove.corpus.units.graph_kernels import fill_bags  # it loads numba

        sizes = np.bincount(texts, lengths[documents]).astype(np.int64)
        documents, texts = documents[np.argsort(texts, kind="stable")], np.sort(texts)
        ends = np.cumsum(lengths + 1)[documents] - 1
        words, counts = np.zeros((2, sizes.sum()), np.int32)
        n_holders = np.zeros(len(stream.words), np.int32)
        spans = ends - lengths[documents], ends
        offsets = fill_bags(stream.ids, *spans, texts, words, counts, n_holders)
        return cls(offsets, words[: offsets[-1]], counts[: offsets[-1]], n_holders, sizes)

    def first(self, n_texts: int) -> "Bags":
        """Return the bags of the first texts alone."""
        if n_texts >= len(self.lengths):
            return self
        words, counts = self.words[: self.offsets[n_texts]], self.counts[: self.offsets[n_texts]]
        n_holders = np.bincount(words, minlength=len(self.n_holders)).astype(np.int32)
        return Bags(self.offsets[: n_texts + 1], words, counts, n_holders, self.lengths[:n_texts])

    def links(self, threads: int) -> Csr:
        """Link each text to its nearest by the cosine of TF-IDF. The matrix is symmetric."""
        from bnglove.corpus.units import graph_kernels as kernels

        n_rows, n_holders = len(self.offsets) - 1, self.n_holders
        most = np.clip(_RARE_SHARE * n_rows, _FEWEST_HOLDERS, _MOST_HOLDERS)
        idf = np.log(n_rows / np.maximum(n_holders, 1)) * ((n_holders > 1) & (n_holders <= most))
        weighted = kernels.unit_tfidf(self.offsets, self.words, self.counts, idf.astype(np.float32))
        by_row = sparse.csr_array(weighted, shape=(n_rows, len(idf)))
        matrices: Any = [(m.indptr, m.indices, m.data) for m in (by_row, by_row.tocsc())]

        nearest = np.zeros((n_rows, N_NEAREST), np.int32)
        cosines = np.zeros(nearest.shape, np.float32)
        step = -(-n_rows // (_TASKS_A_THREAD * threads))

        def fill(first: int) -> None:
            rows = slice(first, first + step)
            kernels.nearest_rows(matrices[0], matrices[1], first, nearest[rows], cosines[rows])

        run_all(fill, range(0, n_rows, step), threads)
        offsets = np.arange(n_rows + 1, dtype=np.int32) * N_NEAREST
        one_way = sparse.csr_array((cosines.ravel(), nearest.ravel(), offsets), (n_rows, n_rows))
        return one_way + one_way.T


def louvain(links: Csr, resolution: float) -> Ints:
    """Return each node's community. A higher resolution gives smaller ones."""
    from bnglove.corpus.units.graph_kernels import move_nodes  # it loads numba

    communities: Ints = np.arange(links.shape[0])
    price = resolution / (links.data.sum(dtype=float) or 1)
    while True:
        degrees = links.sum(axis=1).astype(float)
        moved = numbered(move_nodes(links.indptr, links.indices, links.data, degrees, price))
        if moved.max(initial=-1) + 1 == len(moved):
            return communities
        communities, links = moved[communities], merged(links, moved)


def merged(links: Csr, communities: Ints) -> Csr:
    """Return the links between communities. The diagonal holds those within them."""
    cells = np.arange(len(communities), dtype=np.int32), communities.astype(np.int32)
    members = sparse.csr_array((np.ones(len(communities), np.float32), cells))
    return sparse.csr_array(members.T) @ links @ members


def numbered(values: Ints) -> Ints:
    """Return the rank of each value among the distinct ones."""
    return np.unique(values, return_inverse=True)[1]
