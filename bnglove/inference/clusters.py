"""Gaussian factors for the clusters, and the words' shares of them."""

import math
from typing import NamedTuple

import numpy as np

from bnglove.inference.expected_rates import Words
from bnglove.support.arrays import Floats


class Points(NamedTuple):
    """The words as the mixture sees them: β = u / √ω."""

    means: Floats  # (V, D)
    squares: Floats  # E|β|²: (V,)

    @classmethod
    def of(cls, words: Words, weights: Floats) -> "Points":
        """Scale `words` by ω."""
        squares = (np.square(words.means) + words.variances) @ (1 / weights)
        return cls(words.means / np.sqrt(weights), squares)


class Clusters(NamedTuple):
    """Gaussian factors for each cluster's centre μ and log σ."""

    centres: Floats  # (K, D)
    centre_variances: Floats  # (K,), the same in every dimension
    log_sigmas: Floats
    log_sigma_variances: Floats

    @property
    def precisions(self) -> Floats:
        """E[1 / σ²]."""
        return np.exp(np.minimum(2 * (self.log_sigma_variances - self.log_sigmas), 600))

    def coefficients(self) -> tuple[Floats, Floats, Floats]:
        """Return those of E[log Normal(β | μ_k, σ_k)] = level + slope·E[β] - curvature E|β|²."""
        dims = self.centres.shape[1]
        precisions = self.precisions
        centre_squares = np.square(self.centres).sum(axis=1) + dims * self.centre_variances
        levels = -dims * (self.log_sigmas + 0.5 * math.log(2 * math.pi))
        levels -= 0.5 * precisions * centre_squares
        return levels, precisions[:, None] * self.centres, 0.5 * precisions

    def log_densities(self, points: Points) -> Floats:
        """Return E[log Normal(β_i | μ_k, σ_k)], shape (K, V)."""
        levels, slopes, curvatures = self.coefficients()
        logs = slopes @ points.means.T
        logs -= np.outer(curvatures, points.squares)
        logs += levels[:, None]
        return logs


def soft_assign(logs: Floats) -> Floats:
    """Turn log weights of shape (K, V) into shares, in place."""
    logs -= logs.max(axis=0)
    np.exp(np.maximum(logs, -60, out=logs), out=logs)  # the floor keeps subnormal numbers away
    logs /= logs.sum(axis=0)
    return logs
