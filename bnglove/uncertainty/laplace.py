"""Draws for counts that came without documents: the posterior, with what mean-field misses.

Three things are put back. The likelihood cannot tell a stretch or a turn of β from a change in ω:
only the scatter of the V words about their centres settles those. Mean-field holds one while it
varies the other, and picks the axes that suit itself. So draws are whitened by that scatter, and
the metric gets the noise of a covariance from V points: variance 1/V, or 2/V on the diagonal.

A word's coordinates and its intercept are correlated, so each word is drawn with the inverse of its
own Hessian as its covariance.

And the variances are multiplied by a dispersion φ. Under the model, a true vector is longer than
its mean by Σs in square, which pulls cosines toward zero. The extra noise has already lengthened
the mean by (φ - 1) Σs, so only the fraction 2 - φ of that pull is left.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from bnglove._utils.arrays import Floats, Ints
from bnglove.counting.access import (
    rows_of,
)
from bnglove.model.pairs import PairKernel
from bnglove.uncertainty.draws import DRAWS, Generator, Source
from bnglove.uncertainty.information import Information, rates_of
from bnglove.vi.mean_field import SCALINGS, Posterior
from bnglove.vi.words import WordParameters

_WIDEST_LOG_WEIGHT_SD = 2.0  # for a dimension in which every word is at its prior
_MOST_FULL_COVARIANCES = 300  # words in one call; each takes a pass over the vocabulary
_WORDS_FOR_RESIDUALS = 400
_CELLS_AT_A_TIME = 2**20
_TINY = 1e-12


def effective_words(posterior: Posterior) -> Floats:
    """Return, by dimension, how many exactly known words would say as much about its spread."""
    variances = np.square(posterior.sd["word_embedding"])
    from_prior = np.minimum(variances * posterior.prior_precisions[:, None], 1)
    return np.square(1 - from_prior[: posterior.n_reference_words]).sum(axis=0)


def scatter_power(posterior: Posterior, power: float) -> Floats:
    """Return a power of E[(β - μ)(β - μ)'] / σ² over the words, which the prior expects to be I."""
    reference, live = slice(posterior.n_reference_words), posterior.live_dims
    means = posterior.clustered_means[reference, live]
    sds = posterior.sd["word_embedding"][reference, live]
    centres = posterior.clusters.centres[:, live]
    weights = posterior.cluster_probabilities[reference] * posterior.clusters.precisions

    crossed = means.T @ weights @ centres
    scatter = (weights.sum(axis=1) * means.T) @ means + (weights.sum(axis=0) * centres.T) @ centres
    scatter += np.diag(weights.sum(axis=1) @ np.square(sds)) - crossed - crossed.T
    scales = np.sqrt(scatter.diagonal())  # ω has already evened out the diagonal
    values, axes = np.linalg.eigh(scatter / np.outer(scales, scales))
    return (axes * np.maximum(values, 1e-6) ** power) @ axes.T


def weight_draws(posterior: Posterior, n: int = DRAWS, seed: int = 0) -> Floats:
    """Draw ω."""
    draws = posterior.draws("dimension", n, seed)
    sds = np.sqrt(2 / np.maximum(effective_words(posterior), 2 / _WIDEST_LOG_WEIGHT_SD**2))
    draws *= np.exp(sds * np.random.default_rng(seed).standard_normal(draws.shape))
    return draws / draws.sum(axis=1, keepdims=True)


def log_rate_draws(posterior: Posterior, first: int, second: int, dispersion: float) -> Floats:
    """Draw the log of one pair's expected count."""
    pair = np.unique([first, second])
    words = posterior.words.rows(pair)
    means = np.column_stack([words.intercepts, words.means])
    noise = np.random.default_rng(0).standard_normal((DRAWS, *means.shape))
    covariances = np.array([each for each, _ in Information(posterior).covariances(pair)])
    noise = np.einsum("nwe,wde->nwd", noise, _roots(covariances))
    draws = means + np.sqrt(dispersion) * noise
    one, other = draws[:, 0], draws[:, -1]
    return one[:, 0] + other[:, 0] + (one[:, 1:] * other[:, 1:]).sum(axis=1)


def _roots(covariances: Floats) -> Floats:
    """Return matrices R with R R' = C, also where rounding has left C a little indefinite."""
    values, axes = np.linalg.eigh(covariances)
    return axes * np.sqrt(np.maximum(values, 0))[:, None]


class PosteriorSource(Source):
    """`reference` is the posterior before any words were placed, whose words keep its Hessians."""

    def __init__(
        self, posterior: Posterior, scaling: str, dispersion: float, reference: Posterior
    ) -> None:
        super().__init__(posterior, scaling)
        self._posterior, self._dispersion, self._reference = posterior, dispersion, reference
        self._vectors = posterior.scaled(scaling)
        self._power = power = SCALINGS[scaling] - SCALINGS["inner"]
        self._whitening = scatter_power(posterior, power)
        n_words = np.maximum(effective_words(posterior)[posterior.live_dims], 4)
        self.metric_sd = 2 * abs(power) * np.sqrt(np.mean(1 / n_words))
        self.stretch, self.pull = np.sqrt(dispersion), np.clip(2 - dispersion, 0, 1)

    def centres(self, words: Ints) -> Floats:
        """Return the whitened means."""
        return self.means[words] @ self._whitening

    def variances(self) -> Floats:
        """Return the mean-field ones, times the dispersion."""
        return self._dispersion * np.square(self._vectors.sd).mean(axis=1)

    def sampler(self, words: Ints, is_exact: bool) -> Callable[[int, Generator, Generator], Floats]:
        """Draw the words independently."""
        mean, sd = (part[words] for part in self._vectors)
        is_full = is_exact and len(words) <= _MOST_FULL_COVARIANCES
        roots = self._covariance_roots(words).transpose(0, 2, 1) if is_full else None

        def draw(n: int, shared: Generator, own: Generator) -> Floats:
            # Drawing is the largest cost, so each draw of the words serves twice, with either sign.
            noise = own.standard_normal(((n + 1) // 2, *mean.shape))
            noise = sd * noise if roots is None else (noise.swapaxes(0, 1) @ roots).swapaxes(0, 1)
            return (mean + np.concatenate([noise, -noise])[:n]) @ self._whitening

        return draw

    def log_rate_draws(self, first: int, second: int) -> Floats:
        """Draw both words in full."""
        return log_rate_draws(self._posterior, first, second, self._dispersion)

    @cached_property
    def _informations(self) -> tuple[Information, Information]:
        first = Information(self._reference)
        return first, first if self._reference is self._posterior else Information(self._posterior)

    @cached_property
    def _marginal_variances(self) -> Floats:
        """The diagonals of the words' full covariances, which exceed the mean-field variances.

        They are worked out for a sample. Any other word takes its cluster's median excess.
        """
        variances, labels = np.square(self._vectors.sd), self._posterior.cluster_labels
        ranked = np.lexsort((self._posterior.mean["word_intercept"], labels))
        n_sampled = min(len(ranked), _MOST_FULL_COVARIANCES)
        sample = ranked[np.linspace(0, len(ranked) - 1, n_sampled).round().astype(int)]
        exact = np.square(self._covariance_roots(sample)).sum(axis=2)
        ratios = exact / variances[sample]
        for cluster in np.unique(labels):
            own = ratios[labels[sample] == cluster]
            variances[labels == cluster] *= np.median(own if len(own) else ratios, axis=0)
        variances[sample] = exact
        return variances

    def _covariance_roots(self, words: Ints) -> Floats:
        live = self._posterior.live_dims
        scales = self._posterior.dimension_weights[live] ** self._power  # from u to this scaling
        block = np.ix_(1 + live, 1 + live)
        found, is_placed = (
            np.empty((len(words), len(live), len(live))),
            words >= self._reference.layout.n_words,
        )
        for information, chosen in zip(self._informations, (~is_placed, is_placed), strict=True):
            for n, (each, _) in zip(
                np.flatnonzero(chosen), information.covariances(words[chosen]), strict=True
            ):
                found[n] = each[block]
        return _roots(found * np.outer(scales, scales))

    def cosine_intervals(self, first: Ints, second: Ints, prob: float) -> tuple[Floats, Floats]:
        """Match two moments of the cosine, under each coordinate's marginal variance."""
        mean, variance = self._cosine_moments(first, second)
        variance += np.square(self.metric_sd * (1 - mean**2)) / self._dispersion

        # (1 + cosine) / 2 is taken as the Beta with these moments.
        size = np.clip((1 - mean**2) / (variance + _TINY) - 1, 1e-3, 1e6)
        probabilities = np.array([[1 - prob], [1], [1 + prob]]) / 2
        low, median, high = (
            2 * betaincinv(size * (1 + mean) / 2, size * (1 - mean) / 2, probabilities) - 1
        )

        of_means = (self.directions[first] * self.directions[second]).sum(axis=1)
        low, high = np.clip(self.widened(np.array([low, high]), median, of_means), -1, 1)
        return low, high

    def _cosine_moments(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """Expand x·y / √(|x|² |y|²) to second order about the means of its three products."""
        metric = self._whitening @ self._whitening
        sides = []
        for words in (first, second):
            mean, variances = self._vectors.mean[words], self._marginal_variances[words]
            in_metric = mean @ metric
            length = np.sqrt((in_metric * mean).sum(axis=1) + variances @ metric.diagonal())[
                :, None
            ]
            sides.append((mean / length, in_metric / length, variances / np.square(length)))
        (x, gx, s), (_, gy, t) = sides  # g is the metric; s and t are the variances of x and y

        c = (x * gy).sum(axis=1, keepdims=True)
        s_mixed, t_mixed = s @ np.square(metric), t @ np.square(metric)
        of_lengths = s_mixed * s + t_mixed * t
        shift = 1.5 * c * (s * gx**2 + t * gy**2) - (s + t) * gx * gy + 0.75 * c * of_lengths
        across = 1 - 1 / len(metric)  # noise along a vector does not turn it
        variance = s * (gy - c * gx) ** 2 + t * (gx - c * gy) ** 2
        variance += across * (s_mixed * t + c**2 / 2 * of_lengths)
        return np.clip(c[:, 0] + shift.sum(axis=1), _TINY - 1, 1 - _TINY), variance.sum(axis=1)


def words_for_residuals(kernel: PairKernel) -> Ints:
    """Return some of the words that have partners, evenly spaced by their totals."""
    counted = np.flatnonzero(kernel.totals > 0)
    ranked = counted[np.argsort(kernel.totals[counted], kind="stable")]
    n_sampled = min(len(ranked), _WORDS_FOR_RESIDUALS)
    return ranked[np.linspace(0, len(ranked) - 1, n_sampled).astype(int)]


def residual_dispersion(kernel: PairKernel, words: WordParameters) -> float:
    """Estimate φ as if pairs varied independently, and the model's rates were right.

    For one word, the sandwich estimate of its variance is to the model's as
    Σ_j h_j (X_j - rate_j)² is to Σ_j h_j rate_j (1 - h_j rate_j), where h_j rate_j is pair j's
    leverage. This is the median over words.
    """
    if len(sample := words_for_residuals(kernel)) == 0:
        return 1.0

    observed = rows_of(kernel.counts, sample)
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
