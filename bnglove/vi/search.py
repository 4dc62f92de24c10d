"""The outer loop: rounds of steps, and between them the moves that choose the model's size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_integer, check_positive
from bnglove.vi import moves
from bnglove.vi.init import state_from
from bnglove.vi.mixture.prior import Mixture, Predict, RegressionMixture, mixture_of, with_mixture
from bnglove.vi.mixture.split_merge import split_clusters
from bnglove.vi.monitor import Ending, Halt, Monitor
from bnglove.vi.rule import DEFAULT_TOL, STEPS_A_ROUND, Move, Progress, StepRule
from bnglove.vi.state import State

STAGES = ("first", "rough", "growing", "seeding", "fine", "pruning", "cooling", "done")

# Past this many dimensions trials are costly, so one that adds less than a fifth is the last.
_MANY_DIMS, _LEAST_GROWTH = 50, 1.2
_STEPS_A_TRIAL = 6  # enough for the other dimensions to make up for those that were removed

# The ELBO drops weak dimensions that are real: it starts to favour one only at a signal-to-noise
# ratio near 2.5, while pure noise has no stable optimum much above 1 (Nakajima and Sugiyama 2014).
# So a dimension that settles above 1 + this / ∛V is kept, even if the ELBO is a little lower with
# it. The cube root comes from how far the largest eigenvalue of noise strays (Tracy and Widom).
_MARGIN_OVER_NOISE = 3.3
# Windows overlap, so even random text is noisier than Poisson counts, and gives ratios of up to
# about 6. If no dimension passes this, the ELBO alone judges them all, the last one included.
_CLEAR_SIGNAL_TO_NOISE = 8.0
_COLLAPSE = 1e-3  # the factor on the means, for a trial without the last dimension


@dataclass(frozen=True)
class SearchSettings:
    """`tol` is the rise in the ELBO, for each word parameter, below which a round is the last."""

    max_iter: int = 5000
    tol: float = DEFAULT_TOL

    def __post_init__(self) -> None:
        vars(self)["max_iter"] = check_integer("max_iter", self.max_iter)
        check_positive("tol", self.tol)


@dataclass(frozen=True)
class Position:
    """Where the search stands between two rounds: all that the next one depends on."""

    stage: str
    state: State[Any]
    best: State[Any]  # the highest ELBO so far, or the latest if the ELBOs are only estimates
    fallback: State[Any] | None = None  # from before the dimensions that are on trial
    n_steps: int = 0
    n_fine_rounds: int = 0
    batch: int = 0  # how many weak dimensions to try without
    has_pruned: bool = False


class Search:
    """One run of the optimiser. Each stage's method does at most one round, and names the next.

    Attributes
    ----------
    position : Position
    """

    def __init__(
        self,
        rule: StepRule[Any],
        start: Position,
        max_dims: int,
        max_clusters: int,
        max_iter: int,
        monitor: Monitor,
        predict: Predict | None = None,
    ) -> None:
        self.position = start
        self._rule, self._likelihood, self._schedule = rule, rule.likelihood, rule.schedule
        self._max_dims, self._max_clusters, self._max_iter = max_dims, max_clusters, max_iter
        self._monitor, self._predict = monitor, predict

    def run(self, after_stage: Callable[[Position], None] | None = None) -> Ending:
        """Search, and return how it ended."""
        stages = {name: getattr(self, f"_{name}") for name in STAGES[:-1]}
        try:
            while self.position.stage != "done":
                stages[self.position.stage](self.position.state)
                if after_stage is not None:
                    after_stage(self.position)
        except Halt as halt:
            return halt.ending
        return "stalled" if self._rule.has_stalled(self.position.best) else "converged"

    def wants_more_dims(self) -> bool:
        """Return whether every dimension up to the limit is live, and the words could use more."""
        best = self.position.best
        is_full = best.dims == self._max_dims < self._likelihood.n_words
        return is_full and bool(best.signal_to_noise.min() > 1)

    def wants_more_clusters(self) -> bool:
        """Return whether clusters past the limit would raise the ELBO, or might if sampled."""
        prior, limit = mixture_of(self.position.best.prior), self._max_clusters
        if prior is None or prior.n_clusters < limit:
            return False
        if not self._schedule.is_exact:
            return limit > 1
        if split_clusters(prior, 1, self._rule.rng) is not None:
            return True
        n_seeds = max(self._schedule.first_clusters or 0, 2 * limit)
        return moves.better_clusters(self._rule, prior, n_seeds, seeds=True).n_clusters > limit

    def _first(self, state: State[Any]) -> None:
        if not self._schedule.is_exact:
            self._go(stage="rough")
            self._rough(state)
            return
        state = self._round(state, self._schedule.rough_tol_factor, _STEPS_A_TRIAL)
        self._go(stage="rough", state=self._on_principal_axes(state))

    def _rough(self, before: State[Any]) -> None:
        """Settle roughly, and then judge any dimensions that were just added."""
        tol_factor, fallback = self._schedule.rough_tol_factor, self.position.fallback
        state = self._round(before, tol_factor)
        if not self._schedule.is_exact:  # L-BFGS has variables that turn the axes; sweeps do not
            state = self._on_principal_axes(state)

        noise = 0 if self._schedule.is_exact else tol_factor * self._rule.tolerance(state)
        is_full = self._schedule.is_exact and _n_safe(state) == self._max_dims
        if is_full and fallback is None:  # no dimension is left to judge
            self._go(stage="seeding", state=state)
        elif not self._rule.is_plateau(before, state, tol_factor):
            self._go(state=state)
        elif fallback is not None and state.elbo <= fallback.elbo + noise:
            if self._schedule.is_exact and _n_safe(state) > fallback.dims:
                self._go(stage="growing", state=state, best=state, fallback=None)
            else:
                self._go(stage="seeding", state=fallback, fallback=None)
        else:
            has_grown = fallback is None or state.dims > _fewest_after_growth(fallback.dims)
            self._go(stage="growing" if has_grown else "seeding", state=state, fallback=None)

    def _growing(self, state: State[Any]) -> None:
        if (larger := self._rule.larger_state(state, self._max_dims)) is None:
            self._go(stage="seeding")
        else:
            self._go(stage="rough", state=larger, fallback=state)

    def _seeding(self, state: State[Any]) -> None:
        """Add any regression to the prior, and start the clusters.

        The regression waits until the dimensions are chosen. Words that predict each other could
        otherwise keep alive a dimension of pure noise.
        """
        is_live = state.signal_to_noise.max() > 1
        if self._predict is not None and isinstance(state.prior, Mixture) and is_live:
            prior = RegressionMixture.around(self._predict, state.prior)
            state = self._rule.state_at(Move(state.words, prior), state)
        n_seeds = min(self._max_clusters, self._schedule.first_clusters or self._max_clusters)
        self._go(stage="fine", state=self._with_better_clusters(state, n_seeds, seeds=True))

    def _fine(self, before: State[Any]) -> None:
        tol_factor, n_rounds = self._schedule.fine_tol_factor, self.position.n_fine_rounds
        revises = n_rounds < (self._schedule.cluster_revisions or n_rounds + 1)
        state = self._round(before, tol_factor, revises_clusters=revises)
        self._go(state=state, n_fine_rounds=n_rounds + 1)
        if self._rule.is_plateau(before, state, tol_factor):
            n_weak = state.dims - _n_safe(state)
            stage = "pruning" if self._schedule.is_exact else "cooling"
            self._go(stage=stage, batch=max(1, n_weak), has_pruned=False)

    def _pruning(self, state: State[Any]) -> None:
        """Try removing the weakest live dimensions, in halving batches, each with a few steps."""
        batch = self.position.batch
        if batch and state.dims == 1 and state.signal_to_noise[0] > 1 and not _n_safe(state):
            self._go(state=max(state, self._collapsed(state), key=lambda each: each.elbo))
        if not (batch and state.dims > 1 and _n_safe(state) < state.dims):
            self._go(stage="fine" if self.position.has_pruned else "cooling")
            return
        smaller = self._without(state, np.argsort(state.signal_to_noise)[:batch])
        smaller = self._round(smaller, self._schedule.fine_tol_factor, _STEPS_A_TRIAL)
        if smaller.elbo > state.elbo:
            self._go(state=smaller, batch=max(1, batch // 2), has_pruned=True)
        else:
            self._go(batch=batch // 2)

    def _collapsed(self, state: State[Any]) -> State[Any]:
        """Return the optimum near zero vectors, which stands for a model with no dimension."""
        state, before = state_from(self._rule, _COLLAPSE * state.words.means), None
        tol_factor = self._schedule.fine_tol_factor
        while before is None or not self._rule.is_plateau(before, state, tol_factor):
            before, state = state, self._round(state, tol_factor)
        return state

    def _cooling(self, state: State[Any]) -> None:
        state = self._follow(self._rule.last_round(state), lambda last: last) or state
        self._go(stage="done", state=state)

    def _round(
        self,
        before: State[Any],
        tol_factor: float,
        most_steps: int = STEPS_A_ROUND,
        revises_clusters: bool = False,
    ) -> State[Any]:
        """Take steps, revise the clusters if asked, and drop the dimensions that are unused."""

        def with_moves(state: State[Any]) -> State[Any]:
            if revises_clusters:
                state = self._with_better_clusters(state, self._max_clusters, seeds=False)
            is_plateau = self._rule.is_plateau(before, state, tol_factor)
            smaller = self._without(state, self._rule.unused_dimensions(state, is_plateau))
            return smaller if smaller.elbo >= state.elbo else state

        most_steps = max(0, min(most_steps, self._max_iter - self.position.n_steps))
        return self._follow(self._rule.round(before, most_steps), with_moves) or before

    def _follow(
        self, steps: Iterator[Progress], at_end: Callable[[State[Any]], State[Any]]
    ) -> State[Any] | None:
        """Report each state of a round, and return the last."""
        state = None
        for state, n_steps, ends_round in steps:
            state = at_end(state) if ends_round else state
            best, n_steps = self.position.best, self.position.n_steps + n_steps
            best = best if self._schedule.is_exact and best.elbo > state.elbo else state
            self._go(best=best, n_steps=n_steps)
            if self._monitor.should_stop(n_steps, best.elbo, best.dims, best.prior.n_clusters):
                raise Halt("stopped")
            if n_steps >= self._max_iter:
                raise Halt("limit")
        return state

    def _go(self, **changes: Any) -> None:
        state = changes.get("state")
        if state is not None and not self._schedule.is_exact and math.isfinite(state.elbo):
            changes["best"] = state  # which lets go of the arrays of the one before
        self.position = replace(self.position, **changes)

    def _on_principal_axes(self, state: State[Any]) -> State[Any]:
        return self._rule.state_at(moves.onto_principal_axes(self._likelihood, state), state)

    def _without(self, state: State[Any], dropped: Ints) -> State[Any]:
        if len(dropped := dropped[: state.dims - 1]) == 0:
            return state
        move = moves.without_dimensions(self._likelihood, state, dropped)
        return self._rule.state_at(move, state)

    def _with_better_clusters(self, state: State[Any], limit: int, seeds: bool) -> State[Any]:
        if (mixture := mixture_of(state.prior)) is None:
            return state
        prior = with_mixture(state.prior, moves.better_clusters(self._rule, mixture, limit, seeds))
        return self._rule.state_at(Move(state.words, prior), state)


def _fewest_after_growth(dims: int) -> float:
    return dims if dims < _MANY_DIMS else _LEAST_GROWTH * dims


def _n_safe(state: State[Any]) -> int:
    """Return how many dimensions are too strong to be noise."""
    least = 1 + _MARGIN_OVER_NOISE / len(state.words.means) ** (1 / 3)
    ratios = state.signal_to_noise
    return int((ratios >= least).sum()) if ratios.max() >= _CLEAR_SIGNAL_TO_NOISE else 0
