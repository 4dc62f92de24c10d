"""`Explanation`: why a word's use differs, by its neighbours, its contexts and its passages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bnglove._utils import html
from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.messages import printable_lines
from bnglove._utils.references import citations
from bnglove.analysis import figures
from bnglove.analysis.adjusted_means import Grouping, Usage
from bnglove.analysis.charts import Chart, Intervals, Series, p_text
from bnglove.analysis.concordance import Uses
from bnglove.analysis.turning import Course, TurningPoint
from bnglove.analysis.word_regressions import Study
from bnglove.corpus.passages import Passage, Use, passages_at
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.embedding.geometry import largest
from bnglove.uncertainty.results import Scores

_CONTEXT_WINDOW = 5
_MOST_CONTEXTS = 400  # the words most often seen nearby are the candidates
_FEWEST_SIGHTINGS = 3
_FUNCTION_WORD_SHARE = 1e-3  # a word with a larger share f of the tokens ranks lower, by (t / f)^¼
_LEAST_NORM = 0.5  # the share of a mean's length that removing its noise must leave
_USES_A_NEIGHBOUR = 1000
_MOST_POOLED_MEANS = 4096  # that are remembered, at 16 kB each
_PASSAGE_WINDOW = 12
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How the groups use one word. Printing it gives a summary.

    The dicts have an entry for each group that uses the word. For a trend, the groups are
    ``"before"`` the turning point, and ``"after"``, which includes it.

    Attributes
    ----------
    word : str
    distance, low, high, p_value, q_value : float
        As in `Differences`.
    per_million : dict of float
        The word's uses in a million of each group's tokens.
    neighbours : dict of Scores
        The words that the whole corpus uses most as the group uses this one, with their cosines.
    contexts : dict of Scores
        The words that best tell the group's uses from the others. The column ``"share"`` is the
        share of its uses that have that word within five tokens, ``"share_elsewhere"`` is the same
        for the other groups, and the value is the difference.
    passages : dict of list of Passage
        Uses that are typical of the group, each from another independent unit.
    path : Scores or None
        For a trend, the word's place along its direction of change in up to 12 periods. The
        columns are each period's ``"first"`` and ``"last"`` time, and ``"per_million"``.
    turning_point : TurningPoint or None
        For a trend.
    """

    word: str
    distance: float
    low: float
    high: float
    p_value: float
    q_value: float
    per_million: dict[Any, float]
    neighbours: dict[Any, Scores]
    contexts: dict[Any, Scores]
    passages: dict[Any, list[Passage]]
    path: Scores | None
    turning_point: TurningPoint | None
    _papers: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def references(self) -> list[str]:
        """The papers behind the methods that gave this result."""
        return citations(*self._papers)

    def plot(self) -> Any:
        """Draw each group's neighbours with their intervals, below the path of a trend.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return figures.drawn(self._chart())

    def _chart(self) -> Chart:
        panels = [
            Intervals([Series("", s.labels, s.value, s.low, s.high)], "Cosine", str(group))
            for group, s in self.neighbours.items()
        ]
        if (path := self.path) is not None:
            course = Series("", path.labels, path.value, path.low, path.high)
            place = "Place along the change"
            panels[:0] = [Intervals([course], place, over="", turn=self.turning_point)]
        return Chart(panels, f"{self.word}, {p_text(self.p_value)}")

    def _heading(self) -> list[str]:
        lines = [
            f"{self.word}: distance {self.distance:.3f} ({self.low:.3f} to {self.high:.3f}), "
            f"p = {self.p_value:.2g}" + f", q = {self.q_value:.2g}" * (not np.isnan(self.q_value))
        ]
        if self.turning_point is not None:
            lines.append("Turning point: {} ({} to {})".format(*self.turning_point))
        return lines

    def __repr__(self) -> str:
        return printable_lines(lines_of(self))

    def _repr_html_(self) -> str:
        groups = list(self.neighbours)
        summary = {
            "group": groups,
            "per_million": [self.per_million[group] for group in groups],
            "nearest words": [self.neighbours[group].labels for group in groups],
            "telling contexts": [self.contexts[group].labels for group in groups],
        }
        quoted = [(group, each) for group in groups for each in self.passages[group]]
        passages = {"group": [row[0] for row in quoted], "passage": [str(row[1]) for row in quoted]}
        return html.page(
            html.table(". ".join(self._heading()), summary),
            html.table("Typical passages", passages),
        )


def lines_of(explanation: Explanation) -> list[str]:
    """Return the summary, in which a word may hold any character."""
    lines = explanation._heading()
    for group, nearest in explanation.neighbours.items():
        lines += [
            "",
            f"{group}: {explanation.per_million[group]:,.0f} uses in a million tokens",
            f"  Nearest words: {', '.join(nearest.labels)}",
            f"  Telling contexts: {', '.join(explanation.contexts[group].labels) or 'none'}",
            *(f"  > {passage}" for passage in explanation.passages[group]),
        ]
    return lines


def explained(
    study: Study,
    uses: Uses,
    numbers: dict[str, float],
    topn: int,
    n_passages: int,
    papers: tuple[str, ...],
) -> Explanation:
    """Explain a word whose test gave these numbers."""
    usage, labels = Usage.of(study, uses), study.design.labels
    of_levels, path, turning_point = np.arange(len(labels)), None, None
    if study.design.is_trend:
        course = Course.of(usage)
        path, turning_point = replace(course.path(uses), _papers=papers), course.turning_point
        labels, of_levels = ["before", "after"], (of_levels >= course.turn).astype(np.int64)

    present, groups = np.unique(of_levels[usage.levels], return_inverse=True)
    names = [labels[group] for group in present]
    rates = study.rates([uses], of_levels)[0, present].tolist()

    grouping = Grouping(usage, groups)

    def by_group(scores: Iterable[Scores]) -> dict[Any, Scores]:
        return {
            name: replace(each, _papers=papers) for name, each in zip(names, scores, strict=True)
        }

    return Explanation(
        uses.word,
        **numbers,
        per_million=dict(zip(names, rates, strict=True)),
        neighbours=by_group(neighbours(grouping, topn)),
        contexts=by_group(telling_contexts(grouping, topn)),
        passages=dict(zip(names, _typical_passages(grouping, n_passages), strict=True)),
        path=path,
        turning_point=turning_point,
        _papers=papers,
    )


def neighbours(grouping: Grouping, topn: int) -> Iterator[Scores]:
    """Yield the words whose mean context in the whole corpus is nearest to each group's."""
    usage = grouping.usage
    study, means, own_words = usage.study, grouping.means(usage.contexts), usage.uses.own
    nearness = means.values @ study.directions.T
    ranked = (largest(row, topn + len(own_words)) for row in nearness)
    nearest = np.array([row[~np.isin(row, own_words)][:topn] for row in ranked])

    cosines, errors = np.empty((2, *nearest.shape))
    for group, words in enumerate(nearest.tolist() if nearest.size else ()):
        own, own_influences = _direction(means.values[group], means.influences[group])
        others, influences = map(
            np.array, zip(*(_pooled_mean(usage, n) for n in words), strict=True)
        )
        cosines[group] = others @ own
        cosine = cosines[group, :, None]
        parts = (others - cosine * own) @ own_influences.T
        parts += np.einsum("wbk,wk->wb", influences, own - cosine * others)
        errors[group] = np.linalg.norm(parts, axis=1)

    reaches = means.reaches(errors, study.prob)
    numbers = np.clip([cosines, cosines - reaches, cosines + reaches], -1, 1)
    for group, order in enumerate(np.argsort(-cosines, axis=1, kind="stable")):
        order = order[cosines[group, order] > 0]
        yield _scores(usage, nearest[group, order], numbers[:, group, order], {})


def _pooled_mean(usage: Usage, word: int) -> tuple[Floats, Floats]:
    """Return the direction of a word's mean context, and each block's part in its error."""
    study, blocking = usage.study, usage.blocking
    if (found := study.pooled_means.get(key := (word, usage.crossing))) is None:
        uses = study.text.uses(word).at_most(_USES_A_NEIGHBOUR)
        documents, weights, contexts = study.document_means(uses)
        in_block = np.zeros((blocking.n_blocks, len(documents)), np.float32)
        in_block[blocking.blocks[documents], np.arange(len(documents))] = weights
        mean = weights @ contexts
        direction, influences = _direction(mean, in_block @ (contexts - mean.astype(np.float32)))
        found = direction, influences.astype(np.float32)
        if len(study.pooled_means) < _MOST_POOLED_MEANS:
            study.pooled_means[key] = found
    return found


def _direction(mean: Floats, influences: Floats) -> tuple[Floats, Floats]:
    """Divide by the mean's length without its noise, which would lower a rare word's cosines."""
    square = max(mean @ mean - np.square(influences).sum(), _LEAST_NORM**2 * (mean @ mean))
    length = np.sqrt(square) or 1
    return mean / length, influences / length


def telling_contexts(grouping: Grouping, topn: int) -> Iterator[Scores]:
    """Yield the words that stand near a group's uses more often than near the other uses."""
    usage, groups = grouping.usage, grouping.groups
    study, (candidates, table, n_uses) = usage.study, _sightings(usage)
    leads, shares = grouping.means(table, against_rest=True), grouping.for_means @ table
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


def _typical_passages(grouping: Grouping, topn: int) -> Iterator[list[Passage]]:
    """Yield the uses that are like their group's and unlike the rest, from different units."""
    from bnglove.analysis import context_kernels as kernels  # it loads numba

    usage, groups = grouping.usage, grouping.groups
    study, (uses, rows) = usage.study, _uses_and_rows(usage)
    contexts = np.zeros((len(rows), kernels.DIMS), np.float32)
    targets, rings = np.arange(len(rows)), study.rings[usage.documents[rows]]
    kernels.sum_contexts(study.text.ids, *uses[1:], study.table, targets, rings, contexts)
    own, leads = grouping.for_means @ usage.contexts, grouping.for_leads @ usage.contexts
    for group, (mean, lead) in enumerate(zip(own, leads, strict=True)):
        members = np.flatnonzero(groups[rows] == group)
        direction = mean * np.linalg.norm(lead) + lead * np.linalg.norm(mean)
        members = members[np.argsort(-(contexts[members] @ direction), kind="stable")]
        units = usage.units[rows[members]]
        firsts = np.sort(np.unique(units, return_index=True)[1])
        passages: dict[str, Passage] = {}  # by their tokens, since one unit may quote another
        for use in members[firsts]:
            if len(passages) == topn:
                break
            passage = _passage(study, int(uses.places[use]), int(uses.lasts[use]))
            passages.setdefault(" ".join([*passage.before, *passage.after]), passage)
        yield list(passages.values())


def _scores(usage: Usage, words: Ints, numbers: Floats, columns: dict[str, Floats]) -> Scores:
    labels = [usage.study.text.index.words[word] for word in words]
    value, low, high = numbers
    return Scores(labels, value, low, high, {"label": "word", "prob": usage.study.prob}, columns)


def _uses_and_rows(usage: Usage) -> tuple[Uses, Ints]:
    """Return the uses in the documents of `usage`, and each one's row among those documents."""
    documents = usage.study.text.documents_of(usage.uses.places)
    is_kept = np.isin(documents, usage.documents)
    return usage.uses.chosen(np.flatnonzero(is_kept)), np.searchsorted(
        usage.documents, documents[is_kept]
    )


def _sightings(usage: Usage) -> tuple[Ints, Floats, Ints]:
    """Return some words, the share of each document's uses that have them nearby, and its uses."""
    ids, (uses, rows) = usage.study.text.ids, _uses_and_rows(usage)
    steps, sides = np.arange(1, _CONTEXT_WINDOW + 1), []
    for places in (uses.places[:, None] - steps, uses.lasts[:, None] + steps):
        side = ids.take(places, mode="clip")
        side[np.logical_or.accumulate(side == END_OF_DOCUMENT, axis=1)] = END_OF_DOCUMENT
        sides.append(side)

    nearby = np.sort(np.hstack(sides), axis=1)
    is_new = (np.diff(nearby, axis=1, prepend=END_OF_DOCUMENT) > 0) & ~np.isin(
        nearby, usage.uses.own
    )
    words, columns, counts = np.unique(nearby[is_new], return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:_MOST_CONTEXTS]
    kept = kept[counts[kept] >= _FEWEST_SIGHTINGS]

    numbers = np.full(len(words), len(kept))  # the others go to a spare column
    numbers[kept] = np.arange(len(kept))
    n_uses, seen_in = np.bincount(rows), rows[np.nonzero(is_new)[0]]
    cells, size = seen_in * (len(kept) + 1) + numbers[columns], len(n_uses) * (len(kept) + 1)
    table: Any = np.bincount(cells, 1 / n_uses[seen_in], size).reshape(len(n_uses), -1)
    return words[kept], table[:, :-1], n_uses


def _passage(study: Study, first: int, last: int) -> Passage:
    text = study.text
    row = int(np.searchsorted(text.ends, first))
    start = int(text.ends[row - 1]) + 1 if row else 1
    ids = text.ids[start : text.ends[row]]
    use = Use(int(study.design.documents[row]), ids, first - start, last - start)
    return passages_at([use], text.index.words, _PASSAGE_WINDOW, study.metadata, study.quoter)[0]
