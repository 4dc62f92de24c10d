"""The noise of cosines with a contrast of words, and of their means.

The axis is a = m / |m|, where m = Σ_k c_k u_k sums the seeds' unit vectors. A weighted mean of
scores is s = Σ_i w_i u_i·a = ū·a, and so

    ds = Σ_i w_i (a - s_i u_i)·dx_i / |x_i| + ū·da.

Each dx is linear in independent normal numbers: those of the folds, which all words share, the
word's own, and those of the metric. That gives the variance in closed form. It is too small where
the second order matters, with the posterior's noise or very few dimensions, so those are drawn.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.memory import check_memory
from bnglove._utils.threads import map_chunks, ordered_map, row_products, serial_blas
from bnglove.embedding.geometry import unit_vectors
from bnglove.uncertainty.bootstrap import DocumentSource
from bnglove.uncertainty.draws import Source
from bnglove.uncertainty.enriched import EnrichedSource

_FEWEST_DIMS = 8  # for the closed form. With 4, some of its intervals were a quarter too short
_DRAWS = 400  # enough for a standard deviation, to within 4%
_WORDS_A_PART = 256
_TINY = 1e-12


class Loadings(NamedTuple):
    """Each row's weights on independent standard normal numbers."""

    shared: Floats  # which all words share
    own: Floats  # which are the word's own


def _loadings(source: Source, words: Ints, gradients: Floats) -> Loadings:
    """Return those of each gradient's product with its word's noise, without the metric's."""
    if isinstance(source, DocumentSource):
        noise, scaled = source._noise, gradients * source._scales
        moves = noise.codes_of(words).astype(np.float32) @ scaled[:, :, None].astype(np.float32)
        sds = np.sqrt(noise.own_variances[words, None])
        return Loadings(moves[:, :, 0] * noise.steps[words, None], sds * scaled)

    assert isinstance(source, EnrichedSource)
    by_own, by_columns = np.hsplit(gradients, [source._dims])
    imputed = (1 - source._conformities[words, None]) * by_columns @ source._imputation.T
    shared, own = _loadings(source._inner, words, by_own + imputed)
    additions = np.sqrt(source._addition_variances[words, None]) * by_own
    return Loadings(shared, np.c_[own, additions, row_products(by_columns, source._turns(words))])


def projection_on(
    source: Source, seeds: Ints, weights: Floats, seed: int
) -> "LinearProjection | DrawnProjection":
    """Return the noise of cosines with Σ_k weights_k u_k, over the unit vectors of the `seeds`."""
    inner = _without_priors(source)
    if isinstance(inner, DocumentSource) and inner.means.shape[1] >= _FEWEST_DIMS:
        return LinearProjection(source, seeds, weights)
    return DrawnProjection(source, seeds, weights, seed)


def _without_priors(source: Source) -> Source:
    return source._inner if isinstance(source, EnrichedSource) else source


class DrawnProjection:
    """Takes the sds from joint draws of the vectors."""

    def __init__(self, source: Source, seeds: Ints, weights: Floats, seed: int) -> None:
        self._source, self._seeds, self._weights, self._seed = source, seeds, weights, seed
        self.axis = unit_vectors(weights @ source.directions[seeds])

    def sds_of_words(self, words: Ints, threads: int) -> Floats:
        """Return the sd of each word's score."""
        return np.concatenate([draws.std(axis=0) for _, draws in self._deviations(words, threads)])

    def sds_of_means(self, weights: Csr, threads: int) -> Floats:
        """Return the sd of each row's weighted mean of the words' scores."""
        check_memory(16 * _DRAWS * weights.shape[0], "scoring so many documents", "group them")
        used = np.unique(weights.indices)
        draws = np.empty((len(used), _DRAWS), np.float32)
        for part, found in self._deviations(used, threads):
            draws[part] = (found - found.mean(axis=0)).T
        return (weights[:, used].astype(np.float32) @ draws).std(axis=1).astype(np.float64)

    def _deviations(self, words: Ints, threads: int) -> Iterator[tuple[slice, Floats]]:
        """Yield calibrated draws of the words' scores, up to a constant, part by part."""
        source = self._source
        seeds = source.damped_part(self._seeds, _DRAWS, self._seed, 0)
        directions = unit_vectors(self._weights @ unit_vectors(seeds))

        def of_part(start: int) -> tuple[slice, Floats]:
            part = slice(start, start + _WORDS_A_PART)
            vectors = source.damped_part(words[part], _DRAWS, self._seed, 1 + start)
            _, here, there = np.intersect1d(words[part], self._seeds, return_indices=True)
            vectors[:, here] = seeds[:, there]
            lengths = np.sqrt(np.einsum("nwd,nwd->nw", vectors, vectors))
            return part, source.stretch * (vectors @ directions[:, :, None])[:, :, 0] / lengths

        with serial_blas():
            yield from ordered_map(of_part, range(0, len(words), _WORDS_A_PART), threads)


class LinearProjection:
    """Takes the sds from the gradient."""

    def __init__(self, source: Source, seeds: Ints, weights: Floats) -> None:
        self._source, self._seeds = source, seeds
        inner = _without_priors(source)
        self._metric_sd, self._metric_dims = inner.metric_sd, inner.means.shape[1]

        # Damped noise lengthens a vector, which bounds how far the noise can turn it.
        lengthening = np.sqrt(1 + self._metric_dims * source.blurs / source.stretch**2)
        self._lengths = np.sqrt(row_products(source.means, source.means)) * lengthening + _TINY

        units = source.directions[seeds]
        contrast = weights @ units
        length = np.linalg.norm(contrast) + _TINY
        self.axis: Floats = contrast / length
        across = np.eye(len(contrast)) - np.outer(self.axis, self.axis)

        # da = self._axis_shared z + the seeds' own noise, whose covariance is self._axis_own.
        shared, crossed, own_covariance = [], [], np.zeros_like(across)
        shortened = np.linalg.norm(weights / lengthening[seeds] @ units) + _TINY
        for seed, unit, weight, of_score in zip(
            seeds, units, weights / shortened, self._score_loadings(seeds).own, strict=True
        ):
            jacobian = weight * (across - np.outer(across @ unit, unit)) / self._lengths[seed]
            found = _loadings(source, np.full(len(across), seed), jacobian)
            own_covariance += found.own @ found.own.T
            shared.append(found.shared)
            crossed.append(found.own @ of_score)
        damping = 1 / np.sqrt(1 + own_covariance.trace() / source.stretch**2)
        self._axis_shared = damping * np.sum(shared, axis=0)
        self._axis_own = damping**2 * own_covariance
        self._with_seeds = damping * np.array(crossed)  # Cov(a seed's own score, da)

        self._tilts = across @ units.T * weights / length  # t = ū self._tilts, in _of_metric
        self._stretched = units[:, : self._metric_dims]
        overlaps = np.square(self._stretched @ self._stretched.T)
        self._tilt_squares = self._tilts @ overlaps @ self._tilts.T

    def sds_of_words(self, words: Ints, threads: int) -> Floats:
        """Return the sd of each word's score."""

        def of_chunk(at: slice) -> Floats:
            shared, own = self._score_loadings(words[at])
            is_seed = np.equal.outer(words[at], self._seeds)
            parts = self._source.directions[words[at]], shared, row_products(own, own)
            return self._sds(*parts, is_seed, np.zeros(len(own)))

        with serial_blas():
            return np.concatenate(list(map_chunks(of_chunk, len(words), threads)))

    def sds_of_means(self, weights: Csr, threads: int) -> Floats:
        """Return the sd of each row's weighted mean of the words' scores."""
        directions = self._source.directions
        used = np.flatnonzero(np.bincount(weights.indices, minlength=len(directions)))
        n_dims, n_shared = self._axis_shared.shape
        terms = np.zeros((len(directions), n_dims + n_shared + 1), np.float32)
        own_variances = np.zeros(len(directions))

        def fill(at: slice) -> None:
            units, (shared, own) = directions[used[at]], self._score_loadings(used[at])
            terms[used[at]] = np.c_[units, shared, np.square(units @ self.axis)]
            own_variances[used[at]] = row_products(own, own)

        def of_chunk(at: slice) -> Floats:
            rows = weights[at]
            cells = rows.indices, rows.indptr  # unsorted, and not worth sorting
            sums = sparse.csr_array((rows.data.astype(np.float32), *cells), rows.shape) @ terms
            means, shared, squares = np.hsplit(sums.astype(np.float64), [n_dims, -1])
            own: Any = sparse.csr_array((np.square(rows.data), *cells), rows.shape) @ own_variances
            spreads = squares[:, 0] - np.square(means @ self.axis)
            return self._sds(means, shared, own, rows[:, self._seeds].toarray(), spreads)

        with serial_blas():
            list(map_chunks(fill, len(used), threads))
            return np.concatenate([[], *map_chunks(of_chunk, weights.shape[0], threads)])

    def _score_loadings(self, words: Ints) -> Loadings:
        """Return those of the words' scores, with the axis held still."""
        units = self._source.directions[words]
        gradients = (self.axis - (units @ self.axis)[:, None] * units) / self._lengths[words, None]
        return _loadings(self._source, words, gradients)

    def _sds(
        self, means: Floats, shared: Floats, own: Floats, on_seeds: Floats, spreads: Floats
    ) -> Floats:
        """Add the noise of the axis and of the metric to that of the scored words."""
        shared = shared + means @ self._axis_shared
        of_seeds = row_products(means @ self._axis_own + 2 * on_seeds @ self._with_seeds, means)
        variances = row_products(shared, shared) + own + of_seeds + self._of_metric(means, spreads)
        return np.sqrt(np.maximum(variances, 0))

    def _of_metric(self, means: Floats, spreads: Floats) -> Floats:
        """Return the variance from the stretch dx = M x, which is metric_sd² |sym G|² / 2.

        Here ds = <M, G> with G = a q' - s ū ū' - Σ_k t_k u_k u_k', and q = 2 (1 - v) ū - s a. That
        is exact for one word. For a mean it takes Σ_i w_i s_i u_i u_i' as s ū ū' + v (ū a' + a ū'),
        where v is the variance of its words' scores.
        """
        scores, tilts = means @ self.axis, means @ self._tilts
        of_seeds = row_products(means @ self._tilt_squares, means)
        a, u, seeds = self.axis[: self._metric_dims], means[:, : self._metric_dims], self._stretched
        q = 2 * (1 - spreads[:, None]) * u - scores[:, None] * a
        squares = (a @ a * row_products(q, q) + np.square(q @ a)) / 2
        squares += np.square(scores * row_products(u, u)) + of_seeds
        squares -= 2 * scores * (u @ a) * row_products(u, q)
        crossed = scores[:, None] * np.square(u @ seeds.T) - (seeds @ a) * (q @ seeds.T)
        return self._metric_sd**2 * (squares / 2 + row_products(tilts, crossed))
