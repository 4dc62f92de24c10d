"""The groups and periods in which a word is shown."""

from typing import Any, NamedTuple

from bnglove._utils.arrays import Ints
from bnglove.analysis.design import Design


class Cells(NamedTuple):
    """The documents by their group, their period, or both."""

    keys: list[Any]
    titles: list[str]
    numbers: Ints  # each document's
    n_groups: int  # that are compared with each other. Their cells stand together

    @classmethod
    def of(cls, design: Design, names: list[Any], titles: list[str], of_levels: Ints) -> "Cells":
        """Divide each of some runs of levels by the groups, if those are not the levels."""
        numbers, groups = of_levels[design.levels], design.group_labels
        if not design.is_interaction:
            return cls(names, titles, numbers, len(names))
        keys = [(group, name) for name in names for group in groups]
        titles = [f"{title}: {group}" for title in titles for group in groups]
        return cls(keys, titles, numbers * len(groups) + design.groups, len(groups))

    @classmethod
    def of_table(cls, design: Design) -> "Cells":
        """Return those of a result's rates."""
        names, of_levels = design.coarse_groups()
        titles = list(map(str, names))
        if design.is_trend and not design.are_periods_named:
            start = design.labels[of_levels.argmax()]
            titles = [f"early (before {start})", f"late (from {start})"]
        return cls.of(design, names, titles, of_levels)

    @classmethod
    def of_periods(cls, design: Design) -> "Cells":
        """Return those of a figure: the calendar periods, or else the groups."""
        if (periods := design.periods) is None:
            return cls.of_table(design)
        return cls.of(design, periods.names, periods.names, periods.of_levels)
