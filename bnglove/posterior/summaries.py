"""The fields of `Fit`, and its point summaries and raw draws."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.blas import serial_blas
from bnglove._utils.checks import (
    check_choice,
    check_finite,
    check_integer,
    check_memory,
    check_seed,
)
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.embedding.search import largest
from bnglove.model import Model
from bnglove.model.layout import BREAKS, POSITIVE
from bnglove.posterior.posterior import DEFAULT_SCALING, DERIVED, SCALINGS, Posterior
from bnglove.posterior.with_priors import FittedPriors
from bnglove.vi.gaussian import Gaussian
from bnglove.vi.monitor import Round

_LARGEST_LOGIT = 30  # Stan refuses a start that rounds to a bound


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitSummaries:
    """The first part of `Fit`, which describes the fields."""

    model: Model
    mean: Floats
    sd: Floats
    elbo: float
    elbo_error: float
    converged: bool
    trace: tuple[Round, ...]
    notes: tuple[str, ...]
    settings: dict[str, Any]
    _n_reference_words: int | None = None  # the words before any that `place` added
    _reference_intercepts: Floats | None = None  # their means and sds before that, (2, words)
    _has_diagonal_draws: bool = False  # so that a fit saved by 0.1.0 keeps its intervals
    _priors: FittedPriors | None = None  # from spelling or pretrained vectors

    @cached_property
    def _posterior(self) -> Posterior:
        q = Gaussian(self.mean, self.sd)
        return Posterior(self.model._layout, q, self._n_reference_words, self._prior_offsets)

    @property
    def _prior_offsets(self) -> Floats | None:
        return None if self._priors is None else self._priors.offsets

    @cached_property
    def _reference(self) -> Posterior:
        """The posterior of the words that were fitted, as it was before `place`."""
        if self._reference_intercepts is None:
            return self._posterior
        ours, n_words = self._posterior, self._reference_intercepts.shape[1]
        layout = replace(ours.layout, n_words=n_words)
        parts = (
            {
                **part,
                "word_intercept": intercepts,
                "word_embedding": part["word_embedding"][:n_words],
            }
            for part, intercepts in zip(
                (ours.mean, ours.sd), self._reference_intercepts, strict=True
            )
        )
        return Posterior(layout, Gaussian(*map(layout.join, parts)), None, self._prior_offsets)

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
        """The number of live dimensions, which is the length of the vectors without `prior`."""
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
        return self._posterior.cluster_labels.copy()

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

        With `subwords` or `prior`, each is moved toward what those predict for the word. If the
        fit trusted `prior`, up to 256 more columns follow, which hold the pretrained vector.

        Parameters
        ----------
        scaling : {"raw", "inner", "weighted"}
            β or √ω ⊙ β, each centred on the mean over words, or ω ⊙ β.

        Returns
        -------
        Embedding
        """
        vectors = self._vectors(check_choice("scaling", scaling, SCALINGS))
        settings = {
            "method": "bnglove",
            "scaling": scaling,
            "fit": dict(self.settings),
            "counts": dict(self.model.counts.settings),
        }
        check_finite("vectors", vectors)
        return Embedding._around(np.ascontiguousarray(vectors), self.words, settings)

    def draws(self, name: str, n: int = 1000, *, seed: int = 0) -> Floats:
        """Draw from the mean-field Gaussian, which is NOT calibrated: it is far too narrow.

        For error bars use `word_draws`, `interval` and `dimension_weight_intervals`. Draws with
        one seed and one `n` are joint across names.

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
        if name in ("theta", "weighted_word_embedding"):
            size = self.model.size
        else:
            size = math.prod(shapes.get(name, shapes["group_word_embedding"]))
        check_memory(16 * check_integer("n", n) * size, f"{n:,} draws of {name}", "lower n")
        return self._posterior.draws(name, int(n), check_seed(seed))

    def cluster_words(self, cluster: int, topn: int = 10) -> list[str]:
        """Return the members of a cluster that are expected to lie nearest its centre.

        Parameters
        ----------
        cluster : int
        topn : int

        Returns
        -------
        list of str
        """
        check_integer("cluster", cluster, least=0, most=self.model.clusters - 1)
        members = np.flatnonzero(self.cluster_labels == cluster)
        scores = self._posterior.typicality[members]
        return [self.words[n] for n in members[largest(scores, check_integer("topn", topn))]]

    def dimension_words(self, dimension: int, topn: int = 10) -> tuple[list[str], list[str]]:
        """Return the words at the two ends of a dimension.

        Parameters
        ----------
        dimension : int
        topn : int

        Returns
        -------
        lowest, highest : list of str
            The most extreme first.
        """
        check_integer("dimension", dimension, least=0, most=self.model.dims - 1)
        check_integer("topn", topn)
        values = self._posterior.mean["word_embedding"][:, dimension]
        lowest, highest = ([self.words[n] for n in largest(v, topn)] for v in (-values, values))
        return lowest, highest

    def stan_inits(self) -> dict[str, Floats]:
        """Return the parameters at `mean`, as cmdstanpy's ``inits=`` takes them."""
        inits = {}
        for name, values in self._posterior.mean.items():
            bound = _LARGEST_LOGIT if name in POSITIVE + BREAKS else np.inf
            inits[name] = self.model._layout.constrain(name, np.clip(values, -bound, bound))
        return inits

    def _vectors(self, scaling: str) -> Floats:
        if self._priors is None:
            return self._posterior.scaled_means(scaling)
        with serial_blas():
            return self._priors.vectors(self._posterior, self.words, scaling)

    def _find(self, word: str) -> int:
        return self.model.counts._index.find(word)

    def _places_of(self, counts: Counts) -> Ints:
        """Return the position here of each word of `counts`, or -1."""
        places = self.model.counts._index.places_of(counts.words)
        if (places < 0).all():
            raise ValueError(
                f"the counts (of {counts.words[0]!r}, ...) share no word with the fit (of "
                f"{self.words[0]!r}, ...); tokenise both texts alike"
            )
        return places
