"""What a saved file holds of a `Fit`."""

from typing import Any

import numpy as np

from bnglove._utils.checks import (
    check_finite,
    check_integer,
    check_memory,
    check_positive,
    check_strings,
)
from bnglove.counting import Counts
from bnglove.io.archive import Record
from bnglove.model import Model
from bnglove.model.hyperparameters import PUBLISHED, changed_values
from bnglove.model.layout import Layout
from bnglove.posterior.document_noise import DocumentNoise
from bnglove.posterior.summaries import FitSummaries
from bnglove.posterior.with_priors import FittedPriors
from bnglove.vi.checkpoint import read_rounds, rounds_as_array

_LARGEST_SD = 1e150  # its square must be finite


def format_version(fit: FitSummaries) -> int:
    """Return the earliest version that can hold the fit."""
    return 1 if fit._priors is None and fit.model.hyperparameters == PUBLISHED else 3


def fit_content(fit: FitSummaries, noise: DocumentNoise | None) -> dict[str, Any]:
    """Return the entries of docs/file-format.md."""
    changed = changed_values(fit.model.hyperparameters)
    return {
        "counts": fit.model.counts._content(with_folds=False),
        "dims": fit.model.dims,
        "clusters": fit.model.clusters,
        "dtype": fit.model.dtype,
        "mean": fit.mean,
        "sd": fit.sd,
        "elbo": np.array([fit.elbo, fit.elbo_error]),
        "converged": fit.converged,
        "trace": rounds_as_array(fit.trace),
        "notes": list(fit.notes),
        "settings": fit.settings,
        "anchors": fit._n_reference_words,
        "reference_intercepts": fit._reference_intercepts,
        "dispersion": vars(fit).get("dispersion"),  # only if it has been worked out
        "noise": noise and noise._asdict(),
        "has_full_covariances": not fit._has_diagonal_draws,
        **({"hyperparameters": changed} if changed else {}),
        **({} if fit._priors is None else {"priors": fit._priors.content()}),
    }


def fit_fields(record: Record) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arguments of `Fit`, and the values that it had cached."""
    counts = Counts._from_record(record.part("counts"))
    n_words = len(counts.words)
    dims, clusters = (check_integer(name, record.value(name, int)) for name in ("dims", "clusters"))

    # The arrays come first: sizes that the file does not back up allocate nothing.
    shape = (Layout(n_words, dims, clusters).size,)
    mean, sd = (check_finite(name, record.array(name, "f8", shape)) for name in ("mean", "sd"))
    if sd.min() <= 0 or sd.max() > _LARGEST_SD:
        raise ValueError("a standard deviation is not above zero, or is enormous")
    check_memory(
        24 * (n_words * clusters + dims * dims),
        f"a fit of {n_words:,} words, {dims:,} dimensions and {clusters:,} clusters",
        "load it on a larger one",
    )

    elbo, elbo_error = record.array("elbo", "f8", (2,)).tolist()
    changed = record.value("hyperparameters", dict) if "hyperparameters" in record else None
    fields = {
        "model": Model(
            counts, dims, clusters, hyperparameters=changed, dtype=record.value("dtype", str)
        ),
        "mean": mean,
        "sd": sd,
        "elbo": elbo,
        "elbo_error": elbo_error,
        "converged": record.value("converged", bool),
        "trace": tuple(read_rounds(record)),
        "notes": check_strings("notes", record.value("notes", list)),
        "settings": record.value("settings", dict),
    }
    if "anchors" in record:
        n_reference_words = check_integer("anchors", record.value("anchors", int), most=n_words)
        fields["_n_reference_words"] = n_reference_words
    if "reference_intercepts" in record:
        found = record.array("reference_intercepts", "f8", (2, record.value("anchors", int)))
        fields["_reference_intercepts"] = check_finite("reference_intercepts", found)
    is_full = "has_full_covariances" in record and record.value("has_full_covariances", bool)
    fields["_has_diagonal_draws"] = not is_full
    if "priors" in record:
        posterior = FitSummaries(**fields)._posterior
        fields["_priors"] = FittedPriors.from_record(record.part("priors"), posterior)
    cached: dict[str, Any] = {}
    if "noise" in record:
        n_dims = FitSummaries(**fields).n_dims
        cached["_noise"] = DocumentNoise.from_record(record.part("noise"), n_words, n_dims)
    if "dispersion" in record:
        cached["dispersion"] = check_positive("dispersion", record.value("dispersion", float))
    return fields, cached
