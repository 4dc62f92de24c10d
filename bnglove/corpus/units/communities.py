"""Sources that only the text shows: communities of nodes that are linked by their rare words.

Long texts show their source by themselves, so their communities may mix the labels. A topic then
cancels within its community, and little power is lost. Short texts need their label to be placed,
and so they are gathered within it. So are texts whose communities turn out to follow the groups.
"""

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.links import N_NEAREST, Bags

# These were chosen on Wikipedia AB, the later posts of 20 Newsgroups, pieces of novels, Korean
# reviews, and the Bundestag's parties other than the Greens.
_ACROSS_LABELS = 0.3  # the weight that a link keeps if its ends have different labels
_MIXED_RESOLUTION, _PURE_RESOLUTION = 4, 1
_SHORT, _MOST_IN_SHORT = 150, 0.25  # tokens, and the share of all tokens that such texts may hold
_FOLLOWING_THE_LABEL = 0.7  # the agreement within communities

_SOURCE_RESOLUTION = 0.25  # too low to split a text that is half of its label
_CLOSED = 0.15  # the most links that leave a source, as a share of those that would by chance
_NEARLY_ALL = 0.9  # of a label. Such a source is the very thing that is compared

_MOST_CLUSTERS = 32  # for each label, so that two labels fill the test's blocks
_MOST_GROWTH = 2.5  # times a cluster's share at the start; a large one would swallow the others
_SWEEPS = 2


def communities_of(bags: Bags, links: Csr, labels: Labels, threads: int) -> Ints:
    """Return each node's community."""
    classes, sizes = labels.classes, bags.sizes
    if sizes[sizes < _SHORT].sum() < _MOST_IN_SHORT * sizes.sum():
        mixed = links.copy()
        is_across = np.repeat(classes, np.diff(links.indptr)) != classes[links.indices]
        mixed.data[is_across] *= _ACROSS_LABELS
        communities = louvain(mixed, _MIXED_RESOLUTION)
        if labels.are_times or labels.within(communities).value < _FOLLOWING_THE_LABEL:
            return communities

    def of_class(members: Ints) -> Ints:
        return _within_a_label(bags, links[members][:, members], members)

    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    communities = np.empty(len(sizes), np.int64)
    for nodes, found in zip(members, ordered_map(of_class, members, threads), strict=True):
        communities[nodes] = nodes[np.unique(found, return_index=True)[1]][found]
    return communities


def louvain(links: Csr, resolution: float) -> Ints:
    """Return the communities of a symmetric graph by Louvain's method, numbered from 0."""
    from bnglove.corpus.units.graph_kernels import move_nodes  # it loads numba

    communities, price = np.arange(links.shape[0]), resolution / (links.data.sum(dtype=float) or 1)
    while True:
        degrees = links.sum(axis=1).astype(float)
        moved = _numbered(move_nodes(links.indptr, links.indices, links.data, degrees, price))
        if moved.max() + 1 == len(moved):
            return communities
        communities, links = moved[communities], _merged(links, moved)


def _within_a_label(bags: Bags, links: Csr, nodes: Ints) -> Ints:
    if len(nodes) <= 2 * N_NEAREST:  # all are linked, so no community can show
        return np.arange(len(nodes))
    communities = louvain(links, _PURE_RESOLUTION)
    between = _merged(links, communities)

    # Modularity cuts up a large source, such as one novel of three. Its parts are put together.
    sources = louvain(between, _SOURCE_RESOLUTION)
    is_source = _leaving(_merged(between, sources)) < _CLOSED
    is_source &= np.bincount(sources[communities]) < _NEARLY_ALL * len(nodes)
    is_part = is_source[sources] & (_leaving(between) >= _CLOSED)
    whole = _numbered(np.where(is_part, len(sources) + sources, np.arange(len(sources))))
    communities, between = whole[communities], _merged(between, whole)

    if np.sum(_leaving(between) * between.sum(axis=1)) > _CLOSED * between.sum():
        return _swept(bags, nodes, communities)
    is_one_source = np.bincount(communities).max() >= _NEARLY_ALL * len(nodes)
    return np.arange(len(nodes)) if is_one_source else communities


def _swept(bags: Bags, nodes: Ints, communities: Ints) -> Ints:
    """Start clusters from the largest communities, and place each node by all of its words."""
    from bnglove.corpus.units.graph_kernels import reassign

    n_words = np.diff(bags.offsets)[nodes]
    sizes = np.bincount(communities, n_words)
    seeds = np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS]
    numbers = np.full(len(sizes), -1)
    numbers[seeds] = np.arange(len(seeds))

    shares = np.maximum(sizes[seeds] / sizes[seeds].sum(), 1 / len(seeds))
    limits = _MOST_GROWTH * n_words.sum() * shares
    prior = np.maximum(bags.n_holders, 1) * (n_words.sum() / len(seeds) / len(bags.words))
    clusters = numbers[communities]
    for _ in range(_SWEEPS):
        reassign(bags.offsets, bags.words, nodes, prior.astype(np.float32), limits, clusters)
    return _numbered(clusters)


def _merged(links: Csr, communities: Ints) -> Csr:
    """Return the links between communities. The diagonal holds those within them."""
    cells = np.arange(len(communities), dtype=np.int32), communities.astype(np.int32)
    members = sparse.csr_array((np.ones(len(communities), np.float32), cells))
    return sparse.csr_array(members.T) @ links @ members


def _leaving(between: Csr) -> Floats:
    """Return the links that leave each community, as a share of those that would by chance."""
    totals = between.sum(axis=1).astype(float)
    by_chance = totals * (1 - totals / (totals.sum() or 1))
    return (totals - between.diagonal()) / np.where(by_chance > 0, by_chance, np.inf)


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
