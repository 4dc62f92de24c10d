"""`Finder`: a text prepared for finding its words' senses. No label has a part in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove.analysis.cells import Cells
from bnglove.analysis.concordance import Uses
from bnglove.analysis.contexts import adjacent_parts, side_vectors
from bnglove.analysis.function_words import function_words
from bnglove.analysis.question import Question
from bnglove.analysis.word_senses.mixture import MOST_SENSES, Mixture, mixture_of
from bnglove.analysis.word_senses.space import REACH, Space
from bnglove.corpus.token_ids import END_OF_DOCUMENT
from bnglove.corpus.units.partitions import Units
from bnglove.corpus.units.search import units_of_a_text
from bnglove.corpus.units.tokens import Tokens

# A fixed sample keeps the time down, and gives a word the same senses at any number of uses. With
# all of them, ever finer topics would pass for senses.
SAMPLE_SIZE = 256
_PLACES_FOR_TOPICS, _PLACES_FOR_GRAMMAR = 8000, 2**20  # anywhere, to learn what is usual
_USES_AT_A_TIME = 2**14


@dataclass(frozen=True)
class Finder:
    """The question's own units and its order of documents depend on its labels, so it has others.

    `shifts` move each document's places to where they would be in an order that goes by its unit
    and its content alone.
    """

    question: Question
    units: Units
    shifts: Ints
    space: Space
    centre: Floats  # the mean plain context of places anywhere

    @classmethod
    def of(cls, question: Question, vectors: Floats) -> "Finder":
        """Prepare a text, whose first words have these vectors."""
        text, design, tokens = question.text, question.design, Tokens.of(question.stream)
        units = design.units
        if question.compares:
            units = units_of_a_text(tokens, question.columns, question.threads)
            units = units.of(design.documents)
        order = np.lexsort((tokens.fingerprints.hashes[design.documents], units.sources))
        ends = np.cumsum(text.lengths[order] + 1)
        shifts = ends[np.argsort(order)] - text.ends

        def evenly_spaced(n_places: int) -> Ints:
            spread = np.linspace(1, ends[-1], min(n_places, ends[-1])).round().astype(np.int64)
            places = spread - shifts[order[np.searchsorted(ends, spread)]]
            return places[text.ids[places] != END_OF_DOCUMENT].astype(text.places.dtype)

        words = text.ids[places := evenly_spaced(_PLACES_FOR_GRAMMAR)]
        by_word = places[np.argsort(words, kind="stable")], np.bincount(words)
        sides = side_vectors(text, question.settings["seed"], question.threads)
        sides = adjacent_parts(text.ids, *by_word, sides).reshape(sides.shape[1], 2, -1)

        anywhere = Uses("", places := evenly_spaced(_PLACES_FOR_TOPICS), places, text.find("").own)
        shares = text.frequencies[: len(vectors)] / text.frequencies.sum()
        space = Space.of(vectors, shares, sides, text.ids, anywhere)
        plain = space.contexts(text.ids, anywhere, space.directions[0] * 0)[0]
        return cls(question, units, shifts, space, plain.mean(axis=0))

    @cached_property
    def numbers(self) -> Ints:
        """Each document's unit, with a row for each partition."""
        return np.array([each.numbers for each in self.units.partitions])

    @cached_property
    def even_reaches(self) -> Ints:
        """The window in each document that gives every group's uses as many neighbours.

        Short contexts get the wrong sense more often, which would pass for a difference in shares.
        It serves only the shares.
        """
        cells, lengths = Cells.of_periods(self.question.design).numbers, self.question.text.lengths
        pairs = [np.bincount(cells, np.maximum(lengths - far, 0)) for far in range(1, REACH + 1)]
        sizes = np.bincount(cells, lengths)
        neighbours = np.cumsum(pairs, axis=0) / np.maximum(sizes, 1)
        return 1 + np.abs(neighbours - neighbours[-1, sizes > 0].min()).argmin(axis=0)[cells]

    @cached_property
    def _is_function(self) -> Numbers:
        return function_words(self.question.text)

    @cached_property
    def _spots(self) -> Floats:
        return np.random.default_rng(self.question.settings["seed"]).random(MOST_SENSES)

    def mixture(self, uses: Uses) -> Mixture:
        """Find a word's senses, in evenly spaced uses."""
        text = self.question.text
        documents = text.documents_of(uses.places)
        order = np.argsort(uses.places + self.shifts[documents])
        if len(order) > SAMPLE_SIZE:
            order = order[np.arange(SAMPLE_SIZE) * len(order) // SAMPLE_SIZE]
        sample, units = uses.chosen(order), self.numbers[:, documents[order]]
        direction, beside = self.space.direction_of(text.ids, sample), text.windows(sample, 1)
        contexts = self.space.contexts(text.ids, sample, direction)
        is_function = bool(self._is_function[text.ids[[sample.places, sample.lasts]]].all())
        return mixture_of(
            direction, is_function, *contexts, beside, units, self.centre, self._spots
        )

    def probabilities(
        self, uses: Uses, mixture: Mixture, reach: int = REACH
    ) -> tuple[Floats, Numbers]:
        """Return each use's probability of each sense, and whether a known word is near it."""
        found = np.empty((len(uses.places), len(mixture.shares)))
        has_words = np.empty(len(found), bool)
        for start in range(0, len(found), _USES_AT_A_TIME):
            rows = np.arange(start, min(start + _USES_AT_A_TIME, len(found)))
            ids, some = self.question.text.ids, uses.chosen(rows)
            contexts = self.space.contexts(ids, some, mixture.direction, reach)[1]
            found[rows], has_words[rows] = mixture.probabilities(contexts), contexts.any(axis=1)
        return found, has_words
