"""The ELBO as a function of the words, in variables that suit L-BFGS.

The likelihood hardly changes when all vectors are rotated, or shifted with the intercepts
making up for it, so steps in the words' own variables crawl along those directions. Here they
have variables of their own:

    m = (m' + shift) R,    b = b' - m'·shift - |shift|² / 2,    R = Cayley(turn)

A word's total rate is also known far better than its direction, so b' follows m' so as to keep
that total: to first order for its partners, and exactly for its pair with itself.

The clusters' centres move with the words, and ω is at its best for every point. Each variable
is a displacement from the present state, divided by its posterior sd as far as that is known.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnglove.inference.clusters import Clusters
from bnglove.inference.deterministic.state import intercept_bound
from bnglove.inference.expected_rates import Expectation, Likelihood, Sloped, Words
from bnglove.model.layout import INTERCEPT_SD
from bnglove.support.arrays import Floats, Numbers
from bnglove.support.native import native

_LONGEST_STEP = 0.5
_LEAST_TURN_CURVATURE = 0.1  # a word; two dimensions of equal weight have none


class _Variables(NamedTuple):
    means: Floats  # m'
    log_odds: Floats  # log(s / (1 - 2 s)), which keeps s below 1/2
    intercepts: Floats  # b', before it follows m'
    log_intercept_variances: Floats
    shift: Floats  # (D,)
    turn: Floats  # (D, D); only the part above the diagonal moves

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])


class WordPoint(NamedTuple):
    """The objective at one point, with the expected likelihood there."""

    value: float
    gradient: Floats
    words: Words
    expected: Sloped | Expectation


class Prior(NamedTuple):
    """What the words' objective needs of the mixture."""

    weights: Floats  # ω
    clusters: Clusters
    shares: Floats  # (K, V)


class WordObjective:
    """The terms of the ELBO that the words change, near `words`, with the shares held.

    If `movable` marks some words, only their vectors and all intercepts move, and ω is held too.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        words: Words,
        expectation: Expectation,
        prior: Prior,
        movable: Numbers | None = None,
    ) -> None:
        self._holds_prior = movable is not None
        weights, clusters, shares = prior
        dims = len(weights)

        # Under its shares, a word's prior is one Gaussian in u: precision pull_i / ω_d.
        precisions = clusters.precisions
        self._weights = weights
        self._centres = clusters.centres * np.sqrt(weights)
        self._pulls = (precisions @ shares)[:, None]
        self._anchors = shares.T @ (precisions[:, None] * self._centres) / self._pulls

        # What Σ_ik r_ik E[(u_i - centre_k)(u_i - centre_k)'] / σ_k² holds besides the words' own
        # offsets and variances: the centres' scatter around the anchors, and their uncertainty.
        masses = precisions * shares.sum(axis=1)
        self._centre_scatter = (masses * self._centres.T) @ self._centres
        self._centre_scatter -= (self._pulls * self._anchors).T @ self._anchors
        self._centre_noise = masses @ clusters.centre_variances * weights

        # b' falls by partners·Δm' + own Δ|m'|² / 2.
        information = expectation.intercept_information()[:, None] + INTERCEPT_SD**-2
        rated_means = likelihood.times_counts(words.means) - expectation.residual_pulls
        self._partners = rated_means / information
        self._own = 4 * expectation.own_rates[:, None] / information

        origin = _Variables(
            words.means,
            np.log(words.variances / (1 - 2 * words.variances)),
            words.intercepts,
            np.log(words.intercept_variances),
            np.zeros(dims),
            np.zeros((dims, dims)),
        ).flat()
        scales = self._inverse_root_curvatures(words, expectation, movable).flat()
        self._chart = native.WordChart(
            origin,
            scales,
            self._partners,
            self._own[:, 0],
            self._anchors,
            self._pulls[:, 0],
            likelihood.kernel.simd,
            likelihood.threads,
        )
        self._rest = slice(2 * words.means.size, None)  # the variables that the chart leaves
        self._rest_origin, self._rest_scales = origin[self._rest], scales[self._rest]
        self.zero = np.zeros(len(origin))
        self.start = self.evaluate(self.zero, lambda _: expectation)._replace(words=words)

    def _inverse_root_curvatures(
        self, words: Words, expectation: Expectation, movable: Numbers | None
    ) -> _Variables:
        slopes = expectation.slopes
        totals = expectation.rate_totals + 2 * expectation.own_rates
        information = expectation.intercept_information()
        priors = self._pulls / self._weights
        drifts = self._partners + self._own * words.means
        vector_information = expectation.vector_information(words)
        left_over = vector_information - information[:, None] * drifts**2
        means = np.maximum(left_over, 0.02 * expectation.pair_information) + priors

        # Damping limits each word's step, or one that is far off would shorten everyone's.
        mean_slopes = slopes.means - slopes.intercepts[:, None] * drifts
        means += np.linalg.norm(mean_slopes, axis=1, keepdims=True) / _LONGEST_STEP
        intercepts = information + np.abs(slopes.intercepts) / _LONGEST_STEP

        # Turning dimension d toward e trades their variances in the likelihood and in the prior.
        crossed = words.variances.T @ vector_information
        crossed += priors.T @ np.square(words.means - self._anchors)
        turn = crossed + crossed.T - np.add.outer(crossed.diagonal(), crossed.diagonal())
        turn = np.abs(turn) + _LEAST_TURN_CURVATURE * len(words.means)
        shift = totals @ words.variances + len(self._centres) / self._weights
        shift += np.square(words.means / INTERCEPT_SD).sum(axis=0)

        # A log variance has curvature 1/2 at its optimum, but more where it moves a large rate.
        own_shifts = words.variances * (1 + 2 * np.square(words.means))
        log_odds = (
            np.abs(words.variances * (slopes.variances - priors / 2) + 0.5) / _LONGEST_STEP
            + expectation.own_rates[:, None] * own_shifts * own_shifts.sum(axis=1, keepdims=True)
            + 0.5
        )
        variances = words.intercept_variances
        moves = 1.0 if movable is None else movable[:, None]
        return _Variables(
            moves / np.sqrt(means),
            moves / np.sqrt(log_odds),
            1 / np.sqrt(intercepts + INTERCEPT_SD**-2),
            1 / np.sqrt(0.5 * np.maximum(1, intercepts * variances * (1 + variances / 2))),
            (movable is None) / np.sqrt(shift),
            (movable is None) * np.triu(1 / np.sqrt(turn), 1),
        )

    def evaluate(
        self,
        displacement: Floats,
        expect: Callable[[Words], Sloped | Expectation],
        tilt: Floats | None = None,
    ) -> WordPoint:
        """Evaluate at a scaled displacement from the start, and add tilt·displacement."""
        n_words, dims = self._anchors.shape
        tilt = self.zero if tilt is None else tilt
        rest = self._rest_origin + self._rest_scales * displacement[self._rest]
        intercepts, log_variances, shift, turn = _cut(rest, n_words, n_words, dims, (dims, dims))
        identity = np.eye(dims)
        resolvent = np.linalg.inv(identity - 0.5 * (turn - turn.T))
        rotation = 2 * resolvent - identity

        means, variances, falls, sums = self._chart.words(displacement, shift, rotation)
        scatter, pulled_variances, entropy = _cut(sums, (dims, dims), dims, 1)
        intercepts = intercepts - falls - 0.5 * shift @ shift
        words = Words(means, variances, intercepts, np.exp(log_variances))
        expected = expect(words)
        slopes = expected.slopes

        # The prior of the vectors. With Q_d their pulled squares, the best ω_d is Q_d / V.
        turned_scatter = (scatter + self._centre_scatter) @ rotation
        squares = (rotation * turned_scatter).sum(axis=0) + pulled_variances + self._centre_noise
        weights = self._weights if self._holds_prior else squares / n_words
        shifted_centres = self._centres + shift
        centres = shifted_centres @ rotation
        centre_slopes = -centres / self._weights
        value = (
            expected.value
            - 0.5 * (n_words * np.log(weights) + squares / weights).sum()
            + 0.5 * (centres * centre_slopes).sum()
            + 0.5 * entropy.item()
            + intercept_bound(intercepts, words.intercept_variances)
        )

        intercept_slopes = slopes.intercepts - intercepts / INTERCEPT_SD**2
        gradient, sums = self._chart.gradient(
            displacement,
            shift,
            rotation,
            variances,
            slopes.means,
            slopes.variances,
            -intercept_slopes,
            weights,
            (rotation / weights) @ rotation.T,
            tilt,
        )
        rotation_slopes, slope_totals, shift_slopes, (tilted, steepness) = _cut(
            sums, (dims, dims), dims, dims, 2
        )
        rotation_slopes += shifted_centres.T @ centre_slopes - turned_scatter / weights
        turn_slopes = resolvent.T @ rotation_slopes @ resolvent.T
        rest_slopes = [
            intercept_slopes,
            words.intercept_variances * (slopes.intercept_variances - 0.5 / INTERCEPT_SD**2) + 0.5,
            rotation @ (slope_totals + centre_slopes.sum(axis=0)) + shift_slopes,
            (turn_slopes - turn_slopes.T).ravel(),
        ]
        gradient[self._rest] = self._rest_scales * np.concatenate(rest_slopes) + tilt[self._rest]
        value += tilted + tilt[self._rest] @ displacement[self._rest]

        is_finite = math.isfinite(value + steepness + gradient[self._rest] @ gradient[self._rest])
        return WordPoint(float(value) if is_finite else -math.inf, gradient, words, expected)


def _cut(flat: Floats, *shapes: int | tuple[int, int]) -> list[Floats]:
    parts = []
    for shape in shapes:
        size = shape if isinstance(shape, int) else math.prod(shape)
        parts.append(flat[:size].reshape(shape))
        flat = flat[size:]
    return parts
