"""x."""

from bnglove.posterior.uncertainty import FitUncertainty


class FitNewWords(FitUncertainty):
    """A part of `Fit`."""
