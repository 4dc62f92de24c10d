"""Procrustes analysis: the turn that brings one set of vectors nearest to another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_finite
from bnglove._utils.messages import brief
from bnglove._utils.threads import serial_blas
from bnglove.embedding.geometry import check_has_dimensions

_ROWS_AT_A_TIME = 512  # which stay in cache in double precision


class Alignment(NamedTuple):
    """The map from x to x @ matrix + offset."""

    matrix: Floats
    offset: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Map rows, in their own precision."""
        mapped = vectors @ self.matrix.astype(vectors.dtype)
        mapped += self.offset.astype(vectors.dtype)
        return mapped


def alignment_of(
    source: Floats,
    target: Floats,
    places: Ints,
    weights: ArrayLike | None,
    scales: bool,
    shifts: bool,
    fewest: int | None = None,
) -> Alignment:
    """Check a user's problem, and solve it. `places` has each source word's target row, or -1.

    By default it takes enough shared words to settle every direction.
    """
    for vectors in (source, target):
        check_has_dimensions(vectors)
    masses = np.ones(len(source)) if weights is None else check_finite("weights", weights)
    if masses.shape != (len(source),) or masses.min(initial=0) < 0:
        raise ValueError(
            f"weights needs a number of 0 or more for each of the {len(source):,} words, got "
            + brief(weights)
        )
    shared = np.flatnonzero((places >= 0) & (masses > 0))
    if len(shared) < (needed := fewest or min(source.shape[1], target.shape[1]) + shifts):
        raise ValueError(
            f"the two embeddings share {len(shared):,} word(s) of any weight, and it takes "
            f"{needed:,} to settle the turn; tokenise both texts alike"
        )
    with serial_blas():
        return _procrustes(source, target, (shared, places[shared]), masses[shared], scales, shifts)


def _procrustes(
    source: Floats,
    target: Floats,
    rows: tuple[Ints, Ints],
    weights: Floats,
    scales: bool,
    shifts: bool,
) -> Alignment:
    """Minimise the weighted squared distances between the matching `rows` (Schönemann 1966).

    The narrower side is taken as padded with zeros, and the result has the target's width.
    """
    weights = weights / weights.sum(dtype=np.float64)
    centres = [
        np.einsum("v,vd->d", np.bincount(at, weights, len(each)), each)
        if shifts
        else np.zeros(each.shape[1])
        for each, at in zip((source, target), rows, strict=True)
    ]
    cross, own = (np.zeros((source.shape[1], each.shape[1])) for each in (target, source))
    for start in range(0, len(weights), _ROWS_AT_A_TIME):
        part = slice(start, start + _ROWS_AT_A_TIME)
        ours = source[rows[0][part]] - centres[0]
        weighted = weights[part] * ours.T
        cross += weighted @ (target[rows[1][part]] - centres[1])
        if scales:
            own += weighted @ ours

    left, values, right = np.linalg.svd(cross, full_matrices=False)
    matrix = left @ right
    if scales:
        matrix *= values.sum() / ((matrix * (own @ matrix)).sum() or 1)
    return Alignment(matrix, centres[1] - centres[0] @ matrix)
