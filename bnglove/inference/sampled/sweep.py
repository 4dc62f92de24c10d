"""One sweep: an estimate of every word's sums over its partners, and a step for every word.

The variances' term in a log rate, a_i·c_j + c_i·a_j, would triple the width. Sweeps take each
word's s as a multiple z_i of the partners' mean s, which leaves two features:

    l_i = (m_i, A_i, z_i / 2, 1, h_i),    r_j = (m_j, z_j / 2, A_j, h_j, 1),    A = a·mean(s)
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnglove.inference.deterministic.state import intercept_bound
from bnglove.inference.expected_rates import TRUSTED_VARIANCE
from bnglove.inference.sampled.cloud import Cloud, by_chunks, dots, summed
from bnglove.inference.sampled.prior import SweepPrior, SweepTally
from bnglove.model.rows import Factors, RowEngine, RowSums, Tiling
from bnglove.model.summary import Summary
from bnglove.support.arrays import Floats, Numbers

_MOMENTUM = 0.7
_LONGEST_STEP = 1.0
_PACES = 1e-4, 30  # the least and the most
_SLUGGISH = 0.7  # of the slope is left after a step that was far too short
_NOISY_RISE = 0.1  # nats for each dimension, which sampling alone may explain
_LONGEST_OFFSET_STEP = 3.0
_OFFSET_RATE = 0.7  # partners move at the same time
_CLUMPING = 3.0  # the variance of a word's partners along their mean, over its square


@dataclass(frozen=True)
class Problem:
    """The counts, and how to work on them. `movable` marks the only vectors that may move."""

    summary: Summary
    engine: RowEngine
    dtype: str
    threads: int
    movable: Numbers | None = None

    @cached_property
    def margins(self) -> Floats:
        """Σ_{j≠i} X_ij + 2 X_ii."""
        return self.summary.totals + 2 * self.summary.diagonal

    @cached_property
    def chances(self) -> Floats:
        """Each word's chance of being the partner of another."""
        totals = self.summary.totals + 1 / self.n_words
        return (totals / totals.sum()).astype(self.dtype)

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.margins)


class Partner(NamedTuple):
    """The mean m² and s of a word that is drawn as a partner."""

    squares: Floats
    variances: Floats

    @classmethod
    def of(cls, problem: Problem, cloud: Cloud) -> "Partner":
        """Average over the words."""

        def work(at: slice) -> tuple[Floats, Floats]:
            chances = problem.chances[at]
            return chances @ np.square(cloud.means[at]), chances @ cloud.variances[at]

        parts = summed(work, problem.n_words, problem.threads)
        return cls(*(part.astype(problem.dtype) for part in parts))


class Swept(NamedTuple):
    """What a sweep saw before its step."""

    words_bound: float  # the ELBO less the prior's share
    tally: SweepTally
    worths: Floats  # roughly what the ELBO would lose without each dimension


def narrow_factors(problem: Problem, cloud: Cloud, partner: Partner) -> Factors:
    """Return l and r."""
    dims = cloud.means.shape[1]
    factors = Factors.zeros(problem.n_words, dims + 4, problem.dtype)
    weights = partner.squares + partner.variances  # so that z keeps the word's total rate

    def work(at: slice) -> None:
        means, variances, offsets = cloud.means[at], cloud.variances[at], cloud.offsets[at]
        halves = variances @ (weights / (2 * partner.variances @ weights))
        spreads = (np.square(means) + variances / 2) @ partner.variances
        ones = np.ones_like(offsets)
        factors.left[at, :dims] = factors.right[at, :dims] = means
        factors.left[at, dims : dims + 4] = np.column_stack([spreads, halves, ones, offsets])
        factors.right[at, dims : dims + 4] = np.column_stack([halves, spreads, offsets, ones])

    list(by_chunks(work, problem.n_words, problem.threads))
    return factors


def intercept_variances(margins: Floats) -> Floats:
    """Return t, which is 1 over the information about b."""
    return 1 / (margins + 1)


def offset_steps(problem: Problem, totals: Floats, own_rates: Floats, rate: float) -> Floats:
    """Move each word's total rate toward its count. All words make up a shared gap by halves."""
    found = totals + 2 * own_rates + 0.1
    gaps = np.log((problem.margins + 0.1) / found) / (1 + 2 * own_rates / found)
    gaps = np.clip(np.nan_to_num(gaps, nan=-np.inf), -_LONGEST_OFFSET_STEP, _LONGEST_OFFSET_STEP)
    shared = problem.chances @ gaps
    return rate * (gaps - shared) + shared / 2


def own_rates_of(problem: Problem, cloud: Cloud) -> Floats:
    """Return E[rate_ii]."""

    def work(at: slice) -> Floats:
        slack = 1 - 2 * cloud.variances[at]
        logs = (np.square(cloud.means[at]) / slack - 0.5 * np.log(slack)).sum(axis=1, dtype=float)
        return np.exp(logs + 2 * cloud.offsets[at] + intercept_variances(problem.margins[at]))

    return np.concatenate(list(by_chunks(work, problem.n_words, problem.threads)))


def expected_log_likelihood(
    problem: Problem, cloud: Cloud, pulled: Floats, totals: Floats, own_rates: Floats
) -> float:
    """Return E[log p(X | u, b)], given Σ_j X_ij m_j and Σ_j E[rate_ij] over j ≠ i."""

    def work(at: slice) -> tuple[Floats]:
        means = cloud.means[at].astype(np.float64)
        lengths = dots(means, means) + cloud.variances[at].sum(axis=1, dtype=float)
        products = dots(means, pulled[at, : means.shape[1]].astype(np.float64))
        return (0.5 * products.sum() + problem.summary.diagonal[at] @ lengths,)

    (linear,) = summed(work, problem.n_words, problem.threads)
    intercepts = cloud.offsets - intercept_variances(problem.margins) / 2
    rates = 0.5 * totals.sum(dtype=float) + own_rates.sum()
    return float(linear + problem.margins @ intercepts - rates - problem.summary.log_factorials)


def sweep(problem: Problem, cloud: Cloud, prior: SweepPrior, tiling: Tiling, rate: float) -> Swept:
    """Move `cloud` by `rate` times an approximate Newton step, with momentum."""
    partner = Partner.of(problem, cloud)
    factors = narrow_factors(problem, cloud, partner)
    sums = problem.engine.sums(factors, tiling)
    totals, own_rates = sums.rated[:, factors.width - 1], own_rates_of(problem, cloud)
    likelihood = expected_log_likelihood(problem, cloud, sums.pulled, totals, own_rates)
    variances = intercept_variances(problem.margins)
    intercepts = intercept_bound(cloud.offsets - variances / 2, variances)

    *tally, entropy, gains = summed(
        lambda at: _step(problem, cloud, prior, partner, sums, own_rates, rate, at),
        problem.n_words,
        problem.threads,
    )
    cloud.offsets[:] += offset_steps(problem, totals, own_rates, _OFFSET_RATE)

    # To second order, a dimension adds Σ_{i<j} rate (m_i m_j)² / 2, less its variances' term.
    means, noise = (part.astype(np.float64) for part in partner)
    worths = gains + problem.summary.totals.sum() / 4 * (means**2 - 2 * means * noise - noise**2)
    return Swept(likelihood + intercepts + float(entropy), SweepTally(*tally), worths)


def _adapted(paces: Floats, rises: Floats, rises_left: Floats, dims: int) -> Floats:
    """Correct each word's pace by the slope along its last step, before and after it.

    The curvature that a step assumes is far off for a word whose counts lie with a few partners.
    """
    is_wild = -rises_left > rises + _NOISY_RISE * dims
    cases = [is_wild, rises_left > _SLUGGISH * rises, paces < 1, rises_left <= 0]
    return np.clip(paces * np.select(cases, [0.5, 1.3, 1.1, 0.7], 1), *_PACES)


def _step(
    problem: Problem,
    cloud: Cloud,
    prior: SweepPrior,
    partner: Partner,
    sums: RowSums,
    own_rates: Floats,
    rate: float,
    at: slice,
) -> tuple[Floats, ...]:
    """Step a chunk. Return its tally, its entropy, and each dimension's first-order worth."""
    means, variances, offsets, velocities, paces, rises = (part[at] for part in cloud)
    dims = means.shape[1]
    others, own_counts, own = (
        values[at, None].astype(means.dtype)
        for values in (problem.summary.totals, problem.summary.diagonal, own_rates)
    )
    margins = others + 2 * own_counts
    squares = np.square(means) + variances
    shares = prior.shares(means, squares)
    anchors, precisions = prior.pulls(shares)
    tally = SweepTally.of(shares, means, squares)

    # With h at its best, the rates are the margin shared out, and `centres` is the mean partner.
    rated = sums.rated[at]
    scales = 1 / (rated[:, dims + 3, None] + 2 * own + 1e-20)
    centres = (rated[:, :dims] + 2 * own * means) * scales
    residuals = sums.pulled[at, :dims] + 2 * own_counts * means - margins * centres
    shrinkage = (2 * margins * scales * rated[:, dims, None]) * partner.variances
    pulls = precisions * (means - anchors)
    slopes = residuals - shrinkage * means - pulls

    ratios = precisions * variances
    log_variances = np.log(variances)
    entropy = 0.5 * (log_variances.sum(dtype=float) + means.size * math.log(2 * math.pi * math.e))
    gains = 0.5 * (means * residuals - pulls * (means - anchors) - ratios + 1 + np.log(ratios))

    # The curvature is a diagonal plus a multiple of centres centres', inverted by Sherman-Morrison.
    own_shares = 2 * own * scales
    diagonal = others * (partner.squares + own_shares) + precisions + shrinkage
    clumping = _CLUMPING * others[:, 0]
    plain, along = slopes / diagonal, centres / diagonal
    overlap = clumping * dots(centres, plain) / (1 + clumping * dots(centres, along))
    rises_left = dots(slopes, velocities)
    paces[:] = _adapted(paces, rises, rises_left, dims)
    steps = (rate * paces)[:, None] * (plain - overlap[:, None] * along)
    keeps_going = rises_left > 0  # a word that overshot starts from rest
    steps += velocities * (_MOMENTUM * keeps_going).astype(means.dtype)[:, None]
    steps /= np.maximum(1, np.sqrt(dots(steps, steps)) / _LONGEST_STEP)[:, None]
    rises[:] = dots(slopes, steps)

    information = others * (partner.squares + partner.variances)
    information += _CLUMPING * margins * np.square(centres)
    fitted = np.minimum(1 / (information + precisions), TRUSTED_VARIANCE)
    spreads = np.square(steps) + fitted - variances
    drifts = dots(centres, steps) + 0.5 * dots(
        spreads, (1 - own_shares) * partner.squares + own_shares
    )

    overflowed = ~np.isfinite(drifts)
    steps[overflowed], drifts[overflowed] = -0.5 * means[overflowed], 0
    fitted[overflowed] = variances[overflowed]
    moving = slice(None) if problem.movable is None else problem.movable[at]
    velocities[moving], variances[moving] = steps[moving], fitted[moving]
    means[moving] += steps[moving]
    offsets[moving] -= drifts[moving]  # which keeps the word's total rate
    return (*tally, np.asarray(entropy), gains.sum(axis=0))
