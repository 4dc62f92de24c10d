"""The loops of t-SNE. Points in the plane are rows of x and of y, and w = 1 / (1 + distance²)."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, vectorised_kernel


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
def attraction(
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
def repulsion(xs: Floats, ys: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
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
