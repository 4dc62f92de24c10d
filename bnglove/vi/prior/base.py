"""What the optimiser asks of a prior on the words' vectors."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.vi.words import WordParameters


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
