"""Word vectors that choose their own dimensions and clusters, with error bars."""

from pkgutil import extend_path

# A source folder that shadows an installed copy borrows that copy's compiled extension.
__path__ = extend_path(__path__, __name__)

from bnglove import methods, report
from bnglove._utils.checks import DivergenceError
from bnglove.analysis import (
    Answer,
    Associations,
    Differences,
    Explanation,
    InContext,
    Keyness,
    SenseExplanation,
    SenseInventory,
    Senses,
    Trends,
    TurningPoint,
    associations,
    differences,
    keyness,
    senses,
    trends,
)
from bnglove.corpus import Corpus, Passage, Passages, Phrases, Tokenizer, read_corpus, read_texts
from bnglove.counting import Counts, count, find_phrases
from bnglove.embedding import EdgeScore, Embedding, Score, TopicEmbedding
from bnglove.fitting import FitInterrupted, fit
from bnglove.graphs import read_edges, split_edges, transitive_closure
from bnglove.loading import load
from bnglove.model import Hyperparameters, Model, Simulation, StanModel, simulate
from bnglove.posterior import (
    Association,
    Axis,
    Estimate,
    Fit,
    GroupScores,
    InferredVectors,
    Neighbour,
    Scores,
    ScoreTable,
)
from bnglove.vi.monitor import FitWarning, Round

__version__ = "0.3.0"

__all__ = [
    "Answer",
    "Association",
    "Associations",
    "Axis",
    "Corpus",
    "Counts",
    "Differences",
    "DivergenceError",
    "EdgeScore",
    "Embedding",
    "Estimate",
    "Explanation",
    "Fit",
    "FitInterrupted",
    "FitWarning",
    "GroupScores",
    "Hyperparameters",
    "InContext",
    "InferredVectors",
    "Keyness",
    "Model",
    "Neighbour",
    "Passage",
    "Passages",
    "Phrases",
    "Round",
    "Score",
    "ScoreTable",
    "Scores",
    "SenseExplanation",
    "SenseInventory",
    "Senses",
    "Simulation",
    "StanModel",
    "Tokenizer",
    "TopicEmbedding",
    "Trends",
    "TurningPoint",
    "associations",
    "count",
    "differences",
    "find_phrases",
    "fit",
    "keyness",
    "load",
    "methods",
    "read_corpus",
    "read_edges",
    "read_texts",
    "report",
    "senses",
    "simulate",
    "split_edges",
    "transitive_closure",
    "trends",
]
