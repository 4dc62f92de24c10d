"""Word vectors: queries, file formats and evaluation. This package knows no model."""

from bnglove.embedding.evaluation import EdgeScore, Score
from bnglove.embedding.in_context import TopicEmbedding
from bnglove.embedding.vectors import Embedding

__all__ = ["EdgeScore", "Embedding", "Score", "TopicEmbedding"]
