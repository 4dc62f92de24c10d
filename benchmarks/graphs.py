"""Poincaré embeddings of WordNet."""

from scipy import sparse

import bnglove
from benchmarks.data import data_folder
from benchmarks.measure import median_timed, print_table, seconds
from bnglove import methods

SCORES = ["Mean rank", "MAP"]


def _graph(name):
    return bnglove.read_edges(data_folder() / "data" / "graphs" / name, directed=True)


def _cells(score):
    return f"{score.mean_rank:.2f}", f"{score.mean_average_precision:.3f}"


def _inner_links(some, closure):
    """The paper holds out no link of a root or a leaf."""
    is_inner = (closure.matrix.sum(axis=0) > 0) & (closure.matrix.sum(axis=1) > 0)
    keep = sparse.diags_array(is_inner.astype(float))
    return bnglove.Counts(keep @ some.matrix @ keep, some.words, ordered=True)


def against_gensim():
    from gensim.models.poincare import PoincareModel

    edges = _graph("wordnet_mammal_closure.tsv")
    pairs = [(edges.words[a], edges.words[b]) for a, b in zip(*edges.matrix.nonzero(), strict=True)]
    peer = PoincareModel(pairs, size=5)
    theirs = seconds(lambda: peer.train(epochs=50))  # it has no default number

    def row(name, embedding, duration):
        speed = f"{duration:.1f}", f"{theirs / duration:.0f}×"
        return name, *speed, *_cells(embedding.evaluate_edges(edges))

    rows = [
        row("gensim's, 50 epochs", bnglove.Embedding.from_gensim(peer), theirs),
        row("Ours", *median_timed(lambda: methods.poincare(edges, dims=5, threads=1), 3)),
    ]
    header = ["Poincaré", "Seconds", "Speed", *SCORES]
    print_table("WordNet's mammals in 5 dimensions, one thread", header, rows)


def wordnet():
    nouns = _graph("wordnet_noun_closure.tsv.xz")

    def rows():
        yield "All, reconstructed", *_cells(methods.poincare(nouns).evaluate_edges(nouns))
        training, held_out = bnglove.split_edges(nouns, 0.1)
        embedding = methods.poincare(training)
        for name, edges in [("All", held_out), ("Inner", _inner_links(held_out, nouns))]:
            yield f"{name}, held out", *_cells(embedding.evaluate_edges(edges, known=nouns))

    print_table("WordNet's nouns in 10 dimensions", ["Links", *SCORES], rows())
