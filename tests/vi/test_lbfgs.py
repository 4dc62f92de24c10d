from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize

import bnglove
from bnglove.model.hyperparameters import PUBLISHED, Hyperparameters
from bnglove.vi import lbfgs
from bnglove.vi.init import first_state
from bnglove.vi.lbfgs import Ascent, WordObjective
from bnglove.vi.likelihood.exact import Surrogate
from bnglove.vi.mixture.prior import Mixture
from bnglove.vi.rule import Move
from bnglove.vi.words import WordParameters
from tests.helpers import central_differences, random_counts
from tests.vi.helpers import random_words, rule_of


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


def objective_of(n_words, dims, movable=None, hyperparameters=PUBLISHED):
    rule, words = rule_of(random_counts(n_words)), random_words(n_words, dims)
    responsibilities = np.random.default_rng(0).dirichlet([1, 1], n_words).T
    prior = Mixture.single(words, 1, hyperparameters).with_responsibilities(responsibilities)
    state = rule.state_at(Move(words, prior))
    return WordObjective(rule.likelihood, state, movable), rule.likelihood


@pytest.mark.parametrize(
    "problem",
    [
        (7, 3),
        (7, 3, np.arange(7) > 3),
        (27, 9),
        (7, 3, None, Hyperparameters(group_sigma=(9, 20), centre_sd=0.3, intercept_sd=0.5)),
    ],
)
def test_the_objective_follows_finite_differences(simd, problem):
    objective, likelihood = objective_of(*problem)
    point, tilt = np.random.default_rng(0).normal(scale=0.3, size=(2, len(objective.zero)))

    def evaluate(at):
        return objective.evaluate(at, likelihood.expect, tilt)

    expected = central_differences(lambda at: evaluate(at).value, point)
    np.testing.assert_allclose(evaluate(point).gradient, expected, rtol=1e-5, atol=1e-5)
    assert evaluate(objective.zero).value == pytest.approx(objective.start.value)


def test_no_displacement_gives_the_same_words(simd):
    objective, likelihood = objective_of(100, 11)
    words = objective.evaluate(objective.zero, likelihood.expect).words
    for found, expected in zip(words, random_words(100, 11), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-13)


def rise_in_one_round():
    rule = rule_of(bnglove.simulate(150, dims=8, mean_count=20).counts, tol=1e-300)
    start = first_state(rule, 8)
    with np.errstate(all="ignore"):
        (progress,) = rule.round(start, 16)
    return progress.state.elbo - start.elbo


def exact_rise(monkeypatch):
    monkeypatch.setattr(lbfgs, "_FEWEST_DIMS_FOR_A_SURROGATE", 100)
    return rise_in_one_round()


def test_the_surrogate_climbs_as_high_as_the_likelihood_itself(monkeypatch):
    rise, exact = rise_in_one_round(), exact_rise(monkeypatch)
    assert rise != exact
    assert rise == pytest.approx(exact, rel=0.02)


def test_a_surrogate_that_misleads_is_set_aside(monkeypatch):
    class Flat(Surrogate):
        def __call__(self, words):
            zero = WordParameters(*map(np.zeros_like, words))
            return super().__call__(words)._replace(value=0.0, gradient=zero)

    monkeypatch.setattr(lbfgs, "Surrogate", Flat)
    assert rise_in_one_round() == exact_rise(monkeypatch)
