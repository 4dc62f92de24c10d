"""The shorter loops of a test: the index of uses, sums of counts, and the search over ramps."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel

SIGNPOST_GAP = 64  # tokens; a binary search for each use would cost more than its context

_LEAST_VARIANCE = 1e-6  # a ramp with less is flat wherever the word is used


@kernel
def count_words(ids: Ints, starts: Ints, ends: Ints, n_words: int) -> Ints:
    """Return each word's number of tokens in the documents ids[start:end]."""
    counts = np.zeros(n_words, np.int64)
    for document in range(len(starts)):
        for place in range(starts[document], ends[document]):
            counts[ids[place]] += 1
    return counts


@kernel
def gather_documents(ids: Ints, starts: Ints, ends: Ints, numbers: Ints, out: Ints) -> None:
    """Copy the documents ids[start:end] into `out`, renumbered by `numbers`."""
    at = 1
    out[0] = -1
    for document in range(len(starts)):
        for place in range(starts[document], ends[document]):
            out[at] = numbers[ids[place]]
            at += 1
        out[at] = -1
        at += 1


@kernel
def index_uses(ids: Ints, first_uses: Ints, places: Ints) -> None:
    """Fill places[first_uses[i]:first_uses[i + 1]] with the rising positions of word i."""
    filled = first_uses.copy()
    for place in range(len(ids)):
        word = ids[place]
        if word >= 0:
            places[filled[word]] = place
            filled[word] += 1


@kernel
def documents_of(ends: Ints, signposts: Ints, places: Ints) -> Ints:
    """Return each place's document. signposts[n] is that of the place n SIGNPOST_GAP."""
    documents = np.empty(len(places), np.int64)
    for use, place in enumerate(places):
        document = signposts[place // SIGNPOST_GAP]
        while place > ends[document]:
            document += 1
        documents[use] = document
    return documents


@kernel
def sums_by_cell(
    counts: tuple[Ints, Ints, Floats], weights: Floats, cells: Ints, n_cells: int
) -> Floats:
    """Add up each row of a CSR matrix, with column d times weights[d] going into cells[d]."""
    starts, columns, values = counts
    sums = np.zeros((len(starts) - 1, n_cells))
    for row in range(len(sums)):
        for place in range(starts[row], starts[row + 1]):
            column = np.uint64(columns[place])
            sums[row, np.uint64(cells[column])] += values[place] * weights[column]
    return sums


@kernel
def fit_ramps(times: Floats, shares: Floats, sums: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Regress on every ramp that is 0 up to one time, and 1 from a later one.

    `shares` holds the weight at each time, and adds up to 1. `sums` holds the weighted values, and
    adds up to 0. Return each ramp's start and end, its coefficient, and the variance it explains.
    """
    n_ramps = len(times) * (len(times) - 1) // 2
    starts, ends = np.empty(n_ramps, np.int64), np.empty(n_ramps, np.int64)
    slopes, explained = np.zeros(n_ramps), np.zeros(n_ramps)

    ramp, share_before, sum_before = 0, 0.0, 0.0
    for start in range(len(times)):
        share_before, sum_before = share_before + shares[start], sum_before + sums[start]
        share_after, sum_after = 1 - share_before, -sum_before
        first, second, product = 0.0, 0.0, 0.0  # Σ w t, Σ w t² and Σ w y t on the slope
        for end in range(start + 1, len(times)):
            width = times[end] - times[start]
            mean = first / width + share_after
            variance = second / width**2 + share_after - mean**2
            if variance > _LEAST_VARIANCE:
                slopes[ramp] = (product / width + sum_after) / variance
                explained[ramp] = slopes[ramp] ** 2 * variance
            starts[ramp], ends[ramp] = start, end
            ramp += 1

            first, second = first + shares[end] * width, second + shares[end] * width**2
            product += sums[end] * width
            share_after, sum_after = share_after - shares[end], sum_after - sums[end]
    return starts, ends, slopes, explained
