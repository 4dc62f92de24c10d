"""The constants in the model's priors."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from bnglove._utils.checks import check_between, suggest
from bnglove._utils.messages import brief, option

Gamma: TypeAlias = tuple[float, float]  # the shape and the rate

VAGUE = 0.001, 0.001
CONCENTRATIONS = "dimension_alpha", "group_alpha"

_GAMMA_RANGE, _SCALE_RANGE = (1e-6, 1e12), (1e-3, 1e6)  # past these, float64 loses the other terms


@dataclasses.dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """The constants in the priors, for `Model` and `fit`. The defaults are the published ones.

    Parameters
    ----------
    dimension_alpha, group_alpha : (float, float) or float
        The shape and the rate of the Gamma prior of γ, or of α, each from 1e-6 to 1e12. One number,
        from 0.001 to 1e6, fixes that concentration instead. Its place in θ then holds a standard
        normal number that nothing depends on. Fix γ for a sampler if D = 1, and α if K = 1, since
        nothing then informs them. The default optimiser uses γ only in choosing how many dimensions
        to keep, and sets their weights from the spread of the words.
    group_sigma : (float, float)
        The shape and the rate of the Gamma prior of each cluster's σ.
    centre_sd : float
        The standard deviation of each coordinate of a cluster's centre μ, from 0.001 to 1e6.
    intercept_sd : float
        That of a word's intercept b. The sampled likelihood refuses one so small that it would
        matter for a typical word.
    """

    dimension_alpha: Gamma | float = VAGUE
    group_alpha: Gamma | float = VAGUE
    group_sigma: Gamma = VAGUE
    centre_sd: float = 1.0
    intercept_sd: float = 10.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_fixed = name in CONCENTRATIONS and isinstance(value, numbers.Real)
            if is_fixed or name.endswith("_sd"):
                vars(self)[name] = check_between(name, value, *_SCALE_RANGE)
            else:
                vars(self)[name] = _checked_gamma(name, value)


def _checked_gamma(name: str, value: Any) -> Gamma:
    is_listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim)
    if not is_listed or len(value) != 2:
        other = ", or a number that fixes it" if name in CONCENTRATIONS else ""
        raise TypeError(
            f"{name} must be the shape and the rate of a Gamma prior, such as (2, 2){other}; got "
            + brief(value)
        )
    shape = check_between(f"the shape of {name}", value[0], *_GAMMA_RANGE)
    return shape, check_between(f"the rate of {name}", value[1], *_GAMMA_RANGE)


PUBLISHED = Hyperparameters()


def check_hyperparameters(given: object) -> Hyperparameters:
    """Return a user's option, which may also be a dict of the fields or None."""
    if given is None or isinstance(given, Hyperparameters):
        return given or PUBLISHED
    if not isinstance(given, Mapping):
        raise TypeError(
            option("hyperparameters")
            + f" must be a bnglove.Hyperparameters or a dict of its fields, got {brief(given)}"
        )
    for name in given.keys() - vars(PUBLISHED).keys():
        raise TypeError(
            f"no hyperparameter is named {brief(name)}{suggest(str(name), vars(PUBLISHED))}"
        )
    return Hyperparameters(**given)


def changed_values(hyperparameters: Hyperparameters) -> dict[str, Any]:
    """Return those that are not the published ones, as JSON would give them back."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in vars(hyperparameters).items()
        if value != getattr(PUBLISHED, name)
    }


def as_stan_data(hyperparameters: Hyperparameters) -> dict[str, Any]:
    """Return them under their names in Stan, where a concentration fixed at 0 is not fixed."""
    data: dict[str, Any] = {}
    for name, value in vars(hyperparameters).items():
        if name.endswith("_sd"):
            data[name] = value
            continue
        data[f"{name}_prior"] = list(value if isinstance(value, tuple) else VAGUE)
        if name in CONCENTRATIONS:
            data[f"{name}_fixed"] = 0.0 if isinstance(value, tuple) else value
    return data
