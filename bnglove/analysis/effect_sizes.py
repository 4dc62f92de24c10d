"""A word's distance in the light of the other words' distances."""

import numpy as np
from scipy.special import ndtri, softmax

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove.analysis.inference import Tests

_LIKE_FREQUENCY = 100  # a word is compared with this many references

_EDGES = np.r_[0, np.geomspace(1e-4, 2, 160)]  # of the cells into which true distances are cut
_SCALES = np.geomspace(1e-3, 1, 11)  # of the exponential distributions that make up the prior
_EM_STEPS = 200


def unusualness(distances: Floats, n_uses: Ints, usual: Floats, usual_uses: Ints) -> Floats:
    """Return each distance's z-score among the `usual` ones of like frequency, which falls."""
    usual, counts = usual[np.isfinite(usual)], usual_uses[np.isfinite(usual)]
    if len(usual) < 2:
        return np.full(len(distances), np.nan)

    width = min(_LIKE_FREQUENCY, len(usual))
    windows = np.lib.stride_tricks.sliding_window_view(usual, width)
    middles = (np.searchsorted(-counts, -n_uses) + np.searchsorted(-counts, -n_uses, "right")) // 2
    starts = np.clip(middles - width // 2, 0, len(windows) - 1)
    with np.errstate(all="ignore"):  # in a corpus of repeated sentences, all distances are 0
        return (distances - windows.mean(axis=1)[starts]) / windows.std(axis=1, ddof=1)[starts]


def shrunk_distances(tests: Tests, is_found: Numbers, prob: float) -> Floats:
    """Return each distance's posterior mean.

    The discoveries have a prior of their own, since the test sees more than the distance does. With
    one prior for all words, theirs came out at half of what other speeches then showed.
    """
    errors = np.fmax((tests.high - tests.low) / (2 * ndtri((1 + prob) / 2)), _EDGES[1])
    shrunk = np.empty(len(errors))
    for rows in (is_found, ~is_found):
        shrunk[rows] = _posterior_means(tests.distance[rows], errors[rows])
    return shrunk


def _posterior_means(estimates: Floats, errors: Floats) -> Floats:
    """Fit a mixture of exponentials as the prior, by EM. It can have a peak and a long tail."""
    middles = (_EDGES[1:] + _EDGES[:-1]) / 2
    likelihoods = softmax(-np.square((estimates[:, None] - middles) / errors[:, None]) / 2, axis=1)
    components = -np.diff(np.exp(-_EDGES / _SCALES[:, None]))
    by_component, weights = likelihoods @ components.T, np.ones(len(_SCALES))
    for _ in range(_EM_STEPS):  # with one more word spread over the components, for a short list
        weights = weights * ((1 / (by_component @ weights)) @ by_component) + 1 / len(_SCALES)
    posteriors = likelihoods * (weights @ components)
    return posteriors @ middles / posteriors.sum(axis=1)
