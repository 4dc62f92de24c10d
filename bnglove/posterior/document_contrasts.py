"""Contrasts among the mean scores of groups of documents."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.corpus.units.labels import Labels
from bnglove.corpus.units.partitions import Units
from bnglove.posterior.clustered import Estimates
from bnglove.posterior.contrasts import differences_among

_MOST_PAIRED = 30  # groups, which have 435 pairs
_MOST_TIMES = 256  # for the search of units, which merges them into periods in any case
_BLOCKS = 64  # into which the units are dealt


def contrasts_among(
    labels: list[Any],
    groups: Ints,
    scores: Floats,
    units_for: Callable[[Labels], Units],
    sds_of: Callable[[Floats], Floats],
    prob: float,
) -> tuple[list[str], Floats]:
    """Return the contrasts' names, and their values, lows, highs and p-values.

    `groups` and `scores` are the documents'. `sds_of` gives the vectors' part in the error of each
    row's weighted sum of the groups' means.
    """
    n_groups, sizes = len(labels), np.bincount(groups, minlength=len(labels))
    names: list[str] = []
    found: list[Floats] = [np.empty((4, 0))]

    def add(these: list[str], tested: Labels, codes: Floats, wanted: Floats) -> None:
        # Documents of one group that share all their blocks are one row of the regression.
        blocks = [each.numbers % _BLOCKS for each in units_for(tested).partitions]
        (of_rows, *blocks), rows = np.unique([groups, *blocks], axis=1, return_inverse=True)
        weights = np.bincount(rows.ravel()).astype(float)
        means = np.bincount(rows.ravel(), scores) / weights
        estimates = Estimates.of(means, weights, codes[of_rows], wanted, blocks, _BLOCKS)
        of_means = wanted @ np.linalg.pinv((codes.T * sizes) @ codes) @ (codes.T * sizes)
        names.extend(these)
        found.append(estimates.numbers(prob, sds_of(of_means)))

    if np.count_nonzero(sizes) > 2 and (times := _as_times(labels)) is not None:
        periods = np.unique(Labels(groups, True).periods(_MOST_TIMES), return_inverse=True)[1]
        line = np.column_stack([(times - times[0]) / (times[-1] - times[0]), np.ones(n_groups)])
        add(["trend"], Labels(periods, True), line, np.eye(1, 2))
    if np.count_nonzero(sizes) > 1 and n_groups <= _MOST_PAIRED:
        pairs, rows = differences_among(labels, combinations(range(n_groups), 2))
        add(pairs, Labels(groups, False), np.eye(n_groups), rows)
    return names, np.hstack(found)


def _as_times(labels: list[Any]) -> Floats | None:
    """Return the labels as numbers, if they are numbers or dates."""
    if all(hasattr(label, "year") for label in labels):
        return np.array(labels, "M8[us]").astype(float)
    is_numbers = all(isinstance(label, int | float) for label in labels)
    return np.array(labels, float) if is_numbers else None
