"""Pretrained vectors as features of words, and the ridge regression on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_finite, check_strings
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import brief, keyword
from bnglove._utils.words import WordIndex
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import unit_vectors
from bnglove.embedding.queries import word_index
from bnglove.io.archive import Record

MOST_FEATURES = 256  # principal components; MiniLM's other 128 add under 0.002 to its scores

_FEWEST_SHARED = 0.2  # of the words, which a prior for the same language would have
_ROWS_AT_A_TIME = 4096
_RIDGES = 10.0 ** np.arange(-3, 4.1, 0.5)  # times the features' mean eigenvalue
_SAME_MODEL = 0.005  # features differ by less, whatever the precision; unrelated ones by about 0.06
_LARGEST_LEVERAGE = 0.99


@dataclass(frozen=True)
class Pretrained:
    """Every word of a prior, on the principal axes of those that the corpus has."""

    index: WordIndex
    features: Floats  # float16, (words, features); of unit length, or zero for a zero vector
    centre: Floats  # (width,)
    axes: Floats  # (width, features)

    @classmethod
    def of(cls, prior: Embedding, words: Sequence[str]) -> "Pretrained":
        """Reduce a prior for a corpus with these words."""
        vectors, width = prior.vectors, prior.vectors.shape[1]
        places = places_in(word_index(prior), words)
        places = places[places >= 0]
        if not len(places):
            raise ValueError(
                keyword("prior")
                + f" (of {brief(prior.words[:3])}, ...) shares no word with the corpus (of "
                f"{brief(list(words[:3]))}, ...); its words must be tokenised in the same way"
            )
        if not len(places := places[np.count_nonzero(vectors, axis=1)[places] > 0]):
            raise ValueError(keyword("prior") + " has only zero vectors for the corpus's words")
        check_memory(40 * width**2, f"a prior of {width:,} dimensions", "reduce it first")

        centre, scatter = np.zeros(width), np.zeros((width, width))
        for part in _pieces(places):
            directions = unit_vectors(vectors[part]).astype(np.float32)
            centre += directions.sum(axis=0, dtype=float) / len(places)
            scatter += directions.T @ directions
        scatter -= len(places) * np.outer(centre, centre)
        axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :MOST_FEATURES].astype(np.float32)
        centre = centre.astype(np.float32)
        return cls(word_index(prior), _reduced(vectors, centre, axes), centre, axes)

    def with_words_of(self, other: Embedding) -> "Pretrained":
        """Add the words that are missing here, from more vectors of the same model."""
        if (width := other.vectors.shape[1]) != len(self.centre):
            raise ValueError(
                keyword("prior") + f" has {width} dimensions, and the prior of the fit had "
                f"{len(self.centre)}; give vectors of the same model"
            )
        places = self.index.places_of(other.words)
        shared, new = np.flatnonzero(places >= 0)[:_ROWS_AT_A_TIME], np.flatnonzero(places < 0)
        theirs = _reduced(other.vectors[shared], self.centre, self.axes)
        if len(shared) and np.median(np.abs(theirs - self.features[places[shared]])) > _SAME_MODEL:
            raise ValueError(
                keyword("prior") + " and the prior of the fit have different vectors for the words "
                "that they share; give vectors of the same model"
            )
        index = WordIndex([*self.index.words, *(other.words[place] for place in new)])
        features = np.vstack([self.features, _reduced(other.vectors[new], self.centre, self.axes)])
        return Pretrained(index, features, self.centre, self.axes)

    def features_of(self, words: Sequence[str]) -> Floats:
        """Return them in float32, with zeros for the words that the prior lacks."""
        places = places_in(self.index, words)
        features = self.features[places].astype(np.float32)
        features[places < 0] = 0
        return features

    def content(self) -> dict[str, Any]:
        """Return what a saved file holds."""
        return {"words": self.index.words} | {name: vars(self)[name] for name in _ARRAYS}

    @classmethod
    def from_record(cls, record: Record) -> "Pretrained":
        """Undo `content`."""
        index = WordIndex(check_strings("words", record.value("words", list)))
        features = record.array("features", "f2", (len(index.words), None))
        centre = record.array("centre", "f4", (None,))
        axes = record.array("axes", "f4", (len(centre), features.shape[1]))
        for name, values in zip(_ARRAYS, (features, centre, axes), strict=True):
            check_finite(name, values)
        return cls(index, features, centre, axes)


_ARRAYS = "features", "centre", "axes"


def places_in(index: WordIndex, words: Sequence[str]) -> Ints:
    """Return each word's place, or else that of the first word that differs only in case, or -1."""
    places = index.places_of(words)
    if len(missing := np.flatnonzero(places < 0)):
        folded = {word.casefold(): n for n, word in reversed(list(enumerate(index.words)))}
        places[missing] = [folded.get(words[row].casefold(), -1) for row in missing.tolist()]
    return places


def caveats(pretrained: Pretrained | None, words: Sequence[str], is_used: bool) -> list[str]:
    """Return a note if pretrained vectors were of little use for these words."""
    if pretrained is None:
        return []
    n_shared = int((places_in(pretrained.index, words) >= 0).sum())
    if n_shared < _FEWEST_SHARED * len(words):
        return [
            keyword("prior") + f" has only {n_shared:,} of the {len(words):,} words. Check "
            "that it is for the same language, and tokenised in the same way."
        ]
    ignored = keyword("prior") + " predicts next to nothing of this corpus, so it was ignored."
    return [] if is_used else [ignored]


def _pieces(rows: Ints) -> list[Ints]:
    return np.array_split(rows, 1 + len(rows) // _ROWS_AT_A_TIME)


def _reduced(vectors: Floats, centre: Floats, axes: Floats) -> Floats:
    features = np.empty((len(vectors), axes.shape[1]), np.float16)
    for part in _pieces(np.arange(len(vectors))):
        directions = unit_vectors(vectors[part]).astype(np.float32)
        centred = (directions - centre) * directions.any(axis=1, keepdims=True)
        features[part] = unit_vectors(centred @ axes)
    return features


class RidgeRegression:
    """Predicts words' vectors from their features, with each word left out in turn.

    Generalised cross-validation (Golub, Heath and Wahba 1979) chooses the ridge.
    """

    def __init__(self, features: Floats) -> None:
        values, axes = np.linalg.eigh((features.T @ features).astype(float))
        self._values, self._axes = np.maximum(values, 0), axes.astype(np.float32)
        self._components = features @ self._axes
        self._has_features = np.count_nonzero(features, axis=1) > 0
        self.without_features = np.flatnonzero(~self._has_features)
        self._leverages: dict[float, Floats] = {}

    @cached_property
    def _ridges(self) -> Floats:
        return _RIDGES * (self._values.mean() or 1)

    def predict(self, vectors: Floats) -> Floats:
        """Return a prediction for every word, given their centred vectors in float32."""
        ridge, inverses, moments = self._solved(vectors)
        predictions = self._components @ (inverses[:, None] * moments)

        if ridge not in self._leverages:
            leverages = np.einsum("ip,ip,p->i", self._components, self._components, inverses)
            self._leverages[ridge] = np.minimum(leverages, _LARGEST_LEVERAGE)[:, None]
        predictions -= self._leverages[ridge] * vectors
        predictions /= 1 - self._leverages[ridge]
        return predictions

    def coefficients_for_unseen(self, vectors: Floats) -> Floats:
        """Return the matrix that takes another word's features to its prediction."""
        _, inverses, moments = self._solved(vectors)
        return self._axes @ (inverses[:, None] * moments)

    def _solved(self, vectors: Floats) -> tuple[float, Floats, Floats]:
        moments = self._components.T @ vectors
        ridge = self._best_ridge(vectors, moments)
        return ridge, (1 / (self._values + ridge)).astype(np.float32), moments

    def _best_ridge(self, vectors: Floats, moments: Floats) -> float:
        is_used = self._has_features
        total = np.einsum("id,id->i", vectors, vectors)[is_used].sum(dtype=float)
        inverses = 1 / np.add.outer(self._ridges, self._values)
        explained = (inverses * (2 - self._values * inverses)) @ np.square(moments).sum(axis=1)
        # Centring took one degree of freedom, which matters if there are more features than words.
        freedom = is_used.sum() - 1 - inverses @ self._values
        errors = np.where(freedom > 1, (total - explained) / np.maximum(freedom, 1) ** 2, np.inf)
        return float(self._ridges[::-1][errors[::-1].argmin()])
