"""Hand bnglove's density to SciPy's optimiser, and to nutpie's NUTS.

pip install -e '.[examples]'
python examples/back_end.py
"""

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
from scipy.optimize import minimize

import bnglove


def words_at_their_mode(fit):
    """Maximise over the words, which end θ. The joint density has no mode: σ can go to zero."""
    model = fit.model
    held = fit.mean[: -len(fit.words) * (1 + model.dims)]

    def loss(words):
        value, gradient = model.log_density_gradient(np.concatenate([held, words]))
        return -value, -gradient[len(held) :]

    result = minimize(loss, fit.mean[len(held) :], jac=True, method="L-BFGS-B")
    return np.concatenate([held, result.x])


def sample(fit, n_draws):
    """Return draws of θ from one chain, which starts at the fit."""
    program = from_pyfunc(
        ndim=fit.model.size,
        make_logp_fn=lambda: fit.model.log_density_gradient,
        make_expand_fn=lambda *seeds: lambda theta: {"theta": theta.copy()},
        expanded_dtypes=[np.dtype("float64")],
        expanded_shapes=[(fit.model.size,)],
        expanded_names=["theta"],
        make_initial_point_fn=lambda seed: fit.mean.copy(),
    )
    trace = nutpie.sample(
        program, draws=n_draws, tune=n_draws, chains=1, seed=1, progress_bar=False
    )
    return trace.posterior["theta"].values[0]


def rate(model, theta):
    """The expected count of the first two words."""
    values = model.constrain(theta)
    first, second = values["word_embedding"][:2]
    return np.exp(values["word_intercept"][:2].sum() + values["dimension"] @ (first * second))


def small_fit():
    """It keeps two dimensions. With one, γ has only its vague prior, on which NUTS diverges."""
    return bnglove.fit(bnglove.simulate(30, dims=2, clusters=3, mean_count=30).counts)


def main(n_draws=500):
    fit = small_fit()
    drawn = [rate(fit.model, theta) for theta in sample(fit, n_draws)]
    estimates = {
        "bnglove": fit.predicted_count("w0", "w1"),
        "SciPy": rate(fit.model, words_at_their_mode(fit)),
        "nutpie": np.mean(drawn),
    }
    for name, value in estimates.items():
        print(f"{name:<8} expects w0 and w1 together {value:.2f} times")
    return estimates


if __name__ == "__main__":
    main()
