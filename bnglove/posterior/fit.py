"""`Fit`: what every optimiser returns. Its methods are divided among base classes by job."""

import math
import warnings
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bnglove._utils import html
from bnglove._utils.blas import serial_blas
from bnglove.counting import Counts
from bnglove.embedding import Embedding
from bnglove.io.archive import Record, write_archive
from bnglove.io.reading import AnyPath
from bnglove.posterior import storage
from bnglove.posterior.document_noise import DocumentNoise
from bnglove.posterior.new_words import FitNewWords
from bnglove.posterior.placing import place_new_words
from bnglove.posterior.prediction import FitPredictions
from bnglove.posterior.statistics import FitStatistics
from bnglove.posterior.tables import FitTables, cluster_columns
from bnglove.vi.monitor import FitWarning

_TYPICAL_WORDS_SHOWN = 8


class Fit(FitTables, FitStatistics, FitPredictions, FitNewWords):
    """A mean-field Gaussian over the θ of a model, and what follows from it. `fit` makes these.

    Dimensions and clusters are numbered as in θ. The default optimiser puts dimensions in order
    of weight, each with a positive skew, and clusters in order of size.

    Intervals are central, and calibrated word by word: see `word_dispersion`. They do not come
    from `sd` or `draws`, which are too narrow.

    Attributes
    ----------
    model : Model
    mean, sd : ndarray, shape (model.size,)
    elbo, elbo_error : float
        The Gaussian's ELBO with every constant, and its standard error: by Monte Carlo over θ, or
        over the pairs if the likelihood was sampled. After Ctrl-C they are the optimiser's last
        figure, and NaN.
    converged : bool
        Whether the optimiser's own stopping rule was met.
    trace : tuple of Round
        The ELBO as the optimiser saw it, round by round.
    notes : tuple of str
        Caveats, such as a limit that was reached. Each was also a `FitWarning`, except
        those that only say where the intervals come from.
    settings : dict
        The algorithm, the seed, and every setting as used.
    """

    def place(self, counts: Counts) -> "Fit":
        """Add the new words of `counts`, leaving the present vectors and clusters as they are.

        To let everything move instead, use ``fit(counts, init=self)``.

        Parameters
        ----------
        counts : Counts
            Of new words together with known ones, from any amount of text. Count the new text
            with the window of the old.

        Returns
        -------
        Fit
            The present words, and then the new. Its model is of `counts`, to which the
            intercepts are refitted. Words that `counts` lack are taken as unobserved. They keep
            their intercepts, scaled to the amount of text.
        """
        model, q, (elbo, elbo_error), converged = place_new_words(self, counts)
        notes = () if converged else ("The placement of the new words did not converge.",)
        for note in notes:
            warnings.warn(note, FitWarning, stacklevel=2)

        before = self._reference
        placed = replace(
            self,
            model=model,
            mean=q.mean,
            sd=q.sd,
            elbo=elbo,
            elbo_error=elbo_error,
            converged=self.converged and converged,
            notes=self.notes + notes,
            _n_reference_words=self._posterior.n_reference_words,
            _reference_intercepts=np.array(
                [before.mean["word_intercept"], before.sd["word_intercept"]]
            ),
        )
        if self._priors is not None:
            with serial_blas():
                both = self.model.counts, model.counts
                priors = self._priors.with_placed_words(placed._posterior, *both)
            placed = replace(placed, _priors=priors)

        # The old words' intervals stay as they were.
        noise = self._noise
        if noise is not None:
            new = placed._noise or DocumentNoise.without_moves(placed._posterior, self.dispersion)
            noise = noise.extended(new)
        vars(placed).update(dispersion=self.dispersion, _noise=noise)
        return placed

    def save(self, path: AnyPath) -> None:
        """Save the fit and its counts, for `load`. An old file is replaced whole or not at all.

        The file holds the words' measured noise, and nothing of the text or its documents.

        Parameters
        ----------
        path : path
        """
        content = storage.fit_content(self, self._noise_to_keep())
        write_archive(path, "Fit", content, storage.format_version(self))

    @classmethod
    def _from_record(cls, record: Record) -> "Fit":
        arguments, cached = storage.fit_fields(record)
        fit = cls(**arguments)
        vars(fit).update(cached)
        return fit

    def _noise_to_keep(self) -> DocumentNoise | None:
        """Measure it now, while there are documents, unless Ctrl-C asked for a quick end."""
        was_interrupted = math.isnan(self.elbo_error)
        return vars(self).get("_noise") if was_interrupted else self._noise

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and hasattr(Embedding, name) and not hasattr(Fit, name):
                raise AttributeError(f"{name} belongs to the vectors; write fit.embedding.{name}")
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        self._noise_to_keep()  # a pickled model has no documents
        kept = {"dispersion", "_noise", *(entry.name for entry in fields(self))}
        return {name: value for name, value in vars(self).items() if name in kept}

    def __repr__(self) -> str:
        return (
            f"<Fit: {len(self.words):,} words, {self.n_dims} dimensions, {self.n_clusters} "
            f"clusters, ELBO {self.elbo:,.0f}, {'' if self.converged else 'not '}converged>"
        )

    def _repr_html_(self) -> str:
        """Show only what is at hand: the first interval of a large fit takes seconds."""
        clusters = cluster_columns(self, _TYPICAL_WORDS_SHOWN)
        return html.page(html.table(repr(self)[1:-1], clusters), *map(html.paragraph, self.notes))
