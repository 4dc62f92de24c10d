"""The likelihood by named block, in NumPy, PyTorch and JAX; and draws for ArviZ."""

import numpy as np
import pytest
from scipy import stats

import bnglove
from bnglove.model import arviz
from tests.helpers import central_differences, random_counts, run_python


@pytest.fixture(scope="module")
def model():
    return bnglove.Model(random_counts(9), dims=3, clusters=2)


@pytest.fixture
def blocks():
    rng = np.random.default_rng(0)
    return [rng.normal(size=9), rng.normal(size=(9, 5)) / 2, np.array([1.5, 0.3, 0.2, 0.1, 1e-3])]


def plain(counts, intercepts, vectors, weights):
    rates = np.exp(intercepts[:, None] + intercepts + (weights * vectors) @ vectors.T)
    return stats.poisson.logpmf(counts.matrix.toarray(), rates)[np.triu_indices(len(rates))]


@pytest.mark.parametrize("last_weight", [1e-3, 0])
def test_the_value_and_each_gradient(model, blocks, last_weight):
    blocks[2][-1] = last_weight
    value, gradients = model.log_likelihood_gradient(*blocks)
    assert value == pytest.approx(plain(model.counts, *blocks).sum(), rel=1e-12)
    for n, name in enumerate(["word_intercept", "word_embedding", "dimension"]):

        def moved(flat, n=n):
            others = [*blocks[:n], flat.reshape(blocks[n].shape), *blocks[n + 1 :]]
            return plain(model.counts, *others).sum()

        expected = central_differences(moved, blocks[n].ravel())
        np.testing.assert_allclose(gradients[name].ravel(), expected, rtol=1e-5, atol=1e-5)


def test_faults_of_the_blocks_are_named(model, blocks):
    intercepts, vectors, weights = blocks
    for given, message in [
        ((intercepts[1:], vectors), r"word_intercept has shape \(8,\)"),
        ((intercepts, vectors.T), r"needs shape \(9, D\)"),
        ((intercepts, vectors, weights[1:]), r"dimension has shape \(4,\)"),
        ((intercepts, vectors, -weights), "must not be negative"),
        ((intercepts, vectors * np.nan), "word_embedding must be finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.log_likelihood_gradient(*given)
    value, gradients = model.log_likelihood_gradient(intercepts, 100 * vectors)
    assert value == -np.inf
    assert np.isnan(gradients["word_embedding"]).all()


def test_pytorch(model, blocks, torch):
    tensors = [torch.tensor(block, requires_grad=True) for block in blocks]
    function = model.to_torch()
    assert torch.autograd.gradcheck(lambda *given: 2 * function(*given), tensors, atol=1e-4)
    assert function(tensors[0].float(), word_embedding=tensors[1]).dtype == torch.float32
    assert function(tensors[0] * np.nan, tensors[1]) == -np.inf
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        torch.autograd.grad(function(*tensors), tensors, create_graph=True)

    theta = torch.tensor(model.initial_point(), requires_grad=True)
    model.to_torch("log_density")(theta).backward()
    np.testing.assert_array_equal(theta.grad, model.log_density_gradient(model.initial_point())[1])


@pytest.mark.slow
def test_jax(model, blocks, tmp_path):
    """In another process, since JAX's threads would make later forks warn."""
    np.savez(tmp_path / "blocks.npz", *blocks)
    run_python(f"""
        import jax, numpy as np, bnglove
        from tests.helpers import random_counts
        model = bnglove.Model(random_counts(9), dims=3, clusters=2)
        blocks = list(np.load({str(tmp_path / "blocks.npz")!r}).values())
        expected, gradients = model.log_likelihood_gradient(*blocks)
        function = model.to_jax()
        assert abs(function(*blocks) / expected - 1) < 1e-5  # in float32

        jax.config.update("jax_enable_x64", True)
        value, found = jax.jit(jax.value_and_grad(lambda *b: 2 * function(*b), (0, 1, 2)))(*blocks)
        assert value == 2 * expected
        for ours, theirs in zip(gradients.values(), found):
            np.testing.assert_allclose(theirs, 2 * ours)

        thetas = np.array([model.initial_point(seed) for seed in range(3)])
        found = jax.vmap(jax.grad(model.to_jax("log_density")))(thetas)
        np.testing.assert_allclose(found, [model.log_density_gradient(t)[1] for t in thetas])
    """)


def test_a_batch_is_constrained_as_its_rows_are(model):
    draws = np.random.default_rng(0).normal(size=(2, 3, model.size))
    batch = model.constrain(draws)
    for name, values in model.constrain(draws[1, 2]).items():
        np.testing.assert_array_equal(batch[name][1, 2], values)
    with pytest.raises(ValueError, match="theta has shape"):
        model.simulate(draws[0])


def test_draws_go_to_arviz_with_their_pointwise_likelihood(model, monkeypatch):
    draws = np.random.default_rng(0).normal(scale=0.5, size=(2, 3, model.size))
    trace, named = model.to_arviz(draws, log_likelihood=True), model.constrain(draws[1, 2])
    word = model.counts.words[4]
    found = trace.posterior["word_embedding"].sel(chain=1, draw=2, word=word)
    np.testing.assert_array_equal(found, named["word_embedding"][4])

    terms = trace.log_likelihood["count"].sel(chain=1, draw=2)
    blocks = (named[name] for name in ("word_intercept", "word_embedding", "dimension"))
    np.testing.assert_allclose(terms, plain(model.counts, *blocks))
    observed = trace.observed_data["count"][10]
    assert observed == model.counts[observed.word_1.item(), observed.word_2.item()]

    assert list(model.to_arviz(draws[0], var_names="group").posterior.data_vars) == ["group"]
    with pytest.raises(ValueError, match=r"needs \(chains, draws, "):
        model.to_arviz(draws[0, 0])
    monkeypatch.setattr(arviz, "MOST_POINTWISE_TERMS", 100)
    with pytest.raises(ValueError, match="45 pairs in 6 draws passes the limit"):
        model.to_arviz(draws, log_likelihood=True)
