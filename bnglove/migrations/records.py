"""The records of saved files and checkpoints that earlier releases wrote."""

from functools import partial
from typing import Any

import numpy as np

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.checks import check_choice
from bnglove._utils.threads import serial_blas
from bnglove.counting.folds import N_FOLDS
from bnglove.counting.packed_rows import PackedStore, packed_block
from bnglove.io.archive import Record, read_matrix
from bnglove.posterior.fit import Fit, posterior_of, read_fit
from bnglove.uncertainty.information import Information
from bnglove.vi.checkpoint import read_position, read_state
from bnglove.vi.mixture.factors import Clusters
from bnglove.vi.mixture.prior import FixedMixture, Mixture
from bnglove.vi.rule import Move, StepRule
from bnglove.vi.search import STAGES, Position
from bnglove.vi.state import State
from bnglove.vi.words import WordParameters


def migrated_record(kind: str, record: Record) -> Record:
    """Return the record as today's `save` would have written it."""
    if kind == "Fit" and "dispersion" not in record and "contrast" in record.part("counts"):
        return record.with_entries(dispersion=_saved_dispersion(record))
    if kind == "Counts" and "folds" in record and "matrix" in record.part("folds"):
        return record.with_entries(folds=record.value("folds", dict) | _packed_folds(record))
    return record


def _packed_folds(record: Record) -> dict[str, Any]:
    n_words, store = len(record.value("words", list)), PackedStore()
    shape = N_FOLDS * n_words, n_words
    stacked = read_matrix(record.part("folds").part("matrix"), shape, "i4 i8")
    store.append([packed_block(stacked, None)])
    return {"packed": store.rows(0, n_words).content()}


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


def migrated_position(record: Record, rule: StepRule[Any]) -> Position | None:
    """Return the position in a checkpoint of format version 1, or None if it has today's form."""
    stage = check_choice("stage", record.value("stage", str), STAGES)
    if "words" in record:
        state = _sampled_state(record, rule)
        progress = record.value("n_sweeps", int), record.value("n_fine_rounds", int)
        return Position(stage, state, state, None, *progress)
    if "shares" not in record.part("state"):
        return None
    read = partial(read_state, rule=rule, responsibilities_name="shares")
    return read_position(record.with_entries(n_fine_rounds=0), read, fallback_name="smaller")


def _sampled_state(record: Record, rule: StepRule[Any]) -> State[Any]:
    """Read the words and the clusters. The steps start again from rest."""
    likelihood = rule.likelihood
    saved_words, saved_clusters = record.part("words"), record.part("clusters")
    weights, log_weights = (record.array(n, "f8", (None,)) for n in ("weights", "log_weights"))
    n_words, n_clusters, dims = likelihood.n_words, len(log_weights), len(weights)

    means, variances = (
        saved_words.array(name, "f4 f8", (n_words, dims)) for name in ("means", "variances")
    )
    intercept_variances = 1 / (likelihood.kernel.margins + 1)
    intercepts = saved_words.array("offsets", "f4 f8", (n_words,)) - intercept_variances / 2
    words = WordParameters(means, variances, intercepts, intercept_variances)
    clusters = Clusters._make(
        saved_clusters.array(name, "f8", (n_clusters, dims)[: 1 + (name == "centres")])
        for name in Clusters._fields
    )
    settings = likelihood.threads, rule.hyperparameters
    saved = FixedMixture(clusters, log_weights, weights, words, *settings)
    prior = Mixture.fit(words, weights, saved.responsibilities, *settings)
    return rule.state_at(Move(words, prior))
