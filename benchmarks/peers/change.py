"""Other ways to find words whose use differs between two groups, each written from its paper."""

import numpy as np
from scipy import sparse
from scipy.linalg import orthogonal_procrustes

import bnglove
from bnglove.corpus.documents import token_stream
from bnglove.embedding.geometry import unit_vectors


def skip_grams(corpus, groups, seed, **options):
    """Train gensim's skip-gram on each group."""
    from gensim.models import Word2Vec

    def train(documents):
        pieces = [
            d[start : start + 10_000] for d in documents for start in range(0, len(d), 10_000)
        ]
        return Word2Vec(pieces, sg=1, seed=seed, workers=2, **options).wv

    return [train(corpus.subset(groups == group)) for group in (0, 1)]


def _shared(models):
    words = [word for word in models[0].index_to_key if word in models[1]]
    return words, [unit_vectors(model[words]) for model in models]


def aligned_distances(models):
    """Hamilton and others (2016), with the centring of Schlechtweg and others (2019)."""
    words, units = _shared(models)
    first, second = (unit - unit.mean(axis=0) for unit in units)
    rotated = first @ orthogonal_procrustes(first, second)[0]
    return dict(zip(words, 1 - (unit_vectors(rotated) * unit_vectors(second)).sum(1), strict=True))


def corrected_for_frequency(distances, models, width=200):
    """Return each distance's z-score among the words of most similar frequency."""
    words = sorted(distances, key=lambda w: sum(model.get_vecattr(w, "count") for model in models))
    values = np.array([distances[word] for word in words])
    windows = np.lib.stride_tricks.sliding_window_view(values, width)
    starts = np.clip(np.arange(len(words)) - width // 2, 0, len(windows) - 1)
    scores = (values - windows.mean(axis=1)[starts]) / windows.std(axis=1)[starts]
    return dict(zip(words, scores, strict=True))


def neighbour_changes(models, targets, most_neighbours=1000, fewest_uses=100):
    """Gonen and others (2020): the fewer nearest words two spaces share, the larger the change.

    Their 1,000 neighbours come from the words with 100 uses. A small corpus has too few of those,
    so there the neighbours are the nearest tenth of its 2,000 most frequent words.
    """
    words, units = _shared(models)
    uses = np.min(
        [[model.get_vecattr(word, "count") for word in words] for model in models], axis=0
    )
    pool = np.argsort(-uses, kind="stable")[: max((uses >= fewest_uses).sum(), 2000)]
    n_nearest = min(most_neighbours, len(pool) // 10)
    rows = np.flatnonzero(np.isin(words, list(targets)))

    def is_near(unit):
        cosines = unit[rows] @ unit[pool].T
        return cosines >= np.partition(cosines, -n_nearest, axis=1)[:, [-n_nearest]]

    shared = (is_near(units[0]) & is_near(units[1])).sum(axis=1)
    return {words[row]: -float(n) for row, n in zip(rows, shared, strict=True)}


def embedding_regression(corpus, groups, targets, seed, window=6, n_permutations=100):
    """ConText (Rodriguez, Spirling and Stewart 2023), on GloVe vectors of the pooled corpus.

    Return each word's p-value, its z-score among the permutations, and its squared distance less
    their mean (Green and others 2025).
    """
    counts = bnglove.count(corpus, window=window, weights="harmonic")
    glove = bnglove.methods.glove(counts, dims=100, seed=seed)
    vocabulary, ids = token_stream(corpus)
    documents = np.cumsum(ids < 0)
    rows = np.append(glove._index.places_of(vocabulary), -1)[ids]
    vectors = glove.vectors @ _a_la_carte(corpus, glove, window)
    order = np.argsort(ids, kind="stable")
    bounds = np.searchsorted(ids[order], np.arange(len(vocabulary) + 1))
    numbers = {word: number for number, word in enumerate(vocabulary)}
    rng, offsets = np.random.default_rng(seed), np.r_[-window:0, 1 : window + 1]

    def test(word):
        places = order[bounds[numbers[word]] : bounds[numbers[word] + 1]]
        around = np.clip(places[:, None] + offsets, 0, len(ids) - 1)
        is_context = (rows[around] >= 0) & (documents[around] == documents[places, None])
        places, around, is_context = (
            a[is_context.any(axis=1)] for a in (places, around, is_context)
        )
        sizes, labels = is_context.sum(axis=1), groups[documents[places]].astype(np.float32)
        if labels.min(initial=1) >= labels.max(initial=0):
            return np.nan, np.nan, np.nan
        entries = np.repeat(1 / sizes, sizes), rows[around][is_context], np.r_[0, np.cumsum(sizes)]
        averaging = sparse.csr_array(entries, (len(places), len(vectors)), dtype=np.float32)

        centred = (labels - labels.mean()) / (len(labels) * labels.var())
        shuffled = rng.permuted(np.tile(centred, (n_permutations, 1)), axis=1)
        squares = np.square(np.vstack([centred, shuffled]) @ (averaging @ vectors)).sum(axis=1)
        excess = squares[0] - squares[1:].mean()
        return np.mean(squares[1:] >= squares[0]), excess / squares[1:].std(), excess

    return {word: test(word) for word in targets if word in numbers}


def _a_la_carte(corpus, embedding, window):
    """Return the matrix that maps a word's mean context to its vector (Khodak and others 2018)."""
    counts = bnglove.count(corpus, window=window, vocabulary=embedding.words)
    matrix = counts.matrix + counts.matrix.T
    contexts = (matrix @ embedding.vectors) / np.maximum(matrix.sum(axis=1), 1)[:, None]
    roots = np.sqrt(np.log(counts.frequencies))[:, None]
    return np.linalg.lstsq(roots * contexts, roots * embedding.vectors, None)[0].astype(np.float32)
