"""Every word's nearest neighbours by cosine, with each pair's product taken once."""

import queue

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, subroutine
from bnglove._utils.progress import Advance
from bnglove._utils.threads import for_chunks, map_chunks, ordered_map, serial_blas

_BLOCK = 384  # words a side, so that the cosines stay in the second cache
_WORDS_A_PIVOT = 512  # so that a chunk of rows holds about two pivots' words


def all_neighbours(
    directions: Floats, topn: int, threads: int, advance: Advance
) -> tuple[Ints, Floats]:
    """Return the places and the cosines of each unit vector's `topn` nearest, ties in order."""
    n_words = len(directions)
    firsts = range(0, n_words if topn else 0, _BLOCK)
    threads = max(1, min(threads, len(firsts)))

    # A thread keeps the best of the pairs that it has met, and those lists are merged at the end.
    places = np.full((threads, n_words, topn), n_words, np.int32)
    cosines = np.full((threads, n_words, topn), -np.inf, directions.dtype)
    # A word has `topn` neighbours at or above its floor, whichever thread raised that.
    floors = _first_floors(directions, topn, threads)
    idle: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in range(threads):
        idle.put(number)

    def meet_later_words(first: int) -> int:
        own, rows = idle.get(), directions[first : first + _BLOCK]
        try:
            for start in range(first, n_words, _BLOCK):
                block = rows @ directions[start : start + _BLOCK].T
                _keep_best(block, first, start, places[own], cosines[own], floors)
        finally:
            idle.put(own)
        return len(rows)

    with serial_blas():
        for n_done in ordered_map(meet_later_words, firsts, threads):
            advance(n_done, "")

    def merge(at: slice) -> None:
        their_places, their_cosines = (
            np.hstack(list(places[:, at])),
            np.hstack(list(cosines[:, at])),
        )
        best = np.lexsort((their_places, -their_cosines))[:, :topn]
        places[0, at] = np.take_along_axis(their_places, best, 1)
        cosines[0, at] = np.take_along_axis(their_cosines, best, 1)

    for_chunks(merge, n_words, threads)
    return places[0], cosines[0]


def _first_floors(directions: Floats, topn: int, threads: int) -> Floats:
    """Bound each word's `topn`th cosine by those with words that share its nearest pivot."""
    n_words, pivots = len(directions), directions[::_WORDS_A_PIVOT].T.copy()
    floors = np.full(n_words, -np.inf, directions.dtype)
    rounding = 2 * directions.shape[1] * np.finfo(directions.dtype).eps  # of another order of sums

    def fill(at: slice) -> None:
        if len(rows := directions[order[at]]) > topn:  # one of its cosines is a word's with itself
            floors[order[at]] = np.partition(rows @ rows.T, -topn - 1)[:, -topn - 1] - rounding

    with serial_blas():
        homes = map_chunks(lambda at: (directions[at] @ pivots).argmax(axis=1), n_words, threads)
        order = np.concatenate(list(homes)).argsort(kind="stable")
        for_chunks(fill, n_words, threads)
    return floors


@kernel
def _keep_best(
    block: Floats, first_row: int, first_column: int, places: Ints, cosines: Floats, floors: Floats
) -> None:
    """Offer each pair above the diagonal to both of its words."""
    flags = np.zeros(_BLOCK, np.uint8)
    eights, others = flags.view(np.uint64), floors[first_column:]  # most flags are 0
    for row in range(len(block)):
        word, values, floor = first_row + row, block[row], floors[first_row + row]
        for n in range(len(values)):
            flags[n] = (values[n] >= floor) | (values[n] >= others[n])
        for eight in range(len(eights)):
            if not eights[eight]:
                continue
            for n in range(8 * eight, 8 * eight + 8):
                other = first_column + n
                if flags[n] and other > word:
                    if values[n] >= floors[word]:
                        _insert(places, cosines, floors, word, other, values[n])
                    if values[n] >= others[n]:
                        _insert(places, cosines, floors, other, word, values[n])


@subroutine
def _insert(
    places: Ints, cosines: Floats, floors: Floats, word: int, place: int, cosine: float
) -> None:
    """Put a neighbour into the word's heap, in place of the worst, which is at its top."""
    if _is_worse(cosine, place, cosines[word, 0], places[word, 0]):
        return
    at, size = 0, places.shape[1]
    while 2 * at + 1 < size:
        child, right = 2 * at + 1, min(2 * at + 2, size - 1)
        child += _is_worse(
            cosines[word, right], places[word, right], cosines[word, child], places[word, child]
        )
        if _is_worse(cosine, place, cosines[word, child], places[word, child]):
            break
        places[word, at], cosines[word, at], at = places[word, child], cosines[word, child], child
    places[word, at], cosines[word, at] = place, cosine
    floors[word] = max(floors[word], cosines[word, 0])


@subroutine
def _is_worse(cosine: float, place: int, rival_cosine: float, rival: int) -> bool:
    return (cosine < rival_cosine) | ((cosine == rival_cosine) & (place > rival))
