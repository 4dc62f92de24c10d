"""`Space`: where the words, the contexts of their uses, and their senses all lie."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.concordance import Uses
from bnglove.embedding.geometry import unit_vectors

# These were chosen on half of the words of each set in the benchmark of senses.
REACH = 25  # tokens on each side
_BY_DISTANCE = np.arange(1, REACH + 1, dtype=np.float32) ** -0.5
_THINNING = 1e-4  # a word with a share f > t of the tokens weighs √(t / f), as in subsampling
_LEAST_WEIGHT = 0.1  # lighter words are a third of the tokens, and say next to nothing
_WHITENING = 0.25  # the power of the covariance that is divided out; 0.5 would be all of it
_ATTENTION = 3.0  # a word weighs e times more for each 1/3 of cosine with the word in question

_RIDGE = 1e-3  # as a share of the mean variance


class Space(NamedTuple):
    """The words of a text, by their ids. One that has no vector has a row of zeros."""

    directions: Floats  # (words, dims), of unit length
    weights: Floats  # (words,), in a context

    @classmethod
    def of(cls, vectors: Floats, shares: Floats, ids: Ints, anywhere: Uses) -> "Space":
        """Centre the vectors, and stretch them so that the contexts of `anywhere` spread evenly.

        Otherwise the corpus's few broad topics would divide the uses of every word.
        """
        weights = np.minimum(1, np.sqrt(_THINNING / shares)) * vectors.any(axis=1)
        weights = (weights * (weights >= _LEAST_WEIGHT * weights.max())).astype(np.float32)
        masses = (shares * weights / (shares @ weights or 1)).astype(np.float32)
        is_known = vectors.any(axis=1, keepdims=True)
        directions = unit_vectors((vectors - masses @ vectors) * is_known).astype(np.float32)
        directions = (directions - masses @ directions) * is_known

        plain = cls(directions, weights).contexts(ids, anywhere, directions[0] * 0)[0]
        variances, axes = np.linalg.eigh(plain.T.astype(float) @ plain)
        variances += _RIDGE * variances.mean() or 1
        directions = directions @ (axes * variances**-_WHITENING).astype(np.float32)
        stretches = np.linalg.norm(directions, axis=1)
        weights *= stretches / (stretches.max() or 1)
        return cls(unit_vectors(directions), weights)

    @property
    def dims(self) -> int:
        """The number of dimensions."""
        return self.directions.shape[1]

    def direction_of(self, ids: Ints, uses: Uses) -> Floats:
        """Return that of the tokens that are used, or of their contexts if they have none."""
        tokens = ids[np.concatenate([uses.places, uses.lasts])]
        tokens = tokens[:1] if (tokens == tokens[0]).all() else tokens
        total = self.directions[tokens[tokens < len(self.weights)]].sum(axis=0)
        if not total.any():
            total = self.contexts(ids, uses, total)[0].sum(axis=0)
        return total / (np.sqrt(total @ total) or np.float32(1))

    def contexts(self, ids: Ints, uses: Uses, direction: Floats, reach: int = REACH) -> Floats:
        """Return the uses' plain contexts, and those that attend to words near `direction`."""
        from bnglove.analysis.word_senses import kernels  # it loads numba

        query = np.float32(_ATTENTION) * direction
        return kernels.contexts_of(ids, *uses[1:], *self, _BY_DISTANCE[:reach], query)
