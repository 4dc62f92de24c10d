"""For a few words, the counts in a random half of the documents less those in the other half.

This is all that a fit needs to know of the documents to see how bursty the text is.
"""

import numpy as np
from scipy import sparse

from bnglove.counting.counts import Contrast
from bnglove.counting.occurrences import Occurrences
from bnglove.counting.row_kernels import Cells, Rule, add_windows, drain, new_row
from bnglove.support.arrays import Numbers

_SAMPLED_WORDS = 256
_LONGEST_UNIT = 10_000  # tokens; a longer document is taken as several


def contrast_halves(occurrences: Occurrences, weights: Numbers) -> Contrast | None:
    """Return the contrast for words of all frequencies, given whole weights by distance."""
    tokens, starts, positions = occurrences
    n_words = len(starts) - 1
    frequencies = np.diff(starts)
    by_frequency = np.argsort(frequencies, kind="stable")[np.count_nonzero(frequencies == 0) :]
    n_sampled = min(_SAMPLED_WORDS, len(by_frequency))
    if n_sampled == 0:
        return None
    words = by_frequency[(2 * np.arange(n_sampled) + 1) * len(by_frequency) // (2 * n_sampled)]

    boundaries = np.flatnonzero(tokens == n_words + 1)
    first_units = np.r_[0, np.cumsum(-(-(np.diff(boundaries) - 1) // _LONGEST_UNIT))]
    is_added = np.random.default_rng(0).random(first_units[-1]) < 0.5

    adding, subtracting = (Rule(w, False, False, boundaries[:0]) for w in (weights, -weights))
    row = new_row(n_words, adding)
    cells = Cells(np.empty(n_words + 1, np.int32), np.empty(n_words + 1, weights.dtype))
    columns, values = [], []
    for word in words:
        places = positions[starts[word] : starts[word + 1]]
        documents = np.searchsorted(boundaries, places) - 1
        units = first_units[documents] + (places - boundaries[documents] - 1) // _LONGEST_UNIT
        for rule, half in (
            (adding, places[is_added[units]]),
            (subtracting, places[~is_added[units]]),
        ):
            add_windows(Occurrences(tokens, np.array([0, len(half)]), half), rule, 0, row)
        n_cells = drain(row, 0, cells, 0)
        columns.append(cells.columns[:n_cells].copy())
        values.append(cells.values[:n_cells].copy())

    offsets = np.cumsum([0, *map(len, columns)])
    arrays = np.concatenate(values), np.concatenate(columns), offsets
    return Contrast(words, sparse.csr_array(arrays, shape=(n_sampled, n_words)))
