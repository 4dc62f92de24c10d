"""Which likelihood, step rule and precision suit some counts."""

import math
from typing import Any, Literal

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.messages import keyword
from bnglove.backends import Backend
from bnglove.counting import Counts
from bnglove.counting.access import sizes_of
from bnglove.model.hyperparameters import PUBLISHED, Hyperparameters
from bnglove.vi.lbfgs import LbfgsRule
from bnglove.vi.likelihood.exact import ExactLikelihood
from bnglove.vi.likelihood.sampled import SampledLikelihood
from bnglove.vi.rule import DEFAULT_TOL, StepRule
from bnglove.vi.stochastic.rule import StochasticRule

MOST_EXACT_WORDS = 2000  # from here on its steps take seconds, for a barely better optimum

# Where words have few partners, the sampled steps end far from the optimum. Such counts support few
# dimensions, so the exact steps are affordable for longer.
FEW_PARTNERS = 50
FEW_DIMS = 8
MOST_EXACT_SPARSE_WORDS = 30_000

_NEGLIGIBLE_PRIOR = 0.02  # the intercepts' prior precision, over the median word's margin
_ROUNDING_MARGIN = 16  # the tolerance must be this many times float32's typical rounding


def suited_likelihood(counts: Counts, known_dims: int = 1) -> Literal["exact", "sampled"]:
    """Return the one that "auto" stands for, given any dimensions that are already in use."""
    n_words = len(counts.words)
    if n_words <= MOST_EXACT_WORDS:
        return "exact"
    is_sparse = 2 * sizes_of(counts)[0] < FEW_PARTNERS * n_words
    is_affordable = n_words**2 * max(known_dims, FEW_DIMS) <= MOST_EXACT_SPARSE_WORDS**2 * FEW_DIMS
    return "exact" if is_sparse and is_affordable else "sampled"


def step_rule(
    backend: Backend,
    likelihood: str,
    dtype: str | None,
    rng: np.random.Generator,
    tol: float = DEFAULT_TOL,
    hyperparameters: Hyperparameters = PUBLISHED,
    sampled_rule: type[StepRule[Any]] | None = None,
) -> StepRule[Any]:
    """Return the rule of the "exact" or the "sampled" likelihood, by default in float32 if safe.

    `sampled_rule` takes the place of `StochasticRule`, for a device that takes the steps itself.
    """
    if likelihood == "sampled":
        _check_wide_enough(hyperparameters.intercept_sd, backend.kernel.margins)
        rule = sampled_rule or StochasticRule
        return rule(SampledLikelihood(backend, dtype or "float32"), tol, rng, hyperparameters)

    rounding = np.finfo(np.float32).eps * backend.rounding_scale()
    is_safe = _ROUNDING_MARGIN * rounding < tol * len(backend.kernel.totals)
    dtype = dtype or ("float32" if is_safe else "float64")
    return LbfgsRule(ExactLikelihood(backend, dtype), tol, rng, hyperparameters)


def least_sampled_intercept_sd(margins: Floats) -> float:
    """Return the narrowest prior of the intercepts that sampled steps may ignore."""
    typical = max(float(np.median(margins)), 1)
    return min(PUBLISHED.intercept_sd, (_NEGLIGIBLE_PRIOR * typical) ** -0.5)


def _check_wide_enough(intercept_sd: float, margins: Floats) -> None:
    least = least_sampled_intercept_sd(margins)
    if intercept_sd < least:
        raise ValueError(
            "the sampled steps set each intercept by its word's counts alone, so they cannot "
            f"follow an intercept_sd of {intercept_sd:g}; give at least "
            f"{math.ceil(100 * least) / 100}, or " + keyword("likelihood", "exact")
        )
