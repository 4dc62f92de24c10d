"""A word's course over time: its place along the direction of change, and when it turned."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.adjusted_means import Usage, effective_number
from bnglove.embedding.geometry import unit_vectors

_TIE = 1e-6
_ROUNDING = 1e-12  # times run from 0 to 1


class TurningPoint(NamedTuple):
    """The first time by which half of a change had happened, with its interval.

    Attributes
    ----------
    value, low, high : number or date
        Each is one of the corpus's own times.
    """

    value: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Course:
    """Each document's place along the direction of change, and the levels of the turning point."""

    usage: Usage
    places: Floats
    turn: int
    earliest: int
    latest: int

    @classmethod
    def of(cls, usage: Usage) -> "Course":
        """Fit a ramp between two flat stretches. A sudden change is a ramp of one step."""
        from bnglove.analysis.kernels import fit_ramps  # it loads numba

        design, weights = usage.study.design, usage.weights
        contrasts = design.coding[design.cells[usage.documents]]
        places, shape = _cross_fitted_places(usage, contrasts)
        regressors, solver = usage.regression(contrasts)
        residuals = usage.residuals(places[:, None])
        residuals -= regressors @ (solver @ residuals)
        fitted = (contrasts - weights @ contrasts) @ (solver @ places)
        gap, adjusted = _of_gap(usage, residuals[:, 0] + fitted, shape)

        times = design.times
        shares, sums = gap.by_level(gap.weights), gap.by_level(gap.weights * adjusted)
        starts, ends, slopes, explained = fit_ramps(times, shares, sums)
        best, middles = int(np.argmax(explained)), (times[starts] + times[ends]) / 2

        # Each middle is rounded up to one of the times, and the best ramp of each time is a rival.
        rounded, peaks = np.searchsorted(times, middles - _ROUNDING), np.zeros(len(times))
        np.maximum.at(peaks, rounded, explained.view(float))  # slow for the dtype that numba gives
        rivals = np.flatnonzero(explained == peaks[rounded])
        rivals = np.r_[best, rivals[np.unique(rounded[rivals], return_index=True)[1]]]
        first, last = times[starts[rivals], None], times[ends[rivals], None]
        curves = slopes[rivals, None] * np.clip((times - first) / (last - first), 0, 1)
        noises = _noises(gap, adjusted, curves - (curves @ shares)[:, None])

        # Ramps tie where the word is not used. Likely ones are within Hansen's (2000) bound.
        least, bound = (1 - _TIE) * explained[best], -2 * np.log(1 - np.sqrt(usage.study.prob))
        tied = middles[explained >= least]
        likely = middles[rivals[explained[rivals] >= least - bound * noises]]
        bounds = np.array([(tied.min() + tied.max()) / 2, likely.min(), likely.max()])
        turns = np.searchsorted(times, bounds - _ROUNDING)
        turn, earliest, latest = np.clip(turns, usage.levels.min() + 1, usage.levels.max()).tolist()
        return cls(usage, places * (np.sign(slopes[best]) or 1), turn, earliest, latest)

    @property
    def turning_point(self) -> TurningPoint:
        """The turning point in the corpus's own times."""
        design = self.usage.study.design
        low, high = design.span(self.earliest)[0], design.span(self.latest)[1]
        return TurningPoint(design.labels[self.turn], low, high)


def _of_gap(usage: Usage, places: Floats, shape: Floats) -> tuple[Usage, Floats]:
    """Return weights and places that follow the gap between the groups, if there are any.

    If a group's places are g times one course, then those over g estimate it, with weights w g².
    """
    design, codes = usage.study.design, usage.study.comparison.codes
    if not design.is_interaction:
        return usage, places
    loadings = codes @ np.linalg.svd(shape.reshape(-1, codes.shape[1]))[2][0]
    loadings = loadings[design.groups[usage.documents]]
    weights = usage.weights * loadings**2 / (usage.weights @ loadings**2)
    places = places / np.where(weights > 0, loadings, 1)
    return replace(usage, weights=weights), places - weights @ places


def _noises(usage: Usage, places: Floats, curves: Floats) -> Floats:
    """Return the variance of the errors' mean, judged by where each curve leaves the first.

    That is Σ w² g² (e² + e g + g² / 3) / Σ w g² over the documents, for errors e about the first
    curve and gaps g. The bracket is the mean squared error on the way from one curve to the other.
    """
    weights, errors, gaps = usage.weights, places - curves[0, usage.levels], curves[0] - curves
    by_power = [usage.by_level(weights**2 * errors**power) for power in range(3)]
    squares = np.square(gaps)
    noises = squares @ by_power[2] + (squares * gaps) @ by_power[1] + squares**2 @ by_power[0] / 3
    totals = squares @ usage.by_level(weights)
    return _design_effect(usage, errors) * noises / np.where(totals > 0, totals, 1)


def _design_effect(usage: Usage, errors: Floats) -> float:
    """Return the variance of the errors' mean by units, over that by documents."""
    design, weighted = usage.study.design, usage.weights * errors

    def variance(units: Ints) -> float:
        n_effective = effective_number(units, usage.weights)
        squares = np.square(np.bincount(units, weighted)).sum()
        return squares * n_effective / max(n_effective - 4, 1)  # a ramp has four parameters

    partitions = design.sources, *(each.units for each in design.blockings)
    largest = max(variance(units[usage.documents]) for units in partitions)
    return largest / float(weighted @ weighted) if largest else 1


def _cross_fitted_places(usage: Usage, contrasts: Floats) -> tuple[Floats, Floats]:
    """Project each context on the direction of change that the other blocks show.

    A direction that was fitted to the same documents would find a change in pure noise. Also
    return the shape of that change, as weights of the contrasts.
    """
    contrasts, contexts = usage.residuals(contrasts), usage.residuals(usage.contexts)
    shape = np.linalg.svd((contrasts.T * usage.weights) @ contexts, full_matrices=False)[0][:, 0]
    cells = usage.weights * (contrasts @ shape), usage.blocks, np.arange(len(contexts) + 1)
    scores = sparse.csc_array(cells, (usage.blocking.n_blocks, len(contexts))) @ contexts
    directions = unit_vectors(scores.sum(axis=0) - scores)

    mean = usage.weights @ usage.contexts
    places = np.einsum("dk,dk->d", usage.contexts - mean, directions[usage.blocks])
    return (places - usage.weights @ places) / (np.linalg.norm(mean) or 1), shape
