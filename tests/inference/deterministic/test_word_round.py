import numpy as np
import pytest

import bnglove
from bnglove.inference.deterministic import word_round
from bnglove.inference.deterministic.mixture import Mixture
from bnglove.inference.deterministic.search import first_position
from bnglove.inference.deterministic.stand_in import StandIn
from bnglove.inference.deterministic.word_objective import Prior, WordObjective
from bnglove.inference.deterministic.word_round import WordRound
from bnglove.inference.expected_rates import Words
from tests.helpers import central_differences, random_counts
from tests.inference.test_expected_rates import likelihood_of, random_words


def prior_of(mixture):
    return Prior(mixture.weights, mixture.clusters, mixture.shares)


def objective_of(n_words, dims, movable=None):
    likelihood, words = likelihood_of(random_counts(n_words)), random_words(n_words, dims)
    shares = np.random.default_rng(0).dirichlet([1, 1], n_words).T
    prior = prior_of(Mixture.single(words, 1).with_shares(shares))
    return WordObjective(likelihood, words, likelihood.expect(words), prior, movable), likelihood


@pytest.mark.parametrize(
    ("n_words", "dims", "movable"), [(7, 3, None), (7, 3, np.arange(7) > 3), (27, 9, None)]
)
def test_the_objective_follows_finite_differences(simd, n_words, dims, movable):
    objective, likelihood = objective_of(n_words, dims, movable)
    point, tilt = np.random.default_rng(0).normal(scale=0.3, size=(2, len(objective.zero)))

    def evaluate(at):
        return objective.evaluate(at, likelihood.expect, tilt)

    expected = central_differences(lambda at: evaluate(at).value, point)
    np.testing.assert_allclose(evaluate(point).gradient, expected, rtol=1e-5, atol=1e-5)
    assert evaluate(objective.zero).value == pytest.approx(objective.start.value)


def test_no_displacement_gives_the_same_words(simd):
    words = objective_of(100, 11)[0].start.words
    for found, expected in zip(words, random_words(100, 11), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("field", Words._fields)
def test_the_stand_in_follows_finite_differences(field):
    likelihood, start = likelihood_of(random_counts(7)), random_words()
    stand_in = StandIn(likelihood, start, likelihood.expect(start))
    words = Words(*(np.roll(part, 1, axis=0) * 1.2 for part in start))
    expected = central_differences(
        lambda values: stand_in(words._replace(**{field: values})).value,
        getattr(words, field),
        step=1e-6,
    )
    np.testing.assert_allclose(getattr(stand_in(words).slopes, field), expected, atol=1e-5)


@pytest.fixture
def one_round():
    likelihood = likelihood_of(bnglove.simulate(150, dims=8, mean_count=20).counts)
    state = first_position(likelihood, 8, np.random.default_rng(0)).state
    return WordRound(likelihood, state.words, state.expectation, prior_of(state.mixture))


def exact_rise(one_round, monkeypatch):
    monkeypatch.setattr(word_round, "_FEWEST_DIMS_TO_STAND_IN", 100)
    return one_round.climb(16, 0).rise


def test_the_stand_in_climbs_as_high_as_the_likelihood_itself(one_round, monkeypatch):
    rise = one_round.climb(16, 0).rise
    exact = exact_rise(one_round, monkeypatch)
    assert rise != exact
    assert rise == pytest.approx(exact, rel=0.02)


def test_a_stand_in_that_misleads_is_set_aside(one_round, monkeypatch):
    class Flat(StandIn):
        def __call__(self, words):
            return (
                super()
                .__call__(words)
                ._replace(value=0.0, slopes=Words(*map(np.zeros_like, words)))
            )

    monkeypatch.setattr(word_round, "StandIn", Flat)
    with np.errstate(all="ignore"):
        assert one_round.climb(16, 0).rise == exact_rise(one_round, monkeypatch)
