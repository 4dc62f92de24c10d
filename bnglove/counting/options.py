"""What `count` was asked."""

from dataclasses import dataclass

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove._utils.words import WordIndex

# A chunk takes 16 bytes a token, so half of the budget. The cells in memory take 40%.
_BUDGET_A_TOKEN = 32
_BUDGET_A_CELL = 30

_CELLS_A_TASK = 2**16, 2**19  # the fewest and the most
_TASKS_A_THREAD = 8  # in memory at once, counting each one's copies


@dataclass(frozen=True, kw_only=True)
class Options:
    """The checked options of `count`."""

    index: WordIndex | None
    min_count: int
    min_docfreq: int
    max_words: int | None
    weights: Numbers | None  # by distance, or None for whole documents
    keep_gaps: bool
    ordered: bool
    binary: bool
    subsample: float | None
    seed: int
    memory: int

    @property
    def chunk_length(self) -> int:
        """How many ids are counted at a time."""
        return self.memory // _BUDGET_A_TOKEN

    @property
    def most_cells(self) -> int:
        """How many cells may stay in memory."""
        return self.memory // _BUDGET_A_CELL

    def cells_a_task(self, threads: int) -> int:
        """Return about how many cells one task of a thread may make."""
        fewest, most = _CELLS_A_TASK
        return min(max(self.most_cells // (_TASKS_A_THREAD * threads), fewest), most)

    @property
    def tallies_documents(self) -> bool:
        """Whether the choice of words needs their numbers of documents."""
        return self.index is None and self.min_docfreq > 1

    @property
    def needs_whole_documents(self) -> bool:
        """Whether a pair's count can depend on tokens at any distance."""
        return self.weights is None or self.binary

    @property
    def keeps_documents(self) -> bool:
        """Whether the counts are whole, so that the Poisson model could use their documents."""
        return self.dtype.kind == "i"

    @property
    def halves_diagonal(self) -> bool:
        """Whether a pair of a word with itself is seen from both ends."""
        return not self.ordered and not self.binary

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """Of the counts."""
        return np.dtype(np.int64) if self.weights is None else self.weights.dtype
