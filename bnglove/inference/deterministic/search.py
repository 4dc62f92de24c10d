"""The outer loop: rounds of L-BFGS, and the moves that choose the dimensions and clusters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnglove.inference.deterministic import reshaping
from bnglove.inference.deterministic.cluster_moves import (
    revise_clusters,
    seed_clusters,
    split_clusters,
)
from bnglove.inference.deterministic.position import Position
from bnglove.inference.deterministic.spectral import pmi_vectors, residual_vectors
from bnglove.inference.deterministic.state import State
from bnglove.inference.deterministic.word_objective import Prior
from bnglove.inference.deterministic.word_round import WordRound
from bnglove.inference.expected_rates import Likelihood
from bnglove.inference.monitor import Ending, Halt, Monitor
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


def first_position(likelihood: Likelihood, max_dims: int, rng: np.random.Generator) -> Position:
    """Start from nothing."""
    means = pmi_vectors(likelihood, min(max_dims, _FIRST_DIMS), rng)
    state = reshaping.first_state(likelihood, means)
    return Position("first", state, state)


class Search:
    """One run of the optimiser. Each stage's method does at most one round, and names the next."""

    def __init__(
        self,
        likelihood: Likelihood,
        start: Position,
        max_dims: int,
        max_clusters: int,
        settings: SearchSettings,
        monitor: Monitor,
        rng: np.random.Generator,
    ) -> None:
        self._likelihood = likelihood
        self._at = start
        self._n_words = len(likelihood.kernel.totals)
        self._max_dims = min(max_dims, self._n_words)
        self._max_clusters = max_clusters
        self._settings = settings
        self._monitor = monitor
        self._rng = rng

    @property
    def best(self) -> State:
        """The state with the highest ELBO at the end of any round."""
        return self._at.best

    def run(self) -> Ending:
        """Search, and return how it ended."""
        stages = {
            "first": self._first,
            "rough": self._rough,
            "growing": self._growing,
            "seeding": self._seeding,
            "fine": self._fine,
            "pruning": self._pruning,
        }
        try:
            while self._at.stage != "done":
                stages[self._at.stage](self._at.state)
                self._monitor.save(self._at.content)
        except Halt as halt:
            return halt.ending

        # Rounds also cease to gain when rounding hides the slope from the line search.
        gradient = self._word_round(self.best).gradient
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
        if split_clusters(best.mixture, 1, self._rng) is not None:
            return True
        return len(self._seeded(best, max(_FIRST_CLUSTERS, 2 * limit)).mixture) > limit

    def _tolerance(self, state: State) -> float:
        return self._settings.tol * self._n_words * (state.dims + 1)

    def _word_round(self, state: State) -> WordRound:
        prior = Prior(state.mixture.weights, state.mixture.clusters, state.mixture.shares)
        return WordRound(self._likelihood, state.words, state.expectation, prior)

    def _round(self, state: State, n_steps: int, with_moves: bool = False) -> State:
        """Move the words, then the prior, then drop the dimensions that have died."""
        words, expectation, n_taken, _ = self._word_round(state).climb(
            max(0, min(n_steps, self._settings.max_iter - self._at.n_steps)),
            negligible=self._tolerance(state) / (4 * _STEPS_A_ROUND),
        )
        mixture = state.mixture.with_words(words).reassigned(3)
        if with_moves:
            mixture = revise_clusters(mixture, self._max_clusters, self._rng)
        state = self._without_dead(State(words, expectation, mixture))
        self._report(state, self._at.n_steps + n_taken)
        return state

    def _report(self, state: State, n_steps: int) -> None:
        best = state if state.elbo >= self.best.elbo else self.best
        self._go(best=best, n_steps=n_steps)
        if self._monitor.should_stop(n_steps, best.elbo, best.dims, len(best.mixture)):
            raise Halt("stopped")
        if n_steps >= self._settings.max_iter:
            raise Halt("limit")

    def _go(self, **changes: Any) -> None:
        self._at = replace(self._at, **changes)

    def _without_dead(self, state: State) -> State:
        dead = np.argsort(state.strengths)[: min((state.strengths <= 1).sum(), state.dims - 1)]
        if len(dead) == 0:
            return state
        smaller = reshaping.without_dimensions(self._likelihood, state, dead)
        return smaller if smaller.elbo > state.elbo else state

    def _first(self, state: State) -> None:
        state = self._round(state, _STEPS_A_TRIAL)
        self._go(stage="rough", state=reshaping.on_principal_axes(self._likelihood, state))

    def _rough(self, before: State) -> None:
        """Settle roughly, and then judge any dimensions that were just added."""
        state, smaller = self._round(before, _STEPS_A_ROUND), self._at.smaller
        if state.elbo - before.elbo >= _ROUGH * self._tolerance(state):
            self._go(state=state)
        elif smaller is not None and state.elbo <= smaller.elbo:
            self._go(stage="seeding", state=smaller, smaller=None)
        else:
            has_grown = smaller is None or state.dims > smaller.dims
            self._go(stage="growing" if has_grown else "seeding", state=state, smaller=None)

    def _growing(self, state: State) -> None:
        """Add dimensions along the residuals."""
        most = min(max(state.dims // 2, 8), self._max_dims - state.dims)
        if most > 0 and (means := residual_vectors(self._likelihood, state, most, self._rng)).size:
            larger = reshaping.with_more_dimensions(self._likelihood, state, means)
            self._go(stage="rough", state=larger, smaller=state)
        else:
            self._go(stage="seeding")

    def _seeding(self, state: State) -> None:
        self._go(stage="fine", state=self._seeded(state, min(self._max_clusters, _FIRST_CLUSTERS)))

    def _fine(self, before: State) -> None:
        state = self._round(before, _STEPS_A_ROUND, with_moves=True)
        if state.elbo - before.elbo >= self._tolerance(state):
            self._go(state=state)
        else:
            batch = max(1, int((state.strengths < _WEAK / 2).sum()))
            self._go(stage="pruning", state=state, batch=batch, has_pruned=False)

    def _pruning(self, state: State) -> None:
        """Try removing the weakest dimensions, in halving batches, each with a few steps."""
        batch = self._at.batch
        if not (batch and state.dims > 1 and state.strengths.min() < _WEAK):
            self._go(stage="fine" if self._at.has_pruned else "done")
            return
        weakest = np.argsort(state.strengths)[: min(batch, state.dims - 1)]
        smaller = reshaping.without_dimensions(self._likelihood, state, weakest)
        smaller = self._round(smaller, _STEPS_A_TRIAL)
        if smaller.elbo > state.elbo:
            self._go(state=smaller, batch=max(1, batch // 2), has_pruned=True)
        else:
            self._go(batch=batch // 2)

    def _seeded(self, state: State, most: int) -> State:
        """Try many clusters at once: in few dimensions, splitting alone can miss them."""
        n_clusters = min(most, self._n_words // 3)
        if n_clusters <= len(state.mixture):
            return state
        mixture = seed_clusters(state.mixture, n_clusters, self._rng)
        seeded = replace(state, mixture=revise_clusters(mixture, n_clusters, self._rng))
        return seeded if seeded.elbo > state.elbo else state
