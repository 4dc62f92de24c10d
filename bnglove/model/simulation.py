"""Counts drawn from the model, with the truth behind them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_integer, check_positive, check_seed
from bnglove._utils.memory import check_memory
from bnglove.counting import Counts

_CELLS_AT_A_TIME = 2**20
_LARGEST_RATE = 2.0**52
_LAST_TO_FIRST_WEIGHT = 1 / 3


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated counts and their true parameters.

    Attributes
    ----------
    counts : Counts
        The words are ``w0``, ``w1``, ..., the most frequent first.
    vectors : ndarray, shape (V, D)
        β.
    intercepts : ndarray, shape (V,)
    dimension_weights : ndarray, shape (D,)
    cluster_labels : ndarray, shape (V,)
    """

    counts: Counts
    vectors: Floats
    intercepts: Floats
    dimension_weights: Floats
    cluster_labels: Ints


def simulate(
    n_words: int = 500,
    dims: int = 5,
    clusters: int = 4,
    *,
    mean_count: float = 5.0,
    zipf: float = 0.0,
    separation: float = 8.0,
    contrast: float = 1.0,
    seed: int = 0,
) -> Simulation:
    """Plant dimensions and clusters, and draw counts from the model.

    To draw counts at a θ of your own or from a fit, see `Model.simulate`.

    Parameters
    ----------
    n_words : int
    dims : int
        ω falls geometrically, to a third from first to last. With 0, words are independent.
    clusters : int
        Of equal probability. Their centres are normal draws, chosen to lie far apart.
    mean_count : float
        The expected count, averaged over pairs of different words.
    zipf : float
        Word frequencies fall as rank to the minus this power: 0 is uniform, and 1 is like text.
    separation : float
        The distance between the two nearest centres, in sds within a cluster.
    contrast : float
        The sd of u_i·u_j over pairs: how far log rates stray from independence.
    seed : int

    Returns
    -------
    Simulation
    """
    n_words = check_integer("n_words", n_words, least=2)
    dims = check_integer("dims", dims, least=0)
    clusters = check_integer("clusters", clusters, most=n_words)
    check_positive("mean_count", mean_count)
    check_positive("separation", separation, below=1e6)
    check_positive("contrast", contrast, below=10)
    if zipf != 0:
        check_positive("zipf", zipf, below=10)
    n_bytes = 32 * (n_words + dims) * (dims + 1) + 40 * n_words**2 * min(mean_count, 1)
    check_memory(n_bytes, f"simulating {n_words:,} words", "lower n_words, dims or mean_count")
    rng = np.random.default_rng(check_seed(seed))

    labels = rng.permutation(n_words) % clusters
    weights = np.geomspace(1, _LAST_TO_FIRST_WEIGHT, dims)
    weights /= weights.sum()
    vectors = rng.standard_normal((n_words, dims))
    if dims > 0:
        centres, least_gap = _far_apart(clusters, dims, rng)
        vectors += centres[labels] * (separation / least_gap)
        vectors -= vectors.mean(axis=0)
        inner = vectors * np.sqrt(weights)
        vectors *= np.sqrt(contrast * n_words / np.linalg.norm(inner.T @ inner))
    inner = vectors * np.sqrt(weights)

    intercepts = -zipf * np.log(np.arange(1, n_words + 1))
    total = sum(rates.sum() for rates in _rates_by_rows(intercepts, inner, with_diagonal=False))
    intercepts += 0.5 * np.log(mean_count * n_words * (n_words - 1) / 2 / total)
    counts = draw_counts(intercepts, inner, [f"w{n}" for n in range(n_words)], rng)
    return Simulation(counts, vectors, intercepts, weights, labels)


def draw_counts(
    intercepts: Floats, inner: Floats, words: list[str], rng: np.random.Generator
) -> Counts:
    """Draw X_ij ~ Poisson(exp(b_i + b_j + u_i·u_j)) for i ≤ j, a few rows at a time."""
    blocks = []
    for rates in _rates_by_rows(intercepts, inner, with_diagonal=True):
        if not rates.max() <= _LARGEST_RATE:
            raise ValueError(
                f"an expected count is {rates.max():.3g}, above the "
                "limit of 2**52; use smaller intercepts or vectors"
            )
        blocks.append(sparse.csr_array(rng.poisson(rates)))
    return Counts(sparse.vstack(blocks), words)


def _rates_by_rows(intercepts: Floats, inner: Floats, with_diagonal: bool) -> Iterator[Floats]:
    """Yield blocks of rows of the upper triangle."""
    step = max(1, _CELLS_AT_A_TIME // len(inner))
    for first in range(0, len(inner), step):
        rows = slice(first, first + step)
        with np.errstate(over="ignore", invalid="ignore"):
            rates = np.exp(intercepts[rows, None] + intercepts + inner[rows] @ inner.T)
        yield np.triu(rates, first if with_diagonal else first + 1)


def _far_apart(n_points: int, dims: int, rng: np.random.Generator) -> tuple[Floats, float]:
    """Draw normal points, each the farthest of ten from those before it, and their least gap."""
    points = np.empty((n_points, dims))
    least_gap = np.inf
    for n in range(n_points):
        options = rng.standard_normal((10, dims))
        gaps = np.linalg.norm(options[:, None] - points[:n], axis=2).min(axis=1, initial=np.inf)
        points[n], least_gap = options[gaps.argmax()], min(least_gap, gaps.max())
    return points, least_gap
