"""A scikit-learn transformer from documents to vectors. It needs the ``sklearn`` extra."""

from typing import TYPE_CHECKING

from bnglove._utils.extras import require

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from bnglove.migrations.old_names import answer_to_old_names
from bnglove.sklearn.vectorizer import DocumentVectorizer

answer_to_old_names()  # an old pickle imports this package before it names anything else of ours

__all__ = ["DocumentVectorizer"]
