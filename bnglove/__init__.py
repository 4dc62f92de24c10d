"""Word vectors that choose their own dimensions and clusters, with error bars."""

from pkgutil import extend_path

# A source folder that shadows an installed copy borrows that copy's compiled extension.
__path__ = extend_path(__path__, __name__)

from bnglove import methods, report
from bnglove.corpus import Corpus, Tokenizer, read_corpus, read_texts
from bnglove.counting import Counts, count, read_edges, split_edges, transitive_closure
from bnglove.embedding import EdgeScore, Embedding, Score, TopicEmbedding
from bnglove.inference import (
    DivergenceError,
    Fit,
    FitInterrupted,
    FitWarning,
    Neighbour,
    Round,
    fit,
)
from bnglove.loading import load
from bnglove.model import Model, Simulation, StanModel, simulate

__version__ = "0.1.0"

__all__ = [
    "Corpus",
    "Counts",
    "DivergenceError",
    "EdgeScore",
    "Embedding",
    "Fit",
    "FitInterrupted",
    "FitWarning",
    "Model",
    "Neighbour",
    "Round",
    "Score",
    "Simulation",
    "StanModel",
    "Tokenizer",
    "TopicEmbedding",
    "count",
    "fit",
    "load",
    "methods",
    "read_corpus",
    "read_edges",
    "read_texts",
    "report",
    "simulate",
    "split_edges",
    "transitive_closure",
]
