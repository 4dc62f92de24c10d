"""Where a word's uses lie on an axis: its lean in each group and period, and their contrasts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.words import WordIndex
from bnglove.analysis.cells import Cells
from bnglove.analysis.concordance import Uses
from bnglove.analysis.design import MOST_BLOCKS, Design
from bnglove.analysis.embedding_regression import COMMON_USES, Study
from bnglove.corpus.entries import Entries, Vocabulary
from bnglove.embedding.geometry import unit_vectors
from bnglove.posterior.clustered import Estimates
from bnglove.posterior.contrasts import differences_among
from bnglove.posterior.word_sets import check_disjoint, sets_among

# The baseline rests on about a hundred thousand uses, so that it is surer than any one word.
_REFERENCES, _LOWEST_RANK, _USES_A_REFERENCE = 200, 1000, 2000
_OUTLYING = 6  # median absolute deviations, which are four standard deviations


class Model(NamedTuple):
    """What is estimated: `combinations` of the coefficients of each class's `codes`."""

    names: Sequence[Any]
    classes: Ints  # each document's
    codes: Floats
    combinations: Floats
    are_means: bool = False  # at the average covariates, and not contrasts

    @classmethod
    def of_scores(cls, design: Design) -> "Model":
        """Return the mean in each group, each period, or each group in each period."""
        cells = Cells.of_periods(design)
        each = np.eye(len(cells.keys))
        return cls(cells.keys, cells.numbers, each, each, are_means=True)

    @classmethod
    def of_contrasts(cls, design: Design, has_breaks: bool) -> "Model":
        """Return the pairs of groups, the trend or the pairs of periods, or their products."""
        names, pairs = differences_among(design.group_labels, design.pairs)
        groups = cls(names, design.groups, np.eye(len(design.group_labels)), pairs)
        if design.periods is None:
            return groups
        times = cls(["trend"], design.levels, design.times[:, None], np.ones((1, 1)))
        if has_breaks:
            later = (pair[::-1] for pair in combinations(range(len(design.times)), 2))
            names, pairs = differences_among(design.periods.names, later)
            times = cls(names, design.levels, np.eye(len(design.times)), pairs)
        if not design.is_interaction:
            return times
        return cls(
            [f"{time} in {group}" for time in times.names for group in groups.names],
            design.cells,
            np.kron(times.codes, groups.codes),
            np.kron(times.combinations, groups.combinations),
        )

    def estimates(
        self, design: Design, documents: Ints, weights: Floats, values: Floats
    ) -> Estimates:
        """Regress a value of each of some documents. Their weights add up to 1."""
        covariates = (design.adjustments if self.are_means else design.covariates).rows(documents)
        regressors = np.hstack([self.codes[self.classes[documents]], covariates])
        at = np.tile(weights @ covariates * self.are_means, (len(self.names), 1))
        blockings = design.shown_blockings if self.are_means else design.blockings
        blocks = [each.blocks[documents] for each in blockings]
        wanted = np.hstack([self.combinations, at])
        return Estimates.of(values, weights, regressors, wanted, blocks, MOST_BLOCKS)


def axis_between(study: Study, poles: Mapping[str, Entries]) -> tuple[Floats, list[list[str]]]:
    """Return the direction from the second pole's words toward the first's, and those words."""
    from bnglove.analysis.context_kernels import BAG_DIMS, DIMS  # it loads numba

    if not (vectors := study.table[:, :BAG_DIMS]).any():
        raise ValueError("no two words occur together more than by chance, so there is no axis")
    known = np.flatnonzero(vectors.any(axis=1))
    words = [study.text.index.words[word] for word in known]
    vocabulary = Vocabulary(WordIndex(words), study.text.tokenizer)
    (positive, negative), _ = sets_among(vocabulary, poles, "common enough to have a vector")
    check_disjoint(words, positive, negative, " and ".join(poles))
    ends = [unit_vectors(vectors[known[pole]]).mean(axis=0) for pole in (positive, negative)]
    axis = np.pad(unit_vectors(ends[0] - ends[1]), (0, DIMS - BAG_DIMS))
    return axis, [[words[n] for n in pole] for pole in (positive, negative)]


class _Leans(NamedTuple):
    """The documents that use a word, and their mean leans."""

    documents: Ints
    weights: Floats
    values: Floats

    @property
    def mean(self) -> float:
        return float(self.weights @ self.values)


@dataclass(frozen=True)
class Leanings:
    """A use's lean is the cosine between its context and the axis.

    Each estimate is less the *baseline*, which is the same estimate for the usual word. A group
    that writes more about women gives every word more female contexts, and that is no finding about
    any one of them.
    """

    study: Study
    axis: Floats
    _baselines: dict[bool, Estimates] = field(default_factory=dict)

    def numbers(self, uses: Uses, model: Model) -> Floats:
        """Return a word's values, lows, highs and p-values.

        A word may escape the baseline, as one in a fixed phrase does. So the p-value is for any
        share of it from none to all.
        """
        own, baseline = self._regressed(self._leans(uses), model), self.baseline(model)
        nulls = np.sort([0 * baseline.values, -baseline.values], axis=0)
        return own.less(baseline).numbers(self.study.prob, nulls=nulls)

    def baseline(self, model: Model) -> Estimates:
        """Return the mean over common words, but for those that stand far out."""
        if model.are_means not in self._baselines:
            words, weights = self._references
            values = np.array([self._centred(each, model).values for each in words])
            values[:, np.isnan(values).all(axis=0)] = 0  # of which NumPy would warn
            gaps = np.abs(values - np.nanmedian(values, axis=0))
            is_usual = gaps <= _OUTLYING * np.nanmedian(gaps, axis=0)
            self._baselines[model.are_means] = self._mean(words, weights[:, None] * is_usual, model)
        return self._baselines[model.are_means]

    def effect_sizes(self, sets: Sequence[Sequence[Uses]], model: Model) -> Floats:
        """Return WEAT's `numbers`: one set's mean lean less the other's, over their deviation.

        The deviation is that in all the text, since noise would raise a small group's own.
        """
        first, second = ([self._leans(uses) for uses in words] for words in sets)
        spread = np.std([each.mean for each in first + second])
        one, other = (self._mean(w, np.ones((len(w), 1)), model) for w in (first, second))
        return one.plus(other, -1).times(1 / spread).numbers(self.study.prob)

    @cached_property
    def _references(self) -> tuple[list[_Leans], Floats]:
        """Common words, evenly spaced in rank. One with n uses weighs √n."""
        text = self.study.text
        n_common = min(text.n_words_with(COMMON_USES), _LOWEST_RANK)
        ranks = np.unique(np.linspace(0, n_common - 1, _REFERENCES).astype(int)).tolist()
        words = [text.uses(rank).at_most(_USES_A_REFERENCE) for rank in ranks]
        return list(map(self._leans, words)), np.sqrt([len(uses.places) for uses in words])

    def _mean(self, words: Sequence[_Leans], weights: Floats, model: Model) -> Estimates:
        """Average the words' estimates, with weights of shape (words, estimates).

        A word counts only where it can be estimated. So that its absence moves no mean, each word
        counts by how far it lies from its own overall lean.
        """
        total, summed = np.zeros(len(model.names)), Estimates(*np.zeros((4, 1)))
        for leans, weight in zip(words, weights, strict=True):
            found = self._centred(leans, model)
            weight = weight * np.isfinite(found.values)
            found = found._replace(values=np.nan_to_num(found.values))
            total, summed = total + weight, summed.plus(found, weight)
        overall = np.average([each.mean for each in words], weights=weights.max(axis=1) + 1e-12)
        mean = summed.times(1 / np.where(total > 0, total, np.nan))
        return mean._replace(values=mean.values + model.are_means * overall)

    def _centred(self, leans: _Leans, model: Model) -> Estimates:
        return self._regressed(leans._replace(values=leans.values - leans.mean), model)

    def _leans(self, uses: Uses) -> _Leans:
        from bnglove.analysis.context_kernels import remove_rescaling  # it loads numba

        documents, weights, contexts = self.study.document_means(uses)
        if self.study.are_lengths_unequal:
            remove_rescaling(weights, contexts.reshape(len(contexts), 1, len(self.axis)))
        return _Leans(documents, weights, (contexts @ self.axis).astype(float))

    def _regressed(self, leans: _Leans, model: Model) -> Estimates:
        return model.estimates(self.study.design, *leans)
