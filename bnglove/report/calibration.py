"""Observed counts beside the expected ones, on a sample of pairs."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.chunks import map_chunks
from bnglove.posterior import Fit
from bnglove.posterior.fit import posterior_of

_DRAWN_PAIRS = 200_000
_BINS = 24


class Pairs(NamedTuple):
    """Distinct pairs of words, in random order."""

    first: Ints
    second: Ints
    predicted: Floats
    observed: Floats

    def bins(self) -> list[Ints]:
        """Group the pairs by predicted count, evenly in log(1 + count)."""
        logs = np.log1p(self.predicted)
        labels = (logs / (logs.max() or 1) * (_BINS - 1e-9)).astype(int)
        return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def sample_pairs(fit: Fit, seed: int, threads: int) -> Pairs:
    """Draw pairs by how frequent their words are. A pair's own count would bias the sample."""
    rng = np.random.default_rng(seed)
    weights = fit.model._kernel.margins + 1.0
    ends = np.repeat(
        np.arange(len(weights)), rng.multinomial(2 * _DRAWN_PAIRS, weights / weights.sum())
    )
    one, other = rng.permutation(ends).reshape(2, -1)
    cells = np.sort(np.minimum(one, other) * len(weights) + np.maximum(one, other))
    cells = cells[np.diff(cells, prepend=-1) > 0]
    first, second = np.divmod(cells, len(weights))

    words, counts = posterior_of(fit).words, fit.model.counts

    def look_up(at: slice) -> Floats:
        return words.log_rates(first[at], second[at])

    logs = np.concatenate([*map_chunks(look_up, len(first), threads)])
    observed = np.empty(len(first))
    for start, block in counts._upper_blocks():
        at = slice(*np.searchsorted(first, [start, start + block.shape[0]]))
        observed[at] = _values_at(block, first[at] - start, second[at]) if block.nnz else 0
    pairs = first, second, np.exp(np.minimum(logs, np.log(2.0**53))), observed
    order = rng.permutation(len(first))
    return Pairs._make(part[order] for part in pairs)


def _values_at(matrix: Csr, rows: Ints, columns: Ints) -> Floats:
    """Bisect each sorted row. SciPy's indexing would read all of it."""
    low, ends = (matrix.indptr[at].astype(np.int64) for at in (rows, rows + 1))
    for power in reversed(range(matrix.shape[1].bit_length())):
        further = low + 2**power
        is_before = (further <= ends) & (matrix.indices.take(further - 1, mode="clip") < columns)
        low = np.where(is_before, further, low)
    is_found = (low < ends) & (matrix.indices.take(low, mode="clip") == columns)
    return np.where(is_found, matrix.data.take(low, mode="clip"), 0.0).astype(np.float64)
