"""The nearest words, with their cosines corrected for having been chosen as the largest.

Among thousands of noisy cosines, the largest are those that noise has raised. On Fisher's scale z,
the cosines of a word's nearest have an exponential tail, whose scale s is measured in the fit. So
Tweedie's formula (Efron 2011) takes variance / s from each. Here that is done as a factor,

    z exp(-variance / (s |z|)),

which keeps the sign. Words are ranked by the result, so a precise word overtakes a lucky one.

A cosine that keeps some share of its size keeps that share of its noise's variance, as a shrunk
normal mean does. But how much of it was luck is uncertain. If luck were all or nothing, that would
add a variance of the part taken off times the part left, as far as noise can reach.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove.embedding.geometry import nearest

# The noise has heavier tails than a normal's, and the chosen words lie far out in them. So the
# variance counts _IN_THE_TAIL times in the correction. Luck is seldom all or nothing, and has
# _DOUBT_OF_LUCK of that variance. Both were fitted on the corpora that docs/calibration.md names.
_IN_THE_TAIL, _DOUBT_OF_LUCK = 4.5, 0.22
_MOST_LUCK = 4  # sds; in a tight cluster the tail has no width, but little of a cosine is luck

_CANDIDATES_A_NEIGHBOUR, _FEWEST_CANDIDATES = 5, 50  # by the plain cosine
_RIVALS = 500  # further words, which only lower the others' probabilities
_WORDS_FOR_THE_TAIL, _TAIL_LENGTH = 128, 60
_LARGEST_COSINE = 1 - 1e-6
_TINY = 1e-12
_MOST_STEPS, _EXCESS_ALLOWED = 100, 1e-10  # bisection alone would take 55 to the last bit


class Nearest(NamedTuple):
    """Some words, nearest first, along the last axis."""

    places: Ints
    cosines: Floats  # corrected
    low: Floats
    high: Floats


def n_candidates(topn: int) -> int:
    """Return among how many of the largest plain cosines the `topn` nearest are chosen."""
    return max(_FEWEST_CANDIDATES, _CANDIDATES_A_NEIGHBOUR * topn)


class Neighbourhoods:
    """Unit vectors, with what each word and the shared metric add to a cosine's variance."""

    def __init__(self, directions: Floats, blurs: Floats, metric_sd: float) -> None:
        self._directions, self.blurs = directions.astype(np.float32), blurs
        self._shared_variance = metric_sd**2

        # Words are asked about roughly as often as they are used, so precise ones count for more.
        ranks = np.geomspace(len(blurs) ** 0.4, len(blurs), _WORDS_FOR_THE_TAIL).astype(int) - 1
        words = np.argsort(blurs, kind="stable")[np.unique(ranks)]
        length = min(_TAIL_LENGTH, 2 + len(blurs) // 4)
        found = nearest(self._directions, self._directions[words], length, words[:, None].tolist())
        tails = _fisher(np.array([cosines for _, cosines in found]))
        excesses = tails[:, :-1] - tails[:, -1:]
        self._tail_scale = float(excesses.mean()) + _TINY if excesses.size else 1 / _TINY

    def choose(
        self, places: Ints, cosines: Floats, query_blurs: Floats | float, topn: int, prob: float
    ) -> Nearest:
        """Return the `topn` nearest of each query's candidates, given their plain cosines."""
        centres, sds = self._corrected(places, cosines, query_blurs)
        best = np.argsort(-centres, axis=-1, kind="stable")[..., :topn]
        places = np.take_along_axis(places, best, -1)
        centres, sds = (np.take_along_axis(each, best, -1) for each in (centres, sds))
        reach = ndtri((1 + prob) / 2) * sds
        return Nearest(places, centres, *np.clip([centres - reach, centres + reach], -1, 1))

    def search(
        self,
        queries: Floats,
        query_blurs: Sequence[float],
        excluded: Sequence[Sequence[int]],
        topn: int,
        prob: float,
    ) -> Iterator[tuple[Nearest, Floats]]:
        """Yield each unit query's nearest, and each one's probability of being among them."""
        n = n_candidates(topn)
        found = nearest(self._directions, queries, n + _RIVALS, excluded)
        for (places, cosines), blur in zip(found, query_blurs, strict=True):
            chosen = self.choose(places[:n], cosines[:n], blur, topn, prob)
            centres, sds = self._corrected(places, cosines, blur)
            own = (chosen.places[:, None] == places[:n]).argmax(axis=1) if len(places) else places
            yield chosen, _chances_of_leading(centres, sds, topn)[own]

    def _corrected(
        self, places: Ints, cosines: Floats, query_blurs: Floats | float
    ) -> tuple[Floats, Floats]:
        """Return the cosines that another corpus is expected to give, and their sds."""
        blurs, z = self.blurs[places] + query_blurs, _fisher(cosines)
        centres = np.tanh(z * np.exp(-_IN_THE_TAIL * blurs / (self._tail_scale * abs(z) + _TINY)))
        plain = np.tanh(z)
        most = _MOST_LUCK * np.sqrt(blurs * (1 - np.square(plain)))
        centres = np.clip(centres, plain - most, plain + most)
        kept = (abs(centres) + _TINY) / (abs(plain) + _TINY)
        noise = kept * blurs + self._shared_variance  # which moves all of a neighbourhood together
        doubt = _DOUBT_OF_LUCK * abs(plain - centres) * np.minimum(abs(centres), most)
        return centres, np.sqrt(noise * (1 - np.square(centres)) + doubt)


def _fisher(cosines: Floats) -> Floats:
    return np.arctanh(np.clip(cosines.astype(np.float64), -_LARGEST_COSINE, _LARGEST_COSINE))


def _chances_of_leading(centres: Floats, sds: Floats, topn: int) -> Floats:
    """Return each one's chance of lying within the angle that `topn` are expected to lie within.

    An angle is the size of a normal variable. A normal cosine would let noisy words pass 1, and so
    overtake the very nearest.
    """
    if topn >= len(centres):
        return np.ones(len(centres))
    sds = sds / np.sqrt(1 - np.square(centres)) + _TINY
    angles = np.hypot(np.arccos(centres), sds * np.maximum(centres, 0))  # with noise to one side

    # Newton's method within a bracket. To import SciPy's takes as long as to open a large fit.
    low, high = 0.0, float(np.max(angles + 10 * sds))
    level = float(np.partition(angles, topn - 1)[topn - 1])
    for _ in range(_MOST_STEPS):
        z = np.array([level - angles, -level - angles]) / sds
        chances = np.subtract(*ndtr(z))
        if abs(excess := float(chances.sum()) - topn) < _EXCESS_ALLOWED:
            break
        low, high = (low, level) if excess > 0 else (level, high)
        density = float((np.exp(-z * z / 2) / sds).sum()) / math.sqrt(2 * math.pi)
        level -= excess / (density + _TINY)
        level = level if low < level < high else (low + high) / 2
    return chances
