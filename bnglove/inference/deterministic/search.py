"""The outer loop: rounds of L-BFGS, and the moves that choose the dimensions and clusters."""

from dataclasses import dataclass, replace

import numpy as np

from bnglove.inference.deterministic import reshaping
from bnglove.inference.deterministic.cluster_moves import (
    revise_clusters,
    seed_clusters,
    split_clusters,
)
from bnglove.inference.deterministic.lbfgs import Ascent
from bnglove.inference.deterministic.spectral import pmi_vectors, residual_vectors
from bnglove.inference.deterministic.state import State
from bnglove.inference.deterministic.word_objective import Prior, WordObjective
from bnglove.inference.expected_rates import Likelihood
from bnglove.inference.monitor import Ending, Monitor
from bnglove.support.checks import check_integer, check_positive

_FIRST_DIMS = 24
_FIRST_CLUSTERS = 24
_STEPS_A_ROUND = 16
_STEPS_A_TRIAL = 6
_ROUGH = 15  # times the tolerance: enough to tell which dimensions live
_STEEP = 100  # times the tolerance: a squared gradient that no optimum has
_WEAK = 8.0  # a dimension of this strength or more is worth far more than it costs


@dataclass(frozen=True)
class SearchSettings:
    """`tol` is the rise in the ELBO, for each word parameter, below which a round is the last."""

    max_iter: int = 5000
    tol: float = 5e-3

    def __post_init__(self) -> None:
        check_integer("max_iter", self.max_iter)
        check_positive("tol", self.tol)


class _Halt(Exception):
    """The search ends early. The argument is the Ending."""


class Search:
    """One run of the optimiser.

    Attributes
    ----------
    best : State
        The state with the highest ELBO at the end of any round.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        max_dims: int,
        max_clusters: int,
        settings: SearchSettings,
        monitor: Monitor,
        rng: np.random.Generator,
    ) -> None:
        self._likelihood = likelihood
        self._n_words = len(likelihood.kernel.totals)
        self._max_dims = min(max_dims, self._n_words)
        self._max_clusters = max_clusters
        self._settings = settings
        self._monitor = monitor
        self._rng = rng
        self._n_steps = 0

    def run(self, start: State | None = None) -> Ending:
        """Search from `start`, or from nothing. Return how it ended."""
        try:
            if start is None:
                means = pmi_vectors(self._likelihood, min(self._max_dims, _FIRST_DIMS), self._rng)
                self.best = reshaping.first_state(self._likelihood, means)
                state = self._round(self.best, _STEPS_A_TRIAL)
                state = reshaping.on_principal_axes(self._likelihood, state)
            else:
                state = self.best = start
            state = self._choose_dimensions(state)
            self._finish(self._seeded(state, min(self._max_clusters, _FIRST_CLUSTERS)))
        except _Halt as halt:
            return halt.args[0]

        # Rounds also cease to gain when rounding hides the slope from the line search.
        gradient = self._objective(self.best).start.gradient
        return (
            "converged" if gradient @ gradient < _STEEP * self._tolerance(self.best) else "stalled"
        )

    def wants_more_dims(self) -> bool:
        """Whether every dimension up to the limit is live, and the words could use more."""
        is_full = self.best.dims == self._max_dims < self._n_words
        return is_full and bool(self.best.strengths.min() > 1)

    def wants_more_clusters(self) -> bool:
        """Whether clusters past the limit would raise the ELBO."""
        best, limit = self.best, self._max_clusters
        if len(best.mixture) < limit:
            return False
        if split_clusters(best.mixture, best.words, 1, self._rng) is not None:
            return True
        return len(self._seeded(best, max(_FIRST_CLUSTERS, 2 * limit)).mixture) > limit

    def _tolerance(self, state: State) -> float:
        return self._settings.tol * self._n_words * (state.dims + 1)

    def _objective(self, state: State) -> WordObjective:
        prior = Prior(state.mixture.weights, state.mixture.clusters, state.mixture.shares)
        return WordObjective(self._likelihood, state.words, state.expectation, prior)

    def _round(self, state: State, n_steps: int, with_moves: bool = False) -> State:
        """Move the words, then the prior, then drop the dimensions that have died."""
        objective = self._objective(state)
        ascent = Ascent(objective, objective.start)
        self._n_steps += ascent.climb(
            min(n_steps, self._settings.max_iter - self._n_steps),
            negligible=self._tolerance(state) / (4 * _STEPS_A_ROUND),
        )

        words = ascent.point.words
        mixture = state.mixture.reweighted(words).reassigned(3)
        if with_moves:
            mixture = revise_clusters(mixture, words, self._max_clusters, self._rng)
        state = self._without_dead(State(words, ascent.point.expectation, mixture))
        self._report(state)
        return state

    def _report(self, state: State) -> None:
        if state.elbo >= self.best.elbo:
            self.best = state
        best = self.best
        if self._monitor.should_stop(self._n_steps, best.elbo, best.dims, len(best.mixture)):
            raise _Halt("stopped")
        if self._n_steps >= self._settings.max_iter:
            raise _Halt("limit")

    def _settle(self, state: State, slack: float, with_moves: bool = False) -> State:
        """Run rounds until one raises the ELBO by less than `slack` times the tolerance."""
        while True:
            before, state = state, self._round(state, _STEPS_A_ROUND, with_moves)
            if not state.elbo - before.elbo >= slack * self._tolerance(state):
                return state

    def _without_dead(self, state: State) -> State:
        dead = np.argsort(state.strengths)[: min((state.strengths <= 1).sum(), state.dims - 1)]
        if len(dead) == 0:
            return state
        smaller = reshaping.without_dimensions(self._likelihood, state, dead)
        return smaller if smaller.elbo > state.elbo else state

    def _without_weak(self, state: State) -> State:
        """Try removing the weakest dimensions, in halving batches, each with a few steps."""
        batch = max(1, int((state.strengths < _WEAK / 2).sum()))
        while batch and state.dims > 1 and state.strengths.min() < _WEAK:
            weakest = np.argsort(state.strengths)[: min(batch, state.dims - 1)]
            smaller = reshaping.without_dimensions(self._likelihood, state, weakest)
            smaller = self._round(smaller, _STEPS_A_TRIAL)
            if smaller.elbo > state.elbo:
                state, batch = smaller, max(1, batch // 2)
            else:
                batch //= 2
        return state

    def _choose_dimensions(self, state: State) -> State:
        """Add dimensions along the residuals until the data leave the new ones unused."""
        state = self._settle(state, _ROUGH)
        while state.dims < self._max_dims:
            most = min(max(state.dims // 2, 8), self._max_dims - state.dims)
            means = residual_vectors(self._likelihood, state, most, self._rng)
            if means.shape[1] == 0:
                break
            larger = reshaping.with_more_dimensions(self._likelihood, state, means)
            larger = self._settle(larger, _ROUGH)
            if larger.elbo <= state.elbo:
                break
            before, state = state, larger
            if state.dims <= before.dims:
                break
        return state

    def _seeded(self, state: State, most: int) -> State:
        """Try many clusters at once: in few dimensions, splitting alone can miss them."""
        n_clusters = min(most, self._n_words // 3)
        if n_clusters <= len(state.mixture):
            return state
        mixture = seed_clusters(state.mixture, n_clusters, self._rng)
        mixture = mixture.reweighted(state.words).reassigned(3)
        seeded = replace(
            state, mixture=revise_clusters(mixture, state.words, n_clusters, self._rng)
        )
        return seeded if seeded.elbo > state.elbo else state

    def _finish(self, state: State) -> None:
        while True:
            state = self._settle(state, 1, with_moves=True)
            smaller = self._without_weak(state)
            if smaller is state:
                return
            state = smaller
