"""Optimisers, and their result."""

from bnglove.inference.fitting import FitInterrupted, fit
from bnglove.inference.intervals import Neighbour
from bnglove.inference.monitor import DivergenceError, FitWarning, Round
from bnglove.inference.result import Fit

__all__ = ["DivergenceError", "Fit", "FitInterrupted", "FitWarning", "Neighbour", "Round", "fit"]
