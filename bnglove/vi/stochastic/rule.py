"""Rounds of sweeps, with a learning rate that backs off when the ELBO falls."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import DivergenceError
from bnglove._utils.memory import release_free_memory
from bnglove._utils.messages import keyword
from bnglove.backends.rows import Tiling
from bnglove.counting.access import sizes_of
from bnglove.io.archive import Record
from bnglove.vi.init import (
    frequent_words,
    spectral_means,
    state_from,
    with_rare_words,
    with_spare_dimensions,
)
from bnglove.vi.likelihood.columns import draw_tilings
from bnglove.vi.likelihood.sampled import SampledLikelihood
from bnglove.vi.moves import onto_principal_axes
from bnglove.vi.rule import DEFAULT_TOL, Move, Progress, Schedule, StepRule
from bnglove.vi.state import Solution, State
from bnglove.vi.stochastic.sweep import TINY, Measured, Momentum, sweep
from bnglove.vi.stochastic.variances import with_fitted_variances
from bnglove.vi.words import WordParameters


class Pace(NamedTuple):
    """The factor on the learning rate in each sweep of a round, and the draws for each count."""

    factors: tuple[float, ...]
    draws_a_count: float


class Paces(NamedTuple):
    """Those of the usual rounds and of the last, whose shrinking steps average out the noise."""

    usual: Pace
    last: Pace
    final_draws_a_count: tuple[float, float]  # for the variances, and for the ELBO
    sweep_tolerance: float | None = None  # if a round's last sweep is judged, in a round's units


# A brisk search stops once more sweeps no longer improve the vectors' scores. That comes early if
# it starts from a fit of the frequent words, or if weights make the last nats of the ELBO noise.
_THOROUGH = Paces(Pace((1, 1, 1, 1), 3), Pace((0.6, 0.4, 0.25, 0.1), 8), (8, 8))
_BRISK = Paces(Pace((1, 1, 1), 2), Pace((0.6, 0.3), 3), (0.25, 1), 2)
_HURRIED = _BRISK._replace(usual=Pace((1, 1), 2), sweep_tolerance=4)
_MOST_THOROUGH_CELLS = 250_000  # with weights; up to here a sweep takes milliseconds
_MOST_BRISK_CELLS = 2_000_000  # from the frequent words; past it, sweeps are most of a fit's time
_COARSE_PACE, _COARSE_ROUNDS = Pace((1, 1, 1), 1), 2  # of the fit of the frequent words

_FULL_RATE, _LEAST_RATE = 0.45, 1e-3  # all words step at once, so a whole step overshoots
_SETBACK = 0.25  # nats for each word parameter: a fall of the ELBO that sampling does not explain
_AFTER_A_SETBACK, _AFTER_A_RISE = 0.5, 1.2  # factors on the learning rate
_SWEEPS_FROM_REST = 2  # the first steps are long, and momentum would overshoot

# The noise of many unused dimensions hides weak ones that are real, so a start should be only a
# little too large. Text supports about a third of the cube root of its number of non-zero cells.
_DIMS_A_CUBE_ROOT = 0.42
_GROWTH = 1.5  # of the dimensions, if a start proves too small
_NEARLY_ALL = 0.9  # of a start's dimensions: if so many are kept, it may have been too small
_WORTH_A_TRIAL = 4.0  # in a brisk search, the signal to noise of the weakest of those

# Every rare word pays for a dimension in the ELBO, though only the frequent ones can show it. One
# that is this strong among the best-known words predicts new text, and is kept whatever it costs.
_SIGNAL_TO_NOISE_TO_KEEP = 2.0

_LEAST_KEPT = 0.75  # if fewer of the dimensions are kept, the rest need another round
_RESTART_DIMS = 8  # of a second start; words with few partners do not support more


class SweepMemory(NamedTuple):
    """What one sweep hands to the next."""

    momentum: Momentum
    learning_rate: float = _FULL_RATE
    n_sweeps: int = 0
    contributions: Floats = np.empty(0)
    last_rise: float = math.inf  # of the ELBO, from the sweep before


class StochasticRule(StepRule[SweepMemory]):
    """A state's ELBO is the one that the last sweep measured, before it moved the words.

    A round steps the arrays of its state in place, so only the state's numbers outlast it.
    """

    likelihood: SampledLikelihood

    # Estimates are too noisy to judge a new dimension, so the search starts somewhat too large
    # and shrinks. Vectors that start too long cost far more sweeps than ones that start too short.
    schedule = Schedule(
        is_exact=False,
        first_dims=24,
        first_clusters=500,
        krylov_size=(6, 12),  # sweeps are slow to find a direction that the start misses
        start_scale=0.3,
        longest_start=1.0,
        rough_tol_factor=8,
        fine_tol_factor=2,
        cluster_revisions=1,
        words_for_clustering=4000,
    )

    def __init__(self, likelihood: SampledLikelihood, *others: Any, **named: Any) -> None:
        super().__init__(likelihood, *others, **named)
        counts = likelihood.kernel.counts
        n_cells, weights = sizes_of(counts)[0], counts.settings.get("weights")
        if n_cells > _MOST_THOROUGH_CELLS and isinstance(weights, list):
            self.pair_weight = float(np.average(weights, weights=weights))
        margins, has_weights = likelihood.kernel.margins, self.pair_weight > 1
        self._frequent = frequent_words(margins, has_weights) if self.movable is None else None
        self.paces = _BRISK if has_weights else _THOROUGH
        if self._frequent is not None:
            self.paces = _HURRIED if n_cells > _MOST_BRISK_CELLS else _BRISK

    def starting_dims(self, n_known: int = 0) -> int:
        """Return the first of a ladder of sizes that leaves room above `n_known`."""
        n_cells = sizes_of(self.likelihood.kernel.counts)[0]
        dims = max(self.schedule.first_dims, round(_DIMS_A_CUBE_ROOT * n_cells ** (1 / 3)))
        while n_known > _NEARLY_ALL * dims:
            dims = round(_GROWTH * dims)
        return dims

    def coarse_start(self, dims: int) -> State[SweepMemory] | None:
        """Fit the frequent words' pairs with each other, and guess the other words from them."""
        if self._frequent is None:
            return None
        backend, dtype = self.likelihood.backend, self.likelihood.dtype
        likelihood = SampledLikelihood(backend.among(self._frequent), dtype)
        coarse = type(self)(likelihood, self.tol, self.rng, self.hyperparameters)
        coarse.pair_weight = self.pair_weight  # its counts have no settings
        state = state_from(coarse, spectral_means(coarse, min(dims, likelihood.n_words)))
        for _ in range(_COARSE_ROUNDS):
            *_, (state, _, _) = coarse._sweeps(state, _COARSE_PACE)
            state = coarse.state_at(onto_principal_axes(likelihood, state), state)
        words = with_rare_words(self.likelihood, self._frequent, state.words)
        state = self.state_with_one_cluster(words)
        return replace(state, memory=state.memory._replace(n_sweeps=_SWEEPS_FROM_REST - 1))

    def prepare(self, words: WordParameters) -> WordParameters:
        """Change only the precision, since the first sweep refits the rest."""
        return words.astype(self.likelihood.dtype)

    def state_at(self, move: Move, before: State[SweepMemory] | None = None) -> State[SweepMemory]:
        """Start at rest, or carry the momentum into the new dimensions."""
        words, prior, basis = move
        if before is None:
            zeros = np.zeros(len(words.means), words.means.dtype)
            at_rest = Momentum(np.zeros_like(words.means), zeros + 1, zeros)
            return State(words, prior, -math.inf, SweepMemory(at_rest))

        momentum = before.memory.momentum
        if basis is not None:
            velocities = momentum.velocities @ basis.astype(words.means.dtype)
            momentum = momentum._replace(velocities=velocities)
        return State(words, prior, before.elbo, before.memory._replace(momentum=momentum))

    def round(self, state: State[SweepMemory], most_steps: int) -> Iterator[Progress]:
        """Take a few sweeps. Each is reported, so the search can stop after any."""
        return self._sweeps(state, self.paces.usual)

    def last_round(self, state: State[SweepMemory]) -> Iterator[Progress]:
        """Take shrinking steps on larger samples, and come to rest, which frees the velocities."""
        for latest, n_steps, ends_round in self._sweeps(state, self.paces.last):
            yield Progress(_at_rest(latest) if ends_round else latest, n_steps, ends_round)

    def is_plateau(
        self, before: State[SweepMemory], after: State[SweepMemory], tol_factor: float
    ) -> bool:
        """Also require that the ELBO has not fallen far, and that most dimensions remain.

        In a brisk search a round is too costly to spend on finding that, so its last sweep tells.
        """
        largest_fall = max(self.tol, DEFAULT_TOL) * _n_parameters(after)
        rise = after.elbo - before.elbo
        if (tolerance := self.paces.sweep_tolerance) is not None:
            rise = after.memory.last_rise / (tolerance * self.pair_weight)
        is_flat = -largest_fall < rise / tol_factor < self.tolerance(after)
        return is_flat and after.dims > _LEAST_KEPT * before.dims

    def unused_dimensions(self, state: State[SweepMemory], is_plateau: bool) -> Ints:
        """Return the weak ones whose estimated contribution is negative, once the ELBO is flat."""
        if not is_plateau:
            return np.empty(0, np.int64)
        is_weak = state.signal_to_noise < _SIGNAL_TO_NOISE_TO_KEEP
        contributions = np.where(is_weak, state.memory.contributions, np.inf)
        return np.argsort(contributions)[: np.count_nonzero(contributions <= 0)]

    def larger_state(self, state: State[SweepMemory], max_dims: int) -> State[SweepMemory] | None:
        """Add dimensions if nearly all were kept. If none is live, start again from long vectors.

        With only a few partners for each word, as in a sparse graph, zero vectors are a local
        optimum into which short ones fall.
        """
        if state.signal_to_noise.max() > 1:
            tried = self.starting_dims(math.floor(_NEARLY_ALL * state.dims))
            n_spare = min(max_dims, self.starting_dims(state.dims)) - state.dims
            is_full = state.dims > _NEARLY_ALL * tried and tried < max_dims
            is_full &= self.paces is _THOROUGH or state.signal_to_noise.min() > _WORTH_A_TRIAL
            return with_spare_dimensions(self, state, n_spare) if is_full else None
        means = spectral_means(self, min(max_dims, _RESTART_DIMS))
        lengths = np.linalg.norm(means, axis=1, keepdims=True) + TINY
        return state_from(self, self.schedule.longest_start * means / lengths)

    def solution(self, state: State[SweepMemory], is_hurried: bool = False) -> Solution:
        """Fit the variances in full, and estimate the likelihood with its standard error."""
        likelihood, words = self.likelihood, state.words
        if is_hurried:
            return Solution(words, state.prior.refit(words), likelihood.guess(words), math.nan)

        small, large = self.paces.final_draws_a_count
        tilings = self.tilings(words, [small, large, small, small, large])
        release_free_memory(words.means.nbytes)
        return with_fitted_variances(likelihood, state, tilings, self.movable)

    def saved_memory(self, state: State[SweepMemory]) -> dict[str, Any]:
        """Return the momentum and the numbers."""
        memory = state.memory
        numbers = np.array([memory.learning_rate, state.elbo], np.float64)
        return memory.momentum._asdict() | {"numbers": numbers, "n_sweeps": memory.n_sweeps}

    def restored(self, move: Move, record: Record) -> State[SweepMemory]:
        """Undo `saved_memory`."""
        means = move.words.means
        momentum = Momentum._make(
            record.array(name, means.dtype.str[1:], means.shape[: 1 + (name == "velocities")])
            for name in Momentum._fields
        )
        learning_rate, elbo = record.array("numbers", "f8", (2,)).tolist()
        memory = SweepMemory(momentum, learning_rate, record.value("n_sweeps", int))
        return State(move.words, move.prior, elbo, memory)

    def _sweeps(self, state: State[SweepMemory], pace: Pace) -> Iterator[Progress]:
        likelihood = self.likelihood
        tilings = self.tilings(state.words, [pace.draws_a_count] * len(pace.factors))
        for n_sweeps, factor in enumerate(pace.factors, 1):
            words, (momentum, rate, *_) = state.words, state.memory
            release_free_memory(words.means.nbytes)
            estimate, step = likelihood.narrow_estimate(words, next(tilings)), factor * rate
            measured = sweep(likelihood, estimate, words, state.prior, momentum, step, self.movable)
            del estimate
            state = self.after_sweep(state, measured)
            state = replace(state, prior=state.prior.refit_in_place(words))
            yield Progress(state, 1, n_sweeps == len(pace.factors))

    def after_sweep(self, state: State[SweepMemory], measured: Measured) -> State[SweepMemory]:
        """Note the ELBO, and suit the learning rate to it."""
        (elbo, contributions), (momentum, rate, n_sweeps, *_) = measured, state.memory
        is_setback = not elbo > state.elbo - _SETBACK * _n_parameters(state)
        rate = min(rate * (_AFTER_A_SETBACK if is_setback else _AFTER_A_RISE), _FULL_RATE)
        if rate < _LEAST_RATE:
            raise DivergenceError(
                "the sampled steps do not settle, as when one count dwarfs the others; try "
                + keyword("likelihood", "exact")
            )
        if is_setback or n_sweeps < _SWEEPS_FROM_REST:
            momentum.velocities[:] = 0
        memory = SweepMemory(momentum, rate, n_sweeps + 1, contributions, elbo - state.elbo)
        return replace(state, elbo=elbo if math.isfinite(elbo) else -math.inf, memory=memory)

    def tilings(self, words: WordParameters, draws_a_count: list[float]) -> Iterator[Tiling]:
        """Draw the sampled pairs of some sweeps."""
        margins, threads = self.likelihood.kernel.margins, self.likelihood.threads
        return draw_tilings(words.means, margins, draws_a_count, self.rng, threads)


def _at_rest(state: State[SweepMemory]) -> State[SweepMemory]:
    means, memory = state.words.means, state.memory
    zeros = np.broadcast_to(means.dtype.type(0), means.shape)
    momentum = memory.momentum._replace(velocities=zeros)
    return replace(state, memory=memory._replace(momentum=momentum))


def _n_parameters(state: State[SweepMemory]) -> int:
    return len(state.words.means) * (state.dims + 1)
