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

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.native import native
from bnglove.model.hyperparameters import VAGUE
from bnglove.vi.likelihood.exact import ExactLikelihood, Expectation, ValueAndGradient
from bnglove.vi.state import State, intercept_bound
from bnglove.vi.words import WordParameters

_LONGEST_STEP = 0.5  # of any one word's variable, in the first step
_LEAST_TURN_CURVATURE = 0.1  # for each word; two dimensions of equal weight have none
_LEAST_INFORMATION_LEFT = 0.02  # about a vector, once its intercept has taken what it can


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
    words: WordParameters
    expected: ValueAndGradient | Expectation


class WordObjective:
    """The terms of the ELBO that the words change, near `state`, with the responsibilities held.

    If `movable` marks some words, only their vectors and all intercepts move, and ω is held too.
    """

    def __init__(
        self, likelihood: ExactLikelihood, state: State[Expectation], movable: Numbers | None = None
    ) -> None:
        words, expectation, dims = state.words, state.memory, state.dims
        self._prior, hyperparameters = state.prior, state.prior.hyperparameters
        self._intercept_sd = hyperparameters.intercept_sd
        # The sum of the best ω is free only if σ is free to make up for it.
        self._holds_weights = movable is not None or hyperparameters.group_sigma != VAGUE
        self._weights, self._priors = state.prior.weights, state.prior.moments_of_words()
        self._centre_variances = self._weights * hyperparameters.centre_sd**2  # of their prior
        self._centre_terms = state.prior.centre_terms(self._priors)

        # b' corrections by partners·Δm' + diagonal Δ|m'|² / 2.
        information = expectation.intercept_information()[:, None] + self._intercept_sd**-2
        by_counts = likelihood.backend.times_counts(words.means, likelihood.dtype)
        self._partners = (by_counts - expectation.residual_sums) / information
        self._diagonal = 4 * expectation.diagonal_rates[:, None] / information

        origin = _Variables(
            words.means,
            np.log(words.variances / (1 - 2 * words.variances)),
            words.intercepts,
            np.log(words.intercept_variances),
            np.zeros(dims),
            np.zeros((dims, dims)),
        ).flat()
        scales = self._preconditioner(words, expectation, movable).flat()
        self._reparameterisation = native.Reparameterisation(
            origin,
            scales,
            self._partners,
            self._diagonal[:, 0],
            self._priors.means,
            self._priors.precisions[:, 0],
            likelihood.kernel.simd,
            likelihood.threads,
        )
        self._rest = slice(2 * words.means.size, None)  # the variables that it leaves to us
        self._rest_origin, self._rest_scales = origin[self._rest], scales[self._rest]
        self.zero = np.zeros(len(origin))
        self.start = self.evaluate(self.zero, lambda _: expectation)._replace(words=words)

    def _preconditioner(
        self, words: WordParameters, expectation: Expectation, movable: Numbers | None
    ) -> _Variables:
        """Return 1 over the root of each variable's curvature, or 0 for one that is held."""
        gradients = expectation.gradient
        totals = expectation.rate_totals + 2 * expectation.diagonal_rates
        information = expectation.intercept_information()
        priors = self._priors.precisions / self._weights
        mean_partners = self._partners + self._diagonal * words.means
        vector_information = expectation.vector_information(words)
        left_over = vector_information - information[:, None] * mean_partners**2
        least = _LEAST_INFORMATION_LEFT * expectation.pair_information
        means = np.maximum(left_over, least) + priors

        # Damping limits each word's step, or one that is far off would shorten everyone's.
        mean_gradients = gradients.means - gradients.intercepts[:, None] * mean_partners
        means += np.linalg.norm(mean_gradients, axis=1, keepdims=True) / _LONGEST_STEP
        intercepts = information + np.abs(gradients.intercepts) / _LONGEST_STEP

        # Turning dimension d toward e trades their variances in the likelihood and in the prior.
        crossed = words.variances.T @ vector_information
        crossed += priors.T @ np.square(words.means - self._priors.means)
        turn = crossed + crossed.T - np.add.outer(crossed.diagonal(), crossed.diagonal())
        turn = np.abs(turn) + _LEAST_TURN_CURVATURE * len(words.means)
        shift = totals @ words.variances + len(self._centre_terms.centres) / self._centre_variances
        shift += np.square(words.means / self._intercept_sd).sum(axis=0)

        # A log variance has curvature 1/2 at its optimum, but more where it moves a large rate.
        diagonal_shifts = words.variances * (1 + 2 * np.square(words.means))
        log_odds = (
            np.abs(words.variances * (gradients.variances - priors / 2) + 0.5) / _LONGEST_STEP
            + expectation.diagonal_rates[:, None]
            * diagonal_shifts
            * diagonal_shifts.sum(axis=1, keepdims=True)
            + 0.5
        )
        variances = words.intercept_variances
        moves = 1.0 if movable is None else movable[:, None]
        return _Variables(
            moves / np.sqrt(means),
            moves / np.sqrt(log_odds),
            1 / np.sqrt(intercepts + self._intercept_sd**-2),
            1 / np.sqrt(0.5 * np.maximum(1, intercepts * variances * (1 + variances / 2))),
            (movable is None) / np.sqrt(shift),
            (movable is None) * np.triu(1 / np.sqrt(turn), 1),
        )

    def evaluate(
        self,
        displacement: Floats,
        expect: Callable[[WordParameters], ValueAndGradient | Expectation],
        tilt: Floats | None = None,
    ) -> WordPoint:
        """Evaluate at a scaled displacement from the start, and add tilt·displacement."""
        n_words, dims = self._partners.shape
        tilt = self.zero if tilt is None else tilt
        rest = self._rest_origin + self._rest_scales * displacement[self._rest]
        intercepts, log_variances, shift, turn = _cut(rest, n_words, n_words, dims, (dims, dims))
        identity = np.eye(dims)
        resolvent = np.linalg.inv(identity - 0.5 * (turn - turn.T))
        rotation = 2 * resolvent - identity

        means, variances, corrections, sums = self._reparameterisation.words(
            displacement, shift, rotation
        )
        scatter, weighted_variances, entropy = _cut(sums, (dims, dims), dims, 1)
        intercepts = intercepts - corrections - 0.5 * shift @ shift
        words = WordParameters(means, variances, intercepts, np.exp(log_variances))
        expected = expect(words)
        gradients = expected.gradient

        # The vectors' prior. With Q_d their squares times the precisions, the best ω_d is Q_d / V.
        centres, centre_scatter, centre_variances = self._centre_terms
        turned_scatter = (scatter + centre_scatter) @ rotation
        squares = (rotation * turned_scatter).sum(axis=0) + weighted_variances + centre_variances
        weights = self._weights if self._holds_weights else squares / n_words
        shifted_centres = centres + shift
        centres = shifted_centres @ rotation
        centre_gradients = -centres / self._centre_variances
        value = (
            expected.value
            - 0.5 * (n_words * np.log(weights) + squares / weights).sum()
            + 0.5 * (centres * centre_gradients).sum()
            + 0.5 * entropy.item()
            + intercept_bound(words, self._prior)
        )

        intercept_gradients = gradients.intercepts - intercepts / self._intercept_sd**2
        gradient, sums = self._reparameterisation.gradient(
            displacement,
            shift,
            rotation,
            variances,
            gradients.means,
            gradients.variances,
            -intercept_gradients,
            weights,
            (rotation / weights) @ rotation.T,
            tilt,
        )
        rotation_gradients, gradient_totals, shift_gradients, (tilted, steepness) = _cut(
            sums, (dims, dims), dims, dims, 2
        )
        rotation_gradients += shifted_centres.T @ centre_gradients - turned_scatter / weights
        turn_gradients = resolvent.T @ rotation_gradients @ resolvent.T
        rest_gradients = [
            intercept_gradients,
            words.intercept_variances
            * (gradients.intercept_variances - 0.5 / self._intercept_sd**2)
            + 0.5,
            rotation @ (gradient_totals + centre_gradients.sum(axis=0)) + shift_gradients,
            (turn_gradients - turn_gradients.T).ravel(),
        ]
        gradient[self._rest] = self._rest_scales * np.concatenate(rest_gradients) + tilt[self._rest]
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
