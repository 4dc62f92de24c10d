"""What the two step rules share: the prior's interface and the moves."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import bnglove
from bnglove.vi import moves
from bnglove.vi.init import first_state, with_spare_dimensions
from bnglove.vi.monitor import Monitor
from bnglove.vi.rule import Move
from bnglove.vi.search import Position, Search
from bnglove.vi.words import PriorMoments, WordPrior
from tests.vi.helpers import likelihood_of, rule_of


@dataclass(frozen=True)
class RegressionPrior(WordPrior):
    """u_i ~ Normal(W f_i, variance ω / precision), with W by least squares."""

    features: np.ndarray
    means: np.ndarray = None
    squares: np.ndarray = None
    hyperparameters = bnglove.Hyperparameters()

    @property
    def weights(self):
        return self.squares / self.squares.sum()

    @property
    def bound(self):
        return -0.5 * len(self.means) * np.log(2 * np.pi * np.e * self.squares).sum()

    def moments_of_words(self, rows=slice(None)):
        means = self.means[rows]
        return PriorMoments(means, np.full((len(means), 1), 1 / self.squares.sum()))

    def refit(self, words):
        means = self.features @ np.linalg.lstsq(self.features, words.means, rcond=None)[0]
        squares = (np.square(words.means - means) + words.variances).mean(axis=0)
        return replace(self, means=means, squares=squares)


def searched(rule, prior=None):
    state = first_state(rule, 8)
    if prior is not None:
        state = rule.state_at(Move(state.words, prior.refit(state.words)))
    search = Search(rule, Position("first", state, state), 8, 1, 1000, Monitor())
    with np.errstate(all="ignore"):
        assert search.run() == "converged"
    return search.position.best


def product_errors(state, vectors):
    found, true = (each - each.mean(axis=0) for each in (state.words.means, vectors))
    return np.sqrt(np.mean(np.square(found @ found.T - true @ true.T)))


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_another_prior_is_one_class_for_both_rules(likelihood):
    """Features that nearly give the vectors away must make the fit more accurate."""
    truth = bnglove.simulate(400, dims=3, clusters=1, mean_count=0.3, contrast=0.8)
    vectors = truth.vectors * np.sqrt(truth.dimension_weights)
    noisy = vectors + 0.05 * np.random.default_rng(0).normal(size=vectors.shape)
    prior = RegressionPrior(np.column_stack([noisy, np.ones(400)]))

    plain, informed = (searched(rule_of(truth.counts, likelihood), each) for each in (None, prior))
    assert isinstance(informed.prior, RegressionPrior)
    assert product_errors(informed, vectors) < 0.7 * product_errors(plain, vectors)
    assert informed.elbo > plain.elbo + 200


@pytest.fixture(scope="module")
def optimum(planted):
    return likelihood_of(planted.counts), searched(rule_of(planted.counts))


def test_principal_axes_keep_the_rates_and_decorrelate_the_means(optimum):
    likelihood, state = optimum
    shifted = state.words._replace(means=state.words.means + 0.2)
    words, _, axes = moves.onto_principal_axes(likelihood, replace(state, words=shifted))

    first, second = np.triu_indices(likelihood.n_words, 1)
    expected = shifted.log_rates(first, second)
    np.testing.assert_allclose(words.log_rates(first, second), expected, atol=0.02)
    scatter = (likelihood.partner_probabilities * words.means.T) @ words.means
    np.testing.assert_allclose(scatter, np.diag(np.sort(scatter.diagonal())[::-1]), atol=1e-12)
    np.testing.assert_allclose(axes.T @ axes, np.eye(state.dims), atol=1e-12)


def test_the_intercepts_make_up_for_a_dropped_dimension(optimum):
    likelihood, state = optimum
    extra = np.random.default_rng(0).normal(0.4, 0.1, (likelihood.n_words, 1))
    larger = state.words._replace(
        means=np.hstack([state.words.means, extra]),
        variances=np.hstack([state.words.variances, np.full_like(extra, 0.02)]),
    )
    state = replace(state, words=larger, prior=state.prior.follow(larger))
    smaller = moves.without_dimensions(likelihood, state, np.array([state.dims - 1])).words
    totals = [likelihood.expect(words).rate_totals for words in (smaller, larger)]
    np.testing.assert_allclose(*totals, rtol=0.03)


def test_spare_dimensions_keep_the_rate_of_a_long_vector():
    """A word that stands only beside itself has one, and an intercept that makes up for it."""
    rule = rule_of(bnglove.simulate(60, dims=2, mean_count=20).counts, "sampled")
    state = first_state(rule, 2)
    state.words.means[0], state.words.intercepts[0] = 6, -36
    larger = with_spare_dimensions(rule, state, 2).words
    assert abs(2 * larger.intercepts[0] + larger.means[0] @ larger.means[0]) < 3
