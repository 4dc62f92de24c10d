"""t-SNE with the exact gradient (van der Maaten and Hinton 2008), and the placing of more points.

For a few thousand landmarks, all the pairs in SIMD lanes are quicker than a tree. The schedules
are those of openTSNE (Poličar, Stražar and Zupan 2024), whose own threads are OpenMP's.

In the kernels, points in the plane are rows of x and of y, and w = 1 / (1 + distance²).
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.jit import kernel, vectorised_kernel
from bnglove._utils.progress import Advance
from bnglove._utils.threads import map_chunks, ordered_map, row_products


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
            gradient = placing_gradient(placed, partners, strengths, *field)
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
    neighbours = largest_in_rows(scores, _NEIGHBOURS_A_PERPLEXITY * perplexity)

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
        pushes = _repulsion(xs, ys, positions)
        return _attraction(positions, cells, rows), *pushes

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
        return np.divide(*_repulsion(xs, np.full_like(xs, y), landmarks))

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


@kernel
def largest_in_rows(scores: Floats, n_kept: int) -> Ints:
    """Return the columns of each row's largest scores, falling."""
    columns = np.zeros((len(scores), n_kept), np.int32)
    for row in range(len(scores)):
        values, best = scores[row], np.full(n_kept, -np.inf, scores.dtype)
        floor = best[-1]
        for column in range(len(values)):
            if values[column] > floor:
                at = n_kept - 1
                while at and values[column] > best[at - 1]:
                    best[at], columns[row, at] = best[at - 1], columns[row, at - 1]
                    at -= 1
                best[at], columns[row, at] = values[column], column
                floor = best[-1]
    return columns


@kernel  # gathering in SIMD lanes is slower on many processors
def _attraction(
    points: Floats, affinities: tuple[Ints, Ints, Floats], rows: tuple[int, int]
) -> Floats:
    """Return Σ_j p_ij w_ij (y_i - y_j) for a span of the points."""
    (offsets, partners, strengths), xs, ys = affinities, points[0], points[1]
    pulls = np.empty((2, rows[1] - rows[0]), np.float32)
    for i in range(*rows):
        x, y, pull_x, pull_y = xs[i], ys[i], np.float32(0), np.float32(0)
        for n in range(np.uint64(offsets[i]), np.uint64(offsets[i + 1])):
            dx, dy = x - xs[np.uint32(partners[n])], y - ys[np.uint32(partners[n])]
            pull = strengths[n] / (np.float32(1) + dx * dx + dy * dy)
            pull_x, pull_y = pull_x + pull * dx, pull_y + pull * dy
        pulls[0, i - rows[0]], pulls[1, i - rows[0]] = pull_x, pull_y
    return pulls


@vectorised_kernel
def _repulsion(xs: Floats, ys: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
    """Return Σ_j w_ij² (y_i - landmark_j) and Σ_j w_ij."""
    pushes, totals = np.empty((2, len(xs)), np.float32), np.empty(len(xs), np.float32)
    one = np.float32(1)
    for i in range(len(xs)):
        total = push_x = push_y = np.float32(0)
        for j in range(landmarks.shape[1]):
            dx, dy = xs[i] - landmarks[0, j], ys[i] - landmarks[1, j]
            w = one / (one + dx * dx + dy * dy)
            total, push_x, push_y = total + w, push_x + w * w * dx, push_y + w * w * dy
        pushes[0, i], pushes[1, i], totals[i] = push_x, push_y, total
    return pushes, totals


@vectorised_kernel
def placing_gradient(
    points: Floats, partners: Floats, strengths: Floats, field: Floats, corner: Floats, step: float
) -> Floats:
    """Return Σ_j p_ij w_ij (y_i - y_j) less the repulsion, for points among still landmarks.

    `partners` has the positions of each point's neighbours, shape (2, n, k). `field` has the
    repulsion by (y, axis, x) on a grid that starts at `corner`, and is interpolated.
    """
    gradient = np.empty_like(points)
    for i in range(points.shape[1]):
        pull_x = pull_y = np.float32(0)
        for n in range(strengths.shape[1]):
            dx, dy = points[0, i] - partners[0, i, n], points[1, i] - partners[1, i, n]
            pull = strengths[i, n] / (np.float32(1) + dx * dx + dy * dy)
            pull_x, pull_y = pull_x + pull * dx, pull_y + pull * dy

        across = min(max((points[0, i] - corner[0]) / step, 0), field.shape[2] - 1)
        up = min(max((points[1, i] - corner[1]) / step, 0), field.shape[0] - 1)
        column, row = min(int(across), field.shape[2] - 2), min(int(up), field.shape[0] - 2)
        across, up = across - column, up - row
        for axis in range(2):
            low, high = field[row, axis], field[row + 1, axis]
            push = (1 - up) * ((1 - across) * low[column] + across * low[column + 1])
            push += up * ((1 - across) * high[column] + across * high[column + 1])
            gradient[axis, i] = (pull_y if axis else pull_x) - push
    return gradient
