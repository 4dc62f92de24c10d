import numpy as np
import pytest
from scipy.spatial.distance import cosine

from bnglove import Embedding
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
    with pytest.raises(TypeError, match="must be a string, got 0"):
        embedding.similarity("cat", 0)
    with pytest.raises(ValueError, match="topn"):
        embedding.most_similar("cat", topn=0)
    with pytest.raises(ValueError, match=r"shape \(3, 3\), and 1 words"):
        Embedding(np.eye(3), ["a"])
    with pytest.raises(ValueError, match=r"vectors\[0, 1\] is nan"):
        Embedding([[0, np.nan]], ["a"])
    with pytest.raises(ValueError, match="no dimensions"):
        Embedding(np.zeros((2, 0)), ["a", "b"]).similarity("a", "b")
