"""Vectors of words in context."""

import importlib

import numpy as np
import pytest

import bnglove
from tests.methods.helpers import topical_documents, train

A, B = ["a1", "a2", "a3", "unknown"], ["b1", "b2", "b3"]


@pytest.fixture(scope="module", params=["tcv", "twe"])
def embedding(request):
    options = {"dims": 10, "lda_iterations": 100, "threads": 1, "combination": request.param}
    return train("topic_vectors", topical_documents(), **options)


def sense(embedding, word, topic):
    w, z = embedding[word], embedding.topic_vectors[topic]
    if embedding.settings["combination"] == "twe":
        return np.r_[w, z]
    return np.linalg.norm(z) * np.r_[w / np.linalg.norm(w), z / np.linalg.norm(z)]


def test_tokens_get_their_own_topics(embedding):
    letters = [{word[0] for word in embedding.topic_words(topic, 8)} for topic in range(3)]
    assert sorted(map("".join, letters)) == ["a", "b", "c"]


def test_context_chooses_the_sense(embedding):
    for context in (A, B):
        probabilities = embedding.topic_probabilities("bank", context)
        assert probabilities.sum() == pytest.approx(1)
        assert embedding.topic_words(probabilities.argmax())[0][0] == context[0][0]
    near, far = (embedding.similarity_in_context("bank", each, "a5", A) for each in (A, B))
    assert near > far + 0.2


@pytest.mark.parametrize("top", [1, 2, 99])
def test_vectors_and_similarities_follow_their_formulas(embedding, top):
    def senses(word, context):
        probabilities = embedding.topic_probabilities(word, context)
        kept = np.argsort(-probabilities)[:top]
        vectors = np.array([sense(embedding, word, topic) for topic in kept])
        return probabilities[kept] / probabilities[kept].sum(), vectors

    (p, first), (q, second) = senses("bank", A + B), senses("c1", [])
    found = embedding.vector_in_context("bank", A + B, top_topics=top)
    np.testing.assert_allclose(found, p @ first, atol=1e-6)
    cosines = first @ second.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (first, second)))
    found = embedding.similarity_in_context("bank", A + B, "c1", [], top_topics=top)
    assert found == pytest.approx(p @ cosines @ q, abs=1e-6)


def test_a_document_is_the_tf_idf_sum_of_its_tokens(embedding):
    def idf(word):
        return 1 + np.log(301 / (1 + sum(word in each for each in topical_documents())))

    tokens = ["a1", "bank", "a1"]
    expected = (
        sum(idf(w) * embedding.vector_in_context(w, tokens, top_topics=2) for w in tokens) / 3
    )
    found = embedding.document_vectors([[*tokens, "unknown"], []], top_topics=2)
    np.testing.assert_allclose(found, [expected, np.zeros(20)], atol=1e-5)


def test_a_saved_one_gives_the_same_vectors_in_context(embedding, tmp_path):
    embedding.save(tmp_path / "saved")
    loaded = bnglove.load(tmp_path / "saved", mmap=True)
    np.testing.assert_array_equal(
        loaded.document_vectors([A, B]), embedding.document_vectors([A, B])
    )


def test_mistakes_are_named(embedding):
    with pytest.raises(TypeError, match="context"):
        embedding.vector_in_context("bank", "a1 a2")
    with pytest.raises(ValueError, match="top_topics must be"):
        embedding.vector_in_context("bank", A, top_topics=0)
    with pytest.raises(KeyError):
        embedding.similarity_in_context("bank", A, "absent", B)


def test_lda_in_a_worker_gives_the_same_topics(monkeypatch):
    def trained():
        return train("topic_vectors", topical_documents(), lda_iterations=5, threads=1)

    here = trained()
    lda = importlib.import_module("bnglove.methods.topic_vectors")  # the name is the function's too
    monkeypatch.setattr(lda, "_MOST_WORK_HERE", 0)
    monkeypatch.setattr(lda._Sampler, "step", None)  # the worker imports its own
    np.testing.assert_array_equal(trained().topic_vectors, here.topic_vectors)
