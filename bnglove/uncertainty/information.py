"""The Fisher information about a word's own parameters, with its partners held at their means."""

from collections.abc import Iterator

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.vi.mean_field import Posterior

_SAMPLED_PARTNERS = 6000
_ROWS_AT_A_TIME = 32


def rates_of(rows: Ints, factors: tuple[Floats, ...]) -> Floats:
    """Return some words' expected rates with all the words, given `WordParameters.pair_factors`."""
    offsets, means, left, right = factors
    logs = offsets[rows, None] + offsets + means[rows] @ means.T + left[rows] @ right.T
    return np.exp(np.minimum(logs, 100))


class Information:
    """Gives Σ_j rate_ij (1, m_j)(1, m_j)', about the intercept and u, for any word i."""

    def __init__(self, posterior: Posterior) -> None:
        words, self._posterior = posterior.words, posterior
        self._factors = words.pair_factors()
        self._diagonal_rates = np.exp(np.minimum(words.diagonal_log_rates(), 80))
        self.features = np.column_stack([np.ones(len(words.means)), words.means])

    def of(self, words: Ints) -> Iterator[Floats]:
        """Yield each word's matrix, of shape (D + 1, D + 1)."""
        for start in range(0, len(words), _ROWS_AT_A_TIME):
            rows = words[start : start + _ROWS_AT_A_TIME]
            for word, rates in zip(rows, rates_of(rows, self._factors), strict=True):
                rates[word] = 4 * self._diagonal_rates[word]
                partners, rates = self._thinned(rates)
                features = self.features[partners]
                yield (rates * features.T) @ features

    def covariances(self, words: Ints) -> Iterator[tuple[Floats, Floats]]:
        """Yield the inverse of each word's information with its prior's, and the latter."""
        posterior = self._posterior
        for word, information in zip(words, self.of(words), strict=True):
            precisions = posterior.prior_precisions[word] / posterior.dimension_weights
            prior = np.r_[posterior.layout.hyperparameters.intercept_sd**-2, precisions]
            hessian = information + np.diag(prior)
            yield np.linalg.inv(hessian + 1e-12 * np.diag(hessian.diagonal())), prior

    def _thinned(self, rates: Floats) -> tuple[Ints, Floats]:
        """Return partners and rates that stand for all: the high ones, and a sample of the rest."""
        step = rates.sum() / _SAMPLED_PARTNERS if len(rates) > _SAMPLED_PARTNERS else 0
        if not step > 0:
            return np.arange(len(rates)), rates
        passed = np.floor(np.cumsum(np.minimum(rates / step, 1), dtype=np.float64) + 0.5)
        partners = np.flatnonzero(np.diff(passed, prepend=0))
        return partners, np.maximum(rates[partners], step)
