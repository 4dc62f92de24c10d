"""The posterior of a word that the fit never saw, given its predicted vector and its contexts.

The prior is normal, centred on the prediction, with the covariance of the errors that the same
prediction makes for the fit's rarer words. The likelihood is the model's own with the intercept
summed out, so a partner j is drawn with probability proportional to exp(h_j + u·m_j). The
posterior is Laplace's approximation, with the information of a word whose partners are typical.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats
from bnglove._utils.threads import ordered_map
from bnglove.counting import Counts, count
from bnglove.posterior.posterior import Posterior

# The contexts of one use share a topic, so this many of them are worth one independent partner.
# Chosen on words held out of Wikipedia AA.
_OVERDISPERSION = 1.5
_RATES_A_TASK = 2**21
_RIDGE = 1e-3  # of the mean variance, for a fit with hardly more words than dimensions
_COUNTING = "window", "weights", "binary", "keep_gaps"


class Contexts(NamedTuple):
    """What some text says about the unseen words."""

    partners: Csr  # (unseen, known): the counts, as so many independent partners
    uses: Floats


def contexts_in(
    corpus: Iterable[Iterable[str]] | None, words: list[str], fitted: Counts, **work: Any
) -> Contexts:
    """Count the unseen words' partners as the fit's words were counted."""
    n_known = len(fitted.words)
    if corpus is None:
        return Contexts(sparse.csr_array((len(words), n_known)), np.zeros(len(words)))

    from bnglove.counting.vocabulary import keep_probabilities  # it loads numba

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
    return Contexts(sparse.csr_array(partners), found.frequencies[: len(words)].astype(float))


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
