"""The words' variational parameters, their expected rates, and what any prior must give them.

With u_i ~ Normal(m_i, s_i) and an intercept ~ Normal(b_i, t_i), to second order in s,

    log E[rate_ij] = h_i + h_j + m_i·m_j + a_i·c_j + c_i·a_j,

where h = b + t / 2, a = m² + s / 2 and c = s / 2. The diagonal has an exact form, for s < 1/2:

    log E[rate_ii] = 2 b_i + 2 t_i + Σ_d m_id² / (1 - 2 s_id) - log(1 - 2 s_id) / 2.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove.model.hyperparameters import Hyperparameters

LARGEST_VARIANCE = 0.15  # past it, the expansion in s fails

_BEST_KNOWN_WORDS = 5000  # most of a larger vocabulary is too rare to show a dimension


def signal_to_noise(means: Floats, variances: Floats) -> Floats:
    """Return each dimension's variance between words over its variance within one.

    A dimension is live if this is above 1.
    """
    chosen = best_known(variances.sum(axis=1))
    return means[chosen].var(axis=0) / variances[chosen].mean(axis=0)


def best_known(total_variances: Floats) -> Ints | slice:
    """Return the words by which the dimensions are judged."""
    if len(total_variances) <= _BEST_KNOWN_WORDS:
        return slice(None)
    return np.argsort(total_variances, kind="stable")[:_BEST_KNOWN_WORDS]


class WordParameters(NamedTuple):
    """Independent Gaussians over each word's vector u = √ω ⊙ β and its intercept."""

    means: Floats  # m: (V, D)
    variances: Floats  # s: (V, D)
    intercepts: Floats  # b: (V,)
    intercept_variances: Floats  # t: (V,)

    @property
    def dims(self) -> int:
        """D."""
        return int(self.means.shape[1])

    def rows(self, chosen: Ints | slice) -> "WordParameters":
        """Return the chosen words."""
        return WordParameters(*(part[chosen] for part in self))

    def columns(self, chosen: Ints) -> "WordParameters":
        """Return the chosen dimensions."""
        means, variances = (part.take(chosen, axis=1) for part in self[:2])  # keeps C order
        return self._replace(means=means, variances=variances)

    def astype(self, dtype: str) -> "WordParameters":
        """Return the vectors in another precision. The intercepts are always in float64."""
        means, variances = (part.astype(dtype, copy=False) for part in self[:2])
        return self._replace(means=means, variances=variances)

    def squares(self) -> Floats:
        """Return E[u²]."""
        return np.square(self.means) + self.variances

    def offsets(self) -> Floats:
        """Return h."""
        return self.intercepts + 0.5 * self.intercept_variances

    def pair_factors(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Return h, m, L = (a, c) and R = (c, a)."""
        left, right = np.empty((2, len(self.means), 2, self.dims), self.means.dtype)
        right[:, 0] = left[:, 1] = c = 0.5 * self.variances
        left[:, 0] = right[:, 1] = np.square(self.means) + c
        return self.offsets(), self.means, left.reshape(len(c), -1), right.reshape(len(c), -1)

    def diagonal_log_rates(self) -> Floats:
        """Return log E[rate_ii]."""
        one_less_2s = 1 - 2 * self.variances
        by_dimension = np.square(self.means) / one_less_2s - 0.5 * np.log(one_less_2s)
        return 2 * (self.intercepts + self.intercept_variances) + by_dimension.sum(1, np.float64)

    def log_rates(self, first: Ints, second: Ints) -> Floats:
        """Return log E[rate] of the listed pairs."""
        one, other = self.rows(first), self.rows(second)
        terms = one.variances * other.squares() + other.variances * np.square(one.means)
        logs = one.offsets() + other.offsets() + (one.means * other.means + terms / 2).sum(axis=1)
        is_diagonal = first == second
        logs[is_diagonal] = self.rows(first[is_diagonal]).diagonal_log_rates()
        return logs


class PriorMoments(NamedTuple):
    """A Gaussian for each word: u_id ~ Normal(means_id, variance ω_d / precisions_i)."""

    means: Floats  # (n, D)
    precisions: Floats  # (n, 1)


class CentreTerms(NamedTuple):
    """What a prior's own uncertain centres add, when they turn and shift with the words."""

    centres: Floats  # in terms of u, each with the prior variance ω centre_sd²: (K, D)
    scatter: Floats  # of the centres around the words' prior means, times the precisions: (D, D)
    variances: Floats  # of the centres, times the precisions: (D,)


class WordPrior(ABC):
    """Gives each word a prior mean and precision, and refits itself to the words.

    Attributes
    ----------
    weights : ndarray, shape (D,)
        ω, which sums to 1.
    hyperparameters : Hyperparameters
    """

    weights: Floats
    hyperparameters: Hyperparameters

    @property
    @abstractmethod
    def bound(self) -> float:
        """The prior's term of the ELBO: E[log p(u)], less the divergence of its own parameters."""

    @abstractmethod
    def moments_of_words(self, rows: slice = slice(None)) -> PriorMoments:
        """Return the means and precisions of these words."""

    @abstractmethod
    def refit(self, words: WordParameters) -> "WordPrior":
        """Return the prior after one update to the words, which have taken a small step."""

    def refit_in_place(self, words: WordParameters) -> "WordPrior":
        """Do the same, and perhaps take over the arrays of this prior, to save memory."""
        return self.refit(words)

    def follow(self, words: WordParameters) -> "WordPrior":
        """Return the prior for the words after they have turned, shifted or changed dimensions."""
        return self.refit(words)

    @property
    def n_clusters(self) -> int:
        """K."""
        return 1

    def centre_terms(self, priors: PriorMoments) -> CentreTerms:
        """Return the terms of any centres, given the `moments_of_words` of all the words."""
        dims = len(self.weights)
        return CentreTerms(np.empty((0, dims)), np.zeros((dims, dims)), np.zeros(dims))
