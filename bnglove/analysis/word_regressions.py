"""A corpus prepared for one question, and the pass over its words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.analysis.design import Design
from bnglove.analysis.inference import Regressions, Shift, Tests, roots_of, tests_of, weakest
from bnglove.corpus.metadata import Metadata
from bnglove.corpus.originals import Originals, Quoter
from bnglove.embedding.geometry import unit_vectors

Result = TypeVar("Result")

COMMON_USES = 20  # a word with this many may serve as a reference, or as a neighbour
FEWEST_COMMON_WORDS = 10
MOST_USES = 20_000  # of a word are read, evenly spaced; more would find only trifling differences
_UNEQUAL_FILL = 0.05  # of the window; on 20 Newsgroups, false discoveries began at about 0.25
_MOST_REFERENCES = 1000
_LIKE_FREQUENCY = 100  # a word is compared with this many references
_MOST_NEIGHBOURS, _USES_A_DIRECTION = 20_000, 200
_MANY_CONTRASTS = 12  # from which the blocks' information is quicker to use as its roots
_SCORES_A_TASK = 2**19  # 2 MB of them, so that the products stay in the cache
_USES_A_TASK = 2**16  # so that the frequent words are shared among the threads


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

    @property
    def dims(self) -> int:
        """The number of a context's coordinates."""
        from bnglove.analysis.context_kernels import DIMS  # it loads numba

        return DIMS

    @cached_property
    def are_lengths_unequal(self) -> bool:
        """Whether the documents' edges cut many more windows short in one group than in another.

        Each document is then read as a ring, so that all windows are full, and a context that is
        merely fainter does not count as different.
        """
        from bnglove.analysis.context_kernels import WINDOW

        lengths, groups = self.text.lengths, self.design.coarse_groups()[1][self.design.levels]
        reach = np.minimum(lengths, WINDOW)
        n_pairs = reach * (2 * lengths - reach - 1)
        fills = np.bincount(groups, n_pairs) / np.bincount(groups, lengths) / (2 * WINDOW)
        return bool(np.ptp(fills) > _UNEQUAL_FILL)

    @cached_property
    def rings(self) -> Ints:
        """Each document's length if it is read as a ring, and otherwise 0."""
        return self.text.lengths * self.are_lengths_unequal

    @cached_property
    def references(self) -> list[Uses]:
        """Words evenly spaced in rank. They do not depend on which words are asked about."""
        n_common = self.text.n_words_with(COMMON_USES)
        n_taken = min(n_common, _MOST_REFERENCES)
        ranks = (2 * np.arange(n_taken) + 1) * n_common // (2 * n_taken)
        return list(map(self.text.uses, ranks.tolist()))

    @cached_property
    def shifts(self) -> list[Shift]:
        """The difference that the references share, by blocking. A word with n uses weighs √n."""

        def sums(run: Sequence[Uses]) -> list[Floats]:
            weights = np.sqrt([len(uses.places) for uses in run], dtype=np.float32)
            found = self.regressions(run, as_roots=False)
            return [np.einsum("w,w...->...", weights, terms) for r in found for terms in r[:2]]

        parts = self.map(sums, self.references)
        totals = [each.astype(np.float64) for each in next(parts)]
        for part in parts:
            for total, terms in zip(totals, part, strict=True):
                total += terms
        return list(map(Shift.pooled, totals[::2], totals[1::2]))

    @cached_property
    def directions(self) -> Floats:
        """The mean context of each frequent word, of unit length, with a row for each id."""
        n_words = min(self.text.n_words_with(COMMON_USES), _MOST_NEIGHBOURS)
        words = [self.text.uses(word).at_most(_USES_A_DIRECTION) for word in range(n_words)]

        def means(run: Sequence[Uses]) -> list[Floats]:
            return [np.dot(*self.document_means(uses)[1:]) for uses in run]

        return unit_vectors(np.concatenate(list(self.map(means, words))))

    @cached_property
    def pooled_means(self) -> dict[tuple[int, int], tuple[Floats, Floats]]:
        """What explanations have worked out about their neighbours, by word and blocking."""
        return {}

    def document_means(self, uses: Uses) -> tuple[Ints, Floats, Floats]:
        """Return the documents that use a word, their weights, and their mean contexts."""
        from bnglove.analysis import context_kernels as kernels  # it loads numba

        uses = uses.at_most(MOST_USES)
        documents, design = self.text.documents_of(uses.places), self.design
        return kernels.document_means(
            self.text.ids,
            documents,
            design.sources,
            design.worths,
            self.rings,
            *uses[1:],
            self.table,
        )

    def regressions(self, words: Sequence[Uses], as_roots: bool = True) -> list[Regressions]:
        """Regress each word's contexts on the design, under each blocking."""
        from bnglove.analysis import regression_kernels as kernels
        from bnglove.analysis.context_kernels import remove_rescaling

        design, n_words, n_contrasts = self.design, len(words), self.design.coding.shape[1]
        as_roots &= n_contrasts >= _MANY_CONTRASTS and not design.is_trend
        found = [
            Regressions.zeros(n_words, b.n_blocks, n_contrasts, self.dims, not as_roots)
            for b in design.all_blockings
        ]
        arrays = list(map(design.for_kernel, design.all_blockings))
        roots: list[list[tuple[Ints, Floats]]] = [[] for _ in found]
        for word, uses in enumerate(words):
            rows = self.document_means(uses)
            if self.are_lengths_unequal:
                remove_rescaling(*rows[1:])
            for blocking, given, out, own in zip(
                design.all_blockings, arrays, found, roots, strict=True
            ):
                ordered = rows  # which the kernel overwrites
                if len(found) > 1 or not blocking.is_in_order:
                    order = np.argsort(blocking.units[rows[0]], kind="stable")
                    ordered = rows[0][order], rows[1][order], rows[2].take(order, axis=0)
                midpoint, contrasts, scales = kernels.score_word(
                    *ordered, given, out.scores[word], out.information[word], out.noise[word]
                )
                out.square_norms[word], out.norm_errors[word], out.spreads[word] = midpoint
                if as_roots:
                    contrasts *= np.sqrt(ordered[1], dtype=np.float32)[:, None]
                    out.information[word, 0, :, :-1] = contrasts.T @ contrasts
                    contrasts *= np.sqrt(scales, dtype=np.float32)[:, None]
                    own.append((blocking.blocks[ordered[0]], contrasts))
        return [
            out._replace(roots=roots_of(own, out.noise.shape[1])) if own else out
            for out, own in zip(found, roots, strict=True)
        ]

    def tests(
        self, words: Sequence[Uses], advance: Callable[[int], object] = int, are_named: bool = False
    ) -> Tests:
        """Test each word. `advance` is told how many more are done."""
        shifts, parts = self.shifts, [np.empty((len(Tests._fields), 0))]

        def test(run: Sequence[Uses]) -> Tests:
            pairs = zip(self.regressions(run), shifts, strict=True)
            found = [tests_of(*each, self.design.is_trend, self.prob) for each in pairs]
            return weakest(found, [b.has_strays for b in self.design.all_blockings], are_named)

        for part in self.map(test, words):
            parts.append(np.array(part))
            advance(len(part.p_value))
        return Tests(*np.hstack(parts))

    def unusualness(self, words: Sequence[Uses], distances: Floats) -> Floats:
        """Return the z-score of each word's distance among the references of like frequency."""
        known = {uses.word: distance for uses, distance in zip(words, distances, strict=True)}
        others = [uses for uses in self.references if uses.word not in known]
        known.update(zip((uses.word for uses in others), self.tests(others).distance, strict=True))
        usual = np.array([known[uses.word] for uses in self.references])
        n_uses = np.array([len(uses.places) for uses in words], np.int64)
        counts = np.array([len(uses.places) for uses in self.references])[np.isfinite(usual)]
        usual = usual[np.isfinite(usual)]
        if len(usual) < 2:
            return np.full(len(distances), np.nan)

        width = min(_LIKE_FREQUENCY, len(usual))
        windows = np.lib.stride_tricks.sliding_window_view(usual, width)
        middles = (
            np.searchsorted(-counts, -n_uses) + np.searchsorted(-counts, -n_uses, "right")
        ) // 2
        starts = np.clip(middles - width // 2, 0, len(windows) - 1)
        with np.errstate(all="ignore"):  # in a corpus of repeated sentences, all distances are 0
            return (distances - windows.mean(axis=1)[starts]) / windows.std(axis=1, ddof=1)[starts]

    def rates(self, words: Sequence[Uses], groups: Ints) -> Floats:
        """Return uses per million tokens, with shape (words, groups). Each level has a group."""
        text, of_documents = self.text, groups[self.design.levels]
        sizes = np.bincount(of_documents, text.lengths)
        counts = [
            np.bincount(of_documents[text.documents_of(uses.places)], minlength=len(sizes))
            for uses in words
        ]
        return 1e6 * np.reshape(counts, (len(words), len(sizes))) / sizes

    def map(
        self, work: Callable[[Sequence[Uses]], Result], words: Sequence[Uses]
    ) -> Iterator[Result]:
        """Run `work` on runs of the words. The runs do not depend on the number of threads."""
        n_blocks = max(each.n_blocks for each in self.design.all_blockings)
        n_scores = n_blocks * self.design.coding.shape[1] * self.dims
        n_uses = np.minimum([len(uses.places) for uses in words], MOST_USES)
        costs = np.maximum(n_uses / _USES_A_TASK, n_scores / _SCORES_A_TASK)
        starts = np.unique(np.cumsum([0, *costs])[:-1].astype(int), return_index=True)[1]
        runs = map(slice, starts, [*starts[1:], len(words)])
        return ordered_map(lambda run: work(words[run]), runs, self.threads)
