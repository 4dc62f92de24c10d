"""Co-occurrence counts with their words."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.checks import check_flag
from bnglove._utils.frames import data_frame
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.threads import resolve_threads
from bnglove._utils.words import INTEGER_KEYS, WordIndex, as_word
from bnglove.corpus.documents import joined_settings
from bnglove.counting import matrices, tables
from bnglove.counting.folds import Documents, SavedPart, joined_documents
from bnglove.counting.packed_rows import LARGEST_COUNT
from bnglove.io.archive import (
    Record,
    check_archive_path,
    matrix_content,
    read_matrix,
    write_archive,
)
from bnglove.io.reading import AnyPath
from bnglove.io.spool import in_blocks
from bnglove.io.tables.pairs import COUNTS, PairOptions

# The settings that parts must share for their sum to be a count of all their text.
_OF_THE_WORDS = "min_count", "min_docfreq", "max_words", "vocabulary"
OF_THE_PAIRS = "window", "weights", "binary", "keep_gaps", "subsample"
_OF_THE_CELLS = *OF_THE_PAIRS, *_OF_THE_WORDS


class Counts:
    """How often each pair of words occurs together. `count` makes these from text.

    Counts that `count` made remember their documents, as token ids, so that a fit can calibrate
    its intervals. If they have the same options, their sum with ``+`` or `sum` is what counting all
    the text gives. Other counts add cell by cell, with new words last, and are refused if one of
    them has dropped words that the sum needs.

    Parameters
    ----------
    matrix : array_like or SciPy sparse, shape (V, V)
        Non-negative numbers: the upper triangle, the lower triangle, or a symmetric matrix.
        It is copied. The diagonal is taken as it stands, so halve it first if it counts
        ``a a`` twice, as quanteda's and Stanford GloVe's symmetric window counts do.
    words : iterable of str, length V
    ordered : bool
        If true, ``matrix[i, j]`` counts word i before word j, and all of it is kept.

    Attributes
    ----------
    words : list of str
    matrix : scipy.sparse.csr_array
        The upper triangle, unless `ordered`: int64 if given integers, or else float64. It is
        read-only, so to change it, make new `Counts` from a copy.
    ordered : bool
    frequencies : ndarray of int, shape (V,), or None
    settings : dict
        The options of `count` and, under ``"corpus"``, those of reading. Edges have only
        ``"graph"`` and ``"ordered"``, and other counts nothing.
    """

    _documents: Documents | None = None  # kept by `count`, for the intervals of a fit
    _frequencies: Ints | None = None
    _holds_matrix = True  # unless the cells are packed, or on other machines
    __iter__ = None  # or Python would iterate with __getitem__

    def __init__(self, matrix: Any, words: Iterable[str], *, ordered: bool = False) -> None:
        self._index = WordIndex(words)
        self._ordered = check_flag("ordered", ordered)
        self._matrix = matrices.to_csr(matrix)
        self.settings: dict[str, Any] = {INTEGER_KEYS: True} if self._index.has_integers else {}
        self._check_shape()
        self._check_values()
        if not ordered:
            self._matrix = matrices.upper_triangle(self._matrix, self.words)
            matrices.warn_if_doubled_in_r(matrix)

    @classmethod
    def _from_checked(cls, matrix: Csr, index: WordIndex, ordered: bool) -> "Counts":
        counts = cls.__new__(cls)
        counts._matrix, counts._index, counts._ordered = matrix, index, ordered
        counts.settings = {}
        return counts

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        words: Iterable[str] | None = None,
        ordered: bool = False,
        columns: Sequence[str] | Sequence[int] | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
    ) -> "Counts":
        """Make counts from rows of (word, word, count).

        Rows of the same two words in the same order add up. Unless `ordered`, either every pair
        is listed one way round, or every pair is listed both ways with the same count.

        Parameters
        ----------
        table : path, pandas.DataFrame or iterable of (str, str, number)
            A file is any table that bnglove reads, or text with spaces between its cells.
        words : iterable of str, optional
            All the words, in the order wanted. By default, as they first appear.
        ordered : bool
            Whether (a, b) and (b, a) are counted apart.
        columns : list of str or of int, optional
            The two words and the count, by name or numbered from 0. By default they go by usual
            names, or by their places. If several columns could be the count, this is needed.
        sheet, decimal, encoding
            As in `read_corpus`.

        Returns
        -------
        Counts
        """
        check_flag("ordered", ordered)
        options = PairOptions.checked(COUNTS, columns, sheet, decimal, encoding)
        matrix, index = tables.read_counts(table, words, options)
        if not ordered:
            matrix = matrices.listed_once(matrix, index.words)
        return cls(matrix, index.words, ordered=ordered)

    @classmethod
    def from_stan_data(
        cls, data: Mapping[str, Any] | AnyPath, words: Iterable[str] | None = None
    ) -> "Counts":
        """Make counts from the data of the Stan program. `Model.stan_data` goes the other way.

        Parameters
        ----------
        data : dict, or path of a JSON file
        words : iterable of str, optional
            Stan's data hold none, so by default they are "1", "2" and so on.

        Returns
        -------
        Counts
        """
        matrix, index = tables.read_stan_data(data, words)
        return cls(matrices.listed_once(matrix, index.words), index.words)

    @classmethod
    def load_glove_counts(
        cls,
        path: AnyPath,
        vocabulary_path: AnyPath,
        *,
        ordered: bool = False,
        encoding: str = "utf-8",
    ) -> "Counts":
        """Read the files of Stanford GloVe, halving the diagonal of a symmetric window.

        Parameters
        ----------
        path : path
            From ``cooccur`` or ``shuffle``. The Poisson model needs ``-distance-weighting 0``.
        vocabulary_path : path
            From ``vocab_count``.
        ordered : bool
            Whether they were counted with ``-symmetric 0``.
        encoding : str

        Returns
        -------
        Counts
        """
        check_flag("ordered", ordered)
        index, frequencies = tables.read_vocabulary(vocabulary_path, encoding)
        matrix = tables.read_cooccurrences(path, index.words, ordered)
        counts = cls._from_checked(matrix, index, bool(ordered))
        counts._frequencies = frequencies
        return counts

    @property
    def words(self) -> list[str]:
        """The words, in the order of the rows and columns."""
        return self._index.words

    @property
    def matrix(self) -> Csr:
        """The counts, as the upper triangle unless `ordered`."""
        return matrices.read_only(self._matrix)

    @property
    def ordered(self) -> bool:
        """Whether (a, b) and (b, a) are counted apart."""
        return self._ordered

    @property
    def frequencies(self) -> Ints | None:
        """Each word's number of tokens before any subsampling, or None if it is not known."""
        return None if self._frequencies is None else self._frequencies.copy()

    def unordered(self) -> "Counts":
        """Return the counts with (a, b) and (b, a) added together."""
        if not self.ordered:
            return self
        counts = Counts._from_checked(matrices.folded(self._matrix), self._index, False)
        counts._frequencies, counts._documents = self._frequencies, self._documents
        counts.settings = self.settings and self.settings | {"ordered": False}
        return counts

    def to_table(self) -> Any:
        """Return the non-zero cells as a pandas DataFrame of word_1, word_2 and count."""
        cells, words = self._matrix.tocoo(), np.array(self.words, dtype=object)
        columns = words[cells.row], words[cells.col], cells.data
        return data_frame(dict(zip(tables.HEADER, columns, strict=True)))

    def save_table(self, path: AnyPath) -> None:
        """Write the non-zero cells as CSV, or as TSV if the name ends in .tsv.

        A word that a spreadsheet would run, such as ``=1+1``, gets an apostrophe in front, which
        `from_table` takes off.

        Parameters
        ----------
        path : path
        """
        tables.write_counts(path, self._matrix, self.words)

    def save_glove_counts(self, path: AnyPath, vocabulary_path: AnyPath) -> None:
        """Write the files that Stanford GloVe's ``shuffle`` and ``glove`` read.

        Parameters
        ----------
        path, vocabulary_path : path
        """
        tables.write_glove_files(
            path, vocabulary_path, self._matrix, self.words, self._frequencies, self.ordered
        )

    def save(self, path: AnyPath, *, folds: bool = True, threads: int | None = None) -> None:
        """Save in bnglove's own format, for `load`. An old file is replaced whole or not at all.

        Parameters
        ----------
        path : path
        folds : bool
            Whether to keep the counts of 16 random folds of the documents, from which a fit
            calibrates its intervals. They add about a third to the file. The text is never saved.
        threads : int, optional
            For counting the folds. By default, as many as `count` used.
        """
        check_archive_path(path)
        threads = None if threads is None else resolve_threads(threads)
        write_archive(path, "Counts", self._content(check_flag("folds", folds), threads))

    def _content(
        self, with_folds: bool, threads: int | None, cells: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        documents = self._documents if with_folds else None
        return {
            "words": self.words,
            "ordered": self.ordered,
            "settings": self.settings,
            **(cells or {"matrix": matrix_content(self._matrix)}),
            "frequencies": self._frequencies,
            "folds": documents and documents.content(self._index, threads),
        }

    @classmethod
    def _from_record(cls, record: Record) -> "Counts":
        index = WordIndex(record.value("words", list))
        n_words = len(index.words)
        matrix = read_matrix(record.part("matrix"), (n_words, n_words))
        counts = cls._from_checked(matrix, index, record.value("ordered", bool))
        counts._check_as_saved()
        return counts._described_by(record)

    def _described_by(self, record: Record) -> "Counts":
        self.settings = record.value("settings", dict)
        if "frequencies" in record:
            self._frequencies = record.array("frequencies", "i8", (len(self.words),))
        if "folds" in record:
            self._documents = Documents.from_record(record.part("folds"), self.words)
        return self

    def __getitem__(self, pair: tuple[str, str]) -> float:
        """Return the count of two words, as in ``counts["cat", "dog"]``."""
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError(f"index counts with two words, as in counts['a', 'b']; got {pair!r}")
        places = [self._index.find(word) for word in pair]
        row, column = places if self.ordered else sorted(places)
        return self._cell(row, column)

    def _cell(self, row: int, column: int) -> float:
        return self._matrix[row, column].item()

    def __contains__(self, word: object) -> bool:
        return (as_word(word) if self._index.is_numbered else word) in self._index.positions

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        if self.ordered != other.ordered:
            raise ValueError("cannot add ordered counts to unordered ones; call .unordered() first")
        ours, theirs = self.settings, other.settings
        unlike = [name for name in _OF_THE_CELLS if ours.get(name) != theirs.get(name)]
        if (has_text := self._texts and other._texts) and not unlike:
            settings = _shared(ours, theirs) | {"seed": ours.get("seed")}
            return CountsOfTexts(self._texts + other._texts, self.ordered, settings)

        if self._lacks_words_for(other) or other._lacks_words_for(self):
            raise ValueError(
                "cannot add these counts: one has dropped words that the sum needs, and "
                + (
                    "they differ in " + option(unlike[0])
                    if has_text
                    else "not both have their text"
                )
                + ". Count all the text at once, or count each part with "
                + keyword("min_count", 1)
                + " or with the same "
                + keyword("vocabulary")
            )
        if "window" in ours and "window" in theirs:
            for name in (name for name in unlike if name not in _OF_THE_WORDS):
                warnings.warn("The added counts differ in " + option(name) + ".", stacklevel=2)
        return self._added(other)

    def __radd__(self, other: int) -> "Counts":
        return self if type(other) is int and other == 0 else NotImplemented  # as `sum` starts

    @property
    def _texts(self) -> tuple[Any, ...]:
        """The documents' parts, if all are token ids, and were counted with the same options."""
        parts = self._documents.parts if self._documents else ()
        return parts if len(parts) == 1 and not isinstance(parts[0], SavedPart) else ()

    def _lacks_words_for(self, other: "Counts") -> bool:
        """Return whether words were dropped that the sum may need. Without folds, it may be so."""
        settings, documents = self.settings, self._documents
        least = max(settings.get("min_count", 0), settings.get("min_docfreq", 0))
        if "vocabulary" in settings:
            if (self._index.places_of(other.words) >= 0).all():
                return False
        elif least <= 1 and settings.get("max_words") is None:
            return False
        if documents is None or self._frequencies is None:
            return True
        return bool(self._frequencies.sum() < documents.fingerprints.lengths.sum())

    def _added(self, other: "Counts") -> "Counts":
        index = WordIndex(dict.fromkeys(self.words + other.words).keys())
        total = align(self, index) + align(other, index)
        result = Counts._from_checked(total, index, self.ordered)
        result._check_values()  # a sum can overflow
        result._documents = joined_documents([self._documents, other._documents])
        if self._frequencies is not None and other._frequencies is not None:
            result._frequencies = np.zeros(len(index.words), np.int64)
            result._frequencies[: len(self.words)] = self._frequencies
            result._frequencies[index.places_of(other.words)] += other._frequencies
        result.settings = _shared(self.settings, other.settings)
        return result

    def __repr__(self) -> str:
        n_cells, total = self._sizes()
        return (
            f"<Counts: {len(self.words):,} words, {n_cells:,} non-zero "
            f"{'ordered ' * self.ordered}pairs, total {total:,.12g}>"
        )

    def _sizes(self) -> tuple[int, float]:
        """Return the number of non-zero cells, and their sum."""
        return self._matrix.nnz, sum(block.sum().item() for block in in_blocks(self._matrix.data))

    def _upper_blocks(self) -> Iterable[tuple[int, Csr]]:
        """Return the matrix in blocks of rows, each with its first's number."""
        return [(0, self._matrix)]

    def _whole_rows(self, words: Ints) -> Csr:
        """Return some words' counts with all the others. A word's own cell is not to be used."""
        matrix = self._matrix
        return sparse.csr_array(matrix[words] + matrix[:, words].T)

    def _plain(self) -> "Counts":
        """Return a shallow copy that holds its matrix, whichever way these store their cells."""
        counts = Counts._from_checked(self._matrix, self._index, self.ordered)
        counts.settings, counts._frequencies = self.settings, self._frequencies
        counts._documents = self._documents
        return counts

    def _check_shape(self) -> None:
        n_words = len(self.words)
        if n_words == 0:
            raise ValueError("words is empty; counts need at least one word")
        if self._matrix.shape != (n_words, n_words):
            raise ValueError(
                f"matrix has shape {self._matrix.shape}, and {n_words} words need shape "
                f"({n_words}, {n_words})"
            )

    def _check_values(self) -> None:
        invalid = ~(np.isfinite(self._matrix.data) & (self._matrix.data >= 0))
        if invalid.any():
            raise ValueError(
                "counts must be finite and not negative, but "
                + describe_cell(self, int(invalid.argmax()))
            )

    def _check_as_saved(self) -> None:
        self._check_shape()
        self._check_values()
        matrix = self._matrix
        if not matrix.has_canonical_format:
            raise ValueError("the columns of a row of the counts are out of order, or repeated")
        filled = np.flatnonzero(np.diff(matrix.indptr))
        if not self.ordered and (matrix.indices[matrix.indptr[filled]] < filled).any():
            raise ValueError("the counts are unordered, and have a cell below the diagonal")


class CountsOfTexts(Counts):
    """A sum whose texts are counted as one on first use, so that many parts cost one count."""

    def __init__(
        self, texts: tuple[Any, ...], ordered: bool, settings: dict[str, Any], **changes: Any
    ) -> None:
        self._waiting, self._ordered, self.settings = texts, ordered, settings
        self._changes = changes  # to the checked options of the first text

    @cached_property
    def _whole(self) -> Counts:
        matrix, plan, text = self._waiting[0].counted_together(self._waiting, **self._changes)
        whole = Counts._from_checked(matrix, plan.index, plan.options.ordered)
        whole._frequencies, whole._documents = plan.frequencies, Documents((text,))
        self._waiting = (text,)
        return whole if self._ordered else whole.unordered()

    _matrix: Any = property(lambda self: self._whole._matrix)
    _index: Any = property(lambda self: self._whole._index)
    _frequencies: Any = property(lambda self: self._whole._frequencies)
    _documents: Any = property(lambda self: self._whole._documents)
    _texts: Any = property(lambda self: self._waiting)

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Counts,), vars(self._plain())


def _shared(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that hold for a sum."""
    shared = {name: first[name] for name in first if name in second and first[name] == second[name]}
    if "corpus" in first and "corpus" in second:
        shared["corpus"] = joined_settings(first["corpus"], second["corpus"])
    shared.pop("copies_left_out", None)
    return shared


def check_is_counts(counts: object) -> Counts:
    """Return `counts` if they are `Counts`."""
    if not isinstance(counts, Counts):
        raise TypeError(
            f"expected Counts, got {brief(counts)}; make them with bnglove.count(corpus) or "
            "bnglove.Counts(matrix, words)"
        )
    return counts


def check_symmetric_counts(counts: Counts) -> Counts:
    """Return `counts` if vectors can be fitted to them."""
    if check_is_counts(counts).ordered:
        raise ValueError("the model is symmetric, and these counts are ordered; pass .unordered()")

    values = counts._matrix.data
    if not values.any():
        raise ValueError(
            "all counts are zero, so there is nothing to fit; count more text, or use a "
            "wider window or a lower " + option("min_count")
        )
    out_of_range = ~((values >= 0) & (values <= LARGEST_COUNT))
    if out_of_range.any():
        cell = describe_cell(counts, int(out_of_range.argmax()))
        raise ValueError(f"counts must lie between 0 and 2**53, but {cell}")
    return counts


def describe_cell(counts: Counts, position: int) -> str:
    """Name the words and the value of the stored cell at `position`."""
    matrix = counts._matrix
    row = int(np.searchsorted(matrix.indptr, position, side="right")) - 1
    pair = (counts.words[row], counts.words[matrix.indices[position]])
    return f"{brief(pair)} has {matrix.data[position]}"


def align(counts: Counts, index: WordIndex) -> Csr:
    """Return the matrix of `counts` over the words of `index`, without the pairs of others."""
    return matrices.renumbered(
        counts._matrix, index.places_of(counts.words), len(index.words), counts.ordered
    )
