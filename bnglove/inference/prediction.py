"""How well a fit's expected rates describe other counts."""

import numpy as np
from scipy import sparse

from bnglove.inference.expected_rates import Likelihood, Words


def log_likelihood(likelihood: Likelihood, words: Words, exposure: float | None) -> float:
    """Return Σ_{i≤j} log Poisson(X_ij | exposure · E[rate_ij]); None matches the totals."""
    kernel = likelihood.kernel
    offsets, means, left, right = words.pair_factors()
    sums = likelihood.pair_sums(offsets, means, left, right)
    own_log_rates = words.own_log_rates()
    pair_rates = 0.5 * sums.rate_totals.sum()

    above = sparse.triu(kernel.counts.matrix, 1, format="csr")
    weighed_logs = (
        (sums.value + pair_rates)  # Σ X m·m
        + (left * (above @ right)).sum()
        + kernel.totals @ offsets
        + kernel.diagonal @ own_log_rates
    )
    total_rate = pair_rates + np.exp(own_log_rates).sum()
    total_count = 0.5 * kernel.margins.sum()
    scale = total_count / total_rate if exposure is None else exposure
    value = weighed_logs + total_count * np.log(scale) - scale * total_rate
    return float(value - kernel.log_factorials) if np.isfinite(value) else -np.inf
