"""From a word's scores to its p-value, its distance and the distance's interval.

Z_b is block b's score, of shape (contrasts, dims), and Z is their total. The statistic is
T = |Z|² - Σ |Z_b|², which leaves out each block's product with itself, and with it the noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from bnglove._utils.arrays import Floats

FEWEST_EFFECTIVE_UNITS = 3  # below this, a word's evidence comes from one or two sources
_NORM_FLOOR = 0.01  # added to a word's squared norm, which is near zero if it goes with anything
# A small group may lack a rare sense by chance. Its uses then agree, and seem free of noise. So T's
# standard deviation is at least this share of what it would be if all units were equally noisy.
_LEAST_SD = 0.7
_LEAST_SKEWNESS = 1e-3  # a chi-square with this skewness is as good as normal

# The weights in the test of the second sense and of the collocates. At 0.3, the second would find
# 2% more of the changes planted in Wikipedia AB, but a quarter to a half fewer words between
# parties in the Bundestag.
_BLEND = np.array([1, 0.7], np.float32)


class Evidence(NamedTuple):
    """What `score_blocks` gives for some words. The numbers are NaN if one cannot be tested.

    `grams` has the products of different blocks' scores: in the two views that are tested, in
    those if all units were equally noisy, and in the mean context's residuals. `numbers` has |Z|²
    and Σ |Z_b|² for a known difference of size 1, V₁ of `_inverted_test`, the three numbers of
    `_midpoint`, and T in each view.
    """

    grams: Floats  # (words, 5, blocks, blocks)
    numbers: Floats  # (words, 9)

    @classmethod
    def blank(cls, n_words: int, n_blocks: int) -> "Evidence":
        """Return arrays for the kernel to fill."""
        grams = np.zeros((n_words, 5, n_blocks, n_blocks), np.float32)
        return cls(grams, np.full((n_words, 9), np.nan))


class Tests(NamedTuple):
    """The results for some words. All are NaN for a word that cannot be tested."""

    p_value: Floats
    distance: Floats
    low: Floats
    high: Floats


def tests_of(evidence: Evidence, prob: float) -> Tests:
    """Test each word, and estimate how far its mean contexts differ."""
    grams, (whole, own, slope, *midpoint, statistic) = evidence.grams, evidence.numbers.T[:-2]
    variances = _variances(grams)
    with np.errstate(all="ignore"):  # the untestable words divide by zero
        p_value = _blended_p_values(evidence.numbers[:, -2:], grams, np.sqrt(variances))
        ends = _inverted_test(statistic, variances[:, -1], slope, whole / own, prob)
        squares = np.array([statistic, *ends]) / (whole - own)
        distances = _cosine_distances(squares, *midpoint, prob=prob)
    return Tests(np.where(np.isnan(whole), np.nan, p_value), *distances)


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


def _variances(grams: Floats) -> Floats:
    """Return 2 tr K², which is the variance of sᵀKs for random signs s."""
    return 2 * np.einsum("...ab,...ab->...", grams, grams).astype(float)


def _blended_p_values(statistics: Floats, grams: Floats, sds: Floats) -> Floats:
    """Test a sum of the two views' standardised statistics, which is again of the form sᵀKs."""
    sds = np.maximum(sds[:, :2], _LEAST_SD * sds[:, 2:4])
    weights = (_BLEND / np.where(sds > 0, sds, np.inf)).astype(np.float32)
    gram, pooled = (
        np.einsum("wv,wvab->wab", weights, each) for each in (grams[:, :2], grams[:, 2:4])
    )
    least_sd = _LEAST_SD * np.sqrt(_variances(pooled))
    return _p_values((weights * statistics).sum(axis=1), gram, least_sd)


def _p_values(statistic: Floats, gram: Floats, least_sd: Floats | float = 0) -> Floats:
    """Return P(sᵀKs ≥ T) for random signs s, by a chi-square with the same three cumulants.

    They are 0, 2 tr K² and 8 tr K³ (Imhof 1961).
    """
    sd = np.sqrt(_variances(gram))
    scaled = gram / sd[:, None, None].astype(np.float32)
    skewness = 8 * np.einsum("wab,wab->w", scaled @ scaled, scaled).astype(float)
    freedom = 8 / np.fmax(skewness, _LEAST_SKEWNESS) ** 2
    p_values = chdtrc(
        freedom,
        np.maximum(freedom + statistic / np.maximum(sd, least_sd) * np.sqrt(2 * freedom), 0),
    )
    return np.where(sd > 0, p_values, 1)


def _inverted_test(
    statistic: Floats, at_zero: Floats, slope: Floats, n_effective: Floats, prob: float
) -> tuple[Floats, Floats]:
    """Return the ends of the set of θ = E T for which (T - θ)² ≤ t² (V₀ + θ V₁).

    With Σ the covariance of Z, V₀ = 2 tr Σ² and V₁ = 4 uᵀΣu for the direction u of the difference.
    """
    inflation = n_effective / (n_effective - 1)
    at_zero, slope = at_zero * inflation**2, slope * inflation

    t_square = stdtrit(n_effective - 1, (1 + prob) / 2) ** 2
    middle = t_square * slope / 2
    reach = np.sqrt(middle**2 + t_square * (at_zero + slope * np.maximum(statistic, 0)))
    flat = np.sqrt(t_square * at_zero)  # where θ ≤ 0, the variance is V₀
    low = np.where(statistic > flat, statistic + middle - reach, statistic - flat)
    return low, np.maximum(statistic, 0) + middle + reach


def _cosine_distances(
    squares: Floats, square_norms: Floats, norm_errors: Floats, spreads: Floats, *, prob: float
) -> Floats:
    """Turn the estimate of d² and its two ends into 1 - cos = d² / (2 |m|² + d² / 2)."""
    square = np.maximum(squares[0], 0)
    norms = np.maximum(square_norms + (spreads - 1 / 4) * square, 0)
    ratios = squares / (norms + _NORM_FLOOR)

    # The error of |m|² widens the interval too, as if it were independent.
    factors = np.exp(ndtri((1 + prob) / 2) * norm_errors / (norms + _NORM_FLOOR))
    size = square / (norms + _NORM_FLOOR)
    ratios[1] = ratios[0] - np.hypot(ratios[0] - ratios[1], size * (1 - 1 / factors))
    ratios[2] = ratios[0] + np.hypot(ratios[2] - ratios[0], size * (factors - 1))
    return ratios / (2 + np.abs(ratios) / 2)
