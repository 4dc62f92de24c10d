"""Distances, the Poincaré ball, and the ranking of edges."""

import functools
import itertools
import math
import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import bnglove
from bnglove import Embedding
from tests.helpers import names


def random_points(n, dims=3, seed=0, most_depth=14):
    rng = np.random.default_rng(seed)
    directions = rng.standard_normal((n, dims))
    radii = np.tanh(rng.uniform(0, most_depth / 2, (n, 1)))
    return radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def in_ball(points):
    return Embedding(points, names(len(points)), geometry="poincare")


def exact_distance(x, y):
    x, y = ([Fraction(entry) for entry in point] for point in (x, y))
    gap = sum((a - b) ** 2 for a, b in zip(x, y, strict=True))
    return math.acosh(1 + 2 * gap / ((1 - sum(a * a for a in x)) * (1 - sum(b * b for b in y))))


def test_distances_follow_the_formula():
    ball = in_ball(random_points(9))
    for a, b in itertools.combinations(ball, 2):
        assert ball.distance(a, b) == pytest.approx(exact_distance(ball[a], ball[b]), rel=1e-9)
        assert ball.similarity(a, b) == -ball.distance(b, a)
        assert ball.depth(a) == pytest.approx(exact_distance(ball[a], [0, 0, 0]), rel=1e-9)
    vectors = [[3, 0], [0, 4]]
    assert Embedding(vectors, ["a", "b"], geometry="euclidean").distance("a", "b") == 5
    assert Embedding(vectors, ["a", "b"]).distance("a", "b") == 1


def test_coincident_points_and_the_rim():
    edge = 1 - 1e-12
    ball = in_ball([[edge, 0], [edge, 0], [-edge, 0], [0, 0], [edge, 1e-12], [edge, 3e-12]])
    assert ball.distance("w0", "w1") == 0
    assert ball.distance("w0", "w2") == pytest.approx(exact_distance(ball["w0"], ball["w2"]), 1e-5)
    assert [word for word, _ in ball.most_similar("w5", topn=2)] == ["w4", "w0"]
    assert np.isfinite(ball.recentred("w0").distance("w1", "w2"))
    with pytest.raises(ValueError, match="norms below 1, and row 1 of vectors has 1"):
        in_ball([[0, 0], [0, 1]])
    with pytest.raises(ValueError, match="norms below 1"):
        ball.most_similar([2, 0])


@pytest.mark.parametrize("geometry", ["euclidean", "poincare"])
def test_neighbours_are_those_of_brute_force(geometry):
    points = random_points(700)
    points[1] = points[0]
    embedding = Embedding(points, names(700), geometry=geometry)
    for word, found in zip(names(4), embedding.most_similar_batch(names(4), 2), strict=True):
        scores = [
            (other, embedding.similarity(word, other)) for other in embedding if other != word
        ]
        assert found == sorted(scores, key=lambda pair: -pair[1])[:2]
    assert len(embedding.most_similar("w0", topn=10**6)) == 699


def test_recentring_keeps_distances():
    ball = in_ball(random_points(9, most_depth=10))
    moved = ball.recentred("w3")
    assert (moved.depth("w3"), moved.geometry) == (0, "poincare")
    for a, b in itertools.combinations(ball, 2):
        assert moved.distance(a, b) == pytest.approx(ball.distance(a, b), rel=1e-7)


def test_is_a_favours_what_lies_on_the_way_from_the_centre():
    ball = in_ball([[0.9, 0], [0.5, 0], [0, 0.5]])
    assert ball.is_a_score("w0", "w1") == pytest.approx(0)
    assert ball.is_a_score("w1", "w0") == pytest.approx(-2 * ball.distance("w0", "w1"))
    assert ball.is_a_score("w0", "w2") < -1


def test_what_makes_no_sense_says_so(tmp_path):
    ball = in_ball(random_points(4))
    for operation in (
        lambda: ball.analogy("w0", "w1", "w2"),
        lambda: ball.most_similar(["w0", "w1"]),
        lambda: ball.most_similar(negative="w0"),
        lambda: ball.document_vectors([["w0"]]),
        lambda: ball.evaluate_word_analogies([names(4)]),
        lambda: ball.save_projector(tmp_path),
        lambda: ball.save_word2vec_format(tmp_path / "out", binary=True),
    ):
        with pytest.raises(ValueError, match="Poincaré ball"):
            operation()
    flat = Embedding(ball.vectors, ball.words)
    for operation in (flat.depth, flat.recentred, lambda word: flat.is_a_score(word, word)):
        with pytest.raises(ValueError, match="geometry is cosine"):
            operation("w0")


def test_a_euclidean_analogy_uses_the_vectors_as_they_are():
    line = Embedding([[1], [2], [10], [11], [1.1]], names(5), geometry="euclidean")
    assert line.analogy("w0", "w1", "w2", 1) == [("w3", 0)]
    assert line.evaluate_word_analogies([names(4)], restrict_vocab=5).score == 1


def test_the_geometry_survives(gensim, tmp_path):
    ball = in_ball(random_points(5))
    ball.save(tmp_path / "own")
    ball.save_word2vec_format(tmp_path / "text")
    for copy in (
        bnglove.load(tmp_path / "own", mmap=True),
        pickle.loads(pickle.dumps(ball)),
        Embedding.load_word2vec_format(tmp_path / "text", geometry="poincare"),
        Embedding.from_gensim(ball.to_gensim()),
    ):
        assert copy.most_similar("w0") == ball.most_similar("w0")
    assert ball.to_gensim().distance("w0", "w1") == pytest.approx(ball.distance("w0", "w1"))


def brute_force(similarity, graph, known):
    ranks, precisions = [], []
    for node in (node for node in graph if graph[node]):
        others = [n for n in graph if n != node and n not in graph[node] and n not in known[node]]
        true, false = ([similarity(f"{node}", f"{n}") for n in ns] for ns in (graph[node], others))
        ranks += [1 + sum(score >= own for score in false) for own in true]
        precisions.append(average_precision_score([1] * len(true) + [0] * len(false), true + false))
    return np.mean(ranks), np.mean(precisions)


@pytest.mark.parametrize("geometry", ["cosine", "euclidean", "poincare"])
@pytest.mark.parametrize("directed", [False, True])
def test_edges_are_ranked_as_by_brute_force(geometry, directed):
    graph, known = (nx.gnm_random_graph(530, m, seed=m, directed=directed) for m in (12, 9000))
    graph.add_edges_from((0, n) for n in range(1, 530, 20))
    order = np.random.default_rng(0).permutation(530).astype(str).tolist()
    embedding = Embedding(random_points(530), order, geometry=geometry)
    similarity = functools.cache(embedding.similarity)
    for given, excluded in ((None, graph), (bnglove.read_edges(known), known)):
        score = embedding.evaluate_edges(bnglove.read_edges(graph), known=given, threads=3)
        expected = brute_force(similarity, graph, excluded)
        assert (score.mean_rank, score.mean_average_precision) == pytest.approx(expected)
        assert score.n_scored == score.n_total == len(graph.edges)


def test_a_fit_ranks_by_predicted_counts():
    graph = nx.planted_partition_graph(3, 20, 0.8, 0.02, seed=0)
    edges = bnglove.read_edges(graph)
    fit = bnglove.fit(edges)
    score = fit.evaluate_edges(edges)
    expected = brute_force(fit.predicted_count, graph, graph)
    assert (score.mean_rank, score.mean_average_precision) == pytest.approx(expected)


def test_ties_count_against_and_unknown_nodes_are_left_out():
    edges = bnglove.read_edges([("w0", "w1"), ("w0", "w0"), ("w0", "x")], directed=True)
    score = in_ball(np.zeros((5, 2))).evaluate_edges(edges)
    assert (score.mean_rank, score.mean_average_precision, score.coverage) == (4, 0.25, 0.5)
    assert math.isnan(in_ball([[0]]).evaluate_edges(edges).mean_rank)
    with pytest.raises(ValueError, match="only one is directed"):
        in_ball([[0]]).evaluate_edges(edges, known=edges.unordered())
    with pytest.raises(TypeError, match="read_edges"):
        in_ball([[0]]).evaluate_edges("edges.tsv")


@pytest.mark.parametrize("spread", [1, 1e-4, 0])
def test_screening_in_single_precision_changes_no_answer(spread):
    """Forty words lie within `spread` of the query, which single precision may not tell apart."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3000, 64)) * rng.lognormal(size=(3000, 1))
    vectors[::75] = vectors[0] + spread * rng.normal(size=(40, 64))
    embedding = bnglove.Embedding(vectors, [f"w{n}" for n in range(3000)])
    assert embedding._space.screens
    for topn in (0, 1, 10, 2998, 5000):
        for place, batched in enumerate(embedding.most_similar_batch(["w0", "w1"], topn)):
            cosines = vectors @ vectors[place] / np.linalg.norm(vectors, axis=1)
            cosines /= np.linalg.norm(vectors[place])
            expected = np.sort(np.delete(cosines, place))[::-1][:topn]
            for found in (batched, embedding.most_similar(f"w{place}", topn=topn)):
                assert len(dict(found)) == len(expected)
                assert list(dict(found).values()) == pytest.approx(expected, abs=1e-14)
                places = [int(word[1:]) for word, _ in found]
                assert cosines[places] == pytest.approx(expected, abs=1e-14)
