"""`Shares`: how one word's uses divide among its senses, by group and over time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove.analysis.concordance import Uses
from bnglove.analysis.leanings import Model
from bnglove.analysis.question import Question
from bnglove.analysis.word_senses.finder import Finder
from bnglove.analysis.word_senses.mixture import Mixture
from bnglove.posterior.contrasts import adjusted_for_many

MOST_USES = 5000  # of a word are read, evenly spaced, which gives a share to within 2%
# Some uses always get the wrong sense, so one that is absent still has a share. It counts as absent
# under this share, if that is also under this part of its largest.
_ABSENT_SHARE, _ABSENT_PART = 0.1, 0.25
_STEPS = 0.25, 0.5, 0.75  # of the documents; the periods that start nearest are the steps in time
_WORDS_A_TASK = 16


@dataclass(frozen=True)
class Shares:
    """A share is the mean probability of a sense, over the uses that have a known word nearby."""

    finder: Finder
    uses: Uses
    mixture: Mixture
    contrasts: Floats  # values, lows, highs and p-values, each of shape (senses, contrasts)

    @classmethod
    def of(cls, finder: Finder, uses: Uses, models: Sequence[Model]) -> "Shares":
        """Find a word's senses, and test their shares if anything is compared."""
        mixture = finder.mixture(uses)
        found = cls(finder, uses, mixture, np.empty((4, len(mixture.shares), 0)))
        if found.n_senses == 1 or not models:
            return found
        rows = found._by_document()
        numbers = np.concatenate([found._regressed(model, *rows) for model in models], axis=2)
        numbers[:3] = numbers[:3].clip(-1, 1)
        return replace(found, contrasts=numbers)

    @property
    def n_senses(self) -> int:
        """The number of senses."""
        return len(self.mixture.shares)

    def read(self) -> tuple[Uses, Floats]:
        """Return the uses that count, and their probabilities."""
        uses = self.uses.at_most(MOST_USES)
        reaches = self.finder.even_reaches[self.finder.question.text.documents_of(uses.places)]
        probabilities, has_words = np.empty((len(reaches), self.n_senses)), reaches < 0
        for reach in np.unique(reaches):
            rows = np.flatnonzero(reaches == reach)
            found = self.finder.probabilities(uses.chosen(rows), self.mixture, reach)
            probabilities[rows], has_words[rows] = found
        return uses.chosen(np.flatnonzero(has_words)), probabilities[has_words]

    @cached_property
    def by_cell(self) -> Floats:
        """Values, lows and highs, each of shape (senses, `Cells.of_periods`).

        Where too few units use the word, there is the plain share and no interval.
        """
        model, rows = Model.of_scores(self.finder.question.design), self._by_document()
        numbers, (documents, weights, shares) = self._regressed(model, *rows)[:3], rows
        masses = model.codes[model.classes[documents]].T * weights
        with np.errstate(invalid="ignore"):
            plain = (masses @ shares).T / masses.sum(axis=1)
        numbers[0] = np.where(np.isnan(numbers[0]), plain, numbers[0])
        return numbers.clip(0, 1)

    def _adjusted(self) -> Floats:
        """Return each contrast's p-value, allowing for the word's others."""
        return adjusted_for_many(self.contrasts[3].ravel()).reshape(self.n_senses, -1)

    def clearest(self) -> Floats:
        """Return the p-value, and the sense, number, value and ends of the main contrast."""
        if np.isnan(self.contrasts[3]).all():
            return np.full(6, np.nan)
        p_value = np.nanmin(adjusted := self._adjusted())
        value, low, high, _ = self.contrasts
        # Of two senses, the one that rises is named.
        sure = np.where(adjusted <= p_value * 1.01, np.clip(0, low, high), np.nan)
        place = np.nanargmax(np.abs(sure) + 1e-6 * np.sign(value))
        sense, contrast = np.unravel_index(place, value.shape)
        return np.array([p_value, sense, contrast, *self.contrasts[:3, sense, contrast]])

    def events(self) -> tuple[dict[int, Any], dict[int, Any]]:
        """Return the senses that were gained and those that were lost, each with the period."""
        question, gained, lost = self.finder.question, {}, {}
        if (periods := question.design.periods) is None or question.design.is_interaction:
            return {}, {}
        for sense in np.flatnonzero((self._adjusted() <= question.settings["fdr"]).any(axis=1)):
            shares, lows, _ = self.by_cell[:, sense]
            known = np.flatnonzero(np.isfinite(lows))
            least = min(_ABSENT_SHARE, _ABSENT_PART * shares[known].max(initial=0))
            present = np.flatnonzero(shares[known] >= least)
            if len(present) and present[0] > 0:
                gained[int(sense)] = periods.names[known[present[0]]]
            if len(present) and present[-1] < len(known) - 1:
                lost[int(sense)] = periods.names[known[present[-1] + 1]]
        return gained, lost

    def _by_document(self) -> tuple[Ints, Floats, Floats]:
        """Return the documents that use the word, their weights as its uses, and their shares."""
        (uses, probabilities), question = self.read(), self.finder.question
        of_uses = question.text.documents_of(uses.places)
        documents, firsts, n_uses = np.unique(of_uses, return_index=True, return_counts=True)
        weights = n_uses * question.design.worths[documents]
        shares = np.add.reduceat(probabilities, firsts) / n_uses[:, None]
        return documents, weights / weights.sum(), shares

    def _regressed(self, model: Model, documents: Ints, weights: Floats, shares: Floats) -> Floats:
        question = self.finder.question
        if not len(documents):
            return np.full((4, self.n_senses, len(model.names)), np.nan)
        found = (model.estimates(question.design, documents, weights, each) for each in shares.T)
        return np.stack([each.numbers(question.settings["prob"]) for each in found], axis=1)


def shares_of(finder: Finder, words: Sequence[Uses]) -> Iterator[list[Shares]]:
    """Find and test the senses of runs of the words. The caller holds BLAS to one thread."""
    models = contrasts_of(finder.question)

    def of_run(start: int) -> list[Shares]:
        return [Shares.of(finder, uses, models) for uses in words[start : start + _WORDS_A_TASK]]

    return ordered_map(of_run, range(0, len(words), _WORDS_A_TASK), finder.question.threads)


def contrasts_of(question: Question) -> list[Model]:
    """Return the pairs of groups or of listed periods, or steps in time, or their products.

    A straight line through shares would run past all and none.
    """
    design, has_breaks = question.design, isinstance(question.settings.get("periods"), list)
    if not question.compares:
        return []
    if design.periods is None or has_breaks:
        return [Model.of_contrasts(design, has_breaks)]
    starts = np.flatnonzero(np.diff(design.periods.of_levels)) + 1
    starts = starts if len(starts) else np.arange(1, len(design.times))
    before = np.cumsum(np.bincount(design.levels))[starts - 1] / len(design.levels)
    models = []
    for start in np.unique(starts[np.abs(before - np.array(_STEPS)[:, None]).argmin(axis=1)]):
        is_after = (np.arange(len(design.times)) >= start).astype(float)
        line = Model.of_contrasts(replace(design, times=is_after), has_breaks=False)
        step = f"from {design.labels[start]} minus before"
        models.append(line._replace(names=[step + n.removeprefix("trend") for n in line.names]))
    return models
