"""`Fit`: the fitted posterior, with its summaries, draws, intervals and saved form."""

from bnglove.posterior.axes import Axis
from bnglove.posterior.contrasts import GroupScores, ScoreTable
from bnglove.posterior.fit import Fit
from bnglove.posterior.inferred import InferredVectors
from bnglove.uncertainty.results import Association, Estimate, Neighbour, Scores

__all__ = [
    "Association",
    "Axis",
    "Estimate",
    "Fit",
    "GroupScores",
    "InferredVectors",
    "Neighbour",
    "ScoreTable",
    "Scores",
]
