"""The Bayesian nonparametric Poisson model, and its twin in Stan."""

from bnglove.model.cmdstan import StanModel
from bnglove.model.density import Model
from bnglove.model.simulation import Simulation, simulate

__all__ = ["Model", "Simulation", "StanModel", "simulate"]
