"""The records of saved files that earlier releases wrote."""

import numpy as np

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.blas import serial_blas
from bnglove.io.archive import Record, read_matrix
from bnglove.posterior.fit import Fit, posterior_of, read_fit
from bnglove.uncertainty.information import Information


def migrated_record(kind: str, record: Record) -> Record:
    """Return the record as today's `save` would have written it."""
    if kind == "Fit" and "dispersion" not in record and "contrast" in record.part("counts"):
        return record.with_entries(dispersion=_saved_dispersion(record))
    return record


def dispersion_of_contrast(fit: Fit, words: Ints, rows: Csr) -> float:
    """Return the dispersion that the "contrast" of release 0.1.0 shows.

    It has some words' whole rows, with each document's pairs weighted +1 or -1 at random. That
    gives a score with the variance that new documents would, and one Newton step turns it into a
    move of the word's vector.
    """
    posterior, ratios = posterior_of(fit), []
    information, weights = Information(posterior), posterior.dimension_weights
    with serial_blas():
        scores, covariances = rows @ information.features, information.covariances(words)
        for word, score, (covariance, prior) in zip(words, scores, covariances, strict=True):
            # What the prior leaves open is uncertain too, though no new text would move it.
            variances = np.square(covariance @ score) + np.square(covariance) @ prior
            modelled = posterior.words.variances[word]
            ratios.append((variances[1:] / weights).sum() / (modelled / weights).sum())
    return max(1.0, float(np.median(ratios)))


def _saved_dispersion(record: Record) -> float:
    fit, contrast = read_fit(record), record.part("counts").part("contrast")
    words, n_words = contrast.array("words", "i4 i8", (None,)), len(fit.words)
    if not 0 <= words.min() <= words.max() < n_words or len(set(words)) < len(words):
        raise ValueError("the contrast names words that the counts do not have")
    return dispersion_of_contrast(fit, words, read_matrix(contrast, (len(words), n_words)))
