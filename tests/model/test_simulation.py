import numpy as np
import pytest

import bnglove
from bnglove.model import simulation
from tests.helpers import random_counts


def assert_poisson(counts, intercepts, inner):
    rates = np.exp(intercepts[:, None] + intercepts + inner @ inner.T)
    upper = np.triu_indices(len(rates))
    residuals = (counts.matrix.toarray() - rates) / np.sqrt(rates)
    assert residuals[upper].mean() == pytest.approx(0, abs=0.02)
    assert residuals[upper].var() == pytest.approx(1, abs=0.05)
    assert residuals.diagonal().mean() == pytest.approx(0, abs=0.25)


def test_planted_counts_follow_the_model(monkeypatch):
    monkeypatch.setattr(simulation, "_CELLS_AT_A_TIME", 2000)
    truth = bnglove.simulate(250, dims=3, clusters=4, mean_count=20, zipf=0.5, contrast=0.7)
    inner = truth.vectors * np.sqrt(truth.dimension_weights)
    assert_poisson(truth.counts, truth.intercepts, inner)
    assert (inner @ inner.T).std() == pytest.approx(0.7)
    assert truth.counts.matrix.toarray()[np.triu_indices(250, 1)].mean() == pytest.approx(20, 0.01)
    assert sorted(np.bincount(truth.cluster_labels)) == [62, 62, 63, 63]


def test_counts_at_a_theta():
    model = bnglove.Model(random_counts(250), dims=3, clusters=2)
    theta = np.random.default_rng(0).normal(0.5, 0.5, model.size)
    named = model.constrain(theta)
    counts = model.simulate(theta, seed=1)
    inner = named["word_embedding"] * np.sqrt(named["dimension"])
    assert_poisson(counts, named["word_intercept"], inner)
    assert (counts.matrix != model.simulate(theta, seed=1).matrix).nnz == 0
    assert (counts.matrix != model.simulate(theta, seed=2).matrix).nnz > 0
    with pytest.raises(ValueError, match="above the limit"):
        model.simulate(theta + 500)


@pytest.mark.parametrize(
    "options", [{"n_words": 1}, {"dims": -1}, {"clusters": 501}, {"mean_count": 0}, {"zipf": -1}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bnglove.simulate(**options)
