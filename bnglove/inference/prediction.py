"""How well a fit's expected rates describe counts: its own, or held-out ones."""

import numpy as np
from scipy import sparse

from bnglove.inference.expected_rates import Likelihood, Words
from bnglove.model.pairs import PairKernel
from bnglove.support.arrays import Floats

_SAMPLED_WORDS = 400
_CELLS_AT_A_TIME = 2**20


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
    return float(value - kernel.log_factorials)


def estimate_dispersion(kernel: PairKernel, words: Words) -> float:
    """Return how many times the variance of a typical word's vector exceeds what Poisson gives.

    For one word, the sandwich estimate of its variance is to the model's as
    Σ_j h_j (X_j - rate_j)² is to Σ_j h_j rate_j (1 - h_j rate_j), where h_j rate_j is pair j's
    leverage. This is the median over words, and at least 1.
    """
    counted = np.flatnonzero(kernel.totals > 0)
    if len(counted) == 0:
        return 1.0
    sample = counted[np.argsort(kernel.totals[counted], kind="stable")]
    sample = sample[np.linspace(0, len(sample) - 1, min(len(sample), _SAMPLED_WORDS)).astype(int)]

    matrix = kernel.counts.matrix
    observed = sparse.csr_array(matrix[sample] + matrix[:, sample].T)
    offsets, means, left, right = words.pair_factors()
    centre = np.average(means, axis=0, weights=kernel.margins)
    squares = np.square(means - centre)

    def ratios(rows: slice) -> Floats:
        chosen = sample[rows]
        logs = offsets[chosen, None] + offsets + means[chosen] @ means.T + left[chosen] @ right.T
        rates = np.exp(np.minimum(logs, 100))
        levers = words.variances[chosen] @ squares.T
        levers[np.arange(len(chosen)), chosen] = 0
        # A word's own fit and its partner's both pull the rate toward the count.
        own = levers + words.intercept_variances[chosen, None]
        partners = squares[chosen] @ words.variances.T + words.intercept_variances
        expected = rates * np.maximum(1 - (own + partners) * rates, 0.1)
        found = np.square(observed[rows].toarray() - rates)
        return (levers * found).sum(axis=1) / ((levers * expected).sum(axis=1) + 1e-300)

    step = max(1, _CELLS_AT_A_TIME // len(offsets))
    by_word = [ratios(slice(start, start + step)) for start in range(0, len(sample), step)]
    return max(1.0, float(np.median(np.concatenate(by_word))))
