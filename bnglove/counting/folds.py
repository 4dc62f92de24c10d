"""What counts remember of their documents, so that a fit can tell how much new ones would differ.

The documents are dealt into folds, by a hash of their text or of their unit, and each fold is
counted alone. This is the method of random groups (Wolter 2007). In memory, counts keep the token
ids and count the folds when asked. A saved file keeps the folds' counts, and never the text.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.threads import ordered_map
from bnglove._utils.words import WordIndex
from bnglove.corpus.copies import Fingerprints
from bnglove.counting.matrices import renumbered
from bnglove.counting.packed_rows import PackedRows, PackedStore, packed_block
from bnglove.io.archive import Record

N_FOLDS = 16  # a variance then has 15 degrees of freedom; more folds cost time and disk
FEWEST_UNITS = 8  # if the documents are worth fewer, runs of tokens take their place

_HARMLESS_INFLATION = 1.1  # of the variance of the counts by copies; the intervals allow for any
_CELLS_IN_MEMORY = 2**26  # while the folds are being saved


class Part(ABC):
    """The documents of one call of `count`."""

    words: list[str]
    threads = 1  # that `count` was given

    @property
    @abstractmethod
    def n_units(self) -> int | None:
        """The number of units, unless each document is its own."""

    @property
    @abstractmethod
    def units(self) -> str:
        """What the units are and why, or nothing if each document is its own."""

    @property
    @abstractmethod
    def fingerprints(self) -> Fingerprints:
        """Those of every document, copies included."""

    @abstractmethod
    def dealt(self, is_copy: Ints, threads: int) -> Callable[[int], Csr]:
        """Return a function from a fold's number to its upper triangle, without the copies."""

    def dealt_sums(
        self, is_copy: Ints, features: Floats, threads: int
    ) -> Callable[[int], tuple[Ints, Floats]] | None:
        """Return a function from a fold to its words and their counts times `features`, if quicker.

        Those are padded, and end with a row of zeros for the gaps. A word's own cell counts twice.
        """
        return None

    def compact(self) -> None:  # noqa: B027 (most parts have nothing to give up)
        """Take less memory, ahead of a large fit."""


@dataclass(frozen=True)
class SavedPart(Part):
    """Folds that are counted already, one below the other. Their own copies were left out."""

    words: list[str]
    stacked: PackedRows
    saved_fingerprints: Fingerprints
    holds_copies: bool  # from saved counts that were added before they were saved again
    n_units: int | None = None
    units: str = ""

    @property
    def fingerprints(self) -> Fingerprints:
        """Those that were saved."""
        return self.saved_fingerprints

    def dealt(self, is_copy: Ints, threads: int) -> Callable[[int], Csr]:
        """Return the saved folds. A copy of a document in another part shares its fold."""
        n_words = len(self.words)

        def upper_of(fold: int) -> Csr:
            rows = self.stacked._replace(starts=self.stacked.starts[fold * n_words :])
            return rows.unpacked(0, n_words).astype(np.int64)

        return upper_of


class Copies(NamedTuple):
    """How much of a corpus repeats itself."""

    n_copies: int
    n_documents: int
    inflation: float  # the factor by which the copies raise the variance of a typical count


@dataclass(frozen=True)
class Documents:
    """The documents behind some counts, which have several parts if they were added."""

    parts: tuple[Part, ...]
    are_copies_counted: bool = True

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """Those of all the parts in turn."""
        of_parts = (part.fingerprints for part in self.parts)
        return Fingerprints(*map(np.concatenate, zip(*of_parts, strict=True)))

    @cached_property
    def copies(self) -> Copies:
        """The copies, within the parts and between them."""
        hashes, lengths = self.fingerprints
        _, firsts, times = np.unique(hashes, return_index=True, return_counts=True)
        tokens = times * lengths[firsts].astype(float)
        return Copies(
            len(hashes) - len(firsts), len(hashes), float(times @ tokens / (tokens.sum() or 1))
        )

    @property
    def are_copies_evidence(self) -> bool:
        """Whether the counts hold enough copies to matter."""
        return self.are_copies_counted and self.copies.inflation > _HARMLESS_INFLATION

    @property
    def n_units(self) -> int | None:
        """The least that the number of units can be, if all the parts have them."""
        numbers = [part.n_units for part in self.parts if part.n_units is not None]
        return max(numbers) if len(numbers) == len(self.parts) else None

    @property
    def units(self) -> str:
        """What the parts' units are, where they are not single documents."""
        return "; and ".join(dict.fromkeys(part.units for part in self.parts if part.units))

    @property
    def folds_hold_copies(self) -> bool:
        """Whether a document is in two saved parts, neither of which can give it up."""
        saved = [part for part in self.parts if isinstance(part, SavedPart)]
        distinct = [np.unique(part.fingerprints.hashes) for part in saved]
        is_shared = len(saved) > 1 and len(np.unique(np.concatenate(distinct))) < sum(
            map(len, distinct)
        )
        return is_shared or any(part.holds_copies for part in saved)

    def without_copies(self) -> "Documents":
        """Return the same documents, for counts from which the copies have been taken."""
        return replace(self, are_copies_counted=False)

    def map_folds(
        self, work: Callable[[Csr], Any], index: WordIndex, threads: int
    ) -> Iterator[Any]:
        """Yield `work` of each fold's upper triangle, over the words of `index`."""
        ends = np.cumsum([len(part.fingerprints.hashes) for part in self.parts])
        flags = np.split(self.fingerprints.is_copy(), ends[:-1])
        dealt = [part.dealt(own, threads) for part, own in zip(self.parts, flags, strict=True)]
        places = [None if p.words == index.words else index.places_of(p.words) for p in self.parts]

        def of_fold(fold: int) -> Any:
            first, *others = (
                count(fold) if at is None else renumbered(count(fold), at, len(index.words), False)
                for count, at in zip(dealt, places, strict=True)
            )
            return work(sum(others, first))

        return ordered_map(of_fold, range(N_FOLDS), threads)

    def fold_sums(
        self, index: WordIndex, features: Floats, threads: int
    ) -> Callable[[int], tuple[Ints, Floats]] | None:
        """Return `Part.dealt_sums`, if there is one part and it has these words."""
        if len(self.parts) > 1 or self.parts[0].words != index.words:
            return None
        return self.parts[0].dealt_sums(self.fingerprints.is_copy(), features, threads)

    def content(self, index: WordIndex, threads: int | None) -> dict[str, Any]:
        """Return what a saved file holds.

        "packed" stacks the folds' upper triangles. "fingerprints" has a row of the documents'
        hashes, which near-copies share with their originals, and a row of their lengths.
        """
        threads = threads or max(part.threads for part in self.parts)
        store = PackedStore(_CELLS_IN_MEMORY, expected=_CELLS_IN_MEMORY)
        store.append(self.map_folds(lambda fold: packed_block(fold, None), index, threads))
        return {
            "packed": store.rows(0, len(index.words)).content(),
            "fingerprints": np.array(self.fingerprints),
            "n_units": self.n_units,
            "units": self.units,
            "holds_copies": self.folds_hold_copies,
            "are_copies_counted": self.are_copies_counted,
        }

    @classmethod
    def from_record(cls, record: Record, words: list[str]) -> "Documents":
        """Undo `content`."""
        stacked = PackedRows.from_record(record.part("packed"), N_FOLDS * len(words), len(words))
        found = Fingerprints(*record.array("fingerprints", "i8", (2, None)))
        if found.lengths.min(initial=0) < 0:
            raise ValueError("a length among the folds is negative")
        n_units = record.value("n_units", int) if "n_units" in record else None
        units = record.value("units", str) if "units" in record else ""
        part = SavedPart(words, stacked, found, record.value("holds_copies", bool), n_units, units)
        return cls((part,), record.value("are_copies_counted", bool))


def joined_documents(both: Sequence[Documents | None]) -> Documents | None:
    """Return the documents of a sum of counts, if each of them has its own."""
    known = [each for each in both if each is not None]
    if len(known) < len(both):
        return None
    parts = [part for each in known for part in each.parts]
    parts.sort(key=lambda part: not isinstance(part, SavedPart))  # only later parts lose copies
    return Documents(tuple(parts), any(each.are_copies_counted for each in known))


def summed_folds(documents: Documents, index: WordIndex, threads: int) -> Csr:
    """Return the counts without the copies."""
    total = sparse.csr_array((len(index.words),) * 2, dtype=np.int64)
    return sparse.csr_array(sum(documents.map_folds(lambda fold: fold, index, threads), total))
