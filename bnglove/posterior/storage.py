"""What a saved file holds of a `Fit`."""

from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_finite, check_integer, check_positive, check_strings
from bnglove._utils.memory import check_memory
from bnglove.counting.access import counts_content, read_saved_counts
from bnglove.io.archive import Record
from bnglove.model import Model
from bnglove.model.density import layout_of
from bnglove.model.hyperparameters import changed_values
from bnglove.model.layout import Layout
from bnglove.priors.enrichment import FittedPriors
from bnglove.uncertainty.bootstrap import DocumentNoise
from bnglove.uncertainty.noise import Measured
from bnglove.vi.checkpoint import read_rounds, rounds_as_array
from bnglove.vi.gaussian import Gaussian
from bnglove.vi.mean_field import Posterior

_LARGEST_SD = 1e150  # its square must be finite


def content_of(fields: dict[str, Any], with_folds: bool) -> dict[str, Any]:
    """Return the entries of a saved file, given the arguments of `Fit`."""
    model, (noise, dispersion) = fields["model"], fields["_measured"]
    replicates = fields["_replicates"]
    return {
        "counts": counts_content(model.counts, with_folds, model.threads),
        "dims": model.dims,
        "clusters": model.clusters,
        "dtype": model.dtype,
        "mean": _narrowed(fields["mean"]),
        "sd": _narrowed(fields["sd"]),
        "elbo": np.array([fields["elbo"], fields["elbo_error"]]),
        "converged": fields["converged"],
        "trace": rounds_as_array(fields["trace"]),
        "notes": list(fields["notes"]),
        "settings": fields["settings"],
        # The number of words before `place` added any, and their intercepts and sds at that time.
        "anchors": fields["_n_reference_words"],
        "reference_intercepts": fields["_reference_intercepts"],
        "dispersion": dispersion,
        "noise": noise and noise._asdict(),
        "replicates": None if replicates is None else replicates.astype(np.int8),
        "hyperparameters": changed_values(model.hyperparameters) or None,
        "priors": fields["_priors"] and fields["_priors"].content(),
    }


def _narrowed(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return single if np.array_equal(single, values) else values


def fields_of(record: Record) -> dict[str, Any]:
    """Undo `content_of`."""
    counts = read_saved_counts(record.part("counts"))
    n_words = len(counts.words)
    dims, clusters = (check_integer(name, record.value(name, int)) for name in ("dims", "clusters"))

    # The arrays come first: sizes that the file does not back up allocate nothing.
    shape = (Layout(n_words, dims, clusters).size,)
    mean, sd = (
        check_finite(name, record.array(name, "f4 f8", shape)).astype(np.float64, copy=False)
        for name in ("mean", "sd")
    )
    if sd.min() <= 0 or sd.max() > _LARGEST_SD:
        raise ValueError("a standard deviation is not above zero, or is enormous")
    check_memory(
        24 * (n_words * clusters + dims * dims),
        f"a fit of {n_words:,} words, {dims:,} dimensions and {clusters:,} clusters",
        "load it on a larger one",
    )

    elbo, elbo_error = record.array("elbo", "f8", (2,)).tolist()
    changed = record.value("hyperparameters", dict) if "hyperparameters" in record else None
    model = Model(counts, dims, clusters, hyperparameters=changed, dtype=record.value("dtype", str))
    fields: dict[str, Any] = {
        "model": model,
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

    posterior = Posterior(layout_of(model), Gaussian(mean, sd), fields.get("_n_reference_words"))
    if "priors" in record:
        fields["_priors"] = FittedPriors.from_record(record.part("priors"), posterior)
    if "replicates" in record:
        fields["_replicates"] = record.array("replicates", "i1", posterior.live_dims.shape) > 0
    noise = dispersion = None
    if "noise" in record:
        noise = DocumentNoise.from_record(record.part("noise"), n_words, len(posterior.live_dims))
    if "dispersion" in record:
        dispersion = check_positive("dispersion", record.value("dispersion", float))
    if noise is None and dispersion is None and "folds" in record.part("counts"):
        return fields  # Ctrl-C left the noise to be measured from the folds
    return fields | {"_measured": Measured(noise, dispersion)}
