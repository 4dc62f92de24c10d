"""Each kernel's step is the gradient of its loss, written out plainly."""

import heapq

import numpy as np
import pytest
from scipy.special import log_expit

from bnglove._utils.arrays import padded_zeros
from bnglove._utils.native import native
from bnglove.methods.run import AdagradTable
from tests.helpers import central_differences

WIDTHS = [1, 7, 20]


def table(n_rows, width, seed):
    rows = padded_zeros(n_rows, width, "float32")
    rows[:, :width] = np.random.default_rng(seed).normal(size=(n_rows, width)) / width**0.25
    return rows


def assert_steps_down(loss, before, after, rate):
    """`before` and `after` are the arguments of `loss`."""
    before = [np.array(array, np.float64) for array in before]
    for n, (old, new) in enumerate(zip(before, after, strict=True)):
        gradients = central_differences(lambda x, n=n: loss(*before[:n], x, *before[n + 1 :]), old)
        np.testing.assert_allclose(
            (old - new) / rate, gradients, atol=0.02 * abs(gradients).max() + 0.003
        )


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kind", ["skipgram", "cbow", "topics"])
@pytest.mark.parametrize("is_hierarchical", [False, True])
def test_word2vec(width, kind, is_hierarchical, simd):
    n_words, rate = 11, 2e-4
    if is_hierarchical:
        loss = native.HierarchicalSoftmax(2.0 ** np.arange(n_words))  # paths of 1 to 10 turns
    else:
        loss = native.NegativeSampling(np.eye(n_words)[4], 8)  # the noise is always word 4
    documents = [[0, 3, 3, 4, 10, 1], [7], [], [2, 9]]
    tokens = np.array([token for each in documents for token in [*each, n_words + 1]], np.uint32)
    extras = n_words + np.arange(len(tokens), dtype=np.uint32) % 2 if kind == "topics" else None

    def total(inputs, outputs):
        value = 0
        for at in np.flatnonzero(tokens < n_words):
            near = [n for n in (at - 1, at + 1) if n >= 0 and tokens[n] < n_words]
            vectors = inputs[[*tokens[near], *(() if extras is None else extras[near])]]
            if kind == "cbow" and near:  # each neighbour takes the whole step of the mean
                held = before[0][tokens[near]]
                vectors = (held.mean(axis=0) + (vectors - held).sum(axis=0))[None]
            rows, labels = loss.targets_of(int(tokens[at]), 0)
            value -= log_expit((2 * np.array(labels) - 1) * (vectors @ outputs[rows].T)).sum()
        return value

    tables = table(n_words + 2, width, 0), table(n_words, width, 1)
    before = [each[:, :width].astype(np.float64) for each in tables]
    native.train_windows(
        *tables, width, loss, tokens, extras, 1, kind == "cbow", (rate, rate), 0, simd
    )
    assert_steps_down(total, before, [each[:, :width] for each in tables], rate)
    assert not any(each[:, width:].any() for each in tables)


def test_a_neighbour_is_in_reach_the_less_often_the_farther_it_is(simd):
    """With zero inputs and equal outputs, an input's step counts its predictions."""
    window, n_documents = 14, 3000
    tokens = np.tile([0, *range(1, 17), 99], n_documents).astype(np.uint32)
    inputs, outputs = padded_zeros(17, 1, "float32"), padded_zeros(17, 1, "float32")
    outputs[0, 0] = 1  # only the predictions of word 0 move an input
    loss = native.NegativeSampling(np.ones(17), 0)
    native.train_windows(
        inputs, outputs, 1, loss, tokens, None, window, False, (1e-7, 1e-7), 5, simd
    )
    fractions = inputs[1:, 0] / (0.5e-7 * n_documents)
    np.testing.assert_allclose(fractions, np.maximum(1 - np.arange(16) / window, 0), atol=0.03)


def test_noise_words_come_by_their_weights():
    weights = np.array([0, 5, 1, 0.2, 0, 30, 3])
    rows, labels = native.NegativeSampling(weights, 200_000).targets_of(0, 1)
    assert (rows[0], labels[0], sum(labels)) == (0, 1, 1)
    expected = 200_000 * weights / weights.sum()
    assert (abs(np.bincount(rows[1:]) - expected) <= 4 * np.sqrt(expected)).all()


def test_the_tree_is_huffmans_and_its_probabilities_add_up():
    rng = np.random.default_rng(0)
    weights, scores = rng.integers(0, 50, 40), rng.normal(size=40)
    tree = native.HierarchicalSoftmax(weights)
    paths = [tree.targets_of(word, 0) for word in range(40)]
    logs = [log_expit((2 * np.array(turns) - 1) * scores[nodes]).sum() for nodes, turns in paths]
    assert np.exp(logs).sum() == pytest.approx(1)

    heap, least = sorted(weights), 0
    while len(heap) > 1:
        least += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert weights @ [len(nodes) for nodes, _ in paths] == least


def adagrad_table(n_rows, width, seed):
    """Its sums of squares are so large that a step is the gradient times rate / 1000."""
    result = AdagradTable(n_rows, width, 1e6)
    result.values[:] = table(n_rows, width, seed)[:, :width]
    return result


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("is_tied", [False, True])
def test_glove_and_rand_walk(width, is_tied, simd):
    rng = np.random.default_rng(0)
    rows, columns = np.array([[0, 1, 2, 2, 4, 3, 0], [1, 1, 0, 4, 2, 3, 4]])
    targets, weights = rng.normal(size=7), rng.random(7)

    def total(left, other):
        u, v = left[rows], (left if is_tied else other)[columns]
        fitted = np.square(u + v).sum(axis=1) + other[0] if is_tied else (u * v).sum(axis=1)
        return 0.5 * weights @ np.square(fitted - targets)

    left, constant = adagrad_table(5, width, 0), np.array([0.3, 1e6], np.float32)
    right = left if is_tied else adagrad_table(5, width, 1)
    moving = [left.values, constant[:1] if is_tied else right.values]
    before = [each.copy() for each in moving]
    cells = rows, columns, targets, weights
    loss = native.train_cells(
        left.rows, right.rows, width, *cells, 0.05, constant if is_tied else None, simd
    )
    assert loss == pytest.approx(total(*before), rel=0.01)
    assert_steps_down(total, before, moving, 5e-5)


def test_adagrad_scales_each_feature_by_its_own_gradients(simd):
    left, right = AdagradTable(1, 3, 0.5), AdagradTable(1, 3)
    left.values[:], right.values[:] = [1, 2, 0], [3, -0.1, 5]
    left.freeze(2, 0.2)
    native.train_cells(left.rows, right.rows, 3, [0], [0], [1.8], [1], 0.1, None, simd)
    gradient = 2 * np.array([3, -0.1])
    np.testing.assert_allclose(left.squares[0, :2], 0.5 + gradient**2, rtol=1e-5)
    expected = [1, 2] - 0.1 * gradient / np.sqrt(0.5 + gradient**2)
    np.testing.assert_allclose(left.values[0], [*expected, 0.2], rtol=1e-5)


@pytest.mark.parametrize(("n_rows", "n_columns", "width"), [(1, 1, 1), (13, 5, 20), (192, 190, 2)])
def test_swivel(n_rows, n_columns, width, simd):
    counts = np.random.default_rng(0).poisson(0.8, (n_rows, n_columns))
    rows, columns = counts.nonzero()
    confidences, targets = 0.1 + 0.25 * np.sqrt(counts), np.log(counts.clip(1))

    def total(left, right):
        products = left[:n_rows] @ right[1 : 1 + n_columns].T
        seen = 0.5 * confidences * np.square(products - targets)
        return np.where(counts > 0, seen, np.log1p(np.exp(products))).sum()

    size = max(n_rows, n_columns) + 1
    left, right = adagrad_table(size, width, 0), adagrad_table(size, width, 1)
    before = left.values.copy(), right.values.copy()
    block, cells = [[0, n_rows, 1, 1 + n_columns, 0, len(rows)]], rows * native.SHARD + columns
    native.train_swivel(left.rows, right.rows, width, block, cells, counts[rows, columns], 1, simd)
    assert_steps_down(total, before, [left.values, right.values], 1e-3)


def test_indices_outside_the_tables_are_refused(simd):
    left, plain = AdagradTable(2, 3).rows, padded_zeros(2, 3, "float32")
    tree = native.HierarchicalSoftmax([1, 1])
    for call in (
        lambda: native.train_cells(left, left, 3, [2], [0], [0], [0], 1, None, simd),
        lambda: native.train_cells(left, left, 3, [0], [-1], [0], [0], 1, None, simd),
        lambda: native.train_swivel(left, left, 3, [[0, 3, 0, 1, 0, 0]], [], [], 1, simd),
        lambda: native.train_swivel(left, left, 3, [[0, 1, 0, 1, 0, 1]], [-1], [1], 1, simd),
        lambda: native.train_windows(plain, plain, 3, tree, [0], [2], 1, False, (1, 1), 0, simd),
    ):
        with pytest.raises(ValueError, match=r"outside|out of range"):
            call()
