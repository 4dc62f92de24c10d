"""One word's weighted regression, over the documents that use it.

A `views` array has shape (documents, views, dims), and the first view is the mean context.
"""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, vectorised_kernel

_COLLINEAR = 1e-9  # the share of a column's variance that the earlier columns must leave
_MOST_LEVERAGE = 0.9  # so that a unit which a covariate singles out does not divide by zero
_RANK_TOLERANCE, _LEAST_VARIANCE = 1e-4, 1e-6  # of a contrast: against the largest, and in itself
_DIMS = 80  # of a view, as in `context_kernels`. Loops of a known length are twice as fast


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
    order: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    inverse: Floats,
) -> Floats:
    """Return w / √(1 - h) for each row, where h is its unit's leverage along the contrasts.

    h = tr(mᵀ (AᵀWA)⁻ m) / Σ w |c|², with m = Σ w a cᵀ over the unit. It is the usual leverage for
    a unit of one document, and near zero for a unit that is on both sides of the comparison.
    """
    scaled, n_contrasts = np.empty(len(documents)), contrasts.shape[1]
    moments, touched = np.zeros((len(inverse), n_contrasts)), np.empty(len(inverse), np.int64)
    last_seen = np.full(len(inverse), -1)
    for unit in range(len(starts) - 1):
        n_touched, total, explained = 0, 0.0, 0.0
        for place in range(starts[unit], starts[unit + 1]):
            row = order[place]
            for j in range(n_contrasts):
                total += weights[row] * contrasts[row, j] ** 2
            for a in range(columns.shape[1]):
                column = columns[documents[row], a]
                if last_seen[column] != unit:
                    last_seen[column], touched[n_touched] = unit, column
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
        for place in range(starts[unit], starts[unit + 1]):
            scaled[order[place]] = weights[order[place]] / np.sqrt(1 - leverage)
    return scaled


@vectorised_kernel
def add_products(left: Floats, right: Floats, weights: Floats, blocks: Ints, out: Floats) -> None:
    """Add w l rᵀ to out[block], for each row."""
    for row, block in enumerate(blocks):
        for j in range(left.shape[1]):
            factor = np.float32(weights[row] * left[row, j])
            for k in range(right.shape[1]):
                out[block, j, k] += factor * right[row, k]


@vectorised_kernel
def add_scores(left: Floats, views: Floats, weights: Floats, blocks: Ints, out: Floats) -> None:
    """Do as `add_products`, for each view that `out` has."""
    for row, block in enumerate(blocks):
        for view in range(len(out)):
            for j in range(left.shape[1]):
                factor = np.float32(weights[row] * left[row, j])
                for k in range(_DIMS):
                    out[view, block, j, k] += factor * views[row, view, k]


@vectorised_kernel
def _cross(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Return Σ w l rᵀ."""
    weighted = np.empty(left.shape, np.float32)
    for row, weight in enumerate(weights):
        for j in range(left.shape[1]):
            weighted[row, j] = weight * left[row, j]
    return np.dot(weighted.T, right)


@vectorised_kernel
def _orthonormal(contrasts: Floats, weights: Floats) -> Floats:
    """Return an orthonormal basis of the columns, by Cholesky's method, with zeros for the rest."""
    gram, size = _cross(contrasts, contrasts, weights), contrasts.shape[1]
    root, least = np.zeros((size, size), np.float32), _LEAST_VARIANCE
    for j in range(size):
        root[j, j], least = 1, max(least, _RANK_TOLERANCE * gram[j, j])
    for pivot in range(size):
        diagonal = gram[pivot, pivot]
        for row in range(pivot + 1, size if diagonal > least else 0):
            factor = gram[row, pivot] / diagonal
            for k in range(size):
                gram[row, k] -= factor * gram[pivot, k]
                root[row, k] -= factor * root[pivot, k]
        for k in range(size):
            root[pivot, k] *= 1 / np.sqrt(diagonal) if diagonal > least else 0
    return np.dot(contrasts, root.T)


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
def regress(
    documents: Ints,
    weights: Floats,
    views: Floats,
    design: tuple[Ints, Ints, Ints, Floats, Floats, int],
    covariates: tuple[Ints, Floats, int],
) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """Replace the views by what the covariates leave of them.

    `design` has each document's cell, level and group, the codes of the cells and of the groups,
    and the number of times. Return the residuals of the contrasts and of a known difference of
    size 1, (AᵀWA)⁻, and for `_midpoint` that difference itself and its sides. The known difference
    lies between any two groups, or comes at the median time, or both.
    """
    all_cells, all_levels, all_groups, coding, codes, n_times = design
    n_rows, width = len(documents), codes.shape[1]
    contrasts, sides = np.empty((n_rows, coding.shape[1]), np.float32), np.empty(n_rows, np.int64)
    for row, document in enumerate(documents):
        sides[row] = all_levels[document]
        for j in range(coding.shape[1]):
            contrasts[row, j] = coding[all_cells[document], j]
    changes = (
        _known_changes(sides, weights, n_times) if n_times else np.ones((n_rows, 2), np.float32)
    )

    steps, drifts = np.empty((n_rows, width), np.float32), np.empty((n_rows, width), np.float32)
    known = np.empty((n_rows, 1 if n_times else width), np.float32)
    for row, document in enumerate(documents):
        for j in range(width):
            steps[row, j] = changes[row, 0] * codes[all_groups[document], j]
            drifts[row, j] = changes[row, 1] * codes[all_groups[document], j]
        for j in range(known.shape[1]):
            known[row, j] = changes[row, 0] if n_times else steps[row, j]
        if n_times:
            sides[row] = changes[row, 0]

    columns, values, n_columns = covariates
    inverse = inverse_gram(documents, weights, columns, values, n_columns)
    for table in (contrasts, steps, drifts, views.reshape(n_rows, -1)):
        residualise(table, documents, weights, columns, values, inverse)

    # A drift serves if the covariates leave under half as much of the step.
    of_step, of_drift = 0.0, 0.0
    for row, weight in enumerate(weights):
        for j in range(width):
            of_step += weight * contrasts[row, j] * steps[row, j]
            of_drift += weight * contrasts[row, j] * drifts[row, j]
    return contrasts, drifts if abs(of_step) < abs(of_drift) / 2 else steps, inverse, known, sides


@vectorised_kernel
def remove_shift(contrasts: Floats, weights: Floats, shift: Floats, views: Floats) -> Floats:
    """Take from the first views their share of shift[view], from 0 to 1, and return the shares.

    A word in a fixed phrase escapes the shift, and removing all of it would make that word differ.
    """
    shares = np.zeros(len(shift), np.float32)
    for view in range(len(shift)):
        expected, product, square = np.dot(contrasts, shift[view]), 0.0, 0.0
        for row, weight in enumerate(weights):
            along, length = np.float32(0), np.float32(0)
            for k in range(_DIMS):
                along += expected[row, k] * views[row, view, k]
                length += expected[row, k] * expected[row, k]
            product, square = product + weight * along, square + weight * length
        shares[view] = share = np.float32(min(max(product / square, 0), 1) if square > 0 else 0)
        for row in range(len(weights)):
            for k in range(_DIMS):
                views[row, view, k] -= share * expected[row, k]
    return shares


@vectorised_kernel
def total_scores(
    contrasts: Floats, weights: Floats, views: Floats, is_trend: bool
) -> tuple[Floats, Floats, Floats]:
    """Return the columns u that give the scores, Z = Σ w u xᵀ, and the mean contexts' residuals.

    For groups, u is orthonormal. As in an analysis of variance, each then counts by its share.
    """
    basis, together = _orthonormal(contrasts, weights), np.zeros(len(weights), np.int64)
    tested = contrasts if is_trend else basis
    totals = np.zeros((views.shape[1], 1, basis.shape[1], _DIMS), np.float32)
    fitted = np.zeros((1, 1, basis.shape[1], _DIMS), np.float32)
    add_scores(tested, views, weights, together, totals)
    add_scores(basis, views, weights, together, fitted)

    residuals = np.dot(basis, fitted[0, 0])
    for row in range(len(weights)):
        for k in range(_DIMS):
            residuals[row, k] = views[row, 0, k] - residuals[row, k]
    return tested, totals, residuals.reshape(len(weights), 1, _DIMS)


@vectorised_kernel
def _square(values: Floats) -> float:
    flat, total = values.ravel(), 0.0
    for place in range(len(flat)):
        total += flat[place] * flat[place]
    return total


@vectorised_kernel
def _noise_scale(
    tested: Floats, weights: Floats, order: Ints, starts: Ints, blocks: Ints, n_blocks: int
) -> float:
    """Return what scales the blocks' sums of w x to show the noise if all units were equally noisy.

    If a unit's x has covariance Σ, the squared products of different sums then add up to κ² tr Σ²,
    where κ times the information times Σ is the covariance of the scores.
    """
    squares, moments = np.zeros(n_blocks), np.zeros(tested.shape[1])
    of_units, of_documents = 0.0, 0.0
    for unit in range(len(starts) - 1):
        weight = 0.0
        for place in range(starts[unit], starts[unit + 1]):
            row = order[place]
            weight += weights[row]
            for j in range(len(moments)):
                moments[j] += weights[row] * tested[row, j]
                of_documents += weights[row] * tested[row, j] ** 2
        squares[blocks[order[starts[unit]]]] += weight**2
        for j in range(len(moments)):
            of_units, moments[j] = of_units + moments[j] ** 2, 0

    total, pairs = 0.0, 0.0
    for square in squares:
        total, pairs = total + square, pairs + 2 * total * square
    return of_units / of_documents / np.sqrt(pairs) if pairs * of_documents > 0 else 0.0


@kernel
def _occupied(documents: Ints, blocks: Ints, n_blocks: int) -> tuple[Ints, Ints, int]:
    """Renumber the blocks that use the word, with all the others as one more, to save time.

    Return the number of each row and of each block, and how many there are.
    """
    of_rows, numbers, n_used = np.empty(len(documents), np.int64), np.full(n_blocks, -1), 0
    for row, document in enumerate(documents):
        if numbers[blocks[document]] < 0:
            numbers[blocks[document]], n_used = n_used, n_used + 1
        of_rows[row] = numbers[blocks[document]]
    for block in range(n_blocks):
        if numbers[block] < 0:
            numbers[block] = n_used
    return of_rows, numbers, min(n_used + 1, n_blocks)


@kernel
def _starts(documents: Ints, units: Ints, order: Ints) -> Ints:
    """Return the places in `order` at which each unit starts, and its length."""
    starts, n_units = np.empty(len(order) + 1, np.int64), 0
    for place, row in enumerate(order):
        if place == 0 or units[documents[row]] != units[documents[order[place - 1]]]:
            starts[n_units], n_units = place, n_units + 1
    starts[n_units] = len(order)
    return starts[: n_units + 1]


@vectorised_kernel
def _subtract_influences(
    response: Floats, shares: Floats, influences: Floats, numbers: Ints, out: Floats
) -> None:
    """Make the shift's error part of each block's noise: out[view] -= share R influence."""
    size = len(response)
    for view, share in enumerate(shares):
        merged = np.zeros((out.shape[1] if share else 0, size, _DIMS), np.float32)
        for block in range(len(numbers) if share else 0):
            number = numbers[block]
            for i in range(size):
                for k in range(_DIMS):
                    merged[number, i, k] += influences[view, block, i, k]
        for block in range(len(merged)):
            for i in range(size):
                for j in range(size):
                    factor = share * response[j, i]
                    for k in range(_DIMS):
                        out[view, block, j, k] -= factor * merged[block, i, k]


@vectorised_kernel
def _write_gram(scores: Floats, scale: float, out: Floats) -> None:
    """Write the products of different blocks' scores. At this size BLAS takes twice as long."""
    flat, last = scores.reshape(len(scores), -1), len(scores) - 1
    for a in range(0, len(flat), 2):  # two rows by two, so that each load serves two products
        for b in range(0, a + 1, 2):
            c, d = min(a + 1, last), min(b + 1, last)
            ab = ad = cb = cd = np.float32(0)
            for k in range(flat.shape[1]):
                ab, ad = ab + flat[a, k] * flat[b, k], ad + flat[a, k] * flat[d, k]
                cb, cd = cb + flat[c, k] * flat[b, k], cd + flat[c, k] * flat[d, k]
            for row, column, product in ((a, b, ab), (a, d, ad), (c, b, cb), (c, d, cd)):
                out[row, column] = out[column, row] = scale * product if row != column else 0


@vectorised_kernel
def score_blocks(
    documents: Ints,
    weights: Floats,
    means: Floats,
    views: Floats,
    regression: tuple[Floats, Floats, Floats, Floats, Ints],
    shares: Floats,
    total: tuple[Floats, Floats, Floats],
    covariates: tuple[Ints, Floats, int],
    blocking: tuple[Ints, Ints, Ints, Floats],
    fewest_units: float,
    grams: Floats,
    numbers: Floats,
) -> None:
    """Write a word's row of `inference.Evidence`, unless it has too few effective units.

    `blocking` has the rows in order of their units, each document's unit and block, and the blocks'
    influences on the shift. A block's score is Σ w u xᵀ, corrected for leverage.
    """
    (contrasts, signal, inverse, known, sides), (tested, totals, residuals) = regression, total
    (order, units, all_blocks, influences), (columns, values, _) = blocking, covariates
    blocks, of_blocks, n_blocks = _occupied(documents, all_blocks, influences.shape[1])
    starts, n_views, size = _starts(documents, units, order), views.shape[1], tested.shape[1]
    scaled = _leverage_scales(
        contrasts, documents, weights, order, starts, columns, values, inverse
    )

    responses = np.zeros((n_blocks, size, signal.shape[1]), np.float32)
    add_products(tested, signal, scaled, blocks, responses)
    whole, own = _square(_cross(tested, signal, weights)), _square(responses)
    if not whole >= max(fewest_units * own, _LEAST_VARIANCE**2):
        return
    information = np.zeros((n_blocks, size, size), np.float32)
    add_products(tested, tested, scaled, blocks, information)
    overlap = _square(_cross(tested, tested, weights)) - _square(information)

    response = _cross(tested, contrasts, weights)
    scores = np.zeros((n_views, n_blocks, size, _DIMS), np.float32)
    _subtract_influences(response, shares, influences, of_blocks, scores)
    errors = scores[:1].copy()
    add_scores(tested, views, scaled, blocks, scores)
    add_scores(tested, residuals, scaled, blocks, errors)
    sums = np.zeros((n_views, n_blocks, 1, _DIMS), np.float32)
    add_scores(np.ones((len(weights), 1), np.float32), views, weights, blocks, sums)
    scale = _noise_scale(tested, weights, order, starts, blocks, n_blocks)

    _write_gram(errors[0], 1.0, grams[-1])
    for view in range(1, n_views):
        _write_gram(scores[view], 1.0, grams[view - 1])
        _write_gram(sums[view], scale * np.sqrt(max(overlap, 0)), grams[view + n_views - 2])
    along = _square(np.dot(errors.reshape(n_blocks, -1), totals[0].reshape(-1, 1)))
    slope = 4 * along / _square(totals[0]) if along > 0 else 0.0
    norm, norm_error, spread = _midpoint(means, known, sides, weights, blocks, n_blocks)
    for place, number in enumerate((whole, own, slope, norm, norm_error, spread)):
        numbers[place] = number
    for view in range(n_views):
        numbers[view - n_views] = _square(totals[view]) - _square(scores[view])
