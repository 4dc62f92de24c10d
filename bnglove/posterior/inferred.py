"""`InferredVectors`: what `Fit.infer_vectors` returns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.blas import serial_blas
from bnglove._utils.checks import check_integer, check_positive
from bnglove.embedding import Embedding
from bnglove.embedding.search import unit_vectors
from bnglove.posterior.draws import central
from bnglove.posterior.uncertainty import FitUncertainty, Neighbour

_DRAWS = 1000
_MOST_RIVALS = 2000  # the nearest words, among which the draws' own nearest are looked for


class InferredVectors(Embedding):
    """Vectors in the space of a fit's `embedding`, with intervals.

    An interval is for the cosine that the word would have if the fit had seen it often. Little is
    known of an unseen word, so the interval is wide. A saved or pickled copy is a plain
    `Embedding`.

    Attributes
    ----------
    uses : ndarray of int
        How often each word occurred in the text that was given, or 0 for one that the fit has.
    """

    uses: Ints
    _fit: FitUncertainty
    _draw: Callable[[str, int], Floats]  # an unseen word's vector, so many times

    def similarity_interval(self, a: str, b: str, *, prob: float = 0.9) -> tuple[float, float]:
        """Return an interval for the cosine of two words, each from here or from the fit.

        Parameters
        ----------
        a, b : str
        prob : float

        Returns
        -------
        low, high : float
        """
        check_positive("prob", prob, below=1)
        if a in self._fit.embedding and b in self._fit.embedding:
            return self._fit.similarity_interval(a, b, prob=prob)
        draws = (self._directions(a) * self._directions(b)).sum(axis=1)
        first, second = (self[w] if w in self else self._fit.embedding[w] for w in (a, b))
        low, high = _interval(unit_vectors(first) @ unit_vectors(second), draws, prob)
        return float(low), float(high)

    def neighbours(self, word: str, topn: int = 10, *, prob: float = 0.9) -> list[Neighbour]:
        """Return the nearest of the fit's words, as `Fit.neighbours` does.

        Parameters
        ----------
        word : str
        topn : int
        prob : float

        Returns
        -------
        list of Neighbour
        """
        known = self._fit.embedding
        if word in known:
            return self._fit.neighbours(word, topn, prob=prob)
        check_positive("prob", prob, below=1)
        topn = min(check_integer("topn", topn), len(known))

        found = known.most_similar(self[word], topn=min(len(known), topn + _MOST_RIVALS))
        with serial_blas():
            draws = self._directions(word) @ unit_vectors(known[[each for each, _ in found]]).T
        cuts = np.partition(draws, -topn, axis=1)[:, -topn, None]
        cosines, own = np.array([cosine for _, cosine in found[:topn]]), draws[:, :topn]
        numbers = zip(*_interval(cosines, own, prob), (own >= cuts).mean(axis=0), strict=True)
        return [
            Neighbour(*pair, *map(float, rest)) for pair, rest in zip(found, numbers, strict=False)
        ]

    def _directions(self, word: str) -> Floats:
        if word in self._fit.embedding:
            return unit_vectors(self._fit.embedding[[word]])
        self._index.find(word)
        with serial_blas():
            return unit_vectors(self._draw(word, _DRAWS))

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedding._around, super().__reduce__()[1]


def _interval(cosines: Floats, draws: Floats, prob: float) -> Floats:
    """Return the draws' central interval, joined to one of the same width around the estimate.

    Normal noise in many dimensions pulls every cosine toward zero. Real words lie in clusters, so
    the truth is as often nearer than the estimate.
    """
    (low, high), reach = central(draws, prob), ndtri((1 + prob) / 2) * draws.std(axis=0)
    return np.clip([np.minimum(low, cosines - reach), np.maximum(high, cosines + reach)], -1, 1)
