import pickle

import numpy as np
import pytest

import bnglove
from bnglove import Hyperparameters
from bnglove.model.stan import random_hyperparameters
from tests.helpers import ROOT, central_differences, random_counts
from tests.model import oracle

INFORMATIVE = Hyperparameters(
    dimension_alpha=(3, 1), group_alpha=2, group_sigma=(400, 2000), centre_sd=0.2, intercept_sd=0.3
)


@pytest.fixture(scope="module")
def counts():
    return bnglove.simulate(80, dims=3, clusters=3, mean_count=5).counts


@pytest.mark.parametrize("jacobian", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_the_density_and_its_gradient(seed, jacobian):
    rng = np.random.default_rng(seed)
    given, counts = random_hyperparameters(rng), random_counts(6)
    model = bnglove.Model(counts, 3, 4, hyperparameters=given)
    theta = rng.normal(scale=0.5, size=model.size)
    value, gradient = model.log_density_gradient(theta, jacobian=jacobian)
    assert value == pytest.approx(
        oracle.log_density(counts, 3, 4, theta, jacobian, given), rel=1e-12
    )
    expected = central_differences(lambda at: model.log_density(at, jacobian=jacobian), theta)
    np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"group_sigma": (0, 1)}, "the shape of group_sigma must be from"),
        ({"group_alpha": (1, np.inf)}, "the rate of group_alpha must be from"),
        ({"dimension_alpha": -1}, "dimension_alpha must be from"),
        ({"dimension_alpha": True}, "dimension_alpha must be a number"),
        ({"group_sigma": 1}, "group_sigma must be the shape and the rate"),
        ({"group_alpha": (1, 2, 3)}, "group_alpha must be the shape and the rate"),
        ({"centre_sd": np.nan}, "centre_sd must be from"),
        ({"intercept_sd": "10"}, "intercept_sd must be a number"),
        ({"center_sd": 1}, "did you mean 'centre_sd'"),
        (2.0, "hyperparameters must be a bnglove.Hyperparameters"),
    ],
)
def test_a_wrong_one_is_named(given, message):
    for call in (bnglove.Model, bnglove.fit):
        with pytest.raises((TypeError, ValueError), match=message):
            call(random_counts(3), hyperparameters=given)


@pytest.mark.parametrize(
    "given", [INFORMATIVE, Hyperparameters(dimension_alpha=2, group_sigma=(60, 30), centre_sd=5)]
)
def test_the_fit_is_stationary_under_its_own_priors_and_not_under_the_published(counts, given):
    fit = bnglove.fit(counts, hyperparameters=given, tol=1e-5, dtype="float64")
    assert fit.elbo == pytest.approx(fit.trace[-1].elbo, abs=25)
    noise = np.random.default_rng(0).standard_normal((200, fit.model.size))

    def pulls(model):
        """The ELBO's gradient in the means, in posterior sds."""
        draws = fit.mean + fit.sd * np.r_[noise, -noise]
        mean = np.mean([model.log_density_gradient(theta)[1] for theta in draws], axis=0)
        parts = model._layout.split(np.abs(mean * fit.sd))
        names = "group_sigma", "group_word_embedding", "word_intercept", "word_embedding"
        return [parts[name].max() for name in names]

    assert max(pulls(fit.model)) < 0.4
    assert max(pulls(bnglove.Model(counts, fit.model.dims, fit.model.clusters))) > 1


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"likelihood": "sampled"},
        {"algorithm": "advi", "max_iter": 300, "eta": 0.1},
        {"subwords": True},
    ],
)
def test_every_algorithm_follows_a_tight_prior(counts, options):
    given = {"group_sigma": (1e5, 1e5 / 0.7), "group_alpha": 3}
    fit = bnglove.fit(counts, hyperparameters=given, max_dims=4, max_clusters=3, **options)
    assert np.median(fit.draws("group_sigma", 100, calibrated=False)) == pytest.approx(0.7, rel=0.1)
    assert (fit.draws("group_alpha", 3) == 3).all()


def test_sampled_steps_refuse_an_intercept_prior_that_they_cannot_follow(counts):
    with pytest.raises(ValueError, match=r"intercept_sd of 0\.01; give at least"):
        bnglove.fit(counts, hyperparameters={"intercept_sd": 0.01}, likelihood="sampled")


def test_they_stay_with_the_fit(counts, tmp_path):
    fit = bnglove.fit(counts, hyperparameters=INFORMATIVE, checkpoint=tmp_path / "checkpoint")
    fit.save(tmp_path / "fit")
    for again in (bnglove.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert again.settings == fit.settings
        assert again.model.log_density(fit.mean) == fit.model.log_density(fit.mean)
    assert fit.place(counts).model.hyperparameters == INFORMATIVE

    with pytest.raises(ValueError, match="other hyperparameters"):
        bnglove.fit(counts, checkpoint=tmp_path / "checkpoint")
    assert bnglove.fit(counts, init=fit).model.hyperparameters == INFORMATIVE
    published = bnglove.fit(counts, init=fit, hyperparameters={})
    assert published.model.hyperparameters == Hyperparameters()


def test_a_saved_fit_has_them():
    fit = bnglove.load(ROOT / "tests" / "saved" / "version-3.hyperparameters-fit")
    assert fit.model.hyperparameters == Hyperparameters(group_alpha=2, group_sigma=(4, 8))
