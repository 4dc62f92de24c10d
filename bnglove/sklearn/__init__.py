"""A scikit-learn transformer from documents to vectors. It needs the ``sklearn`` extra."""

from typing import TYPE_CHECKING

from bnglove._utils.extras import require

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from bnglove.sklearn.vectorizer import DocumentVectorizer

__all__ = ["DocumentVectorizer"]
