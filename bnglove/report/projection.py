"""Words in the plane, by t-SNE or in Poincaré's disc, and the density of a new word there."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import serial_blas
from bnglove.embedding.geometry import (
    Euclidean,
    ball_depths,
    check_has_dimensions,
    nearest,
    room,
    unit_vectors,
)
from bnglove.posterior import Fit
from bnglove.posterior.fit import posterior_of, priors_of
from bnglove.report.subject import Subject

MOST_LANDMARKS = 5000
EXTENT = 1.1  # the words fill the square from -1 to 1, and the map shows a margin around it

_FEWEST_FOR_TSNE = 10
_FEWEST_DIMS_FOR_COSINES = 4  # below it, directions alone would lie on a sphere, a ring or two dots
_START_SD, _START_NOISE = 1e-4, 0.01  # small, so that the first steps are nearly linear
_DRAWS_OF_G = 5000
_GRID = 120
_BANDWIDTH = 0.025  # of the map's width


_SECTORS = 12
_TYPICAL_RADIUS = 0.8


class Projection(NamedTuple):
    """A map of the ranked words."""

    positions: Floats  # (V, 2)
    colours: Ints  # (V,)
    enclosed_mass: Floats | None  # (y, x): the probability that G falls somewhere denser


def project(subject: Subject, seed: int, threads: int, progress: bool | None) -> Projection:
    """Lay out the most frequent words, then place the others and draws of G among them."""
    check_has_dimensions(subject.vectors)
    points = subject.vectors
    if subject.geometry == "poincare":
        positions = disc_positions(points, progress)
        return Projection(positions, sectors(positions), None)
    if subject.fit is not None:
        points = np.concatenate([points, _new_words(subject.fit, seed)])
    if subject.geometry == "cosine" and points.shape[1] >= _FEWEST_DIMS_FOR_COSINES:
        points = unit_vectors(points)
    else:
        points = points / (np.abs(points).max() or 1)

    n_words = len(subject.words)
    n_landmarks = min(n_words, MOST_LANDMARKS)
    positions = _principal_plane(points, n_landmarks)
    if n_words >= _FEWEST_FOR_TSNE:
        positions = _tsne(points, positions[:n_landmarks], seed, threads, progress)

    low, high = positions[:n_words].min(axis=0), positions[:n_words].max(axis=0)
    positions = (2 * positions - (low + high)) / np.where(high > low, high - low, 1)
    mass = None if subject.fit is None else enclosed_mass(positions[n_words:])
    return Projection(positions[:n_words], subject.clusters, mass)


def _new_words(fit: Fit, seed: int) -> Floats:
    """Draw G in the scaling of the words' vectors: without ω, and centred as they are."""
    posterior, rng = posterior_of(fit), np.random.default_rng(seed)
    weights, clusters = posterior.cluster_weights, posterior.clusters
    chosen = rng.choice(len(weights), _DRAWS_OF_G, p=weights / weights.sum())
    log_sigmas = rng.normal(
        clusters.log_sigmas[chosen], clusters.log_sigma_variances[chosen] ** 0.5
    )
    sds = np.sqrt(np.exp(2 * log_sigmas) + clusters.centre_variances[chosen])
    origin = posterior.mean["word_embedding"][: posterior.n_reference_words].mean(axis=0)
    origin = origin[fit.live_dims]
    draws = rng.normal(clusters.centres[:, fit.live_dims][chosen] - origin, sds[:, None])
    if priors_of(fit) is None:
        return draws

    # G is then only the clusters' part of a word. It takes the rest from the nearest known word.
    own = posterior.clustered_means[:, fit.live_dims] - origin
    like = [places[0] for places, _ in nearest(unit_vectors(own), draws, 1, [()] * len(draws))]
    points = fit.embedding.vectors[like]
    points[:, : len(fit.live_dims)] += draws - own[like]
    return points


def _principal_plane(points: Floats, n_landmarks: int) -> Floats:
    centred = points - points[:n_landmarks].mean(axis=0)
    axes = np.linalg.eigh(centred[:n_landmarks].T @ centred[:n_landmarks])[1].T[::-1][:2]
    return np.pad(centred @ axes.T, [(0, 0), (0, 2 - len(axes))]).astype(np.float64)


def _tsne(points: Floats, start: Floats, seed: int, threads: int, progress: bool | None) -> Floats:
    """Embed the first points from `start`, and hold them still for the rest."""
    from bnglove.report import tsne  # it loads numba

    noise = np.random.default_rng(seed).standard_normal(start.shape)
    start = _START_SD * (start / (start.std() or 1) + _START_NOISE * noise)
    centre = points[: len(start)].mean(axis=0)  # float32 would lose distances far from the origin
    landmarks, others = np.split((points - centre).astype(np.float32), [len(start)])

    n_steps = sum(phase.n_steps for phase in tsne.PHASES)
    with serial_blas(), progress_bar("mapping", n_steps, "steps", progress) as advance:
        positions = [tsne.lay_out(landmarks, start.T, threads, advance)]
    if len(others):
        with serial_blas(), progress_bar("placing", len(others), "points", progress) as advance:
            positions.append(tsne.place(others, landmarks, positions[0], threads, advance))
    return np.hstack(positions).T.astype(np.float64)


def enclosed_mass(draws: Floats) -> Floats:
    """Smooth points on a grid, and give each cell the fraction that lies in cells as dense."""
    from scipy.ndimage import gaussian_filter

    bounds = [(-EXTENT, EXTENT)] * 2
    y, x = np.clip(draws, -EXTENT, EXTENT).T[::-1]
    density = gaussian_filter(np.histogram2d(y, x, _GRID, bounds)[0], _BANDWIDTH * _GRID)
    rising = np.sort(density, axis=None)
    from_here_up = np.cumsum(rising[::-1])[::-1] / rising.sum()
    return from_here_up[np.searchsorted(rising, density)]


def disc_positions(points: Floats, progress: bool | None) -> Floats:
    """Return points of two dimensions as they are, and lay out any others as a tree.

    There each lies in the wedge of the shallower point that is nearest in the ball's coordinates,
    which near the rim means in direction. The nth shallowest is at depth log n, since the disc's
    room grows as exp(depth).
    """
    if points.shape[1] <= 2:
        return np.pad(points.astype(np.float64), [(0, 0), (0, 2 - points.shape[1])])
    order = np.argsort(-room(points), kind="stable")
    angles = _wedge_middles(_parents(Euclidean(points[order]), progress))
    radii = np.tanh(np.log1p(np.arange(len(points))) / 2)
    return (radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))[np.argsort(order)]


def _parents(space: Euclidean, progress: bool | None) -> list[int]:
    """Return the nearest earlier point to each. The first is its own."""
    parents = []
    with progress_bar(
        "mapping", len(points := space.points_at(slice(None))), "points", progress
    ) as advance:
        for node, ceilings in enumerate(space.ceilings(points)):
            parents.append(int(ceilings[: max(node, 1)].argmax()))
            advance(1, "")
    return parents


def _wedge_middles(parents: list[int]) -> Floats:
    """Give each node a fraction of its parent's wedge, by the size of its subtree."""
    widths = [1] * len(parents)
    for node in reversed(range(1, len(parents))):
        widths[parents[node]] += widths[node]

    starts, free = [0] * len(parents), [0] * len(parents)
    for node in range(1, len(parents)):
        starts[node] = free[node] = free[parents[node]]
        free[parents[node]] += widths[node]
    return 2 * np.pi * (np.array(starts) + np.array(widths) / 2) / widths[0]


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
