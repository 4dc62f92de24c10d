"""Whether a question can be answered: enough units, and something left to compare."""

import warnings
from collections.abc import Mapping

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.messages import Message, brief, keyword
from bnglove.analysis.columns import Covariates, as_numbers, coded, is_ordered, plain_values
from bnglove.corpus.units.partitions import Partition
from bnglove.io.tables.rows import listed

FEWEST_UNITS_A_GROUP = 4  # two such groups have only 128 patterns of signs
FEWEST_UNITS_OF_A_TREND = 2 * FEWEST_UNITS_A_GROUP
MOST_GROUPS = 100
_MISSING_MARKS = frozenset(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan"])
_MOST_LISTED = 5
_ON_CHOOSING = (
    "If you know the true units, name them with "
    + keyword("independent")
    + ", or pass "
    + keyword("independent", "document")
    + " if no documents go together."
)
_DETERMINED = 1e-6  # the share of the contrasts' variance that the covariates must leave


def check_times(times: Numbers, named: Message) -> None:
    """Refuse a single time."""
    if len(distinct := np.unique(times)) == 1:
        raise ValueError(
            named + f" has only one value, {distinct[0]}, so there is no trend to test"
        )


def check_units_of_trend(partition: Partition) -> None:
    """Refuse too few units."""
    if partition.n_units < FEWEST_UNITS_OF_A_TREND:
        raise ValueError(
            f"too little evidence: a trend needs at least {FEWEST_UNITS_OF_A_TREND} independent "
            f"units, and there are {partition}. Give finer dates if you have them, or compare the "
            "times as groups with differences. " + _ON_CHOOSING
        )


def check_groups(values: Numbers, named: Message) -> None:
    """Refuse a single group, or too many."""
    distinct, sizes = np.unique(values, return_counts=True)
    labels = plain_values(distinct)
    if len(labels) < 2:
        raise ValueError(
            named + f" has only one group with any text ({listed(labels)}), and at least two "
            "are needed"
        )
    for label in _MISSING_MARKS.intersection(labels):
        warnings.warn(
            f"{label!r} in " + named + " was taken as a group. If it marks a missing value, blank "
            "it or leave those documents out.",
            stacklevel=5,
        )
    n_large = np.count_nonzero(sizes >= FEWEST_UNITS_A_GROUP)
    if n_large > MOST_GROUPS or (n_large < 2 and len(labels) > MOST_GROUPS):
        raise ValueError(
            named + f" has {len(labels):,} groups, and the limit is {MOST_GROUPS}; merge some, or "
            "use trends if it is a number or a date"
        )


def in_large_groups(values: Numbers, partition: Partition, was_found: bool) -> Numbers:
    """Return which documents are in groups with enough units."""
    distinct, groups = np.unique(values, return_inverse=True)
    sizes = np.bincount(np.unique(partition.numbers * len(distinct) + groups) % len(distinct))
    is_large = sizes >= FEWEST_UNITS_A_GROUP
    if is_large.all():
        return is_large[groups]

    labels, small = plain_values(distinct), np.flatnonzero(~is_large)
    described = ", ".join(
        f"{brief(labels[group])} has {sizes[group]}" for group in small[:_MOST_LISTED]
    )
    finding = (
        f"each group needs at least {FEWEST_UNITS_A_GROUP} independent units, and {described}"
        + ", ..." * (len(small) > _MOST_LISTED)
        + f". The units are {partition}."
    )
    if was_found:
        finding += " " + _ON_CHOOSING
    if is_large.sum() < 2:
        raise ValueError("too little evidence: " + finding)
    warnings.warn(f"{len(small):,} group(s) were left out, since " + finding, stacklevel=5)
    return is_large[groups]


def check_identified(
    adjusted: Mapping[str, Numbers],
    covariates: Covariates,
    levels: Ints,
    coding: Floats,
    is_trend: bool,
    named: Message,
) -> None:
    """Refuse covariates that leave nothing to compare."""
    if not adjusted:
        return

    def leaves_nothing(covariates: Covariates) -> bool:
        matrix, sizes = covariates.matrix(), np.bincount(levels)
        centred = coding - np.average(coding, 0, sizes)
        in_level = sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))
        moments, gram = (matrix.T @ in_level) @ centred, (matrix.T @ matrix).toarray()
        explained = np.sum(moments * np.linalg.lstsq(gram, moments, 1e-12)[0])
        return bool(explained > (1 - _DETERMINED) * sizes @ np.square(centred).sum(axis=1))

    def determines(name: str, column: Numbers) -> bool:
        if not is_ordered(column):
            return leaves_nothing(coded({name: column}, len(column), len(column)))
        # A number determines the level if the levels' ranges do not overlap.
        pairs = np.unique([as_numbers(column), levels], axis=1)
        is_function = len(np.unique(pairs[0])) == pairs.shape[1]
        return is_function and np.count_nonzero(np.diff(pairs[1])) == len(coding) - 1

    guilty = [name for name, column in adjusted.items() if determines(name, column)]
    if guilty or leaves_nothing(covariates):
        raise ValueError(
            f"{listed(guilty or list(adjusted))} in "
            + keyword("adjust_for")
            + f" determines the {'time' if is_trend else 'group'} of "
            + named
            + ", so nothing is left to compare; leave it out. A column of speakers belongs in "
            + keyword("independent")
        )
