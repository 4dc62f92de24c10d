"""What `count` was asked, and what follows from it once the words are tallied."""

from dataclasses import dataclass

import numpy as np

from bnglove.counting.contrast import sample_words
from bnglove.counting.counts import Contrast, Counts
from bnglove.counting.matrices import Csr
from bnglove.counting.occurrences import Sieve
from bnglove.counting.vocabulary import Census, choose_words, keep_probabilities
from bnglove.support.arrays import Floats, Ints, Numbers
from bnglove.support.words import WordIndex

# A chunk takes 16 bytes a token, so half of the budget. The cells in memory take 40%.
_BUDGET_A_TOKEN = 32
_BUDGET_A_CELL = 30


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

    @property
    def tallies_documents(self) -> bool:
        """Whether the choice of words needs their numbers of documents."""
        return self.index is None and self.min_docfreq > 1

    @property
    def needs_whole_documents(self) -> bool:
        """Whether a pair's count can depend on tokens at any distance."""
        return self.weights is None or self.binary

    @property
    def halves_diagonal(self) -> bool:
        """Whether a pair of a word with itself is seen from both ends."""
        return not self.ordered and not self.binary

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """Of the counts."""
        return np.dtype(np.int64) if self.weights is None else self.weights.dtype


@dataclass(frozen=True)
class Plan:
    """All that counting any part of the corpus needs."""

    options: Options
    index: WordIndex
    frequencies: Ints
    keep_probabilities: Floats | None
    contrast_words: Ints  # empty unless the Poisson model could use them

    @classmethod
    def of(cls, options: Options, census: Census) -> tuple["Plan", Ints]:
        """Choose the words. Also return the place among them of each word of the census, or -1."""
        if (index := options.index) is None:
            chosen = choose_words(census, options.min_count, options.min_docfreq, options.max_words)
            index = WordIndex([census.words[word] for word in chosen.tolist()])
            places = np.full(len(census.words), -1)
            places[chosen] = np.arange(len(chosen))
        else:
            places = index.places_of(census.words)

        frequencies = np.zeros(len(index.words), np.int64)
        frequencies[places[places >= 0]] = census.frequencies[places >= 0]
        is_plain = options.halves_diagonal and not options.needs_whole_documents
        sampled = sample_words(frequencies * (is_plain and options.dtype.kind == "i"))
        kept = keep_probabilities(frequencies, options.subsample)
        return cls(options, index, frequencies, kept, sampled), places

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.frequencies)

    @property
    def n_tokens(self) -> int:
        """About how many tokens are counted."""
        shares = 1 if self.keep_probabilities is None else np.minimum(self.keep_probabilities, 1)
        return int((self.frequencies * shares).sum())

    def sieve(self, places: Ints) -> Sieve:
        """Return the sieve of a stream whose words have these places."""
        options = self.options
        return Sieve(places, self.n_words, self.keep_probabilities, options.keep_gaps, options.seed)

    def completed(self, counts: Counts, contrast: "Csr | None") -> Counts:
        """Give the counts what they remember of the text."""
        counts._frequencies = self.frequencies
        counts._contrast = None if contrast is None else Contrast(self.contrast_words, contrast)
        return counts
