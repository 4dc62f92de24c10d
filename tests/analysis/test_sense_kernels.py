"""The kernels of `senses`, each against plain NumPy."""

import numpy as np
import pytest
from scipy.special import digamma, softmax

from bnglove.analysis.word_senses import kernels, mixture, shares
from bnglove.embedding.geometry import unit_vectors


def directions(rng, *shape):
    return unit_vectors(rng.normal(size=shape)).astype(np.float32)


@pytest.mark.parametrize("own", [[3], [2, 5, 7], [-2]])
def test_contexts_are_weighted_sums_within_the_document(own):
    rng = np.random.default_rng(0)
    ids = np.r_[-1, rng.integers(12, size=60), -1, 4, -1, rng.integers(12, size=3), -1]
    table, weights = directions(rng, 10, 19), (rng.random(10) * (np.arange(10) != 1)).astype("f4")
    by_distance, query = rng.random(6).astype("f4"), 3 * directions(rng, 19)
    sides = directions(rng, 8, 2, 5)
    places, lasts = np.array([[1, 4, 30, 59, 62, 64], [1, 4, 32, 60, 62, 65]], np.int32)

    documents, expected = np.cumsum(ids < 0), np.zeros((2, len(places), 19))
    grammar = np.zeros((len(places), 5))
    for use, (first, last) in enumerate(zip(places, lasts, strict=True)):
        for place, word in enumerate(ids):
            distance = max(first - place, place - last)
            is_near = 1 <= distance <= 6 and documents[place] == documents[first]
            if distance == 1 and 0 <= word < 8 and word not in own:
                grammar[use] += sides[word, int(place > last)]
            if is_near and 0 <= word < 10 and word not in own:
                attention = by_distance[distance - 1] * np.exp(table[word] @ query)
                expected[:, use] += np.outer([1, attention], weights[word] * table[word])

    uses = ids.astype(np.int32), places, lasts, np.array(own)
    found = kernels.contexts_of(*uses, table, weights, sides, by_distance, query, 0.4)
    plain, topics = unit_vectors(expected)
    np.testing.assert_allclose(found[0], plain, atol=1e-5)
    full = unit_vectors(np.hstack([topics, 0.4 * unit_vectors(grammar)]))
    np.testing.assert_allclose(found[1], full, atol=1e-5)
    assert not found[1][4].any()


def test_the_mixture_takes_variational_steps_under_the_sticks():
    rng = np.random.default_rng(0)
    contexts, weights = directions(rng, 70, 9), rng.random(70).astype("f4")
    means, sizes = directions(rng, 5, 9), np.array([3, 0.1, 9, 1, 5])
    found = means.copy(), sizes.copy()
    labels = kernels.fit_mixture(contexts.T.copy(), weights, *found, 4.0, 3)

    for _ in range(3):
        order = np.argsort(-sizes)
        taken, left = 1 + sizes[order], 1 + sizes.sum() - np.cumsum(sizes[order])
        passed = np.cumsum(np.r_[0, digamma(left) - digamma(taken + left)])[:-1]
        log_weights = (digamma(taken) - digamma(taken + left) + passed)[np.argsort(order)]
        responsibilities = softmax(log_weights + 4 * contexts @ means.T, axis=1)
        sizes = weights @ responsibilities
        means = unit_vectors(responsibilities.T * weights @ contexts)
    np.testing.assert_allclose(found[0], means, atol=1e-3)
    np.testing.assert_allclose(found[1], sizes, rtol=2e-3)
    np.testing.assert_array_equal(labels, responsibilities.argmax(axis=1))


def test_products_leave_out_the_pairs_within_a_unit():
    rng = np.random.default_rng(0)
    contexts, weights = directions(rng, 50, 7), rng.random(50).astype("f4")
    labels, units = rng.integers(3, size=50), np.sort(rng.integers(12, size=50))
    sums, products = kernels.sums_across_units(contexts, weights, labels, units, 4)
    members = np.eye(4)[labels].T * weights
    np.testing.assert_allclose(sums, members @ contexts, atol=1e-5)
    across = contexts @ contexts.T * (units != units[:, None])
    np.testing.assert_allclose(products, members @ across @ members.T, atol=1e-4)


@pytest.mark.parametrize(
    ("near", "far", "expected"),
    [
        (0.9, 0.1, [[1, 1, 0], [0, 0, 1]]),
        (0.2, 0.1, [[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
        (0.4, 0.0, [[1, 1, 0], [0, 0, 1]]),  # apart, but far less so than the main division
        (0.9, 0.7, [[1, 1, 1]]),
    ],
)
def test_components_of_like_direction_are_merged(near, far, expected):
    products = np.array([[1, near, far], [near, 1, far], [far, far, 1]])
    assert mixture._merged(np.array([products, products])).tolist() == expected


def test_adjacent_tokens_are_alike_only_on_the_same_side():
    beside = np.random.default_rng(0).integers(-1, 40, size=(60, 2))
    is_same = beside[:, None] == beside
    expected = (is_same / (is_same.mean(axis=0) + 0.03)).sum(axis=2) + 0.14**2
    table, others = mixture._indicators(beside), ~np.eye(60, dtype=bool)
    np.testing.assert_allclose((table @ table.T)[others], expected[others], rtol=1e-5)


def test_unmixing_recovers_each_groups_shares_from_doubtful_uses():
    rng, truth = np.random.default_rng(0), np.array([[0.7, 0.3, 0], [0.2, 0.3, 0.5]])
    senses = np.array([rng.choice(3, 20_000, p=each) for each in truth]).ravel()
    points = 1.5 * np.eye(3)[senses] + rng.normal(size=(len(senses), 3))
    probabilities = softmax(1.5 * points + np.log(truth.mean(axis=0)), axis=1)
    found = shares.unmixed(probabilities, np.ones(len(senses)))
    assert np.abs(probabilities.reshape(2, -1, 3).mean(axis=1) - truth).max() > 0.1
    np.testing.assert_allclose(found.reshape(2, -1, 3).mean(axis=1), truth, atol=0.015)
