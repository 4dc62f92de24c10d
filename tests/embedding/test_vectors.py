import numpy as np
import pytest
from scipy.spatial.distance import cosine

from bnglove import Embedding
from bnglove.embedding import geometry
from bnglove.embedding.geometry import largest
from tests.helpers import names


@pytest.mark.parametrize("topn", [1, 5, 29, 1000])
def test_neighbours_equal_a_plain_sort(topn):
    vectors = np.random.default_rng(0).normal(size=(30, 4))
    embedding = Embedding(vectors, names(30))
    scores = {f"w{n}": 1 - cosine(vectors[3], vectors[n]) for n in range(30) if n != 3}
    expected = sorted(scores, key=scores.get, reverse=True)[:topn]
    found = embedding.most_similar("w3", topn=topn)
    assert [word for word, _ in found] == expected
    for word, score in found:
        assert score == pytest.approx(scores[word])
        assert score == pytest.approx(embedding.similarity(word, "w3"))


def test_ties_zeros_and_extreme_lengths():
    embedding = Embedding([[1e200, 0], [0, 0], [1e-200, 0], [2, 0]], list("azbc"))
    assert embedding.most_similar("a") == [("b", 1), ("c", 1), ("z", 0)]
    assert embedding.most_similar("z", topn=1) == [("a", 0)]
    assert Embedding([[1.0]], ["a"]).most_similar("a") == []


def test_works_as_a_container():
    given = np.eye(2, dtype=np.float32)
    embedding = Embedding(given, ["a", "b"])
    given[:] = 7
    assert (list(embedding), len(embedding)) == (["a", "b"], 2)
    assert "a" in embedding
    assert "c" not in embedding
    assert embedding["b"].tolist() == [0, 1]
    assert embedding.vectors.dtype == np.float32


def test_bad_input():
    embedding = Embedding(np.eye(2), ["house", "cat"])
    with pytest.raises(KeyError, match=r"'huose' .* did you mean 'house'"):
        embedding.most_similar("huose")
    with pytest.raises(TypeError, match=r"must be a string, got 0\.5"):
        embedding.similarity("cat", 0.5)
    with pytest.raises(ValueError, match="topn"):
        embedding.most_similar("cat", topn=-1)
    with pytest.raises(ValueError, match=r"shape \(3, 3\), and 1 words"):
        Embedding(np.eye(3), ["a"])
    with pytest.raises(ValueError, match=r"vectors\[0, 1\] is nan"):
        Embedding([[0, np.nan]], ["a"])
    with pytest.raises(ValueError, match="no dimensions"):
        Embedding(np.zeros((2, 0)), ["a", "b"]).similarity("a", "b")


@pytest.mark.parametrize("n", [1, 7, 400])
@pytest.mark.parametrize("levels", [3, 50, 10**9])
def test_largest_equals_a_stable_sort(n, levels):
    scores = np.random.default_rng(n).integers(levels, size=10_037).astype(float)
    scores[-1] = levels
    assert largest(scores, n).tolist() == np.argsort(-scores, kind="stable")[:n].tolist()


def test_a_batch_equals_single_queries(monkeypatch):
    monkeypatch.setattr(geometry, "_SCORES_AT_A_TIME", 3000)
    embedding = Embedding(np.random.default_rng(0).normal(size=(1000, 5)), names(1000))
    queries = [*names(10), embedding["w3"]]
    for query, found in zip(queries, embedding.most_similar_batch(queries, 3), strict=True):
        assert dict(found) == pytest.approx(dict(embedding.most_similar(query, topn=3)))
    assert embedding.most_similar(embedding["w3"], topn=1) == [("w3", pytest.approx(1))]
    assert embedding.most_similar_batch([]) == []
    assert embedding[["w2", "w0"]].tolist() == embedding.vectors[[2, 0]].tolist()


def test_queries_that_make_no_sense():
    embedding = Embedding(np.eye(2), ["a", "b"])
    with pytest.raises(TypeError, match="topn=5"):
        embedding.most_similar("a", 5)
    with pytest.raises(TypeError, match="vector of 2 numbers"):
        embedding.most_similar([1.0, 2.0, 3.0])
    with pytest.raises(TypeError, match="list of words"):
        embedding.most_similar_batch("ab")
    with pytest.raises(ValueError, match="nothing to look for"):
        embedding.most_similar([])


def test_document_vectors():
    embedding = Embedding([[3, 0], [0, 6]], ["a", "b"])
    documents = [["a", "a", "z", "b"], [], ["z"], ["b"]] * 300
    expected = [[2, 2], [0, 0], [0, 0], [0, 6]] * 300
    np.testing.assert_allclose(embedding.document_vectors(iter(documents)), expected)
    assert embedding.document_vectors([]).shape == (0, 2)
    with pytest.raises(TypeError, match="split it first"):
        embedding.document_vectors(["a b"])


def test_embeddings_that_share_their_words_keep_their_own_vectors():
    first = Embedding([[1, 0], [1, 1]], ["a", "b"])
    assert first.similarity("a", "b") == pytest.approx(0.5**0.5)
    second = Embedding([[1, 0], [0, 2]], first.words)
    assert second.key_to_index is first.key_to_index
    assert second.most_similar("a") == [("b", 0)]
    assert Embedding(first.vectors, first.words[::-1]).key_to_index == {"b": 0, "a": 1}
    first.get_normed_vectors()[:] = 0
    assert first.most_similar("a") == [("b", pytest.approx(0.5**0.5))]
