"""`Question`: a corpus and its design, as every question first prepares them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.checks import check_positive, check_seed, suggest
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.threads import resolve_threads
from bnglove.analysis.concordance import Concordance, Uses
from bnglove.analysis.design import Design, design_of_a_text, make_design
from bnglove.analysis.names import MOST_TOKENS, Names
from bnglove.analysis.periods import checked_periods
from bnglove.corpus.documents import Corpus, named_metadata, quoter_of, token_stream, tokenizer_of
from bnglove.corpus.entries import Entries, as_listed, named_entries
from bnglove.corpus.metadata import Metadata
from bnglove.corpus.originals import Quoter
from bnglove.corpus.token_ids import TokenStream
from bnglove.corpus.units.columns import UnitColumns, name_of, several_columns
from bnglove.io.tables.rows import listed

Listed = dict[str, tuple[str, ...]]  # each entry's name, with its members


@dataclass(frozen=True)
class Question:
    """The documents that are compared, their tokens, and the words that were asked about."""

    stream: TokenStream  # of the whole corpus, as the metadata and the quoter are
    metadata: Metadata
    quoter: Quoter
    columns: UnitColumns
    design: Design
    text: Concordance
    entries: Listed | None
    settings: dict[str, Any]
    threads: int
    progress: bool | None

    @classmethod
    def of(
        cls,
        corpus: Iterable[Iterable[str]],
        *,
        by: Any = None,
        over: Any = None,
        periods: Any = None,
        independent: Any = None,
        adjust_for: Any = None,
        words: Entries | None = None,
        fdr: float = 0.05,
        prob: float = 0.9,
        seed: int = 0,
        threads: int | None = None,
        progress: bool | None = None,
        must_compare: bool = True,
    ) -> "Question":
        """Check the arguments that all questions share, read the corpus, and find its units."""
        compared = {name: each for name, each in (("by", by), ("over", over)) if each is not None}
        if not compared and (must_compare or adjust_for is not None):
            raise TypeError("say what to compare, with " + keyword("by") + " or " + keyword("over"))
        if periods is not None and over is None:
            raise ValueError(keyword("periods") + " divides the times, so set " + keyword("over"))
        adjust_for = several_columns(adjust_for, "adjust_for")
        entries = None if words is None else named_entries("words", words)
        if entries == {}:
            raise ValueError(keyword("words") + " is empty; leave it out to test every word")
        names = {argument: name_of(given) for argument, given in compared.items()}
        settings: dict[str, Any] = names | {
            "adjust_for": list(adjust_for),
            "words": None if entries is None else as_listed(entries),
            "fdr": check_positive("fdr", fdr, below=1),
            "prob": check_positive("prob", prob, below=1),
            "seed": check_seed(seed),
        }
        if (periods := checked_periods(periods)) is not None:
            settings["periods"] = periods
        n_threads = resolve_threads(threads)
        corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
        settings["corpus"] = dict(corpus.settings)

        stream = token_stream(corpus, threads, progress)
        columns = UnitColumns.of(corpus, independent, [*names.values(), *adjust_for])
        settings["independent"] = columns.setting
        if compared:
            design = make_design(corpus, stream, compared, periods, columns, adjust_for, n_threads)
        else:
            design = design_of_a_text(stream, columns, n_threads)
        text = Concordance.of(stream, design.documents, tokenizer_of(corpus))
        used = [*compared.values(), *adjust_for.values(), *list(columns.keys) * columns.are_named]
        sources = named_metadata(corpus, used), quoter_of(corpus), columns
        return cls(stream, *sources, design, text, entries, settings, n_threads, progress)

    @property
    def compares(self) -> bool:
        """Whether there are groups or times."""
        return "by" in self.settings or "over" in self.settings

    @cached_property
    def names(self) -> Names:
        """Which words are names, from evenly spaced documents as they were written."""
        step = -(-len(self.text.ids) // MOST_TOKENS)
        return Names.of(self.quoter.sample(set(np.sort(self.design.documents)[::step].tolist())))

    def chosen(self, min_count: int) -> tuple[list[Uses], list[str]]:
        """Return the words to test, and those that are too rare to try."""
        text = self.text
        if self.entries is not None:
            found = self.found(self.entries, "words")
            if not any(len(uses.places) for uses in found):
                raise ValueError("none of the words occurs: " + self._with_hint(list(self.entries)))
            return found, []
        n_words = text.n_words_with(min_count)
        if not n_words:
            raise ValueError(
                keyword("min_count", min_count)
                + f" leaves no word; the most frequent has {text.frequencies[0]:,} uses"
            )
        return list(map(text.uses, range(n_words))), text.index.words[n_words:]

    def found(self, entries: Listed, argument: str) -> list[Uses]:
        """Return the uses of each distinct entry. A concept must have some."""
        found: dict[str, Uses] = {}
        for name, members in entries.items():
            uses = self.text.find(name, members)
            if not np.array_equal(found.setdefault(uses.word, uses).places, uses.places):
                raise ValueError(option(argument) + f" gives {brief(uses.word)} two meanings")
            if members != (name,) and not len(uses.places):
                raise ValueError(
                    f"none of the words of the concept {brief(name)} occurs: {listed(members)}"
                    + suggest(members[0], self.text.index.words)
                )
        return list(found.values())

    def warn_of_untested(self, untested: list[Uses], entries: Listed | None = None) -> None:
        """Name the entries that never occur, and those of `untested` that do."""
        if (entries := entries or self.entries) is None:
            return
        text = self.text
        members = dict.fromkeys(member for each in entries.values() for member in each)
        absent = [member for member in members if not len(text.find("", [member]).places)]
        if absent:
            finding = "not tested, since they never occur: "
            warnings.warn(finding + self._with_hint(absent), stacklevel=4)
        if rare := [uses.word for uses in untested if len(uses.places)]:
            finding = "not tested, since too few independent units on each side use them"
            warnings.warn(f"{finding}: {listed(rare)}", stacklevel=4)

    def _with_hint(self, absent: list[str]) -> str:
        """List words that never occur, with a likely reason or spelling."""
        index = self.text.index
        hint = next(filter(None, (index.why_missing(word, False) for word in absent)), "")
        hint = hint or (suggest(absent[0], index.words) if len(absent) == 1 else "")
        return listed(absent) + hint
