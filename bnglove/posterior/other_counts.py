"""A fit with counts that it was not fitted to: their likelihood, and their new words."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_positive
from bnglove._utils.threads import serial_blas
from bnglove.backends import ThreadBackend
from bnglove.counting import Counts
from bnglove.counting.access import (
    aligned,
    counted_like,
    index_of,
    matrix_of,
)
from bnglove.model import Model
from bnglove.model.density import layout_of, model_on
from bnglove.model.pairs import PairKernel, check_poisson_counts
from bnglove.vi.choice import least_sampled_intercept_sd, step_rule, suited_likelihood
from bnglove.vi.gaussian import Gaussian, estimate_elbo
from bnglove.vi.mean_field import Posterior
from bnglove.vi.placement import place_words, with_absent_words
from bnglove.vi.words import WordParameters


class Placed(NamedTuple):
    """A Gaussian over the old words and then the new."""

    model: Model
    q: Gaussian
    elbo_and_error: tuple[float, float]
    converged: bool


def place_new_words(
    old: Model, posterior: Posterior, likelihood: str | None, counts: Counts, threads: int
) -> Placed:
    """Fit the words of `counts` that `old` lacks. It was fitted by this `likelihood`."""
    counts = counted_like(check_poisson_counts(counts), old.counts)
    places = places_in(old.counts, counts)
    all_words = old.counts.words + [counts.words[n] for n in np.flatnonzero(places < 0)]
    all_places = np.r_[np.arange(len(old.counts.words)), np.full((places < 0).sum(), -1)]
    kernel = PairKernel(_overlap(counts, all_words))
    model = model_on(kernel, layout_of(old), old.dtype, threads)

    # A known word that is in no pair was not observed: its zeros say nothing about the new words.
    observed = np.flatnonzero((kernel.margins > 0) | (all_places < 0))
    if (all_places[observed] < 0).all():
        raise ValueError("the counts hold none of the fit's words, so no word can be placed")
    if len(observed) < len(all_words):
        kernel = PairKernel(_overlap(counts, [all_words[n] for n in observed]))
    seen = model_on(kernel, layout_of(old), old.dtype, threads)

    backend, rng = ThreadBackend(kernel, threads), np.random.default_rng(0)
    suited = suited_likelihood(seen.counts, seen.dims), likelihood
    may_sample = old.hyperparameters.intercept_sd >= least_sampled_intercept_sd(kernel.margins)
    if may_sample and "sampled" in suited:
        rule = step_rule(backend, "sampled", "float32", rng, hyperparameters=old.hyperparameters)
    else:
        rule = step_rule(backend, "exact", "float64", rng, hyperparameters=old.hyperparameters)

    with serial_blas(), np.errstate(all="ignore"):
        solution, converged = place_words(rule, posterior, all_places[observed])
        if solution.sampling_error is None:
            q = posterior.with_words(solution.words, all_places[observed])
            elbo_and_error = estimate_elbo(seen, q, rng)
        else:
            elbo_and_error = solution.elbo(), solution.sampling_error
        words = with_absent_words(solution.words, posterior, all_places, observed, kernel.margins)
        return Placed(model, posterior.with_words(words, all_places), elbo_and_error, converged)


def log_likelihood(
    model: Model, posterior: Posterior, counts: Counts, exposure: float | None, threads: int
) -> float:
    """Score the pairs of the words that both `model` and `counts` have."""
    if exposure is not None:
        check_positive("exposure", exposure)
    places = places_in(model.counts, check_poisson_counts(counts))
    places = places[places >= 0]
    kernel = PairKernel(_overlap(counts, [model.counts.words[place] for place in places]))
    with np.errstate(over="ignore", invalid="ignore"):
        return _log_likelihood(kernel, posterior.words.rows(places), exposure, threads)


def places_in(fitted: Counts, counts: Counts) -> Ints:
    """Return the position among the fitted words of each word of `counts`, or -1."""
    places = index_of(fitted).places_of(counts.words)
    if (places < 0).all():
        raise ValueError(
            f"the counts (of {counts.words[0]!r}, ...) share no word with the fit (of "
            f"{fitted.words[0]!r}, ...); tokenise both texts alike"
        )
    return places


def _overlap(counts: Counts, words: list[str]) -> Counts:
    result = aligned(counts, words)
    if matrix_of(result).nnz == 0:
        raise ValueError("the counts hold no pair of two words that the fit has")
    return result


def _log_likelihood(
    kernel: PairKernel, words: WordParameters, exposure: float | None, threads: int
) -> float:
    """Return Σ_{i≤j} log Poisson(X_ij | exposure · E[rate_ij]); None matches the totals."""
    offsets, means, left, right = words.pair_factors()
    sums = kernel.sums(offsets, means, left, right, "float64", threads)
    diagonal_log_rates = words.diagonal_log_rates()
    pair_rates = 0.5 * sums.rate_totals.sum()

    above = sparse.triu(matrix_of(kernel.counts), 1, format="csr")
    weighed_logs = (
        (sums.value + pair_rates)  # Σ X m·m
        + (left * (above @ right)).sum()
        + kernel.totals @ offsets
        + kernel.diagonal @ diagonal_log_rates
    )
    total_rate = pair_rates + np.exp(diagonal_log_rates).sum()
    total_count = 0.5 * kernel.margins.sum()
    scale = total_count / total_rate if exposure is None else exposure
    value = weighed_logs + total_count * np.log(scale) - scale * total_rate
    return float(value - kernel.log_factorials) if np.isfinite(value) else -np.inf
