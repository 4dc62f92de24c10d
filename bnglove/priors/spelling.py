"""Predicts a word's vector from the other words that share its character n-grams.

    prediction_i = Σ_g a_class(i, g) · (Σ_{j≠i} x_jg y_j) / (Σ_{j≠i} x_jg + pseudo-weight)

The sum is over the n-grams g of word i, and x_jg is word j's weight in g. The word itself is left
out, so the prediction is as good as that of an unseen word. The coefficients a come from
non-negative least squares, for classes of n-gram by their coverage of the word, their rarity and
their position.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints

# These were chosen on Wikipedia AA, where the scores hardly depend on them.
_COVERAGE_POWER = 2  # "<cat" says more about "cats" than about "cathedral"
_PSEUDO_WEIGHT = 0.1  # of a zero vector in each n-gram's mean
_COVERAGE_EDGES = 0.3, 0.45, 0.6
_RELATIVES_EDGES = 2, 4, 12, 50  # numbers of other words with the n-gram
_ROUNDING = 1e-7  # of float32
_WORDS_FOR_COEFFICIENTS = 1500
_DIMS_AT_A_TIME = 24  # there are several n-grams for each word, and each has a sum
_RIDGE = 30  # as if each coefficient had seen this many coordinates that say it is zero
_THRESHOLD = 3  # standard errors, as in the lasso, so that meaningless spellings predict nothing


N_POSITIONS = 3
INSIDE, PREFIX, SUFFIX = range(N_POSITIONS)

_WORDS_AT_A_TIME = 4096
_LONGEST = 7  # letters, counting the marks at the word's two ends
_LONGEST_WORD = 40  # a longer one is spelled by its two ends
_FIRST_IDEOGRAPH = 0x3400  # from here on a character has a meaning, and is an n-gram alone
_START, _END = "\x02", "\x03"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no letter is lost from a hash
_HALF = np.uint64(32)
_N_CLASSES = (len(_COVERAGE_EDGES) + 1) * (len(_RELATIVES_EDGES) + 1) * N_POSITIONS


class Ngrams(NamedTuple):
    """One entry for each distinct n-gram of each word, in the order of the words."""

    words: Ints
    hashes: Ints  # uint64
    coverages: Floats  # the n-gram's share of the word's letters
    positions: Ints  # INSIDE, PREFIX or SUFFIX

    def chosen(self, entries: Any) -> "Ngrams":
        """Return some of the entries."""
        return Ngrams._make(part[entries] for part in self)


def letters_of(word: str) -> str:
    """Fold the case, and take Korean syllables and accented letters apart."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    if len(letters) > _LONGEST_WORD:
        return letters[: _LONGEST_WORD // 2] + letters[-_LONGEST_WORD // 2 :]
    return letters


def ngrams_of(words: Sequence[str]) -> Ngrams:
    """Return the n-grams of each word between its two marks, as in fastText."""
    firsts = range(0, len(words), _WORDS_AT_A_TIME)
    parts = [_ngrams_of_some(words[first : first + _WORDS_AT_A_TIME], first) for first in firsts]
    return Ngrams(*map(np.concatenate, zip(*parts, strict=True)))


def _ngrams_of_some(words: Sequence[str], first: int) -> Ngrams:
    marked = [_START + letters_of(word) + _END for word in words]
    lengths = np.array(list(map(len, marked)))
    codes = np.frombuffer("".join(marked).encode("utf-32-le", "surrogatepass"), "<u4")
    owners = np.repeat(np.arange(len(words), dtype=np.int32), lengths)
    before = np.arange(len(codes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    left = lengths[owners] - before  # letters from this one to the word's end

    # Row n is about the n-grams of n + 1 letters, by where they start.
    hashes = np.zeros((_LONGEST, len(codes)), np.uint64)
    padded = np.concatenate([codes, hashes[:, 0]])
    for n, row in enumerate(hashes):
        np.multiply(hashes[n - 1] + padded[n : n + len(codes)], _MULTIPLIER, out=row)
        row ^= row >> _HALF
    sizes = np.arange(1, _LONGEST + 1)[:, None]
    is_telling = (codes >= _FIRST_IDEOGRAPH) | (sizes > 2) | ((sizes == 2) & (left == 2))
    rows, at = np.nonzero((left >= sizes) & is_telling)

    positions = np.where(before[at] == 0, PREFIX, np.where(left[at] == rows + 1, SUFFIX, INSIDE))
    coverages = ((rows + 1) / lengths[owners[at]]).astype(np.float32)
    found = Ngrams(first + owners[at], hashes[rows, at], coverages, positions.astype(np.int8))
    # The word's number in the high bits sorts by word, and the hash below it shows the repeats.
    keys = found.words.astype(np.uint64) << np.uint64(40) | found.hashes >> np.uint64(24)
    firsts = np.unique(keys, return_index=True)[1]
    return found.chosen(firsts)


class SpellingRegression:
    """`weights` say how well each word is known."""

    def __init__(self, words: Sequence[str], weights: Floats) -> None:
        n_words, found = len(words), ngrams_of(words)
        ngrams = np.unique(found.hashes, return_inverse=True)[1]
        n_relatives = np.bincount(ngrams)[ngrams] - 1
        is_shared = n_relatives > 0
        rows, _, coverages, positions = found.chosen(is_shared)
        n_relatives = n_relatives[is_shared].astype(np.int32)
        del found, _
        ngrams = np.unique(ngrams[is_shared], return_inverse=True)[1].astype(np.int32)
        n_ngrams = int(ngrams.max(initial=0)) + 1

        own = coverages**_COVERAGE_POWER * weights[rows]
        scales = 1 / (np.bincount(ngrams, own)[ngrams] - own + _PSEUDO_WEIGHT)
        classes = _classes_of(coverages, n_relatives, positions)

        self._summing = _matrix(own, ngrams, rows, (n_ngrams, n_words))
        offsets = np.searchsorted(rows, np.arange(n_words + 1)).astype(np.int32)
        self._ngrams, self._offsets, self._classes = ngrams, offsets, classes
        self._scales = scales.astype(np.float32)
        self._own_parts = _matrix(scales * own, rows, classes, (n_words, _N_CLASSES))

        self._step = step = -(-n_words // _WORDS_FOR_COEFFICIENTS)
        at, n_sampled = rows % step == 0, -(-n_words // step)
        sample_rows = classes[at].astype(int) * n_sampled + rows[at] // step
        sampled, columns = np.unique(ngrams[at], return_inverse=True)
        shape = _N_CLASSES * n_sampled, len(sampled)
        self._sample_means = _matrix(scales[at], sample_rows, columns, shape)
        self._sample_summing = self._summing[sampled]
        self._sample_own_parts = self._own_parts[::step].toarray().T[:, :, None]

    def predict(self, vectors: Floats) -> Floats:
        """Return a prediction for every word, given their centred vectors in float32."""
        coefficients = self._coefficients(vectors)
        entries = self._scales * coefficients[self._classes], self._ngrams, self._offsets
        combining = sparse.csr_array(entries, (len(self._offsets) - 1, self._summing.shape[0]))
        own_parts = (self._own_parts @ coefficients)[:, None]

        predictions = np.empty((combining.shape[0], vectors.shape[1]), np.float32)
        for at in _blocks_of(vectors):
            predictions[:, at] = combining @ (self._summing @ vectors[:, at])
            predictions[:, at] -= own_parts * vectors[:, at]
        return predictions

    def coefficients_for_unseen(self, vectors: Floats) -> Floats:
        """Return one for every class, even those that no known word has."""
        return self._coefficients(vectors)[_nearest_trained(self._classes)]

    def _coefficients(self, vectors: Floats) -> Floats:
        from scipy.optimize import nnls  # it is slow to import

        targets = vectors[:: self._step]
        design = np.empty((_N_CLASSES, *targets.shape), np.float32)
        for at in _blocks_of(vectors):
            means = self._sample_means @ (self._sample_summing @ vectors[:, at])
            design[:, :, at] = means.reshape(_N_CLASSES, len(targets), -1)
            design[:, :, at] -= self._sample_own_parts * targets[:, at]
        design = design.reshape(_N_CLASSES, -1)
        variance, gram = np.square(targets).mean(dtype=float), (design @ design.T).astype(float)
        moments = design @ targets.ravel() - _THRESHOLD * np.sqrt(variance * gram.diagonal())

        # A negative coefficient could read a word's own vector from the hole that it leaves.
        ridge = _RIDGE * variance + _ROUNDING * gram.trace() or 1
        root = np.linalg.cholesky(gram + ridge * np.eye(_N_CLASSES))
        return nnls(root.T, np.linalg.solve(root, moments))[0].astype(np.float32)


class NgramIndex:
    """Every n-gram of the known words, from which an unseen word is predicted at once."""

    def __init__(self, words: Sequence[str], weights: Floats) -> None:
        found = ngrams_of(words)
        self._hashes, ngrams = np.unique(found.hashes, return_inverse=True)
        own = found.coverages**_COVERAGE_POWER * weights[found.words]
        shares = own / (np.bincount(ngrams, own)[ngrams] + _PSEUDO_WEIGHT)
        self._means = _matrix(shares, ngrams, found.words, (len(self._hashes), len(words)))

    def predict(self, words: Sequence[str], vectors: Floats, coefficients: Floats) -> Floats:
        """Return the predictions for unseen words, given the known words' centred vectors."""
        found = ngrams_of(words)
        places = np.searchsorted(self._hashes, found.hashes).clip(max=len(self._hashes) - 1)
        is_known = self._hashes[places] == found.hashes
        rows, _, coverages, positions = found.chosen(is_known)
        used, columns = np.unique(places[is_known], return_inverse=True)
        means = self._means[used]
        classes = _classes_of(coverages, np.diff(means.indptr)[columns], positions)
        entries: Any = coefficients[classes], columns, rows.searchsorted(np.arange(len(words) + 1))
        combining = sparse.csr_array(entries, (len(words), len(used)))
        # A block of columns is a copy from every known word, so it is for many n-grams alone.
        blocks = _blocks_of(vectors) if len(used) > len(vectors) else [slice(None)]
        return np.hstack([combining @ (means @ vectors[:, at]) for at in blocks])


def _classes_of(coverages: Floats, n_relatives: Ints, positions: Ints) -> Ints:
    classes = np.searchsorted(_COVERAGE_EDGES, coverages, "right").astype(np.int8)
    classes *= len(_RELATIVES_EDGES) + 1
    classes += np.searchsorted(_RELATIVES_EDGES, n_relatives, "right").astype(np.int8)
    return (classes * N_POSITIONS + positions).astype(np.int8)


def _blocks_of(vectors: Floats) -> list[slice]:
    firsts = range(0, vectors.shape[1], _DIMS_AT_A_TIME)
    return [slice(first, first + _DIMS_AT_A_TIME) for first in firsts]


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
