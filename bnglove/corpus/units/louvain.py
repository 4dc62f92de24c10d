"""Louvain's method, and the links between the communities that it finds."""

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints


def louvain(links: Csr, resolution: float) -> Ints:
    """Return each node's community. A higher resolution gives smaller ones."""
    from bnglove.corpus.units.kernels import move_nodes  # it loads numba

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


def leaving(between: Csr) -> Floats:
    """Return the share of each community's links that leave it."""
    totals = between.sum(axis=1).astype(float)
    return (totals - between.diagonal()) / np.where(totals > 0, totals, np.inf)
