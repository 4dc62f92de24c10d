"""Procrustes analysis: the turn that brings one set of vectors nearest to another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_finite
from bnglove._utils.messages import brief
from bnglove._utils.threads import serial_blas
from bnglove.embedding.geometry import check_has_dimensions


class Alignment(NamedTuple):
    """The map from x to x @ matrix + offset."""

    matrix: Floats
    offset: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Map rows, in their own precision."""
        return vectors @ self.matrix.astype(vectors.dtype) + self.offset.astype(vectors.dtype)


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
        return procrustes(source[shared], target[places[shared]], masses[shared], scales, shifts)


def procrustes(
    source: Floats, target: Floats, weights: Floats, scales: bool, shifts: bool
) -> Alignment:
    """Minimise the weighted squared distances between matching rows (Schönemann 1966).

    The narrower side is taken as padded with zeros, and the result has the target's width.
    """
    weights = weights / weights.sum(dtype=np.float64)
    centres = [shifts * (weights @ each) for each in (source, target)]
    source, target = source - centres[0], target - centres[1]
    left, values, right = np.linalg.svd((weights * source.T) @ target, full_matrices=False)
    matrix = left @ right
    if scales:
        matrix *= values.sum() / (weights @ np.square(source @ matrix).sum(axis=1) or 1)
    return Alignment(matrix, centres[1] - centres[0] @ matrix)
