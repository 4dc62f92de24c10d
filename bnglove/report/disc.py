"""Points of the Poincaré ball in the disc."""

import numpy as np

from bnglove.embedding.geometry import Ball, ball_depths
from bnglove.support.arrays import Floats, Ints
from bnglove.support.progress import progress_bar

_SECTORS = 12
_TYPICAL_RADIUS = 0.8


def disc_positions(points: Floats, progress: bool | None) -> Floats:
    """Return points of two dimensions as they are, and lay out any others as a tree.

    There each keeps its depth, and lies in the wedge of the nearest point that is less deep.
    """
    if points.shape[1] <= 2:
        return np.pad(points.astype(np.float64), [(0, 0), (0, 2 - points.shape[1])])
    radii = np.linalg.norm(points.astype(np.float64), axis=1)
    order = np.argsort(radii, kind="stable")
    angles = np.empty(len(points))
    angles[order] = _wedge_middles(_parents(Ball(points[order]), progress))
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _parents(ball: Ball, progress: bool | None) -> list[int]:
    """Return the nearest earlier point to each. The first is its own."""
    parents = []
    with progress_bar("mapping", len(ball.points), "points", progress) as advance:
        for node, ceilings in enumerate(ball.ceilings(ball.points)):
            parents.append(int(ceilings[: max(node, 1)].argmax()))
            advance(1, "")
    return parents


def _wedge_middles(parents: list[int]) -> Floats:
    """Give each node a share of its parent's wedge, by its number of leaves."""
    widths = [0] * len(parents)
    for node in reversed(range(1, len(parents))):
        widths[node] = widths[node] or 1
        widths[parents[node]] += widths[node]

    starts, free = [0] * len(parents), [0] * len(parents)
    for node in range(1, len(parents)):
        starts[node] = free[node] = free[parents[node]]
        free[parents[node]] += widths[node]
    return 2 * np.pi * (np.array(starts) + np.array(widths) / 2) / max(widths[0], 1)


def sectors(positions: Floats) -> Ints:
    """Return the sector of each direction, for colours that stay as the view moves."""
    turns = np.arctan2(positions[:, 1], positions[:, 0]) / (2 * np.pi)
    return np.floor(turns * _SECTORS).astype(np.int64) % _SECTORS


def depth_factor(positions: Floats) -> float:
    """Return what to multiply depths by, to bring the typical point away from the rim."""
    wanted = 2 * np.arctanh(_TYPICAL_RADIUS)
    return float(wanted / max(np.median(ball_depths(positions)), wanted))


def spread(positions: Floats) -> Floats:
    """Scale the depths by `depth_factor`."""
    radii = np.linalg.norm(positions, axis=1, keepdims=True)
    shown = np.tanh(depth_factor(positions) * np.arctanh(radii))
    return positions * (shown / np.maximum(radii, np.finfo(float).tiny))
