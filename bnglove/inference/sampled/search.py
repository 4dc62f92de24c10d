"""The outer loop: rounds of sweeps with one cluster, then with many, then with shrinking steps."""

import math
from dataclasses import replace

import numpy as np

from bnglove.inference.deterministic.search import SearchSettings
from bnglove.inference.deterministic.state import Solution
from bnglove.inference.expected_rates import strengths_of
from bnglove.inference.monitor import Ending, Halt, Monitor
from bnglove.inference.sampled import closing, moves
from bnglove.inference.sampled.position import FULL_RATE, Position
from bnglove.inference.sampled.prior import SweepPrior
from bnglove.inference.sampled.start import bold_cloud, first_cloud
from bnglove.inference.sampled.sweep import Problem, sweep
from bnglove.inference.sampled.tiles import Groups, draw_tiling, group_words
from bnglove.model.rows import Tiling
from bnglove.support.arrays import Floats
from bnglove.support.checks import DivergenceError

_SWEEPS_A_ROUND = 4
_COOLING = (0.6, 0.4, 0.25, 0.1)  # of the rate, in the last round
_DRAWS_A_COUNT = 3.0
_LAST_DRAWS_A_COUNT = 8.0
_ROUGH = 8  # times the tolerance: the words are then settled enough to cluster
_FINE = 2
_SETBACK = 0.25  # for each word parameter: a fall that sampling does not explain
_SLOWEST = 1e-3
_FEW_DROPPED = 0.75  # if fewer of the dimensions are kept, the stage goes on
_SWEEPS_FROM_REST = 2  # the first steps are long, and momentum would overshoot


class SampledSearch:
    """One run of the optimiser. With `held_prior`, none is fitted: that one follows the start's.

    Attributes
    ----------
    position : Position
    """

    def __init__(
        self,
        problem: Problem,
        start: Position,
        limits: tuple[int, int],
        settings: SearchSettings,
        monitor: Monitor,
        rng: np.random.Generator,
        held_prior: SweepPrior | None = None,
    ) -> None:
        self.position = start
        self._problem = problem
        self._max_dims, self._max_clusters = limits
        self._settings = settings
        self._monitor = monitor
        self._rng = rng
        self._held_prior = held_prior

    def run(self) -> Ending:
        """Search, and return how it ended."""
        try:
            while self.position.stage != "done":
                self._round()
                self._monitor.save(self.position.content)
        except Halt as halt:
            return halt.ending
        return "converged"

    def finish(self) -> tuple[Solution, float]:
        """Fit the variances in full. Return the result, and the standard error of its ELBO."""
        problem, prior, groups = self._problem, self.position.prior, self._groups()

        def draw() -> Tiling:
            return self._draw(groups, _LAST_DRAWS_A_COUNT)

        error = closing.standard_error(problem, self.position.cloud, draw)
        cloud, found = closing.with_fitted_variances(
            problem, self.position.cloud, prior, draw, error
        )
        if not math.isfinite(found.value):
            raise DivergenceError(f"the rates overflow {problem.dtype}; try likelihood='exact'")
        return closing.solution(problem, cloud, prior, found), error

    def so_far(self) -> Solution:
        """Return the present words at once, with no ELBO."""
        cloud, prior = self.position.cloud, self.position.prior
        return closing.solution(self._problem, cloud, prior, closing.guess(self._problem, cloud))

    def _in_nats(self, tol: float) -> float:
        return tol * (self.position.cloud.means.size + self._problem.n_words)

    def _groups(self) -> Groups:
        problem = self._problem
        return group_words(self.position.cloud.means, problem.margins, self._rng, problem.threads)

    def _draw(self, groups: Groups, draws_a_count: float) -> Tiling:
        problem = self._problem
        return draw_tiling(groups, problem.margins, draws_a_count, self._rng, problem.threads)

    def _round(self) -> None:
        before, groups = self.position, self._groups()
        if before.stage == "cooling":
            for share in _COOLING:
                self._sweep(self._draw(groups, _LAST_DRAWS_A_COUNT), share)
            self.position = replace(self.position, stage="done")
            return

        for _ in range(_SWEEPS_A_ROUND):
            worths = self._sweep(self._draw(groups, _DRAWS_A_COUNT), 1)
        slack = _ROUGH if before.stage == "rough" else _FINE
        tol, rise = self._settings.tol, (self.position.elbo - before.elbo) / slack
        is_level = -self._in_nats(max(tol, SearchSettings.tol)) < rise < self._in_nats(tol)
        if self._held_prior is None:
            self.position = self._moved(self.position, worths, is_level)
        elif is_level:
            stage = "fine" if before.stage == "rough" else "cooling"
            self.position = replace(self.position, stage=stage, prior=self._held_prior)

    def _moved(self, position: Position, worths: Floats, is_level: bool) -> Position:
        """Drop the dimensions that cost more than they give, and go on to the next stage if due."""
        problem, cloud, prior = self._problem, position.cloud, position.prior
        kept = np.flatnonzero((worths > 0) | (worths == np.nanmax(worths)))
        if is_level and 0 < len(kept) < len(worths):
            cloud, prior = moves.with_dimensions(problem, cloud, prior, kept)
            is_level = len(kept) > _FEW_DROPPED * len(worths)

        if is_level and position.stage == "rough" and (other := self._restart(position)):
            return other

        stage, n_fine_rounds = position.stage, position.n_fine_rounds + (position.stage == "fine")
        if stage == "rough":
            cloud = moves.on_principal_axes(problem, cloud)
            prior = SweepPrior.single(cloud, problem.threads)
        if (stage == "rough" and is_level) or n_fine_rounds == 1:
            prior = moves.with_revised_clusters(
                problem, cloud, prior, self._max_clusters, self._rng
            )
            stage = "fine"
        elif is_level:
            stage = "cooling"
        return replace(position, cloud=cloud, prior=prior, stage=stage, n_fine_rounds=n_fine_rounds)

    def _restart(self, position: Position) -> Position | None:
        """If no dimension lives, try a bold start. If that does no better, go back."""
        problem, to_beat = self._problem, position.elbo_to_beat
        if math.isnan(to_beat) and strengths_of(*position.cloud[:2]).max() <= 1:
            cloud, to_beat = bold_cloud(problem, self._max_dims, self._rng), position.elbo
        elif position.elbo < to_beat + _ROUGH * self._in_nats(SearchSettings.tol):
            cloud, to_beat = first_cloud(problem, 1, self._rng), -math.inf
        else:
            return None
        prior = SweepPrior.single(cloud, problem.threads)
        return Position(cloud, prior, n_sweeps=position.n_sweeps, elbo_to_beat=to_beat)

    def _sweep(self, tiling: Tiling, share: float) -> Floats:
        """Step the words and then the prior. Return each dimension's worth."""
        position, prior = self.position, self.position.prior
        swept = sweep(self._problem, position.cloud, prior, tiling, share * position.rate)
        fitted, prior_bound = SweepPrior.fit(swept.tally, prior.weights)
        elbo, rate = swept.words_bound + prior_bound, position.rate

        is_setback = not elbo > position.elbo - self._in_nats(_SETBACK)
        rate = rate / 2 if is_setback else min(1.2 * rate, FULL_RATE)
        if rate < _SLOWEST:
            raise DivergenceError("the sampled steps do not settle; try likelihood='exact'")
        if is_setback or position.n_sweeps < _SWEEPS_FROM_REST:
            position.cloud.velocities[:] = 0
        self.position = position = replace(
            position,
            prior=fitted if self._held_prior is None else prior,
            n_sweeps=position.n_sweeps + 1,
            rate=rate,
            elbo=elbo if math.isfinite(elbo) else -math.inf,
        )

        sizes = len(prior.weights), len(prior)
        if self._monitor.should_stop(position.n_sweeps, position.elbo, *sizes):
            raise Halt("stopped")
        if position.n_sweeps >= self._settings.max_iter:
            raise Halt("limit")
        return swept.worths
