"""The Bayesian nonparametric Poisson model, and its twin in Stan."""

from bnglove.model.density import Model
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.model.simulation import Simulation, simulate
from bnglove.model.stan import StanModel

__all__ = ["Hyperparameters", "Model", "Simulation", "StanModel", "simulate"]
