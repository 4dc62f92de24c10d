"""How each word's vector would move if the corpus were drawn again, unit by unit.

A fitted vector points almost exactly along a linear function of the word's contexts:

    y_id = Σ_j X_ij f_jd / (Σ_j X_ij + k_d),

where f_j is the partner's vector over the partners' covariance, and k_d is the prior's worth in
pairs. So leaving out fold b moves the vector by the change in y, scaled to the vector's length.
That is the jackknife (Wolter 2007). With independent normal weights w_b that all words share,
Σ_b w_b move_ib is a draw of the wild cluster bootstrap (Cameron and others 2008).
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from bnglove._utils.arrays import Csr, Floats, Ints, padded_zeros
from bnglove._utils.checks import check_finite
from bnglove._utils.memory import release_free_memory
from bnglove._utils.native import native, simd_variant
from bnglove._utils.threads import for_chunks, ordered_map, row_products, sum_chunks
from bnglove.backends.rows import Factors, Tiling, sum_rows
from bnglove.counting import Counts
from bnglove.counting.access import index_of
from bnglove.counting.folds import N_FOLDS, Documents
from bnglove.counting.packed_rows import PackedRows, diagonal_of
from bnglove.embedding.geometry import unit_vectors
from bnglove.io.archive import Record
from bnglove.model.pairs import PairKernel
from bnglove.uncertainty.draws import DRAWS, Generator, Source
from bnglove.vi.mean_field import Posterior

# The jackknife holds the partners still, but a weak dimension would be another in a new corpus.
# One whose F ratio is under _UNSETTLED_RATIO counts as unsettled, and a stronger one by the square
# of that over its own. Each adds _OF_UNSETTLED / D² to the variance of a small cosine. Both were
# fitted to split halves: docs/calibration.md names the corpora, and has the coverage on others.
_UNSETTLED_RATIO, _OF_UNSETTLED = 6.5, 0.28

_LARGEST_LEVERAGE = 0.9
_RIDGE = 1e-3  # of the words' variance, in case fewer of them have counts than there are dimensions
_TINY = 1e-12


class DocumentNoise(NamedTuple):
    """The noise of β over the live dimensions, in three independent parts.

    They are the moves, each word's own noise in every direction, and a stretch that all share.
    """

    # A word's empty folds have one and the same move, and most words are in few folds.
    moves: Ints  # int8, (rows, n_dims), in units of `steps`
    rows: Ints  # (V, folds): in `moves`
    steps: Floats  # (V,)
    intercept_moves: Floats  # (V, folds)
    own_variances: Floats  # (V,): of each coordinate, beyond the moves
    poisson_variances: Floats  # (V,): of each coordinate, if the counts were Poisson
    metric_sd: float  # of the cosine of two orthogonal words, from a stretch that all words share

    def moves_of(self, words: Ints) -> Floats:
        """Return these words' moves."""
        return self.codes_of(words) * self.steps[words, None, None]

    def codes_of(self, words: Ints | slice) -> Ints:
        """Return them in units of `steps`, with shape (words, folds, n_dims)."""
        return self.moves.take(self.rows[words], axis=0)

    def variances(self) -> Floats:
        """Return each word's variance, averaged over its coordinates."""
        squares = np.einsum("rd,rd->r", self.moves, self.moves, dtype=np.float32)[self.rows].sum(1)
        return squares * np.square(self.steps) / self.moves.shape[1] + self.own_variances

    def extended(self, other: "DocumentNoise") -> "DocumentNoise":
        """Add the words that `other` has after these."""
        new = slice(len(self.steps), None)
        moves, rows = with_own_rows(other.codes_of(new))
        added = moves, len(self.moves) + rows, *(part[new] for part in other[2:-1])
        joined = map(np.concatenate, zip(self[:-1], added, strict=True))
        return DocumentNoise._make([*joined, self.metric_sd])

    @classmethod
    def without_moves(cls, posterior: Posterior, dispersion: float) -> "DocumentNoise":
        """Return the posterior's own variances, for words whose documents are not known."""
        sds, live = posterior.sd["word_embedding"], posterior.live_dims
        shares = np.isin(np.arange(sds.shape[1]), live) / len(live)
        variances = np.einsum("id,id,d->i", sds, sds, shares)
        n_words = len(variances)
        rows = np.arange(n_words, dtype=np.int32)[:, None].repeat(N_FOLDS, axis=1)
        moves = np.zeros((n_words, len(live)), np.int8), rows, np.zeros(n_words)
        by_word = np.zeros(rows.shape, np.float32), dispersion * variances, variances + _TINY**2
        return cls(*moves, *by_word, 0.0)

    @classmethod
    def from_record(cls, record: Record, n_words: int, n_dims: int) -> "DocumentNoise":
        """Read what `_asdict` gave a saved file."""

        def numbers(name: str, dtype: str, *shape: int) -> Floats:
            values = check_finite(name, record.array(name, dtype, (n_words, *shape)))
            if not shape and values.min() < 0:
                raise ValueError(f"{name} holds a negative number")
            return values

        if "rows" in record:
            moves = record.array("moves", "i1", (None, n_dims))
            rows = record.array("rows", "i4", (n_words, N_FOLDS))
            if not 0 <= rows.min() <= rows.max() < len(moves):
                raise ValueError("a fold has no row among the moves")
        else:
            moves, rows = with_own_rows(record.array("moves", "i1", (n_words, N_FOLDS, n_dims)))
        return cls(
            moves,
            rows,
            numbers("steps", "f8"),
            numbers("intercept_moves", "f4", N_FOLDS),
            numbers("own_variances", "f8"),
            numbers("poisson_variances", "f8") + _TINY**2,
            record.value("metric_sd", float),
        )


def with_own_rows(codes: Ints) -> tuple[Ints, Ints]:
    """Return `moves` and `rows` in which every fold of every word has a row."""
    n_rows = len(codes) * N_FOLDS
    rows = np.arange(n_rows, dtype=np.int32).reshape(-1, N_FOLDS)
    return codes.reshape(n_rows, codes.shape[2]), rows


def measure_noise(
    posterior: Posterior, kernel: PairKernel, documents: Documents, threads: int
) -> tuple[DocumentNoise, Floats] | None:
    """Return the noise and each live dimension's F ratio, or None if one fold has all the pairs.

    The ratio is the variance of the mean context between words, over that between a word's folds.
    """
    jackknife = _Jackknife(posterior, kernel.margins)
    release_free_memory(posterior.q.mean.nbytes)
    jackknife.add_folds(kernel.counts, documents, threads)
    jackknife.add_up(threads)
    if np.count_nonzero(jackknife.fold_shares) < 2:
        return None
    between, within = sum_chunks(jackknife.fill, posterior.layout.n_words, threads)
    release_free_memory(posterior.q.mean.nbytes)
    ratios = between / (within + _TINY)
    unsettled = np.minimum(1, np.square(_UNSETTLED_RATIO / ratios)).sum()
    metric_sd = float(np.sqrt(_OF_UNSETTLED * unsettled) / len(ratios))
    return jackknife.noise._replace(metric_sd=metric_sd), ratios


def _context_sums(upper: Csr, features: Floats) -> tuple[Ints, Floats]:
    """Return the words of one fold, and their Σ_j X_ij r_j. A word's own cell counts twice."""
    upper = upper if upper.has_sorted_indices else upper.sorted_indices()
    factors = Factors.of_padded(features, features.shape[1])
    tiling = Tiling.whole(len(features), 0)
    sums = sum_rows(PackedRows.of_triangle(upper, 1), factors, tiling, 1).count_weighted
    repeated = np.flatnonzero(own := diagonal_of(upper))
    sums[repeated] += 2 * own[repeated, None] * features[repeated]
    words = np.flatnonzero(sums[:, 0])
    return words, sums[words]


class _Jackknife:
    """Keeps each fold's mean contexts in `noise.moves`, and then turns them into moves in place."""

    def __init__(self, posterior: Posterior, margins: Floats) -> None:
        self.noise = DocumentNoise.without_moves(posterior, 1.0)
        vectors = posterior.scaled_means("raw").astype(np.float32)
        self._weights = posterior.dimension_weights[posterior.live_dims].astype(np.float32)
        shares = (margins / margins.sum()).astype(np.float32)
        prior_variance = row_products(vectors, vectors).mean() / vectors.shape[1]
        vectors -= shares @ vectors  # the vector of a word whose contexts are everyone's
        self._lengths = np.sqrt(row_products(vectors, vectors))[:, None]
        mean = (shares @ posterior.mean["word_embedding"])[posterior.live_dims]
        self._mean_partner = mean.astype(np.float32) * self._weights

        partners = np.multiply(vectors, self._weights, out=vectors)
        covariance = ((shares * partners.T) @ partners).astype(np.float64)
        ridge = _RIDGE * prior_variance * np.square(self._weights, dtype=np.float64)
        inverse = np.linalg.inv(covariance + np.diag(ridge + _TINY**2))
        self._roots = np.sqrt(inverse.diagonal()).astype(np.float32)  # f is kept over these
        self._prior_pairs = np.square(self._roots) / prior_variance  # k
        self._to_partner = (self._roots[:, None] * covariance).astype(np.float32)
        self._features = padded_zeros(len(partners) + 1, 1 + len(inverse), "float32")
        self._features[:-1, 0], scaled = 1, (inverse / self._roots).astype(np.float32)
        np.matmul(partners, scaled, out=self._features[:-1, 1 : 1 + len(inverse)])

    def add_folds(self, counts: Counts, documents: Documents, threads: int) -> None:
        """Sum each word's contexts, fold by fold."""
        (n_words, dims), features = self.noise.moves.shape, self._features
        self._sizes, self._steps = np.zeros((2, n_words, N_FOLDS), np.float32)

        def coded(words: Ints, sums: Floats) -> tuple[Ints, Floats, Ints, Floats]:
            return words, sums[:, 0].copy(), *native.code_rows(sums, 1, 1 + dims, simd_variant())

        folds: Iterator[tuple[Ints, Floats, Ints, Floats]]
        if (sums_of := documents.fold_sums(index_of(counts), features, threads)) is not None:
            folds = ordered_map(lambda n: coded(*sums_of(n)), range(N_FOLDS), threads, None, 1)
        else:
            folds = documents.map_folds(
                lambda upper: coded(*_context_sums(upper, features[:-1])), index_of(counts), threads
            )
        moves, end = np.zeros((n_words * (1 + N_FOLDS), dims), np.int8), n_words  # paged in as used
        for fold, (used, sizes, codes, steps) in enumerate(folds):
            start, end = end, end + len(used)
            moves[start:end], self.noise.rows[used, fold] = codes, np.arange(start, end)
            self._sizes[used, fold], self._steps[used, fold] = sizes, steps
        self.noise = self.noise._replace(moves=moves[:end])

    def add_up(self, threads: int) -> None:
        """Find each word's mean context, and each fold's shift."""
        n_words, dims = len(self._sizes), self.noise.moves.shape[1]
        of_partners = self._sizes.T @ self._features[:-1, 1 : 1 + dims]
        del self._features

        def sum_folds(at: slice) -> None:
            sums = (self._steps[at, None] @ self.noise.codes_of(at).astype(np.float32))[:, 0]
            self._means[at] = sums / np.maximum(self._sizes[at].sum(axis=1, keepdims=True), _TINY)

        self._means = np.empty((n_words, dims), np.float32)
        for_chunks(sum_folds, n_words, threads)
        fold_sizes = self._sizes.sum(axis=0, dtype=np.float64)
        self.fold_shares = fold_sizes / (fold_sizes.sum() + _TINY)
        # A fold that uses some words more shifts everyone's partners. The intercepts take that up.
        shifts = of_partners - self._sizes.T @ self._means
        shifts = shifts / (fold_sizes[:, None] + _TINY)
        self._shifts = shifts.astype(np.float32)

    def fill(self, at: slice) -> Floats:
        """Work out some words' noise. Return their terms of the F ratios."""
        noise, sizes, means = self.noise, self._sizes[at], self._means[at]
        totals = sizes.sum(axis=1, keepdims=True)
        shares = sizes / np.maximum(totals, _TINY)
        # The fold's sum of contexts, less what its size and its shift explain.
        scores = noise.codes_of(at) * self._steps[at, :, None]
        expected = (means - shares @ self._shifts)[:, None] + self._shifts
        expected *= sizes[:, :, None]
        scores -= expected

        # A word counts by its degrees of freedom. A fold shortens its own residual.
        concentrations = row_products(shares, shares)
        freedom = (1 - concentrations)[:, None]
        by_fold = freedom / np.maximum(totals, _TINY) / (1 - np.minimum(shares, _LARGEST_LEVERAGE))
        between = (freedom * totals * np.square(means)).sum(axis=0)
        within = by_fold.ravel() @ np.square(scores, out=expected).reshape(by_fold.size, -1)

        others = (totals - sizes)[:, :, None]
        moves = np.subtract(scores, np.multiply(others, means[:, None], out=expected), out=scores)
        moves /= np.add(others, self._prior_pairs, out=expected)
        moves -= moves.mean(axis=1, keepdims=True)
        shrinkage = totals / (totals + self._prior_pairs)
        linear = np.linalg.norm(shrinkage * means * self._roots, axis=1, keepdims=True)
        scales = self._roots * self._lengths[at] / (linear + _TINY)

        # With few units, some folds are empty or large, and Student's t widens the intervals.
        evenness = float(np.square(self.fold_shares).sum())
        widening = stdtrit(max(1 / evenness - 1, 1), 0.95) / stdtrit(N_FOLDS - 1, 0.95)
        moves *= (float(widening * np.sqrt(1 - 1 / N_FOLDS)) * scales)[:, None]

        # A word in few folds shows how large its noise is, and not in which directions it lies.
        unknown = np.clip((concentrations - evenness) / (1 - evenness), 0, 1)
        is_seen = totals[:, 0] > 0
        flat = moves.reshape(len(moves), -1)
        own = unknown * row_products(flat, flat) / moves.shape[2]
        poisson = np.square(scales * shrinkage).mean(axis=1) / np.maximum(totals[:, 0], _TINY)
        noise.own_variances[at][is_seen] = own[is_seen]
        noise.poisson_variances[at][is_seen] = poisson[is_seen] + _TINY**2
        codes, steps = native.code_rows(flat, 0, flat.shape[1], simd_variant())
        kept = np.sqrt(1 - unknown)
        noise.moves[noise.rows[at]], noise.steps[at] = codes.reshape(moves.shape), kept * steps

        partners = self._mean_partner + means @ self._to_partner
        # What the vector's move adds to the word's total rate.
        made_up = kept[:, None] * (moves @ partners[:, :, None])[:, :, 0]
        of_totals = is_seen[:, None] * widening * (shares - self.fold_shares)
        noise.intercept_moves[at] = of_totals - made_up
        return np.array([between, within])


class DocumentSource(Source):
    """Intervals are centred on the estimate, as those of a bootstrap's standard error are."""

    stretch = 5.0  # the damped noise of the rarest words is then a seventh of their length
    pull = 0.0

    def __init__(self, posterior: Posterior, scaling: str, noise: DocumentNoise) -> None:
        super().__init__(posterior, scaling)
        self._posterior, self._noise = posterior, noise
        self._scales = posterior.scales(scaling)
        self.metric_sd = noise.metric_sd

    def centres(self, words: Ints) -> Floats:
        """Return the estimates."""
        return self.means[words]

    def variances(self) -> Floats:
        """Return them as measured."""
        return self._variances

    @cached_property
    def _variances(self) -> Floats:
        return self._noise.variances() * np.square(self._scales).mean()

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
        units = unit_vectors(self.means[first]), unit_vectors(self.means[second])
        cosines = row_products(*units)
        variances = np.square(self.metric_sd * (1 - cosines**2))
        by_fold = np.zeros((len(first), N_FOLDS))
        for own, (unit, other) in ((first, units), (second, units[::-1])):
            across = other - cosines[:, None] * unit
            lengths = np.linalg.norm(self.means[own], axis=1, keepdims=True)
            gradients = across * self._scales / np.maximum(lengths, 1e-12)
            by_fold += (
                np.einsum("ibd,id->ib", self._noise.codes_of(own), gradients)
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
        # The dimensions that a new corpus would change are the weak ones.
        lengths = np.linalg.norm(self.means[pair] / self._scales, axis=1)
        own += np.square(noise.metric_sd * lengths.prod() * np.median(weights))
        centre = posterior.words.log_rates(pair[:1], pair[1:])
        return centre + np.sqrt(by_fold @ by_fold + own) * ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
