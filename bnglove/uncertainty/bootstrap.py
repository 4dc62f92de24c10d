"""How each word's vector would move if the corpus were drawn again, document by document.

Fold b gives word i the score g_ib = Σ_j (X_ijb - rate_ijb) m_j. One Newton step turns it into a
move of the vector, H_i⁻¹ g_ib. With independent normal weights w_b that all words share,
Σ_b w_b H_i⁻¹ g_ib is a draw of the wild cluster bootstrap (Cameron and others 2008).

The constants below were fitted to split halves of Wikipedia AB, of UN speeches and of simulated
documents, and `_OF_MISFIT` to 20 Newsgroups. docs/calibration.md has the coverage.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit, xlogy

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import check_finite
from bnglove._utils.threads import ordered_map, run_all
from bnglove.backends.rows import Factors, Tiling, sum_rows
from bnglove.counting import Counts
from bnglove.counting.access import (
    index_of,
    rows_of,
)
from bnglove.counting.folds import N_FOLDS, Documents
from bnglove.counting.packed import PackedRows, diagonal_of
from bnglove.io.archive import Record
from bnglove.model.pairs import PairKernel
from bnglove.uncertainty.draws import DRAWS, Generator, Source
from bnglove.uncertainty.information import ROWS_AT_A_TIME, Information, rates_of
from bnglove.vi.mean_field import Posterior

# Fifteen degrees of freedom give a rough variance, so this much of Poisson counts' is added to it.
_OF_POISSON = 0.18
# A linear step overstates how far a very noisy direction turns. The moves' variance is divided by
# 1 plus this times its ratio to the vector's squared length.
_SATURATION = 0.6
# The vector of a word that lives in one or two folds has absorbed their peculiarities, which its
# scores therefore hide. Its squared length times this and its squared concentration is added.
_OF_CONCENTRATION = 0.9
# Where the counts hold more structure than the fit keeps, another seed or another size keeps a
# different part of it. The variance of a cosine gains this times the misfit, over D².
_OF_MISFIT = 16.0
_LARGEST_MISFIT = 0.3  # nats a pair, the most that was seen in text
_WORDS_FOR_THE_MISFIT = 64

_LARGEST_LEVERAGE = 0.9
_WORDS_FOR_HESSIANS = 256  # in all, and at least 3 in each cluster
_PARTNERS_FOR_HESSIANS = 1500
_WORDS_AT_A_TIME = 2048
_TINY = 1e-12


class DocumentNoise(NamedTuple):
    """The noise of β over the live dimensions, in three independent parts."""

    moves: Ints  # int8, (V, folds, n_dims), in units of `steps`
    steps: Floats  # (V,)
    intercept_moves: Floats  # (V, folds)
    own_variances: Floats  # (V,): of each coordinate, beyond the moves
    poisson_variances: Floats  # (V,): of each coordinate, if the counts were Poisson
    metric_sd: float  # of the cosine of two orthogonal words, from a stretch that all words share

    def moves_of(self, words: Ints) -> Floats:
        """Return these words' moves."""
        return self.moves[words] * self.steps[words, None, None]

    def variances(self) -> Floats:
        """Return each word's variance, averaged over its coordinates."""
        squares = np.einsum("ibd,ibd->i", self.moves, self.moves, dtype=np.float32)
        return squares * np.square(self.steps) / self.moves.shape[2] + self.own_variances

    def extended(self, other: "DocumentNoise") -> "DocumentNoise":
        """Add the words that `other` has after these."""
        n_words = len(self.steps)
        arrays = zip(self[:-1], other[:-1], strict=True)
        return DocumentNoise._make(
            [*(np.concatenate([a, b[n_words:]]) for a, b in arrays), self[-1]]
        )

    @classmethod
    def without_moves(cls, posterior: Posterior, dispersion: float) -> "DocumentNoise":
        """Return the posterior's own variances, for words whose documents are not known."""
        variances = np.square(posterior.scaled("raw").sd).mean(axis=1)
        shape = len(variances), N_FOLDS, len(posterior.live_dims)
        nothing = np.zeros(shape, np.int8), np.zeros(shape[0]), np.zeros(shape[:2], np.float32)
        return cls(*nothing, dispersion * variances, variances, 0.0)

    @classmethod
    def from_record(cls, record: Record, n_words: int, n_dims: int) -> "DocumentNoise":
        """Read what `_asdict` gave a saved file."""

        def numbers(name: str, dtype: str, *shape: int) -> Floats:
            values = check_finite(name, record.array(name, dtype, (n_words, *shape)))
            if not shape and values.min() < 0:
                raise ValueError(f"{name} holds a negative number")
            return values

        return cls(
            record.array("moves", "i1", (n_words, N_FOLDS, n_dims)),
            numbers("steps", "f8"),
            numbers("intercept_moves", "f4", N_FOLDS),
            numbers("own_variances", "f8"),
            numbers("poisson_variances", "f8") + _TINY**2,
            record.value("metric_sd", float),
        )


def measure_noise(
    posterior: Posterior, kernel: PairKernel, documents: Documents, threads: int
) -> DocumentNoise | None:
    """Return the noise, or None if all the pairs are in one fold."""
    information = Information(posterior, "float32", _PARTNERS_FOR_HESSIANS)
    sums = _sums_by_fold(information.features, kernel.counts, documents, threads)
    totals = sums[:, :, 0].sum(axis=1, dtype=np.float64)
    fold_sizes = sums[:, :, 0].sum(axis=0, dtype=np.float64)
    if np.count_nonzero(fold_sizes) < 2:
        return None

    labels = np.where(totals > 0, posterior.cluster_labels, -1)
    clusters = [np.flatnonzero(labels == k) for k in range(posterior.layout.clusters)]
    n_sampled = max(3, _WORDS_FOR_HESSIANS // len(clusters))
    clusters = [members for members in clusters if len(members)]
    samples = [_spread_over(members, totals, n_sampled) for members in clusters]
    covariances = _partner_covariances(information, samples, threads)

    steps = _NewtonSteps(posterior, sums, totals, fold_sizes)
    noise = DocumentNoise.without_moves(posterior, 1.0)
    noise = noise._replace(own_variances=noise.own_variances.copy())
    tasks = zip(clusters, covariances, strict=True)
    run_all(lambda task: steps.fill(noise, *task), tasks, threads)

    inflation = documents.copies.inflation if documents.are_copies_counted else 1
    misfit = min(_misfit(information, kernel, inflation), _LARGEST_MISFIT)
    return noise._replace(metric_sd=float(np.sqrt(_OF_MISFIT * misfit) / len(posterior.live_dims)))


def words_for_the_misfit(kernel: PairKernel) -> Ints:
    """Return some words from among the most frequent fifth."""
    n_frequent = 1 + len(kernel.margins) // 5
    ranks = np.unique(np.linspace(0, n_frequent - 1, _WORDS_FOR_THE_MISFIT).astype(int))
    return np.argsort(-kernel.margins, kind="stable")[ranks]


def _sums_by_fold(features: Floats, counts: Counts, documents: Documents, threads: int) -> Floats:
    """Return Σ_j X_ijb (1, m_j), of shape (V, folds, D + 1). A word's own cell counts twice."""
    factors, tiling = Factors.without_rates(features, "float32"), Tiling.whole(len(features), 0)

    def of_fold(upper: Csr) -> Floats:
        upper = upper if upper.has_sorted_indices else upper.sorted_indices()
        found = sum_rows(PackedRows.of_triangle(upper, 1), factors, tiling, 1).count_weighted
        own = diagonal_of(upper)
        repeated = np.flatnonzero(own)
        found[repeated] += 2 * own[repeated, None] * features[repeated]
        return found

    sums = np.empty((N_FOLDS, *features.shape), np.float32)
    for fold, found in enumerate(documents.map_folds(of_fold, index_of(counts), threads)):
        sums[fold] = found
    return sums.transpose(1, 0, 2)


def _spread_over(members: Ints, totals: Floats, n_sampled: int) -> Ints:
    """Return some of the members, evenly spaced by their totals."""
    by_total = members[np.argsort(totals[members], kind="stable")]
    n_sampled = min(n_sampled, len(members))
    return by_total[(2 * np.arange(n_sampled) + 1) * len(members) // (2 * n_sampled)]


def _partner_covariances(
    information: Information, samples: list[Ints], threads: int
) -> list[Floats]:
    """Return the covariance of a word's partners, averaged over each sample of words."""

    def of_words(words: Ints) -> Floats:
        moments: Any = np.nan_to_num([each / each[0, 0] for each in information.of(words)])
        return moments[:, 1:, 1:] - moments[:, 1:, :1] * moments[:, :1, 1:]

    words = np.concatenate(samples)
    batches = np.array_split(words, -(-len(words) // ROWS_AT_A_TIME))
    by_word = itertools.chain.from_iterable(ordered_map(of_words, batches, threads))
    return [np.mean([*itertools.islice(by_word, len(sample))], axis=0) for sample in samples]


class _NewtonSteps:
    """Turns the sums by fold into moves. The words of a cluster share a Hessian, up to its size."""

    def __init__(
        self, posterior: Posterior, sums: Floats, totals: Floats, fold_sizes: Floats
    ) -> None:
        self._posterior, self._sums, self._totals = posterior, sums, totals
        self._fractions = fold_sizes / fold_sizes.sum()
        self._centres = (sums[:, :, 1:].sum(axis=1) / (totals[:, None] + _TINY)).astype(np.float32)
        self._squared_lengths = np.square(posterior.scaled_means("raw")).sum(axis=1)

        # A fold that uses some words more shifts everyone's partners. The intercepts take that up.
        residuals = sums[:, :, 1:].sum(axis=0, dtype=np.float64) - sums[:, :, 0].T @ self._centres
        self._shifts = (residuals / (fold_sizes[:, None] + _TINY)).astype(np.float32)

        # With few units, some folds are empty or large, and Student's t widens the intervals.
        n_folds = 1 / np.square(self._fractions).sum()
        self._widening = stdtrit(max(n_folds - 1, 1), 0.95) / stdtrit(N_FOLDS - 1, 0.95)

    def fill(self, noise: DocumentNoise, members: Ints, covariance: Floats) -> None:
        """Work out the noise of one cluster's words, given the covariance of their partners."""
        posterior, live = self._posterior, self._posterior.live_dims
        roots = np.sqrt(posterior.dimension_weights)
        spreads, axes = np.linalg.eigh(covariance * np.outer(roots, roots))
        to_axes, to_live = (
            (roots[:, None] * axes).astype(np.float32),
            axes[live].T.astype(np.float32),
        )

        for start in range(0, len(members), _WORDS_AT_A_TIME):
            words = members[start : start + _WORDS_AT_A_TIME]
            scores, fractions = self._scores(words)
            from_counts = self._totals[words, None] * np.maximum(spreads, 0)
            inverses = 1 / (from_counts + posterior.prior_precisions[words, None])
            moves = _times(_times(scores, to_axes) * inverses[:, None].astype(np.float32), to_live)
            ratios = np.einsum("ibd,ibd->i", moves, moves) / (self._squared_lengths[words] + _TINY)
            factors = 1 / (1 + _SATURATION * np.minimum(ratios, 1))
            moves *= (self._widening * np.sqrt(factors)).astype(np.float32)[:, None, None]

            noise.steps[words] = steps = np.abs(moves).max(axis=(1, 2)) / 127 + _TINY
            noise.moves[words] = np.rint(moves / steps[:, None, None])
            centres = self._centres[words][:, live] * roots[live]
            made_up = np.einsum("ibd,id->ib", moves, centres)  # by the vector, in the word's total
            noise.intercept_moves[words] = self._widening * (fractions - self._fractions) - made_up

            poisson = (from_counts * np.square(inverses)).mean(axis=1) + _TINY**2
            excess = np.square(fractions).sum(axis=1) - np.square(self._fractions).sum()
            hidden = np.square(np.maximum(excess, 0)) * self._squared_lengths[words] / len(live)
            noise.poisson_variances[words] = poisson
            noise.own_variances[words] = _OF_POISSON * poisson + _OF_CONCENTRATION * hidden

    def _scores(self, words: Ints) -> tuple[Any, Floats]:
        """Return g, and the fraction of each word's pairs that lies in each fold."""
        sums = self._sums[words]
        fractions: Any = sums[:, :, 0] / self._totals[words, None].astype(np.float32)
        expected = (self._centres[words] - fractions @ self._shifts)[:, None] + self._shifts
        scores = sums[:, :, 1:] - sums[:, :, :1] * expected
        # A fold pulls the word's mean toward itself, which shortens its own residual.
        scores /= np.sqrt(1 - np.minimum(fractions, _LARGEST_LEVERAGE))[:, :, None]
        return scores, fractions


def _times(stack: Floats, matrix: Floats) -> Floats:
    """Multiply as one matrix product, which `@` would do in many small ones."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)


def _misfit(information: Information, kernel: PairKernel, inflation: float) -> float:
    """Return the deviance for each pair beyond that of Poisson noise, among frequent words."""
    words = words_for_the_misfit(kernel)
    observed = rows_of(kernel.counts, words).toarray()
    rates = rates_of(words, information.factors).astype(np.float64) + _TINY
    observed[np.arange(len(words)), words], rates[np.arange(len(words)), words] = 0, _TINY
    simulated = np.random.default_rng(0).poisson(np.minimum(rates, 1e15))

    found, expected = (
        2 * (xlogy(x, x / rates) - x + rates).sum(axis=1) for x in (observed, simulated)
    )
    return max(0.0, float(np.mean((found - inflation * expected) / (observed.sum(axis=1) + 1))))


class DocumentSource(Source):
    """Intervals are centred on the estimate, as those of a bootstrap's standard error are."""

    stretch = 5.0  # the damped noise of the rarest words is then a seventh of their length
    pull = 0.0

    def __init__(self, posterior: Posterior, scaling: str, noise: DocumentNoise) -> None:
        super().__init__(posterior, scaling)
        self._posterior, self._noise = posterior, noise
        self._scales = posterior.scales(scaling)
        self._variances = noise.variances() * np.square(self._scales).mean()
        self.metric_sd = noise.metric_sd

    def centres(self, words: Ints) -> Floats:
        """Return the estimates."""
        return self.means[words]

    def variances(self) -> Floats:
        """Return them as measured."""
        return self._variances

    def sampler(self, words: Ints, is_exact: bool) -> Callable[[int, Generator, Generator], Floats]:
        """Weight each fold's moves by a normal number that all the words share."""
        scales = self._scales / self.stretch
        moves = (self._noise.moves_of(words) * scales).transpose(1, 0, 2).reshape(N_FOLDS, -1)
        sds = np.sqrt(self._noise.own_variances[words, None]) * scales

        def draw(n: int, shared: Generator, own: Generator) -> Floats:
            vectors = (shared.standard_normal((n, N_FOLDS)) @ moves).reshape(n, *sds.shape)
            vectors += sds * own.standard_normal(vectors.shape, np.float32)
            return vectors + self.means[words]

        return draw

    def cosine_intervals(self, first: Ints, second: Ints, prob: float) -> tuple[Floats, Floats]:
        """Use the cosine's gradient."""
        cosines = (self.directions[first] * self.directions[second]).sum(axis=1)
        variances = np.square(self.metric_sd * (1 - cosines**2))
        by_fold = np.zeros((len(first), N_FOLDS))
        for own, other in ((first, second), (second, first)):
            across = self.directions[other] - cosines[:, None] * self.directions[own]
            lengths = np.linalg.norm(self.means[own], axis=1, keepdims=True)
            gradients = across * self._scales / np.maximum(lengths, 1e-12)
            by_fold += (
                np.einsum("ibd,id->ib", self._noise.moves[own], gradients)
                * self._noise.steps[own, None]
            )
            variances += self._noise.own_variances[own] * np.square(gradients).sum(axis=1)
        reach = ndtri((1 + prob) / 2) * np.sqrt(variances + np.square(by_fold).sum(axis=1))
        return np.clip(cosines - reach, -1, 1), np.clip(cosines + reach, -1, 1)

    def log_rate_draws(self, first: int, second: int) -> Floats:
        """Use the gradient of b_i + b_j + u_i·u_j, with the folds' moves of the intercepts too."""
        posterior, noise, pair = self._posterior, self._noise, np.sort([first, second])
        weights = posterior.dimension_weights[posterior.live_dims]
        gradients = posterior.mean["word_embedding"][pair[::-1]][:, posterior.live_dims] * weights
        by_fold = np.einsum("ibd,id->b", noise.moves_of(pair), gradients)
        by_fold += noise.intercept_moves[pair].sum(axis=0)
        own = noise.own_variances[pair] @ np.square(gradients).sum(axis=1) * (1 + (first == second))
        centre = posterior.words.log_rates(pair[:1], pair[1:])
        return centre + np.sqrt(by_fold @ by_fold + own) * ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
