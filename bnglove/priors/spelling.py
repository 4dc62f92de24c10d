"""Predicts a word's vector from the other words that share its character n-grams.

    prediction_i = Σ_g a_class(i, g) · (Σ_{j≠i} x_jg y_j) / (Σ_{j≠i} x_jg + pseudo-weight)

The sum is over the n-grams g of word i, and x_jg is word j's weight in g. The word itself is left
out, so the prediction is as good as that of an unseen word. The coefficients a come from
non-negative least squares, for classes of n-gram by their coverage of the word, their rarity and
their position.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove.priors.ngrams import N_POSITIONS, ngrams_of

# These were chosen on Wikipedia AA, where the scores hardly depend on them.
_COVERAGE_POWER = 2  # "<cat" says more about "cats" than about "cathedral"
_PSEUDO_WEIGHT = 0.1  # of a zero vector in each n-gram's mean
_COVERAGE_EDGES = 0.3, 0.45, 0.6
_RELATIVES_EDGES = 2, 4, 12, 50  # numbers of other words with the n-gram
_N_CLASSES = (len(_COVERAGE_EDGES) + 1) * (len(_RELATIVES_EDGES) + 1) * N_POSITIONS
_ROUNDING = 1e-7  # of float32
_WORDS_FOR_COEFFICIENTS = 1500
_RIDGE = 30  # as if each coefficient had seen this many coordinates that say it is zero
_THRESHOLD = 3  # standard errors, as in the lasso, so that meaningless spellings predict nothing


class SpellingRegression:
    """`weights` say how well each of the first words is known. Any later words are unseen."""

    def __init__(self, words: Sequence[str], weights: Floats) -> None:
        n_known, found = len(weights), ngrams_of(words)
        is_known = found.words < n_known
        ngrams = np.unique(found.hashes, return_inverse=True)[1]
        n_relatives = np.bincount(ngrams, is_known)[ngrams] - is_known
        is_shared = np.bincount(ngrams, n_relatives)[ngrams] > 0
        rows, _, coverages, positions = found.chosen(is_shared)
        ngrams = np.unique(ngrams[is_shared], return_inverse=True)[1].astype(np.int32)
        n_ngrams = int(ngrams.max(initial=0)) + 1

        own = coverages**_COVERAGE_POWER * np.pad(weights, (0, len(words) - n_known))[rows]
        scales = (n_relatives[is_shared] > 0) / (
            np.bincount(ngrams, own)[ngrams] - own + _PSEUDO_WEIGHT
        )
        by_coverage = np.digitize(coverages, _COVERAGE_EDGES) * (len(_RELATIVES_EDGES) + 1)
        by_rarity = by_coverage + np.digitize(n_relatives[is_shared], _RELATIVES_EDGES)
        classes = (by_rarity * N_POSITIONS + positions).astype(np.int8)
        trained = classes[(rows < n_known) & (scales > 0)]
        classes[rows >= n_known] = _nearest_trained(trained)[classes[rows >= n_known]]

        self._summing = _matrix(own, ngrams, rows, (n_ngrams, len(words)))[:, :n_known]
        offsets = np.searchsorted(rows, np.arange(len(words) + 1)).astype(np.int32)
        self._ngrams, self._offsets, self._classes = ngrams, offsets, classes
        self._scales = scales.astype(np.float32)
        self._own_parts = _matrix(scales * own, rows, classes, (len(words), _N_CLASSES))

        self._step = step = -(-n_known // _WORDS_FOR_COEFFICIENTS)
        at, n_sampled = (rows < n_known) & (rows % step == 0), -(-n_known // step)
        sample_rows = classes[at].astype(int) * n_sampled + rows[at] // step
        shape = _N_CLASSES * n_sampled, n_ngrams
        self._sample_means = _matrix(scales[at], sample_rows, ngrams[at], shape)
        self._sample_own_parts = self._own_parts[:n_known:step].toarray().T[:, :, None]

    def predict(self, vectors: Floats) -> Floats:
        """Return a prediction for every word, given the known words' centred vectors in float32."""
        sums = self._summing @ vectors
        coefficients = self._coefficients(vectors, sums)
        entries = self._scales * coefficients[self._classes], self._ngrams, self._offsets
        predictions = sparse.csr_array(entries, (len(self._offsets) - 1, len(sums))) @ sums
        own_parts = (self._own_parts @ coefficients)[: len(vectors), None]
        predictions[: len(vectors)] -= own_parts * vectors
        return predictions

    def _coefficients(self, vectors: Floats, sums: Floats) -> Floats:
        from scipy.optimize import nnls  # it is slow to import

        targets = vectors[:: self._step]
        design = (self._sample_means @ sums).reshape(_N_CLASSES, *targets.shape)
        design -= self._sample_own_parts * targets
        design = design.reshape(_N_CLASSES, -1)
        variance, gram = np.square(targets).mean(dtype=float), (design @ design.T).astype(float)
        moments = design @ targets.ravel() - _THRESHOLD * np.sqrt(variance * gram.diagonal())

        # A negative coefficient could read a word's own vector from the hole that it leaves.
        ridge = _RIDGE * variance + _ROUNDING * gram.trace() or 1
        root = np.linalg.cholesky(gram + ridge * np.eye(_N_CLASSES))
        return nnls(root.T, np.linalg.solve(root, moments))[0].astype(np.float32)


def _nearest_trained(trained: Ints) -> Ints:
    """Return for each class the most similar one that known words have, to stand in for it."""
    shape = len(_COVERAGE_EDGES) + 1, len(_RELATIVES_EDGES) + 1, N_POSITIONS
    coverage, rarity, position = np.unravel_index(np.arange(_N_CLASSES), shape)
    distances = np.abs(np.subtract.outer(rarity, rarity)) + 1.5 * np.not_equal.outer(
        position, position
    )
    distances += 2 * np.abs(np.subtract.outer(coverage, coverage))
    distances[:, np.bincount(trained, minlength=_N_CLASSES) == 0] = np.inf
    return distances.argmin(axis=1)


def _matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Csr:
    return sparse.csr_array((values.astype(np.float32), (rows, columns)), shape=shape)
