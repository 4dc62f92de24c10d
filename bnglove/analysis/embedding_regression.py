"""A corpus prepared for one question, and the pass over its words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import TypeVar

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove.analysis.cells import Cells
from bnglove.analysis.comparisons import Comparison, Rows
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.analysis.design import Design
from bnglove.analysis.inference import Evidence, Tests, tests_of, weakest
from bnglove.corpus.metadata import Metadata
from bnglove.corpus.originals import Originals, Quoter

Result = TypeVar("Result")

COMMON_USES = 20  # a word with this many may serve as a reference, or as a neighbour
FEWEST_COMMON_WORDS = 10
MOST_USES = 20_000  # of a word are read, evenly spaced; more would find only trifling differences
# A source that is split among units leaves its habits in the commonest words. Between random groups
# of the Bundestag's speakers, 10% of the p-values of words with over 1,000 uses were under 0.05,
# and some were discoveries. With only this many uses for each group, 6.6% were, and none was.
_MOST_USES_OF_SPLIT_SOURCES = 500
_UNEQUAL_FILL = 0.05  # of the window; on 20 Newsgroups, false discoveries began at about 0.25
_MOST_REFERENCES = 1000
_WORDS_A_TASK = 32  # so that their Gram matrices stay in the cache
_USES_A_TASK = 2**14  # so that the frequent words are shared among the threads


@dataclass(frozen=True)
class Study:
    """The text, the design, and the table that turns neighbouring words into a context."""

    text: Concordance
    design: Design
    table: Floats
    metadata: Metadata  # of the whole corpus
    prob: float
    threads: int
    papers: tuple[str, ...] = ()  # behind the vectors that the user gave
    quoter: Quoter = field(default_factory=lambda: Quoter(Originals(), holds_all=False))
    vectors: Floats | None = None  # of the words, from which the table was made

    @cached_property
    def are_lengths_unequal(self) -> bool:
        """Whether the documents' edges cut many more windows short in one group than in another.

        Each document is then read as a ring, so that all windows are full, and a context that is
        merely fainter does not count as different.
        """
        from bnglove.analysis.context_kernels import WINDOW

        lengths, groups = self.text.lengths, Cells.of_table(self.design).numbers
        reach = np.minimum(lengths, WINDOW)
        n_pairs = reach * (2 * lengths - reach - 1)
        sizes = np.bincount(groups, lengths)
        fills = np.bincount(groups, n_pairs)[sizes > 0] / sizes[sizes > 0] / (2 * WINDOW)
        return bool(np.ptp(fills) > _UNEQUAL_FILL)

    @cached_property
    def rings(self) -> Ints:
        """Each document's length if it is read as a ring, and otherwise 0."""
        return self.text.lengths * self.are_lengths_unequal

    @cached_property
    def most_tested_uses(self) -> int:
        """How many of a word's uses the test reads."""
        if any(each.may_split_sources for each in self.design.units.partitions):
            return min(MOST_USES, _MOST_USES_OF_SPLIT_SOURCES * len(self.design.group_labels))
        return MOST_USES

    @cached_property
    def references(self) -> list[Uses]:
        """Words evenly spaced in rank. They do not depend on which words are asked about."""
        n_common = self.text.n_words_with(COMMON_USES)
        n_taken = min(n_common, _MOST_REFERENCES)
        ranks = (2 * np.arange(n_taken) + 1) * n_common // (2 * n_taken)
        return list(map(self.text.uses, ranks.tolist()))

    @cached_property
    def comparison(self) -> Comparison:
        """The design, with the shift that the references share. One with n uses weighs √n."""
        unshifted = Comparison.of(self.design)

        def sums(run: Sequence[Uses]) -> tuple[Floats, Floats]:
            return unshifted.pooled_sums((self.rows(each), len(each.places) ** 0.5) for each in run)

        parts = self.map(sums, self.references)
        scores, information = (each.astype(float) for each in next(parts))
        for more_scores, more_information in parts:
            scores, information = scores + more_scores, information + more_information
        return unshifted.with_shift(scores, information)

    @cached_property
    def _shares(self) -> Floats:
        """The share of the tokens that each word of the table has."""
        return self.text.frequencies[: len(self.table) - 1] / self.text.frequencies.sum()

    def document_means(self, uses: Uses) -> tuple[Ints, Floats, Floats]:
        """Return the documents that use a word, their weights, and their mean contexts."""
        documents, weights, views = self.rows(uses, only_means=True)
        return documents, weights, views[:, 0]

    def rows(self, uses: Uses, only_means: bool = False) -> Rows:
        """Return the documents that use a word, with the views that are tested."""
        from bnglove.analysis import context_kernels as kernels  # it loads numba

        design, unknown = self.design, len(self.table) - 1
        uses = uses.at_most(MOST_USES if only_means else self.most_tested_uses)
        of_uses = self.text.documents_of(uses.places)
        windows = kernels.read_windows(self.text.ids, *uses[1:], self.rings[of_uses], unknown)
        documents, weights, rows, parts = kernels.weigh_uses(
            windows, unknown, of_uses, design.sources, design.worths
        )
        n_views = 1 if only_means else kernels.N_VIEWS
        views = np.zeros((len(documents), n_views, kernels.DIMS), np.float32)
        kernels.add_uses(
            contexts := kernels.contexts_in(windows, self.table), rows, parts, 0, views
        )
        if not only_means:
            kernels.add_second_sense(contexts, weights, rows, parts, 1, views)
            sources = design.sources[documents]
            collocates = kernels.collocates(windows, weights, rows, parts, sources, self._shares)
            kernels.add_collocates(windows, unknown, *collocates, rows, parts, 2, views)
            if self.are_lengths_unequal:
                kernels.remove_rescaling(weights, views)
        return Rows(documents, weights, views)

    def tests(
        self, words: Sequence[Uses], advance: Callable[[int], object] = int, are_named: bool = False
    ) -> Tests:
        """Test each word. `advance` is told how many more are done."""
        found = self.tests_under([self.comparison], words, advance, are_named)
        return Tests(*(each[0] for each in found))

    def tests_under(
        self,
        comparisons: Sequence[Comparison],
        words: Sequence[Uses],
        advance: Callable[[int], object] = int,
        are_named: bool = False,
    ) -> Tests:
        """Test each word under each comparison. The results have shape (comparisons, words)."""
        blockings = self.design.all_blockings
        has_strays = [each.has_strays for each in blockings]

        def test(run: Sequence[Uses]) -> Floats:
            most_used = max(len(uses.places) for uses in run)
            sizes = [min(each.n_blocks, most_used + 1) for each in blockings]
            cases, found = product(comparisons, list(map(self.rows, run))), [np.empty((4, 0))]
            while batch := list(islice(cases, _WORDS_A_TASK)):
                evidence = [Evidence.blank(len(batch), size) for size in sizes]
                for place, (comparison, rows) in enumerate(batch):
                    comparison.write_evidence(rows, place, evidence)
                tests = [tests_of(each, self.prob) for each in evidence]
                found.append(np.array(weakest(tests, has_strays, are_named)))
            return np.hstack(found).reshape(4, len(comparisons), len(run))

        parts: list[Floats] = [np.empty((4, len(comparisons), 0))]
        for part in self.map(test, words):
            parts.append(part)
            advance(part.shape[2])
        return Tests(*np.concatenate(parts, axis=2))

    def usual_distances(self, words: Sequence[Uses], distances: Floats) -> tuple[Floats, Ints]:
        """Return the references' distances and numbers of uses, given those of some words."""
        known = {uses.word: distance for uses, distance in zip(words, distances, strict=True)}
        others = [uses for uses in self.references if uses.word not in known]
        known.update(zip((uses.word for uses in others), self.tests(others).distance, strict=True))
        n_uses = np.array([len(uses.places) for uses in self.references])
        return np.array([known[uses.word] for uses in self.references]), n_uses

    def map(
        self, work: Callable[[Sequence[Uses]], Result], words: Sequence[Uses]
    ) -> Iterator[Result]:
        """Run `work` on runs of the words. The runs do not depend on the number of threads."""
        n_uses = np.minimum([len(uses.places) for uses in words], MOST_USES)
        costs = np.maximum(n_uses / _USES_A_TASK, 1 / _WORDS_A_TASK)
        starts = np.unique(np.cumsum([0, *costs])[:-1].astype(int), return_index=True)[1]
        runs = map(slice, starts, [*starts[1:], len(words)])
        return ordered_map(lambda run: work(words[run]), runs, self.threads)
