"""Optimisers, and their result."""

from bnglove.inference.fitting import FitInterrupted, fit
from bnglove.inference.intervals import Neighbour
from bnglove.inference.monitor import FitWarning, Round
from bnglove.inference.result import Fit
from bnglove.support.checks import DivergenceError

__all__ = ["DivergenceError", "Fit", "FitInterrupted", "FitWarning", "Neighbour", "Round", "fit"]
