"""What a sampler returned, as draws of the model's variables by chain and draw."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_finite
from bnglove.model import arviz

_STAN_STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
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
    return variables, {"sample_stats": arviz.dataset(statistics, [])}
