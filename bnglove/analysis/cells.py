"""The groups and periods in which a word is shown, and its rate in each."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from bnglove._utils.arrays import Floats, Ints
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
        titles = [f"{group}, {title}" for title in titles for group in groups]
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

    def rates(self, design: Design, lengths: Ints, documents: Ints, prob: float) -> Floats:
        """Return the uses in a million tokens, the lows and the highs. Copies count once.

        `documents` holds each use's. A cell's N uses are worth N / φ independent ones, for the
        design effect φ that its units show, and they give Jeffreys's interval for a Poisson mean.
        """
        n_cells, level = len(self.keys), (1 + prob) / 2
        by_document = (
            np.array([np.bincount(documents, minlength=len(lengths)), lengths]) * design.worths
        )
        counts, sizes = (np.bincount(self.numbers, each, n_cells) for each in by_document)
        sizes, effects = np.where(sizes > 0, sizes, np.nan), np.ones(n_cells)
        for blocking in design.blockings:
            cells, shape = (
                self.numbers * blocking.n_blocks + blocking.blocks,
                (n_cells, blocking.n_blocks),
            )
            uses, tokens = (
                np.bincount(cells, each, np.prod(shape)).reshape(shape) for each in by_document
            )
            shares = tokens / sizes[:, None]
            freedoms = np.maximum(1 / np.square(shares).sum(axis=1) - 1, 1)
            squares = np.square(uses - counts[:, None] * shares).sum(axis=1) * (1 + 1 / freedoms)
            clump = np.nansum(squares) / counts.sum()  # each cell gets one more of the usual size
            widening = np.square(stdtrit(freedoms, level) / ndtri(level))
            effects = np.maximum(
                effects, widening * (squares + clump**2) / np.maximum(counts + clump, 1)
            )
        low, high = effects * gammaincinv(counts / effects + 0.5, [[1 - level], [level]])
        return 1e6 * np.array([counts, np.minimum(low, counts), high]) / sizes
