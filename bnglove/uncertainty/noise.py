"""Chooses between the documents' noise and the posterior's, measures it once, and draws θ."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.checks import check_positive
from bnglove._utils.threads import serial_blas
from bnglove.counting.access import documents_behind, rows_of
from bnglove.model.pairs import PairKernel
from bnglove.uncertainty.bootstrap import DocumentNoise, DocumentSource, measure_noise
from bnglove.uncertainty.draws import Source, shared_generator
from bnglove.uncertainty.laplace import (
    PosteriorSource,
    residual_dispersion,
    weight_draws,
    words_for_residuals,
)
from bnglove.uncertainty.replication import replicating
from bnglove.vi.mean_field import DEFAULT_SCALING, Posterior


class Measured(NamedTuple):
    """What is kept of the noise once the documents are gone."""

    of_documents: DocumentNoise | None
    dispersion: float | None  # None if nothing has asked for it yet


class Noise:
    """The noise of a fit's own vectors. It is measured on first use, unless it is given.

    `reference` is the posterior before any words were placed.
    """

    def __init__(
        self,
        posterior: Posterior,
        reference: Posterior,
        kernel: PairKernel,
        threads: int,
        measured: Measured | None,
    ) -> None:
        self.posterior, self.reference = posterior, reference
        self._kernel, self._threads = kernel, threads
        self._is_measured = measured is not None
        self._of_documents, self._dispersion = measured or Measured(None, None)

    @property
    def of_documents(self) -> DocumentNoise | None:
        """What the documents show, or None if the counts lack them or they are too few."""
        if not self._is_measured:
            self.measure()
        return self._of_documents

    def measure(self) -> Numbers | None:
        """Measure the noise. Return whether each live dimension replicates, if the folds tell."""
        counts, threads, found, replicates = self._kernel.counts, self._threads, None, None
        if (documents := documents_behind(counts)) is not None and len(self.posterior.live_dims):
            with serial_blas(), np.errstate(all="ignore"):
                found = measure_noise(self.posterior, self._kernel, documents, threads)
                # The folds hold each copy once, so they cannot judge a fit that counts them all.
                if found is not None and not documents.are_copies_evidence:
                    replicates = replicating(found[1], counts, documents, threads)
        self._of_documents, self._is_measured = found[0] if found else None, True
        return replicates

    @property
    def uses_documents(self) -> bool:
        """Whether the intervals come from documents, as far as is known without measuring."""
        return (
            self._of_documents if self._is_measured else documents_behind(self._kernel.counts)
        ) is not None

    @property
    def dispersion(self) -> float:
        """That of a typical word, and at least 1."""
        if self._dispersion is None:
            if self.of_documents is not None:
                found = float(np.median(self.word_dispersion))
            else:
                with serial_blas():
                    found = residual_dispersion(self._kernel, self.posterior.words)
            self._dispersion = max(1.0, found)
        return self._dispersion

    @property
    def word_dispersion(self) -> Floats:
        """Each word's variance over that of Poisson counts."""
        if (noise := self.of_documents) is None:
            return np.full(self.posterior.layout.n_words, self.dispersion)
        return noise.variances() / noise.poisson_variances

    def widening(self, dispersion: float | None) -> float:
        """Return the user's dispersion, or else the measured one."""
        return self.dispersion if dispersion is None else check_positive("dispersion", dispersion)

    def source(self, scaling: str = DEFAULT_SCALING, dispersion: float | None = None) -> Source:
        """Return the draws of the model's own vectors, without what any priors add afterwards."""
        if dispersion is None and self.of_documents is not None:
            return DocumentSource(self.posterior, scaling, self.of_documents)
        return PosteriorSource(self.posterior, scaling, self.widening(dispersion), self.reference)

    def to_keep(self, may_measure: bool) -> Measured:
        """Return what a saved or pickled fit holds."""
        return Measured(self.of_documents if may_measure else self._of_documents, self._dispersion)

    def with_placed_words(self, placed: "Noise") -> Measured:
        """Add the words that `placed` has after these, whose own intervals stay as they were."""
        if (noise := self.of_documents) is not None:
            new = placed.of_documents or DocumentNoise.without_moves(
                placed.posterior, self.dispersion
            )
            noise = noise.extended(new)
        return Measured(noise, self.dispersion)

    def fetch_from_workers(self) -> None:
        """Ask now for the rows that intervals need, since Dask's workers may be gone by then."""
        rows_of(self._kernel.counts, words_for_residuals(self._kernel))


class CalibratedPosterior(Posterior):
    """Draws θ with the noise that the intervals allow for, in place of the mean-field Gaussian's.

    A new corpus would have other clusters, so theirs are the Gaussian's draws for these clusters,
    widened by the dispersion.
    """

    def __init__(self, noise: Noise) -> None:
        own = noise.posterior
        super().__init__(own.layout, own.q, own.n_reference_words)
        self._noise = noise

    def unconstrained(self, name: str, n: int, seed: int) -> Floats:
        """Draw one part of θ. The words' vectors and intercepts share the folds' weights."""
        mean, live, of_documents = self.mean[name], self.live_dims, self._noise.of_documents
        if name == "dimension_breaks":
            weights = weight_draws(self._noise.posterior, n, seed) + np.finfo(float).tiny
            later = np.cumsum(weights[:, :0:-1], axis=1)[:, ::-1]
            return np.log(weights[:, :-1]) - np.log(later)

        if name == "word_embedding" and len(live) == mean.shape[1]:
            draws: Floats = np.empty((n, *mean.shape))  # every column is drawn below
        else:
            draws = super().unconstrained(name, n, seed)
            if not name.endswith("_alpha"):  # the sticks' concentrations are known from few breaks
                draws = mean + np.sqrt(self._noise.dispersion) * (draws - mean)
        if name == "word_intercept" and of_documents is not None:
            moves = of_documents.intercept_moves  # zero for a word placed without documents
            weights = shared_generator(seed).standard_normal((n, moves.shape[1]))
            draws = np.where(moves.any(axis=1), mean + weights @ moves.T, draws)
        if name == "word_embedding" and len(live):
            source, words = self._noise.source("raw"), np.arange(len(mean))
            damped = source.damped_part(words, n, seed, 0) - source.centres(words)
            draws[:, :, live] = mean[:, live] + source.stretch * damped
        return draws
