"""`Shares`: how one word's uses divide among its senses, by group and over time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove.analysis.adjusted_means import effective_number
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
_WORDS_A_TASK, _TINY = 16, 1e-12
# The mixture's idea of a sense is itself inexact, however many uses there are. That adds an error
# to a share, and a relative one to a difference, which grow as the root of the doubt p (1 - p).
# These were chosen on senses planted in Wikipedia AB, with another seed than the benchmark's.
_SHARE_ERROR, _CONTRAST_ERROR = 0.3, 0.6


class _Documents(NamedTuple):
    """The documents that use a word."""

    rows: Ints
    weights: Floats  # as its uses; they add up to 1
    shares: Floats  # (documents, senses)
    doubts: Floats  # the same: the mean of p (1 - p)


@dataclass(frozen=True)
class Shares:
    """A share is among the uses that have a known word nearby."""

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
        documents = found._by_document()
        numbers = np.concatenate([found._regressed(model, documents) for model in models], axis=2)
        overall, doubts = documents.weights @ documents.shares, documents.weights @ documents.doubts
        overlaps = doubts / np.maximum(overall * (1 - overall), _TINY)
        errors = _CONTRAST_ERROR * np.sqrt(overlaps)[:, None] * numbers[0]
        numbers[:3] = found._widened(numbers[0], numbers[2] - numbers[0], errors).clip(-1, 1)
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
        model, documents = Model.of_scores(self.finder.question.design), self._by_document()
        values, _, highs, _ = self._regressed(model, documents)
        masses = model.codes[model.classes[documents.rows]].T * documents.weights
        with np.errstate(invalid="ignore"):
            plain, doubts = ((masses @ each).T / masses.sum(axis=1) for each in documents[2:])
        shares = np.where(np.isnan(values), plain, values).clip(0, 1)
        errors = _SHARE_ERROR * np.sqrt(doubts)
        shares, lows, highs = self._widened(shares / shares.sum(axis=0), highs - values, errors)
        unseen = np.array([self._unseen(documents.rows, each) for each in masses])
        return np.clip([shares, np.minimum(lows, 1 - unseen), np.maximum(highs, unseen)], 0, 1)

    @property
    def _quantile(self) -> float:
        return float(ndtri((1 + self.finder.question.settings["prob"]) / 2))

    def _unseen(self, documents: Ints, masses: Floats) -> float:
        """Return the share that a sense may have though none of these units has it (Wilson's)."""
        blockings, total = self.finder.question.design.blockings, masses.sum()
        if not total:
            return np.nan
        n_units = min(effective_number(b.units[documents], masses / total) for b in blockings)
        return self._quantile**2 / (n_units + self._quantile**2)

    def _widened(self, values: Floats, reaches: Floats, errors: Floats) -> Floats:
        """Return values, lows and highs, from the reaches of sampling and other standard errors."""
        reaches = np.hypot(reaches, self._quantile * errors)
        return np.array([values, values - reaches, values + reaches])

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
            sure = present[lows[known[present]] > 0]
            if len(sure) and present[0] > 0:
                gained[int(sense)] = periods.names[known[sure[0]]]
            if len(present) and present[-1] < len(known) - 1:
                lost[int(sense)] = periods.names[known[present[-1] + 1]]
        return gained, lost

    def _by_document(self) -> _Documents:
        (uses, probabilities), question = self.read(), self.finder.question
        of_uses = question.text.documents_of(uses.places)
        shares = unmixed(probabilities, question.design.worths[of_uses])
        rows, firsts, n_uses = np.unique(of_uses, return_index=True, return_counts=True)
        weights = n_uses * question.design.worths[rows]
        shares, doubts = (
            np.add.reduceat(each, firsts) / n_uses[:, None]
            for each in (shares, probabilities * (1 - probabilities))
        )
        return _Documents(rows, weights / weights.sum(), shares, doubts)

    def _regressed(self, model: Model, documents: _Documents) -> Floats:
        question, (rows, weights, shares, _) = self.finder.question, documents
        if not len(rows):
            return np.full((4, self.n_senses, len(model.names)), np.nan)
        found = (model.estimates(question.design, rows, weights, each) for each in shares.T)
        return np.stack([each.numbers(question.settings["prob"]) for each in found], axis=1)


def unmixed(probabilities: Floats, weights: Floats) -> Floats:
    """Return a row for each use, whose mean in any group of the uses estimates its shares.

    The probabilities' own mean would pull each group toward the rest. If they are calibrated, a use
    of sense k gets C_k = E[p_k p] / E[p_k] on average, in every group. So p C⁻¹ is unbiased.
    """
    weighted = probabilities.T * weights
    inverse = np.linalg.pinv(weighted @ probabilities, hermitian=True) * weighted.sum(axis=1)
    return probabilities @ inverse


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
