"""What sets one group's uses of a word apart from the others', beyond what chance would."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr, rel_entr, stdtr

from bnglove._utils.arrays import Csr, Floats, Ints, Numbers
from bnglove.analysis.adjusted_means import Grouping
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.embedding.geometry import largest
from bnglove.posterior.contrasts import adjusted_for_many
from bnglove.uncertainty.results import Scores

WINDOW = 5
_MOST_CONTEXTS = 200  # the words most often seen nearby are the candidates
_FEWEST_SIGHTINGS = 3
_CONTEXTS_FDR, _SURE_BY_UNITS = 0.1, 0.025  # among one group's candidates, and a p-value
_HINT_BY_UNITS = 0.15  # a one-sided p-value, which needs about three units
_CONTINUITY = 0.5  # uses, taken off a gap as in Yates's correction
_CHANCE_OF_A_COLLOCATE = 1e-3
_MOST_NEIGHBOURS = 40  # a group's nearest words are the candidates
_CHANCE_OF_A_NEIGHBOUR = 3e-4  # lower than 5% / 40, since their own noise helped to choose them
_FEWEST_BLOCKS = 3  # effective ones on each side, to estimate the error of a cosine
_LEAST_NORM = 0.5  # the share of a mean's length that removing its noise must leave
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Sightings:
    """Which content words stand near each use of a word."""

    uses: Uses
    documents: Ints  # of each use
    words: Ints
    is_near: Csr  # (uses, words)

    @classmethod
    def of(cls, text: Concordance, uses: Uses, is_function: Numbers) -> "Sightings":
        """Keep the words that are most often there."""
        nearby = np.sort(text.windows(uses, WINDOW), axis=1)
        rows, columns = np.nonzero(np.diff(nearby, axis=1, prepend=END_OF_DOCUMENT))
        ids = nearby[rows, columns]
        is_content = ~is_function[ids] & ~np.isin(ids, uses.own)
        words, columns, counts = np.unique(ids[is_content], return_inverse=True, return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_MOST_CONTEXTS]
        kept = kept[counts[kept] >= _FEWEST_SIGHTINGS]
        cells: Any = np.ones(len(columns), np.float32), (rows[is_content], columns)
        is_near = sparse.csc_array(cells, shape=(len(nearby), len(words)))[:, kept].tocsr()
        return cls(uses, text.documents_of(uses.places), words[kept], is_near)

    def collocates(self, text: Concordance, worths: Floats, topn: int) -> Ints:
        """Return the words that are near it far more often than their frequency explains.

        `worths` holds each document's, so that copies count once.
        """
        shares = worths[self.documents] @ self.is_near / worths[self.documents].sum()
        by_chance = 1 - (1 - text.frequencies[self.words] / len(text.ids)) ** (2 * WINDOW)
        n_documents = worths[np.unique(self.documents)].sum()
        evidence = np.sqrt(2 * n_documents * _divergence(shares, by_chance)) * (shares > by_chance)
        best = np.argsort(-evidence, kind="stable")[:topn]
        return self.words[best[ndtr(-evidence[best]) < _CHANCE_OF_A_COLLOCATE]]

    def by_document(self, documents: Ints) -> tuple[Floats, Ints]:
        """Return the share of each of these documents' uses that have each word, and their uses."""
        uses = np.flatnonzero(np.isin(self.documents, documents))
        rows = np.searchsorted(documents, self.documents[uses])
        n_uses, shape = np.bincount(rows), (len(documents), len(self.documents))
        means = sparse.csr_array((1 / n_uses[rows].astype(np.float32), (rows, uses)), shape=shape)
        return (means @ self.is_near).toarray(), n_uses


def nothing(prob: float) -> tuple[Scores, Scores]:
    """Return the contexts and the neighbours of a group that cannot be compared."""
    none, settings = np.empty(0), {"label": "word", "prob": prob}
    shares = {"share": none, "share_elsewhere": none, "is_sure": none > 0}
    cosines = {"cosine": none, "cosine_elsewhere": none}
    return Scores([], none, none, none, settings, shares), Scores(
        [], none, none, none, settings, cosines
    )


def contexts(grouping: Grouping, sightings: Sightings, topn: int) -> Iterator[Scores]:
    """Yield the words that stand near a group's uses more often than near the other uses."""
    for scores, is_listed in context_leads(grouping, sightings):
        yield _some(scores, np.flatnonzero(is_listed)[:topn])


def context_leads(grouping: Grouping, sightings: Sightings) -> Iterator[tuple[Scores, Numbers]]:
    """Yield each group's lead in every candidate, the surest first, and which are worth listing.

    A sure lead passes two tests. A likelihood ratio suits rare words, and allows for the number of
    candidates, but it takes uses as independent. A t-test by units rules out the habit of a few.
    Among several groups a sure lag is listed too, since no one other group need have the lead.
    """
    usage = grouping.usage
    table, n_uses = sightings.by_document(usage.documents)
    leads, totals = (
        grouping.means(table, True),
        np.bincount(grouping.groups, usage.weights)[:, None],
    )
    shares = usage.weights @ table + (1 - totals) * leads.values
    here, elsewhere = np.clip([shares, shares - leads.values], 0, 1)
    n_tails = 2 if len(here) > 2 else 1
    signs = np.sign(leads.values) if n_tails == 2 else 1

    squares = np.bincount(grouping.groups, usage.weights**2 / n_uses)[:, None]
    n_here, n_elsewhere = totals**2 / squares, (1 - totals) ** 2 / (squares.sum() - squares)
    of_here, spread = n_here / (n_here + n_elsewhere), 1 / n_here + 1 / n_elsewhere
    pooled = of_here * here + (1 - of_here) * elsewhere
    gap = signs * np.maximum(signs * (here - elsewhere) - _CONTINUITY * spread, 0)
    gain = n_here * _divergence(pooled + (1 - of_here) * gap, pooled)
    gain += n_elsewhere * _divergence(pooled - of_here * gap, pooled)
    stakes = n_uses @ table  # a word that is often near gets more of the chances of being listed
    stakes = len(stakes) * stakes / (stakes.sum() or 1) + _ROUNDING
    p_value = np.minimum(n_tails * ndtr(-np.sqrt(2 * gain)) / stakes, 1)

    # The residuals of a word that one side never uses understate its error.
    binomial = spread * pooled * (1 - pooled)
    errors = np.sqrt(np.maximum(np.square(leads.influences).sum(axis=1), binomial))
    reaches, freedoms = leads.reaches(errors, usage.study.prob), leads.freedoms[:, None]
    by_units = stdtr(np.maximum(freedoms, 1), -signs * leads.values / (errors + _ROUNDING))
    for group, lead in enumerate(leads.values):
        is_sure = (adjusted_for_many(p_value[group]) <= _CONTEXTS_FDR) & (
            by_units[group] <= _SURE_BY_UNITS
        )
        is_listed = is_sure | ((lead > 0) & (by_units[group] <= _HINT_BY_UNITS))
        columns = {"share": here[group], "share_elsewhere": elsewhere[group], "is_sure": is_sure}
        order = np.lexsort((by_units[group], -gain[group], ~is_sure))
        scores = _scores(grouping, sightings.words, lead, reaches[group], columns)
        yield _some(scores, order), is_listed[order]


def neighbours(
    grouping: Grouping, directions: Floats, is_function: Numbers, topn: int
) -> Iterator[Scores]:
    """Yield those of a group's nearest words that are nearer to it than to the other uses."""
    for scores, p_value in neighbour_leads(grouping, directions, is_function):
        yield _some(scores, np.flatnonzero(p_value <= _CHANCE_OF_A_NEIGHBOUR)[:topn])


def _bag_of(contexts: Floats) -> Floats:
    """Return the coordinates that show meaning. Those of the adjacent words show grammar."""
    from bnglove.analysis.context_kernels import BAG_DIMS  # it loads numba

    return contexts[..., :BAG_DIMS]


def neighbour_leads(
    grouping: Grouping, directions: Floats, is_function: Numbers
) -> Iterator[tuple[Scores, Floats]]:
    """Yield each group's lead in its cosine with every candidate, the largest first, and p-values.

    `directions` holds each word's mean context in the whole corpus.
    """
    usage = grouping.usage
    means, leads = (
        grouping.means(_bag_of(usage.contexts), against_rest=each) for each in (False, True)
    )
    nearness = means.values.astype(np.float32) @ directions.T
    nearness[:, is_function[: len(directions)]] = -np.inf
    nearness[
        :, usage.uses.own[(usage.uses.own >= 0) & (usage.uses.own < len(directions))]
    ] = -np.inf
    for group, row in enumerate(nearness):
        words = largest(row, min(_MOST_NEIGHBOURS, len(row)))
        words = words[row[words] > 0]
        own = means.values[group], means.influences[group]
        rest = own[0] - leads.values[group], own[1] - leads.influences[group]
        lengths, near = (_length(*own), _length(*rest)), directions[words]
        here, parts = _cosines(near, own[0] / lengths[0], own[1] / lengths[0])
        elsewhere, other_parts = _cosines(near, rest[0] / lengths[1], rest[1] / lengths[1])

        # A candidate's own noise is what its square exceeds 1 by, and is taken to have this shape.
        lead, gap = here - elsewhere, own[0] / lengths[0] - rest[0] / lengths[1]
        along = np.square((gap - lead[:, None] * near) @ own[1].T).sum(axis=1)
        noise = np.maximum(np.square(near).sum(axis=1) - 1, 0) / (np.vdot(own[1], own[1]) or 1)
        error = np.sqrt(np.square(parts - other_parts).sum(axis=1) + noise * along)

        others = np.bincount(usage.blocks, usage.weights * (grouping.groups != group))
        n_blocks = min(means.freedoms[group] + 1, others.sum() ** 2 / (others @ others))
        p_value = stdtr(max(n_blocks - 1, 1), -lead / np.maximum(error, _ROUNDING))
        reach = means.reaches(error[None], usage.study.prob)[group]
        columns = {"cosine": here.clip(-1, 1), "cosine_elsewhere": elsewhere.clip(-1, 1)}
        order = np.argsort(-lead, kind="stable")
        scores = _some(_scores(grouping, words, lead, reach, columns), order)
        yield scores, np.where(n_blocks >= _FEWEST_BLOCKS, p_value[order], 1)


def direction_of(weights: Floats, contexts: Floats) -> Floats:
    """Return the mean bag of a word's documents, over its length without noise."""
    mean = weights @ (bags := _bag_of(contexts))
    return mean / _length(mean, weights[:, None] * (bags - mean))


def _cosines(directions: Floats, mean: Floats, influences: Floats) -> tuple[Floats, Floats]:
    """Return a unit mean's cosine with each direction, and each block's part in their errors."""
    cosines = directions @ mean
    return cosines, (directions - np.outer(cosines, mean)) @ influences.T


def _length(mean: Floats, influences: Floats) -> float:
    """Return a mean's length without its noise, which would lower the cosines of few uses."""
    square = max(mean @ mean - np.vdot(influences, influences), _LEAST_NORM**2 * (mean @ mean))
    return float(np.sqrt(square)) or 1


def _divergence(share: Floats, expected: Floats) -> Floats:
    expected = np.clip(expected, _ROUNDING, 1 - _ROUNDING)
    share = np.clip(share, 0, 1)
    return np.maximum(rel_entr(share, expected) + rel_entr(1 - share, 1 - expected), 0)


def _scores(
    grouping: Grouping, words: Ints, value: Floats, reach: Floats, columns: dict[str, Numbers]
) -> Scores:
    study = grouping.usage.study
    labels = list(map(study.text.index.words.__getitem__, words.tolist()))
    settings = {"label": "word", "prob": study.prob}
    return Scores(labels, value, value - reach, value + reach, settings, columns)


def _some(scores: Scores, rows: Ints) -> Scores:
    value, low, high = (each[rows] for each in (scores.value, scores.low, scores.high))
    columns = {name: each[rows] for name, each in scores.columns.items()}
    return Scores([scores.labels[row] for row in rows], value, low, high, scores.settings, columns)
