import os
import sys

import numpy as np
import pytest

import bnglove
from bnglove.model.stan import compare_with_stan
from tests.helpers import ROOT, random_counts


def test_density_equals_live_stan(cmdstan, simd):
    comparisons = list(compare_with_stan(n_random=5, seed=1, threads=2))
    assert len(comparisons) == 18
    assert max(comparison.value_error for comparison in comparisons) < 1e-10
    assert max(comparison.gradient_error for comparison in comparisons) < 1e-8


def test_stan_survives_the_breaks_that_a_subtracting_stick_does_not(cmdstan):
    model = bnglove.Model(random_counts(4))
    theta = np.full(model.size, 0.1)
    theta[1:20] = theta[21:40] = 2
    gradient = bnglove.StanModel(model).log_density_gradient(theta)[1]
    np.testing.assert_allclose(gradient, model.log_density_gradient(theta)[1], atol=1e-8)


def test_constrained_values_start_stan(cmdstan):
    model = bnglove.Model(random_counts(4), dims=3, clusters=2, threads=1)
    named = model.constrain(np.random.default_rng(0).normal(size=model.size))
    draw = bnglove.StanModel(model).sample(
        inits=named, fixed_param=True, chains=1, iter_sampling=1, show_progress=False
    )
    for name, values in named.items():
        np.testing.assert_allclose(draw.stan_variable(name)[0], values, rtol=1e-5)
    assert "STAN_NUM_THREADS" not in os.environ


def test_a_sample_goes_to_arviz(cmdstan):
    hyperparameters = {"dimension_alpha": 2, "group_alpha": (2, 2), "group_sigma": (50, 100)}
    model = bnglove.Model(random_counts(4), 3, 2, hyperparameters=hyperparameters, threads=1)
    options = {"chains": 2, "iter_warmup": 30, "iter_sampling": 10, "show_progress": False}
    chains = bnglove.StanModel(model).sample(seed=1, **options)
    trace = model.to_arviz(chains, log_likelihood=True)
    column = chains.column_names.index("word_embedding[2,3]")
    found = trace.posterior["word_embedding"].sel(word=model.counts.words[1], d=2)
    np.testing.assert_array_equal(found, chains.draws()[:, :, column].T)
    np.testing.assert_array_equal(trace.sample_stats["lp"], chains.draws()[:, :, 0].T)
    assert (trace.posterior["dimension_alpha"] == 2).all()
    assert trace.log_likelihood["count"].shape == (2, 10, 10)
    with pytest.raises(ValueError, match="of another model"):
        bnglove.Model(model.counts, 4, 2).to_arviz(chains)


@pytest.mark.parametrize("name", ["bnglove.stan", "hyperparameters.stan"])
def test_the_package_finds_the_programs(name):
    shipped = bnglove.StanModel.program.with_name(name)
    assert shipped.read_bytes() == (ROOT / "stan" / name).read_bytes()


def test_the_published_program_differs_only_in_its_priors():
    """The tests compile only the other one."""
    published, general = (
        (ROOT / "stan" / name).read_text(encoding="utf-8").splitlines()
        for name in ("bnglove.stan", "hyperparameters.stan")
    )
    assert [line.strip() for line in published if line not in general and line[:2] != "//"] == [
        "target += gamma_lpdf(dimension_alpha | 0.001, 0.001);",
        "target += beta_lpdf(dimension_breaks | 1, dimension_alpha);",
        "target += gamma_lpdf(group_alpha | 0.001, 0.001);",
        "target += beta_lpdf(group_breaks | 1, group_alpha);",
        "target += gamma_lpdf(group_sigma | 0.001, 0.001);",
        "target += std_normal_lpdf(group_word_embedding[k]);",
        "target += normal_lpdf(word_intercept | 0, 10);",
    ]


def test_missing_cmdstan_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "nowhere"))
    with pytest.raises(ImportError, match="conda-forge cmdstan"):
        bnglove.StanModel(bnglove.Model(random_counts(2)))


def test_missing_cmdstanpy_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "cmdstanpy", None)
    with pytest.raises(ImportError, match=r'pip install "bnglove\[stan\]"'):
        bnglove.StanModel(bnglove.Model(random_counts(2)))
