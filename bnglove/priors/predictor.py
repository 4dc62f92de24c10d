"""Both priors together: a prediction of each word's vector in which the word itself has no part."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.checks import check_flag
from bnglove._utils.messages import brief, keyword
from bnglove.counting import Counts
from bnglove.counting.access import (
    margins_of,
)
from bnglove.embedding import Embedding
from bnglove.priors.pretrained import Pretrained, RidgeRegression
from bnglove.priors.spelling import NgramIndex, SpellingRegression

_USES_FOR_HALF_WEIGHT = 10  # of a word, as evidence about its n-grams
_PAIRS_A_USE = 10  # in the default window


@dataclass(frozen=True)
class Priors:
    """What the user offers besides the corpus."""

    subwords: bool
    pretrained: Pretrained | None

    @classmethod
    def of(
        cls, subwords: bool, prior: Embedding | Pretrained | None, words: Sequence[str]
    ) -> "Priors | None":
        """Prepare them for a corpus with these words, or return None if there is neither."""
        if not subwords and prior is None:
            return None
        return cls(subwords, Pretrained.of(prior, words) if isinstance(prior, Embedding) else prior)


def check_priors(subwords: object, prior: object) -> None:
    """Check the two options, before any work is done."""
    check_flag("subwords", subwords)
    if prior is not None and not isinstance(prior, Embedding):
        raise TypeError(
            keyword("prior") + f" must be an Embedding, got {brief(prior)}; make one with "
            "Embedding.from_pretrained, Embedding.load_word2vec_format or a fit's .embedding"
        )


def name_of_prior(prior: Embedding) -> str:
    """Return the name of a pretrained model, or else the size of the vectors."""
    n_words, width = prior.vectors.shape
    return str(prior.settings.get("model", f"{n_words:,} words in {width:,} dimensions"))


def uses_of(counts: Counts) -> Numbers:
    """Return each word's frequency, or a guess at it if the counts came without frequencies."""
    if counts.frequencies is not None:
        return counts.frequencies
    return margins_of(counts) / _PAIRS_A_USE


class Predictions(NamedTuple):
    """The two parts of the words' predicted vectors, in float32. One is zero without its prior."""

    from_pretrained: Floats
    from_spelling: Floats  # of what the first part leaves

    @property
    def total(self) -> Floats:
        """Their sum."""
        return self.from_pretrained + self.from_spelling


class Predictor:
    """Predicts each of some words from the others. `uses` are their frequencies."""

    def __init__(self, priors: Priors, words: Sequence[str], uses: Numbers) -> None:
        self.ridge = self.spelling = None
        if priors.pretrained is not None:
            self.ridge = RidgeRegression(priors.pretrained.features_of(words))
        if priors.subwords:
            self.spelling = SpellingRegression(words, _evidence_of(uses))

    def parts(self, vectors: Floats) -> Predictions:
        """Predict every word's offset from the mean of the vectors."""
        centred = _centred(vectors)
        first = second = np.broadcast_to(np.float32(0), vectors.shape)
        if not centred.size:
            return Predictions(first, second)
        if self.ridge is None:
            return Predictions(first, self.spelling.predict(centred) if self.spelling else second)

        first = self.ridge.predict(centred)
        if self.spelling is not None:
            second = self.spelling.predict(centred - first)
            if len(lacking := self.ridge.without_features):  # spelling must explain all of these
                second[lacking] = self.spelling.predict(centred)[lacking]
        return Predictions(first, second)

    def __call__(self, vectors: Floats) -> Floats:
        """Return the sum of the parts."""
        return self.parts(vectors).total


class UnseenPredictor:
    """The regressions of a `Predictor`, solved once, for any other words."""

    def __init__(
        self, priors: Priors, words: Sequence[str], uses: Numbers, vectors: Floats
    ) -> None:
        self._pretrained, self._dims = priors.pretrained, vectors.shape[1]
        self._by_features: Floats | None = None
        self._spelled: list[tuple[Floats, Floats]] = []  # the vectors, and what the ridge leaves
        if not vectors.size:
            return

        predictor, targets = Predictor(priors, words, uses), [_centred(vectors)]
        if predictor.ridge is not None:
            self._by_features = predictor.ridge.coefficients_for_unseen(targets[0])
            targets.append(targets[0] - predictor.ridge.predict(targets[0]))
        if (spelling := predictor.spelling) is not None:
            self._ngrams = NgramIndex(words, _evidence_of(uses))
            self._spelled = [
                (np.ascontiguousarray(each), spelling.coefficients_for_unseen(each))
                for each in targets
            ]

    def parts(self, words: Sequence[str]) -> Predictions:
        """Predict these words' offsets from the mean of the known words' vectors."""
        first, second = np.zeros((2, len(words), self._dims), np.float32)
        has_features = np.zeros(len(words), bool)
        if self._pretrained is not None and self._by_features is not None:
            features = self._pretrained.features_of(words)
            first[:] = features @ self._by_features
            has_features = np.count_nonzero(features, axis=1) > 0
        for is_chosen, known in zip((~has_features, has_features), self._spelled, strict=False):
            if chosen := list(itertools.compress(words, is_chosen)):
                second[is_chosen] = self._ngrams.predict(chosen, *known)
        return Predictions(first, second)


def _evidence_of(uses: Numbers) -> Floats:
    return uses / (uses + _USES_FOR_HALF_WEIGHT)


def _centred(vectors: Floats) -> Floats:
    centre = vectors.mean(axis=0, dtype=float).astype(vectors.dtype)
    return (vectors - centre).astype(np.float32, copy=False)
