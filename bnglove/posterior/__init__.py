"""`Fit`: the fitted posterior, with its summaries, draws, intervals and saved form."""

from bnglove.posterior.fit import Fit
from bnglove.posterior.inferred import InferredVectors
from bnglove.posterior.results import Estimate, Scores
from bnglove.posterior.statistics.axes import Axis
from bnglove.posterior.statistics.weat import Association
from bnglove.posterior.uncertainty import Neighbour

__all__ = ["Association", "Axis", "Estimate", "Fit", "InferredVectors", "Neighbour", "Scores"]
