import itertools

import numpy as np
import pytest
from scipy import stats

import bnglove
from bnglove.vi.advi import Advi, AdviSettings
from bnglove.vi.gaussian import Gaussian, draw_elbo
from tests.helpers import two_topics

START = Gaussian(np.zeros(2), np.ones(2))


class Normal:
    """A density whose best Gaussian is itself, with ELBO `constant`."""

    mean, sd = np.array([3.0, -1.0]), np.array([0.5, 2.0])

    def __init__(self, constant=-100.0):
        self.constant = constant

    def log_density(self, theta):
        terms = 0.5 * ((theta - self.mean) / self.sd) ** 2 + np.log(self.sd * np.sqrt(2 * np.pi))
        return self.constant - terms.sum()

    def log_density_gradient(self, theta):
        return self.log_density(theta), (self.mean - theta) / self.sd**2


def advi(target=None, **settings):
    return Advi(target or Normal(), AdviSettings(**settings), np.random.default_rng(0))


def script_elbos(optimiser, elbos):
    values = iter(elbos)
    optimiser._elbo = lambda q: next(values)
    return optimiser


def fit(**options):
    sizes = {"max_dims": 3, "max_clusters": 2}
    return bnglove.fit(two_topics(), algorithm="advi", **{**sizes, **options})


def test_steps_follow_the_rule():
    rng, target = np.random.default_rng(0), Normal()
    mean, log_sd = np.zeros(2), np.zeros(2)
    history = None
    for t, q in enumerate(itertools.islice(advi().steps(START, eta=0.7), 5), 1):
        noise = rng.standard_normal(2)
        by_theta = target.log_density_gradient(mean + np.exp(log_sd) * noise)[1]
        gradient = np.array([by_theta, by_theta * noise * np.exp(log_sd) + 1])
        history = gradient**2 if t == 1 else 0.9 * history + 0.1 * gradient**2
        mean, log_sd = [mean, log_sd] + 0.7 / np.sqrt(t) * gradient / (1 + np.sqrt(history))
        np.testing.assert_allclose(q, [mean, np.exp(log_sd)], rtol=1e-12)


def test_finds_a_normal_target():
    optimiser = advi(eta=0.5, grad_samples=10, tol_rel_obj=1e-12, max_iter=2000)
    result = optimiser.run(START, lambda *_: False)
    assert result.ending == "limit"
    np.testing.assert_allclose(result.q, [Normal.mean, Normal.sd], rtol=0.1)


def test_elbo_estimates():
    exact = Gaussian(Normal.mean, Normal.sd)
    draws = draw_elbo(Normal().log_density, exact, 2000, np.random.default_rng(0))
    np.testing.assert_allclose(draws.paired, -100)
    assert draws.plain.mean() == pytest.approx(-100, abs=0.1)
    with pytest.raises(bnglove.DivergenceError):
        draw_elbo(lambda theta: -np.inf, exact, 10, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("elbos", "eta"),
    [
        ([-10, -5, -6], 100),
        ([-10, -np.inf, -8, -3, -4], 1),
        ([-10, -20, -30, -9, -8, -7], 0.01),  # a drop counts only after beating the start
    ],
)
def test_eta_adaptation(elbos, eta):
    assert script_elbos(advi(adapt_iter=1), elbos).adapt_eta(START) == eta


def test_eta_adaptation_can_fail():
    with pytest.raises(bnglove.DivergenceError, match="no step size"):
        script_elbos(advi(adapt_iter=1), [-10, -20, -19, -18, -17, -16]).adapt_eta(START)


def test_stops_on_the_upper_median_of_recent_changes():
    # The changes are 1, 1, 0, 0, 0: the last three of four must be small.
    optimiser = script_elbos(advi(eta=0.1, eval_elbo=1, max_iter=40), [-200] + [-100] * 39)
    seen = []
    result = optimiser.run(START, lambda step, elbo: seen.append(step))
    assert (result.ending, seen) == ("converged", [1, 2, 3, 4, 5])


def test_fit_finds_two_topics():
    with pytest.warns(bnglove.FitWarning, match="may be diverging"):  # as Stan says of most runs
        result = fit(tol_rel_obj=0.005)
    assert result.converged
    assert result.settings["eta"] in (100, 10, 1, 0.1, 0.01)
    assert [state.iteration for state in result.trace[:2]] == [100, 200]
    assert result.trace[-1].elbo > result.trace[0].elbo
    neighbours = result.embedding.most_similar("w0", topn=7)
    assert all(int(word[1:]) % 2 == 0 for word, _ in neighbours)


def test_callback_stops_the_fit():
    result = fit(callback=lambda state: state.iteration == 200)
    assert (result.converged, len(result.trace)) == (False, 2)


def test_divergence_is_a_named_error():
    with pytest.raises(bnglove.DivergenceError, match="smaller eta"):
        fit(eta=1e6)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"eta": 0}, ValueError, "eta must be above 0"),
        ({"eta": 1, "adapt_engaged": True}, ValueError, "would be ignored"),
        ({"grad_samples": 0}, ValueError, "grad_samples"),
        ({"tol_rel_obj": "small"}, TypeError, "tol_rel_obj"),
        ({"iter": 5}, TypeError, "iter"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        fit(**options)


@pytest.mark.slow
def test_agrees_with_cmdstan_within_the_spread_over_seeds(cmdstan, tmp_path):
    shared = {"eta": 0.2, "adapt_engaged": False, "tol_rel_obj": 1e-9, "eval_elbo": 1000}
    model = bnglove.Model(two_topics(), dims=3, clusters=2, threads=1)
    stan = bnglove.StanModel(model)

    def mean_log_rates(draws):
        b, beta = draws("word_intercept"), draws("word_embedding")
        inner = draws("weighted_word_embedding") @ beta.transpose(0, 2, 1)
        return (b[:, :, None] + b[:, None] + inner).mean(axis=0)[np.triu_indices(16)]

    def run_ours(seed):
        with pytest.warns(bnglove.FitWarning, match="max_iter"):
            result = fit(seed=seed, max_iter=5000, **shared)
        return [result.trace[-1].elbo, *mean_log_rates(result.draws)]

    def run_stan(seed):
        folder = tmp_path / str(seed)
        options = {"require_converged": False, "save_diagnostics": True, "output_dir": folder}
        result = stan.variational(seed=seed, iter=5000, **options, **shared)
        last_row = next(folder.glob("*diagnostic*")).read_text(encoding="utf-8").split()[-1]
        rates = mean_log_rates(lambda name: result.stan_variable(name, mean=False))
        return [float(last_row.split(",")[-1]), *rates]

    ours, theirs = (np.array([run(seed) for seed in range(1, 11)]) for run in (run_ours, run_stan))
    # Both have the odd wild run, so centres are medians and spreads interquartile ranges.
    gaps = np.abs(np.median(ours, axis=0) - np.median(theirs, axis=0))
    spreads = stats.iqr(theirs, axis=0)
    assert gaps[0] < spreads[0] < 0.1 * abs(np.median(theirs[:, 0]))
    assert gaps[1:].mean() < spreads[1:].mean() < 0.1


@pytest.mark.parametrize(
    ("elbos", "doubts"),
    [
        ([-100] * 20, set()),
        ([-94, -100, -100, -100], {"worse"}),
        ([-96, -100, -100, -100], set()),
        ([-100, -400] * 5 + [-100] * 9, {"diverging"}),
        ([-100, -400] * 3 + [-100] * 9, set()),  # Stan excuses the first ten evaluations
    ],
)
def test_stans_two_warnings(monkeypatch, elbos, doubts):
    advi = Advi(Normal(), AdviSettings(eta=0.1, eval_elbo=1, max_iter=20), np.random.default_rng(0))
    values = iter(elbos)
    monkeypatch.setattr(advi, "_elbo", lambda q: next(values))
    assert advi.run(START, lambda *_: False).ending == "converged"
    assert set(advi.doubts) == doubts
