"""The Bayesian nonparametric Poisson model, and its twin in Stan."""

from bnglove.model.cmdstan import StanModel
from bnglove.model.density import Model

__all__ = ["Model", "StanModel"]
