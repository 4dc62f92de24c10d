"""Poincaré embeddings of WordNet."""

import functools

from scipy import sparse

import bnglove
from benchmarks.data import data_folder
from benchmarks.measure import print_table, seconds, timed
from bnglove import methods

SCORES = ["Mean rank", "MAP"]


@functools.cache
def graph(name):
    return bnglove.read_edges(data_folder() / "data" / "graphs" / name, directed="wordnet" in name)


def cells(score):
    return [f"{score.mean_rank:.2f}", f"{score.mean_average_precision:.3f}"]


def as_pairs(edges):
    return [(edges.words[a], edges.words[b]) for a, b in zip(*edges.matrix.nonzero(), strict=True)]


def inner_links(some, closure):
    """The paper holds out no link of a root or a leaf."""
    is_inner = (closure.matrix.sum(axis=0) > 0) & (closure.matrix.sum(axis=1) > 0)
    keep = sparse.diags_array(is_inner.astype(float))
    return bnglove.Counts(keep @ some.matrix @ keep, some.words, ordered=True)


def wordnet():
    mammals, nouns = graph("wordnet_mammal_closure.tsv"), graph("wordnet_noun_closure.tsv.xz")

    def reconstructed(name, edges, **options):
        embedding, time = timed(lambda: methods.poincare(edges, **options))
        score, scoring = timed(lambda: embedding.evaluate_edges(edges))
        return [name, options["dims"], *cells(score), f"{time:.1f}", f"{scoring:.1f}"]

    def rows():
        from gensim.models.poincare import PoincareModel

        peer = PoincareModel(as_pairs(mammals), size=5)
        time = seconds(lambda: peer.train(epochs=50))
        score = bnglove.Embedding.from_gensim(peer).evaluate_edges(mammals)
        yield ["Mammals, gensim's defaults and 50 epochs", 5, *cells(score), f"{time:.1f}", ""]
        yield reconstructed("Mammals", mammals, dims=5)
        yield reconstructed("Mammals", mammals, dims=2)
        yield reconstructed("Mammals, Euclidean", mammals, dims=5, geometry="euclidean")
        yield reconstructed("Nouns", nouns, dims=5)
        yield reconstructed("Nouns", nouns, dims=10)

        training, held_out = bnglove.split_edges(nouns, 0.1)
        embedding, time = timed(lambda: methods.poincare(training))
        for name, edges in [("all", held_out), ("inner", inner_links(held_out, nouns))]:
            score = embedding.evaluate_edges(edges, known=nouns)
            yield [f"Nouns, {name} held-out links", 10, *cells(score), f"{time:.1f}", ""]

    print_table("WordNet", ["", "Dimensions", *SCORES, "Fit (s)", "Scoring (s)"], rows())
