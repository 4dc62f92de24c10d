"""Optimisers, and their result."""

from bnglove.inference.fitting import fit
from bnglove.inference.intervals import Neighbour
from bnglove.inference.monitor import DivergenceError, FitWarning, Round
from bnglove.inference.result import Fit

__all__ = ["DivergenceError", "Fit", "FitWarning", "Neighbour", "Round", "fit"]
