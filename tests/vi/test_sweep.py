"""A sweep's step against plain linear algebra, and its sample of columns."""

import numpy as np
import pytest

from bnglove._utils.native import native
from bnglove.vi.stochastic.sweep import Dimensions, Momentum, Pull, Tuning

N_WORDS, DIMS, RATE, CEILING = 40, 19, 0.45, 0.15


def problem(dtype):
    rng = np.random.default_rng(0)

    def vectors(scale):
        return (scale * rng.normal(size=(N_WORDS, DIMS))).astype(dtype)

    totals = np.round(np.exp(rng.uniform(0, 7, N_WORDS)))
    pull = Pull(
        by_rates=vectors(0.1 * totals[:, None]),
        by_counts=vectors(0.1 * totals[:, None]),
        rate_totals=totals * rng.uniform(0.8, 1.2, N_WORDS),
        rate_spreads=totals * rng.uniform(0.3, 0.7, N_WORDS),
        diagonal_rates=rng.random(N_WORDS),
        totals=totals,
        diagonal_counts=rng.poisson(1, N_WORDS) + 0.0,
        is_movable=np.arange(N_WORDS) % 5 > 0,
        prior_means=vectors(0.2),
        prior_precisions=rng.uniform(0.5, 2, N_WORDS),
    )
    dimensions = Dimensions(
        *(rng.uniform([0.02, 0.001, 3], [0.1, 0.01, 9], (DIMS, 3)).T.astype(dtype, "C"))
    )
    # No last step to judge, so each word's size moves toward one from below.
    momentum = Momentum(vectors(0.01), np.full(N_WORDS, 0.5, dtype), np.full(N_WORDS, 1e6, dtype))
    return vectors(0.3), np.full((N_WORDS, DIMS), 0.02, dtype), momentum, pull, dimensions


def plain_step(m, velocity, word, dimensions, tuning):
    squares, spreads, inverse_weights = dimensions
    margin, own_rate = word.totals + 2 * word.diagonal_counts, 2 * word.diagonal_rates
    total_rate, precisions = word.rate_totals + own_rate, word.prior_precisions * inverse_weights
    centre = (word.by_rates + own_rate * m) / total_rate
    shrinkage = 2 * margin * word.rate_spreads / total_rate * spreads
    gradient = word.by_counts + 2 * word.diagonal_counts * m - margin * centre
    gradient = gradient - shrinkage * m + precisions * (word.prior_means - m)

    hessian = np.diag(word.totals * (squares + own_rate / total_rate) + precisions + shrinkage)
    hessian += tuning.anisotropy * word.totals * np.outer(centre, centre)
    step = RATE * 0.5 * tuning.toward_one_from_below * np.linalg.solve(hessian, gradient)
    step += tuning.momentum * velocity * (gradient @ velocity > 0)
    information = word.totals * (squares + spreads) + tuning.anisotropy * margin * centre**2
    shortening = max(1, np.linalg.norm(step) / tuning.longest_step)
    return m + step / shortening, np.minimum(1 / (information + precisions), CEILING)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-12)])
def test_the_step_is_a_damped_newton_step_with_momentum(dtype, tolerance, simd):
    means, variances, momentum, pull, dimensions = problem(dtype)
    tuning, expected = Tuning(longest_step=0.3), np.stack([means, variances], axis=1)
    for i in np.flatnonzero(pull.is_movable):
        word = Pull(*(part[i] for part in pull))
        expected[i] = plain_step(means[i], momentum.velocities[i], word, dimensions, tuning)

    native.step_words(means, variances, momentum, pull, dimensions, tuning, RATE, CEILING, simd)
    np.testing.assert_allclose(np.stack([means, variances], axis=1), expected, atol=tolerance)
    lengths = np.linalg.norm(momentum.velocities, axis=1)
    assert 0 < np.isclose(lengths, tuning.longest_step).sum() < pull.is_movable.sum()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_word_whose_rates_overflowed_is_halved(dtype, simd):
    means, variances, momentum, pull, dimensions = problem(dtype)
    pull.by_rates[1], pull.rate_totals[1], pull.by_rates[2] = np.inf, np.inf, np.nan
    before, settings = means.copy(), (Tuning(), RATE, CEILING, simd)
    rises, _ = native.step_words(means, variances, momentum, pull, dimensions, *settings)
    assert np.flatnonzero(pull.is_movable & (rises == 0)).tolist() == [1, 2]
    np.testing.assert_array_equal(means[1:3], before[1:3] / 2)
    assert all(np.isfinite(each).all() for each in (means, variances, rises))


@pytest.mark.parametrize("n_draws", [3.5, 40, 1e6])
def test_the_columns_are_a_systematic_sample_of_the_proposal(n_draws):
    rng, ends = np.random.default_rng(0), np.empty(300)
    plain, factors = rng.dirichlet(np.full(300, 0.3)), rng.random(300)
    native.accumulate_proposal(plain, factors, 0.25, ends)
    chances = 0.25 * plain + 0.75 * plain * factors / (plain @ factors)
    np.testing.assert_allclose(ends, np.cumsum(chances))

    spans, columns, weights = np.array([[0, 1, 5, 5]]), np.zeros(305, "i4"), np.zeros(305, "f4")
    native.draw_columns(ends, [n_draws], [0.3], spans, columns, weights)
    expected = np.unique(np.searchsorted(n_draws * ends, np.arange(0.3, n_draws), "right"))
    drawn = slice(*spans[0, 2:])
    np.testing.assert_array_equal(columns[drawn], expected)
    np.testing.assert_allclose(
        weights[drawn], np.maximum(1, 1 / (n_draws * chances[expected])), 1e-5
    )
