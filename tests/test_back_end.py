"""The density in other people's optimisers and samplers, as the manual shows it."""

import numpy as np
import pytest
from scipy.optimize import minimize

import bnglove

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # ArviZ's, on import


@pytest.fixture(scope="module")
def back_end():
    from examples import back_end

    return back_end


def collapsing(model, log_sigma):
    """The density where every word is at the centre of one narrow cluster."""
    theta = np.zeros(model.size)
    model._layout.split(theta)["group_sigma"][0] = log_sigma
    return model.log_density(theta, jacobian=False)


def test_only_the_published_priors_reward_a_collapse(back_end):
    counts = bnglove.simulate(30).counts
    published, bounded = bnglove.Model(counts, 5, 4), back_end.bounded_model(counts, 5, 4)
    assert collapsing(published, -200) > collapsing(published, -100) + 10_000
    assert collapsing(bounded, -200) < collapsing(bounded, -100)


def test_lbfgs_finds_a_mode_that_recovers_the_simulation(back_end):
    truth = bnglove.simulate(200)
    model = back_end.bounded_model(truth.counts, dims=5, clusters=4)
    theta = back_end.mode(model)
    start, value = model.log_density(model.initial_point()), model.log_density(theta)
    assert start < value < 0

    # SciPy stops on a flat ridge, where rounding decides the gradient. Going on must gain little.
    further = minimize(
        lambda point: tuple(-each for each in model.log_density_gradient(point)),
        theta,
        jac=True,
        method="L-BFGS-B",
        options={"ftol": 0, "maxiter": 1000},
    )
    assert -further.fun - value < (value - start) / 1000

    found, expected = map(
        back_end.identified, (model.constrain(theta), back_end.true_values(truth))
    )
    assert np.corrcoef(found[0], expected[0])[0, 1] > 0.98
    assert np.median(np.abs(np.log(found[1] / expected[1]))) < 0.1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")  # a few pairs are influential
def test_nuts_mixes_on_what_is_identified_and_agrees_with_our_interval(back_end):
    import arviz

    counts = bnglove.simulate(30, dims=2, clusters=3, mean_count=30).counts
    model = back_end.bounded_model(counts, dims=4, clusters=6)
    trace = model.to_arviz(back_end.sample(model, 400, chains=2), log_likelihood=True)
    posterior = trace.posterior
    cosines, rates = back_end.identified(
        {name: posterior[name].values for name in posterior.data_vars}
    )
    assert max(map(back_end.largest_r_hat, (cosines, rates))) < 1.05
    assert trace.sample_stats["diverging"].shape == (2, 400)

    low, high = bnglove.fit(counts).predicted_count_interval("w0", "w1", prob=0.9, dispersion=1)
    assert low < np.mean(rates[..., 0]) < high
    assert np.ptp(np.quantile(rates[..., 0], [0.05, 0.95])) == pytest.approx(high - low, rel=0.4)
    assert "elpd_loo" in str(arviz.loo(trace))
