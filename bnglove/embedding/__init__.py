"""Word vectors and queries on them. This package knows no model."""

from bnglove.embedding.vectors import Embedding

__all__ = ["Embedding"]
