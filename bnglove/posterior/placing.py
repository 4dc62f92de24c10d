"""The work of `Fit.place`."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.blas import serial_blas
from bnglove.backends import ThreadBackend
from bnglove.counting import Counts
from bnglove.model.density import Model, layout_of, model_on
from bnglove.model.pairs import PairKernel, check_poisson_counts
from bnglove.posterior.prediction import aligned
from bnglove.posterior.summaries import FitSummaries
from bnglove.vi.choice import least_sampled_intercept_sd, step_rule, suited_likelihood
from bnglove.vi.gaussian import Gaussian, estimate_elbo
from bnglove.vi.placement import place_words, with_absent_words


class Placed(NamedTuple):
    """A Gaussian over the old words and then the new."""

    model: Model
    q: Gaussian
    elbo_and_error: tuple[float, float]
    converged: bool


def place_new_words(fit: FitSummaries, counts: Counts) -> Placed:
    """Fit the words of `counts` that `fit` lacks."""
    old, places = fit.model, fit._places_of(check_poisson_counts(counts))
    all_words = fit.words + [counts.words[n] for n in np.flatnonzero(places < 0)]
    all_places = np.r_[np.arange(len(fit.words)), np.full((places < 0).sum(), -1)]
    kernel = PairKernel(aligned(counts, all_words))
    model = model_on(kernel, layout_of(old), old.dtype, old.threads)

    # A known word that is in no pair was not observed: its zeros say nothing about the new words.
    observed = np.flatnonzero((kernel.margins > 0) | (all_places < 0))
    if (all_places[observed] < 0).all():
        raise ValueError("the counts hold none of the fit's words, so no word can be placed")
    if len(observed) < len(all_words):
        kernel = PairKernel(aligned(counts, [all_words[n] for n in observed]))
    seen = model_on(kernel, layout_of(old), old.dtype, old.threads)

    backend, rng = ThreadBackend(kernel, old.threads), np.random.default_rng(0)
    suited = suited_likelihood(seen.counts, seen.dims), fit.settings.get("likelihood")
    may_sample = old.hyperparameters.intercept_sd >= least_sampled_intercept_sd(kernel.margins)
    if may_sample and "sampled" in suited:
        rule = step_rule(backend, "sampled", "float32", rng, hyperparameters=old.hyperparameters)
    else:
        rule = step_rule(backend, "exact", "float64", rng, hyperparameters=old.hyperparameters)

    with serial_blas(), np.errstate(all="ignore"):
        solution, converged = place_words(rule, fit._posterior, all_places[observed])
        if solution.sampling_error is None:
            q = fit._posterior.with_words(solution.words, all_places[observed])
            elbo_and_error = estimate_elbo(seen, q, rng)
        else:
            elbo_and_error = solution.elbo(), solution.sampling_error
        words = with_absent_words(
            solution.words, fit._posterior, all_places, observed, kernel.margins
        )
        return Placed(
            model, fit._posterior.with_words(words, all_places), elbo_and_error, converged
        )
