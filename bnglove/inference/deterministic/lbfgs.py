"""L-BFGS ascent on any function, with a line search that backs away from overflow."""

import math
from collections import deque
from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from bnglove.support.arrays import Floats

_HISTORY = 10
_SUFFICIENT_RISE = 1e-4
_STILL_STEEP = 0.9
_MOST_TRIES = 20


class Evaluated(Protocol):
    """A function's value and gradient at a point, and whatever else its caller wants back."""

    @property
    def value(self) -> float:
        """Minus infinity or NaN where the function overflows."""

    @property
    def gradient(self) -> Floats:
        """The slopes."""


Point = TypeVar("Point", bound=Evaluated)


class _Secant(NamedTuple):
    """A step and the fall in the gradient over it. float32 is enough to choose a direction."""

    step: Floats
    fall: Floats
    product: float


class Ascent(Generic[Point]):
    """Climbs from the origin, where `function` has already been evaluated as `start`.

    Variables should be scaled so that each one's curvature is near 1.
    """

    def __init__(self, function: Callable[[Floats], Point], start: Point) -> None:
        self.point = start
        self._function = function
        self._position = np.zeros_like(start.gradient)
        self._secants: deque[_Secant] = deque(maxlen=_HISTORY)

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
        direction = self._direction()
        found = self._search_line(direction)
        if found is None:
            self._secants.clear()
            return 0.0

        length, self.point = found
        step = length * direction
        self._position = self._position + step
        self._remember(step, before.gradient - self.point.gradient)
        return self.point.value - before.value

    def _search_line(self, direction: Floats) -> tuple[float, Point] | None:
        """Find a length at which the function has risen enough and, if it can, flattened."""
        slope = float(self.point.gradient @ direction)
        if not 0 < slope < math.inf:
            return None

        best: tuple[float, Point] | None = None
        length = 1.0
        for _ in range(_MOST_TRIES):
            trial = self._function(self._position + length * direction)
            rise = trial.value - self.point.value
            if best is not None and not trial.value > best[1].value:
                break
            if rise >= _SUFFICIENT_RISE * length * slope:
                best = length, trial
                if length < 1 or trial.gradient @ direction < _STILL_STEEP * slope:
                    break
                length *= 3
            else:
                # Go to the top of the parabola through what is known, within limits.
                top = 0.5 * slope * length / (slope * length - rise) if math.isfinite(rise) else 0
                length *= min(max(top, 0.1), 0.5)
        return best

    def _remember(self, step: Floats, fall: Floats) -> None:
        product = float(step @ fall)
        if product > 1e-10 * float(fall @ fall):
            self._secants.append(_Secant(step.astype(np.float32), fall.astype(np.float32), product))

    def _direction(self) -> Floats:
        """Apply the inverse Hessian that the secants imply, by the two-loop recursion."""
        from scipy.linalg.blas import saxpy

        if not self._secants:
            return 0.5 * self.point.gradient

        direction = self.point.gradient.astype(np.float32)
        shares = []
        for step, fall, product in reversed(self._secants):
            shares.append(float(step @ direction) / product)
            direction = saxpy(fall, direction, a=-shares[-1])

        newest = self._secants[-1]
        direction *= newest.product / float(newest.fall @ newest.fall)
        for (step, fall, product), share in zip(self._secants, reversed(shares), strict=True):
            direction = saxpy(step, direction, a=share - float(fall @ direction) / product)
        return direction.astype(np.float64)
