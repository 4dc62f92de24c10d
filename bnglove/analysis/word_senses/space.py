"""`Space`: where the words, the contexts of their uses, and their senses all lie."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.concordance import Uses

# These were chosen on half of the words of each set in the benchmark of senses.
REACH = 25  # tokens on each side
_BY_DISTANCE = np.arange(1, REACH + 1, dtype=np.float32) ** -0.5
_THINNING = 1e-4  # a word with a share f > t of the tokens weighs √(t / f), as in subsampling
_LEAST_WEIGHT = 0.1  # lighter words are a third of the tokens, and say next to nothing
_WHITENING = 0.25  # the power of the covariance that is divided out; 0.5 would be all of it
_ATTENTION = 3.0  # a word weighs e times more for each 1/3 of cosine with the word in question
_GRAMMAR = 0.45  # the length of the adjacent words' part of a context, where the topic's is 1

_RIDGE = 1e-3  # as a share of the mean variance
_WORDS_AT_A_TIME = 2**13


class Space(NamedTuple):
    """The words of a text, by their ids. One that has no vector has a row of zeros."""

    directions: Floats  # (words, dims), of unit length
    weights: Floats  # (words,), in a context
    sides: Floats  # (the first words, 2, width): what each adds just before a use, and just after
    scales: Floats  # (dims,): times a direction, they undo the stretching

    @classmethod
    def of(
        cls, vectors: Floats, shares: Floats, sides: Floats, ids: Ints, anywhere: Uses
    ) -> "Space":
        """Centre the vectors, and stretch them so that the contexts of `anywhere` spread evenly.

        Otherwise the corpus's few broad topics would divide the uses of every word.
        """
        is_known = np.asarray(vectors.any(axis=1))
        weights = np.minimum(1, np.sqrt(_THINNING / shares)) * is_known
        weights = (weights * (weights >= _LEAST_WEIGHT * weights.max())).astype(np.float32)
        masses = (shares * weights / (shares @ weights or 1)).astype(np.float32)
        directions = np.array(vectors, np.float32, order="C")  # the only copy, since it is large
        scales, where = np.ones(directions.shape[1], np.float32), is_known[:, None]
        space = cls(directions, weights, sides.astype(np.float32), scales)

        np.subtract(directions, masses @ directions, out=directions, where=where)
        _normalise(directions)
        np.subtract(directions, masses @ directions, out=directions, where=where)
        plain = space.contexts(ids, anywhere, directions[0] * 0)[0]
        variances, axes = np.linalg.eigh(plain.T.astype(float) @ plain)
        variances += _RIDGE * variances.mean() or 1
        scales[:] = variances**_WHITENING / np.sqrt(np.mean(variances ** (2 * _WHITENING)))
        axes = (axes / scales).astype(np.float32)
        for start in range(0, len(directions), _WORDS_AT_A_TIME):
            rows = directions[start : start + _WORDS_AT_A_TIME]
            rows[:] = rows @ axes
        stretches = _normalise(directions)
        weights *= stretches / (stretches.max() or 1)
        return space

    @property
    def dims(self) -> int:
        """The number of dimensions of a word's direction."""
        return self.directions.shape[1]

    def direction_of(self, ids: Ints, uses: Uses) -> Floats:
        """Return that of the tokens that are used, or of their contexts if they have none."""
        tokens = ids[np.concatenate([uses.places, uses.lasts])]
        tokens = tokens[:1] if (tokens == tokens[0]).all() else tokens
        total = self.directions[tokens[tokens < len(self.weights)]].sum(axis=0)
        if not total.any():
            total = self.contexts(ids, uses, total)[0].sum(axis=0)
        return total / (np.sqrt(total @ total) or np.float32(1))

    def contexts(
        self, ids: Ints, uses: Uses, direction: Floats, reach: int = REACH
    ) -> tuple[Floats, Floats]:
        """Return the uses' plain contexts, and their full ones.

        A full one has the topic, which attends to words near `direction`, and then the grammar.
        """
        from bnglove.analysis.word_senses import kernels  # it loads numba

        query = np.float32(_ATTENTION) * direction
        tables = self.directions, self.weights, self.sides
        return kernels.contexts_of(ids, *uses[1:], *tables, _BY_DISTANCE[:reach], query, _GRAMMAR)


def _normalise(rows: Floats) -> Floats:
    """Scale the rows to unit length in place, and return their former lengths."""
    lengths = np.sqrt(np.einsum("wk,wk->w", rows, rows))
    rows /= (lengths + (lengths == 0))[:, None]
    return lengths
