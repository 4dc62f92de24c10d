"""Whether groups use a word differently, and whether its use has moved.

Each question is a module. `Question` gives it the labels, the units and each word's uses, and its
result is an `Answer`.
"""

from bnglove.analysis.answer import Answer
from bnglove.analysis.associations import Associations, associations
from bnglove.analysis.differences import Differences, Trends, differences, trends
from bnglove.analysis.explanation import Explanation
from bnglove.analysis.keyness import Keyness, keyness
from bnglove.analysis.senses import Senses, senses
from bnglove.analysis.turning import TurningPoint
from bnglove.analysis.word_senses.explanation import SenseExplanation
from bnglove.analysis.word_senses.inventory import InContext, SenseInventory

__all__ = [
    "Answer",
    "Associations",
    "Differences",
    "Explanation",
    "InContext",
    "Keyness",
    "SenseExplanation",
    "SenseInventory",
    "Senses",
    "Trends",
    "TurningPoint",
    "associations",
    "differences",
    "keyness",
    "senses",
    "trends",
]
