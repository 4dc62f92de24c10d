"""Both priors together: a prediction of each word's vector in which the word itself has no part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.checks import check_flag
from bnglove._utils.messages import brief, keyword
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.priors.pretrained import Pretrained, RidgeRegression
from bnglove.priors.spelling import SpellingRegression

_USES_FOR_HALF_WEIGHT = 10  # of a word, as evidence about its n-grams
_PAIRS_A_USE = 10  # in the default window


@dataclass(frozen=True)
class Priors:
    """What the user offers besides the corpus."""

    subwords: bool
    pretrained: Pretrained | None

    @classmethod
    def of(cls, subwords: bool, prior: Embedding | None, words: Sequence[str]) -> "Priors | None":
        """Prepare them for a corpus with these words, or return None if there is neither."""
        if not subwords and prior is None:
            return None
        return cls(subwords, None if prior is None else Pretrained.of(prior, words))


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
    if (packed := counts._packed) is not None:
        return (packed.totals + 2 * packed.diagonal) / _PAIRS_A_USE
    return (counts._matrix.sum(axis=0) + counts._matrix.sum(axis=1)) / _PAIRS_A_USE


class Predictions(NamedTuple):
    """The two parts of the words' predicted vectors, in float32. One is zero without its prior."""

    from_pretrained: Floats
    from_spelling: Floats  # of what the first part leaves

    @property
    def total(self) -> Floats:
        """Their sum."""
        return self.from_pretrained + self.from_spelling

    def after(self, n_words: int) -> "Predictions":
        """Return those of the later words."""
        return Predictions(*(part[n_words:] for part in self))


class Predictor:
    """`uses` are the frequencies of the first words, which have vectors. Later words are unseen."""

    def __init__(self, priors: Priors, words: Sequence[str], uses: Numbers) -> None:
        self._n_words = len(words)
        self._ridge = self._spelling = None
        if priors.pretrained is not None:
            self._ridge = RidgeRegression(priors.pretrained.features_of(words), len(uses))
        if priors.subwords:
            self._spelling = SpellingRegression(words, uses / (uses + _USES_FOR_HALF_WEIGHT))

    def parts(self, vectors: Floats) -> Predictions:
        """Predict every word's offset from the mean of the known words' vectors."""
        centred = (vectors - vectors.mean(axis=0, dtype=float).astype(vectors.dtype)).astype(
            np.float32, copy=False
        )
        first = second = np.broadcast_to(np.float32(0), (self._n_words, vectors.shape[1]))
        if not centred.size:
            return Predictions(first, second)
        if self._ridge is None:
            return Predictions(first, self._spelling.predict(centred) if self._spelling else second)

        first = self._ridge.predict(centred)
        if self._spelling is not None:
            second = self._spelling.predict(centred - first[: len(centred)])
            if len(lacking := self._ridge.without_features):  # spelling must explain all of these
                second[lacking] = self._spelling.predict(centred)[lacking]
        return Predictions(first, second)

    def __call__(self, vectors: Floats) -> Floats:
        """Return the sum of the parts."""
        return self.parts(vectors).total
