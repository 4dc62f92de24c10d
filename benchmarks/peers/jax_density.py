"""The same density in jitted JAX, on the dense matrix."""

import numpy as np

from benchmarks.measure import median_timed


def gradient_seconds(model, theta):
    """Check and time the value and gradient at θ, on the CPU and in the model's dtype."""
    import jax
    import jax.numpy as jnp

    dims, dtype, cpu = model.dims, model.dtype, jax.devices("cpu")[0]

    def vague_gamma(x):
        return jnp.sum(0.001 * x - 0.001 * jnp.exp(x))

    def stick(log_concentration, logits):
        taken, left = jax.nn.log_sigmoid(logits), jax.nn.log_sigmoid(-logits)
        prior = jnp.sum(log_concentration + taken + jnp.exp(log_concentration) * left)
        log_weights = jnp.append(taken, 0) + jnp.append(0, jnp.cumsum(left))
        return log_weights, prior + vague_gamma(log_concentration)

    def log_density(theta, observed):  # less its constants
        gamma, delta, alpha, v, log_sigma, mu, b, beta = model._layout.split(theta).values()
        log_omega, dimension_prior = stick(gamma, delta)
        log_pi, cluster_prior = stick(alpha, v)
        distances = jnp.sum(beta**2, 1)[:, None] - 2 * beta @ mu.T + jnp.sum(mu**2, 1)
        by_cluster = log_pi - dims * log_sigma - 0.5 * distances * jnp.exp(-2 * log_sigma)
        log_rates = b[:, None] + b + (beta * jnp.exp(log_omega)) @ beta.T
        return (
            jnp.sum(jnp.triu(observed * log_rates - jnp.exp(log_rates)))
            + jnp.sum(jax.nn.logsumexp(by_cluster, axis=1))
            + dimension_prior
            + cluster_prior
            + vague_gamma(log_sigma)
            - 0.5 * (jnp.sum(mu**2) + jnp.sum(b**2) / 100)
        )

    gradient = jax.jit(jax.value_and_grad(log_density))
    had_x64 = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", dtype == "float64")
    arrays = theta, model.counts.matrix.toarray()
    arguments = [jax.device_put(each.astype(dtype), cpu) for each in arrays]
    (_, found), duration = median_timed(lambda: jax.block_until_ready(gradient(*arguments)), 50)
    jax.config.update("jax_enable_x64", had_x64)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, model.log_density_gradient(theta)[1], rtol=1e-3, atol=0.1)
    return duration
