"""A θ from which other people's optimisers and samplers can start."""

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats
from bnglove._utils.blas import serial_blas
from bnglove.model.layout import Layout

# Chains should start apart, and nutpie refuses a start at which any entry of the gradient is zero.
_JITTER = 0.1
_ITERATIONS = 8  # of the subspace. The start need only point the right way
_LARGEST_ENTRY = 2  # of a vector, since a rare word's can be far too large


def initial_point(layout: Layout, upper: Csr, rng: np.random.Generator) -> Floats:
    """Return a θ whose rates are roughly the counts, given their upper triangle.

    From random vectors, an optimiser often gives up a dimension before the words have found it.
    """
    counts = sparse.csr_array(upper + upper.T, dtype=np.float64)
    theta, margins = rng.normal(0, _JITTER, layout.size), counts.sum(axis=1) + 1.0
    parts = layout.split(theta)
    for name in ("dimension_breaks", "group_breaks"):  # the breaks 1 / n, 1 / (n - 1) and so on
        parts[name][:] -= np.log(np.arange(len(parts[name]), 0, -1))
    parts["word_intercept"][:] = np.log(margins / np.sqrt(margins.sum()))

    with serial_blas():
        scores = _correspondence_scores(counts, margins, layout.dims, rng)
    vectors = parts["word_embedding"]
    vectors[:, : scores.shape[1]] += (np.sqrt(layout.dims) * scores).clip(
        -_LARGEST_ENTRY, _LARGEST_ENTRY
    )
    parts["group_word_embedding"][:] += vectors[_far_apart(vectors, layout.clusters, rng)]
    return theta


def _correspondence_scores(
    counts: Csr, margins: Floats, dims: int, rng: np.random.Generator
) -> Floats:
    """Return u such that a count is near 1 + u_i · u_j times that of independent words."""
    roots = np.sqrt(margins)[:, None]
    trivial = roots / np.linalg.norm(roots)

    def times(block: Floats) -> Floats:
        return counts @ (block / roots) / roots - trivial @ (trivial.T @ block)

    basis = rng.standard_normal((len(margins), min(2 * dims + 4, len(margins))))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(times(basis))[0]
    values, axes = np.linalg.eigh(basis.T @ times(basis))
    return (basis @ axes * np.sqrt(values.clip(0)) / trivial)[:, ::-1][:, :dims]


def _far_apart(vectors: Floats, n: int, rng: np.random.Generator) -> list[int]:
    """Choose a random row, and then each time the row that is farthest from those chosen."""
    chosen, gaps = [int(rng.integers(len(vectors)))], np.full(len(vectors), np.inf)
    while len(chosen) < n:
        gaps = np.minimum(gaps, np.square(vectors - vectors[chosen[-1]]).sum(axis=1))
        chosen.append(int(gaps.argmax()))
    return chosen
