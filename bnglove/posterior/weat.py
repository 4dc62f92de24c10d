"""The Word-Embedding Association Test (Caliskan, Bryson and Narayanan 2017)."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.corpus.entries import Entries
from bnglove.counting import Counts
from bnglove.posterior.word_sets import check_disjoint, find_sets
from bnglove.uncertainty.draws import Source, central, centroid
from bnglove.uncertainty.results import (
    Association,
    Scores,
)

_DRAWS = 2000
_MOST_PARTITIONS = 50_000  # past so many, a random sample of them gives the p-value


def weat(
    source: Source,
    counts: Counts,
    sets: Mapping[str, Entries],
    settings: dict[str, Any],
    papers: tuple[str, ...],
) -> Association:
    """Run the test on the sets X, Y, A and B."""
    places, missing = find_sets(counts, sets)
    check_disjoint(counts.words, places[0], places[1], "X and Y")
    check_disjoint(counts.words, places[2], places[3], "A and B")
    if len(places[0]) == len(places[1]) == 1:
        raise ValueError("with one word in each of X and Y the effect size is always ±2; give more")
    words, order = np.unique(np.concatenate(places), return_inverse=True)
    x, y, a, b = np.split(order, np.cumsum(list(map(len, places[:3]))))

    def statistics(vectors: Floats) -> Floats:
        """Return the effect size, and then each target word's association."""
        targets = vectors[:, np.r_[x, y]]
        axes = centroid(vectors[:, a]) - centroid(vectors[:, b])
        scores = np.einsum("nwd,nd->nw", targets, axes) / np.linalg.norm(targets, axis=2)
        gaps = scores[:, : len(x)].mean(axis=1) - scores[:, len(x) :].mean(axis=1)
        return np.column_stack([gaps / np.maximum(scores.std(axis=1), 1e-300), scores])

    rng = np.random.default_rng(settings["seed"])
    values, draws = source.statistic_draws(statistics, words, _DRAWS, rng)
    # No effect size passes that of two sets with no spread within them.
    largest = (len(x) + len(y)) / np.sqrt(len(x) * len(y))
    draws[:, 0] = np.clip(draws[:, 0], -largest, largest)
    low, high = central(draws, settings["prob"])

    used = [[counts.words[place] for place in each] for each in places]
    settings = settings | dict(zip(sets, used, strict=True))
    scores = Scores(
        used[0] + used[1],
        values[1:],
        low[1:],
        high[1:],
        settings=settings | {"label": "word"},
        columns={"set": np.repeat(["X", "Y"], [len(x), len(y)])},
        _papers=papers,
    )
    effect_size = float(values[0]), float(low[0]), float(high[0])
    by_targets = _p_value(values[1 : 1 + len(x)], values[1 + len(x) :], settings["seed"])
    # The words of a theme lean one way together on any attributes, so those are permuted too.
    units = source.directions[words]
    leanings = units @ (units[x].mean(axis=0) - units[y].mean(axis=0))
    p_value = max(by_targets, _p_value(leanings[a], leanings[b], settings["seed"]))
    return Association(
        *effect_size, draws[:, 0], settings, p_value, by_targets, scores, missing, _papers=papers
    )


def _p_value(first: Floats, second: Floats, seed: int) -> float:
    """Return the fraction of the partitions of the scores in which the first set sums as high."""
    scores, size = np.r_[first, second], len(first)
    least = first.sum() - 1e-12  # the partition that was given counts, whatever the rounding
    if (n_partitions := math.comb(len(scores), size)) <= _MOST_PARTITIONS:
        partitions = itertools.combinations(scores.tolist(), size)
        return float(sum(sum(each) >= least for each in partitions) / n_partitions)
    shuffled = np.random.default_rng(seed).permuted(np.tile(scores, (_MOST_PARTITIONS, 1)), axis=1)
    return float(1 + (shuffled[:, :size].sum(axis=1) >= least).sum()) / (1 + _MOST_PARTITIONS)
