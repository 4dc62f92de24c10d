"""Fits through PyTorch, on its CPU and on any GPU."""

from dataclasses import replace

import numpy as np
import pytest

import bnglove
from benchmarks import scale
from bnglove.backends import open_backend
from bnglove.embedding.geometry import unit_vectors
from bnglove.gpu import Device, DeviceRule, TorchBackend
from bnglove.model.pairs import PairKernel
from bnglove.vi.choice import step_rule
from bnglove.vi.init import state_from
from bnglove.vi.mixture.split_merge import seed_clusters
from tests.helpers import two_topics

pytestmark = pytest.mark.slow


@pytest.fixture
def devices(torch):
    return ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
@pytest.mark.parametrize("memory", [None, "4MB"])
def test_a_fit_equals_that_of_the_kernel(likelihood, memory, devices):
    counts = bnglove.simulate(600, dims=3, clusters=3, mean_count=1, zipf=0.5).counts
    options = {"likelihood": likelihood, "max_dims": 5, "dtype": "float64"}
    expected = bnglove.fit(counts, **options)
    for device in devices:
        fit = bnglove.fit(counts, device=device, device_memory=memory, **options)
        assert (fit.n_dims, fit.n_clusters) == (expected.n_dims, expected.n_clusters)
        # Rounding can change which columns are drawn, as another seed would.
        is_exact = likelihood == "exact"
        assert fit.elbo == pytest.approx(expected.elbo, abs=0.2 if is_exact else 100)
        first, second = (
            unit_vectors(each.to_embedding("inner").vectors) for each in (fit, expected)
        )
        assert np.abs(first @ first.T - second @ second.T).mean() < (1e-4 if is_exact else 0.02)


def test_a_round_on_the_device_equals_one_of_the_kernels(devices):
    counts = bnglove.simulate(900, dims=3, clusters=3, mean_count=0.1, zipf=0.5).counts

    def last_state(device):
        backend, sampled_rule = open_backend(counts, 2), None
        if device:
            backend = TorchBackend(PairKernel(counts), 2, Device(device, None))
            sampled_rule = DeviceRule
        rng = np.random.default_rng(0)
        rule = step_rule(backend, "sampled", "float64", rng, sampled_rule=sampled_rule)
        rng = np.random.default_rng(1)
        state = state_from(rule, rng.normal(0, 0.3, (900, 4)))
        state = replace(state, prior=seed_clusters(state.prior, 12, rng))
        steps = list(rule.round(state, 4))
        assert len(steps) == (1 if device else 4)
        return steps[-1].state

    expected = last_state(None)
    for found in map(last_state, devices):
        assert found.elbo == pytest.approx(expected.elbo, rel=1e-9)
        for part in (
            lambda state: np.column_stack([*state.words, *state.memory.momentum]),
            lambda state: state.memory.contributions,
            lambda state: state.prior.responsibilities,
            lambda state: state.prior.weights,
        ):
            np.testing.assert_allclose(part(found), part(expected), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("likelihood", ["exact", "sampled"])
def test_the_default_precision_finds_what_was_planted(likelihood, devices, planted, fitted):
    for device in devices:
        fit = bnglove.fit(planted.counts, device=device, likelihood=likelihood, max_dims=12)
        assert (fit.n_dims, fit.n_clusters, fit.converged) == (4, 5, True)
        assert fit.elbo == pytest.approx(fitted.elbo, rel=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda:99"}, "device='cuda:99' is not there"),
        ({"device": "gpu"}, "device must be 'cuda', 'cuda:N' or 'cpu', got 'gpu'"),
        ({"device": "meta"}, "device must be"),
        ({"device_memory": "1GB"}, "needs device="),
        ({"device": "cpu", "device_memory": "much"}, "device_memory must be a size"),
        ({"device": "cpu", "algorithm": "advi"}, "device= is for the default algorithm"),
        ({"device": "cpu", "client": object()}, "drop device= or client="),
    ],
)
def test_what_cannot_be_done_is_refused(options, message, torch):
    with pytest.raises(ValueError, match=message):
        bnglove.fit(two_topics(), **options)


@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")  # it stops after a few steps
def test_the_benchmark_needs_no_corpus(devices, monkeypatch, capsys):
    monkeypatch.delenv("BNGLOVE_DATA", raising=False)
    scale.device(devices[-1], [("exact", 300)])
    *_, gap, _ = capsys.readouterr().out.split("|")
    assert float(gap) < 1e-2


def test_a_budget_below_the_vectors_is_refused(torch):
    with pytest.raises(ValueError, match="raise device_memory"):
        bnglove.fit(two_topics(400), device="cpu", device_memory="1MB")
