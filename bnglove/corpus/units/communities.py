"""Sources that only the text shows: communities of documents that are linked by rare words.

Long texts show their source by themselves, so their communities may mix the labels. A topic then
cancels within its community, and little power is lost. Short texts need their label to be placed,
and so they are gathered within it. So are texts whose communities turn out to follow the groups.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints, Numbers
from bnglove._utils.threads import ordered_map, run_all
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.casts import casts_of
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.louvain import leaving, louvain, merged, numbered

_RARE_SHARE = 0.05  # of the texts hold a rare word, at most
_FEWEST_HOLDERS, _MOST_HOLDERS = 4, 100  # bound that number. The second keeps the time linear
_N_NEAREST = 8
_TASKS_A_THREAD = 4


# These were chosen on Wikipedia AB, the later posts of 20 Newsgroups, the novels, Korean reviews,
# and the Bundestag's parties other than the Greens.
_SHORT, _MOST_IN_SHORT = 150, 0.25  # tokens, and the share of all tokens that such texts may hold
_ACROSS_LABELS = 0.3  # the weight that a link keeps if its ends have different labels
_FOLLOWING_THE_GROUPS = 0.7  # the agreement within communities
# Resolutions. Known units are most often the sources already, so they are merged least.
_OF_UNITS, _OF_LONG_TEXTS, _WITHIN_A_LABEL, _OF_SOURCES = 8, 4, 1, 0.5

_CLOSED = 0.15  # the most links that leave a source, as a share of those that would by chance
_NEARLY_ALL = 0.9

_MOST_CLUSTERS = 32  # for each label, so that two labels fill the test's blocks
_MOST_GROWTH = 2.5  # times a cluster's share at the start; a large one would swallow the others
_SWEEPS = 3
_PRIOR_SIZE = 8  # in clusters. A smaller one splits long articles by their sections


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
        from bnglove.corpus.units.kernels import fill_bags  # it loads numba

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

    def holds(self, n_texts: int) -> Csr:
        """Return whether each of the first texts holds each word."""
        offsets = self.offsets[: n_texts + 1]
        cells = np.ones(offsets[-1], np.float32), self.words[: offsets[-1]], offsets
        return sparse.csr_array(cells, shape=(n_texts, len(self.n_holders)))

    def links(self, threads: int) -> Csr:
        """Link each text to its nearest by the cosine of TF-IDF. The matrix is symmetric."""
        from bnglove.corpus.units import kernels

        n_rows, n_holders = len(self.offsets) - 1, self.n_holders
        most = np.clip(_RARE_SHARE * n_rows, _FEWEST_HOLDERS, _MOST_HOLDERS)
        idf = np.log(n_rows / np.maximum(n_holders, 1)) * ((n_holders > 1) & (n_holders <= most))
        weighted = kernels.unit_tfidf(self.offsets, self.words, self.counts, idf.astype(np.float32))
        by_row = sparse.csr_array(weighted, shape=(n_rows, len(idf)))
        matrices: Any = [(m.indptr, m.indices, m.data) for m in (by_row, by_row.tocsc())]

        nearest = np.zeros((n_rows, _N_NEAREST), np.int32)
        cosines = np.zeros(nearest.shape, np.float32)
        step = -(-n_rows // (_TASKS_A_THREAD * threads))

        def fill(first: int) -> None:
            rows = slice(first, first + step)
            kernels.nearest_rows(matrices[0], matrices[1], first, nearest[rows], cosines[rows])

        run_all(fill, range(0, n_rows, step), threads)
        offsets = np.arange(n_rows + 1, dtype=np.int32) * _N_NEAREST
        one_way = sparse.csr_array((cosines.ravel(), nearest.ravel(), offsets), (n_rows, n_rows))
        return one_way + one_way.T


def are_long(sizes: Numbers) -> bool:
    """Return whether texts with these numbers of tokens show their sources by themselves."""
    return bool(sizes[sizes < _SHORT].sum() < _MOST_IN_SHORT * sizes.sum())


def communities_of_units(links: Csr, classes: Ints) -> Ints:
    """Gather the units of a column, which may be only parts of the real sources."""
    return _with_sources_whole(links, _across_labels(links, classes, _OF_UNITS), classes)


def communities_of_texts(bags: Bags, links: Csr, labels: Labels, threads: int) -> Ints:
    """Gather documents, or runs of rows. If they are short, only the first need have links."""
    classes, is_long = labels.classes, are_long(bags.lengths)
    if is_long:
        communities = _across_labels(links, classes, _OF_LONG_TEXTS)
        if labels.are_times or labels.within(communities).value < _FOLLOWING_THE_GROUPS:
            return communities

    members: list[Ints] = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    linked: list[Ints] = [rows[rows < links.shape[0]] for rows in members]
    graphs = list(ordered_map(lambda rows: links[rows][:, rows], linked, threads))
    first = ordered_map(lambda graph: louvain(graph, _WITHIN_A_LABEL), graphs, threads)
    communities = _with_sources_whole(
        links, _side_by_side(linked, list(first)), classes[: links.shape[0]]
    )

    casts = {} if is_long or labels.are_times else casts_of(bags.holds(links.shape[0]), linked)

    def finished(label: int) -> Ints:
        rows, own = members[label], numbered(communities[linked[label]])
        if label in casts:
            order = np.argsort(
                np.r_[casts[label] < 0, np.ones(len(rows) - len(own))], kind="stable"
            )
            return _swept(bags, rows[order], casts[label][casts[label] >= 0])[np.argsort(order)]
        if len(own) <= 2 * _N_NEAREST or np.bincount(own).max() >= _NEARLY_ALL * len(own):
            return np.arange(len(rows))  # the links show no parts of this label
        between = merged(graphs[label], own)
        shares = np.bincount(own) / len(own)
        is_clear = np.sum(shares * leaving(between)) <= _CLOSED * (1 - np.square(shares).sum())
        return own if is_long and is_clear else _swept(bags, rows, own)

    return _side_by_side(members, list(ordered_map(finished, range(len(members)), threads)))


def _across_labels(links: Csr, classes: Ints, resolution: float) -> Ints:
    links = links.copy()
    is_across = np.repeat(classes, np.diff(links.indptr)) != classes[links.indices]
    links.data[is_across] *= _ACROSS_LABELS
    return louvain(links, resolution)


def _side_by_side(members: list[Ints], found: list[Ints]) -> Ints:
    """Join the communities of all the labels, numbered by their first documents."""
    communities = np.empty(sum(map(len, members)), np.int64)
    for rows, own in zip(members, found, strict=True):
        communities[rows] = rows[np.unique(own, return_index=True)[1]][own]
    return numbered(communities)


def _with_sources_whole(links: Csr, communities: Ints, classes: Ints) -> Ints:
    """Put together the parts into which modularity cuts a large source, such as one novel of six.

    A source has few links to the rest, and one label. If it is all of that label, it is the very
    thing that is compared, and stays in parts.
    """
    between = merged(links, communities)
    sources = louvain(between, _OF_SOURCES)
    table = np.zeros((sources.max() + 1, classes.max() + 1))
    np.add.at(table, (sources[communities], classes), 1)
    shares = np.max(table / np.maximum(table.sum(axis=0), 1), axis=1)  # of its label
    is_source = leaving(merged(between, sources)) < _CLOSED * (1 - shares)
    is_source &= (table.max(axis=1) >= _NEARLY_ALL * table.sum(axis=1)) & (shares < _NEARLY_ALL)

    is_part = is_source[sources] & (leaving(between) >= _CLOSED)
    return numbered(np.where(is_part, len(sources) + sources, np.arange(len(sources))))[communities]


def _swept(bags: Bags, rows: Ints, communities: Ints) -> Ints:
    """Start clusters from the largest communities, and place each document by all of its words."""
    from bnglove.corpus.units.kernels import reassign  # it loads numba

    n_words = np.diff(bags.offsets)[rows]
    sizes = np.bincount(communities, n_words[: len(communities)])
    seeds = np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS]
    numbers = np.full(len(sizes), -1)
    numbers[seeds] = np.arange(len(seeds))

    shares = np.maximum(sizes[seeds] / sizes[seeds].sum(), 1 / len(seeds))
    limits = _MOST_GROWTH * n_words.sum() * shares
    prior = np.maximum(bags.n_holders, 1) * (
        _PRIOR_SIZE * n_words.sum() / len(seeds) / len(bags.words)
    )
    clusters = np.r_[numbers[communities], np.full(len(rows) - len(communities), -1)]
    reassign(bags.offsets, bags.words, rows, prior.astype(np.float32), limits, _SWEEPS, clusters)
    return numbered(clusters)
