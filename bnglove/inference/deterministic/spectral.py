"""Directions to start from: eigenvectors of a PMI-like matrix, or of what a fit leaves over."""

from collections.abc import Callable

import numpy as np

from bnglove.inference.deterministic.state import State
from bnglove.inference.expected_rates import Likelihood
from bnglove.support.arrays import Floats

_KRYLOV_BLOCKS = 5
_SPARE_COLUMNS = 4
_PROBE = 1e-4  # small enough to leave the rates as they are


def top_eigenpairs(
    multiply: Callable[[Floats], Floats], size: int, n_wanted: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Approximate a symmetric operator's largest eigenpairs, by block Krylov iteration."""
    width = n_wanted + _SPARE_COLUMNS
    if size <= 2 * _KRYLOV_BLOCKS * width:
        basis = np.eye(size)
        images = multiply(basis)
    else:
        basis, images = np.empty((2, size, 0))
        block: Floats = rng.standard_normal((size, width))
        for _ in range(_KRYLOV_BLOCKS):
            # The noise supplies new directions when the operator has no more.
            block += (1e-4 * block.std() or 1) * rng.standard_normal(block.shape)
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
            basis = np.hstack([basis, block])
            block = multiply(block)
            images = np.hstack([images, block])

    projected = basis.T @ images
    values, vectors = np.linalg.eigh(0.5 * (projected + projected.T))
    return values[::-1][:n_wanted], basis @ vectors[:, ::-1][:, :n_wanted]


def pmi_vectors(likelihood: Likelihood, dims: int, rng: np.random.Generator) -> Floats:
    """Factorise log(1 + X / (its expectation under independence + 1/2)), which is sparse.

    Near independence that is half of the PMI, plus a constant. Words count by the square root
    of their totals.
    """
    totals = likelihood.kernel.totals + 0.5
    shares = totals / np.sqrt(totals.sum())
    product = likelihood.log_ratio_product(shares)

    roots = totals[:, None] ** 0.25
    constant = roots / np.linalg.norm(roots)

    def centred(block: Floats) -> Floats:
        return block - constant @ (constant.T @ block)

    values, vectors = top_eigenpairs(
        lambda block: centred(roots * product(roots * centred(block))), len(shares), dims, rng
    )
    return vectors * np.sqrt(np.abs(values)) / roots


def residual_vectors(
    likelihood: Likelihood, state: State, most: int, rng: np.random.Generator
) -> Floats:
    """Return up to `most` new columns of means, along the residuals that stand out from noise.

    A small new column z raises the likelihood by z'Rz / 2, where R is X - rates with its diagonal
    doubled. With n_i a word's total and T their sum, noise gives R_ij / √(n_i n_j) eigenvalues
    up to 2 √(V / T).
    """
    own_rates = state.expectation.own_rates
    offsets, means, left, right = state.words.pair_factors()
    margins = likelihood.kernel.totals + 10  # the 10 keeps rare words from dominating
    own_residuals = 2 * (likelihood.kernel.diagonal - own_rates)[:, None]
    scales = 1 / np.sqrt(margins[:, None] + np.abs(own_residuals))

    def multiply(block: Floats) -> Floats:
        probes = _PROBE * scales * block
        sums = likelihood.pair_sums(offsets, np.hstack([means, probes]), left, right)
        return scales * (sums.shared_gradient[:, state.dims :] + own_residuals * probes) / _PROBE

    values, vectors = top_eigenpairs(multiply, len(margins), most, rng)
    stands_out = values > 2 * np.sqrt(len(margins) / margins.sum())
    columns = scales * vectors[:, stands_out]

    # Times c, a column gains c² θ / 2 - c⁴ I / 2, with I = Σ_{i≤j} rate_ij z_i² z_j².
    squares = np.square(columns)
    extra = np.hstack([left, np.zeros_like(squares)]), np.hstack([right, squares])
    rated = likelihood.pair_sums(offsets, means, *extra).extra_products[:, left.shape[1] :]
    information = 0.5 * (squares * rated).sum(axis=0) + own_rates @ squares**2
    return columns * np.sqrt(values[stands_out] / (2 * information))
