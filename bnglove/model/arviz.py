"""What a sampler returned, as draws of the model's variables in the installed ArviZ's container."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import gammaln

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import TooLargeError, check_finite
from bnglove._utils.extras import require
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import keyword
from bnglove.counting import Counts
from bnglove.counting.access import matrix_of

# The program's own `dimension` and `group` are variables, so the axes are d and k.
AXES = {
    "dimension_alpha": (),
    "dimension_breaks": ("d_break",),
    "group_alpha": (),
    "group_breaks": ("k_break",),
    "group_sigma": ("k",),
    "group_word_embedding": ("k", "d"),
    "word_intercept": ("word",),
    "word_embedding": ("word", "d"),
    "dimension": ("d",),
    "group": ("k",),
    "G": ("d",),
    "weighted_word_embedding": ("word", "d"),
}
MOST_POINTWISE_TERMS = 250_000_000  # draws times pairs, which take 2 GB

_STAN_STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


def dataset(variables: Mapping[str, Any], words: list[str], **attributes: str) -> Any:
    """Label variables that are given as (axes, values). Axes other than the words' are numbered."""
    found = require("xarray", "arviz").Dataset(
        variables, attrs={"inference_library": "bnglove", **attributes}
    )
    labels = {axis: np.arange(size) for axis, size in found.sizes.items()}
    if "word" in labels:
        labels["word"] = np.array(words, dtype=object)
    return found.assign_coords(labels)


def container(groups: Mapping[str, Any]) -> Any:
    """Return an InferenceData, or from ArviZ 1.0 on a DataTree."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # it announces its next version on import
        arviz = require("arviz", "arviz")
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return require("xarray", "arviz").DataTree.from_dict(groups)


def pointwise_groups(counts: Counts, draws: Mapping[str, Floats]) -> dict[str, Any]:
    """Return every pair's count and its log likelihood, given draws by (chain, draw)."""
    intercepts, vectors = draws["word_intercept"], draws["word_embedding"]
    *leading, n_words = intercepts.shape
    n_draws, n_pairs = intercepts.size // n_words, n_words * (n_words + 1) // 2
    work = f"the log likelihood of {n_pairs:,} pairs in {n_draws:,} draws"
    remedy = "thin the draws, or drop " + keyword("log_likelihood")
    if n_draws * n_pairs > MOST_POINTWISE_TERMS:
        raise TooLargeError(f"{work} passes the limit of {MOST_POINTWISE_TERMS:,} terms; " + remedy)
    check_memory(8 * (n_draws + 10) * n_pairs, work, remedy)

    first, second = np.triu_indices(n_words)
    observed = matrix_of(counts).toarray()[first, second]
    terms, constants = np.empty((*leading, n_pairs)), gammaln(observed + 1)
    for at in np.ndindex(*leading):
        products = (draws["dimension"][at] * vectors[at]) @ vectors[at].T
        logs = intercepts[at][first] + intercepts[at][second] + products[first, second]
        with np.errstate(over="ignore"):
            terms[at] = observed * logs - np.exp(logs) - constants

    words = np.array(counts.words, dtype=object)
    labels = {"word_1": ("pair", words[first]), "word_2": ("pair", words[second])}
    groups = {
        "log_likelihood": (("chain", "draw", "pair"), terms),
        "observed_data": (("pair",), observed),
    }
    return {
        name: dataset({"count": each}, []).assign_coords(labels) for name, each in groups.items()
    }


def read_trace(
    trace: Any, size: int, constrain: Callable[[Floats], dict[str, Floats]]
) -> tuple[dict[str, Floats], dict[str, Any]]:
    """Return the variables, and a group with the sampler's own statistics if it kept any."""
    if hasattr(trace, "stan_variable") and hasattr(trace, "chains"):
        return _from_stan(trace, constrain(np.zeros(size)))

    groups = {}
    if hasattr(trace, "posterior"):
        if hasattr(trace, "sample_stats"):
            statistics = trace.sample_stats
            groups["sample_stats"] = getattr(statistics, "dataset", statistics)
        trace = _theta_among(dict(trace.posterior.data_vars), size)
    theta = check_finite("draws", trace)
    if theta.ndim not in (2, 3) or theta.shape[-1] != size or theta.size == 0:
        raise ValueError(
            f"draws has shape {theta.shape}, and this model needs (chains, draws, {size}) or "
            f"(draws, {size})"
        )
    return constrain(theta if theta.ndim == 3 else theta[None]), groups


def _theta_among(variables: dict[str, Any], size: int) -> Any:
    found = [name for name, values in variables.items() if values.shape[2:] == (size,)]
    if len(found) != 1:
        raise ValueError(
            f"{len(found)} of the trace's variables {list(variables)} have the length of θ, which "
            f"is {size}; pass the array of its draws"
        )
    return variables[found[0]].values


def _from_stan(trace: Any, example: dict[str, Floats]) -> tuple[dict[str, Floats], dict[str, Any]]:
    variables = {}
    n_draws = len(trace.stan_variable("dimension_alpha")) // trace.chains
    for name, values in example.items():
        drawn = trace.stan_variable(name) if values.size else np.empty((n_draws * trace.chains, 0))
        if drawn.shape[1:] != values.shape:
            raise ValueError(
                f"Stan's {name} has shape {drawn.shape[1:]}, and this model's has shape "
                f"{values.shape}, so the draws are of another model"
            )
        variables[name] = drawn.reshape(trace.chains, n_draws, *values.shape)

    statistics = {
        _STAN_STATISTICS[name]: (
            ("chain", "draw"),
            values[-n_draws:].T.astype(bool if name == "divergent__" else float),
        )
        for name, values in trace.method_variables().items()
        if name in _STAN_STATISTICS
    }
    return variables, {"sample_stats": dataset(statistics, [])}
