"""States with other dimensions than before, made fit to optimise from."""

from typing import Any, TypeAlias

import numpy as np

from bnglove.inference.deterministic.mixture import Mixture
from bnglove.inference.deterministic.state import State
from bnglove.inference.expected_rates import Expectation, Likelihood, Words
from bnglove.model.layout import INTERCEPT_SD
from bnglove.support.arrays import Floats, Ints

Region: TypeAlias = Any  # an index into an array of shape (V, D)

_BALANCING_PASSES = 2
_LARGEST_NEW_LENGTH = 2.0
_LARGEST_NEW_VARIANCE = 0.05


def first_state(likelihood: Likelihood, means: Floats) -> State:
    """Start from `means`, with the intercepts of independent words."""
    totals = likelihood.kernel.totals + 0.5
    intercepts = np.log(totals / np.sqrt(totals.sum()))
    means = _shortened(means)
    words = Words(means, np.full_like(means, 1e-6), intercepts, 1 / (totals + 1))
    words, expectation = balance(likelihood, words, np.s_[:])
    return State(words, expectation, Mixture.single(words, likelihood.threads))


def with_more_dimensions(likelihood: Likelihood, state: State, means: Floats) -> State:
    """Add the columns `means`, at a size that the likelihood bears."""
    old = state.words
    variances = np.hstack([old.variances, np.full_like(means, 1e-6)])
    means = _shortened(means)
    for _ in range(4):
        words = old._replace(means=np.hstack([old.means, means]), variances=variances)
        if likelihood.expect(words).value > state.expectation.value:
            break
        means = 0.6 * means
    words, expectation = balance(likelihood, words, np.s_[:, state.dims :])
    return State(words, expectation, refitted(words, state.mixture.shares, likelihood.threads))


def without_dimensions(likelihood: Likelihood, state: State, dropped: Ints) -> State:
    """Remove dimensions. The intercepts take over what those gave to all of a word's pairs."""
    totals = state.expectation.rate_totals + state.expectation.own_rates
    lost = state.words.columns(dropped)
    centre = np.average(lost.means, axis=0, weights=totals)
    square = np.average(np.square(lost.means) + 0.5 * lost.variances, axis=0, weights=totals)
    shared = lost.means @ centre - 0.5 * centre @ centre + 0.5 * lost.variances @ square

    words = state.words.columns(np.delete(np.arange(state.dims), dropped))
    words = words._replace(intercepts=words.intercepts + shared)
    return State(
        words, likelihood.expect(words), refitted(words, state.mixture.shares, likelihood.threads)
    )


def on_principal_axes(likelihood: Likelihood, state: State) -> State:
    """Centre and rotate the means, weighting words by their rates, and refit the variances."""
    old = state.words
    totals = state.expectation.rate_totals + state.expectation.own_rates
    centre = np.average(old.means, axis=0, weights=totals)
    centred = old.means - centre
    axes = np.linalg.eigh((totals * centred.T) @ centred)[1][:, ::-1]
    words = old._replace(
        means=centred @ axes,
        variances=old.variances @ np.square(axes),
        intercepts=old.intercepts + old.means @ centre - 0.5 * centre @ centre,
    )
    words = _with_fisher_variances(words, likelihood.expect(words), np.s_[:])
    return State(
        words, likelihood.expect(words), refitted(words, state.mixture.shares, likelihood.threads)
    )


def refitted(words: Words, shares: Floats, threads: int) -> Mixture:
    """Fit ω and the clusters afresh, keeping the shares."""
    return Mixture.single(words, threads).with_shares(shares).reweighted()


def balance(likelihood: Likelihood, words: Words, new: Region) -> tuple[Words, Expectation]:
    """Bring each word's rates near its counts, and fit the variances in the region `new`."""
    kernel = likelihood.kernel
    for n_passes in range(_BALANCING_PASSES):
        expectation = likelihood.expect(words)
        if n_passes == 0:
            words = _with_fisher_variances(words, expectation, new)
        # Solve pairs x + own x² = margin for the factor x on the word's rates.
        pairs, own, margins = (
            expectation.rate_totals,
            2 * expectation.own_rates,
            kernel.margins + 0.1,
        )
        logs = np.log(2 * margins / (pairs + np.sqrt(pairs**2 + 4 * own * margins) + 0.1))
        # A factor that all words share is half each partner's to make up.
        shared = np.average(logs, weights=kernel.totals + 0.1)
        words = words._replace(intercepts=words.intercepts + logs - 0.4 * shared)
    return words, likelihood.expect(words)


def _with_fisher_variances(words: Words, expectation: Expectation, new: Region) -> Words:
    priors = 1 / (words.means.var(axis=0) + 1e-4)
    fitted = 1 / (expectation.vector_information(words) + priors)
    variances = words.variances.copy()
    variances[new] = np.minimum(fitted[new], _LARGEST_NEW_VARIANCE)
    intercept_variances = 1 / (expectation.intercept_information() + INTERCEPT_SD**-2)
    return words._replace(
        variances=variances, intercept_variances=np.minimum(intercept_variances, 1)
    )


def _shortened(means: Floats) -> Floats:
    """Cap the length of each row, so that no rate starts out enormous."""
    lengths = np.linalg.norm(means, axis=1, keepdims=True)
    return means / np.maximum(1, lengths / _LARGEST_NEW_LENGTH)
