"""Words, their vectors, and cosine queries."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bnglove.support.arrays import Floats, Ints
from bnglove.support.checks import check_finite, check_integer
from bnglove.support.words import WordIndex


class Embedding:
    """One vector for each word.

    ``embedding["cat"]`` is a word's vector; ``in``, ``len`` and iteration are over the words.
    An unknown word raises a KeyError that offers close spellings.

    Parameters
    ----------
    vectors : array_like, shape (V, D)
        Copied. float32 stays float32, and anything else becomes float64.
    words : iterable of str, length V
    """

    def __init__(self, vectors: ArrayLike, words: Iterable[str]) -> None:
        self._index = WordIndex(words)
        self._vectors = np.array(check_finite("vectors", vectors), order="C")
        self._vectors.flags.writeable = False  # the unit vectors are cached
        if self._vectors.ndim != 2 or len(self._vectors) != len(self.words):
            raise ValueError(
                f"vectors has shape {self._vectors.shape}, and {len(self.words)} words need "
                f"shape ({len(self.words)}, dimensions)"
            )

    @property
    def words(self) -> list[str]:
        """The words, in the order of the vectors."""
        return self._index.words

    @property
    def vectors(self) -> Floats:
        """The vectors, one a row; read-only."""
        return self._vectors

    def similarity(self, a: str, b: str) -> float:
        """Return the cosine of two words' vectors, or 0 if either is zero."""
        first, second = self._directions[[self._index.find(a), self._index.find(b)]]
        return float(np.clip(first @ second, -1, 1))

    def most_similar(self, word: str, topn: int = 10) -> list[tuple[str, float]]:
        """Return the nearest other words by cosine.

        Parameters
        ----------
        word : str
        topn : int

        Returns
        -------
        list of (str, float)
            At most `topn` words with their cosines, nearest first. Ties keep the words' order.
        """
        place = self._index.find(word)
        n_wanted = min(check_integer("topn", topn), len(self) - 1)
        scores = np.clip(self._directions @ self._directions[place], -1, 1)
        scores[place] = -np.inf
        return [(self.words[n], float(scores[n])) for n in largest(scores, n_wanted)]

    @cached_property
    def _directions(self) -> Floats:
        return unit_vectors(self.vectors)

    def __getitem__(self, word: str) -> Floats:
        return self.vectors[self._index.find(word)]

    def __contains__(self, word: object) -> bool:
        return word in self._index.positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Embedding: {len(self):,} words, {self.vectors.shape[1]} dimensions>"


def unit_vectors(vectors: Floats) -> Floats:
    """Scale vectors to length 1 along the last axis; zero vectors stay zero."""
    if vectors.shape[-1] == 0:
        raise ValueError(
            "the vectors have no dimensions, so no word is nearer than another: the fit found "
            "no structure in the counts; count more text"
        )
    # Dividing by the largest entry first keeps the squares in range.
    tiny = np.finfo(vectors.dtype).tiny
    scaled = vectors / np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), tiny)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=-1, keepdims=True), tiny)


def largest(scores: Floats, n: int) -> Ints:
    """Return the places of the `n` largest scores, largest first and ties in order."""
    if 0 < n < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    else:
        places = np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")][:n]
