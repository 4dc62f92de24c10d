"""The loops that turn the words around each use into its context.

A stream holds word ids by falling frequency, with -1 before and after each document. A context has
48 coordinates for the bag of words in the window, and 16 for the two adjacent words. `table` has
shape (words + 1, 80): what each word adds to the bag, and what it adds as the word just before and
as the word just after. Its last row is zero, and serves all rarer words.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import vectorised_kernel

BAG_DIMS, ADJACENT_DIMS = 48, 16  # three AVX-512 registers, and one
DIMS, TABLE_WIDTH = BAG_DIMS + ADJACENT_DIMS, BAG_DIMS + 2 * ADJACENT_DIMS
WINDOW = 10
_WEIGHTS = [1 if k <= 2 else k**-0.5 for k in range(1, WINDOW + 1)]  # by the distance from the use
_AHEAD = 8  # uses; the tokens around a word's next use are never in the cache


def _emit_add_direction(_: Any, vectors: Any, rows: Any, out: Any, row: Any) -> Any:
    """Add v / |v| to the bag of out[row], for v = Σ w_j vectors[rows[j]]. Return whether v ≠ 0.

    This holds v in registers. numba's own loops would store it after every term.
    """
    single, index = ir.FloatType(), ir.IntType(64)
    vector, flags = ir.VectorType(single, BAG_DIMS), ("contract", "reassoc")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, numbers, target = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )

        def pointer(data: Any, row: Any, width: int) -> Any:
            first = builder.gep(data, [builder.mul(row, index(width))])
            return builder.bitcast(first, vector.as_pointer())

        def add_product(total: Any, factor: Any, terms: Any) -> Any:
            return builder.fadd(total, builder.fmul(factor, terms, flags=flags), flags=flags)

        total = vector([0.0] * BAG_DIMS)
        for term, weight in enumerate(2 * _WEIGHTS):
            number = builder.load(builder.gep(numbers, [index(term)]))
            terms = builder.load(pointer(table, number, TABLE_WIDTH), align=4)
            total = add_product(total, vector([float(weight)] * BAG_DIMS), terms)

        module, kind = builder.module, ir.FunctionType(single, [single, vector])
        add_lanes = module.declare_intrinsic(f"llvm.vector.reduce.fadd.v{BAG_DIMS}f32", fnty=kind)
        square = builder.call(add_lanes, [single(0), builder.fmul(total, total)], fastmath=flags)
        is_known = builder.fcmp_ordered(">", square, single(0))
        with builder.if_then(is_known, likely=True):
            norm = builder.call(module.declare_intrinsic("llvm.sqrt", [single]), [square])
            scale = builder.insert_element(total, builder.fdiv(single(1), norm), index(0))
            scale = builder.shuffle_vector(
                scale, scale, ir.VectorType(ir.IntType(32), BAG_DIMS)(None)
            )
            place = pointer(target, arguments[3], DIMS)
            builder.store(add_product(builder.load(place, align=4), scale, total), place, align=4)
        return is_known

    return types.boolean(vectors, rows, out, types.int64), emit


def _emit_prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(function, [address, number(0), number(3), number(1)])  # read, keep, data

    return types.void(array, types.int64), emit


_add_direction: Callable[[Floats, Ints, Floats, int], bool] = intrinsic(_emit_add_direction)
_prefetch: Callable[[Ints, int], None] = intrinsic(_emit_prefetch)


@vectorised_kernel
def sum_contexts(
    ids: Ints,
    places: Ints,
    lasts: Ints,
    own: Ints,
    table: Floats,
    targets: Ints,
    rings: Ints,
    out: Floats,
) -> Ints:
    """Add each use's context to out[target]. Return how many each row received.

    A use is ids[place:last + 1]. One with no known word nearby adds nothing. If
    rings[target] is not 0, it is the document's length, and a window goes on from its other end.
    """
    counts = np.zeros(len(out), np.int64)
    rows, unknown = np.empty(2 * WINDOW, np.int64), len(table) - 1
    least, spread = own[0], np.uint64(own[-1] - own[0])
    for use in range(len(places)):
        ahead = places[min(use + _AHEAD, len(places) - 1)]
        for offset in (-WINDOW, 0, WINDOW):
            _prefetch(ids, ahead + offset)

        for side in range(2):
            step, place = 2 * side - 1, lasts[use] if side else places[use]
            for k in range(WINDOW):
                place += step
                word = ids[np.uint64(place)]
                if word < 0 and rings[targets[use]]:
                    place -= step * rings[targets[use]]
                    word = ids[np.uint64(place)]
                elif word < 0:  # the document's edge, which all further steps will meet again
                    place -= step
                # A word's own frequency must not enter its contexts.
                is_skipped = word < 0
                if np.uint64(word - least) <= spread:
                    is_skipped |= own[np.searchsorted(own, word)] == word
                rows[side * WINDOW + k] = unknown if is_skipped else min(word, unknown)
        counts[targets[use]] += _add_direction(table, rows, out, targets[use])
        target, before, after = np.uint64(targets[use]), np.uint64(rows[0]), np.uint64(rows[WINDOW])
        for k in range(BAG_DIMS, DIMS):
            out[target, k] += table[before, k] + table[after, k + ADJACENT_DIMS]
    return counts


@vectorised_kernel
def remove_rescaling(weights: Floats, means: Floats) -> None:
    """Take from each row its deviation along the mean, in the bag and in the adjacent part."""
    centre = np.zeros(DIMS, np.float32)
    for row, weight in enumerate(weights):
        for k in range(DIMS):
            centre[k] += np.float32(weight) * means[row, k]
    for start, end in ((0, BAG_DIMS), (BAG_DIMS, DIMS)):
        square = np.float32(0)
        for k in range(start, end):
            square += centre[k] ** 2
        for row in range(len(means) if square else 0):
            along = -square
            for k in range(start, end):
                along += centre[k] * means[row, k]
            for k in range(start, end):
                means[row, k] -= along / square * centre[k]


@vectorised_kernel
def document_means(
    ids: Ints,
    documents: Ints,
    units: Ints,
    worths: Floats,
    rings: Ints,
    places: Ints,
    lasts: Ints,
    own: Ints,
    table: Floats,
) -> tuple[Ints, Floats, Floats]:
    """Return the documents that use a word, their weights, and their mean contexts.

    A unit with n uses weighs √n, since uses within a unit resemble each other. Weights sum to 1.
    A use counts by its document's worth. `documents` holds each use's document, and is overwritten.
    """
    targets, row, last = np.empty(len(places), np.int64), -1, -1
    for use in range(len(places)):
        row, last = row + (documents[use] != last), documents[use]
        targets[use], documents[row] = row, last
    means = np.zeros((row + 1, DIMS), np.float32)
    counts = sum_contexts(
        ids, places, lasts, own, table, targets, rings[documents[: row + 1]], means
    )

    weights, n_rows = np.empty(len(counts)), 0
    for row, count in enumerate(counts):
        if count:
            documents[n_rows], scale = documents[row], np.float32(1 / count)
            weights[n_rows] = count * worths[documents[n_rows]]
            for k in range(DIMS):
                means[n_rows, k] = scale * means[row, k]
            n_rows += 1

    first, n_uses, total = 0, 0.0, 0.0
    for last in range(n_rows):
        n_uses += weights[last]
        if last + 1 == n_rows or units[documents[last + 1]] != units[documents[last]]:
            for row in range(first, last + 1):
                weights[row] /= np.sqrt(n_uses)
            first, n_uses, total = last + 1, 0.0, total + np.sqrt(n_uses)
    return documents[:n_rows], weights[:n_rows] / total, means[:n_rows]
