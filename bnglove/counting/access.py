"""What the other folders may use of `Counts`, beyond what the manual shows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bnglove._utils.arrays import Csr, Ints, Numbers
from bnglove._utils.messages import option
from bnglove._utils.words import WordIndex
from bnglove.counting.counter import checked_options
from bnglove.counting.counts import OF_THE_PAIRS, Counts, CountsOfTexts, align
from bnglove.counting.folds import Documents, summed_folds
from bnglove.counting.packed import PackedCounts, PackedTriangle, packed_cells
from bnglove.io.archive import Record

_RARE_USES = 10  # a text is too short to thin if a word with so few uses would count as frequent


def index_of(counts: Counts) -> WordIndex:
    """Return the index of the words."""
    return counts._index


def matrix_of(counts: Counts) -> Csr:
    """Return the stored matrix itself, which must not be changed."""
    return counts._matrix


def documents_behind(counts: Counts) -> Documents | None:
    """Return what the counts remember of their documents."""
    return counts._documents


def sizes_of(counts: Counts) -> tuple[int, float]:
    """Return the number of non-zero cells, and their sum."""
    return counts._sizes()


def margins_of(counts: Counts) -> Numbers:
    """Return the number of ends of pairs that each word is."""
    if (packed := packed_cells(counts)) is not None:
        return packed.totals + 2 * packed.diagonal
    matrix = counts._matrix
    return matrix.sum(axis=0) + matrix.sum(axis=1)


def rows_of(counts: Counts, words: Ints) -> Csr:
    """Return some words' counts with all the others. A word's own cell is not to be used."""
    return counts._whole_rows(words)


def upper_blocks(counts: Counts) -> Iterable[tuple[int, Csr]]:
    """Return the matrix in blocks of rows, each with its first's number. It is not rebuilt."""
    return counts._upper_blocks()


def aligned(counts: Counts, words: list[str]) -> Counts:
    """Return unordered counts restricted or extended to `words`, with their documents."""
    index = WordIndex(words)
    result = Counts._from_checked(align(counts, index), index, False)
    result.settings, result._documents = dict(counts.settings), counts._documents
    if counts.frequencies is not None:
        result._frequencies = np.append(counts.frequencies, 0)[counts._index.places_of(words)]
    return result


def without_documents(counts: Counts) -> Counts:
    """Return the same cells, in this process, with nothing of the text."""
    plain = counts._plain()
    plain._documents = None
    return plain


def counts_content(counts: Counts, with_folds: bool, threads: int) -> dict[str, Any]:
    """Return what a saved fit holds of its counts."""
    packed = packed_cells(counts)
    cells = {"packed": packed.content(threads)} if packed else None
    return counts._content(with_folds, threads, cells)


def read_saved_counts(record: Record) -> Counts:
    """Return the counts of a saved file."""
    if "packed" not in record:
        return Counts._from_record(record)
    index = WordIndex(record.value("words", list))
    cells = PackedTriangle.from_record(record.part("packed"), len(index.words))
    return PackedCounts(cells, index)._described_by(record)


def sum_of(first: Counts, second: Counts) -> Counts:
    """Add counts cell by cell, whatever words they have dropped."""
    return first._added(second)


def counted_like(counts: Counts, other: Counts) -> Counts:
    """Return counts whose pairs are counted as those of `other` were, if both say how."""
    if not all(name in each.settings for name in OF_THE_PAIRS for each in (counts, other)):
        return counts
    wanted = {name: other.settings[name] for name in OF_THE_PAIRS}
    n_tokens = 0 if counts._frequencies is None else counts._frequencies.sum()
    if wanted["subsample"] and n_tokens * wanted["subsample"] < _RARE_USES:
        wanted["subsample"] = counts.settings["subsample"]
    if not (unlike := [name for name in wanted if counts.settings[name] != wanted[name]]):
        return counts
    if not counts._texts:
        raise ValueError(
            "these counts differ from those of the fit in " + option(unlike[0]) + ", and have no "
            "text to count again; count it with the options in fit.model.counts.settings"
        )
    checked = checked_options(**wanted)
    changes = {name: getattr(checked, name) for name in wanted if name != "window"}
    return CountsOfTexts(counts._texts, counts.ordered, counts.settings | wanted, **changes)


def with_matrix(counts: Counts) -> Counts:
    """Return the same counts, unpacked if they are packed."""
    return counts._plain() if packed_cells(counts) else counts


def checked_matrix(counts: Counts) -> Csr:
    """Return the matrix, having checked its structure, which SciPy's loops trust."""
    matrix = counts._matrix
    matrix.check_format(full_check=True)
    counts._check_as_saved()
    return matrix


def recounted_without_copies(counts: Counts, threads: int) -> Counts:
    """Add up the folds of their documents, in which each copy appears once."""
    documents = counts._documents
    assert documents is not None
    matrix = summed_folds(documents, counts._index, threads)
    distinct = Counts._from_checked(matrix, counts._index, ordered=False)
    distinct._frequencies, distinct._documents = counts._frequencies, documents.without_copies()
    return distinct
