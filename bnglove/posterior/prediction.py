"""The methods of `Fit` that predict counts and score other ones."""

import numpy as np
from scipy import sparse

from bnglove._utils.checks import check_positive
from bnglove._utils.words import WordIndex
from bnglove.counting.counts import Counts, align
from bnglove.embedding.evaluation import EdgeScore, score_edges
from bnglove.embedding.geometry import Ordering
from bnglove.model.pairs import PairKernel, check_poisson_counts
from bnglove.posterior.summaries import FitSummaries
from bnglove.vi.words import WordParameters


class FitPredictions(FitSummaries):
    """A part of `Fit`."""

    def predicted_count(self, a: str, b: str) -> float:
        """Return the expected count of two words in as much text as was fitted."""
        first, second = np.array([[self._find(a)], [self._find(b)]])
        return float(np.exp(self._posterior.words.log_rates(first, second)[0]))

    def log_likelihood(self, counts: Counts, *, exposure: float | None = None) -> float:
        """Score other counts by their Poisson log likelihood under the expected rates.

        Parameters
        ----------
        counts : Counts
            Only pairs of words that both they and the fit have are scored, zeros included. To
            compare fits, give them the same vocabulary.
        exposure : float, optional
            How many times more text `counts` come from. By default, whatever matches their total.

        Returns
        -------
        float
        """
        if exposure is not None:
            check_positive("exposure", exposure)
        places = self._places_of(check_poisson_counts(counts))
        places = places[places >= 0]
        kernel = PairKernel(aligned(counts, [self.words[place] for place in places]))
        words = self._posterior.words.rows(places)
        with np.errstate(over="ignore", invalid="ignore"):
            return _log_likelihood(kernel, words, exposure, self.model.threads)

    def evaluate_edges(
        self,
        edges: Counts,
        *,
        known: Counts | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> EdgeScore:
        """Rank each node's neighbours among its non-neighbours, by their predicted count.

        Parameters
        ----------
        edges, known, threads, progress
            As in `Embedding.evaluate_edges`.

        Returns
        -------
        EdgeScore
        """
        offsets, means, left, right = self._posterior.words.pair_factors()
        ordering = Ordering.by_product(np.hstack([means, left]), np.hstack([means, right]), offsets)
        return score_edges(ordering, self.model.counts._index, edges, known, threads, progress)


def aligned(counts: Counts, words: list[str]) -> Counts:
    """Return `counts` restricted or extended to `words`."""
    index = WordIndex(words)
    matrix = align(counts, index)
    if matrix.nnz == 0:
        raise ValueError("the counts hold no pair of two words that the fit has")
    result = Counts._from_checked(matrix, index, False)
    result.settings, result._documents = dict(counts.settings), counts._documents
    if counts.frequencies is not None:
        result._frequencies = np.append(counts.frequencies, 0)[counts._index.places_of(words)]
    return result


def _log_likelihood(
    kernel: PairKernel, words: WordParameters, exposure: float | None, threads: int
) -> float:
    """Return Σ_{i≤j} log Poisson(X_ij | exposure · E[rate_ij]); None matches the totals."""
    offsets, means, left, right = words.pair_factors()
    sums = kernel.sums(offsets, means, left, right, "float64", threads)
    diagonal_log_rates = words.diagonal_log_rates()
    pair_rates = 0.5 * sums.rate_totals.sum()

    above = sparse.triu(kernel.counts._matrix, 1, format="csr")
    weighed_logs = (
        (sums.value + pair_rates)  # Σ X m·m
        + (left * (above @ right)).sum()
        + kernel.totals @ offsets
        + kernel.diagonal @ diagonal_log_rates
    )
    total_rate = pair_rates + np.exp(diagonal_log_rates).sum()
    total_count = 0.5 * kernel.margins.sum()
    scale = total_count / total_rate if exposure is None else exposure
    value = weighed_logs + total_count * np.log(scale) - scale * total_rate
    return float(value - kernel.log_factorials) if np.isfinite(value) else -np.inf
