"""Groups words that have like partners, and draws the columns that stand for each tile's zeros."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.native import native
from bnglove._utils.threads import map_chunks, ordered_map, run_all
from bnglove.backends.rows import Tiling

_WORDS_A_GROUP = 480  # each group has a proposal over all V words, so groups cannot be small
_MOST_GROUPS_A_BAND = 48  # nor many
_K_MEANS_STEPS = 3  # rough groups are enough, since any proposal is unbiased
_POINTS_A_GROUP = 200  # at most, in those steps
_GROUPS_A_TASK = 12
_FEWEST_DRAWS = 400  # for a tile of rare words
# Every word adds as much noise to the ELBO for a given number of draws a count, but frequent words
# take most of the draws. So past this margin the draws grow only as its square root.
_LARGEST_MARGIN_IN_FULL = 3000
_MOST_COLUMNS_AT_ONCE = 2**22  # tilings that are drawn together share the work of the proposals
_BY_FREQUENCY = 0.5  # this part of a proposal ignores the vectors, which bounds the weights


def draw_tilings(
    means: Floats,
    margins: Floats,
    draws_a_count: Sequence[float],
    rng: np.random.Generator,
    threads: int,
) -> Iterator[Tiling]:
    """Yield an independent sample for the same tiles, for each number of columns a count.

    This is systematic sampling: a tile's n draws are evenly spaced along the cumulative
    probabilities of its group, from a random start. A column of probability p is then in the
    sample with probability min(1, n p), and is weighted by 1 over that. Large samples are drawn
    only as they are needed, from the means as they then are.
    """
    centre = (margins / margins.sum()).astype(means.dtype) @ means
    groups = _group_words(means, centre, margins, rng, threads)
    rows, sizes = np.concatenate(groups).astype(np.int32), [_tile_sizes(len(g)) for g in groups]
    edges = np.cumsum([0, *itertools.chain.from_iterable(sizes)])
    first_tiles = np.cumsum([0, *map(len, sizes)])

    typical = np.add.reduceat(margins[rows], edges[:-1]) / np.diff(edges)
    typical = np.minimum(typical, np.sqrt(typical * _LARGEST_MARGIN_IN_FULL))
    all_draws = np.maximum(np.outer(draws_a_count, typical), _FEWEST_DRAWS)
    all_starts, all_room = rng.random(all_draws.shape), np.minimum(all_draws + 2, len(rows))
    plain = (margins + 1) / (margins + 1).sum()

    def drawn(chosen: slice) -> list[Tiling]:
        tilings = [_with_room(rows, edges, room) for room in all_room[chosen]]
        samples = list(zip(all_draws[chosen], all_starts[chosen], tilings, strict=True))

        def draw(first: int) -> None:
            own = groups[first : first + _GROUPS_A_TASK]
            logs = np.array([means[members].mean(axis=0) - centre for members in own]) @ means.T
            cumulative = np.empty(len(rows))
            for group, row in enumerate(logs, first):
                native.accumulate_proposal(
                    plain, np.exp(row - row.max()), _BY_FREQUENCY, cumulative
                )
                at = slice(first_tiles[group], first_tiles[group + 1])
                for n_draws, starts, (spans, _, columns, weights) in samples:
                    own_tiles = n_draws[at], starts[at], spans[at]
                    native.draw_columns(cumulative, *own_tiles, columns, weights)

        run_all(draw, range(0, len(groups), _GROUPS_A_TASK), threads)
        return [_costliest_first(tiling) for tiling in tilings]

    n_at_once = max(1, int(_MOST_COLUMNS_AT_ONCE // all_room.sum(axis=1).max()))
    for first in range(0, len(all_draws), n_at_once):
        tilings = drawn(slice(first, first + n_at_once))
        while tilings:
            yield tilings.pop(0)


def _with_room(rows: Ints, edges: Ints, room: Floats) -> Tiling:
    """Return tiles that have no column yet."""
    ends = np.cumsum(room.astype(np.int64))
    firsts = np.r_[0, ends[:-1]]
    spans = np.column_stack([edges[:-1], edges[1:], firsts, firsts])
    return Tiling(spans, rows, np.zeros(ends[-1], np.int32), np.zeros(ends[-1], np.float32))


def _costliest_first(tiling: Tiling) -> Tiling:
    """Order the tiles so that threads end together."""
    costs = np.diff(tiling.spans[:, :2]) * np.diff(tiling.spans[:, 2:])
    return tiling._replace(spans=tiling.spans[np.argsort(-costs[:, 0], kind="stable")])


def _group_words(
    means: Floats, centre: Floats, margins: Floats, rng: np.random.Generator, threads: int
) -> list[Ints]:
    """Cut the words into bands by frequency, and each band by direction."""
    by_frequency = np.argsort(-margins, kind="stable")
    n_bands = max(1, int(np.log2(len(margins) / native.TILE_ROWS + 1)))
    bands = np.split(by_frequency, native.TILE_ROWS * (2 ** np.arange(1, n_bands) - 1))
    seeds = rng.integers(2**63, size=n_bands)

    def divide(n: int) -> list[Ints]:
        return _by_direction(means, centre, bands[n], np.random.default_rng(seeds[n]))

    largest_first = list(ordered_map(divide, range(n_bands)[::-1], threads))
    return list(itertools.chain.from_iterable(largest_first[::-1]))


def _by_direction(
    means: Floats, centre: Floats, words: Ints, rng: np.random.Generator
) -> list[Ints]:
    """Run a few steps of spherical k-means on a sample. Each group keeps the order of `words`."""
    n_groups = min(len(words) // _WORDS_A_GROUP, _MOST_GROUPS_A_BAND)
    if n_groups < 2:
        return [words]
    points = means[words[:: 1 + len(words) // (_POINTS_A_GROUP * n_groups)]] - centre
    directions = points[rng.choice(len(points), n_groups, replace=False)]
    for step in range(_K_MEANS_STEPS):
        if step:
            labels = (points @ directions.T).argmax(axis=1)
            directions = (labels == np.arange(n_groups)[:, None]).astype(points.dtype) @ points
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-20

    def label(at: slice) -> Ints:
        return ((means[words[at]] - centre) @ directions.T).argmax(axis=1)

    labels = np.concatenate([*map_chunks(label, len(words), 1)])
    return [words[labels == label] for label in np.unique(labels)]


def _tile_sizes(n_words: int) -> list[int]:
    """Put the odd tile first, where the frequencies differ the most."""
    n_full, rest = divmod(n_words, native.TILE_ROWS)
    return [rest] * (rest > 0) + [native.TILE_ROWS] * n_full
