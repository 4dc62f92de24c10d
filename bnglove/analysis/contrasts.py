"""What sets a group's uses of a word apart: its neighbours, its contexts and its passages."""

from collections.abc import Iterator

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.adjusted_means import Usage
from bnglove.corpus.passages import Passage, plain
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.uncertainty.results import Scores

_CONTEXT_WINDOW = 5
_MOST_CONTEXTS = 400  # the words most often seen nearby are the candidates
_FEWEST_SIGHTINGS = 3
_FUNCTION_WORD_SHARE = 1e-3  # a word with a larger share f of the tokens ranks lower, by (t / f)^¼
_LEAST_NORM = 0.5  # the share of a mean's length that removing its noise must leave
_USES_A_NEIGHBOUR = 1000
_PASSAGE_WINDOW = 12
_ROUNDING = 1e-6


def neighbours(usage: Usage, groups: Ints, topn: int) -> Iterator[Scores]:
    """Yield the words whose mean context in the whole corpus is nearest to each group's."""
    study, means = usage.study, usage.means(groups, usage.contexts)
    ranked = np.argsort(-(means.values @ study.directions.T), axis=1, kind="stable")
    nearest = ranked[ranked != usage.uses.own].reshape(len(ranked), -1)[:, :topn]
    others = {word: _direction(*_pooled_mean(usage, word)) for word in np.unique(nearest)}

    cosines, errors = np.empty((2, *nearest.shape))
    for group, words in enumerate(nearest):
        own, own_influences = _direction(means.values[group], means.influences[group])
        for rank, (other, influences) in enumerate(map(others.__getitem__, words)):
            cosines[group, rank] = cosine = own @ other
            parts = own_influences @ (other - cosine * own) + influences @ (own - cosine * other)
            errors[group, rank] = np.linalg.norm(parts)

    reaches = means.reaches(errors, study.prob)
    numbers = np.clip([cosines, cosines - reaches, cosines + reaches], -1, 1)
    for group, order in enumerate(np.argsort(-cosines, axis=1, kind="stable")):
        order = order[cosines[group, order] > 0]
        yield _scores(usage, nearest[group, order], numbers[:, group, order], {})


def _pooled_mean(usage: Usage, word: int) -> tuple[Floats, Floats]:
    """Return a word's mean context, and each block's part in its error."""
    study, blocking = usage.study, usage.blocking
    documents, weights, contexts = study.document_means(
        study.text.uses(word).at_most(_USES_A_NEIGHBOUR)
    )
    in_block = np.equal.outer(np.arange(blocking.n_blocks), blocking.blocks[documents])
    return weights @ contexts, (in_block * weights) @ (contexts - weights @ contexts)


def _direction(mean: Floats, influences: Floats) -> tuple[Floats, Floats]:
    """Divide by the mean's length without its noise, which would lower a rare word's cosines."""
    square = max(mean @ mean - np.square(influences).sum(), _LEAST_NORM**2 * (mean @ mean))
    length = np.sqrt(square) or 1
    return mean / length, influences / length


def telling_contexts(usage: Usage, groups: Ints, topn: int) -> Iterator[Scores]:
    """Yield the words that stand near a group's uses more often than near the other uses."""
    study, (candidates, table, n_uses) = usage.study, _sightings(usage)
    leads, shares = usage.means(groups, table, against_rest=True), usage.means(groups, table).values
    frequencies = study.text.frequencies[candidates] / study.text.frequencies.sum()
    priority = np.minimum(1, _FUNCTION_WORD_SHARE / frequencies) ** 0.25

    # The residuals of a word that one side never uses understate its error.
    pooled, sizes = usage.weights @ table, np.bincount(groups, n_uses)
    binomial = np.outer(1 / sizes + 1 / (sizes.sum() - sizes), pooled * (1 - pooled))
    errors = np.sqrt(np.maximum(np.square(leads.influences).sum(axis=1), binomial))
    evidence = priority * leads.values / np.maximum(errors, _ROUNDING)

    reaches = leads.reaches(errors, study.prob)
    for group, (lead, reach) in enumerate(zip(leads.values, reaches, strict=True)):
        best = np.argsort(-evidence[group], kind="stable")[:topn]
        best = best[lead[best] > _ROUNDING]
        numbers = np.clip([lead, lead - reach, lead + reach], -1, 1)[:, best]
        here, elsewhere = np.clip([shares[group], shares[group] - lead], 0, 1)[:, best]
        yield _scores(
            usage, candidates[best], numbers, {"share": here, "share_elsewhere": elsewhere}
        )


def typical_passages(usage: Usage, groups: Ints, topn: int) -> Iterator[list[Passage]]:
    """Yield the uses that are like their group's and unlike the rest, from different units."""
    from bnglove.analysis import context_kernels as kernels  # it loads numba

    study, (places, rows) = usage.study, _places_and_rows(usage)
    contexts = np.zeros((len(places), kernels.DIMS), np.float32)
    targets, rings = np.arange(len(places)), study.rings[usage.documents[rows]]
    kernels.sum_contexts(
        study.text.ids, places, *usage.uses[2:], study.table, targets, rings, contexts
    )
    own = usage.means(groups, usage.contexts).values
    leads = usage.means(groups, usage.contexts, against_rest=True).values
    for group, (mean, lead) in enumerate(zip(own, leads, strict=True)):
        members = np.flatnonzero(groups[rows] == group)
        direction = mean * np.linalg.norm(lead) + lead * np.linalg.norm(mean)
        members = members[np.argsort(-(contexts[members] @ direction), kind="stable")]
        units = usage.units[rows[members]]
        firsts = np.sort(np.unique(units, return_index=True)[1])
        passages: dict[str, Passage] = {}  # by their text, since one unit may quote another
        for place in places[members[firsts]]:
            if len(passages) == topn:
                break
            passage = _passage(usage, int(place))
            passages.setdefault(passage.text, passage)
        yield list(passages.values())


def _scores(usage: Usage, words: Ints, numbers: Floats, columns: dict[str, Floats]) -> Scores:
    labels = [usage.study.text.index.words[word] for word in words]
    value, low, high = numbers
    return Scores(labels, value, low, high, {"label": "word", "prob": usage.study.prob}, columns)


def _places_and_rows(usage: Usage) -> tuple[Ints, Ints]:
    """Return the uses in the documents of `usage`, and each one's row among those documents."""
    documents = usage.study.text.documents_of(usage.uses.places)
    is_kept = np.isin(documents, usage.documents)
    return usage.uses.places[is_kept], np.searchsorted(usage.documents, documents[is_kept])


def _sightings(usage: Usage) -> tuple[Ints, Floats, Ints]:
    """Return some words, the share of each document's uses that have them nearby, and its uses."""
    ids, (places, rows) = usage.study.text.ids, _places_and_rows(usage)
    steps, sides = np.arange(1, _CONTEXT_WINDOW + 1), []
    for offsets in (-steps, usage.uses.length - 1 + steps):
        side = ids.take(places[:, None] + offsets, mode="clip")
        side[np.logical_or.accumulate(side == END_OF_DOCUMENT, axis=1)] = END_OF_DOCUMENT
        sides.append(side)

    nearby = np.sort(np.hstack(sides), axis=1)
    is_new = (np.diff(nearby, axis=1, prepend=END_OF_DOCUMENT) > 0) & (nearby != usage.uses.own)
    words, columns, counts = np.unique(nearby[is_new], return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:_MOST_CONTEXTS]
    kept = kept[counts[kept] >= _FEWEST_SIGHTINGS]

    numbers = np.full(len(words), len(kept))  # the others go to a spare column
    numbers[kept] = np.arange(len(kept))
    table = np.zeros((len(usage.documents), len(kept) + 1), np.float32)
    np.add.at(table, (rows[np.nonzero(is_new)[0]], numbers[columns]), np.float32(1))
    n_uses = np.bincount(rows)
    return words[kept], table[:, :-1] / n_uses[:, None], n_uses


def _passage(usage: Usage, place: int) -> Passage:
    study, text = usage.study, usage.study.text
    row = int(np.searchsorted(text.ends, place))
    start, after = int(text.ends[row - 1]) + 1 if row else 1, place + usage.uses.length
    sides = (
        text.ids[max(start, place - _PASSAGE_WINDOW) : place],
        text.ids[after : min(text.ends[row], after + _PASSAGE_WINDOW)],
    )
    left, right = ([text.index.words[word] for word in side.tolist()] for side in sides)
    document = int(study.design.documents[row])
    metadata = {name: plain(column[document]) for name, column in study.metadata.items()}
    return Passage(document, place - start, left, usage.uses.word, right, metadata)
