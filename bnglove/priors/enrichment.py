"""What the priors add to the vectors that a corpus gave.

Two things are added. A word's counts take the topics of its few documents for its meaning, so the
likelihood is surer than it should be, and the vector moves some more toward its prediction. And a
corpus resolves few dimensions, so the pretrained vector follows in columns of its own.

The constants were chosen on Wikipedia AA.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import check_finite
from bnglove._utils.threads import for_chunks, row_products
from bnglove.counting import Counts
from bnglove.embedding.geometry import largest, unit_vectors
from bnglove.io.archive import Record
from bnglove.priors.predictor import Predictions, Predictor, Priors, UnseenPredictor, uses_of
from bnglove.priors.pretrained import Pretrained
from bnglove.vi.mean_field import Posterior

# A word with n uses gains 1.8 (1 - trust) · 200 / (200 + n) times its prediction. The higher the
# trust, the more of that the fit's own prior has done.
_PULL, _USES_FOR_HALF_PULL = 1.8, 200
_NO_TRUST, _FULL_TRUST = 0.01, 0.15  # shares of the variance that pretrained vectors explain
_WORTH_OF_A_DIRECTION = 1.5  # a pretrained one, where one of the corpus's has 1
_MOST_WEIGHT = 4.0  # the pretrained columns' squared length, where the corpus's columns have 1
_PRIOR_LOG_ODDS = 5.0  # that a corpus uses a word as the pretrained vectors have it
_LIKE_FREQUENCY = 400  # a word's agreement is compared with that of this many others
_FEWEST_WORDS = 20  # with a pretrained vector; fewer cannot show that it is any good
_TINY = 1e-12


class Enrichment(NamedTuple):
    """Arrays with a row for each word, and what turns them into vectors."""

    additions: Floats  # (V, D)
    conformities: Floats  # (V,): the probability that the pretrained vector suits the word, or 0
    surprises: Floats  # (V,): how many sds a word's agreement with it is below the usual, or 0
    imputation: Floats  # (D, features): predicts the pretrained features from a vector
    weight: float  # the pretrained columns' squared length, relative to that of the others
    pretrained_trust: float
    spelling_trust: float

    @classmethod
    def of(cls, priors: Priors, words: list[str], uses: Numbers, vectors: Floats) -> "Enrichment":
        """Compare centred vectors with their predictions."""
        vectors = vectors.astype(np.float32)
        predictions = Predictor(priors, words, uses).parts(vectors)
        residuals = vectors - predictions.from_pretrained
        spelling_trust = _explained(residuals, predictions.from_spelling) * (
            _square(residuals) / (_square(vectors) + _TINY)
        )
        del residuals
        zeros = np.zeros(len(words), np.float32)
        nothing = np.zeros((vectors.shape[1], 0), np.float32)
        found = cls(vectors, zeros, zeros.copy(), nothing, 0.0, 0.0, spelling_trust)
        if priors.pretrained is not None:
            features = priors.pretrained.features_of(words)
            found = found._with_pretrained(vectors, predictions.from_pretrained, features, uses)
        return found._replace(additions=found._additions(predictions, uses))

    def _with_pretrained(
        self, vectors: Floats, predicted: Floats, features: Floats, uses: Numbers
    ) -> "Enrichment":
        shared = np.flatnonzero(features.any(axis=1))
        if len(shared) < _FEWEST_WORDS or not vectors.shape[1]:
            return self
        shared = shared[np.argsort(uses[shared], kind="stable")]
        vectors, predicted, features = vectors[shared], predicted[shared], features[shared]
        trust = _explained(vectors, predicted)
        if trust <= _NO_TRUST:
            return self._replace(pretrained_trust=trust)
        self.conformities[shared], self.surprises[shared] = _agreement(vectors, predicted)

        gram, moments = (vectors.T @ vectors).astype(float), vectors.T @ features
        ridge = np.trace(gram) / len(shared) * np.eye(len(gram))
        imputation = np.linalg.solve(gram + ridge, moments).astype(np.float32, "C")

        # The columns weigh by how many directions they hold that the corpus has not resolved.
        unresolved = max(0.0, 1 - float((imputation * moments).sum()) / _square(features))
        ratio = unresolved * _effective_rank(features.T @ features) / _effective_rank(gram)
        weight = min(_WORTH_OF_A_DIRECTION * ratio, _MOST_WEIGHT)
        weight *= min(1, (trust - _NO_TRUST) / (_FULL_TRUST - _NO_TRUST))
        return self._replace(imputation=imputation, weight=weight, pretrained_trust=trust)

    def columns(self, priors: Priors, words: list[str], vectors: Floats) -> Floats:
        """Return the pretrained columns at about unit length, imputed where they do not suit."""
        if priors.pretrained is None or not self.weight:
            return np.empty((len(words), 0), np.float32)
        columns, conformities = priors.pretrained.features_of(words), self.conformities[:, None]

        def blend(at: slice) -> None:
            columns[at] *= conformities[at]
            columns[at] += ((1 - conformities[at]) * vectors[at]).astype("f4") @ self.imputation

        for_chunks(blend, len(words), 1)
        return columns

    def length(self, own: Floats) -> float:
        """Return the length of the pretrained columns, given the others."""
        return float(np.sqrt(self.weight * _square(own) / len(own)))

    def of_new_words(self, predictions: Predictions, uses: Numbers) -> "Enrichment":
        """Return that of words which are taken to conform, if they have a pretrained vector."""
        conforms = predictions.from_pretrained.any(axis=1) & (self.weight > 0)
        conformities = np.asarray(conforms, np.float32)
        new = self._replace(conformities=conformities, surprises=0 * conformities)
        return new._replace(additions=new._additions(predictions, uses))

    def _additions(self, predictions: Predictions, uses: Numbers) -> Floats:
        pull = _PULL * (1 - self.pretrained_trust - self.spelling_trust)
        pulls = (pull * _USES_FOR_HALF_PULL / (_USES_FOR_HALF_PULL + uses)).astype(np.float32)
        suited = self.conformities[:, None] * predictions.from_pretrained
        return pulls[:, None] * (suited + predictions.from_spelling)

    def rows(self, chosen: Ints) -> "Enrichment":
        """Return that of the chosen words."""
        return self._replace(**{name: getattr(self, name)[chosen] for name in _BY_WORD})

    def extended(self, other: "Enrichment") -> "Enrichment":
        """Add other words after these."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _BY_WORD
        }
        return self._replace(**joined)

    @classmethod
    def from_record(cls, record: Record, n_words: int, dims: int, n_features: int) -> "Enrichment":
        """Read what `_asdict` gave a saved file."""
        weight, *trusts = (record.value(name, float) for name in cls._fields[-3:])
        if not all(0 <= number < np.inf for number in (weight, *trusts)):
            raise ValueError("a prior's weight or trust is negative or not finite")
        shapes = (n_words, dims), (n_words,), (n_words,), (dims, n_features * (weight > 0))
        arrays = (
            check_finite(name, record.array(name, "f4", shape))
            for name, shape in zip(cls._fields, shapes, strict=False)
        )
        return cls._make([*arrays, weight, *trusts])


_BY_WORD = Enrichment._fields[:3]


def enriched(priors: Priors, words: list[str], uses: Numbers, vectors: Floats) -> Floats:
    """Return any method's vectors with their additions, and then any pretrained columns."""
    vectors = vectors - vectors.mean(axis=0)
    enrichment = Enrichment.of(priors, words, uses, vectors)
    own = vectors + enrichment.additions
    return np.hstack([own, enrichment.length(own) * enrichment.columns(priors, words, vectors)])


def _square(vectors: Floats) -> float:
    return float(row_products(vectors, vectors).sum(dtype=float))


def _explained(vectors: Floats, predictions: Floats) -> float:
    """Return R², or 0 if the predictions are worse than none."""
    total = _square(vectors)
    return max(0.0, 1 - _square(vectors - predictions) / total) if total else 0.0


def _effective_rank(gram: Floats) -> float:
    """Return the participation ratio of the eigenvalues."""
    return float(np.trace(gram) ** 2 / np.square(gram).sum())


def _agreement(vectors: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Return conformities and surprises, for words in order of frequency.

    A word's cosine with its prediction is either like those of words of its frequency, or like its
    cosine with the prediction for any other word.
    """
    own, other = unit_vectors(vectors), unit_vectors(predicted)
    cosines = row_products(own, other).astype(float)
    chance_sd = np.sqrt(((own.T @ own) * (other.T @ other)).sum()) / len(own)

    runs = np.array_split(cosines, max(1, len(cosines) // _LIKE_FREQUENCY))
    means, sds = (
        np.repeat([summary(run) for run in runs], list(map(len, runs)))
        for summary in (np.mean, np.std)
    )
    surprises = (means - cosines) / (sds + _TINY)
    # One sd for both cases keeps the odds from turning round in the tails.
    variances = (sds**2 + chance_sd**2) / 2
    return expit(_PRIOR_LOG_ODDS + means * (cosines - means / 2) / variances), surprises


@dataclass(frozen=True)
class FittedPriors:
    """The priors, what they added to each word's prior mean, and what they add to its vector."""

    priors: Priors
    offsets: Floats  # of β, (V, model.dims)
    enrichment: Enrichment

    @classmethod
    def of(
        cls, priors: Priors, offsets: Floats, posterior: Posterior, counts: Counts
    ) -> "FittedPriors":
        """Compare a finished fit with its priors."""
        vectors = posterior.scaled_means("raw")
        return cls(priors, offsets, Enrichment.of(priors, counts.words, uses_of(counts), vectors))

    def vectors(self, posterior: Posterior, words: list[str], scaling: str) -> Floats:
        """Return the fit's own vectors with their additions, and then any pretrained columns."""
        own = posterior.scaled_means(scaling)
        own += self.enrichment.additions * posterior.scales(scaling)
        if not self.enrichment.weight:
            return own
        columns = self.enrichment.columns(self.priors, words, posterior.scaled_means("raw"))
        columns *= self.column_length(posterior, own)
        return np.hstack([own, columns])

    def column_length(self, posterior: Posterior, own: Floats) -> float:
        """Return the length of the pretrained columns, given the others."""
        return self.enrichment.length(own[: posterior.n_reference_words])

    def trust(self) -> dict[str, float]:
        """Return the share of the vectors' variance that each of the priors predicts."""
        found = self.enrichment
        trust = {"prior": found.pretrained_trust} if self.priors.pretrained is not None else {}
        return trust | ({"subwords": found.spelling_trust} if self.priors.subwords else {})

    def most_surprising(self, words: list[str], topn: int) -> list[tuple[str, float]]:
        """Return the words that agree least with their pretrained vectors."""
        surprises = self.enrichment.surprises
        return [
            (words[n], float(surprises[n])) for n in largest(surprises, topn) if surprises[n] > 0
        ]

    def with_placed_words(self, posterior: Posterior, old: Counts, new: Counts) -> "FittedPriors":
        """Extend them to the words that `new` has after the present ones, which `old` counted."""
        n_known = len(self.offsets)
        known = new.words[:n_known], uses_of(old), posterior.scaled_means("raw")[:n_known]
        predictions = UnseenPredictor(self.priors, *known).parts(new.words[n_known:])
        added = self.enrichment.of_new_words(predictions, uses_of(new)[n_known:])
        offsets = np.pad(self.offsets, [(0, len(new.words) - n_known), (0, 0)])
        return replace(self, offsets=offsets, enrichment=self.enrichment.extended(added))

    def content(self) -> dict[str, Any]:
        """Return what a saved file holds."""
        subwords, pretrained = self.priors.subwords, self.priors.pretrained
        entries = {"subwords": subwords, "pretrained": pretrained and pretrained.content()}
        return entries | {"offsets": self.offsets} | self.enrichment._asdict()

    @classmethod
    def from_record(cls, record: Record, posterior: Posterior) -> "FittedPriors":
        """Undo `content`."""
        has_prior, layout = "pretrained" in record, posterior.layout
        pretrained = Pretrained.from_record(record.part("pretrained")) if has_prior else None
        offsets = record.array("offsets", "f4", (layout.n_words, layout.dims))
        n_features = 0 if pretrained is None else pretrained.features.shape[1]
        return cls(
            Priors(record.value("subwords", bool), pretrained),
            check_finite("offsets", offsets),
            Enrichment.from_record(record, layout.n_words, len(posterior.live_dims), n_features),
        )
