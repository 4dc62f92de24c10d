"""Words' rates on two sides of a comparison: their ratio, its interval, and a test by units.

Each document has an exposure e, and a weight c that is positive on the first side and negative on
the second. Σ e c a = 0 for every covariate a, so the sides are balanced, as in the Mantel-Haenszel
estimate. Uses come in clumps, and a side's N uses are worth N / φ independent ones, where the
design effect φ is measured from the blocks of units (Rao and Scott 1984).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, fdtri, gammaincinv, ndtri, stdtrit, xlogy

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.analysis.covariates import Covariates, coded
from bnglove.analysis.design import Blocking, Design

_LEAST_INFORMATION = 1e-6  # the share of a comparison that the covariates must leave
_LEAST_AMONG_LIKE_SIZES = 0.5  # and that the sources' sizes must, for roots of counts to be tested
_PRIOR_CLUMPS = 2  # at the pooled rate, which shrinking adds to each side
_MOST_LEVERAGE = 0.9  # so that neither one unit nor a perfect fit divides by zero
_TINY = 1e-9


class Ratios(NamedTuple):
    """Logarithms of the first side's rate over the second's, for some words."""

    value: Floats
    low: Floats
    high: Floats
    shrunk: Floats


class _View(NamedTuple):
    """One way to count the uses."""

    counts: Csr
    exposures: Floats
    covariates: Covariates


class _Balanced(NamedTuple):
    view: _View
    weights: Floats  # c
    information: float  # the share of the sides' variance that c keeps


class _Sums(NamedTuple):
    """The uses on each side of each block, on the scale of plain counts."""

    uses: Floats  # (words, sides, blocks)
    exposures: Floats  # (sides, blocks), which add up to 1

    @classmethod
    def of(
        cls,
        counts: Csr,
        exposures: Floats,
        sides: Ints,
        n_sides: int,
        weights: Any,
        blocking: Blocking,
    ) -> "_Sums":
        shape, weights = (n_sides, blocking.n_blocks), weights * np.ones(len(sides))
        cells, n_cells = sides * blocking.n_blocks + blocking.blocks, n_sides * blocking.n_blocks
        shares = np.bincount(cells, exposures * weights, n_cells).reshape(shape)
        uses = _sums_by_cell(counts, weights, cells, n_cells)
        return cls(uses.reshape(-1, *shape), shares / shares.sum())

    def deviances(self, shares: Floats) -> Floats:
        """Return the log-likelihood ratio against these shares of the sides."""
        counts = self.uses.sum(axis=2)
        expected = counts.sum(axis=1, keepdims=True) * shares
        return np.maximum(2 * xlogy(counts, counts / expected).sum(axis=1), 0)

    def statistics(self, log_ratios: Floats) -> Floats:
        """Return the log-likelihood ratio against these, over the design effect if they held."""
        tilted = self.exposures * np.exp(np.outer(log_ratios, [0.5, -0.5]))[..., None]
        tilted /= tilted.sum(axis=(1, 2), keepdims=True)
        counts, shares = self.uses.sum(axis=2), tilted.sum(axis=2)
        residuals = self.uses - counts.sum(axis=1)[:, None, None] * tilted

        def scores(weights: Floats) -> tuple[Floats, Floats]:
            each = weights[:, :1] * residuals[:, 0] - weights[:, 1:] * residuals[:, 1]
            squares = np.square(each).sum(axis=1) + _TINY
            return squares / (counts * np.square(weights)).sum(axis=1), each.sum(1) ** 2 / squares

        # A small side may lack the large clumps by chance, so the sides also count alike.
        (effects, evidence), (alike, _) = scores(shares[:, ::-1]), scores(np.ones((1, 2)))
        # The effects hold the difference itself, so `evidence` is n r² for n blocks, and at most n.
        # Bartlett's -(n - 3/2) log(1 - r²) is what has a chi-square's tail.
        n_blocks = max(int(self.exposures.any(axis=0).sum()), 2)
        explained = np.clip(evidence / n_blocks, _TINY, _MOST_LEVERAGE)
        correction = -(1 - 1.5 / n_blocks) * np.log1p(-explained) / explained
        return correction * self.deviances(shares) / np.maximum(effects, alike)

    def dispersion(self, prob: float) -> tuple[Floats, Floats, Floats]:
        """Return each side's design effect, the common size of a clump, and the sides' overlap.

        The effects are widened as Student's interval is. What two sides share within a block
        cancels from their ratio, which leaves 1 - overlap of its variance.
        """
        counts = self.uses.sum(axis=2)
        leverages = self.exposures / self.exposures.sum(axis=1, keepdims=True)
        residuals = self.uses - counts[..., None] * leverages
        residuals /= np.sqrt(1 - np.minimum(leverages, _MOST_LEVERAGE))
        squares = np.square(residuals).sum(axis=2)
        clump = (np.nansum(squares, axis=1) / counts.sum(axis=1) + _TINY)[:, None]

        padded = counts + clump  # a side that has seen few clumps gets one of the common size
        effects = (squares + clump**2) / padded
        shared = (residuals / padded[..., None]).prod(axis=1).sum(axis=1)
        level, freedoms = (1 + prob) / 2, np.maximum(1 / np.square(leverages).sum(axis=1) - 1, 1)
        widening = np.square(stdtrit(freedoms, level) / ndtri(level))
        return effects * widening, clump, 2 * shared / (effects / padded).sum(axis=1)

    def ratios(self, prob: float) -> Floats:
        """Return the log ratio, the ends of its interval, and the shrunk log ratio."""
        counts, shares = self.uses.sum(axis=2), self.exposures.sum(axis=1)
        effects, clump, overlap = self.dispersion(prob)
        effects *= 1 - overlap[:, None]
        # Under Jeffreys's prior each rate is a gamma variable, so their ratio is an F variable.
        first, second = 2 * (counts / effects).T + 1
        centre = _log_ratio((counts + effects / 2) / shares)
        low, high = centre + np.log(fdtri(first, second, [[(1 - prob) / 2], [(1 + prob) / 2]]))
        value, prior = _log_ratio(counts / shares), _PRIOR_CLUMPS * clump
        shrunk = _log_ratio((counts + prior) / (counts.sum(axis=1)[:, None] * shares + prior))
        return np.array([value, np.minimum(low, value), np.maximum(high, value), shrunk])


def _sums_by_cell(counts: Csr, weights: Floats, cells: Ints, n_cells: int) -> Floats:
    from bnglove.analysis.kernels import sums_by_cell  # it loads numba

    return sums_by_cell((counts.indptr, counts.indices, counts.data), weights, cells, n_cells)


def _log_ratio(rates: Floats) -> Floats:
    return np.log(rates[:, 0] / rates[:, 1])


@dataclass(frozen=True)
class UseCounts:
    """How often each of some words is used in each document of a design. Copies count once."""

    design: Design
    counts: Csr  # (words, documents)
    lengths: Floats

    @classmethod
    def of(cls, text: Concordance, design: Design, words: Sequence[Uses]) -> "UseCounts":
        """Count the uses."""
        documents = text.documents_of(np.concatenate([text.places[:0], *(u.places for u in words)]))
        starts = np.cumsum([0, *(len(uses.places) for uses in words)])
        cells = design.worths[documents], documents, starts
        counts = sparse.csr_array(cells, shape=(len(words), len(design.documents)))
        counts.sum_duplicates()
        return cls(design, counts, text.lengths * design.worths)

    def of_words(self, rows: Ints) -> "UseCounts":
        """Return those of some of the words."""
        return replace(self, counts=self.counts[rows])

    def per_million(self, classes: Ints, n_classes: int = 0) -> Floats:
        """Return the rates in each class of documents, with shape (classes, words)."""
        sizes = np.bincount(classes, self.lengths, n_classes)
        rates = _sums_by_cell(self.counts, 1e6 / sizes[classes], classes, len(sizes))
        return np.where(sizes > 0, rates, np.nan).T

    @np.errstate(all="ignore")  # for a class with no document
    def rates(self, classes: Ints, n_classes: int, prob: float) -> Floats:
        """Return uses per million tokens, lows and highs, each of shape (classes, words)."""
        ends = []
        for blocking in self.design.shown_blockings:
            sums = _Sums.of(self.counts, self.lengths, classes, n_classes, 1.0, blocking)
            counts, effects = sums.uses.sum(axis=2).T, sums.dispersion(prob)[0].T
            shapes = counts / effects + 1 / 2
            ends += [effects * gammaincinv(shapes, (1 + side * prob) / 2) for side in (-1, 1)]
        numbers = np.array([counts, np.minimum(np.min(ends, axis=0), counts), np.max(ends, axis=0)])
        return 1e6 * numbers / np.bincount(classes, self.lengths, n_classes)[:, None]

    @np.errstate(all="ignore")  # for a word that a side never uses
    def tests(self, sides: Ints) -> Floats:
        """Test the documents of side 1 against those of side -1. Those of side 0 are left out.

        Return the p-values, which are the largest under crossing units, and then the deviances.
        """
        # A root depends on its source's size, so it is compared only among sources of like size.
        plain, roots = self._balanced(sides, self._plain), self._balanced(sides, self._roots)
        is_alike = roots.information >= _LEAST_AMONG_LIKE_SIZES * plain.information
        sums = self._sums(roots if is_alike else plain)
        statistic = np.min([each.statistics(np.zeros(1)) for each in sums], axis=0)
        return np.array([chdtrc(1, statistic), sums[0].deviances(sums[0].exposures.sum(axis=1))])

    @np.errstate(all="ignore")
    def ratios(self, sides: Ints, prob: float) -> Ratios:
        """Return the ratios of the sides' rates, with the widest interval under crossing units."""
        sums = self._sums(self._balanced(sides, self._plain))
        values, lows, highs, shrunk = np.stack([each.ratios(prob) for each in sums], axis=1)
        least = np.take_along_axis(shrunk, np.abs(shrunk).argmin(axis=0)[None], 0)[0]
        return Ratios(values[0], lows.min(axis=0), highs.max(axis=0), least)

    @np.errstate(all="ignore")
    def growth(self, sides: Ints, is_late: Ints, prob: float) -> tuple[Ratios, Floats]:
        """Return the sides' ratio in the late documents over that in the others, and its tests."""
        halves = sides * is_late, sides * (1 - is_late)
        late, early = (self.ratios(each, prob) for each in halves)
        first, second = (np.where(np.isinf(r.value), r.shrunk, r.value) for r in (late, early))
        change = first - second
        # Each interval's reach toward the other estimate stands for its error.
        down = np.array([first - late.low, early.high - second])
        up = np.array([late.high - first, second - early.low])
        squares = np.square(np.where(change > 0, down, up))
        common = np.nan_to_num(first - change * squares[0] / squares.sum(axis=0))

        # Wald's test alone has too long a tail for rare words, so the common ratio must fail too.
        sums = (self._sums(self._balanced(half, self._plain)) for half in halves)
        pairs = zip(*sums, strict=True)
        statistics = [one.statistics(common) + other.statistics(common) for one, other in pairs]
        statistics.append(np.square(ndtri((1 + prob) / 2) * change) / squares.sum(axis=0))
        low, high = change - np.hypot(*down), change + np.hypot(*up)
        found = Ratios(late.value - early.value, low, high, np.clip(0, low, high))
        statistic = np.where(np.isnan(found.value), np.nan, np.min(statistics, axis=0))
        return found, np.array([chdtrc(1, statistic), statistic])

    def _balanced(self, sides: Ints, view: _View) -> _Balanced:
        if not sides.min() < 0 < sides.max():
            return _Balanced(view, np.zeros(len(sides)), 0)
        exposures = view.exposures * np.abs(sides)
        weights = view.covariates.residuals(sides.astype(float), exposures) * np.abs(sides)
        variance = exposures @ np.square(sides - np.average(sides, weights=exposures))
        information = float(exposures @ np.square(weights) / variance)
        return _Balanced(view, weights * (information > _LEAST_INFORMATION), information)

    def _sums(self, balanced: _Balanced) -> list[_Sums]:
        """Return those of each blocking. They are NaN if there is nothing to compare."""
        (counts, exposures, _), c = balanced.view, np.abs(balanced.weights)
        sides = (balanced.weights < 0).astype(np.int64)
        typical = np.bincount(sides, exposures * c**2, 2) / np.bincount(sides, exposures * c, 2)
        how = counts, exposures, sides, 2, c / typical[sides]
        return [_Sums.of(*how, each) for each in self.design.blockings]

    @property
    def _plain(self) -> _View:
        return _View(self.counts, self.lengths, self.design.adjustments)

    @cached_property
    def _roots(self) -> _View:
        """The counts if a source's n uses are worth √n.

        On Wikipedia these found 58 of 100 planted rates, where plain counts found 42.
        """
        roots, sources = self.counts.copy(), self.design.sources
        is_first = np.diff(sources[roots.indices], prepend=-1) != 0
        is_first[roots.indptr[:-1][np.diff(roots.indptr) > 0]] = True
        runs = np.cumsum(is_first) - 1
        roots.data /= np.sqrt(np.bincount(runs, roots.data))[runs]
        sizes = np.bincount(sources, self.lengths)[sources]
        of_sizes = coded({"size": np.log(sizes)}, len(sizes), int(sources[-1]) + 1)
        return _View(roots, self.lengths / np.sqrt(sizes), self.design.adjustments.beside(of_sizes))
