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
from bnglove.analysis.word_regressions import MOST_USES, Study
from bnglove.corpus.entries import Entries, Vocabulary
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.embedding.geometry import unit_vectors
from bnglove.posterior.clustered import Estimates
from bnglove.posterior.contrasts import differences_among
from bnglove.posterior.word_sets import check_disjoint, sets_among

_BASELINE_SAMPLES = 4  # of MOST_USES tokens each, so that it is surer than any one word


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
        return cls(cells.keys, cells.numbers, *[np.eye(len(cells.keys))] * 2, are_means=True)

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


def axis_between(study: Study, poles: Mapping[str, Entries]) -> tuple[Floats, list[list[str]]]:
    """Return the direction from the second pole's words toward the first's, and those words."""
    from bnglove.analysis.context_kernels import BAG_DIMS  # it loads numba

    vectors = study.table[:, :BAG_DIMS]
    known = np.flatnonzero(vectors.any(axis=1))
    words = [study.text.index.words[word] for word in known]
    vocabulary = Vocabulary(WordIndex(words), study.text.tokenizer)
    (positive, negative), _ = sets_among(vocabulary, poles, "common enough to have a vector")
    check_disjoint(words, positive, negative, " and ".join(poles))
    ends = [unit_vectors(vectors[known[pole]]).mean(axis=0) for pole in (positive, negative)]
    axis = np.pad(unit_vectors(ends[0] - ends[1]), (0, study.dims - BAG_DIMS))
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

    Each estimate is less the same estimate for all the tokens. A group that writes more about women
    gives every word more female contexts, and that is no finding about any one of them.
    """

    study: Study
    axis: Floats
    _baselines: dict[bool, Estimates] = field(default_factory=dict)

    def estimates(self, uses: Uses, model: Model) -> Estimates:
        """Regress a word's leans."""
        return self._regressed(self._leans(uses), model).less(self.baseline(model))

    def overall(self, uses: Uses) -> float:
        """Return a word's lean in all the text."""
        return self._leans(uses).mean - float(np.mean([each.mean for each in self._samples]))

    def baseline(self, model: Model) -> Estimates:
        """Regress the leans of all the tokens."""
        if (found := self._baselines.get(model.are_means)) is None:
            samples = [self._regressed(leans, model) for leans in self._samples]
            found = Estimates(*(np.mean(each, axis=0) for each in zip(*samples, strict=True)))
            self._baselines[model.are_means] = found
        return found

    def effect_sizes(self, sets: Sequence[Sequence[Uses]], model: Model) -> Estimates:
        """Return WEAT's: the first set's mean lean less the second's, over the words' deviation.

        The deviation is that in all the text, since noise would raise a small group's own. A word
        counts only where it can be estimated, by how far it lies from its overall lean.
        """
        overall = [np.array([self.overall(uses) for uses in words]) for words in sets]
        spread, parts = np.hstack(overall).std(), []
        for words, means, sign in zip(sets, overall, (1, -1), strict=True):
            found = (self.estimates(uses, model) for uses in words)
            values, influences, variances, visible = map(np.array, zip(*found, strict=True))
            values -= model.are_means * (means - means.mean())[:, None]
            with np.errstate(invalid="ignore"):  # if no word can be estimated
                shares = sign * np.isfinite(values) / np.isfinite(values).sum(axis=0) / spread
            values, weights = np.nan_to_num(values), shares[:, None, None]
            squared = weights**2 * variances, weights[:, 0] ** 2 * visible
            parts.append([shares * values, weights * influences, *squared])
        return Estimates(*(np.vstack(each).sum(axis=0) for each in zip(*parts, strict=True)))

    @cached_property
    def _samples(self) -> list[_Leans]:
        text = self.study.text
        places = np.linspace(1, len(text.ids) - 1, _BASELINE_SAMPLES * MOST_USES)
        places = np.unique(places.astype(text.places.dtype))
        places = places[text.ids[places] != END_OF_DOCUMENT]
        tokens = Uses("", places, places, text.find("").own)
        taken = (np.arange(n, len(places), _BASELINE_SAMPLES) for n in range(_BASELINE_SAMPLES))
        return [self._leans(tokens.chosen(each), is_word=False) for each in taken]

    def _leans(self, uses: Uses, is_word: bool = True) -> _Leans:
        from bnglove.analysis.context_kernels import remove_rescaling  # it loads numba

        documents, weights, contexts = self.study.document_means(uses)
        if is_word and self.study.are_lengths_unequal:
            remove_rescaling(weights, contexts)
        return _Leans(documents, weights, (contexts @ self.axis).astype(float))

    def _regressed(self, leans: _Leans, model: Model) -> Estimates:
        (documents, weights, values), design = leans, self.study.design
        covariates = (design.adjustments if model.are_means else design.covariates).rows(documents)
        regressors = np.hstack([model.codes[model.classes[documents]], covariates])
        at = np.tile(weights @ covariates * model.are_means, (len(model.names), 1))
        blocks = [each.blocks[documents] for each in design.blockings]
        wanted = np.hstack([model.combinations, at])
        return Estimates.of(values, weights, regressors, wanted, blocks, MOST_BLOCKS)
