"""The unconstrained vector θ: its order and transforms, as in csrc/model/density.h, and a start."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats
from bnglove._utils.threads import serial_blas
from bnglove.model.hyperparameters import PUBLISHED, Hyperparameters

POSITIVE = ("dimension_alpha", "group_alpha", "group_sigma")
BREAKS = ("dimension_breaks", "group_breaks")

# Chains should start apart, and nutpie refuses a start at which any entry of the gradient is zero.
_JITTER = 0.1
_ITERATIONS = 8  # of the subspace. The start need only point the right way
_LARGEST_ENTRY = 2  # of a vector, since a rare word's can be far too large


@dataclass(frozen=True)
class Layout:
    """θ for V words, D dimensions and K clusters, under the names of the Stan program."""

    n_words: int
    dims: int
    clusters: int
    hyperparameters: Hyperparameters = PUBLISHED

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The parameters, in order."""
        return {
            "dimension_alpha": (),
            "dimension_breaks": (self.dims - 1,),
            "group_alpha": (),
            "group_breaks": (self.clusters - 1,),
            "group_sigma": (self.clusters,),
            "group_word_embedding": (self.clusters, self.dims),
            "word_intercept": (self.n_words,),
            "word_embedding": (self.n_words, self.dims),
        }

    @property
    def size(self) -> int:
        """The length of θ."""
        return sum(map(math.prod, self.shapes.values()))

    def split(self, theta: Floats) -> dict[str, Floats]:
        """Return views of the parts of θ, still unconstrained. Leading axes are kept."""
        parts = {}
        start = 0
        for name, shape in self.shapes.items():
            stop = start + math.prod(shape)
            parts[name] = theta[..., start:stop].reshape(theta.shape[:-1] + shape)
            start = stop
        return parts

    def join(self, parts: dict[str, Floats]) -> Floats:
        """Return the θ that `split` would cut into `parts`."""
        return np.concatenate([np.ravel(parts[name]) for name in self.shapes])

    def constrain(self, name: str, values: Floats) -> Floats:
        """Map the unconstrained values of one parameter to its own scale."""
        if isinstance(fixed := getattr(self.hyperparameters, name, None), float):
            return np.full_like(values, fixed)
        if name in POSITIVE:
            return np.exp(values)
        if name in BREAKS:
            return np.exp(log_sigmoid(values))
        return values


def log_sigmoid(logits: Floats) -> Floats:
    """Return log(1 / (1 + exp(-x)))."""
    return -np.logaddexp(0, -logits)


def join_breaks(log_taken: Floats, log_left: Floats) -> Floats:
    """Return log w_n = log x_n + Σ_{l<n} log(1 - x_l); the last weight takes what is left."""
    zero = np.zeros((*log_taken.shape[:-1], 1))
    return np.concatenate([log_taken, zero], -1) + np.concatenate([zero, log_left.cumsum(-1)], -1)


def log_stick(logits: Floats) -> Floats:
    """Return the log weights whose breaks have these logits, along the last axis."""
    return join_breaks(log_sigmoid(logits), log_sigmoid(-logits))


def initial_point(layout: Layout, upper: Csr, rng: np.random.Generator) -> Floats:
    """Return a start for other people's optimisers, whose rates are roughly the counts in `upper`.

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
