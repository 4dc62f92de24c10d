"""Whether each method finds what its definition says."""

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes, subspace_angles
from sklearn.feature_extraction.text import TfidfVectorizer

import bnglove
from bnglove import methods
from bnglove._utils.arrays import padded_zeros
from bnglove._utils.native import native
from bnglove.methods import token_runs
from tests.helpers import random_counts, zipf_documents
from tests.methods.helpers import topical_documents


def symmetric(counts):
    return (counts.matrix + counts.matrix.T).toarray().astype(float)


def plain_pmi(counts, smoothing=1):
    x = symmetric(counts)
    contexts = x.sum(axis=0) ** smoothing
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(x / np.outer(x.sum(axis=1), contexts / contexts.sum()))


@pytest.mark.parametrize("positive", [True, False])
@pytest.mark.parametrize(("shift", "smoothing"), [(1, 1), (2, 1), (0.5, 0.75), (1, 0)])
def test_pmi_equals_its_formula(positive, shift, smoothing):
    counts = random_counts(40)
    before = counts.matrix.copy()
    expected = np.where(symmetric(counts) > 0, plain_pmi(counts, smoothing) - np.log(shift), 0)
    found = methods.pmi(counts, positive=positive, shift=shift, smoothing=smoothing)
    np.testing.assert_allclose(
        found.toarray(), expected.clip(0 if positive else -np.inf), atol=1e-12
    )
    assert (counts.matrix != before).nnz == 0


def test_independent_words_have_no_pmi_with_themselves_either():
    counts = bnglove.count([np.random.default_rng(0).choice(list("abc"), 100_000).tolist()])
    assert abs(methods.pmi(counts, positive=False).toarray()).max() < 0.03


def assert_is_the_svd(vectors, matrix, power):
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)
    dims = vectors.shape[1]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), values[:dims] ** power, rtol=1e-3)
    assert subspace_angles(vectors, left[:, :dims]).max() < 0.02


@pytest.mark.parametrize("n_words", [50, 700])
@pytest.mark.parametrize(("smoothing", "power"), [(1, 0.5), (0.75, 1), (1, 0)])
def test_ppmi_svd_equals_numpys(n_words, smoothing, power):
    counts = random_counts(n_words)
    options = {"dims": 6, "smoothing": smoothing, "power": power}
    first, second = (methods.ppmi_svd(counts, threads=n, **options).vectors for n in (1, 3))
    assert_is_the_svd(first, methods.pmi(counts, smoothing=smoothing).toarray(), power)
    assert first.tobytes() == second.tobytes()


def test_ppmi_svd_with_nothing_above_the_shift_says_so():
    with pytest.raises(ValueError, match="lower shift"):
        methods.ppmi_svd(random_counts(9), shift=1e6)


@pytest.mark.parametrize(("n_documents", "n_words"), [(30, 90), (600, 2000), (1500, 600)])
@pytest.mark.parametrize("weighting", ["tfidf", "raw"])
def test_lsa_factorises_scikit_learns_matrix(n_documents, n_words, weighting, monkeypatch):
    monkeypatch.setattr(token_runs, "_IDS_A_RUN", 100)
    documents = [each for each in zipf_documents(0, n_documents, n_words) if each]
    embedding = methods.lsa([[], *documents], dims=5, weighting=weighting, min_count=1)
    raw = {"use_idf": False, "norm": None} if weighting == "raw" else {}
    vectorizer = TfidfVectorizer(analyzer=list, vocabulary=embedding.words, **raw)
    assert_is_the_svd(embedding.vectors, vectorizer.fit_transform(documents).T.toarray(), 0.5)


def test_dimensions_beyond_the_rank_are_zero():
    documents = [[f"w{n}" for n in range(first, 600, 3)] for first in range(3)] * 200
    vectors = methods.lsa(documents, dims=8).vectors
    assert vectors.any(axis=0).tolist() == [True] * 3 + [False] * 5


def test_glove_reports_its_loss_and_fits_the_log_counts():
    counts = bnglove.simulate(60, dims=3, clusters=2, mean_count=500).counts
    options = {"dims": 6, "epochs": 300, "threads": 1}
    joined = methods.glove(counts, vectors="joined", **options)
    u, v = np.split(joined.vectors, 2, axis=1)
    np.testing.assert_array_equal(methods.glove(counts, **options).vectors, u + v)
    np.testing.assert_array_equal(methods.glove(counts, vectors="word", **options).vectors, u)

    misses = u @ v.T - np.log(symmetric(counts))
    misses -= misses.mean(axis=0)  # the biases
    misses -= misses.mean(axis=1, keepdims=True)
    assert misses.std() < 0.15
    assert joined.settings["losses"][-1] == pytest.approx(0.5 * misses.var(), rel=0.3)


def test_swivel_fits_pmi_with_the_same_bytes_on_any_threads():
    truth = bnglove.simulate(500, dims=3, clusters=6, mean_count=100)
    first, second = (methods.swivel(truth.counts, dims=6, epochs=100, threads=n) for n in (1, 3))
    assert first.vectors.tobytes() == second.vectors.tobytes()
    expected = plain_pmi(truth.counts)
    is_seen, products = np.isfinite(expected), first.vectors @ first.vectors.T
    assert np.corrcoef(products[is_seen], expected[is_seen])[0, 1] > 0.85


def planted_text(n_words, dims, n_tokens, seed=0):
    """Return vectors v, and the counts of words that come with a chance ∝ exp(z·v) as z drifts."""
    tokens_a_walk, drift = 100, 0.02  # the drift is the length of a step on the unit sphere
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(n_words, dims)) * rng.uniform(0.6, 1.2, (n_words, 1))
    contexts = rng.normal(size=(n_tokens // tokens_a_walk, dims))
    tokens = []
    for _ in range(tokens_a_walk):
        contexts /= np.linalg.norm(contexts, axis=1, keepdims=True)
        cumulative = np.exp(contexts @ vectors.T).cumsum(axis=1)
        draws = rng.random((len(contexts), 1)) * cumulative[:, -1:]
        tokens.append((cumulative < draws).sum(axis=1))
        contexts += rng.normal(size=contexts.shape) * drift / np.sqrt(dims)

    words = np.arange(n_words).astype(str)
    documents = words[np.transpose(tokens)].tolist()
    return vectors, bnglove.count(documents, vocabulary=words.tolist(), window=10)


def test_rand_walk_recovers_the_vectors_of_its_own_process():
    planted, counts = planted_text(n_words=100, dims=8, n_tokens=400_000)
    found = methods.rand_walk(counts, dims=8, epochs=100, threads=1).vectors * np.sqrt(2 * 8)
    turned = found @ orthogonal_procrustes(found, planted)[0]
    assert np.linalg.norm(turned - planted) < 0.25 * np.linalg.norm(planted)


@pytest.mark.parametrize("negative", [1, 5])
@pytest.mark.slow
def test_skip_gram_factorises_shifted_pmi(negative, simd):
    documents = [[word for word in each if word[1] in "012"] for each in topical_documents(3000)]
    counts = bnglove.count(documents, window=1)
    tokens = np.uint32([n for each in documents for n in [*map(counts.words.index, each), 99]])
    inputs, outputs = (padded_zeros(9, 12, "float32") for _ in range(2))
    inputs[:, :12] = np.random.default_rng(0).normal(size=(9, 12)) / 4
    x = symmetric(counts)
    loss = native.NegativeSampling(x.sum(axis=0), negative)
    for seed, rate in enumerate(np.geomspace(0.02, 0.0001, 200)):
        native.train_windows(
            inputs, outputs, 12, loss, tokens, None, 1, False, (rate, rate), seed, simd
        )

    # A noise word that is the word itself is passed over, so a pair draws a little less noise.
    expected = np.log(x / (negative * (x.sum(axis=1, keepdims=True) - x) * x.sum(axis=0) / x.sum()))
    np.testing.assert_allclose(inputs @ outputs.T, expected, atol=0.1)
    assert abs(expected - (plain_pmi(counts) - np.log(negative))).max() < 0.45


def test_word2vec_streams_a_lazy_corpus_to_the_same_result(write):
    documents = topical_documents()
    lazy = bnglove.read_corpus(write("\n".join(map(" ".join, documents))), lazy=True)
    first, second = (methods.word2vec(each, dims=4, threads=1) for each in (documents, lazy))
    assert first.vectors.tobytes() == second.vectors.tobytes()


def test_noise_words_are_refused_with_a_tree():
    with pytest.raises(ValueError, match="negative= cannot apply"):
        methods.word2vec([["a"]], loss="hierarchical", negative=5)


@pytest.mark.parametrize("n_short", [150, 600])
def test_one_enormous_document_hides_no_dimension(n_short):
    short = np.random.default_rng(0).integers(700, size=(n_short, 50)).astype(str).tolist()
    embedding = methods.lsa([["1", "2"] * 50_000, *short], dims=20, weighting="raw", power=1)
    vectorizer = TfidfVectorizer(
        analyzer=list, vocabulary=embedding.words, use_idf=False, norm=None
    )
    matrix = vectorizer.fit_transform([["1", "2"] * 50_000, *short]).T.toarray()
    assert_is_the_svd(embedding.vectors, matrix, 1)


@pytest.mark.parametrize("method", [methods.glove, methods.rand_walk])
def test_the_scale_of_tiny_counts_does_not_stop_training(method):
    counts = bnglove.count(topical_documents())
    fractions = bnglove.Counts(counts.matrix / counts.matrix.sum(), counts.words)
    embedding = method(fractions, dims=8, epochs=100, threads=1)
    assert {word[0] for word, _ in embedding.most_similar("a0", topn=5)} == {"a"}


def test_many_noise_words_do_not_overshoot():
    embedding = methods.word2vec(zipf_documents(0, 200, 500, 99), dims=20, negative=1000, epochs=1)
    assert abs(embedding.vectors).max() < 5
