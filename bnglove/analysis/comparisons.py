"""`Comparison`: a design as the kernels take it, with the difference that all words share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.design import Design
from bnglove.analysis.inference import FEWEST_EFFECTIVE_UNITS, Evidence

_SHIFTED_VIEWS = 2  # the collocates are each word's own, so no shift is common to them
_RANK_TOLERANCE = 1e-4


class Rows(NamedTuple):
    """The documents that use a word. Their weights add up to 1."""

    documents: Ints
    weights: Floats
    views: Floats  # (documents, views, dims)


@dataclass(frozen=True)
class Comparison:
    """The *shift* is the difference that all words share, as when one group has more of a topic."""

    design: Design
    coding: Floats  # of the cells, as in `Design`
    codes: Floats  # of the groups, of which any two are 1 apart. Zeros leave a group out
    shift: Floats  # (views, contrasts, dims)
    influences: Floats  # (blockings, views, blocks, contrasts, dims): the parts of its error

    @classmethod
    def of(cls, design: Design) -> "Comparison":
        """Compare all the groups or times, with no shift yet."""
        from bnglove.analysis.context_kernels import DIMS  # it loads numba

        sizes, codes = np.bincount(design.groups), np.ones((1, 1))
        if len(sizes) > 1:
            codes = np.ascontiguousarray(helmert(len(sizes)).T / np.sqrt(2))
            codes -= np.average(codes, 0, sizes)
        n_blocks = max(each.n_blocks for each in design.all_blockings)
        shape = len(design.all_blockings), _SHIFTED_VIEWS, n_blocks, design.coding.shape[1], DIMS
        influences = np.zeros(shape, np.float32)
        return cls(
            design,
            np.ascontiguousarray(design.coding),
            codes,
            influences[0, :, 0].copy(),
            influences,
        )

    def pooled_sums(self, words: Iterable[tuple[Rows, float]]) -> tuple[Floats, Floats]:
        """Return the scores and the information of each block, summed over weighted words."""
        from bnglove.analysis import regression_kernels as kernels  # it loads numba

        n_blockings, _, n_blocks, size, _ = self.influences.shape
        scores = np.zeros_like(self.influences)
        information = np.zeros((n_blockings, n_blocks, size, size), np.float32)
        for (documents, weights, views), weight in words:
            if len(documents):
                contrasts = kernels.regress(documents, weights, views, *self._arrays)[0]
                for number, blocking in enumerate(self.design.all_blockings):
                    placed = weight * weights, blocking.blocks[documents]
                    kernels.add_scores(contrasts, views, *placed, scores[number])
                    kernels.add_products(contrasts, contrasts, *placed, information[number])
        return scores, information

    def with_shift(self, scores: Floats, information: Floats) -> "Comparison":
        """Solve the regression of `pooled_sums`."""
        inverse = np.linalg.pinv(information[0].sum(axis=0), _RANK_TOLERANCE, hermitian=True)
        shift = inverse @ scores[0].sum(axis=1)
        influences = inverse @ (scores - information[:, None] @ shift[:, None])
        return replace(self, shift=shift.astype("f4"), influences=influences.astype("f4"))

    def between(self, first: int, second: int) -> "Comparison":
        """Compare two of the groups, whose shift follows from that of all."""
        codes = np.zeros((len(self.codes), 1))
        codes[[first, second], 0] = 0.5, -0.5
        coding = self.design.coding_of(codes)
        mapping = (np.linalg.pinv(coding) @ self.coding).astype(np.float32)
        return Comparison(
            self.design, coding, codes, mapping @ self.shift, mapping @ self.influences
        )

    def shift_in(self, documents: Ints, weights: Floats, means: Floats) -> Floats:
        """Return the part of each document's mean context that is due to the shift."""
        from bnglove.analysis import regression_kernels as kernels  # it loads numba

        views, codes = means[:, None].copy(), self.coding[self.design.cells[documents]]
        contrasts = kernels.regress(documents, weights, views, *self._arrays)[0]
        (share,) = kernels.remove_shift(contrasts, weights, self.shift[:1], views)
        return (codes - weights @ codes) @ (share * self.shift[0])

    def write_evidence(self, rows: Rows, word: int, evidence: list[Evidence]) -> None:
        """Regress a word's views on the design, and fill in its evidence under each blocking."""
        from bnglove.analysis import regression_kernels as kernels  # it loads numba

        design, (documents, weights, views) = self.design, self._compared(rows)
        if not len(documents):
            return
        means, covariates = views[:, 0].copy(), self._arrays[1]
        regression = kernels.regress(documents, weights, views, *self._arrays)
        shares = kernels.remove_shift(regression[0], weights, self.shift, views)
        total = kernels.total_scores(regression[0], weights, views, design.is_trend)
        found = documents, weights, means, views, regression, shares, total, covariates
        for blocking, influences, (grams, numbers) in zip(
            design.all_blockings, self._influences, evidence, strict=True
        ):
            order = np.argsort(blocking.units[documents], kind="stable")
            arrays = order, blocking.units, blocking.blocks, influences
            kernels.score_blocks(*found, arrays, FEWEST_EFFECTIVE_UNITS, grams[word], numbers[word])

    def _compared(self, rows: Rows) -> Rows:
        """Return the rows of the groups that are compared, with a copy of their views."""
        documents, weights, views = rows
        if self.codes.any(axis=1).all():
            return Rows(documents, weights, views.copy())
        kept = np.flatnonzero(self.codes[self.design.groups[documents], 0])
        return Rows(documents[kept], weights[kept] / weights[kept].sum(), views.take(kept, axis=0))

    @cached_property
    def _influences(self) -> list[Floats]:
        pairs = zip(self.influences, self.design.all_blockings, strict=True)
        return [influences[:, : blocking.n_blocks].copy() for influences, blocking in pairs]

    @cached_property
    def _arrays(self) -> tuple[Any, Any]:
        """The design and the covariates, as `regress` takes them."""
        design, n_times = self.design, len(self.design.times)
        arrays = design.cells, design.levels, design.groups, self.coding, self.codes, n_times
        return arrays, tuple(design.covariates)
