"""Counts the rows on threads, and stores their cells in memory or on disk.

A word's neighbours are added into a dense row, which is then drained. A row comes out sorted and
final, so there is no hashing, no merge, and no dependence on how rows are shared among threads.
Unsigned indices spare numba's check for negative ones.
"""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import DTypeLike
from scipy import sparse

from bnglove._utils.arrays import Csr, Ints, Numbers
from bnglove._utils.jit import kernel, subroutine
from bnglove._utils.progress import Advance
from bnglove._utils.threads import ordered_map
from bnglove.counting.occurrences import Occurrences
from bnglove.counting.packed_rows import PackedStore
from bnglove.io.spool import Spool, in_blocks

_LOOK_AHEAD = 24  # positions; their windows are fetched into cache before their turn
_VISITS_A_SLICE = 2**26  # a fraction of a second, so that Ctrl-C is seen
_BUFFERS_A_TASK = 8
_MOST_NARROW_CELLS = 2**31 - 1


class Rule(NamedTuple):
    """What counts as a pair."""

    weights: Numbers  # by distance; empty for whole documents
    ordered: bool
    binary: bool
    boundaries: Ints  # their positions; needed only for whole documents and for binary
    levels: Numbers  # 0 and the distinct weights, rising
    ranks: Ints  # by distance, its weight's place among them
    is_whole_row: bool = True  # or else from the diagonal on
    halves_diagonal: bool = False  # where a pair of a word with itself is seen from both ends


class Row(NamedTuple):
    """Scratch for one row. `sums`, `bits` and `groups` are zero between rows."""

    sums: Numbers  # by column, with one more for gaps
    bits: Ints  # a bit for each column that was touched
    groups: Numbers  # a flag for each 64 x 64 columns with one that was touched
    stamps: Ints  # by column, the last (word, document) that counted it; only for binary


class Cells(NamedTuple):
    """The non-zero cells of consecutive rows."""

    columns: Numbers  # int32
    values: Numbers


def new_row(n_words: int, dtype: DTypeLike, binary: bool = False) -> Row:
    """Return clean scratch."""
    n_groups = n_words // 4096 + 1
    return Row(
        sums=np.zeros(n_words + 1, dtype=dtype),
        bits=np.zeros(n_groups * 64, dtype=np.int64),
        groups=np.zeros(n_groups, dtype=np.bool_),
        stamps=np.zeros(n_words + 1 if binary else 0, dtype=np.int64),
    )


def _trailing_zeros(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), generate


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, option = ir.IntType(8).as_pointer(), ir.IntType(32)
        function = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, *[option] * 3])
        )
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        builder.call(function, [address, option(0), option(3), option(1)])  # read, keep, data

    return numba.void(array, numba.int64), generate


# For use inside kernels. A prefetch is only a hint, so its index may be out of bounds.
trailing_zeros: Callable[[int], int] = intrinsic(_trailing_zeros)
prefetch: Callable[[Numbers, np.int64], None] = intrinsic(_prefetch)


@kernel
def fill_rows(
    occurrences: Occurrences,
    rule: Rule,
    first_word: int,
    end_word: int,
    row: Row,
    cells: Cells,
    sizes: Ints,
    by_windows: bool | None,
    by_largest: bool | None,
    by_document: bool | None,
) -> tuple[int, int]:
    """Count rows while `cells` has room for a full one. Return the next word and the cells used.

    One of the last three is True and the others None, so that numba compiles one way of adding.
    """
    n_words = len(sizes)
    n_cells = 0
    word = first_word
    # drain writes each cell before it knows whether to keep it, so it needs one spare.
    while word < end_word and n_cells + n_words < len(cells.columns):
        if by_windows is not None:
            _add_windows(occurrences, rule, word, row)
        if by_largest is not None:
            _add_largest_weights(occurrences, rule, word, row)
        if by_document is not None:
            _add_by_document(occurrences, rule, word, row)
        if rule.halves_diagonal:
            _halve(row.sums, word)

        sizes[word] = drain(row, 0 if rule.is_whole_row else word, cells, n_cells)
        n_cells += sizes[word]
        word += 1
    return word, n_cells


@kernel
def merge_rows(
    offsets: Ints, parts: Cells, first_word: int, halves_diagonal: bool, row: Row, cells: Cells
) -> Ints:
    """Add up the parts of consecutive rows into `cells`, and return the rows' sizes.

    Part p of row n is from ``offsets[p, n]`` to ``offsets[p, n + 1]`` in `parts`.
    """
    sums, bits, groups, _ = row
    columns, values = parts
    sizes = np.empty(offsets.shape[1] - 1, np.int64)
    n_cells = 0
    for n in range(len(sizes)):
        for part in range(len(offsets)):
            for cell in range(offsets[part, n], offsets[part, n + 1]):
                at = np.uint64(cell)
                _add(sums, bits, groups, np.uint32(columns[at]), values[at])
        if halves_diagonal:
            _halve(sums, first_word + n)
        sizes[n] = drain(row, 0, cells, n_cells)
        n_cells += sizes[n]
    return sizes


@subroutine
def _halve(sums: Numbers, column: int) -> None:
    whole_half = sums[column] // 2
    sums[column] = whole_half if 2 * whole_half == sums[column] else sums[column] / 2


@subroutine
def _first_reaching(rising: Ints, value: np.int64) -> int:
    """Do as `np.searchsorted`, which takes numba half a second to compile."""
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) >> 1
        is_below = rising[np.uint64(middle)] < value
        low, high = middle + 1 if is_below else low, high if is_below else middle
    return low


@subroutine
def _add(sums: Numbers, bits: Ints, groups: Numbers, column: np.uint32, amount: float) -> None:
    sums[column] += amount
    bits[column >> np.uint32(6)] |= 1 << np.int64(column & 63)
    groups[column >> np.uint32(12)] = True


@subroutine
def _fetch_ahead(tokens: Ints, positions: Ints, n: int, reach: int) -> None:
    coming = np.int64(positions[np.uint64(min(n + _LOOK_AHEAD, len(positions) - 1))])
    prefetch(tokens, coming - reach)
    prefetch(tokens, coming)
    prefetch(tokens, coming + reach)


@kernel
def _add_windows(occurrences: Occurrences, rule: Rule, word: int, row: Row) -> None:
    """Add the neighbours of each of the word's positions into the row."""
    tokens, starts, positions = occurrences
    sums, bits, groups, _ = row
    weights = rule.weights
    boundary = len(sums)

    for n in range(starts[word], starts[word + 1]):
        _fetch_ahead(tokens, positions, n, len(weights))

        # Neighbours that belong to earlier rows are added too: a branch would mispredict.
        for direction in (-1, 1):
            if direction < 0 and rule.ordered:
                continue
            place = np.int64(positions[np.uint64(n)])
            for distance in range(len(weights)):
                place += direction
                column = tokens[np.uint64(place)]
                if column == boundary:
                    break
                _add(sums, bits, groups, column, weights[distance])


@subroutine
def _add_by_document(occurrences: Occurrences, rule: Rule, word: int, row: Row) -> None:
    """Count with whole documents as windows, or each pair once a document, or both.

    One walk through a document tracks how many of the word's positions are in reach.
    """
    positions = occurrences.positions[occurrences.starts[word] : occurrences.starts[word + 1]]
    first = 0
    while first < len(positions):
        document = _first_reaching(rule.boundaries, np.int64(positions[first]))
        start, end = rule.boundaries[document - 1] + 1, rule.boundaries[document]
        last = first
        while last < len(positions) and positions[last] < end:
            last += 1

        reach = len(rule.weights) if len(rule.weights) else end - start
        reach_back = 0 if rule.ordered else reach
        stamp = occurrences.starts[word] + first + 1

        # The positions in [low, high) pair with `place`.
        low = high = first
        place = start
        while low < last:
            place = max(place, positions[low] - reach_back)
            if place == end:
                break
            while high < last and positions[high] - reach_back <= place:
                high += 1

            column = occurrences.tokens[place]
            n_pairs = high - low - (column == word)
            if rule.binary and n_pairs:
                n_pairs = row.stamps[column] != stamp
                row.stamps[column] = stamp
            _add(row.sums, row.bits, row.groups, column, n_pairs)

            place += 1
            low += positions[low] + reach < place
        first = last


@subroutine
def _add_largest_weights(occurrences: Occurrences, rule: Rule, word: int, row: Row) -> None:
    """Add each pair once a document, with the largest weight that it has there.

    A column's stamp is the document's first stamp, plus the rank of that weight. Taking the
    larger of two stamps needs no branch, which would mispredict.
    """
    tokens, starts, positions = occurrences
    sums, bits, groups, stamps = row
    levels, ranks, boundary = rule.levels, rule.ranks, len(sums)
    end = first_stamp = np.int64(-1)
    for n in range(starts[word], starts[word + 1]):
        _fetch_ahead(tokens, positions, n, len(ranks))
        position = np.int64(positions[np.uint64(n)])
        if position > end:
            end = rule.boundaries[_first_reaching(rule.boundaries, position)]
            first_stamp = (np.int64(n) + 1) * len(levels)

        for direction in (-1, 1):
            if direction < 0 and rule.ordered:
                continue
            place = position
            for distance in range(len(ranks)):
                place += direction
                column = tokens[np.uint64(place)]
                if column == boundary:
                    break
                so_far = max(stamps[column] - first_stamp, 0)
                largest = max(so_far, ranks[distance])
                stamps[column] = first_stamp + largest
                rise = levels[np.uint64(largest)] - levels[np.uint64(so_far)]
                _add(sums, bits, groups, column, rise)


@subroutine
def drain(row: Row, first_column: int, cells: Cells, start: int) -> int:
    """Move the sums from `first_column` on into `cells`, clear the row, and count the cells."""
    sums, bits, groups, _ = row
    columns, values = cells
    sums[-1] = 0  # gaps
    cell = start

    for group in range(len(groups)):
        if not groups[group]:
            continue
        groups[group] = False
        blocks = 0  # a bit for each that was touched
        for n in range(64):
            blocks |= (bits[np.uint64(64 * group + n)] != 0) << n
        while blocks:
            block = 64 * group + trailing_zeros(blocks)
            blocks &= blocks - 1
            left = bits[np.uint64(block)]
            bits[np.uint64(block)] = 0
            while left:
                column = 64 * block + trailing_zeros(left)
                left &= left - 1
                value = sums[np.uint64(column)]
                sums[np.uint64(column)] = 0
                columns[np.uint64(cell)] = column
                values[np.uint64(cell)] = value
                cell += (column >= first_column) & (value != 0)
    return cell - start


class Rows(NamedTuple):
    """Consecutive rows as CSR, with offsets from 0."""

    offsets: Ints
    columns: Numbers
    values: Numbers


class CellStore:
    """Append rows first, and read them afterwards."""

    def __init__(self, dtype: DTypeLike, most_in_memory: int, expected: int = 0) -> None:
        self._offsets = Spool(np.int64, most_in_memory // 8)
        self._offsets.append(np.zeros(1, np.int64))
        self._columns = Spool(np.int32, most_in_memory, expected)
        self._values = Spool(dtype, most_in_memory, expected)

    @staticmethod
    def block(first: int, offsets: Ints, columns: Ints, values: Numbers) -> Rows:
        """Return rows as `append` takes them."""
        return Rows(offsets, columns, values)

    def append(self, blocks: Sequence[Rows], threads: int = 1) -> None:
        """Add the next rows."""
        sizes = np.concatenate([np.diff(block.offsets) for block in blocks])
        self._offsets.append(len(self._values) + np.cumsum(sizes))
        self._columns.extend([block.columns for block in blocks], threads)
        self._values.extend([block.values for block in blocks], threads)

    def offsets(self, first: int, end: int) -> Ints:
        """Return where these rows begin, and where the last one ends."""
        return self._offsets[first : end + 1]

    def rows(self, first: int, end: int) -> Rows:
        """Return some of the rows."""
        offsets = self.offsets(first, end)
        cells = slice(offsets[0], offsets[-1])
        return Rows(offsets - offsets[0], self._columns[cells], self._values[cells])

    def matrix(self, n_columns: int) -> Csr:
        """Return all the rows with no copy. This outlives `close`."""
        # SciPy gives the columns the type of the offsets, so wide offsets are only used if needed.
        is_narrow = len(self._values) <= _MOST_NARROW_CELLS
        offsets = self._offsets[:].astype(np.int32 if is_narrow else np.int64)
        columns = self._columns.whole()
        if not is_narrow and not columns.flags.writeable:
            with closing(Spool(np.int64, 0)) as wide:
                for block in in_blocks(columns):
                    wide.append(block)
                columns = wide.whole()

        arrays: Any = self._values.whole(), columns, offsets
        matrix = sparse.csr_array(arrays, shape=(len(offsets) - 1, n_columns))
        matrix.has_canonical_format = True
        return matrix

    def close(self) -> None:
        """Give back the memory or the disk."""
        for spool in (self._offsets, self._columns, self._values):
            spool.close()


def count_rows(
    occurrences: Occurrences,
    rule: Rule,
    store: CellStore | PackedStore,
    cells_a_task: int,
    threads: int,
    advance: Advance,
) -> None:
    """Add a row for every word to `store`."""
    tokens, starts, _ = occurrences
    if len(rule.weights):
        visits_a_token = min(2 * len(rule.weights), len(tokens))
    else:
        visits_a_token = np.square(np.diff(rule.boundaries), dtype=np.float64).sum() / len(tokens)

    sizes = np.zeros(len(starts) - 1, dtype=np.int64)
    # A visit makes at most one cell, and 8 V of them outweigh making a row of scratch.
    visits_a_task = max(cells_a_task, 8 * len(sizes))
    cells_a_buffer = visits_a_task // _BUFFERS_A_TASK
    tasks, is_over = _cut_rows(starts, visits_a_token, visits_a_task), threading.Event()

    def count_some(rows: range) -> list[Any]:
        counted = _count_some(occurrences, rule, rows, sizes, cells_a_buffer, is_over)
        return [store.block(first, *some) for first, some in counted]

    with closing(ordered_map(count_some, tasks, threads, is_over)) as results:
        for first in range(0, len(tasks), threads):
            batch = tasks[first : first + threads]
            start, stop = batch[0].start, batch[-1].stop
            store.append([block for _ in batch for block in next(results)], threads)
            advance(int(starts[stop] - starts[start]), "")


def add_in_slices(
    tokens: Ints, positions: Ints, rule: Rule, row: Row, is_over: threading.Event | None = None
) -> None:
    """Add the windows around some positions into the row, in calls of bounded length."""
    step = 1 + _VISITS_A_SLICE // (2 * len(rule.weights))
    for start in range(0, len(positions), step):
        if is_over is None or not is_over.is_set():
            some = positions[start : start + step]
            _add_windows(Occurrences(tokens, np.array([0, len(some)]), some), rule, 0, row)


def _cut_rows(starts: Ints, visits_a_token: float, visits_a_task: int) -> list[range]:
    n_words = len(starts) - 1
    task_of_row = starts[:-1] * visits_a_token // visits_a_task
    is_long = np.diff(starts) * visits_a_token > _VISITS_A_SLICE  # such a row is a task alone
    is_edge = (np.diff(task_of_row) > 0) | is_long[1:] | is_long[:-1]
    edges = [0, *(np.flatnonzero(is_edge) + 1).tolist(), n_words]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


def _count_some(
    occurrences: Occurrences,
    rule: Rule,
    rows: range,
    sizes: Ints,
    cells_a_buffer: int,
    is_over: threading.Event,
) -> Iterator[tuple[int, Rows]]:
    """Yield a buffer of rows at a time, after the number of its first."""
    n_words = len(sizes)
    scratch = new_row(n_words, rule.weights.dtype, rule.binary)
    capacity = n_words + min(cells_a_buffer, n_words * len(rows))
    if len(rows) == 1 and not len(rule.boundaries):  # the others take time in the tokens alone
        tokens, starts, positions = occurrences
        add_in_slices(
            tokens, positions[starts[rows.start] : starts[rows.stop]], rule, scratch, is_over
        )
        occurrences = occurrences._replace(starts=np.zeros(rows.stop + 1, starts.dtype))

    by_largest = bool(rule.binary and (rule.weights != 1).any())
    by_document = len(rule.boundaries) > 0 and not by_largest
    way = [each or None for each in (not len(rule.boundaries), by_largest, by_document)]
    first = rows.start
    while first < rows.stop:
        cells = Cells(np.empty(capacity, np.int32), np.empty(capacity, rule.weights.dtype))
        end, n_cells = fill_rows(occurrences, rule, first, rows.stop, scratch, cells, sizes, *way)
        offsets = np.append(0, np.cumsum(sizes[first:end]))
        yield first, Rows(offsets, cells.columns[:n_cells], cells.values[:n_cells])
        first = end
