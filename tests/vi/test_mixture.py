import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score

from bnglove.model.hyperparameters import PUBLISHED
from bnglove.vi.mixture.prior import FixedMixture, Mixture, StatisticsByDimension
from bnglove.vi.mixture.split_merge import revise_clusters, splits_of
from bnglove.vi.words import WordParameters
from tests.vi.helpers import random_words


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=300)
    means = (6 * np.eye(4)[labels] + rng.normal(size=(300, 4))) * [0.2, 0.2, 0.1, 0.1]
    return WordParameters(means, np.full_like(means, 1e-4), np.zeros(300), np.ones(300)), labels


def test_updates_do_not_lower_the_bound(blobs):
    words, _ = blobs
    responsibilities = np.random.default_rng(0).dirichlet(np.ones(6), 300).T
    mixture = Mixture.single(words, 1, PUBLISHED).with_responsibilities(responsibilities)
    bounds = []
    for _ in range(15):
        mixture = mixture.reassigned(1).reweighted()
        bounds.append(mixture.bound)
    assert np.diff(bounds).min() > -0.05
    assert bounds[-1] > bounds[0] + 100


@pytest.mark.parametrize("n_parts", [None, 3])
def test_moves_reach_the_planted_clusters_from_too_few_or_too_many(blobs, n_parts):
    words, labels = blobs
    mixture = Mixture.single(words, 1, PUBLISHED)
    if n_parts:
        mixture = mixture.with_responsibilities(
            np.eye(12)[labels + 4 * (np.arange(300) % n_parts)].T
        )
    for _ in range(6):
        mixture = revise_clusters(mixture.reweighted(), 20, np.random.default_rng(0))
    assert mixture.n_clusters == 4
    assert adjusted_rand_score(labels, mixture.responsibilities.argmax(axis=0)) > 0.99
    np.testing.assert_allclose(mixture.weights, [0.4, 0.4, 0.1, 0.1], rtol=0.25)


def expected_log_joints(mixture):
    """E[log π_k + log Normal(β_i | μ_k, σ_k)], shape (K, V)."""
    clusters, words = mixture.clusters, mixture.words.astype("float64")
    offsets = words.means / np.sqrt(mixture.weights) - clusters.centres[:, None]
    squares = offsets**2 + words.variances / mixture.weights
    squares += clusters.centre_variances[:, None, None]
    logs = stats.norm.logpdf(0, scale=np.exp(clusters.log_sigmas))[:, None, None]
    logs = logs - 0.5 * clusters.precisions[:, None, None] * squares
    return logs.sum(axis=2) + mixture.stick.log_weights[:, None]


@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-7), ("float32", 1e-4)])
@pytest.mark.parametrize(("n_words", "dims"), [(9, 1), (211, 13)])
def test_responsibilities_and_statistics_equal_plain_numpy(simd, n_words, dims, dtype, rtol):
    words = random_words(n_words, dims).astype(dtype)
    drawn = np.random.default_rng(0).dirichlet(np.ones(5), n_words).T
    mixture = Mixture.in_order(words, np.full(dims, 1 / dims), drawn, 3, PUBLISHED)
    expected = drawn.sum(axis=1), drawn @ words.means, drawn @ (words.means**2 + words.variances)
    for found, plain in zip(mixture.statistics, expected, strict=True):
        np.testing.assert_allclose(found, plain, rtol=rtol, atol=rtol * 1e-2)

    logs = expected_log_joints(mixture)
    for without, kept in [(None, logs), (0, logs[1:])]:
        found = mixture.best_responsibilities(words, without)
        assert found.dtype == dtype
        np.testing.assert_allclose(found, special.softmax(kept, axis=0), rtol=rtol)


def test_the_bound_of_fixed_clusters_is_the_log_sum_over_them(blobs):
    words, labels = blobs
    mixture = Mixture.single(words, 1, PUBLISHED).with_responsibilities(np.eye(4)[labels].T)
    fixed = FixedMixture(
        mixture.clusters, mixture.stick.log_weights, mixture.weights, words, 1, PUBLISHED
    )
    expected = special.logsumexp(expected_log_joints(mixture), axis=0).sum()
    assert fixed.bound == pytest.approx(expected - 150 * np.log(mixture.weights).sum())


def test_the_order_of_the_clusters_does_not_change_a_bit_of_their_statistics(simd):
    """A checkpoint sums afresh what the search only put in order."""
    words, rng = random_words(211, 13), np.random.default_rng(0)
    responsibilities, order = rng.dirichlet(np.ones(11), 211).T, rng.permutation(11)
    fresh, reordered = (
        StatisticsByDimension.of(words, responsibilities[order], 1),
        StatisticsByDimension.of(words, responsibilities, 2).rows(order),
    )
    assert [part.tolist() for part in fresh] == [part.tolist() for part in reordered]


def test_only_the_cluster_of_two_blobs_is_worth_splitting(blobs):
    words, labels = blobs
    mixture = Mixture.single(words, 1, PUBLISHED).with_responsibilities(
        np.eye(3)[np.minimum(labels, 2)].T
    )
    best, *others = splits_of(mixture.reweighted(), np.random.default_rng(0))
    assert best.gain > 0 > max(split.gain for split in others)
    assert adjusted_rand_score(labels[best.words], best.responsibilities > 0.5) == 1
