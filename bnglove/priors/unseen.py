"""The posterior of a word that the fit never saw, given its predicted vector and its contexts.

The prior is normal, centred on the prediction, with the covariance of the errors that the same
prediction makes for the fit's rarer words. The likelihood is the model's own with the intercept
summed out, so a partner j is drawn with probability proportional to exp(h_j + u·m_j). The
posterior is Laplace's approximation, with the information of a word whose partners are typical.
"""

import itertools
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Numbers
from bnglove._utils.threads import ordered_map
from bnglove._utils.words import WordIndex
from bnglove.corpus.copies import hashes_of
from bnglove.corpus.documents import Corpus, reusable, token_batches
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.counting import Counts, count
from bnglove.embedding import Embedding
from bnglove.priors.enrichment import Enrichment, FittedPriors
from bnglove.priors.predictor import Predictions, Predictor, Priors, UnseenPredictor, uses_of
from bnglove.priors.pretrained import Pretrained
from bnglove.vi.mean_field import Posterior

# The contexts of one use share a topic, so this many of them are worth one independent partner.
# Chosen on words held out of Wikipedia AA.
_OVERDISPERSION = 1.5
# The uses within one document share more than that. This is the correlation of their errors, from
# words of Wikipedia AA that were inferred from one article.
_WITHIN_A_DOCUMENT = 0.05
_RATES_A_TASK = 2**21
_RIDGE = 1e-3  # of the mean variance, for a fit with hardly more words than dimensions
_COUNTING = "window", "weights", "binary", "keep_gaps"


class Contexts(NamedTuple):
    """What some text says about the unseen words."""

    partners: Csr  # (unseen, known): the counts, as so many independent partners
    uses: Floats
    design_effects: Floats  # the factor by which uses that share documents raise the variance


def contexts_in(
    corpus: Iterable[Iterable[str]] | None, words: list[str], fitted: Counts, **work: Any
) -> Contexts:
    """Count the unseen words' partners as the fit's words were counted."""
    n_known = len(fitted.words)
    if corpus is None or not words:
        zeros = np.zeros(len(words))
        return Contexts(sparse.csr_array((len(words), n_known)), zeros, 1 + zeros)

    from bnglove.counting.vocabulary import keep_probabilities  # it loads numba

    corpus = reusable(corpus) if isinstance(corpus, Corpus) else Corpus(corpus)
    options = {name: fitted.settings[name] for name in _COUNTING if name in fitted.settings}
    found = count(corpus, vocabulary=[*words, *fitted.words], **options, **work)
    assert found.frequencies is not None

    # Frequent partners are thinned by their frequency in the fit's text, which this may not show.
    worths, weights = np.full(n_known, 1 / _OVERDISPERSION), options.get("weights", "flat")
    if fitted.frequencies is not None and fitted.settings.get("subsample"):
        kept: Any = keep_probabilities(fitted.frequencies, fitted.settings["subsample"])
        worths *= np.minimum(kept, 1)
    if not isinstance(weights, str):
        worths /= np.mean(weights)
    partners = found.matrix[: len(words), len(words) :] @ sparse.diags_array(worths)
    uses = found.frequencies[: len(words)].astype(float)
    together = _pairs_in_documents(corpus, words, work.get("threads")) / np.maximum(uses, 1)
    return Contexts(sparse.csr_array(partners), uses, 1 + _WITHIN_A_DOCUMENT * together)


def _pairs_in_documents(corpus: Corpus, words: list[str], threads: int | None) -> Numbers:
    """Return each word's number of ordered pairs of uses within one document."""
    index, places, n_documents = WordIndex(words), np.array([-1]), 0
    keys = [np.empty(0, np.int64)]  # of each use: its document and its word
    for new_words, ids in token_batches(corpus, threads, progress=False):
        places = np.r_[places[:-1], index.places_of(new_words), -1]  # the last ends a document
        ends, at = np.flatnonzero(ids == END_OF_DOCUMENT), np.flatnonzero(places[ids] >= 0)
        keys.append((n_documents + np.searchsorted(ends, at)) * len(words) + places[ids[at]])
        n_documents += len(ends)
    cells, uses = np.unique(np.concatenate(keys), return_counts=True)
    return np.bincount(cells % len(words), uses * (uses - 1.0), len(words))


class Errors(NamedTuple):
    """Those of the predictions for some known words."""

    mean: Floats
    covariance: Floats


class Unseen(NamedTuple):
    """A Gaussian for each word: means + (sds ⊙ z) @ basis, for standard normal z."""

    means: Floats  # (words, n_dims), as the fit's raw vectors
    sds: Floats  # (words, n_dims)
    basis: Floats  # (n_dims, n_dims)


def infer(
    posterior: Posterior,
    predictions: Floats,
    errors: Errors,
    inflations: Floats,
    partners: Csr,
    threads: int,
) -> Unseen:
    """Return the posterior of the unseen words.

    The covariance of the errors, times a word's entry of `inflations`, is that of its prior.
    """
    live, words = posterior.live_dims, posterior.words
    roots = np.sqrt(posterior.dimension_weights[live])
    origin = posterior.mean["word_embedding"][: posterior.n_reference_words, live].mean(axis=0)
    features = words.means[:, live] * roots  # so that u·m_j = β·features_j
    offsets = words.offsets() + features @ origin
    probabilities = np.exp(offsets - offsets.max())
    information = np.atleast_2d(np.cov(features.T, aweights=probabilities, ddof=0))

    # In this basis the prior's covariance is the identity, and the information is diagonal.
    covariance = errors.covariance
    root = np.linalg.cholesky(
        covariance + _RIDGE * covariance.trace() / len(live) * np.eye(len(live))
    )
    spreads, axes = np.linalg.eigh(root.T @ information @ root)
    basis = (root @ axes).T
    totals = partners.sum(axis=1)
    sds = 1 / np.sqrt(np.outer(totals, np.maximum(spreads, 0)) + 1 / inflations[:, None])

    means, seen = predictions + errors.mean, np.flatnonzero(totals > 0)
    model = features.astype(np.float32), offsets.astype(np.float32)

    def fill(rows: Any) -> None:
        prior = means[rows], inflations[rows]
        means[rows] = _mode(Unseen(prior[0], sds[rows], basis), prior[1], partners[rows], *model)

    n_tasks = min(len(seen), 1 + len(seen) * len(offsets) // _RATES_A_TASK)
    list(ordered_map(fill, np.array_split(seen, n_tasks) if n_tasks else [], threads))
    return Unseen(means, sds, basis)


def negative_log_posterior(
    steps: Floats,
    start: Unseen,
    inflations: Floats,
    partners: Csr,
    features: Floats,
    offsets: Floats,
) -> tuple[float, Floats]:
    """Return its value and gradient at the prior means plus `steps` posterior sds."""
    moves = steps.reshape(start.sds.shape) * start.sds
    vectors = start.means + moves @ start.basis
    totals, sums = partners.sum(axis=1), partners @ features

    rates = vectors.astype(features.dtype) @ features.T
    rates += offsets
    largest = rates.max(axis=1, keepdims=True)
    np.exp(np.subtract(rates, largest, out=rates), out=rates)
    normalisers = rates.sum(axis=1, dtype=float)
    value = totals @ (np.log(normalisers) + largest[:, 0]) - (sums * vectors).sum()
    value += 0.5 * np.square(moves).sum(axis=1) @ (1 / inflations)

    gradients = (totals / normalisers)[:, None] * (rates @ features) - sums
    gradients = gradients @ start.basis.T + moves / inflations[:, None]
    return float(value), (gradients * start.sds).ravel()


def _mode(start: Unseen, *problem: Any) -> Floats:
    from scipy.optimize import minimize  # it is slow to import

    found = minimize(
        negative_log_posterior,
        np.zeros(start.sds.size),
        (start, *problem),
        "L-BFGS-B",
        jac=True,
        options={"gtol": 0.01, "ftol": 0, "maxiter": 200},  # a hundredth of an sd
    )
    return start.means + (found.x.reshape(start.sds.shape) * start.sds) @ start.basis


class Extrapolation:
    """How a fit predicts an unseen word, and how far off that is for its own rarer words.

    `embedding` is the fit's own, and `prior` has more pretrained vectors than the fit was given.
    """

    def __init__(
        self,
        posterior: Posterior,
        counts: Counts,
        fitted: FittedPriors | None,
        embedding: Embedding,
        prior: Embedding | None = None,
    ) -> None:
        self.posterior, self.fitted, self.embedding = posterior, fitted, embedding
        known, uses = posterior.scaled_means("raw"), uses_of(counts)
        self.priors = Priors(True, _pretrained(fitted, counts.words, prior))
        self.predictor = UnseenPredictor(self.priors, counts.words, uses, known)
        parts = Predictor(self.priors, counts.words, uses).parts(known)
        is_rare = uses <= np.median(uses)
        errors = (known - parts.total)[is_rare]
        self.errors = Errors(errors.mean(axis=0), np.atleast_2d(np.cov(errors.T, ddof=0)))
        # A word with no pretrained vector is uncertain by what that would have explained.
        self.inflation = max(1, (known - parts.from_spelling)[is_rare].var() / (errors.var() or 1))

    def without_text(self, words: list[str]) -> tuple[Floats, Numbers]:
        """Return the `vectors` and `is_informed` of `UnseenWords` that have no contexts."""
        predictions = self.predictor.parts(words)
        total, enrichment = predictions.total, self.enrichment_of(predictions, np.zeros(len(words)))
        own = total.astype(float) + self.errors.mean
        return self.as_embedded(own, words, enrichment), np.count_nonzero(total, axis=1) > 0

    def enrichment_of(self, predictions: Predictions, uses: Floats) -> Enrichment | None:
        """Return what the fit's priors add to unseen words, if it has any."""
        fitted = self.fitted
        return None if fitted is None else fitted.enrichment.of_new_words(predictions, uses)

    def as_embedded(self, own: Floats, words: list[str], enrichment: Enrichment | None) -> Floats:
        """Turn the model's own vectors into such as the fit's `embedding` has."""
        if enrichment is None:
            return own
        columns = self._column_length * enrichment.columns(self.priors, words, own)
        return np.hstack([own + enrichment.additions, columns])

    @cached_property
    def _column_length(self) -> float:
        assert self.fitted is not None
        known = self.embedding.vectors[:, : len(self.posterior.live_dims)]
        return self.fitted.column_length(self.posterior, known)


class UnseenWords:
    """Their posterior, and the way from it to vectors like those of the fit's `embedding`."""

    def __init__(
        self, extrapolation: Extrapolation, words: list[str], contexts: Contexts, threads: int
    ) -> None:
        of_unseen = extrapolation.predictor.parts(words)
        has_pretrained = np.count_nonzero(of_unseen.from_pretrained, axis=1) > 0
        inflations = np.where(has_pretrained, 1, extrapolation.inflation)
        problem = of_unseen.total.astype(float), extrapolation.errors, inflations, contexts.partners
        found = infer(extrapolation.posterior, *problem, threads)
        # The sandwich: only the share of the precision that the contexts gave is overstated.
        of_contexts = 1 - np.square(found.sds) / inflations[:, None]
        widening = np.sqrt(1 + (contexts.design_effects[:, None] - 1) * of_contexts)
        self._posterior = found._replace(sds=found.sds * widening)

        self.is_informed = of_unseen.total.any(axis=1) | (contexts.partners.sum(axis=1) > 0)
        self.unknown = list(itertools.compress(words, ~self.is_informed))
        self.lacks_pretrained = list(itertools.compress(words, ~has_pretrained))
        self._words, self._extrapolation = words, extrapolation
        self._rows = {word: row for row, word in enumerate(words)}
        self._enrichment = extrapolation.enrichment_of(of_unseen, contexts.uses)

    def vectors(self) -> Floats:
        """Return the posterior modes."""
        return self._as_embedded(self._posterior.means, np.arange(len(self._words)))

    def draw(self, word: str, n: int) -> Floats:
        """Draw one word's vector. The draws of different words are independent."""
        row, (means, sds, basis) = self._rows[word], self._posterior
        noise = np.random.default_rng(hashes_of([word])).standard_normal((n, len(basis)))
        return self._as_embedded(means[row] + (noise * sds[row]) @ basis, np.full(n, row))

    def _as_embedded(self, own: Floats, rows: Any) -> Floats:
        enrichment = None if self._enrichment is None else self._enrichment.rows(rows)
        return self._extrapolation.as_embedded(own, [self._words[row] for row in rows], enrichment)


def _pretrained(
    fitted: FittedPriors | None, words: list[str], more: Embedding | None
) -> Pretrained | None:
    own = None if fitted is None else fitted.priors.pretrained
    if more is None:
        return own
    return Pretrained.of(more, words) if own is None else own.with_words_of(more)
