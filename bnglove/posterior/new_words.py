"""The methods of `Fit` that concern its priors, and the words that it never saw."""

import itertools
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.blas import serial_blas
from bnglove._utils.checks import check_integer, check_strings
from bnglove._utils.messages import Message, Option, keyword
from bnglove._utils.threads import resolve_threads
from bnglove.corpus.copies import hashes_of
from bnglove.embedding import Embedding
from bnglove.embedding.search import check_has_dimensions, largest
from bnglove.io.tables.rows import listed
from bnglove.posterior.inferred import InferredVectors
from bnglove.posterior.uncertainty import FitUncertainty
from bnglove.posterior.unseen import Contexts, Errors, contexts_in, infer
from bnglove.priors.predictor import Predictor, Priors, UnseenPredictor, check_priors, uses_of
from bnglove.priors.pretrained import Pretrained


class FitNewWords(FitUncertainty):
    """A part of `Fit`."""

    @property
    def prior_trust(self) -> dict[str, float]:
        """How far the fit trusted ``"prior"`` and ``"subwords"``, for each that it was given.

        Each is the share of the vectors' variance that it predicts, for a word that is left out. A
        useless prior has 0, and good pretrained vectors about 0.2. With both, that of the spelling
        is what it adds to the other.
        """
        if self._priors is None:
            return {}
        priors, found = self._priors.priors, self._priors.enrichment
        trust = {"prior": found.pretrained_trust} if priors.pretrained is not None else {}
        return trust | ({"subwords": found.spelling_trust} if priors.subwords else {})

    def unlike_prior(self, topn: int = 20) -> list[tuple[str, float]]:
        """Return the words that the corpus uses least as the pretrained vectors would have it.

        Parameters
        ----------
        topn : int

        Returns
        -------
        list of (str, float)
            Each word, and by how many standard deviations it agrees less with its pretrained
            vector than words of its frequency do. Some words lead this ranking by chance, so read
            their passages. The list is empty if the prior was ignored.
        """
        check_integer("topn", topn)
        if self._priors is None or self._priors.priors.pretrained is None:
            raise ValueError("this fit had no pretrained vectors; fit with " + keyword("prior"))
        surprises = self._priors.enrichment.surprises
        places = largest(surprises, topn)
        return [(self.words[n], float(surprises[n])) for n in places if surprises[n] > 0]

    def infer_vectors(
        self,
        words: str | Iterable[str],
        corpus: Iterable[Iterable[str]] | None = None,
        *,
        prior: Embedding | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> InferredVectors:
        """Give vectors to words that the fit never saw, or that were too rare for it.

        It draws on their spelling, on the fit's pretrained vectors, and on any contexts. A word
        that the fit has keeps its vector.

        Parameters
        ----------
        words : str or iterable of str
        corpus : Corpus or iterable of token lists, optional
            Text in which they occur, tokenised as the fit's was. It may be the same text.
        prior : Embedding, optional
            Pretrained vectors for words that the fit's own `prior` lacked, from the same model. If
            the fit had none, they must cover its words too.
        threads, progress
            As in `bnglove.fit`.

        Returns
        -------
        InferredVectors
            An `Embedding` of `words`, in the space of `embedding`.
        """
        if not (asked := list(dict.fromkeys(check_strings("words", words)))):
            raise ValueError("words is empty; give at least one")
        check_priors(False, prior)
        check_has_dimensions(self.embedding.vectors)
        unseen = [word for word in asked if word not in self.embedding]
        work: dict[str, Any] = {"threads": threads, "progress": progress}
        contexts = contexts_in(corpus, unseen, self.model.counts, **work)
        with serial_blas():
            extrapolation = self._extrapolation if prior is None else Extrapolation(self, prior)
            found = UnseenWords(self, extrapolation, unseen, contexts, resolve_threads(threads))
            vectors = found.vectors()
        model = self.settings.get("pretrained_model")
        if model is not None and prior is None and found.lacks_pretrained:
            warnings.warn(
                f"the fit has no pretrained vector for {listed(found.lacks_pretrained)}. For "
                "better vectors, pass "
                + Message(Option("pretrained", (model,), "prior=Embedding.from_pretrained(...)"))
                + ".",
                stacklevel=2,
            )
        if found.unknown:
            warnings.warn(
                f"nothing is known of {listed(found.unknown)}: no context, no pretrained vector "
                "and no word spelled alike. Each gets the vector of an average rare word.",
                stacklevel=2,
            )

        rows = dict(zip(unseen, vectors, strict=True))
        stacked = np.array([rows[w] if w in rows else self.embedding[w] for w in asked])
        result: Any = InferredVectors._around(stacked, asked, dict(self.embedding.settings))
        uses = dict(zip(unseen, contexts.uses, strict=True))
        result.uses = np.array([uses.get(word, 0) for word in asked], np.int64)
        result._fit, result._draw = self, found.draw
        return result

    @cached_property
    def _extrapolation(self) -> "Extrapolation":
        with serial_blas():
            return Extrapolation(self, None)


class Extrapolation:
    """How a fit predicts an unseen word, and how far off that is for its own rarer words."""

    def __init__(self, fit: FitUncertainty, prior: Embedding | None) -> None:
        known, uses = fit._posterior.scaled_means("raw"), uses_of(fit.model.counts)
        self.priors = Priors(True, _pretrained(fit, prior))
        self.predictor = UnseenPredictor(self.priors, fit.words, uses, known)
        parts, is_rare = (
            Predictor(self.priors, fit.words, uses).parts(known),
            uses <= np.median(uses),
        )
        errors = (known - parts.total)[is_rare]
        self.errors = Errors(errors.mean(axis=0), np.atleast_2d(np.cov(errors.T, ddof=0)))
        # A word with no pretrained vector is uncertain by what that would have explained.
        self.inflation = max(1, (known - parts.from_spelling)[is_rare].var() / (errors.var() or 1))


class UnseenWords:
    """Their posterior, and the way from it to vectors like those of the fit's `embedding`."""

    def __init__(
        self,
        fit: FitUncertainty,
        extrapolation: Extrapolation,
        words: list[str],
        contexts: Contexts,
        threads: int,
    ) -> None:
        of_unseen, priors = extrapolation.predictor.parts(words), extrapolation.priors
        has_pretrained = np.count_nonzero(of_unseen.from_pretrained, axis=1) > 0
        inflations = np.where(has_pretrained, 1, extrapolation.inflation)
        problem = of_unseen.total.astype(float), extrapolation.errors, inflations, contexts.partners
        self._posterior = infer(fit._posterior, *problem, threads)

        self.is_informed = of_unseen.total.any(axis=1) | (contexts.partners.sum(axis=1) > 0)
        self.unknown = list(itertools.compress(words, ~self.is_informed))
        self.lacks_pretrained = list(itertools.compress(words, ~has_pretrained))
        self._words, self._fit, self._priors = words, fit, priors
        self._rows = {word: row for row, word in enumerate(words)}
        if fit._priors is not None:
            self._enrichment = fit._priors.enrichment.of_new_words(of_unseen, contexts.uses)

    def vectors(self) -> Floats:
        """Return the posterior modes."""
        return self._as_embedded(self._posterior.means, np.arange(len(self._words)))

    def draw(self, word: str, n: int) -> Floats:
        """Draw one word's vector. The draws of different words are independent."""
        row, (means, sds, basis) = self._rows[word], self._posterior
        noise = np.random.default_rng(hashes_of([word])).standard_normal((n, len(basis)))
        return self._as_embedded(means[row] + (noise * sds[row]) @ basis, np.full(n, row))

    def _as_embedded(self, own: Floats, rows: Any) -> Floats:
        if (fitted := self._fit._priors) is None:
            return own
        enrichment = self._enrichment.rows(rows)
        columns = enrichment.columns(self._priors, [self._words[row] for row in rows], own)
        known = self._fit.embedding.vectors[:, : own.shape[1]]
        length = fitted.column_length(self._fit._posterior, known)
        return np.hstack([own + enrichment.additions, length * columns])


def _pretrained(fit: FitUncertainty, more: Embedding | None) -> Pretrained | None:
    own = None if fit._priors is None else fit._priors.priors.pretrained
    if more is None:
        return own
    model = fit.settings.get("pretrained_model")
    if model is not None and (other := more.settings.get("model", model)) != model:
        raise ValueError(
            keyword("prior") + f" is from the model {other!r}, and the fit's was from {model!r}"
        )
    return Pretrained.of(more, fit.words) if own is None else own.with_words_of(more)
