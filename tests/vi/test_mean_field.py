import numpy as np
import pytest
from scipy import special, stats

import bnglove
from bnglove.model.layout import Layout
from bnglove.vi.gaussian import Gaussian
from bnglove.vi.mean_field import Posterior
from tests.helpers import random_counts

LAYOUT = Layout(n_words=6, dims=3, clusters=2)


@pytest.fixture
def posterior():
    rng = np.random.default_rng(0)
    q = Gaussian(rng.normal(size=LAYOUT.size), rng.uniform(0.1, 0.3, LAYOUT.size))
    LAYOUT.split(q.sd)["word_embedding"][:, 1] = 5
    return Posterior(LAYOUT, q)


def test_draws_of_theta_follow_q(posterior):
    standard = (posterior.draws("theta", 4000, 0) - posterior.q.mean) / posterior.q.sd
    np.testing.assert_allclose(standard.T @ standard / 4000, np.eye(LAYOUT.size), atol=0.1)


def test_draws_are_joint_across_names(posterior):
    model = bnglove.Model(random_counts(6), dims=3, clusters=2)
    for name, values in model.constrain(posterior.draws("theta", 5, 1)[3]).items():
        np.testing.assert_allclose(posterior.draws(name, 5, 1)[3], values)


def test_weights_are_the_means_of_their_draws(posterior):
    exact = {"dimension": posterior.dimension_weights, "group": posterior.cluster_weights}
    for name, weights in exact.items():
        assert weights.sum() == pytest.approx(1)
        np.testing.assert_allclose(weights, posterior.draws(name, 40_000, 0).mean(0), atol=1e-3)


def test_new_words_have_the_moments_of_the_mixture(posterior):
    omega, pi, mu, sigma, new = (
        posterior.draws(name, 100_000, 0)
        for name in ("dimension", "group", "group_word_embedding", "group_sigma", "G")
    )
    first = omega * (pi[:, :, None] * mu).sum(axis=1)
    second = omega**2 * (pi[:, :, None] * (mu**2 + sigma[:, :, None] ** 2)).sum(axis=1)
    np.testing.assert_allclose(new.mean(0), first.mean(0), atol=0.01)
    np.testing.assert_allclose((new**2).mean(0), second.mean(0), rtol=0.04)


def test_cluster_probabilities(posterior):
    LAYOUT.split(posterior.q.sd)["word_embedding"][:] = 0.2
    beta, pi, mu, sigma = (
        posterior.draws(name, 50_000, 0)
        for name in ("word_embedding", "group", "group_word_embedding", "group_sigma")
    )
    logs = stats.norm.logpdf(beta[:, :, None], mu[:, None], sigma[:, None, :, None]).sum(axis=3)
    expected = special.softmax((logs + np.log(pi)[:, None]).mean(axis=0), axis=1)
    np.testing.assert_allclose(posterior.cluster_probabilities, expected, atol=0.01)


def test_scalings_cover_the_live_dimensions(posterior):
    assert posterior.live_dims.tolist() == [0, 2]
    beta = posterior.mean["word_embedding"][:, [0, 2]]
    omega = posterior.dimension_weights[[0, 2]]
    np.testing.assert_allclose(posterior.scaled("raw").mean, beta - beta.mean(0))
    np.testing.assert_allclose(posterior.scaled("inner").mean, (beta - beta.mean(0)) * omega**0.5)
    np.testing.assert_allclose(posterior.scaled("weighted").mean, beta * omega)
