"""The loops that turn the words around each use into its context.

A stream holds word ids by falling frequency, with -1 before and after each document. A context has
48 coordinates for the bag of words in the window, and 32 for the two adjacent words. `table` has
shape (words + 1, 112): what each word adds to the bag, and what it adds as the word just before and
as the word just after. Its last row is zero, and serves all rarer words.

There are three *views* of a document's uses, each as wide as a context. Their mean context gives
the distance. The test takes the part of it that a second sense would explain, and how often each of
the word's collocates is near.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, vectorised_kernel

BAG_DIMS, ADJACENT_DIMS = 48, 32  # three AVX-512 registers, and two
DIMS, TABLE_WIDTH = BAG_DIMS + ADJACENT_DIMS, BAG_DIMS + 2 * ADJACENT_DIMS
WINDOW = 10
_WEIGHTS = [1 if k <= 2 else k**-0.5 for k in range(1, WINDOW + 1)]  # by the distance from the use
_AHEAD = 8  # uses; the tokens around a word's next use are never in the cache

# These were chosen on changes planted in Wikipedia AB, and between parties other than the AfD and
# the Greens in the Bundestag.
_WEIGHT_POWER = 0.25  # a source with n uses weighs n to this power, since they resemble each other
_ADJACENT_GAIN = 2.0  # in the mixture, where the adjacent words count as much as the bag
_CONCENTRATION = 6.0  # of the word's usual sense
_FEWEST_SOURCES = 3  # in which a collocate stands near the word
_LEAST_LIFT = 2.0  # a collocate is this much more frequent near the word than anywhere
# A collocate with a share f of the tokens, which is seen r times near a use, has the weight
# (min(1, t / f) / (r + r₀))^¼. Function words and fixed phrases then do not drown the rest.
_COMMON_SHARE, _LOW_RATE = 1e-4, 0.02  # t and r₀

N_VIEWS = 3


def _emit_add_direction(_: Any, vectors: Any, windows: Any, out: Any, row: Any) -> Any:
    """Add v / |v| to the bag of out[row], for v = Σ w_j vectors[windows[row, j]], unless v = 0.

    This holds v in registers. numba's own loops would store it after every term.
    """
    single, index = ir.FloatType(), ir.IntType(64)
    vector, flags = ir.VectorType(single, BAG_DIMS), ("contract", "reassoc")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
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
        numbers = builder.gep(numbers, [builder.mul(arguments[3], index(2 * WINDOW))])
        for term, weight in enumerate(2 * _WEIGHTS):
            number = builder.sext(builder.load(builder.gep(numbers, [index(term)])), index)
            terms = builder.load(pointer(table, number, TABLE_WIDTH), align=4)
            total = add_product(total, vector([float(weight)] * BAG_DIMS), terms)

        module, kind = builder.module, ir.FunctionType(single, [single, vector])
        add_lanes = module.declare_intrinsic(f"llvm.vector.reduce.fadd.v{BAG_DIMS}f32", fnty=kind)
        square = builder.call(add_lanes, [single(0), builder.fmul(total, total)], fastmath=flags)
        with builder.if_then(builder.fcmp_ordered(">", square, single(0)), likely=True):
            norm = builder.call(module.declare_intrinsic("llvm.sqrt", [single]), [square])
            scale = builder.insert_element(total, builder.fdiv(single(1), norm), index(0))
            scale = builder.shuffle_vector(
                scale, scale, ir.VectorType(ir.IntType(32), BAG_DIMS)(None)
            )
            place = pointer(target, arguments[3], DIMS)
            builder.store(add_product(builder.load(place, align=4), scale, total), place, align=4)

    return types.void(vectors, windows, out, types.int64), emit


def _emit_prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(function, [address, number(0), number(3), number(1)])  # read, keep, data

    return types.void(array, types.int64), emit


_add_direction: Callable[[Floats, Ints, Floats, int], None] = intrinsic(_emit_add_direction)
_prefetch: Callable[[Ints, int], None] = intrinsic(_emit_prefetch)


@kernel
def read_windows(
    ids: Ints, places: Ints, lasts: Ints, own: Ints, rings: Ints, unknown: int
) -> Ints:
    """Return the words before each use and then those after it, each from the nearest outwards.

    A use is ids[place:last + 1]. If rings[use] is not 0, it is the document's length, and a window
    goes on from its other end. Rare words, the `own` ones and empty places are all `unknown`.
    """
    windows = np.empty((len(places), 2 * WINDOW), np.int32)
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
                if word < 0 and rings[use]:
                    place -= step * rings[use]
                    word = ids[np.uint64(place)]
                elif word < 0:  # the document's edge, which all further steps will meet again
                    place -= step
                # A word's own frequency must not enter its contexts.
                is_skipped = word < 0
                if np.uint64(word - least) <= spread:
                    is_skipped |= own[np.searchsorted(own, word)] == word
                windows[use, side * WINDOW + k] = unknown if is_skipped else min(word, unknown)
    return windows


@vectorised_kernel
def contexts_in(windows: Ints, table: Floats) -> Floats:
    """Return the context of each use."""
    contexts = np.zeros((len(windows), DIMS), np.float32)
    for use in range(len(windows)):
        _add_direction(table, windows, contexts, use)
        before, after = np.uint64(windows[use, 0]), np.uint64(windows[use, WINDOW])
        for k in range(BAG_DIMS, DIMS):
            contexts[use, k] = table[before, k] + table[after, k + ADJACENT_DIMS]
    return contexts


@kernel
def weigh_uses(
    windows: Ints, unknown: int, of_uses: Ints, sources: Ints, worths: Floats
) -> tuple[Ints, Floats, Ints, Floats]:
    """Return the documents that use a word and their weights, and each use's row and part in it.

    `of_uses` holds each use's document. A use counts by its document's worth, and has no part if no
    known word is near it. The weights add up to 1, and so do the parts of each row.
    """
    documents, counts = np.empty(len(windows), np.int64), np.zeros(len(windows))
    rows, parts, n_rows = np.zeros(len(windows), np.int64), np.zeros(len(windows), np.float32), 0
    for use, document in enumerate(of_uses):
        for k in range(2 * WINDOW):
            if windows[use, k] != unknown:
                n_rows += n_rows == 0 or documents[n_rows - 1] != document
                documents[n_rows - 1], rows[use], parts[use] = document, n_rows - 1, 1
                counts[n_rows - 1] += 1
                break
    for use in range(len(rows)):
        parts[use] /= max(counts[rows[use]], 1)

    weights, first, n_uses, total = np.empty(n_rows), 0, 0.0, 0.0
    for last in range(n_rows):
        weights[last] = counts[last] * worths[documents[last]]
        n_uses += weights[last]
        if last + 1 == n_rows or sources[documents[last + 1]] != sources[documents[last]]:
            of_source = min(n_uses, n_uses**_WEIGHT_POWER)  # a copy may hold under one use
            for row in range(first, last + 1):
                weights[row] *= of_source / n_uses
            first, n_uses, total = last + 1, 0.0, total + of_source
    for row in range(n_rows):
        weights[row] /= total
    return documents[:n_rows], weights, rows, parts


@vectorised_kernel
def add_uses(contexts: Floats, rows: Ints, parts: Floats, view: int, out: Floats) -> None:
    """Add each use's part of its context to out[row, view]."""
    for use, row in enumerate(rows):
        if parts[use] > 0:
            part, source, target = parts[use], contexts[use], out[row, view]
            for k in range(DIMS):
                target[k] += part * source[k]


@vectorised_kernel
def add_second_sense(
    contexts: Floats, weights: Floats, rows: Ints, parts: Floats, view: int, out: Floats
) -> None:
    """Add each context by the chance that it is not of the usual sense. They are overwritten.

    A new sense changes only some uses, which a mean dilutes with the rest. If contexts x of unit
    length are Gaussian about either the word's mean m or the corpus's, which is 0, the second has
    the responsibility 1 / (1 + exp(κ (x·m - |m|² / 2))). These are scaled to average 1.
    """
    mean = np.zeros(DIMS, np.float32)
    for use in range(len(rows) if len(weights) else 0):
        context, square = contexts[use], np.float32(0)
        for k in range(BAG_DIMS, DIMS):
            context[k] *= np.float32(_ADJACENT_GAIN)
        for k in range(DIMS):
            square += context[k] * context[k]
        scale = np.float32(1 / np.sqrt(square) if square else 0)
        weight = np.float32(weights[rows[use]] * parts[use])
        for k in range(DIMS):
            context[k] *= scale
            mean[k] += weight * context[k]

    chances, total = np.zeros(len(rows), np.float32), 0.0
    for use in range(len(rows) if len(weights) else 0):
        context, nearness = contexts[use], np.float32(0)
        for k in range(DIMS):
            nearness += (context[k] - np.float32(0.5) * mean[k]) * mean[k]
        chances[use] = parts[use] / (1 + np.exp(np.float32(_CONCENTRATION) * nearness))
        total += weights[rows[use]] * chances[use]
    for use in range(len(rows) if total else 0):
        chances[use] /= total
    add_uses(contexts, rows, chances, view, out)


@kernel
def collocates(
    windows: Ints, weights: Floats, rows: Ints, parts: Floats, sources: Ints, shares: Floats
) -> tuple[Ints, Floats]:
    """Return the words that are most often near a word and seldom elsewhere, with their weights.

    `sources` holds each row's source, and `shares` each known word's share of the tokens.
    """
    rates, n_sources = np.zeros(len(shares) + 1, np.float32), np.zeros(len(shares) + 1, np.int32)
    last_source = np.empty(len(shares) + 1, np.int32)  # read only once it is written
    candidates, n_candidates = np.empty(len(shares) + 1, np.int32), 0
    for use, row in enumerate(rows):
        for k in range(2 * WINDOW if parts[use] else 0):
            word = np.uint64(windows[use, k])
            rates[word] += weights[row] * parts[use]
            if not n_sources[word] or last_source[word] != sources[row]:
                n_sources[word], last_source[word] = n_sources[word] + 1, sources[row]
                if n_sources[word] == _FEWEST_SOURCES and word < len(shares):
                    candidates[n_candidates], n_candidates = word, n_candidates + 1

    words, gains, merits = np.full(DIMS, len(shares)), np.zeros(DIMS), np.zeros(DIMS)
    weakest, least_rate = 0, _LEAST_LIFT * 2 * WINDOW
    for word in candidates[:n_candidates]:
        square = np.sqrt(min(1, _COMMON_SHARE / shares[word]) / (rates[word] + _LOW_RATE))
        merit = square * rates[word] * (1 - 1 / n_sources[word])
        if rates[word] > least_rate * shares[word] and merit > merits[weakest]:
            words[weakest], gains[weakest], merits[weakest] = word, np.sqrt(square), merit
            for column in range(DIMS):
                if merits[column] < merits[weakest]:
                    weakest = column
    return words, gains


@kernel
def add_collocates(
    windows: Ints,
    unknown: int,
    words: Ints,
    gains: Floats,
    rows: Ints,
    parts: Floats,
    view: int,
    out: Floats,
) -> None:
    """Add each sighting of words[column] to out[row, view, column]."""
    columns = np.zeros(unknown + 1, np.uint8)
    for place, word in enumerate(words):
        columns[word] = place + 1 if gains[place] else 0
    for use, row in enumerate(rows):
        for k in range(2 * WINDOW if parts[use] else 0):
            column = np.int64(columns[np.uint64(windows[use, k])]) - 1
            if column >= 0:
                out[row, view, column] += parts[use] * gains[column]


@vectorised_kernel
def remove_rescaling(weights: Floats, views: Floats) -> None:
    """Take from each row its deviation along the mean: in a bag, adjacent part, or collocates."""
    for view in range(views.shape[1]):
        centre = np.zeros(DIMS, np.float32)
        for row, weight in enumerate(weights):
            for k in range(DIMS):
                centre[k] += np.float32(weight) * views[row, view, k]
        seam = DIMS if view == N_VIEWS - 1 else BAG_DIMS
        for start, end in ((0, seam), (seam, DIMS)):
            square = np.float32(0)
            for k in range(start, end):
                square += centre[k] ** 2
            for row in range(len(views) if square else 0):
                along = -square
                for k in range(start, end):
                    along += centre[k] * views[row, view, k]
                for k in range(start, end):
                    views[row, view, k] -= along / square * centre[k]
