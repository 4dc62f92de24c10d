"""The step rule for the exact likelihood: L-BFGS on the words, in variables that suit it.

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
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.native import native
from bnglove.model.hyperparameters import VAGUE
from bnglove.vi.init import guessed_words, shortened
from bnglove.vi.likelihood.exact import ExactLikelihood, Expectation, Surrogate, ValueAndGradient
from bnglove.vi.rule import STEPS_A_ROUND, Move, Progress, Schedule, StepRule
from bnglove.vi.spectral import top_eigenpairs
from bnglove.vi.state import Solution, State, intercept_bound
from bnglove.vi.words import WordParameters, WordPrior

_LONGEST_STEP = 0.5  # of any one word's variable, in the first step
_LEAST_TURN_CURVATURE = 0.1  # for each word; two dimensions of equal weight have none
_LEAST_INFORMATION_LEFT = 0.02  # about a vector, once its intercept has taken what it can


_SUFFICIENT_RISE, _STILL_STEEP = 1e-4, 0.9  # the usual constants of the two Wolfe conditions
_EXTENSION = 3  # of a step that ends still steep
_BACKTRACKING = 0.1, 0.5  # the least and the most that is left of a step that was too long
_MOST_TRIES = 20

_PRIOR_UPDATES = 3  # after a round; together they cost about one step
_NEGLIGIBLE = 0.25  # of the tolerance, for a whole round at the pace of the last steps
_FEWEST_DIMS_FOR_A_SURROGATE = 6  # below it, `exp` costs as much as the products
_TRUSTED_FRACTION = 0.5  # of the rise that the surrogate predicts
_STEEP = 100  # times the tolerance: a squared gradient that no optimum has

_SIGNAL_TO_NOISE_TO_DOUBLE = 10  # below it, a large batch of new dimensions finds fewer weak ones
_FEWEST_NEW_DIMS = 8  # a proposal costs much the same with fewer
_BALANCING_PASSES = 2  # over the intercepts of guessed words, before the first step

# For new dimensions:
_PROBE = 1e-4  # the size of a column that leaves the rates as they are
_RARE_TOTAL = 10  # added to each n_i, so that rare words do not dominate
# An eigenvalue just past the noise takes many more Krylov blocks to tell from it.
_NEAR_THE_EDGE, _BLOCKS_NEAR_THE_EDGE = 1.4, 14
_TRIAL_VARIANCE = 1e-6  # so that only the new means change the likelihood
_SHRINKINGS, _SHRINKAGE = 4, 0.6  # of the new columns, until the likelihood rises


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


class Evaluated(Protocol):
    """A function's value and gradient at a point, and whatever else its caller wants back."""

    @property
    def value(self) -> float:
        """Minus infinity or NaN where the function overflows."""

    @property
    def gradient(self) -> Floats:
        """In the scaled variables."""


Point = TypeVar("Point", bound=Evaluated)


class Ascent(Generic[Point]):
    """Climbs from the origin, where `function` has already been evaluated as `start`.

    Variables should be scaled so that each one's curvature is near 1.
    """

    def __init__(self, function: Callable[[Floats], Point], start: Point, threads: int) -> None:
        self.point = start
        self._function = function
        self._history = native.LbfgsHistory(len(start.gradient), threads)

    @property
    def position(self) -> Floats:
        """Where `point` was evaluated."""
        return self._history.position()

    def climb(self, most_steps: int, negligible: float) -> int:
        """Step until two rises in a row are below `negligible`, and return the steps taken."""
        last_rise = math.inf
        for n_steps in range(1, most_steps + 1):
            rise = self._step()
            if max(rise, last_rise) < negligible:
                return n_steps
            last_rise = rise
        return most_steps

    def _step(self) -> float:
        """Take one step and return the rise, which is 0 if no step could be found."""
        before = self.point
        self._history.choose_direction(before.gradient)
        found = self._search_line()
        if found is None:
            self._history.clear()
            return 0.0

        length, self.point = found
        self._history.advance(length, before.gradient, self.point.gradient)
        return self.point.value - before.value

    def _search_line(self) -> tuple[float, Point] | None:
        """Find a length at which the function has risen enough and, if it can, flattened."""
        slope = self._history.slope(self.point.gradient)
        if not 0 < slope < math.inf:
            return None

        best: tuple[float, Point] | None = None
        length = 1.0
        for _ in range(_MOST_TRIES):
            trial = self._function(self._history.trial_point(length))
            rise = trial.value - self.point.value
            if best is not None and not trial.value > best[1].value:
                break
            if rise >= _SUFFICIENT_RISE * length * slope:
                best = length, trial
                if length < 1 or self._history.slope(trial.gradient) < _STILL_STEEP * slope:
                    break
                length *= _EXTENSION
            else:
                # Go to the top of the parabola through what is known, within limits.
                top = 0.5 * slope * length / (slope * length - rise) if math.isfinite(rise) else 0
                length *= min(max(top, _BACKTRACKING[0]), _BACKTRACKING[1])
        return best


class LbfgsRule(StepRule[Expectation]):
    """A state's memory is the likelihood at its words."""

    likelihood: ExactLikelihood

    # A step costs V² D, so the search starts small and grows.
    schedule = Schedule(
        is_exact=True,
        first_dims=24,
        first_clusters=24,
        krylov_size=(5, 4),  # rough eigenvectors do, since L-BFGS soon corrects them
        start_scale=1.0,
        longest_start=2.0,
        rough_tol_factor=15,
        fine_tol_factor=1,
        cluster_revisions=None,
        words_for_clustering=None,
    )

    def prepare(self, words: WordParameters) -> WordParameters:
        """Bring each word's total rate near its margin."""
        words = words.astype("float64")
        for _ in range(_BALANCING_PASSES):
            found = self.likelihood.expect(words)
            steps = self.likelihood.intercept_steps(found.rate_totals, found.diagonal_rates, 1)
            words = words._replace(intercepts=words.intercepts + steps)
        return words

    def state_at(self, move: Move, before: State[Expectation] | None = None) -> State[Expectation]:
        """Evaluate the likelihood, unless only the prior has changed."""
        if before is not None and before.words is move.words:
            return _state(move.words, move.prior, before.memory)
        return _state(move.words, move.prior, self.likelihood.expect(move.words))

    def round(self, state: State[Expectation], most_steps: int) -> Iterator[Progress]:
        """Step the words with the prior's responsibilities held, and then refit the prior."""
        end, n_steps = self._ascend(state, most_steps)
        prior = state.prior.follow(end.words)
        for _ in range(_PRIOR_UPDATES):
            prior = prior.refit(end.words)
        yield Progress(_state(end.words, prior, cast(Expectation, end.expected)), n_steps, True)

    def is_plateau(
        self, before: State[Expectation], after: State[Expectation], tol_factor: float
    ) -> bool:
        """Compare the two ELBOs. If they overflow, there is no going on either."""
        return not after.elbo - before.elbo >= tol_factor * self.tolerance(after)

    def unused_dimensions(self, state: State[Expectation], is_plateau: bool) -> Ints:
        """Return those that are not live, after any round."""
        return np.argsort(state.signal_to_noise)[: (state.signal_to_noise <= 1).sum()]

    def larger_state(self, state: State[Expectation], max_dims: int) -> State[Expectation] | None:
        """Add up to half as many dimensions again, or as many if all are strong."""
        are_strong = state.signal_to_noise.min() > _SIGNAL_TO_NOISE_TO_DOUBLE
        most = max(state.dims if are_strong else state.dims // 2, _FEWEST_NEW_DIMS)
        most = min(most, max_dims - state.dims)
        words = _with_residual_dimensions(self, state, most) if most > 0 else None
        if words is None:
            return None
        words = self.prepare(words)
        return self.state_at(Move(words, state.prior.follow(words)))

    def has_stalled(self, state: State[Expectation]) -> bool:
        """Return whether the gradient is steep, though the line search can find no rise."""
        gradient = WordObjective(self.likelihood, state, self.movable).start.gradient
        return not gradient @ gradient < _STEEP * self.tolerance(state)

    def solution(self, state: State[Expectation], is_hurried: bool = False) -> Solution:
        """Return the state as it is."""
        return Solution(state.words, state.prior, state.memory)

    def _ascend(self, state: State[Expectation], most_steps: int) -> tuple[WordPoint, int]:
        """As in a trust-region method, step on the surrogate for as long as it predicts well."""
        likelihood = self.likelihood
        objective = WordObjective(likelihood, state, self.movable)
        start, negligible = objective.start, _NEGLIGIBLE * self.tolerance(state) / STEPS_A_ROUND

        def exact(displacement: Floats) -> WordPoint:
            return objective.evaluate(displacement, likelihood.expect)

        if state.dims >= _FEWEST_DIMS_FOR_A_SURROGATE:
            # A linear term gives it the true gradient, so it stays put only at a true optimum.
            surrogate = Surrogate(likelihood, state.words, state.memory)
            origin = objective.evaluate(objective.zero, surrogate)
            tilt = start.gradient - origin.gradient
            ascent = Ascent(
                lambda displacement: objective.evaluate(displacement, surrogate, tilt),
                origin._replace(gradient=start.gradient),
                likelihood.threads,
            )
            n_steps = ascent.climb(most_steps, negligible)
            position, predicted = ascent.position, ascent.point.value - origin.value
            del ascent, origin, tilt  # they hold a dozen arrays like the words'
            if (end := exact(position)).value - start.value > _TRUSTED_FRACTION * predicted > 0:
                return end, n_steps

        ascent = Ascent(exact, start, likelihood.threads)
        n_steps = ascent.climb(most_steps, negligible)
        return ascent.point, n_steps


def _state(words: WordParameters, prior: WordPrior, expectation: Expectation) -> State[Expectation]:
    return State(words, prior, Solution(words, prior, expectation).elbo(), expectation)


def _with_residual_dimensions(
    rule: LbfgsRule, state: State[Expectation], most: int
) -> WordParameters | None:
    """Return the words with up to `most` more dimensions, or None if the residuals show none.

    A small new column z of means raises the likelihood by z'Rz / 2, where R is X - rates with its
    diagonal doubled. With n_i a word's total and T their sum, noise gives R_ij / √(n_i n_j)
    eigenvalues up to 2 √(V / T). The new dimensions lie along the eigenvectors past that.
    """
    likelihood, old = rule.likelihood, state.words
    columns = _residual_columns(rule, state, most)
    if columns.size == 0:
        return None

    columns = shortened(columns, rule.schedule.longest_start)
    variances = np.hstack([old.variances, np.full_like(columns, _TRIAL_VARIANCE)])
    for _ in range(_SHRINKINGS):
        words = old._replace(means=np.hstack([old.means, columns]), variances=variances)
        if likelihood.expect(words).value > state.memory.value:
            break
        columns = _SHRINKAGE * columns
    guessed = guessed_words(likelihood, words.means[:, old.dims :]).variances
    return words._replace(variances=np.hstack([old.variances, guessed]))


def _residual_columns(rule: LbfgsRule, state: State[Expectation], most: int) -> Floats:
    likelihood = rule.likelihood
    diagonal_rates, n_words = state.memory.diagonal_rates, likelihood.n_words
    offsets, means, left, right = state.words.pair_factors()
    totals = likelihood.kernel.totals + _RARE_TOTAL
    diagonal = 2 * (likelihood.kernel.diagonal - diagonal_rates)[:, None]
    scales = 1 / np.sqrt(totals[:, None] + np.abs(diagonal))

    def multiply(block: Floats) -> Floats:
        probes = _PROBE * scales * block
        sums = likelihood.pair_sums(offsets, np.hstack([means, probes]), left, right)
        return scales * (sums.shared_gradient[:, state.dims :] + diagonal * probes) / _PROBE

    ones, nothing = np.ones(n_words), np.empty((n_words, 0))
    edge, (n_blocks, n_spare) = 2 * np.sqrt(n_words / totals.sum()), rule.schedule.krylov_size
    for size in ((n_blocks, n_spare), (_BLOCKS_NEAR_THE_EDGE, n_spare)):
        values, vectors = top_eigenpairs(
            multiply, ones, nothing, most, size, rule.rng, likelihood.threads
        )
        if values[0] > _NEAR_THE_EDGE * edge:
            break
    stands_out = values > edge
    columns = scales * vectors[:, stands_out]

    # Times c, a column gains c² θ / 2 - c⁴ I / 2, with I = Σ_{i≤j} rate_ij z_i² z_j².
    squares = np.square(columns)
    extra = np.hstack([left, np.zeros_like(squares)]), np.hstack([right, squares])
    by_rates = likelihood.pair_sums(offsets, means, *extra).extra_products[:, left.shape[1] :]
    information = 0.5 * (squares * by_rates).sum(axis=0) + diagonal_rates @ squares**2
    return columns * np.sqrt(values[stands_out] / (2 * information))
