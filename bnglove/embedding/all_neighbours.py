"""Every word's nearest neighbours by cosine, with each pair's product taken once."""

import queue

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, subroutine
from bnglove._utils.progress import Advance
from bnglove._utils.threads import for_chunks, ordered_map, serial_blas

_BLOCK = 384  # words a side, so that the cosines stay in the second cache
_SEGMENT = 64  # cosines that are compared at once with the worst that their words keep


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
    floors = np.full((threads, n_words), -np.inf, directions.dtype)
    idle: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in range(threads):
        idle.put(number)

    def meet_later_words(first: int) -> int:
        own, rows = idle.get(), directions[first : first + _BLOCK]
        try:
            for start in range(first, n_words, _BLOCK):
                block = rows @ directions[start : start + _BLOCK].T
                _keep_best(block, first, start, places[own], cosines[own], floors[own])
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

    for_chunks(merge, n_words if threads > 1 else 0, threads)
    return places[0], cosines[0]


@kernel
def _keep_best(
    block: Floats, first_row: int, first_column: int, places: Ints, cosines: Floats, floors: Floats
) -> None:
    """Offer each pair above the diagonal to both of its words."""
    for row in range(len(block)):
        word = first_row + row
        for start in range(max(0, word + 1 - first_column), block.shape[1], _SEGMENT):
            values, floor = block[row, start : start + _SEGMENT], floors[word]
            first = first_column + start
            others = floors[first : first + len(values)]
            is_wanted = False
            for n in range(len(values)):
                is_wanted |= (values[n] >= floor) | (values[n] >= others[n])
            for n in range(len(values) if is_wanted else 0):
                if values[n] >= floors[word]:
                    floors[word] = _insert(places[word], cosines[word], first + n, values[n])
                if values[n] >= others[n]:
                    others[n] = _insert(places[first + n], cosines[first + n], word, values[n])


@subroutine
def _insert(places: Ints, cosines: Floats, place: int, cosine: float) -> float:
    """Put a neighbour into a sorted list, and return the worst cosine that is left."""
    at = len(places)
    while at and (
        cosine > cosines[at - 1] or (cosine == cosines[at - 1] and place < places[at - 1])
    ):
        at -= 1
        if at + 1 < len(places):
            places[at + 1], cosines[at + 1] = places[at], cosines[at]
    if at < len(places):
        places[at], cosines[at] = place, cosine
    return cosines[-1]
