import numpy as np
import pytest
from scipy.special import gammaln

from bnglove.inference.expected_rates import Likelihood, Words
from bnglove.model.pairs import PairKernel
from tests.helpers import central_differences, random_counts


def random_words(n_words=7, dims=3, variance=0.05):
    rng = np.random.default_rng(0)
    return Words(
        rng.normal(size=(n_words, dims)) * 0.5,
        rng.uniform(0.1, 1, (n_words, dims)) * variance,
        rng.normal(size=n_words) * 0.5,
        rng.uniform(0.01, 0.1, n_words),
    )


def likelihood_of(counts):
    return Likelihood(PairKernel(counts), "float64", threads=1)


def test_value_equals_monte_carlo():
    counts, words = random_counts(7), random_words()
    rng = np.random.default_rng(1)
    u = rng.normal(words.means, np.sqrt(words.variances), (200_000, 7, 3))
    b = rng.normal(words.intercepts, np.sqrt(words.intercept_variances), (200_000, 7))
    logs = b[:, :, None] + b[:, None] + u @ u.transpose(0, 2, 1)
    observed = counts.matrix.toarray()
    values = np.triu(observed * logs - np.exp(logs) - gammaln(observed + 1)).sum(axis=(1, 2))

    error = values.std() / np.sqrt(len(values))
    assert likelihood_of(counts).expect(words).value == pytest.approx(values.mean(), abs=4 * error)
    for pair in [(2, 2), (1, 5)]:
        expected = np.log(np.exp(logs[:, pair[0], pair[1]]).mean())
        assert words.log_rates(*np.array(pair)[:, None])[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("variance", [0.01, 0.4])
@pytest.mark.parametrize("field", Words._fields)
def test_slopes_equal_finite_differences(simd, field, variance):
    likelihood, words = likelihood_of(random_counts(7)), random_words(variance=variance)
    expected = central_differences(
        lambda values: likelihood.expect(words._replace(**{field: values})).value,
        getattr(words, field),
        step=1e-6,
    )
    slopes = getattr(likelihood.expect(words).slopes, field)
    np.testing.assert_allclose(slopes, expected, rtol=1e-5, atol=1e-5)


def test_times_counts():
    counts, block = random_counts(120), 50 * random_words(120).means
    above = np.triu(counts.matrix.toarray(), 1)
    product = likelihood_of(counts).times_counts(block)
    np.testing.assert_allclose(product, (above + above.T) @ block, atol=1e-9)
