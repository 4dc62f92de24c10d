"""From a word's scores to its p-value, its distance and the distance's interval.

Z_b is block b's score, of shape (contrasts, dims), and Z is their total. The statistic is
T = |Z|² - Σ |Z_b|², which leaves out each block's product with itself, and with it the noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from bnglove._utils.arrays import Floats, Ints
from bnglove.analysis.contexts import GAIN_IN_TEST

FEWEST_EFFECTIVE_UNITS = 3  # below this, a word's evidence comes from one or two sources
_NORM_FLOOR = 0.01  # added to a word's squared norm, which is near zero if it goes with anything
# A small group may lack a rare sense by chance. Its uses then agree, and seem free of noise. So T's
# standard deviation is at least this share of what it would be if all units were equally noisy.
_LEAST_SD = 0.7
_LEAST_SKEWNESS = 1e-3  # a chi-square with this skewness is as good as normal
_LEAST_INFORMATION = 1e-12  # less is rounding: the covariates determine the contrast
_RANK_TOLERANCE = 1e-4
_RIDGE = 1e-5


class Regressions(NamedTuple):
    """What `kernels.score_word` gives, for some words. The last of the blocks is the total."""

    scores: Floats  # (words, blocks + 1, contrasts, dims)
    information: Floats  # (words, blocks + 1, contrasts, contrasts + 1)
    noise: Floats  # (words, blocks, dims + contrasts)
    square_norms: Floats  # these three are of the groups' midpoint
    norm_errors: Floats
    spreads: Floats
    # With many contrasts, a block's information is F'F for a few rows F, and only the total is in
    # `information`. These are the F, with shape (words, blocks, rows, contrasts).
    roots: Floats | None = None

    @classmethod
    def zeros(
        cls, n_words: int, n_blocks: int, n_contrasts: int, dims: int, by_block: bool
    ) -> "Regressions":
        """Return arrays for the kernel to fill."""
        return cls(
            np.zeros((n_words, n_blocks + 1, n_contrasts, dims), np.float32),
            np.zeros((n_words, n_blocks * by_block + 1, n_contrasts, n_contrasts + 1), np.float32),
            np.zeros((n_words, n_blocks, dims + n_contrasts), np.float32),
            *np.zeros((3, n_words)),
        )


def roots_of(words: list[tuple[Ints, Floats]], n_blocks: int) -> Floats:
    """Sort each word's rows into their blocks. A block keeps no more rows than it has columns."""
    sizes = [np.bincount(blocks, minlength=n_blocks) for blocks, _ in words]
    width = words[0][1].shape[1]
    roots = np.zeros((len(words), n_blocks, min(np.max(sizes), width), width), np.float32)
    for out, (blocks, rows), own in zip(roots, words, sizes, strict=True):
        order = np.argsort(blocks, kind="stable")
        ranks = np.arange(len(order)) - np.repeat(np.cumsum(own) - own, own)
        order, ranks = order[ranks < width], ranks[ranks < width]
        out[blocks[order], ranks] = rows[order]
        for block in np.flatnonzero(own > width):
            out[block] = np.linalg.qr(rows[blocks == block], "r")
    return roots


class Shift(NamedTuple):
    """The difference that all words share, as when one group has more of some topic."""

    coefficients: Floats  # (contrasts, dims)
    influences: Floats  # (blocks, contrasts, dims): each block's part in their error

    @classmethod
    def pooled(cls, scores: Floats, information: Floats) -> "Shift":
        """Solve the regression whose scores and information are sums over many words."""
        information = information[..., :-1]
        inverse = np.linalg.pinv(information[-1], _RANK_TOLERANCE, hermitian=True)
        coefficients = inverse @ scores[-1]
        influences = inverse @ (scores[:-1] - information[:-1] @ coefficients)
        return cls(coefficients.astype(np.float32), influences.astype(np.float32))

    def shares_in(self, regressions: Regressions) -> Floats:
        """Return how much of the shift each word takes part in, from 0 to 1.

        A word in a fixed phrase escapes it, and removing all of it would make that word differ.
        """
        expected = np.tensordot(regressions.information[:, -1, :, :-1], self.coefficients, 1)
        products = np.einsum("wjk,wjk->w", regressions.scores[:, -1], expected)
        squares = np.einsum("wjk,wjk->w", expected, expected)
        return np.clip(products, 0, squares) / np.where(squares > 0, squares, 1)

    def remove_from(self, regressions: Regressions) -> None:
        """Take the shift out of the scores. Its error becomes part of each block's noise."""
        from bnglove.analysis.kernels import subtract_products  # it loads numba

        shares, dims = self.shares_in(regressions)[:, None, None], self.coefficients.shape[1]
        noise = regressions.noise
        noise[..., :dims] -= np.tensordot(shares * noise[..., dims:], self.coefficients, 1)
        information = shares[..., None] * regressions.information
        scores, roots = regressions.scores, regressions.roots
        if roots is None:
            subtract_products(scores, information, self.coefficients[None, None])
            subtract_products(scores, information[:, -1:].copy(), self.influences[None])
        else:
            scores[:, -1:] -= information[..., :-1] @ self.coefficients
            scores[:, :-1] -= information[..., :-1] @ self.influences
            scores[:, :-1] -= roots.swapaxes(2, 3) @ (roots @ (shares * self.coefficients)[:, None])


class Tests(NamedTuple):
    """The results for some words. All are NaN for a word that cannot be tested."""

    p_value: Floats
    distance: Floats
    low: Floats
    high: Floats


def tests_of(regressions: Regressions, shift: Shift, is_trend: bool, prob: float) -> Tests:
    """Test each word, and estimate how far its contexts differ. The scores are overwritten."""
    from bnglove.analysis.kernels import subtract_products

    information, scores = regressions.information, regressions.scores
    covariances = information[..., :-1]
    if is_scaled := not is_trend and scores.shape[2] > 1:
        # As in an analysis of variance, a group then counts by its share, and not by its square.
        scales = _inverse_roots(information[:, -1, :, :-1])[:, None]
        information = scales @ information
        covariances = information[..., :-1] @ scales.swapaxes(2, 3)

    # The response to a known difference of size 1: between any two groups, or at the median time.
    response = information[..., -1:] if is_trend else information[..., :-1]
    (whole, own), overlap = _squares(response), np.subtract(*_squares(covariances))
    if (roots := regressions.roots) is not None:
        scaled = roots @ scales.swapaxes(2, 3)
        gram = scaled @ scaled.swapaxes(2, 3)
        own = np.einsum("wbrs,wbrs->w", gram, roots @ roots.swapaxes(2, 3), dtype=float)
        overlap -= np.einsum("wbrs,wbrs->w", gram, gram, dtype=float)
    is_testable = (whole >= FEWEST_EFFECTIVE_UNITS * own) & (whole > _LEAST_INFORMATION)
    if not is_testable.any():
        return Tests(*np.full((len(Tests._fields), len(scores)), np.nan))

    shift.remove_from(regressions)
    coefficients, scores = _coefficients(regressions), scales @ scores if is_scaled else scores
    statistic = np.subtract(*_squares(scores))
    with np.errstate(all="ignore"):  # the untestable words divide by zero
        p_value = _test(scores, regressions.noise[..., : scores.shape[3]], overlap)
        if roots is None:
            subtract_products(scores, information[:, :-1].copy(), coefficients[:, None].copy())
        else:
            scores[:, :-1] -= scaled.swapaxes(2, 3) @ (roots @ coefficients[:, None])
        ends = _inverted_test(statistic, scores[:, -1], scores[:, :-1], whole / own, prob)
        squares = np.array([statistic, *ends]) / (whole - own)
        distances = _cosine_distances(squares, regressions, prob)
    return Tests(*np.where(is_testable, [p_value, *distances], np.nan))


def weakest(tests: list[Tests], has_strays: list[bool], are_named: bool) -> Tests:
    """Join the tests under crossing units: the largest p-value and the widest interval hold.

    Units with strays give no distance, and one more test then comes last, which gives no p-value.
    A large change can gather a word's uses into one such unit. A word that the user named then
    keeps its distance, with no evidence and no bounds.
    """
    found, is_firm = np.array(tests), np.logical_not(has_strays)
    if are_named:
        no_evidence = np.array([[1], [np.nan], [0], [2]])  # no distance passes 2
        found[~is_firm] = np.where(np.isnan(found[~is_firm]), no_evidence, found[~is_firm])
    p_value, distance, low, high = found.swapaxes(0, 1)
    distances = np.take_along_axis(distance[is_firm], p_value[is_firm].argmax(axis=0)[None], 0)[0]
    largest = p_value[: len(tests) - any(has_strays)].max(axis=0)  # which is NaN, if any is
    is_untested = np.isnan(largest + distances)
    largest[is_untested] = distances[is_untested] = np.nan
    return Tests(largest, distances, low.min(axis=0), high.max(axis=0))


def _test(scores: Floats, noise: Floats, overlap: Floats) -> Floats:
    """Return the p-values, in which the adjacent words weigh more. `noise` is overwritten.

    `overlap` is the sum of the products of different blocks' information.
    """
    from bnglove.analysis.context_kernels import BAG_DIMS  # it loads numba

    noise[..., BAG_DIMS:] *= GAIN_IN_TEST
    gram = _gram(noise)
    pooled = np.einsum("wab,wab->w", gram, gram).astype(float)
    pooled_sd = np.sqrt(2 * pooled * np.maximum(overlap, 0))

    adjacent = scores[..., BAG_DIMS:].copy()  # a quarter of what a scaled copy would take
    scores[..., BAG_DIMS:] *= GAIN_IN_TEST
    statistic, gram = np.subtract(*_squares(scores)), _gram(scores[:, :-1])
    scores[..., BAG_DIMS:] = adjacent
    return _p_values(statistic, gram, _LEAST_SD * pooled_sd)


def _coefficients(regressions: Regressions) -> Floats:
    """Return each word's estimated difference, with shape (words, contrasts, dims)."""
    information = regressions.information[:, -1, :, :-1]
    traces = np.einsum("wjj->w", information)[:, None, None] + _LEAST_INFORMATION
    ridge = _RIDGE * traces * np.eye(information.shape[1], dtype=np.float32)  # for an absent group
    return np.linalg.inv(information + ridge) @ regressions.scores[:, -1]


def _inverse_roots(matrices: Floats) -> Floats:
    """Return M^-½ for each symmetric M, with zeros where it is singular."""
    values, axes = np.linalg.eigh(matrices)
    is_kept = values > _RANK_TOLERANCE * values[:, -1:] + _LEAST_INFORMATION**0.5
    roots = np.sqrt(np.where(is_kept, values, np.float32(np.inf)))
    return (axes / roots[:, None]).transpose(0, 2, 1)


def _squares(scores: Floats) -> tuple[Floats, Floats]:
    """Return |Z|² and Σ |Z_b|² for each word."""
    squares = np.einsum("wbjk,wbjk->wb", scores, scores).astype(float)
    return squares[:, -1], squares[:, :-1].sum(axis=1)


def _gram(scores: Floats) -> Floats:
    """Return K, the products of different blocks' scores, with shape (words, blocks, blocks)."""
    flat = scores.reshape(*scores.shape[:2], -1)
    gram = flat @ flat.transpose(0, 2, 1)
    np.einsum("wbb->wb", gram)[:] = 0
    return gram


def _p_values(statistic: Floats, gram: Floats, least_sd: Floats | float = 0) -> Floats:
    """Return P(sᵀKs ≥ T) for random signs s, by a chi-square with the same three cumulants.

    They are 0, 2 tr K² and 8 tr K³ (Imhof 1961).
    """
    sd = np.sqrt(2 * np.einsum("wab,wab->w", gram, gram, dtype=float))
    scaled = gram / sd[:, None, None].astype(np.float32)
    skewness = 8 * np.einsum("wab,wab->w", scaled @ scaled, scaled).astype(float)
    freedom = 8 / np.fmax(skewness, _LEAST_SKEWNESS) ** 2
    p_values = chdtrc(
        freedom,
        np.maximum(freedom + statistic / np.maximum(sd, least_sd) * np.sqrt(2 * freedom), 0),
    )
    return np.where(sd > 0, p_values, 1)


def _inverted_test(
    statistic: Floats, total: Floats, residuals: Floats, n_effective: Floats, prob: float
) -> tuple[Floats, Floats]:
    """Return the ends of the set of θ = E T for which (T - θ)² ≤ t² (V₀ + θ V₁).

    With Σ the covariance of Z, V₀ = 2 tr Σ² and V₁ = 4 uᵀΣu for the direction u of the difference.
    """
    inflation = n_effective / (n_effective - 1)

    gram = _gram(residuals)
    at_zero = 2 * np.einsum("wab,wab->w", gram, gram, dtype=float) * inflation**2
    along = np.einsum("wbjk,wjk->wb", residuals, total).astype(float)
    square = np.einsum("wjk,wjk->w", total, total, dtype=float)
    slope = np.nan_to_num(4 * np.square(along).sum(axis=1) / square) * inflation

    t_square = stdtrit(n_effective - 1, (1 + prob) / 2) ** 2
    middle = t_square * slope / 2
    reach = np.sqrt(middle**2 + t_square * (at_zero + slope * np.maximum(statistic, 0)))
    flat = np.sqrt(t_square * at_zero)  # where θ ≤ 0, the variance is V₀
    low = np.where(statistic > flat, statistic + middle - reach, statistic - flat)
    return low, np.maximum(statistic, 0) + middle + reach


def _cosine_distances(squares: Floats, regressions: Regressions, prob: float) -> Floats:
    """Turn the estimate of d² and its two ends into 1 - cos = d² / (2 |m|² + d² / 2)."""
    square = np.maximum(squares[0], 0)
    norms = np.maximum(regressions.square_norms + (regressions.spreads - 1 / 4) * square, 0)
    ratios = squares / (norms + _NORM_FLOOR)

    # The error of |m|² widens the interval too, as if it were independent.
    factors = np.exp(ndtri((1 + prob) / 2) * regressions.norm_errors / (norms + _NORM_FLOOR))
    size = square / (norms + _NORM_FLOOR)
    ratios[1] = ratios[0] - np.hypot(ratios[0] - ratios[1], size * (1 - 1 / factors))
    ratios[2] = ratios[0] + np.hypot(ratios[2] - ratios[0], size * (factors - 1))
    return ratios / (2 + np.abs(ratios) / 2)


def q_values(p_values: Floats) -> Floats:
    """Return the false discovery rate at which each is found (Benjamini and Hochberg 1995)."""
    order = np.argsort(-p_values, kind="stable")
    adjusted = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(adjusted)[np.argsort(order)]
