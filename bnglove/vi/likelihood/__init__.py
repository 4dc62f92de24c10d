"""The expected Poisson log likelihood: exact, approximated near a point, or sampled."""

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.backends import Backend

PSEUDOCOUNT = 0.1  # added to a word's margin, which may be zero

_LONGEST_INTERCEPT_STEP = 3.0  # a rate that is far off says little about how far


class Likelihood:
    """Counts on a back end, and the precision of the sums over them.

    Attributes
    ----------
    partner_probabilities : ndarray, shape (V,)
        How often each word is the partner of another. Averages over words are weighted by it.
    """

    def __init__(self, backend: Backend, dtype: str) -> None:
        self.backend, self.dtype = backend, dtype
        self.kernel, self.threads = backend.kernel, backend.threads
        self.n_words = len(self.kernel.totals)
        totals = self.kernel.totals + 1 / self.n_words
        self.partner_probabilities: Floats = totals / totals.sum()

    def partner_mean(self, values: Floats) -> Floats:
        """Average over the words as partners, in the precision of `values`."""
        return self.partner_probabilities.astype(values.dtype) @ values

    def intercept_steps(self, rate_totals: Floats, diagonal_rates: Floats, rate: float) -> Floats:
        """Return `rate` times the step that brings each word's total rate to its margin."""
        found = rate_totals + 2 * diagonal_rates + PSEUDOCOUNT
        gaps = np.log((self.kernel.margins + PSEUDOCOUNT) / found) / (
            1 + 2 * diagonal_rates / found
        )
        gaps = np.nan_to_num(gaps, nan=-np.inf).clip(
            -_LONGEST_INTERCEPT_STEP, _LONGEST_INTERCEPT_STEP
        )
        shared = self.partner_mean(gaps)  # each word of a pair closes half of this
        return rate * (gaps - shared) + shared / 2
