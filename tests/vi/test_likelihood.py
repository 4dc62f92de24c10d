import numpy as np
import pytest
from scipy.special import gammaln

from bnglove.backends.rows import Tiling
from bnglove.vi.likelihood.exact import Surrogate
from bnglove.vi.words import WordParameters
from tests.helpers import central_differences, random_counts
from tests.vi.helpers import likelihood_of, random_words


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
@pytest.mark.parametrize("field", WordParameters._fields)
def test_gradients_equal_finite_differences(simd, field, variance):
    likelihood, words = likelihood_of(random_counts(7)), random_words(variance=variance)
    expected = central_differences(
        lambda values: likelihood.expect(words._replace(**{field: values})).value,
        getattr(words, field),
        step=1e-6,
    )
    gradients = getattr(likelihood.expect(words).gradient, field)
    np.testing.assert_allclose(gradients, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("field", WordParameters._fields)
def test_the_surrogate_follows_finite_differences(field):
    likelihood, start = likelihood_of(random_counts(7)), random_words()
    surrogate = Surrogate(likelihood, start, likelihood.expect(start))
    words = WordParameters(*(np.roll(part, 1, axis=0) * 1.2 for part in start))
    expected = central_differences(
        lambda values: surrogate(words._replace(**{field: values})).value,
        getattr(words, field),
        step=1e-6,
    )
    np.testing.assert_allclose(getattr(surrogate(words).gradient, field), expected, atol=1e-5)


def test_a_sample_of_all_the_columns_gives_the_exact_likelihood():
    counts, words = random_counts(60), random_words(60)
    exact, sampled = (likelihood_of(counts, name) for name in ("exact", "sampled"))
    whole = Tiling.whole(60)

    # The narrow estimates are exact where all words' variances have the same proportions.
    alike = words._replace(variances=np.outer(words.variances[:, 0], [1, 0.5, 2]))
    expected, found = exact.expect(alike), sampled.information(alike, whole)
    for name in found._fields[1:]:
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-10)
    assert sampled.narrow_estimate(alike, whole).value == pytest.approx(expected.value, rel=1e-10)

    expected = exact.expect(words)
    value, diagonal_rates, totals = sampled.narrow_value(words, whole)
    lacking, error = sampled.unbiased(words, totals, [whole] * 3)
    assert value != pytest.approx(expected.value, rel=1e-6)
    assert value - lacking.sum() / 2 == pytest.approx(expected.value, rel=1e-10)
    assert error == pytest.approx(0, abs=1e-8)
    np.testing.assert_allclose(diagonal_rates, expected.diagonal_rates, rtol=1e-10)
    np.testing.assert_allclose(totals + lacking, expected.rate_totals, rtol=1e-10)
