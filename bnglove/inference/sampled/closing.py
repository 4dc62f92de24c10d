"""The last passes, with the variances' term in full: they fit s, and estimate the ELBO."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnglove.inference.deterministic.mixture import Mixture
from bnglove.inference.deterministic.state import Solution
from bnglove.inference.expected_rates import TRUSTED_VARIANCE, Words
from bnglove.inference.sampled.cloud import Cloud, by_chunks, dots
from bnglove.inference.sampled.prior import SweepPrior
from bnglove.inference.sampled.sweep import (
    Partner,
    Problem,
    expected_log_likelihood,
    intercept_variances,
    narrow_factors,
    offset_steps,
    own_rates_of,
)
from bnglove.model.rows import Factors, Tiling
from bnglove.support.arrays import Floats

_SHARES_OF_A_STEP = (1, 0.3, 0.1)
_ERRORS_OF_SLACK = 4


class Estimate(NamedTuple):
    """The fields of an `Expectation` that a finished fit needs."""

    value: float
    rate_totals: Floats
    own_rates: Floats
    pair_information: Floats


def estimate(problem: Problem, cloud: Cloud, tiling: Tiling) -> Estimate:
    """Estimate the expected log likelihood, without bias."""
    dims = cloud.means.shape[1]
    factors = Factors.zeros(problem.n_words, 3 * dims + 2, problem.dtype)

    def fill(at: slice) -> None:
        means, halves, offsets = cloud.means[at], cloud.variances[at] / 2, cloud.offsets[at, None]
        spreads, ones = np.square(means) + halves, np.ones_like(offsets)
        factors.left[at, : factors.width] = np.hstack([means, spreads, halves, ones, offsets])
        factors.right[at, : factors.width] = np.hstack([means, halves, spreads, offsets, ones])

    list(by_chunks(fill, problem.n_words, problem.threads))
    rated, pulled = problem.engine.sums(factors, tiling)
    totals, own_rates = rated[:, factors.width - 1].copy(), own_rates_of(problem, cloud)
    value = expected_log_likelihood(problem, cloud, pulled, totals, own_rates)
    information = rated[:, dims : 2 * dims] + rated[:, 2 * dims : 3 * dims]
    return Estimate(value, totals, own_rates, information)


def with_fitted_variances(
    problem: Problem, cloud: Cloud, prior: SweepPrior, draw: Callable[[], Tiling], error: float
) -> tuple[Cloud, Estimate]:
    """Step s, by less if the ELBO falls: all partners step at once, which can overshoot."""

    def bound(words: Cloud, found: Estimate) -> float:
        entropy = 0.5 * np.log(words.variances).sum(dtype=np.float64)
        tally = prior.tally(words, problem.threads)
        return float(found.value + entropy + SweepPrior.fit(tally, prior.weights)[1])

    before = estimate(problem, cloud, draw())
    least = bound(cloud, before) - _ERRORS_OF_SLACK * error
    for share in _SHARES_OF_A_STEP:
        moved = cloud._replace(variances=cloud.variances.copy(), offsets=cloud.offsets.copy())
        _step_variances(problem, moved, prior, before, share)
        if bound(moved, after := estimate(problem, moved, draw())) >= least:
            return moved, after
    return cloud, before


def _step_variances(
    problem: Problem, cloud: Cloud, prior: SweepPrior, found: Estimate, share: float
) -> None:
    """Move s toward what each word's own Fisher information says, and h to match."""
    scales = problem.margins / (found.rate_totals + 2 * found.own_rates + 1e-20)

    def work(at: slice) -> None:
        means, variances = cloud.means[at], cloud.variances[at]
        squares = np.square(means) + variances
        precisions = prior.pulls(prior.shares(means, squares))[1]
        pairs = np.maximum(found.pair_information[at], 0)
        information = scales[at, None] * (pairs + 4 * found.own_rates[at, None] * squares)
        changes = np.minimum(1 / (information + precisions), TRUSTED_VARIANCE) - variances
        changes *= share if problem.movable is None else share * problem.movable[at, None]
        variances += changes
        cloud.offsets[at] -= 0.5 * dots(changes, information) / (problem.margins[at] + 1e-20)

    list(by_chunks(work, problem.n_words, problem.threads))
    cloud.offsets[:] += offset_steps(problem, found.rate_totals, found.own_rates, 0.9 * share)


def standard_error(problem: Problem, cloud: Cloud, draw: Callable[[], Tiling]) -> float:
    """Return the standard error of an estimate, from how two differ in each independent tile."""
    factors = narrow_factors(problem, cloud, Partner.of(problem, cloud))
    totals = []
    for tiling in (draw(), draw()):
        rated = problem.engine.sums(factors, tiling).rated[tiling.rows, factors.width - 1]
        totals.append(np.add.reduceat(rated.astype(np.float64), np.sort(tiling.spans[:, 0])) / 2)
    return math.sqrt(np.square(totals[0] - totals[1]).sum() / 2)


def guess(problem: Problem, cloud: Cloud) -> Estimate:
    """Stand in for `estimate` when there is no time for a pass."""
    margins = problem.margins.astype(problem.dtype)
    information = np.outer(margins, sum(Partner.of(problem, cloud)))
    return Estimate(math.nan, margins, np.zeros_like(margins), information)


def as_words(problem: Problem, cloud: Cloud) -> Words:
    """Return the words in float64."""
    variances = intercept_variances(problem.margins)
    vectors = cloud.means.astype(np.float64), cloud.variances.astype(np.float64)
    return Words(*vectors, cloud.offsets - variances / 2, variances)


def solution(problem: Problem, cloud: Cloud, prior: SweepPrior, found: Estimate) -> Solution:
    """Fit the prior once more, keeping every word's shares."""
    words = as_words(problem, cloud)

    def work(at: slice) -> Floats:
        return prior.shares(words.means[at], np.square(words.means[at]) + words.variances[at])

    shares = np.hstack(list(by_chunks(work, problem.n_words, problem.threads)))
    mixture = Mixture.fit(words, prior.weights, shares, problem.threads)
    return Solution(words, found, mixture)
