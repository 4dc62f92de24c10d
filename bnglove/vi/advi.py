"""Stan's mean-field ADVI (Kucukelbir et al. 2017), rule for rule, on any density."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple, Protocol

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import DivergenceError, check_flag, check_integer, check_positive
from bnglove.vi.gaussian import Gaussian, draw_elbo
from bnglove.vi.monitor import Ending

# These are all Stan's.
_ETAS = (100.0, 10.0, 1.0, 0.1, 0.01)
_DROPS_A_DRAW = 10
_MOST_STARTS = 100
_HISTORY_DECAY = 0.9  # of the moving mean of the squared gradient
_WINDOW_FRACTION = 0.1  # of max_iter, over which the ELBO's changes are averaged
_EVALUATIONS_BEFORE_DOUBT = 10
_DIVERGING_CHANGE = 0.5  # of the ELBO, typical between two evaluations
_BETTER_EARLIER = 0.05  # of the last ELBO


class Target(Protocol):
    """A log density on real vectors, which is minus infinity where it overflows."""

    def log_density(self, theta: Floats, /) -> float:
        """Return the value."""

    def log_density_gradient(self, theta: Floats, /) -> tuple[float, Floats]:
        """Return the value and the gradient."""


@dataclass(frozen=True)
class AdviSettings:
    """CmdStan's settings and defaults. Its `iter` is `max_iter`, and its `init` `init_radius`."""

    max_iter: int = 10_000
    grad_samples: int = 1
    elbo_samples: int = 100
    eta: float | None = None
    adapt_engaged: bool | None = None  # by default, unless eta is given
    adapt_iter: int = 50
    tol_rel_obj: float = 0.01
    eval_elbo: int = 100
    init_radius: float = 2.0

    def __post_init__(self) -> None:
        for name in ("max_iter", "grad_samples", "elbo_samples", "adapt_iter", "eval_elbo"):
            vars(self)[name] = check_integer(name, getattr(self, name))
        check_positive("tol_rel_obj", self.tol_rel_obj)
        if self.init_radius != 0:
            check_positive("init_radius", self.init_radius)
        if self.adapt_engaged is not None:
            check_flag("adapt_engaged", self.adapt_engaged)
        if self.eta is not None:
            check_positive("eta", self.eta)
            if self.adapt_engaged:
                raise ValueError(
                    f"adapt_engaged=True chooses eta, so eta={self.eta} would be ignored; "
                    "drop one of the two"
                )

    @property
    def fixed_eta(self) -> float | None:
        """The step size, or None if it is to be adapted."""
        if self.eta is not None:
            return float(self.eta)
        return None if self.adapt_engaged is None or self.adapt_engaged else 1.0


class AdviResult(NamedTuple):
    """Where the ascent ended, and why."""

    q: Gaussian
    eta: float
    ending: Ending


class Advi:
    """Stochastic gradient ascent on the mean and the log sd.

    Attributes
    ----------
    latest : AdviResult
        Where the ascent was when it last took the ELBO.
    doubts : dict of str to str
        The warnings that Stan would have printed.
    """

    def __init__(
        self,
        target: Target,
        settings: AdviSettings,
        rng: np.random.Generator,
        is_warm: bool = False,
    ) -> None:
        self._is_warm = is_warm
        self._target = target
        self._settings = settings
        self._rng = rng
        self.doubts: dict[str, str] = {}

    def random_start(self, size: int) -> Gaussian:
        """Return unit sds around a uniform point where the density and gradient are finite."""
        radius = self._settings.init_radius
        for _ in range(_MOST_STARTS):
            mean = self._rng.uniform(-radius, radius, size)
            if self._finite_gradient(mean) is not None:
                return Gaussian(mean, np.ones(size))
        raise DivergenceError(f"the density overflows at every start within init_radius={radius}")

    def run(self, start: Gaussian, should_stop: Callable[[int, float], bool]) -> AdviResult:
        """Ascend from `start`. `should_stop` sees the iteration and each ELBO."""
        settings = self._settings
        eta = settings.fixed_eta or self.adapt_eta(start)
        changes: deque[float] = deque(
            maxlen=int(max(_WINDOW_FRACTION * settings.max_iter / settings.eval_elbo, 2))
        )
        elbo, best = 0.0, -math.inf

        for iteration, q in enumerate(islice(self.steps(start, eta), settings.max_iter), 1):
            is_due = iteration % settings.eval_elbo == 0
            if not is_due and iteration < settings.max_iter:
                continue
            previous, elbo = elbo, self._elbo(q)
            changes.append(abs((previous - elbo) / elbo))
            self.latest = AdviResult(q, eta, "stopped")
            if should_stop(iteration, elbo):
                return self.latest
            best = max(best, elbo)
            typical = statistics.fmean(changes), statistics.median_high(changes)
            is_late = iteration > _EVALUATIONS_BEFORE_DOUBT * settings.eval_elbo
            if is_due and is_late and max(typical) > _DIVERGING_CHANGE:
                self.doubts["diverging"] = (
                    f"ADVI may be diverging: as late as iteration {iteration:,}, its ELBO "
                    "typically changed by more than half between evaluations. Inspect Fit.trace."
                )
            if is_due and min(typical) < settings.tol_rel_obj:
                if abs((best - elbo) / elbo) > _BETTER_EARLIER:
                    self.doubts["worse"] = (
                        f"ADVI stopped at an ELBO of {elbo:,.0f}, though an earlier one was "
                        f"{best:,.0f}, so it may not have converged to a good optimum."
                    )
                return AdviResult(q, eta, "converged")
        return AdviResult(q, eta, "limit")

    def adapt_eta(self, start: Gaussian) -> float:
        """Try falling step sizes. Take the last before the ELBO drops, if it beat the start's."""
        start_elbo = self._elbo(start)
        previous_eta, previous_elbo = math.nan, -math.inf

        for eta in _ETAS:
            steps = self.steps(start, eta, forgiving=True)
            try:
                elbo = self._elbo(next(islice(steps, self._settings.adapt_iter - 1, None)))
            except DivergenceError:
                elbo = -math.inf
            if elbo < previous_elbo and previous_elbo > start_elbo:
                return previous_eta
            previous_eta, previous_elbo = eta, elbo

        # No noisy step improves on an optimum, so a warm start takes the smallest.
        if previous_elbo > start_elbo or self._is_warm:
            return previous_eta
        raise DivergenceError(f"no step size from {_ETAS[0]:g} to {_ETAS[-1]:g} raised the ELBO")

    def steps(self, start: Gaussian, eta: float, forgiving: bool = False) -> Iterator[Gaussian]:
        """Yield q after each step x += η / √t · g / (1 + √h), with h a moving mean of g².

        If `forgiving`, a gradient that cannot be computed counts as zero.
        """
        q = start
        position = np.array([start.mean, np.log(start.sd)])
        for iteration in count(1):
            with np.errstate(over="ignore", invalid="ignore"):
                try:
                    gradient = self._elbo_gradient(q)
                except DivergenceError:
                    if not forgiving:
                        raise
                    gradient = np.zeros_like(position)

                if iteration == 1:
                    history = np.square(gradient)
                else:
                    history *= _HISTORY_DECAY
                    history += (1 - _HISTORY_DECAY) * np.square(gradient)
                gradient *= eta / math.sqrt(iteration)
                gradient /= 1 + np.sqrt(history)
                position = position + gradient
                q = Gaussian(position[0], np.exp(position[1]))
            yield q

    def _elbo_gradient(self, q: Gaussian) -> Floats:
        """Return the gradient in the mean and the log sd, from reparameterised draws."""
        n_draws = self._settings.grad_samples
        total = np.zeros((2, len(q.mean)))
        n_kept = n_dropped = 0
        while n_kept < n_draws:
            offset = q.sd * self._rng.standard_normal(len(q.mean))
            gradient = self._finite_gradient(q.mean + offset)
            if gradient is not None:
                total[0] += gradient
                total[1] += gradient * offset
                n_kept += 1
            elif (n_dropped := n_dropped + 1) >= _DROPS_A_DRAW * n_draws:
                raise DivergenceError(f"the density overflowed at {n_dropped} draws for a step")
        total /= n_draws
        total[1] += 1  # the entropy's gradient
        return total

    def _finite_gradient(self, theta: Floats) -> Floats | None:
        if not np.isfinite(theta).all():
            return None
        _, gradient = self._target.log_density_gradient(theta)
        return gradient if np.isfinite(gradient).all() else None

    def _elbo(self, q: Gaussian) -> float:
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            draws = draw_elbo(self._target.log_density, q, self._settings.elbo_samples, self._rng)
            return float(draws.plain.mean())
