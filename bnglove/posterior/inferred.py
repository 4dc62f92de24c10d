"""`InferredVectors`: what `Fit.infer_vectors` returns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.blas import serial_blas
from bnglove._utils.checks import check_integer, check_positive
from bnglove._utils.references import citations
from bnglove.embedding import Embedding
from bnglove.embedding.search import unit_vectors
from bnglove.posterior.draws import central
from bnglove.posterior.uncertainty import FitUncertainty, Neighbour

_DRAWS = 1000
_TINY = 1e-12
_MOST_RIVALS = 2000  # the nearest words, among which the draws' own nearest are looked for


class InferredVectors(Embedding):
    """Vectors in the space of a fit's `embedding`, with intervals.

    An interval is for the cosine that the word would have if the fit had seen it often, and has
    the noise of the fit's own words too. A saved or pickled copy is a plain `Embedding`.

    Attributes
    ----------
    uses : ndarray of int
        How often each word occurred in the text that was given, or 0 for one that the fit has.
    """

    uses: Ints
    _fit: FitUncertainty
    _draw: Callable[[str, int], Floats]  # an unseen word's vector, so many times

    @property
    def references(self) -> list[str]:
        """The papers behind the fit and its intervals."""
        return citations(*self._fit._papers)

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
        cosine, known = unit_vectors(first) @ unit_vectors(second), self._blur([a, b]).sum()
        low, high = _interval(cosine, draws, known, self._fit._source().metric_sd, prob)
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
        blurs = self._blur([each for each, _ in found[:topn]])
        ends = _interval(cosines, own, blurs, self._fit._source().metric_sd, prob)
        numbers = zip(*ends, (own >= cuts).mean(axis=0), strict=True)
        return [
            Neighbour(*pair, *map(float, rest)) for pair, rest in zip(found, numbers, strict=False)
        ]

    def _blur(self, words: list[str]) -> Floats:
        """Return what each word's noise in the fit adds to the variance of a small cosine."""
        source, places = self._fit._source(), self._fit.embedding._index.places_of(words)
        squares = np.square(source.means[places]).sum(axis=1)
        return (places >= 0) * source.variances()[places] / np.maximum(squares, _TINY)

    def _directions(self, word: str) -> Floats:
        if word in self._fit.embedding:
            return unit_vectors(self._fit.embedding[[word]])
        self._index.find(word)
        with serial_blas():
            return unit_vectors(self._draw(word, _DRAWS))

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedding._around, super().__reduce__()[1]


def _interval(
    cosines: Floats, draws: Floats, blurs: Floats, metric_sd: float, prob: float
) -> Floats:
    """Return an interval around the estimate that also holds the draws' central one.

    Normal noise in many dimensions pulls every draw toward zero. Real words lie in clusters, so
    the truth is as often nearer than the estimate.
    """
    across = 1 - np.square(cosines)
    variances = draws.var(axis=0) + blurs * across + np.square(metric_sd * across)
    (low, high), reach = central(draws, prob), ndtri((1 + prob) / 2) * np.sqrt(variances)
    return np.clip([np.minimum(low, cosines - reach), np.maximum(high, cosines + reach)], -1, 1)
