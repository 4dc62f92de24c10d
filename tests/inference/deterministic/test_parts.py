from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize
from sklearn.metrics import adjusted_rand_score

from bnglove.inference.clusters import soft_assign
from bnglove.inference.deterministic.cluster_moves import revise_clusters
from bnglove.inference.deterministic.halving import splits_of
from bnglove.inference.deterministic.lbfgs import Ascent
from bnglove.inference.deterministic.mixture import Mixture, Tally
from bnglove.inference.deterministic.spectral import top_eigenpairs
from bnglove.inference.expected_rates import Words
from tests.inference.test_expected_rates import random_words


class Point(NamedTuple):
    value: float
    gradient: np.ndarray
    position: np.ndarray


def climb(function, gradient, size):
    def evaluate(x):
        with np.errstate(over="ignore"):
            return Point(function(x), gradient(x), x)

    ascent = Ascent(evaluate, evaluate(np.zeros(size)), threads=1)
    return ascent.climb(300, negligible=1e-14), ascent.point.position


def test_lbfgs_follows_a_curved_valley():
    n_steps, top = climb(lambda x: -optimize.rosen(x), lambda x: -optimize.rosen_der(x), 6)
    assert n_steps < 100
    np.testing.assert_allclose(top, 1, atol=1e-5)


def test_lbfgs_backs_away_from_overflow():
    _, top = climb(lambda x: (1e5 * x - np.exp(x)).sum(), lambda x: 1e5 - np.exp(x), 1)
    assert top[0] == pytest.approx(np.log(1e5))


@pytest.mark.parametrize(("size", "rank"), [(30, 30), (400, 400), (400, 5)])
def test_top_eigenpairs(size, rank):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(size, rank)))[0]
    matrix = (axes * np.r_[30, 20, 10, -40, rng.uniform(-1, 1, rank - 4)]) @ axes.T
    values, vectors = top_eigenpairs(lambda block: matrix @ block, size, 3, rng)
    np.testing.assert_allclose(values, [30, 20, 10], rtol=1e-3)
    np.testing.assert_allclose(np.abs((vectors * axes[:, :3]).sum(axis=0)), 1, atol=1e-3)


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=300)
    means = (6 * np.eye(4)[labels] + rng.normal(size=(300, 4))) * [0.2, 0.2, 0.1, 0.1]
    return Words(means, np.full_like(means, 1e-4), np.zeros(300), np.ones(300)), labels


def test_updates_do_not_lower_the_bound(blobs):
    words, _ = blobs
    shares = np.random.default_rng(0).dirichlet(np.ones(6), 300).T
    mixture = Mixture.single(words, 1).with_shares(shares)
    bounds = []
    for _ in range(15):
        mixture = mixture.reassigned(1).reweighted()
        bounds.append(mixture.bound())
    assert np.diff(bounds).min() > -0.05
    assert bounds[-1] > bounds[0] + 100


@pytest.mark.parametrize("n_parts", [None, 3])
def test_moves_reach_the_planted_clusters_from_too_few_or_too_many(blobs, n_parts):
    words, labels = blobs
    mixture = Mixture.single(words, 1)
    if n_parts:
        mixture = mixture.with_shares(np.eye(12)[labels + 4 * (np.arange(300) % n_parts)].T)
    for _ in range(6):
        mixture = revise_clusters(mixture.reweighted(), 20, np.random.default_rng(0))
    assert len(mixture) == 4
    assert adjusted_rand_score(labels, mixture.shares.argmax(axis=0)) > 0.99
    np.testing.assert_allclose(mixture.weights, [0.4, 0.4, 0.1, 0.1], rtol=0.25)


@pytest.mark.parametrize(("n_words", "dims"), [(9, 1), (211, 13)])
def test_shares_and_tallies_equal_plain_numpy(simd, n_words, dims):
    words = random_words(n_words, dims)
    shares = np.random.default_rng(0).dirichlet(np.ones(5), n_words).T
    mixture = Mixture.in_order(words, np.full(dims, 1 / dims), shares, threads=3)
    expected = shares.sum(axis=1), shares @ words.means, shares @ (words.means**2 + words.variances)
    for found, plain in zip(mixture.tally, expected, strict=True):
        np.testing.assert_allclose(found, plain, atol=1e-12)

    logs = mixture.clusters.log_densities(mixture.points) + mixture.stick.log_weights[:, None]
    np.testing.assert_allclose(mixture.best_shares(without=0), soft_assign(logs[1:].copy()))
    np.testing.assert_allclose(mixture.best_shares(), soft_assign(logs))


def test_the_order_of_the_clusters_does_not_change_a_bit_of_their_tallies(simd):
    """A checkpoint tallies afresh what the search only put in order."""
    words, rng = random_words(211, 13), np.random.default_rng(0)
    shares, order = rng.dirichlet(np.ones(11), 211).T, rng.permutation(11)
    fresh, reordered = Tally.of(words, shares[order], 1), Tally.of(words, shares, 2).rows(order)
    assert [part.tolist() for part in fresh] == [part.tolist() for part in reordered]


def test_only_the_cluster_of_two_blobs_is_worth_splitting(blobs):
    words, labels = blobs
    mixture = Mixture.single(words, 1).with_shares(np.eye(3)[np.minimum(labels, 2)].T)
    best, *others = splits_of(mixture.reweighted(), np.random.default_rng(0))
    assert best.gain > 0 > max(split.gain for split in others)
    assert adjusted_rand_score(labels[best.words], best.shares > 0.5) == 1
