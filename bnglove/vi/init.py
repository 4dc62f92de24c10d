"""Where a fit starts: the top eigenvectors of a sparse matrix that is close to the PMI."""

from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.vi.likelihood.base import PSEUDOCOUNT, Likelihood
from bnglove.vi.rule import Move, StepRule
from bnglove.vi.spectral import top_eigenpairs
from bnglove.vi.state import State
from bnglove.vi.words import LARGEST_VARIANCE, WordParameters

_LEAST_PRIOR_VARIANCE = 0.01  # a smaller guess would pin a weak dimension to zero


def first_state(rule: StepRule[Any], max_dims: int) -> State[Any]:
    """Start from nothing, with one cluster."""
    dims = min(max_dims, rule.starting_dims())
    return rule.coarse_start(dims) or state_from(rule, spectral_means(rule, dims))


def state_from(rule: StepRule[Any], means: Floats) -> State[Any]:
    """Start from these vectors, with one cluster."""
    return rule.state_with_one_cluster(rule.prepare(guessed_words(rule.likelihood, means)))


def spectral_means(rule: StepRule[Any], dims: int) -> Floats:
    """Factorise 2 log(1 + X / (its expectation under independence + 1/2)).

    Near independence that is the PMI plus a constant, and unlike the PMI it is zero where X is.
    Words count by the square root of their totals.
    """
    likelihood, schedule = rule.likelihood, rule.schedule
    totals = likelihood.kernel.totals + 0.5
    scales = (totals / np.sqrt(totals.sum())).astype(np.float32)
    roots = (totals[:, None] ** 0.25).astype(np.float32)

    values, vectors = top_eigenpairs(
        lambda block: roots * likelihood.backend.times_counts(roots * block, "float32", scales),
        start_sds=np.square(roots[:, 0]),
        excluded=roots / np.linalg.norm(roots),  # the constant, which the intercepts take
        n_wanted=dims,
        krylov_size=schedule.krylov_size,
        rng=rule.rng,
        threads=likelihood.threads,
    )
    vectors *= schedule.start_scale * np.sqrt(np.abs(values))
    means = shortened(vectors / roots, schedule.longest_start)
    return means - likelihood.partner_mean(means)


def guessed_words(likelihood: Likelihood, means: Floats) -> WordParameters:
    """Add the variances and intercepts that words would have if all their partners were typical."""
    margins, centre = likelihood.kernel.margins + PSEUDOCOUNT, likelihood.partner_mean(means)
    spreads = likelihood.partner_mean(np.square(means - centre))
    information = np.outer(margins.astype(means.dtype), spreads)
    variances = 1 / (information + 1 / np.maximum(spreads, _LEAST_PRIOR_VARIANCE))

    intercept_variances = 1 / (likelihood.kernel.margins + 1)
    offsets = np.log(margins / np.sqrt(margins.sum())) - means @ centre + 0.5 * centre @ centre
    intercepts = offsets - intercept_variances / 2
    return WordParameters(
        means, np.minimum(variances, LARGEST_VARIANCE), intercepts, intercept_variances
    )


def shortened(means: Floats, longest: float) -> Floats:
    """Cap the length of each row, so that no rate starts out enormous."""
    return means / np.maximum(1, np.linalg.norm(means, axis=1, keepdims=True) / longest)


def with_spare_dimensions(rule: StepRule[Any], state: State[Any], n_spare: int) -> State[Any]:
    """Add the next spectral vectors, for a rule that cannot find residual ones."""
    spare = spectral_means(rule, state.dims + n_spare)[:, state.dims :]
    means = np.hstack([state.words.means, spare])
    words = guessed_words(rule.likelihood, means)
    words.variances[:, : state.dims] = state.words.variances
    # A guess is far off for a long vector, so the fitted intercepts take only its change.
    unextended = guessed_words(rule.likelihood, state.words.means)
    words.intercepts[:] += state.words.intercepts - unextended.intercepts
    words = rule.prepare(words)
    return rule.state_at(Move(words, state.prior.follow(words)))
