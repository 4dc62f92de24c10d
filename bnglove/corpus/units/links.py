"""Links between texts that share rare words. A *node* is a document, or several as one text."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.threads import run_all
from bnglove.corpus.token_ids import TokenStream

_RARE_SHARE = 0.05  # of the nodes hold a rare word, at most
_FEWEST_HOLDERS, _MOST_HOLDERS = 4, 100  # bound that number. The second keeps the time linear
N_NEAREST = 8
_TASKS_A_THREAD = 4


class Bags(NamedTuple):
    """Each node's words and their counts, as the rows of a sparse matrix."""

    offsets: Ints
    words: Ints
    counts: Ints
    n_holders: Ints  # of each word
    sizes: Ints  # of each node, in tokens

    @classmethod
    def of(cls, stream: TokenStream, lengths: Ints, documents: Ints, nodes: Ints) -> "Bags":
        """Count some documents, each in its node. `lengths` are those of all the documents."""
        from bnglove.corpus.units.graph_kernels import fill_bags  # it loads numba

        order = np.argsort(nodes, kind="stable")
        ends, lengths = np.cumsum(lengths + 1)[documents[order]] - 1, lengths[documents[order]]
        words, counts = np.zeros((2, lengths.sum()), np.int32)
        n_holders = np.zeros(len(stream.words), np.int32)
        offsets = fill_bags(
            stream.ids, ends - lengths, ends, nodes[order], words, counts, n_holders
        )
        sizes = np.bincount(nodes[order], lengths).astype(np.int64)
        return cls(offsets, words[: offsets[-1]], counts[: offsets[-1]], n_holders, sizes)

    def links(self, threads: int) -> Csr:
        """Link each node to its nearest by the cosine of TF-IDF. The matrix is symmetric."""
        from bnglove.corpus.units import graph_kernels as kernels

        n_nodes, n_holders = len(self.offsets) - 1, self.n_holders
        most = np.clip(_RARE_SHARE * n_nodes, _FEWEST_HOLDERS, _MOST_HOLDERS)
        idf = np.log(n_nodes / np.maximum(n_holders, 1)) * ((n_holders > 1) & (n_holders <= most))
        weighted = kernels.unit_tfidf(self.offsets, self.words, self.counts, idf.astype(np.float32))
        by_node = sparse.csr_array(weighted, shape=(n_nodes, len(idf)))
        matrices = [(m.indptr, m.indices, m.data) for m in (by_node, by_node.tocsc())]

        nearest = np.zeros((n_nodes, N_NEAREST), np.int32)
        cosines = np.zeros(nearest.shape, np.float32)
        step = -(-n_nodes // (_TASKS_A_THREAD * threads))

        def fill(first: int) -> None:
            rows = slice(first, first + step)
            kernels.nearest_rows(*matrices, first, nearest[rows], cosines[rows])

        run_all(fill, range(0, n_nodes, step), threads)
        offsets = np.arange(n_nodes + 1, dtype=np.int32) * N_NEAREST
        one_way = sparse.csr_array((cosines.ravel(), nearest.ravel(), offsets), (n_nodes, n_nodes))
        return one_way + one_way.T
