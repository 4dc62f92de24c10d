"""One dispersion for all words, for counts that came without their documents."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.counting.counts import BootstrapRows
from bnglove.model.pairs import PairKernel
from bnglove.posterior.information import Information, rates_of
from bnglove.posterior.posterior import Posterior
from bnglove.vi.words import WordParameters

_SAMPLED_WORDS = 400
_CELLS_AT_A_TIME = 2**20


def estimate_dispersion(kernel: PairKernel, posterior: Posterior) -> float:
    """Estimate it from the residuals, or from the rows that counts saved by 0.1.0 have for this."""
    bootstrap = kernel.counts._bootstrap
    if bootstrap is None:
        return max(1.0, _from_residuals(kernel, posterior.words))
    return max(1.0, float(np.median(_from_bootstrap_rows(bootstrap, posterior))))


def words_for_residuals(kernel: PairKernel) -> Ints:
    """Return some of the words that have partners, evenly spaced by their totals."""
    counted = np.flatnonzero(kernel.totals > 0)
    ranked = counted[np.argsort(kernel.totals[counted], kind="stable")]
    return ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), _SAMPLED_WORDS)).astype(int)]


def _from_bootstrap_rows(bootstrap: BootstrapRows, posterior: Posterior) -> Floats:
    """Return each sampled word's ratio of variances, in terms of β.

    Flipping documents' signs at random gives a score with the variance that new documents would.
    One Newton step turns it into a move of the word's vector.
    """
    information, weights = Information(posterior), posterior.dimension_weights
    scores, ratios = bootstrap.rows @ information.features, []
    covariances = information.covariances(bootstrap.words)
    for word, score, (covariance, prior) in zip(bootstrap.words, scores, covariances, strict=True):
        # What the prior leaves open is uncertain too, though no new text would move it.
        variances = np.square(covariance @ score) + np.square(covariance) @ prior
        modelled = posterior.words.variances[word]
        ratios.append((variances[1:] / weights).sum() / (modelled / weights).sum())
    return np.array(ratios)


def _from_residuals(kernel: PairKernel, words: WordParameters) -> float:
    """Estimate it as if pairs varied independently, and the model's rates were right.

    For one word, the sandwich estimate of its variance is to the model's as
    Σ_j h_j (X_j - rate_j)² is to Σ_j h_j rate_j (1 - h_j rate_j), where h_j rate_j is pair j's
    leverage. This is the median over words.
    """
    if len(sample := words_for_residuals(kernel)) == 0:
        return 1.0

    observed = kernel.counts._whole_rows(sample)
    factors, means = words.pair_factors(), words.means
    centre = np.average(means, axis=0, weights=kernel.margins)
    squares = np.square(means - centre)

    def ratios(rows: slice) -> Floats:
        chosen = sample[rows]
        rates = rates_of(chosen, factors)
        levers = words.variances[chosen] @ squares.T
        levers[np.arange(len(chosen)), chosen] = 0
        # A word's own fit and its partner's both pull the rate toward the count.
        own = levers + words.intercept_variances[chosen, None]
        partners = squares[chosen] @ words.variances.T + words.intercept_variances
        expected = rates * np.maximum(1 - (own + partners) * rates, 0.1)
        found = np.square(observed[rows].toarray() - rates)
        return (levers * found).sum(axis=1) / ((levers * expected).sum(axis=1) + 1e-300)

    step = max(1, _CELLS_AT_A_TIME // len(means))
    by_word = [ratios(slice(start, start + step)) for start in range(0, len(sample), step)]
    return float(np.median(np.concatenate(by_word)))
