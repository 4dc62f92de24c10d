"""Whether the documents that share a value resemble each other, by their rarest words."""

from typing import NamedTuple

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.corpus.units.tokens import Tokens

_MOST_USES = 10  # of a word whose uses pair their documents
_MOST_PAIRS = 100_000
_DEVIATIONS = 2


class Resemblance(NamedTuple):
    """How often the documents of a pair share a value."""

    share: float
    by_chance: float
    n_pairs: int

    @property
    def excess(self) -> float:
        """The share beyond chance."""
        return self.share - self.by_chance

    def odds_ratios(self) -> tuple[float, float]:
        """Return an interval for how many times the odds of sharing exceed those of chance."""
        if not self.n_pairs or not 0 < self.by_chance < 1:
            return 0, np.inf
        shared, apart = self.n_pairs * np.array([self.share, 1 - self.share]) + 0.5
        ratio = shared / apart * (1 - self.by_chance) / self.by_chance
        factor = np.exp(_DEVIATIONS * np.sqrt(1 / shared + 1 / apart))
        return ratio / factor, ratio * factor


class RarePairs(NamedTuple):
    """Pairs of documents that use the same rare word, numbered among the chosen documents."""

    first: Ints
    second: Ints
    lengths: Ints
    classes: Ints  # a pair lies within one

    @classmethod
    def of(cls, tokens: Tokens, documents: Ints, classes: Ints) -> "RarePairs":
        """Pair the documents of each rare word, in their given order."""
        frequencies, lengths = tokens.frequencies, tokens.fingerprints.lengths
        is_rare = (frequencies > 1) & (frequencies <= _MOST_USES)
        is_rare &= tokens.word_hashes % (1 + int(frequencies[is_rare].sum()) // _MOST_PAIRS) == 0
        is_rare = np.r_[is_rare, False]  # for the end of a document
        numbers = np.full(len(lengths), -1)
        numbers[documents] = np.arange(len(documents))

        words, holders = [], []
        for first, ids in tokens.pieces():
            places = np.flatnonzero(is_rare[ids])
            words.append(ids[places])
            ends = np.flatnonzero(ids == END_OF_DOCUMENT)
            holders.append(numbers[first + np.searchsorted(ends, places)])
        word, holder = np.concatenate(words), np.concatenate(holders)
        word, holder = word[holder >= 0], holder[holder >= 0]

        order = np.lexsort((holder, classes[holder], word))
        word, holder = word[order], holder[order]
        is_pair = (np.diff(word) == 0) & (np.diff(classes[holder]) == 0) & (np.diff(holder) > 0)
        return cls(holder[:-1][is_pair], holder[1:][is_pair], lengths[documents], classes)

    def resemblance(self, values: Ints) -> Resemblance:
        """Compare the pairs with random ones of the same class. `values` are numbered from 0."""
        lengths, n_classes = self.lengths.astype(float), self.classes.max() + 1
        cells = np.unique(values * n_classes + self.classes, return_inverse=True)[1]
        alike = np.bincount(cells, lengths)[cells] - lengths
        chances = alike / np.maximum(np.bincount(self.classes, lengths)[self.classes] - lengths, 1)
        if not len(self.first):
            return Resemblance(0, float(chances.mean()), 0)
        share = np.mean(values[self.first] == values[self.second])
        return Resemblance(float(share), float(chances[self.first].mean()), len(self.first))
