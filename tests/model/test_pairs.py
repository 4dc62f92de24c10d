import numpy as np
import pytest

import bnglove
from bnglove.model.pairs import PairKernel
from tests.helpers import central_differences, names, random_counts
from tests.model import oracle

TOLERANCES = {"float64": 1e-12, "float32": 2e-5}


def random_factors(n_words, n_shared, n_extra_halves, seed=0):
    rng = np.random.default_rng(seed)
    a, c = rng.normal(size=(2, n_words, n_extra_halves)) * 0.5 / np.sqrt(n_extra_halves + 1)
    shared = rng.normal(size=(n_words, n_shared)) / np.sqrt(n_shared + 2)
    return rng.normal(size=n_words) * 0.5, shared, np.hstack([a, c]), np.hstack([c, a])


def assert_matches_oracle(counts, factors, dtype, threads=2):
    actual = PairKernel(counts).sums(*factors, dtype=dtype, threads=threads)
    for ours, expected in zip(actual, oracle.pair_sums(counts, *factors), strict=True):
        scale = 1 + np.abs(expected).max(initial=0)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=TOLERANCES[dtype] * scale)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_sizes_around_every_edge_of_a_tile(simd, dtype):
    for n_words in (1, 2, 3, 17, 47, 48, 49, 95, 96, 97, 143, 145, 192, 193, 301):
        assert_matches_oracle(random_counts(n_words), random_factors(n_words, 5, 2), dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_every_remainder_of_the_widths(simd, dtype):
    counts = random_counts(110)
    for width in (*range(1, 35), 63, 64, 65, 100, 128):
        for n_extra_halves in (0, width):
            assert_matches_oracle(counts, random_factors(110, width, n_extra_halves), dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_blocks_of_several_panels(simd, dtype):
    assert_matches_oracle(random_counts(2350, density=0.2), random_factors(2350, 3, 1), dtype)


@pytest.mark.parametrize(("dtype", "offset"), [("float64", 400), ("float32", 50)])
def test_rates_past_the_range_of_exp_in_a_tile_off_the_diagonal(simd, dtype, offset):
    counts = random_counts(300, density=1)
    factors = random_factors(300, 4, 0)
    factors[0][[5, 150]] = -offset
    assert_matches_oracle(counts, factors, dtype)
    factors[0][[5, 150]] = offset
    assert not np.isfinite(PairKernel(counts).sums(*factors, dtype=dtype, threads=1).value)


def test_counts_that_float32_cannot_hold_stay_exact(simd):
    counts = bnglove.Counts(np.full((100, 100), 2**24 + 1), names(100))
    assert_matches_oracle(counts, random_factors(100, 3, 0), "float64")


@pytest.mark.parametrize(("dtype", "limit"), [("float64", 700), ("float32", 85)])
def test_exp_over_its_whole_range(simd, dtype, limit):
    kernel = PairKernel(bnglove.Counts([[1, 0], [0, 0]], ["a", "b"]))

    def rate(log_rate):
        factors = np.array([log_rate, 0]), np.zeros((2, 1)), np.zeros((2, 0)), np.zeros((2, 0))
        return kernel.sums(*factors, dtype=dtype, threads=1).rate_totals[0]

    for log_rate in [*np.linspace(-limit, limit, 301), *np.linspace(-1, 1, 101)]:
        tolerance = np.finfo(dtype).eps * (3 + abs(log_rate))
        assert rate(log_rate) == pytest.approx(np.exp(log_rate), rel=tolerance, abs=0)
    assert [rate(x) for x in (-1e30, -1000, 1000, 1e30)] == [0, 0, np.inf, np.inf]


def test_outputs_are_the_gradient_of_the_value(simd):
    kernel = PairKernel(random_counts(9))
    offsets, shared, left, right = random_factors(9, 3, 2)

    def value(offsets=offsets, shared=shared, left=left):
        right = np.roll(left, 2, axis=1)
        return kernel.sums(offsets, shared, left, right, dtype="float64", threads=1).value

    sums = kernel.sums(offsets, shared, left, right, dtype="float64", threads=1)
    for gradients, function, point in [
        (-sums.rate_totals, value, offsets),
        (sums.shared_gradient, lambda x: value(shared=x), shared),
        (-sums.extra_products, lambda x: value(left=x), left),
    ]:
        np.testing.assert_allclose(gradients, central_differences(function, point), atol=1e-7)


def test_wrong_shapes_are_refused():
    kernel = PairKernel(random_counts(5))
    for place in range(4):
        factors = list(random_factors(5, 2, 1))
        factors[place] = factors[place][:-1]
        with pytest.raises(ValueError, match="needs shape"):
            kernel.sums(*factors, dtype="float64", threads=1)


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 1, 10**9), ("indices", 1, -1), ("indices", -1, 0), ("indptr", 1, 10**9)],
)
def test_counts_damaged_after_they_were_made(part, place, value):
    counts = bnglove.Counts(np.ones((4, 4)), names(4))
    getattr(counts._matrix, part)[place] = value
    with pytest.raises(ValueError, match="no longer a sorted upper triangle"):
        bnglove.Model(counts)


def test_nothing_done_to_the_matrix_reaches_the_counts():
    counts, untouched = (bnglove.simulate(20, dims=2, clusters=2).counts for _ in range(2))
    model, matrix = bnglove.Model(counts, 2, 2), counts.matrix
    for array in (matrix.data, matrix.indices, matrix.indptr):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 7
    matrix.data = matrix.data * 2

    theta = np.random.default_rng(0).normal(size=model.size) / 9
    assert model.log_density(theta) == bnglove.Model(untouched, 2, 2).log_density(theta)
    assert (counts.matrix != untouched.matrix).nnz == 0
