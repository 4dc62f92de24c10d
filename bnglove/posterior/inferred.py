"""`InferredVectors`: what `Fit.infer_vectors` returns."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_positive
from bnglove._utils.messages import Message, Option, keyword
from bnglove._utils.references import citations
from bnglove._utils.threads import resolve_threads, serial_blas
from bnglove._utils.words import check_words
from bnglove.corpus.entries import Vocabulary
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import check_has_dimensions, unit_vectors
from bnglove.embedding.hub import MODEL_SETTINGS
from bnglove.embedding.queries import word_index
from bnglove.embedding.vectors import embedding_around
from bnglove.io.tables.rows import listed
from bnglove.model import Model
from bnglove.priors.predictor import check_priors
from bnglove.priors.unseen import Extrapolation, UnseenWords, contexts_in
from bnglove.uncertainty.draws import Source, central
from bnglove.uncertainty.intervals import neighbours_of_queries
from bnglove.uncertainty.results import Neighbour

_DRAWS = 1000


class _Fit(Protocol):
    """What is needed here of a `Fit`, whose module imports this one."""

    @property
    def model(self) -> Model: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    @property
    def embedding(self) -> Embedding: ...
    @property
    def _papers(self) -> tuple[str, ...]: ...
    def _source(self) -> Source: ...
    def _extrapolation_with(self, prior: Embedding | None) -> Extrapolation: ...
    def similarity_interval(self, a: str, b: str, *, prob: float) -> tuple[float, float]: ...
    def neighbours(self, word: str, topn: int, *, prob: float) -> list[Neighbour]: ...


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
    _fit: _Fit
    _vocabulary: Vocabulary  # the fit's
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
        a, b = map(self._spelled, (a, b))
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
        known, word = self._fit.embedding, self._spelled(word)
        if word in known:
            return self._fit.neighbours(word, topn, prob=prob)
        direction, blur = unit_vectors(self[word]), self._directions(word).var(axis=0).mean()
        source = self._fit._source()
        return neighbours_of_queries(
            source, known.index_to_key, direction[None], [blur], [[]], topn, prob
        )[0]

    def _spelled(self, word: str) -> str:
        is_as_typed = not isinstance(word, str) or word in self
        return word if is_as_typed else self._vocabulary.spelling(word)

    def _blur(self, words: list[str]) -> Floats:
        """Return what each word's noise in the fit adds to the variance of a small cosine."""
        source, places = (
            self._fit._source(),
            word_index(self._fit.embedding).places_of(map(str, words)),
        )
        return (places >= 0) * source.blurs[places]

    def _directions(self, word: str) -> Floats:
        if word in self._fit.embedding:
            return unit_vectors(self._fit.embedding[[word]])
        self._index.find(word := str(word))
        with serial_blas():
            return unit_vectors(self._draw(word, _DRAWS))

    def __reduce__(self) -> tuple[Any, ...]:
        return embedding_around, super().__reduce__()[1]


def inferred_vectors(
    fit: _Fit,
    words: str | Iterable[str],
    corpus: Iterable[Iterable[str]] | None,
    prior: Embedding | None,
    threads: int | None,
    progress: bool | None,
) -> InferredVectors:
    """Give vectors to `words`, as `Fit.infer_vectors` describes."""
    vocabulary = Vocabulary(word_index(fit.embedding), fit.embedding.settings)
    if not (asked := list(dict.fromkeys(map(vocabulary.spelling, check_words("words", words))))):
        raise ValueError("words is empty; give at least one")
    check_priors(False, prior)
    known, model = fit.embedding, fit.settings.get("pretrained_model")
    check_has_dimensions(known.vectors)
    if model is not None and prior is not None and "model" in prior.settings:
        _check_same_model(fit.settings, prior.settings)

    unseen = [word for word in asked if word not in known]
    contexts = contexts_in(corpus, unseen, fit.model.counts, threads=threads, progress=progress)
    with serial_blas():
        found = UnseenWords(
            fit._extrapolation_with(prior), unseen, contexts, resolve_threads(threads)
        )
        rows = dict(zip(unseen, found.vectors(), strict=True))
    _warn_of_gaps(found, model if prior is None else None)

    stacked = np.array([rows[word] if word in rows else known[word] for word in asked])
    result = InferredVectors(stacked, asked)
    result.settings = dict(known.settings)
    uses = dict(zip(unseen, contexts.uses, strict=True))
    result.uses = np.array([uses.get(word, 0) for word in asked], np.int64)
    result._fit, result._vocabulary, result._draw = fit, vocabulary, found.draw
    return result


def _check_same_model(fitted: dict[str, Any], given: dict[str, Any]) -> None:
    """Refuse vectors whose columns mean something other than those of the fit's prior."""
    for name in MODEL_SETTINGS:
        own, other = fitted.get(f"pretrained_{name}"), given.get(name)
        if own != other and (name != "revision" or (own and other)):  # it may not be known
            raise ValueError(
                keyword("prior") + f" is from the {name} {other!r}, and the fit's was from {own!r}"
            )


def _warn_of_gaps(found: UnseenWords, pretrained_model: str | None) -> None:
    if pretrained_model is not None and found.lacks_pretrained:
        remedy = Option("pretrained", (pretrained_model,), "prior=Embedding.from_pretrained(...)")
        warnings.warn(
            f"the fit has no pretrained vector for {listed(found.lacks_pretrained)}. For "
            "better vectors, pass " + Message(remedy) + ".",
            stacklevel=4,
        )
    if found.unknown:
        warnings.warn(
            f"nothing is known of {listed(found.unknown)}: no context, no pretrained vector "
            "and no word spelled alike. Each gets the vector of an average rare word.",
            stacklevel=4,
        )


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
