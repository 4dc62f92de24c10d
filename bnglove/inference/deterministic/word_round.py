"""A round of steps for the words: on the stand-in likelihood, as long as that tells the truth."""

from typing import NamedTuple, cast

from bnglove.inference.deterministic.lbfgs import Ascent
from bnglove.inference.deterministic.stand_in import StandIn
from bnglove.inference.deterministic.word_objective import Prior, WordObjective, WordPoint
from bnglove.inference.expected_rates import Expectation, Likelihood, Words
from bnglove.support.arrays import Floats, Numbers

_FEWEST_DIMS_TO_STAND_IN = 6  # below it, `exp` costs as much as the products
_TRUSTED_SHARE = 0.5  # of the promised rise


class Climbed(NamedTuple):
    """Where a round ended."""

    words: Words
    expectation: Expectation
    n_steps: int
    rise: float


class WordRound:
    """Starts from `words`. The arguments are those of `WordObjective`."""

    def __init__(
        self,
        likelihood: Likelihood,
        words: Words,
        expectation: Expectation,
        prior: Prior,
        movable: Numbers | None = None,
    ) -> None:
        self._likelihood, self._words, self._expectation = likelihood, words, expectation
        self._objective = WordObjective(likelihood, words, expectation, prior, movable)

    @property
    def gradient(self) -> Floats:
        """The scaled slopes at the start."""
        return self._objective.start.gradient

    def climb(self, most_steps: int, negligible: float) -> Climbed:
        """Step until two rises in a row are below `negligible`."""
        start = self._objective.start
        if self._words.means.shape[1] >= _FEWEST_DIMS_TO_STAND_IN:
            position, n_steps, promised = self._climb_stand_in(most_steps, negligible)
            end = self._exact(position)
            if end.value - start.value > _TRUSTED_SHARE * promised > 0:
                return self._ending_at(end, n_steps)

        ascent = Ascent(self._exact, start, self._likelihood.threads)
        n_steps = ascent.climb(most_steps, negligible)
        return self._ending_at(ascent.point, n_steps)

    def _exact(self, displacement: Floats) -> WordPoint:
        return self._objective.evaluate(displacement, self._likelihood.expect)

    def _climb_stand_in(self, most_steps: int, negligible: float) -> tuple[Floats, int, float]:
        """Tilt it to the true slopes at the start, so that it stays put only at a true optimum."""
        objective = self._objective
        stand_in = StandIn(self._likelihood, self._words, self._expectation)
        start = objective.evaluate(objective.zero, stand_in)
        tilt = self.gradient - start.gradient
        ascent = Ascent(
            lambda displacement: objective.evaluate(displacement, stand_in, tilt),
            start._replace(gradient=self.gradient),
            self._likelihood.threads,
        )
        n_steps = ascent.climb(most_steps, negligible)
        return ascent.position, n_steps, ascent.point.value - start.value

    def _ending_at(self, end: WordPoint, n_steps: int) -> Climbed:
        rise = end.value - self._objective.start.value
        return Climbed(end.words, cast(Expectation, end.expected), n_steps, rise)
