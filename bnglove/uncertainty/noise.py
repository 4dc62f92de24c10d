"""Chooses between the documents' noise and the posterior's, and measures it once."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Numbers
from bnglove._utils.checks import check_positive
from bnglove._utils.threads import serial_blas
from bnglove.counting.access import (
    documents_behind,
    rows_of,
)
from bnglove.model.pairs import PairKernel
from bnglove.uncertainty.bootstrap import DocumentNoise, DocumentSource, measure_noise
from bnglove.uncertainty.draws import Source
from bnglove.uncertainty.laplace import PosteriorSource, residual_dispersion, words_for_residuals
from bnglove.vi.mean_field import DEFAULT_SCALING, Posterior

# A dimension replicates if its F ratio passes this. Fitting raises that of pure noise from 1 to at
# most 2.8, in shuffled text of any size. From here on, a fifth or more of what a dimension
# explains carries over to documents that it was not fitted to.
_REPLICATING_RATIO = 3.2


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
        documents, found = documents_behind(self._kernel.counts), None
        if documents is not None and len(self.posterior.live_dims):
            with serial_blas(), np.errstate(all="ignore"):
                found = measure_noise(self.posterior, self._kernel, documents, self._threads)
        self._of_documents, self._is_measured = found[0] if found else None, True
        return found[1] > _REPLICATING_RATIO if found else None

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
