"""The exact gradient of t-SNE, for openTSNE's optimiser.

For a few thousand landmarks, all the pairs in SIMD lanes are quicker than a tree, and they can use
our threads where openTSNE's own are OpenMP's.
"""

from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.jit import vectorised_kernel
from bnglove._utils.threads import run_all

_PAIRS_A_TASK = 2**20
_GRID_STEP, _GRID_MARGIN = 0.25, 5.0  # in the map's units, in which w halves at a distance of 1


def exact_gradient(
    embedding: Floats,
    affinities: Csr,
    reference_embedding: Floats | None = None,
    *,
    threads: int = 1,
    **_: Any,
) -> tuple[float, Floats]:
    """Return no loss, and Σ_j (p_ij - q_ij) w_ij (y_i - y_j), where w = 1 / (1 + |y_i - y_j|²).

    Points that are placed among still ones have q add up to 1 for each, and not over all.
    """
    is_placing = reference_embedding is not None
    landmarks = embedding if reference_embedding is None else reference_embedding
    attraction, repulsion, totals = _forces(embedding, landmarks, affinities, True, threads)
    total = totals if is_placing else totals.sum() - len(totals)  # less each one's w with itself
    return 0.0, attraction - repulsion / np.maximum(total, 1e-30)


class Gradient:
    """`exact_gradient`, for a map on which points will be placed in `n_placements` steps in all.

    Still landmarks repel with a fixed field, which is tabulated on a grid if that is less work.
    """

    def __init__(self, n_placements: int, threads: int) -> None:
        self._n_placements, self._threads = n_placements, threads
        self._field: Floats | None = None

    def __call__(
        self,
        embedding: Floats,
        affinities: Csr,
        reference_embedding: Floats | None = None,
        **_: Any,
    ) -> tuple[float, Floats]:
        """Return no loss, and the gradient."""
        from scipy.ndimage import map_coordinates

        threads = self._threads
        if reference_embedding is None:
            return exact_gradient(embedding, affinities, threads=threads)
        landmarks = np.asarray(reference_embedding)
        corner = landmarks.min(axis=0) - _GRID_MARGIN
        shape = np.ceil((landmarks.max(axis=0) + _GRID_MARGIN - corner) / _GRID_STEP).astype(int)
        if shape.prod() > self._n_placements:
            return exact_gradient(embedding, affinities, landmarks, threads=threads)

        if self._field is None:
            grid = corner + _GRID_STEP * np.indices(shape).reshape(2, -1).T
            nothing = sparse.csr_array((len(grid), len(landmarks)))
            self._field = exact_gradient(grid, nothing, landmarks, threads=threads)[1].T.copy()
        places = (np.asarray(embedding) - corner).T / _GRID_STEP
        pushes = [
            map_coordinates(part.reshape(shape), places, order=1, mode="nearest")
            for part in self._field
        ]
        attraction = _forces(embedding, landmarks, affinities, False, 1)[0]
        return 0.0, attraction + np.column_stack(pushes)


def _forces(
    points: Floats, landmarks: Floats, affinities: Csr, repels: bool, threads: int
) -> tuple[Floats, Floats, Floats]:
    """Return the attraction, and Σ_j w² (y_i - y_j) and Σ_j w if the landmarks repel."""
    points, landmarks = (np.array(each, np.float32, order="C") for each in (points, landmarks.T))
    rows, n_repelling = (affinities.indptr, affinities.indices, affinities.data), landmarks.shape[1]
    n_repelling *= repels
    sums = np.empty((len(points), 2)), np.empty((len(points), 2)), np.empty((len(points), 1))

    step = 1 + _PAIRS_A_TASK // max(1, n_repelling)
    run_all(
        lambda start: _add_up(points, landmarks, n_repelling, rows, start, start + step, *sums),
        range(0, len(points), step),
        threads,
    )
    return sums


@vectorised_kernel
def _add_up(
    points: Floats,
    landmarks: Floats,
    n_repelling: int,
    rows: tuple[Ints, Ints, Floats],
    start: int,
    end: int,
    attraction: Floats,
    repulsion: Floats,
    totals: Floats,
) -> None:
    offsets, partners, affinities = rows
    xs, ys, one = landmarks[0], landmarks[1], np.float32(1)
    for i in range(start, min(end, len(points))):
        x, y = points[i, 0], points[i, 1]
        total = repulsion_x = repulsion_y = np.float32(0)
        for j in range(n_repelling):
            dx, dy = x - xs[j], y - ys[j]
            w = one / (one + dx * dx + dy * dy)
            total += w
            repulsion_x += w * w * dx
            repulsion_y += w * w * dy
        totals[i, 0], repulsion[i, 0], repulsion[i, 1] = total, repulsion_x, repulsion_y

        attraction_x = attraction_y = 0.0
        for n in range(offsets[i], offsets[i + 1]):
            partner = np.uint32(partners[np.uint64(n)])
            dx, dy = x - xs[partner], y - ys[partner]
            strength = affinities[np.uint64(n)] / (one + dx * dx + dy * dy)
            attraction_x += strength * dx
            attraction_y += strength * dy
        attraction[i, 0], attraction[i, 1] = attraction_x, attraction_y
