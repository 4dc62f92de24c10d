"""A few large sources among short texts, such as the shuffled sentences of four novels.

Such a source has a *cast*: frequent words that no other label has, and that do not meet the other
casts of its own. The plots of one book have casts too, but their common words differ much less than
those of two labels do.

The constants were chosen on sentences of novels, against single books, newsgroups, parties,
presidents, countries and SemEval's periods, which should have no casts.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove.corpus.units.louvain import leaving, louvain, merged

_EXCLUSIVE, _FEWEST_MENTIONS, _EXCLUSIVE_BY_CHANCE = 0.95, 10, 1e-4  # of a name, to its label
_RESOLUTION = 0.5
_SMALLEST_CAST, _LEAST_IN_CASTS = 0.015, 0.2  # shares of a label's texts
_MOST_OF_THE_NAMED = 0.8  # texts. If fewer are in casts, the sources are many and small
_LARGEST_CAST = 0.9  # of the texts in casts
_MOST_CROSSING = 0.2  # of the meetings of names
# The names of two novels meet at most this often, where 1 is as if they were scattered at random.
# Those of two topics meet more. A novel may have few names, so one label that shows it is enough.
_APART = 0.3
# Plots differ in how much dialogue they have, which sways the commonest few hundred words. Authors
# differ in the next ones too, and so two novels have 0.5 to 1.5 times the distance between labels.
_COMMON_WORDS, _FEWEST_HOLDERS, _AS_UNLIKE = 1000, 5, 0.4


class _Casts(NamedTuple):
    """Those of one label."""

    of_texts: Ints  # -1 for a text in none
    are_apart: bool


def casts_of(holds: Csr, members: list[Ints]) -> dict[int, Ints]:
    """Return each text's source, or -1, for the labels that consist of a few large sources.

    `holds` says whether each text has each word, and `members` lists each label's texts.
    """
    n_holders = holds.sum(axis=0)
    found, is_common = {}, np.ones(len(n_holders), bool)
    counts: list[Floats] = []  # of the words, in each cast and in each label that has none
    owners: list[int] = []
    for label, own in enumerate(holds[rows] for rows in members):
        n_own = own.sum(axis=0)
        is_name = n_own >= np.maximum(_EXCLUSIVE * n_holders, _FEWEST_MENTIONS)
        is_name &= (own.nnz / holds.nnz) ** n_own < _EXCLUSIVE_BY_CHANCE
        is_common &= ~is_name
        mentions = own[:, np.flatnonzero(is_name)]
        parts = np.where(np.diff(mentions.indptr) > 0, 0, -1)  # like with like: those with a name
        if is_name.any() and (casts := _casts_of_label(mentions)) is not None:
            found[label], parts = casts, casts.of_texts
        counts += [own[parts == n].sum(axis=0) for n in range(parts.max(initial=-1) + 1)] or [n_own]
        owners += [label] * (len(counts) - len(owners))

    if not any(casts.are_apart for casts in found.values()):
        return {}
    if not _are_as_unlike_as_labels(np.array(counts)[:, is_common], np.array(owners)):
        return {}
    return {label: casts.of_texts for label, casts in found.items()}


def _casts_of_label(mentions: Csr) -> _Casts | None:
    """Gather the names that texts share, if they fall into a few closed casts of some size."""
    meetings = sparse.csr_array(mentions.T @ mentions)
    meetings = sparse.csr_array(meetings - sparse.diags_array(meetings.diagonal()))
    of_names = louvain(meetings, _RESOLUTION)
    has_name = np.diff(mentions.indptr) > 0
    of_named = of_names[mentions.indices[mentions.indptr[:-1][has_name]]]  # by its first name
    shares = np.bincount(of_named, minlength=of_names.max() + 1) / len(has_name)
    is_cast = shares >= _SMALLEST_CAST
    total = shares[is_cast].sum()
    least = max(_LEAST_IN_CASTS, _MOST_OF_THE_NAMED * shares.sum(), shares.max() / _LARGEST_CAST)
    if total < least:
        return None
    if (shares * leaving(merged(meetings, of_names)))[is_cast].sum() > _MOST_CROSSING * total:
        return None
    of_texts = np.full(len(has_name), -1)
    of_texts[has_name] = np.where(is_cast, np.cumsum(is_cast) - 1, -1)[of_named]
    return _Casts(of_texts, _are_apart(meetings, of_names, mentions.mean(axis=0), len(has_name)))


def _are_apart(meetings: Csr, of_names: Ints, rates: Floats, n_texts: int) -> bool:
    """Weigh each name by its rate, since a rare one may be a plain word that two casts share."""
    weights = sparse.diags_array(rates)
    between = merged(sparse.csr_array(weights @ meetings @ weights), of_names)
    squares = np.bincount(of_names, np.square(rates))
    by_chance = n_texts * (squares.sum() ** 2 - squares @ squares)
    return bool(between.sum() - between.trace() < _APART * by_chance)


def _are_as_unlike_as_labels(counts: Floats, owners: Ints) -> bool:
    """Compare Hellinger's distances within the labels and between them, less their noise."""
    totals = counts.sum(axis=0)
    common = np.argsort(-totals, kind="stable")[:_COMMON_WORDS]
    table = counts[:, common[totals[common] >= _FEWEST_HOLDERS]] + 3 / 8  # Anscombe's
    if not table.size:
        return False
    sizes = table.sum(axis=1, dtype=float)
    roots, noise = np.sqrt(table / sizes[:, None]), table.shape[1] / 4 / sizes
    distances = np.square(roots[:, None] - roots).sum(axis=2) - np.add.outer(noise, noise)
    weights, is_within = np.triu(np.outer(sizes, sizes), 1), owners[:, None] == owners
    within, between = (np.average(distances, None, weights * e) for e in (is_within, ~is_within))
    return bool(within > _AS_UNLIKE * max(between, 0))
