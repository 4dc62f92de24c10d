"""Whether groups use a word differently, and whether its use has moved."""

from bnglove.analysis.answer import Answer
from bnglove.analysis.associations import Associations, associations
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.keyness import Keyness, keyness
from bnglove.analysis.questions import differences, trends
from bnglove.analysis.results import Differences, Trends
from bnglove.analysis.turning import TurningPoint

__all__ = [
    "Answer",
    "Associations",
    "Differences",
    "Explanation",
    "Keyness",
    "Trends",
    "TurningPoint",
    "associations",
    "differences",
    "keyness",
    "trends",
]
