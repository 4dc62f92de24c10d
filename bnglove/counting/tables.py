"""Counts in other programs' forms: tables of pairs, Stan's data, and Stanford GloVe's files."""

import functools
import io
import itertools
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints
from bnglove._utils.checks import check_finite, check_integer
from bnglove._utils.messages import brief, keyword
from bnglove._utils.words import WordIndex
from bnglove.counting.matrices import from_cells, upper_triangle
from bnglove.io.fields import check_table_path, check_unspaced, table_cell, write_cells
from bnglove.io.reading import AnyPath, check_path, check_plain, decoded, read_whole
from bnglove.io.tables.pairs import PairOptions, read_pairs
from bnglove.io.writing import replacing_packed

HEADER = ("word_1", "word_2", "count")

LONGEST_STAN_DATA = 10**9  # bytes, which list every pair of about 10,000 words

_ROWS_AT_A_TIME = 2**16
_MEMORY_A_BYTE = 12  # of text, as lists of Python's numbers or strings


# Words are numbered from 1. A symmetric window lists a pair both ways, and so `a a` twice.
_RECORD = np.dtype([("first", "<i4"), ("second", "<i4"), ("value", "<f8")])
_VOCABULARY_LINE = re.compile(r"[ \t]*([^ \t]+)[ \t]+([0-9]{1,18})\s*")


def read_counts(
    table: Any, words: Iterable[str] | None, options: PairOptions
) -> tuple[Csr, WordIndex]:
    """Return the cells as they are listed. Without `words`, words come by first appearance."""
    given = None if words is None else WordIndex(words)
    pairs = read_pairs(table, "table", options)
    if not pairs.words and given is None:
        raise ValueError("the table has no rows")

    index = given or WordIndex(pairs.words)
    renumbering = index.places_of(pairs.words)
    if (renumbering < 0).any():
        absent = pairs.words[renumbering.argmin()]
        raise ValueError(
            f"the table has {brief(absent)}, and " + keyword("words") + " does not; add it there"
        )
    rows, columns = renumbering[pairs.places.T]
    return from_cells(rows, columns, pairs.values, index.words), index


def write_counts(path: AnyPath, matrix: Csr, words: list[str]) -> None:
    """Write the non-zero cells, row by row."""
    cells, delimiter = matrix.tocoo(), check_table_path(path)
    cell_of = functools.cache(lambda place: table_cell(words[place], delimiter))

    def rows_from(start: int) -> Iterator[tuple[object, object, float]]:
        part = slice(start, start + _ROWS_AT_A_TIME)
        first, second = (map(cell_of, at[part].tolist()) for at in (cells.row, cells.col))
        return zip(first, second, cells.data[part].tolist(), strict=True)

    parts = map(rows_from, range(0, cells.nnz, _ROWS_AT_A_TIME))
    write_cells(path, HEADER, itertools.chain.from_iterable(parts))


def read_stan_data(
    data: Mapping[str, Any] | AnyPath, words: Iterable[str] | None
) -> tuple[Csr, WordIndex]:
    """Return the cells as Stan's data list them."""
    if not isinstance(data, Mapping):
        try:
            return read_stan_data(_read_json(data), words)
        except TypeError as error:
            raise ValueError(f"{data}: {error}") from None

    fields = data
    for name in ("word_type", *HEADER):
        if name not in fields:
            raise ValueError(f"the Stan data have no {name!r}; they have {brief(list(fields))}")

    first, second, values = (check_finite(name, fields[name]) for name in HEADER)
    if not first.shape == second.shape == values.shape == (fields.get("N", values.size),):
        raise ValueError(
            f"word_1, word_2 and count must be lists of one length, N; their shapes are "
            f"{first.shape}, {second.shape} and {values.shape}, and N is {brief(fields.get('N'))}"
        )

    if words is None:
        n_words = check_integer("word_type", fields["word_type"], most=max(2 * len(values), 1))
        words = map(str, range(1, n_words + 1))
    index = WordIndex(words)
    if len(index.words) != check_integer("word_type", fields["word_type"]):
        raise ValueError(f"word_type is {fields['word_type']}, and words has {len(index.words)}")

    for places in (first, second):
        is_wrong = (places < 1) | (places > len(index.words)) | (places != np.floor(places))
        if is_wrong.any():
            raise ValueError(
                f"word_1 and word_2 number the words from 1 to {len(index.words)}, and one of them "
                f"holds {places[is_wrong][0]:g}"
            )
    at = np.flatnonzero(values)  # most of Stan's pairs have no count
    rows, columns = (places[at].astype(np.int64) - 1 for places in (first, second))
    return from_cells(rows, columns, values[at], index.words), index


def _read_json(path: AnyPath) -> dict[str, Any]:
    data = read_whole(path, _MEMORY_A_BYTE, LONGEST_STAN_DATA)
    with decoded(io.BytesIO(data), path, "utf-8-sig") as text:
        content = text.read()
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not Stan's data in JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ValueError(f"{path} must hold one JSON object, got {brief(fields)}")
    return fields


def read_vocabulary(path: AnyPath, encoding: str) -> tuple[WordIndex, Ints]:
    """Return the words and their frequencies."""
    words, frequencies = [], []
    with decoded(io.BytesIO(read_whole(path, _MEMORY_A_BYTE)), path, encoding) as text:
        lines = check_plain(text.read(), path).removeprefix("\ufeff").split("\n")
    for number, line in enumerate(lines, 1):
        if match := _VOCABULARY_LINE.fullmatch(line):
            words.append(match[1])
            frequencies.append(int(match[2]))
        elif line.strip():
            raise ValueError(
                f"{path}, line {number}: expected a word, a space and its frequency, got "
                f"{brief(line.strip())}"
            )
    if not words:
        raise ValueError(f"{path} has no words")
    return WordIndex(words, str(path)), np.array(frequencies, np.int64)


def read_cooccurrences(path: AnyPath, words: list[str], ordered: bool) -> Csr:
    """Return the matrix as we keep it."""
    content = read_whole(path, 6)
    if len(content) % _RECORD.itemsize:
        raise ValueError(
            f"{path} is cut short or is not from GloVe's cooccur: its {len(content):,} bytes are "
            f"not whole records of {_RECORD.itemsize}"
        )
    records = np.frombuffer(content, _RECORD)
    rows, columns = (records[field].astype(np.int64) - 1 for field in ("first", "second"))
    for places in (rows, columns):
        for wrong in places[(places < 0) | (places >= len(words))][:1]:
            raise ValueError(
                f"{path} has word number {wrong + 1:,}, and the vocabulary has {len(words):,} "
                "words; give the two files of one run"
            )

    if ordered:
        return from_cells(rows, columns, records["value"], words)
    values = np.where(rows == columns, 0.5, 1.0) * records["value"]
    return upper_triangle(from_cells(rows, columns, values, words), words)


def write_glove_files(
    path: AnyPath,
    vocabulary_path: AnyPath,
    matrix: Csr,
    words: list[str],
    frequencies: Ints | None,
    ordered: bool,
) -> None:
    """Write both files. Unknown frequencies are replaced by the words' total counts."""
    if check_path(path).resolve() == check_path(vocabulary_path).resolve():
        raise ValueError(f"the counts and the vocabulary need two files, and both are {path}")
    check_unspaced(words, "GloVe's vocabulary file")
    if "<unk>" in words:
        warnings.warn("GloVe will not save vectors for a vocabulary with <unk>.", stacklevel=3)
    both_ways: Any = sparse.csr_array(matrix + matrix.T)
    if frequencies is None:
        frequencies = np.ceil(both_ways.sum(axis=1)).astype(np.int64)
    cells = (matrix if ordered else both_ways).tocoo()

    records = np.empty(cells.nnz, _RECORD)
    records["first"], records["second"], records["value"] = cells.row + 1, cells.col + 1, cells.data
    lines = [f"{word} {n}\n" for word, n in zip(words, frequencies.tolist(), strict=True)]
    with replacing_packed(path) as binary, replacing_packed(vocabulary_path) as text:
        binary.write(records.view(np.uint8).data)
        text.write("".join(lines).encode())
