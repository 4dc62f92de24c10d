"""One word's weighted regression, over the documents that use it."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, vectorised_kernel

_COLLINEAR = 1e-9  # the share of a column's variance that the earlier columns must leave
_MOST_LEVERAGE = 0.9  # so that a unit which a covariate singles out does not divide by zero


@kernel
def _end_of_unit(units: Ints, documents: Ints, first: int, n_rows: int) -> int:
    last = first + 1
    while last < n_rows and units[documents[last]] == units[documents[first]]:
        last += 1
    return last


@vectorised_kernel
def _generalised_inverse(gram: Floats) -> Floats:
    """Invert by Gauss-Jordan sweeps (Goodnight 1979), with zeros for the collinear columns."""
    size, swept = len(gram), gram.copy()
    for pivot in range(size):
        diagonal = swept[pivot, pivot]
        if not diagonal > _COLLINEAR * gram[pivot, pivot]:
            for k in range(size):
                swept[pivot, k] = swept[k, pivot] = 0
            continue
        swept[pivot, pivot] = 1
        for k in range(size):
            swept[pivot, k] /= diagonal
        for row in range(size):
            factor = swept[row, pivot]
            if row != pivot and factor != 0:
                swept[row, pivot] = 0
                for k in range(size):
                    swept[row, k] -= factor * swept[pivot, k]
    return swept


@vectorised_kernel
def inverse_gram(
    documents: Ints, weights: Floats, columns: Ints, values: Floats, width: int
) -> Floats:
    """Return (AᵀWA)⁻, where row d of the covariates A has values[d] in columns[d]."""
    gram = np.zeros((width, width))
    for row, document in enumerate(documents):
        for a in range(columns.shape[1]):
            weighted = weights[row] * values[document, a]
            for b in range(columns.shape[1]):
                gram[columns[document, a], columns[document, b]] += weighted * values[document, b]
    return _generalised_inverse(gram)


@vectorised_kernel
def residualise(
    table: Floats, documents: Ints, weights: Floats, columns: Ints, values: Floats, inverse: Floats
) -> None:
    """Replace each column of `table` by its residual from weighted least squares on A."""
    width, dims = len(inverse), table.shape[1]
    moments, coefficients = np.zeros((width, dims)), np.zeros((width, dims))
    for row, document in enumerate(documents):
        for a in range(columns.shape[1]):
            column, weighted = columns[document, a], weights[row] * values[document, a]
            for k in range(dims):
                moments[column, k] += weighted * table[row, k]
    for a in range(width):
        for b in range(width if inverse[a, a] else 0):  # a rare word misses most categories
            if inverse[a, b]:
                for k in range(dims):
                    coefficients[a, k] += inverse[a, b] * moments[b, k]
    for row, document in enumerate(documents):
        for a in range(columns.shape[1]):
            column, value = columns[document, a], values[document, a]
            for k in range(dims):
                table[row, k] -= value * coefficients[column, k]


@vectorised_kernel
def _leverage_scales(
    contrasts: Floats,
    documents: Ints,
    weights: Floats,
    units: Ints,
    columns: Ints,
    values: Floats,
    inverse: Floats,
) -> Floats:
    """Return 1 / √(1 - h) for each row, where h is its unit's leverage along the contrasts.

    h = tr(mᵀ (AᵀWA)⁻ m) / Σ w |c|², with m = Σ w a cᵀ over the unit. It is the usual leverage for
    a unit of one document, and near zero for a unit that is on both sides of the comparison.
    """
    scales, n_contrasts = np.empty(len(documents)), contrasts.shape[1]
    moments, touched = np.zeros((len(inverse), n_contrasts)), np.empty(len(inverse), np.int64)
    last_seen = np.full(len(inverse), -1)
    first = 0
    while first < len(documents):
        last = _end_of_unit(units, documents, first, len(documents))
        n_touched, total, explained = 0, 0.0, 0.0
        for row in range(first, last):
            for j in range(n_contrasts):
                total += weights[row] * contrasts[row, j] ** 2
            for a in range(columns.shape[1]):
                column = columns[documents[row], a]
                if last_seen[column] != first:
                    last_seen[column], touched[n_touched] = first, column
                    n_touched += 1
                    for j in range(n_contrasts):
                        moments[column, j] = 0
                for j in range(n_contrasts):
                    moments[column, j] += (
                        weights[row] * values[documents[row], a] * contrasts[row, j]
                    )
        for a in range(n_touched):
            for b in range(n_touched):
                entry = inverse[touched[a], touched[b]]
                for j in range(n_contrasts):
                    explained += entry * moments[touched[a], j] * moments[touched[b], j]

        leverage = min(explained / total, _MOST_LEVERAGE) if total > 0 else 0.0
        for row in range(first, last):
            scales[row] = 1 / np.sqrt(1 - leverage)
        first = last
    return scales


@vectorised_kernel
def _add_products(
    contrasts: Floats, table: Floats, weights: Floats, scales: Floats, blocks: Ints, out: Floats
) -> None:
    """Add w s c xᵀ to out[block], and w c xᵀ to out[-1], for each row."""
    total = len(out) - 1
    for row, block in enumerate(blocks):
        for j in range(contrasts.shape[1]):
            plain = np.float32(weights[row] * contrasts[row, j])
            scaled = np.float32(plain * scales[row])
            for k in range(table.shape[1]):
                out[block, j, k] += scaled * table[row, k]
                out[total, j, k] += plain * table[row, k]


@vectorised_kernel
def _known_changes(levels: Ints, weights: Floats, n_levels: int) -> Floats:
    """Return a step at the word's median level, and a steady drift that gives the same evidence."""
    shares = np.zeros(n_levels)
    for row, level in enumerate(levels):
        shares[level] += weights[row]
    ranks, median, least, below = np.empty(n_levels), 0, 1.0, 0.0
    for level in range(n_levels):
        ranks[level], below = below + shares[level] / 2, below + shares[level]
        if abs(below - 0.5) < least:
            median, least = level, abs(below - 0.5)

    changes = np.empty((len(levels), 2), np.float32)
    for row, level in enumerate(levels):
        changes[row, 0], changes[row, 1] = level > median, np.pi / 2 * ranks[level]
    return changes


@vectorised_kernel
def _is_step_absorbed(contrasts: Floats, changes: Floats, weights: Floats) -> bool:
    """Return whether the covariates leave under half as much of the step as of the drift."""
    step, drift = 0.0, 0.0
    for row, weight in enumerate(weights):
        step += weight * contrasts[row, 0] * changes[row, 0]
        drift += weight * contrasts[row, 0] * changes[row, 1]
    return abs(step) < abs(drift) / 2


@vectorised_kernel
def _square_norm(
    table: Floats, weights: Floats, blocks: Ints, n_blocks: int
) -> tuple[float, float]:
    """Return the rows' squared mean, from pairs of different blocks, and its standard error."""
    mean = np.zeros(table.shape[1])
    sums, shares = np.zeros((n_blocks, len(mean))), np.zeros(n_blocks)
    for row, block in enumerate(blocks):
        shares[block] += weights[row]
        for k in range(len(mean)):
            sums[block, k] += weights[row] * table[row, k]
    products, pairs, variance = 0.0, 1.0, 0.0
    for block in range(n_blocks):
        pairs -= shares[block] ** 2
        for k in range(len(mean)):
            mean[k] += sums[block, k]
            products -= sums[block, k] ** 2
    for k in range(len(mean)):
        products += mean[k] ** 2
    for block in range(n_blocks):
        along = 0.0
        for k in range(len(mean)):
            along += mean[k] * (sums[block, k] - shares[block] * mean[k])
        variance += 4 * along**2
    return (products / pairs, np.sqrt(variance / pairs)) if pairs > _COLLINEAR else (0.0, 0.0)


@vectorised_kernel
def _midpoint(
    means: Floats, signal: Floats, groups: Ints, weights: Floats, blocks: Ints, n_blocks: int
) -> tuple[float, float, float]:
    """Return |m|² for the groups' midpoint m, its standard error, and the spread s.

    A group with a share W weighs W (1 - W), as among the pairs of groups. If these are d apart, as
    the rows of `signal` are for d = 1, then their mean squared norm is |m|² + s d².
    """
    shares, balanced, total = np.zeros(groups.max() + 1), np.empty(len(weights)), 0.0
    for row, group in enumerate(groups):
        shares[group] += weights[row]
    for row, group in enumerate(groups):
        balanced[row] = weights[row] * max(1 - shares[group], _COLLINEAR)
        total += balanced[row]

    spread = 0.0
    for row in range(len(weights)):
        balanced[row] /= total
        for k in range(signal.shape[1]):
            spread += balanced[row] * signal[row, k] ** 2
    spread -= _square_norm(signal, balanced, blocks, n_blocks)[0]
    square_norm, error = _square_norm(means, balanced, blocks, n_blocks)
    return square_norm, error, spread


@vectorised_kernel
def _pooled_noise(
    contrasts: Floats,
    means: Floats,
    documents: Ints,
    weights: Floats,
    units: Ints,
    blocks: Ints,
    out: Floats,
) -> None:
    """Write each block's sum of w (x, c), scaled to show the noise if all units were equally noisy.

    If a unit's x has covariance Σ, the squared products of different rows add up to κ² tr Σ², where
    κ times the information times Σ is the covariance of the scores.
    """
    squares, moments = np.zeros(len(out)), np.zeros(contrasts.shape[1])
    of_units, of_documents, weight = 0.0, 0.0, 0.0
    for row, block in enumerate(blocks):
        weight += weights[row]
        for k in range(means.shape[1]):
            out[block, k] += np.float32(weights[row]) * means[row, k]
        for j in range(len(moments)):
            out[block, means.shape[1] + j] += weights[row] * contrasts[row, j]
            moments[j] += weights[row] * contrasts[row, j]
            of_documents += weights[row] * contrasts[row, j] ** 2
        if row + 1 == len(blocks) or units[documents[row + 1]] != units[documents[row]]:
            squares[block], weight = squares[block] + weight**2, 0.0
            for j in range(len(moments)):
                of_units, moments[j] = of_units + moments[j] ** 2, 0

    total, pairs = 0.0, 0.0
    for square in squares:
        total, pairs = total + square, pairs + 2 * total * square
    scale = np.sqrt(of_units / of_documents / np.sqrt(pairs)) if pairs * of_documents > 0 else 0.0
    for block in range(len(out)):
        for k in range(out.shape[1]):
            out[block, k] *= scale


@vectorised_kernel
def score_word(
    documents: Ints,
    weights: Floats,
    means: Floats,
    design: tuple[Ints, Ints, Ints, Floats, bool, Ints, Floats, int],
    scores: Floats,
    information: Floats,
    noise: Floats,
) -> tuple[tuple[float, float, float], Floats, Floats]:
    """Regress a word's contexts on the contrasts, given the covariates. `means` is overwritten.

    With c, x and s the residuals of a document's contrasts, its context and a known change over
    time, this adds w c xᵀ to `scores` and w c (c, s)ᵀ to `information`. Each has a row for each
    block, corrected for leverage, and a last one with the plain total. An `information` with only
    that row is left to the caller. It writes `_pooled_noise` to `noise`, and returns `_midpoint`,
    each document's c, and its correction.
    """
    units, all_blocks, all_levels, coding, is_trend, columns, values, width = design
    n_rows, n_contrasts, n_blocks = len(documents), coding.shape[1], len(scores) - 1
    blocks, levels = np.empty(n_rows, np.int64), np.empty(n_rows, np.int64)
    contrasts = np.empty((n_rows, n_contrasts), np.float32)
    if not n_rows:
        return (0.0, 0.0, 0.0), contrasts, weights
    for row, document in enumerate(documents):
        blocks[row], levels[row] = all_blocks[document], all_levels[document]
        for j in range(n_contrasts):
            contrasts[row, j] = coding[levels[row], j]
    changes = _known_changes(levels, weights, len(coding))
    signal, groups = contrasts, levels
    if is_trend:
        signal, groups = changes[:, :1].copy(), changes[:, 0].astype(np.int64)
    midpoint = _midpoint(means, signal, groups, weights, blocks, n_blocks)

    inverse = inverse_gram(documents, weights, columns, values, width)
    for table in (contrasts, changes, means):
        residualise(table, documents, weights, columns, values, inverse)
    change = int(_is_step_absorbed(contrasts, changes, weights))
    with_change = np.empty((n_rows, n_contrasts + 1), np.float32)
    for row in range(n_rows):
        for j in range(n_contrasts):
            with_change[row, j] = contrasts[row, j]
        with_change[row, n_contrasts] = changes[row, change]

    scales = _leverage_scales(contrasts, documents, weights, units, columns, values, inverse)
    _add_products(contrasts, means, weights, scales, blocks, scores)
    if len(information) > 1:
        _add_products(contrasts, with_change, weights, scales, blocks, information)
    _pooled_noise(contrasts, means, documents, weights, units, blocks, noise)
    return midpoint, contrasts, scales
