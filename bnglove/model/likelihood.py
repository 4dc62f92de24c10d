"""The Poisson likelihood alone, as a function of named blocks of parameters."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_finite
from bnglove._utils.chunks import row_products
from bnglove.model.pairs import PairKernel

BLOCKS = "word_intercept", "word_embedding", "dimension"

_LEAST_WEIGHT = 1e-24  # changes no rate, and leaves the gradient in a weight of 0 its digits


def checked_blocks(
    n_words: int, intercepts: ArrayLike, vectors: ArrayLike, weights: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """Return a user's b, β and ω in float64."""
    b = check_finite("word_intercept", intercepts).astype(np.float64, copy=False)
    beta = check_finite("word_embedding", vectors).astype(np.float64, copy=False)
    if b.shape != (n_words,):
        raise ValueError(f"word_intercept has shape {b.shape}, and needs shape ({n_words},)")
    if beta.ndim != 2 or len(beta) != n_words or beta.size == 0:
        raise ValueError(f"word_embedding has shape {beta.shape}, and needs shape ({n_words}, D)")

    omega = np.ones(beta.shape[1]) if weights is None else check_finite("dimension", weights)
    if omega.shape != beta.shape[1:]:
        raise ValueError(f"dimension has shape {omega.shape}, and needs shape {beta.shape[1:]}")
    if omega.min() < 0:
        raise ValueError(f"dimension must not be negative, but it holds {omega.min()}")
    return b, beta, omega.astype(np.float64, copy=False)


def value_and_gradients(
    kernel: PairKernel, blocks: tuple[Floats, Floats, Floats], dtype: str, threads: int
) -> tuple[float, dict[str, Floats]]:
    """Return Σ_{i≤j} log Poisson(X_ij | exp(b_i + b_j + u_i·u_j)), where u = √ω ⊙ β."""
    intercepts, vectors, weights = blocks
    roots, nothing = np.sqrt(np.maximum(weights, _LEAST_WEIGHT)), np.empty((len(vectors), 0))
    with np.errstate(all="ignore"):
        inner = roots * vectors
        sums = kernel.sums(intercepts, inner, nothing, nothing, dtype, threads)
        lengths = row_products(inner, inner)
        own_rates = np.exp(2 * intercepts + lengths)
        by_word = kernel.margins * intercepts + kernel.diagonal * lengths - own_rates
        value = float(sums.value + by_word.sum() - kernel.log_factorials)

        by_inner = sums.shared_gradient + 2 * (kernel.diagonal - own_rates)[:, None] * inner
        gradients = [
            kernel.margins - sums.rate_totals - 2 * own_rates,
            roots * by_inner,
            (vectors * by_inner).sum(axis=0) / (2 * roots),
        ]
    if not math.isfinite(value):
        value, gradients = -math.inf, [np.full_like(block, np.nan) for block in blocks]
    return value, dict(zip(BLOCKS, gradients, strict=True))
