"""What the two words next to a use say about it: mostly its grammar, which a bag of words misses.

Linear discriminant analysis (Fisher 1936), with words as the classes, keeps the directions of the
two adjacent vectors that best tell one word from another.
"""

import numpy as np
from scipy.linalg import eigh

from bnglove._utils.arrays import Floats
from bnglove.analysis.concordance import Concordance

# The length of this part of a context, where the bag's is 1. Grammar is good evidence that a use
# differs, and a poor measure of how far the sense moved. Chosen with the constants of `contexts`.
_LENGTH_IN_DISTANCE, _LENGTH_IN_TEST = 0.15, 0.7
GAIN_IN_TEST = _LENGTH_IN_TEST / _LENGTH_IN_DISTANCE

_MOST_CLASSES, _USES_A_CLASS = 5000, 12
_RIDGE = 1e-3  # on the covariance within words, as a share of the mean variance
_DISCRIMINANT_POWER = 0.25  # of each eigenvalue, so that the weak directions count for less


def adjacent_parts(text: Concordance, vectors: Floats) -> Floats:
    """Return what each word adds when it stands before a use, and beside that, after one."""
    from bnglove.analysis.context_kernels import ADJACENT_DIMS  # it loads numba

    samples = _adjacent_vectors(text, vectors)
    mean, parts = samples.mean(axis=(0, 1)), np.zeros((len(vectors), 2, ADJACENT_DIMS))
    axes = _discriminants(samples, ADJACENT_DIMS)
    length = np.sqrt(np.square((samples - mean) @ axes).sum(axis=2).mean())
    if length > 0:
        axes *= _LENGTH_IN_DISTANCE / length
        for side, (centre, half) in enumerate(
            zip(np.split(mean, 2), np.split(axes, 2), strict=True)
        ):
            parts[:, side, : half.shape[1]] = (vectors - centre) @ half
    return parts.reshape(len(vectors), -1) * vectors.any(axis=1, keepdims=True)


def _adjacent_vectors(text: Concordance, vectors: Floats) -> Floats:
    """Return both vectors next to evenly spaced uses, with shape (words, uses, 2 dims)."""
    n_classes = min(text.n_words_with(_USES_A_CLASS), _MOST_CLASSES)
    spots = (np.arange(_USES_A_CLASS) + 0.5) / _USES_A_CLASS
    ranks = (spots * text.frequencies[:n_classes, None]).astype(int)
    places = text.places[text.first_uses[:n_classes, None] + ranks]
    ids = np.minimum(text.ids[places[..., None] + [-1, 1]], len(vectors))
    with_unknown = np.pad(vectors.astype(np.float32), ((0, 1), (0, 0)))  # a document's edge is -1
    return with_unknown[ids].reshape(n_classes, _USES_A_CLASS, -1)


def _discriminants(samples: Floats, dims: int) -> Floats:
    """Return the leading discriminant axes as columns. The samples are (classes, uses, width)."""
    (n_classes, n_uses, width), means = samples.shape, samples.mean(axis=1)
    residuals = (samples - means[:, None]).reshape(-1, width)
    within = (residuals.T @ residuals).astype(float) / (n_classes * (n_uses - 1))
    of_means = np.cov(means, rowvar=False)

    ridge = _RIDGE * np.trace(within + of_means) / width or 1
    values, axes = eigh(of_means - within / n_uses, within + ridge * np.eye(width))
    weights = np.maximum(values, 0) ** _DISCRIMINANT_POWER
    return (axes * weights)[:, ::-1][:, :dims].astype(np.float32)
