"""Hand bnglove's density to SciPy's optimiser, and to nutpie's NUTS.

pip install -e ".[examples]"
python examples/back_end.py
"""

import warnings

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
from scipy.optimize import minimize

import bnglove


def bounded_model(counts, dims, clusters):
    """Return a model whose density has a maximum. docs/back-end.md gives the reason."""
    shape = len(counts.words) * dims + 2
    hyperparameters = bnglove.Hyperparameters(
        dimension_alpha=2, group_alpha=2, group_sigma=(shape, shape / 0.5)
    )
    return bnglove.Model(counts, dims, clusters, hyperparameters=hyperparameters)


def mode(model):
    """Return the θ at which L-BFGS ends."""

    def loss(theta):
        value, gradient = model.log_density_gradient(theta)
        return -value, -gradient

    return minimize(loss, model.initial_point(), jac=True, method="L-BFGS-B").x


def sample(model, n_draws, chains):
    """Return nutpie's trace of θ.

    Each chain has a start of its own near the mode. From a random start, one may not reach it.
    """
    centre = mode(model)
    program = from_pyfunc(
        ndim=model.size,
        make_logp_fn=lambda: model.log_density_gradient,
        make_expand_fn=lambda *seeds: lambda theta: {"theta": theta.copy()},
        expanded_dtypes=[np.dtype("float64")],
        expanded_shapes=[(model.size,)],
        expanded_names=["theta"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(centre, 0.3),
    )
    options = {"chains": chains, "cores": 1, "seed": 1, "progress_bar": False}
    return nutpie.sample(program, draws=n_draws, tune=n_draws, **options)


def identified(values):
    """Return every pair's cosine and expected count, for one θ or for draws of it.

    These do not change when the vectors are turned or shifted, or the clusters are renumbered.
    """
    intercepts = np.asarray(values["word_intercept"])
    inner = np.sqrt(values["dimension"])[..., None, :] * values["word_embedding"]
    logs = intercepts[..., None] + intercepts[..., None, :] + inner @ inner.swapaxes(-1, -2)
    centred = inner - inner.mean(axis=-2, keepdims=True)
    centred /= np.linalg.norm(centred, axis=-1, keepdims=True)
    pairs = ..., *np.triu_indices(intercepts.shape[-1], 1)
    return (centred @ centred.swapaxes(-1, -2))[pairs], np.exp(logs[pairs])


def largest_r_hat(draws):
    """Return it for draws of shape (chains, draws, quantities)."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version
        import arviz
    import xarray

    return float(arviz.rhat(xarray.Dataset({"x": (("chain", "draw", "pair"), draws)}))["x"].max())


def true_values(simulation):
    return {
        "word_intercept": simulation.intercepts,
        "word_embedding": simulation.vectors,
        "dimension": simulation.dimension_weights,
    }


def main(n_draws=500, chains=4):
    truth = bnglove.simulate(200)
    model = bounded_model(truth.counts, dims=5, clusters=4)
    found, expected = identified(model.constrain(mode(model))), identified(true_values(truth))
    correlation = np.corrcoef(found[0], expected[0])[0, 1]
    print(f"The cosines at the mode correlate with the true ones by {correlation:.3f}")

    model = bounded_model(bnglove.simulate(30, 2, 3, mean_count=30).counts, dims=4, clusters=6)
    posterior = model.to_arviz(sample(model, n_draws, chains)).posterior
    cosines, rates = identified({name: posterior[name].values for name in posterior.data_vars})
    r_hats = largest_r_hat(cosines), largest_r_hat(rates)
    print("R-hat is at most {:.3f} for cosines, and {:.3f} for expected counts".format(*r_hats))


if __name__ == "__main__":
    main()
