"""The sums over whole rows, in C++."""

import numpy as np
import pytest

from bnglove._utils.arrays import padded_zeros
from bnglove._utils.native import native
from bnglove.backends import Backend, ThreadBackend, open_backend
from bnglove.backends.rows import Factors, Tiling
from bnglove.model.pairs import PairKernel
from bnglove.vi.likelihood.columns import draw_tilings
from tests.helpers import random_counts

SHAPES = [(1, 1), (2, 3), (47, 16), (130, 17), (301, 70), (97, 130)]
TOLERANCE = {"float64": 1e-11, "float32": 2e-4}


def symmetric(counts):
    above = np.triu(counts.matrix.toarray(), 1)
    return above + above.T


def random_factors(n_words, width, dtype):
    right, rng = padded_zeros(n_words, width, dtype), np.random.default_rng(width)
    right[:, :width] = rng.normal(size=(n_words, width)) / width**0.25
    return Factors(right, rng.permutation(width), width, width)


def random_tiling(n_words):
    """Tiles of all sizes, with from no columns to all."""
    rng = np.random.default_rng(n_words)
    spans, columns, first = [], [], 0
    while first < n_words:
        end = min(n_words, first + rng.integers(1, native.TILE_ROWS + 1))
        chosen = np.flatnonzero(rng.random(n_words) < rng.choice([0, 0.1, 0.6, 1]))
        spans.append([first, end, len(columns), len(columns) + len(chosen)])
        columns += chosen.tolist()
        first = end
    weights = rng.choice([1, 2.5, 40], len(columns)).astype(np.float32)
    rows = rng.permutation(n_words).astype(np.int32)
    return Tiling(np.array(spans), rows, np.array(columns, np.int32), weights)


def oracle(counts, factors, tiling):
    right, dense = factors.right.astype(float), symmetric(counts)
    rates = np.exp(right[:, factors.mirror] @ right[:, : len(factors.mirror)].T)
    weights = np.zeros(dense.shape)
    for first, end, start, stop in tiling.spans:
        cells = np.ix_(tiling.rows[first:end], tiling.columns[start:stop])
        weights[cells] = tiling.weights[start:stop]
    weights[dense > 0] = 1
    np.fill_diagonal(weights, 0)
    return (weights * rates) @ right[:, : factors.rate_width], dense @ right[
        :, : factors.count_width
    ]


def check_backend(backend_on, n_words, width, dtype):
    counts, factors = random_counts(n_words), random_factors(n_words, width, dtype)
    backend = backend_on(PairKernel(counts), 2)
    for case in (
        (factors, Tiling.whole(n_words)),
        (factors, Tiling.whole(n_words, 0)),
        (factors, random_tiling(n_words)),
        (factors._replace(rate_width=1, count_width=0), random_tiling(n_words)),
        (factors._replace(rate_width=width // 3), random_tiling(n_words)),
        (Factors(factors.right, np.arange(1 + width // 2), width, 1), random_tiling(n_words)),
    ):
        for found, expected in zip(backend.row_sums(*case), oracle(counts, *case), strict=True):
            assert (found.dtype, found.shape) == (dtype, expected.shape)
            tolerance = TOLERANCE[dtype] * abs(expected).max(initial=0)
            np.testing.assert_allclose(found, expected, atol=tolerance)

    scales, block = np.linspace(0.1, 3, n_words), factors.right[:, :width].astype(np.float32)
    expected = 2 * np.log1p(symmetric(counts) / (np.outer(scales, scales) + 0.5)) @ block
    np.testing.assert_allclose(
        backend.times_counts(block, "float32", scales.astype("f4")), expected, atol=1e-3
    )
    expected = symmetric(counts) @ block
    tolerance = TOLERANCE[dtype] * abs(expected).max()
    np.testing.assert_allclose(backend.times_counts(block, dtype), expected, atol=tolerance)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("n_words", "width"), SHAPES)
def test_the_kernels_equal_the_oracle(n_words, width, dtype, simd):
    check_backend(ThreadBackend, n_words, width, dtype)


def test_pair_sums_by_rows_equal_those_of_the_tile_kernel():
    backend, rng = open_backend(random_counts(70), 1), np.random.default_rng(0)
    offsets, (shared, a, c, more) = rng.normal(size=70), rng.normal(0, 0.3, (4, 70, 3))
    arguments = offsets, shared, np.hstack([a, c, 0 * more]), np.hstack([c, a, more]), "float64"
    by_rows = Backend.pair_sums(backend, *arguments)
    for found, expected in zip(by_rows, backend.pair_sums(*arguments), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_same_bits_on_any_threads():
    counts, factors = random_counts(500), random_factors(500, 20, "float32")
    sums = [open_backend(counts, n).row_sums(factors, random_tiling(500)) for n in (1, 2, 7)]
    assert len({part.rate_weighted.tobytes() + part.count_weighted.tobytes() for part in sums}) == 1


def test_sampled_sums_are_unbiased():
    n_words, n_draws, rng = 1500, 1000, np.random.default_rng(0)
    counts, factors = random_counts(n_words, density=0.005), random_factors(n_words, 4, "float64")
    backend, margins = open_backend(counts, 2), symmetric(counts).sum(axis=1) + 0.0
    tilings = list(draw_tilings(factors.right, margins, [3] * n_draws, rng, 1))
    assert np.median(np.diff(tilings[0].spans[:, 2:])) < n_words / 3

    estimates = np.array(
        [backend.row_sums(factors, tiling).rate_weighted[:, :4] for tiling in tilings]
    )
    errors = estimates.mean(axis=0) - oracle(counts, factors, Tiling.whole(n_words))[0][:, :4]
    scores = errors / (estimates.std(axis=0) / n_draws**0.5 + 1e-9)
    assert np.sqrt(np.mean(scores**2)) < 1.3


@pytest.mark.parametrize("field", ["spans", "rows", "columns"])
def test_a_tiling_that_leaves_the_words_is_refused(field):
    tiling = Tiling.whole(60)
    broken = tiling._replace(**{field: getattr(tiling, field) + 1})
    with pytest.raises(ValueError, match=r"til|column|row"):
        open_backend(random_counts(60), 1).row_sums(random_factors(60, 3, "float64"), broken)


def test_the_tiles_that_meet_some_words_give_their_sums():
    counts, factors = random_counts(1500, density=0.005), random_factors(1500, 4, "float64")
    backend, margins = open_backend(counts, 2), np.arange(1500.0)[::-1] / 10
    tiling = next(draw_tilings(factors.right, margins, [3], np.random.default_rng(0), 1))
    part = tiling.meeting(100, 300)
    assert len(part.columns) < len(tiling.columns) / 2
    found, expected = (backend.row_sums(factors, each).rate_weighted for each in (part, tiling))
    np.testing.assert_array_equal(found[100:300], expected[100:300])
