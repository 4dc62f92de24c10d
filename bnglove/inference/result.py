"""`Fit`: what every optimiser returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnglove.embedding import Embedding
from bnglove.inference.gaussian import Gaussian
from bnglove.inference.monitor import Round
from bnglove.inference.posterior import DERIVED, SCALINGS, Posterior
from bnglove.model import Model
from bnglove.support.arrays import Floats, Ints
from bnglove.support.checks import check_choice, check_integer, check_memory, check_seed

DEFAULT_SCALING = "raw"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A mean-field Gaussian over the θ of a model, and what follows from it. `fit` makes these.

    Dimensions and clusters are numbered as in θ.

    Attributes
    ----------
    model : Model
    mean, sd : ndarray, shape (model.size,)
    elbo, elbo_error : float
        The Gaussian's ELBO by Monte Carlo, with every constant, and its standard error.
    converged : bool
        Whether the optimiser's own stopping rule was met.
    trace : tuple of Round
        The ELBO as the optimiser saw it, round by round.
    notes : tuple of str
        Caveats, such as a limit that was reached. Each was also a `FitWarning`.
    settings : dict
        The algorithm, the seed, and every setting as used.
    """

    model: Model
    mean: Floats
    sd: Floats
    elbo: float
    elbo_error: float
    converged: bool
    trace: tuple[Round, ...]
    notes: tuple[str, ...]
    settings: dict[str, Any]

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self.model._layout, Gaussian(self.mean, self.sd))

    @property
    def words(self) -> list[str]:
        """The words, in the order of every array that has one row for each."""
        return self.model.counts.words

    @property
    def dimension_weights(self) -> Floats:
        """The posterior mean of ω, shape (model.dims,)."""
        return self._posterior.dimension_weights.copy()

    @property
    def live_dims(self) -> Ints:
        """The dimensions in which words differ by more than they are uncertain."""
        return self._posterior.live_dims.copy()

    @property
    def n_dims(self) -> int:
        """The number of live dimensions, which is the length of the vectors."""
        return len(self.live_dims)

    @property
    def cluster_weights(self) -> Floats:
        """The posterior mean of π, shape (model.clusters,)."""
        return self._posterior.cluster_weights.copy()

    @property
    def cluster_probabilities(self) -> Floats:
        """Each word's probability of each cluster, shape (V, model.clusters)."""
        return self._posterior.cluster_probabilities.copy()

    @property
    def cluster_labels(self) -> Ints:
        """Each word's likeliest cluster, shape (V,)."""
        return self._posterior.cluster_probabilities.argmax(axis=1)

    @property
    def n_clusters(self) -> int:
        """The number of clusters that are some word's likeliest."""
        return len(np.unique(self.cluster_labels))

    @cached_property
    def embedding(self) -> Embedding:
        """The vectors in the default scaling, ready for queries."""
        return self.to_embedding()

    def to_embedding(self, scaling: str = DEFAULT_SCALING) -> Embedding:
        """Return the posterior mean vectors over the live dimensions.

        Parameters
        ----------
        scaling : {"raw", "inner", "weighted"}
            β or √ω ⊙ β, each centred on the mean over words, or ω ⊙ β.

        Returns
        -------
        Embedding
        """
        vectors = self._posterior.scaled(check_choice("scaling", scaling, SCALINGS)).mean
        return Embedding(vectors, self.words)

    def draws(self, name: str, n: int = 1000, *, seed: int = 0) -> Floats:
        """Draw from the posterior. Draws with one seed and one `n` are joint across names.

        Parameters
        ----------
        name : str
            ``"theta"`` for the unconstrained vector, or a variable of the Stan program: a
            parameter such as ``"word_embedding"``, or ``"dimension"`` (ω), ``"group"`` (π),
            ``"weighted_word_embedding"`` (ω ⊙ β) or ``"G"`` (a new word's weighted vector).
        n : int
        seed : int

        Returns
        -------
        ndarray, shape (n, ...)
        """
        shapes = self.model._layout.shapes
        check_choice("name", name, ("theta", *shapes, *DERIVED))
        is_large = name == "theta" or "word_" in name.removeprefix("group_word")
        size = self.model.size if is_large else math.prod(shapes["group_word_embedding"])
        check_memory(16 * check_integer("n", n) * size, f"{n:,} draws of {name}", "lower n")
        return self._posterior.draws(name, int(n), check_seed(seed))

    def __repr__(self) -> str:
        return (
            f"<Fit: {len(self.words):,} words, {self.n_dims} dimensions, {self.n_clusters} "
            f"clusters, ELBO {self.elbo:,.0f}, {'' if self.converged else 'not '}converged>"
        )
