"""t-SNE with the exact gradient (van der Maaten and Hinton 2008), and the placing of more points.

For a few thousand landmarks, all the pairs in SIMD lanes are quicker than a tree. The schedules
are those of openTSNE (Poličar, Stražar and Zupan 2024), whose own threads are OpenMP's.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.progress import Advance
from bnglove._utils.threads import map_chunks, ordered_map, row_products
from bnglove.report import tsne_kernels


class Phase(NamedTuple):
    """Some steps of gradient descent."""

    n_steps: int
    exaggeration: float  # of the attraction


PHASES = Phase(250, 12), Phase(500, 1)

_PLACING, _PLACING_RATE = Phase(60, 1.5), 0.1
_PERPLEXITY, _PLACING_PERPLEXITY = 30, 5
_NEIGHBOURS_A_PERPLEXITY = 3
_BISECTIONS, _WIDEST_LOG = 20, 12.0  # of a Gaussian's log precision, to either side of a guess

_MOMENTUM = 0.8
_GAIN_RISE, _GAIN_DECAY, _LEAST_GAIN = 0.2, 0.8, 0.01  # Jacobs's rule, for each coordinate
_LONGEST_STEP, _STEEPEST_PLACING = 5.0, 0.25  # in the map's units, in which w halves at 1
_GRID_STEP, _GRID_MARGIN, _MOST_GRID_STEPS = 0.25, 5.0, 600
_PAIRS_FOR_TWO_MORE_TASKS = 2**22


def lay_out(points: Floats, start: Floats, threads: int, advance: Advance) -> Floats:
    """Return positions for all the points, shape (2, n), from a start of that shape."""
    affinities, positions = joint_affinities(points, threads), start.astype(np.float32, order="C")
    with ThreadPoolExecutor(threads, thread_name_prefix="bnglove") as pool:
        mapped = functools.partial(ordered_map, threads=1) if threads == 1 else pool.map
        for n_steps, exaggeration in PHASES:
            descent = _Descent(positions, len(points) / exaggeration)
            for _ in range(n_steps):
                descent.step(exact_gradient(positions, affinities, exaggeration, mapped))
                advance(1, "")
    return positions


def place(
    others: Floats, points: Floats, positions: Floats, threads: int, advance: Advance
) -> Floats:
    """Return positions for `others`, shape (2, n), each on its own among the still `points`."""
    field = repulsion_field(positions, threads)
    perplexity = min(_PLACING_PERPLEXITY, _perplexity_of(points))

    def place_some(at: slice) -> Floats:
        neighbours, affinities = conditional_affinities(others[at], points, perplexity)
        partners, strengths = positions.take(neighbours, 1), _PLACING.exaggeration * affinities
        placed = np.median(partners[:, :, :perplexity], axis=2)
        descent = _Descent(placed, _PLACING_RATE)
        for _ in range(_PLACING.n_steps):
            gradient = tsne_kernels.placing_gradient(placed, partners, strengths, *field)
            descent.step(_shortened(gradient, _STEEPEST_PLACING))
        return placed

    parts = []
    for part in map_chunks(place_some, len(others), threads):
        parts.append(part)
        advance(part.shape[1], "")
    return np.hstack(parts)


def conditional_affinities(
    queries: Floats, points: Floats, perplexity: int, first: int | None = None
) -> tuple[Ints, Floats]:
    """Return each query's nearest points, and a Gaussian over them that has this perplexity.

    With `first`, the queries are the points from that one on, and none is its own neighbour.
    """
    scores = queries @ points.T
    scores -= row_products(points, points) / 2
    if first is not None:
        np.fill_diagonal(scores[:, first:], -np.inf)
    neighbours = tsne_kernels.largest_in_rows(scores, _NEIGHBOURS_A_PERPLEXITY * perplexity)

    scores = np.take_along_axis(scores, neighbours, 1)
    gaps = scores[:, :1] - scores  # half of the squared distance, less that of the nearest
    gaps /= gaps.mean(axis=1, keepdims=True) + np.finfo(gaps.dtype).tiny
    log_precisions = np.zeros((len(gaps), 1), gaps.dtype)
    for n in range(1, _BISECTIONS + 1):
        energies = np.exp(log_precisions) * gaps
        weights = np.exp(-np.minimum(energies, 50))  # smaller ones would be slow subnormals
        totals = weights.sum(axis=1)
        entropies = np.log(totals) + row_products(weights, energies) / totals
        log_precisions[:, 0] += np.sign(entropies - np.log(perplexity)) * _WIDEST_LOG / 2**n
    return neighbours, weights / totals[:, None]


def joint_affinities(points: Floats, threads: int) -> Csr:
    """Return the symmetric p, which sums to 1."""

    def of_rows(at: slice) -> tuple[Ints, Floats]:
        return conditional_affinities(points[at], points, _perplexity_of(points), at.start)

    parts = zip(*map_chunks(of_rows, len(points), threads), strict=True)
    neighbours, affinities = map(np.concatenate, parts)
    offsets = neighbours.shape[1] * np.arange(len(points) + 1)
    rows = sparse.csr_array((affinities.ravel(), neighbours.ravel(), offsets), (len(points),) * 2)
    return sparse.csr_array((rows + rows.T) / (2 * len(points)), dtype=np.float32)


def exact_gradient(
    positions: Floats,
    affinities: Csr,
    exaggeration: float = 1,
    mapped: Callable[..., Iterator[tuple[Floats, Floats, Floats]]] = map,
) -> Floats:
    """Return Σ_j (p_ij - q_ij) w_ij (y_i - y_j), a quarter of the divergence's gradient."""
    cells, n_points = (affinities.indptr, affinities.indices, affinities.data), positions.shape[1]
    edges = np.linspace(0, n_points, 3 + 2 * (n_points**2 // _PAIRS_FOR_TWO_MORE_TASKS), dtype=int)

    def forces(rows: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
        xs, ys = positions[:, slice(*rows)]
        pushes = tsne_kernels.repulsion(xs, ys, positions)
        return tsne_kernels.attraction(positions, cells, rows), *pushes

    parts = zip(*mapped(forces, itertools.pairwise(edges)), strict=True)
    attraction, repulsion, totals = map(np.hstack, parts)
    total = float(totals.sum(dtype=np.float64)) - n_points  # less each one's w with itself
    return exaggeration * attraction - repulsion / max(total, 1e-30)


def repulsion_field(landmarks: Floats, threads: int) -> tuple[Floats, Floats, float]:
    """Tabulate how the landmarks repel one more point. Return the grid, its corner and its step."""
    low, high = landmarks.min(axis=1) - _GRID_MARGIN, landmarks.max(axis=1) + _GRID_MARGIN
    step = max(_GRID_STEP, float((high - low).max()) / _MOST_GRID_STEPS)
    xs, ys = (np.arange(low[axis], high[axis] + step, step).astype(np.float32) for axis in (0, 1))

    def along(y: float) -> Floats:
        return np.divide(*tsne_kernels.repulsion(xs, np.full_like(xs, y), landmarks))

    return np.array([*ordered_map(along, ys.tolist(), threads)]), low, step


class _Descent:
    """Moves positions in place, with momentum and a gain for each coordinate."""

    def __init__(self, positions: Floats, learning_rate: float) -> None:
        self._positions, self._learning_rate = positions, learning_rate
        self._velocities, self._gains = np.zeros_like(positions), np.ones_like(positions)

    def step(self, gradient: Floats) -> None:
        goes_on = np.sign(self._velocities) != np.sign(gradient)
        gains = self._gains
        self._gains = np.where(goes_on, gains + _GAIN_RISE, _GAIN_DECAY * gains + _LEAST_GAIN)
        velocities = _MOMENTUM * self._velocities - self._learning_rate * self._gains * gradient
        self._velocities = _shortened(velocities, _LONGEST_STEP)
        self._positions += self._velocities


def _perplexity_of(points: Floats) -> int:
    return min(_PERPLEXITY, (len(points) - 1) // _NEIGHBOURS_A_PERPLEXITY)


def _shortened(vectors: Floats, longest: float) -> Floats:
    return vectors / np.maximum(1, np.sqrt(np.square(vectors).sum(axis=0)) / longest)
