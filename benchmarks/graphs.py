"""Poincaré embeddings and LINE: WordNet, gensim, and held-out co-authors."""

import functools
import statistics

from scipy import sparse

import bnglove
from benchmarks.data import data_folder
from benchmarks.measure import THREAD_COUNTS, print_table, seconds, timed
from bnglove import methods

CO_AUTHORS = ("ca-GrQc.txt", "ca-CondMat.txt.xz", "ca-HepPh.txt.xz")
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


def against_gensim():
    from gensim.models.poincare import PoincareModel

    def row(name, edges, negative, epochs):
        n_edges = edges.matrix.nnz
        peer = PoincareModel(as_pairs(edges), size=10, negative=negative, burn_in=0)
        theirs = n_edges / seconds(lambda: peer.train(epochs=1))

        def ours(threads):
            how = {"dims": 10, "negative": negative, "epochs": epochs, "threads": threads}
            times = [seconds(lambda: methods.poincare(edges, **how)) for _ in range(3)]
            rate = epochs * n_edges / statistics.median(times)
            return f"{rate:,.0f} ({rate / theirs:.0f}×)"

        return [name, negative, f"{theirs:,.0f}", *map(ours, THREAD_COUNTS)]

    mammals, nouns = graph("wordnet_mammal_closure.tsv"), graph("wordnet_noun_closure.tsv.xz")
    # gensim redraws until an edge's negatives all differ, so with 50 it hardly moves.
    cases = [("Mammals", mammals, 10, 300), ("Mammals", mammals, 20, 300), ("Nouns", nouns, 10, 10)]
    header = ["", "Negatives", "gensim", *(f"Ours, `threads={n}`" for n in THREAD_COUNTS)]
    print_table("Edges a second, in 10 dimensions", header, (row(*case) for case in cases))


def co_authors():
    trainers = {
        "Poincaré": methods.poincare,
        "Poincaré, logistic loss": functools.partial(methods.poincare, loss="logistic"),
        "Euclidean": functools.partial(methods.poincare, geometry="euclidean"),
        "LINE in 10 dimensions": functools.partial(methods.line, dims=10),
        "LINE in 100 dimensions": methods.line,
        "Bayesian": bnglove.fit,
    }
    splits = [bnglove.split_edges(graph(name), 0.1) for name in CO_AUTHORS]

    def cell(train, training, held_out):
        result, time = timed(lambda: train(training))
        score = result.evaluate_edges(held_out, known=training)
        chosen = f", D = {result.n_dims}" if isinstance(result, bnglove.Fit) else ""
        return f"{score.mean_average_precision:.3f} / {score.mean_rank:,.0f} ({time:.0f} s{chosen})"

    rows = ([name, *(cell(train, *each) for each in splits)] for name, train in trainers.items())
    header = ["", *(name.split(".")[0] for name in CO_AUTHORS)]
    print_table("A tenth of the links held out: MAP / mean rank", header, rows)
