"""The loops over one word's uses: their contexts, their mixture, and what replicates in it."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.jit import subroutine, vectorised_kernel

_LEAST_EXPONENT = -60.0  # below it, float32 would meet slow subnormal numbers


@vectorised_kernel
def contexts_of(
    ids: Ints,
    places: Ints,
    lasts: Ints,
    own: Ints,
    directions: Floats,
    weights: Floats,
    sides: Floats,
    by_distance: Floats,
    query: Floats,
    of_grammar: float,
) -> tuple[Floats, Floats]:
    """Return each use's plain context, and the direction of its topic and its grammar together.

    The plain one is the direction of Σ a u, and the topic that of Σ a d exp(u·query) u. The sums
    are over the words within reach in the document, but for the `own` ones. A word has the
    direction u and the weight a, and its distance has the weight d. The grammar is the sum of the
    `sides` of the two adjacent words, scaled to the length `of_grammar`. Any of them may be zero.
    A use is ids[place:last + 1], and -1 is a document's edge.
    """
    dims, least, spread = len(query), own[0], np.uint64(own[-1] - own[0])
    plains = np.zeros((len(places), dims), np.float32)
    contexts = np.zeros((len(places), dims + sides.shape[2]), np.float32)
    words = np.empty(2 * len(by_distance), np.uint64)
    terms, nearnesses = np.empty(len(words), np.float32), np.empty(len(words), np.float32)
    for use in range(len(places)):
        plain, topic, grammar = plains[use], contexts[use, :dims], contexts[use, dims:]
        n_terms = 0
        for side, step, start in ((0, -1, places[use]), (1, 1, lasts[use])):
            for distance, share in enumerate(by_distance):
                word = ids[np.uint64(start + step * (distance + 1))]
                if word < 0:
                    break
                if np.uint64(word - least) <= spread and own[np.searchsorted(own, word)] == word:
                    continue
                if distance == 0 and word < len(sides):
                    for k in range(len(grammar)):
                        grammar[k] += sides[np.uint64(word), side, k]
                if word < len(weights):
                    words[n_terms], terms[n_terms] = word, share
                    n_terms += weights[np.uint64(word)] > 0
        for term in range(n_terms):  # a loop of its own, so that the rows are fetched side by side
            word, nearness = words[term], np.float32(0)
            for k in range(dims):
                nearness += directions[word, k] * query[k]
            nearnesses[term] = nearness
        for term in range(n_terms):
            word, weight = words[term], weights[words[term]]
            attended = weight * terms[term] * np.exp(nearnesses[term])
            for k in range(dims):
                plain[k] += weight * directions[word, k]
                topic[k] += attended * directions[word, k]
        _scale(plain, 1.0)
        _scale(topic, 1.0)
        _scale(grammar, of_grammar)
        _scale(contexts[use], 1.0)
    return plains, contexts


@subroutine
def _scale(vector: Floats, length: float) -> None:
    square = np.float32(0)
    for value in vector:
        square += value * value
    scale = np.float32(length / np.sqrt(square) if square > 0 else 0)
    for k in range(len(vector)):
        vector[k] *= scale


@vectorised_kernel
def fit_mixture(
    columns: Floats, weights: Floats, means: Floats, sizes: Floats, concentration: float, steps: int
) -> Ints:
    """Take steps of variational EM, and return each use's likeliest component in the last.

    `columns` has shape (dims, uses). The unit `means` and the `sizes` N = Σ w r are updated in
    place, and the responsibilities r go as exp(E log π + κ mean·context).
    """
    (n_components, dims), n_uses = means.shape, len(weights)
    shares, labels = np.empty((n_components, n_uses), np.float32), np.zeros(n_uses, np.int64)
    for _ in range(steps):
        for component in range(n_components):
            row, prior = shares[component], np.float32(_expected_log_weight(sizes, component))
            for use in range(n_uses):
                row[use] = prior
            for k in range(dims):
                factor, column = np.float32(concentration) * means[component, k], columns[k]
                for use in range(n_uses):
                    row[use] += factor * column[use]

        for use in range(n_uses):
            best, total = shares[0, use], np.float32(0)
            labels[use] = 0
            for component in range(1, n_components):
                if shares[component, use] > best:
                    best, labels[use] = shares[component, use], component
            for component in range(n_components):
                exponent = max(shares[component, use] - best, np.float32(_LEAST_EXPONENT))
                shares[component, use] = np.exp(exponent)
                total += shares[component, use]
            for component in range(n_components):
                shares[component, use] *= weights[use] / total

        for component in range(n_components):
            row, size = shares[component], np.float32(0)
            for use in range(n_uses):
                size += row[use]
            for k in range(dims):
                column, total = columns[k], np.float32(0)
                for use in range(n_uses):
                    total += row[use] * column[use]
                means[component, k] = total
            sizes[component] = size
            _scale(means[component], 1.0)
    return labels


@subroutine
def _expected_log_weight(sizes: Floats, component: int) -> float:
    """Return E log π, less a constant, if sticks from Beta(1, 1) are broken largest first.

    It is ψ(1 + N) - Σ 1 / (1 + R), over this break and those before, which each had R uses left.
    """
    x = 3.0 + sizes[component]
    digamma = np.log(x) - 1 / (2 * x) - 1 / (12 * x * x) - 1 / (x - 1) - 1 / (x - 2)
    for size in sizes:
        left = 1.0
        for other in sizes:
            left += other * (other <= size)
        digamma -= (size >= sizes[component]) / left
    return digamma


@vectorised_kernel
def sums_across_units(
    contexts: Floats, weights: Floats, labels: Ints, units: Ints, n_components: int
) -> tuple[Floats, Floats]:
    """Return each component's Σ w x, and Σ w w' x·x' over each two's uses in different units.

    The uses of a unit stand together. The second is the product of the sums, less that of each
    unit's own sums.
    """
    dims = contexts.shape[1]
    sums, of_unit = np.zeros((2, n_components, dims))
    products, is_present = np.zeros((n_components, n_components)), np.zeros(n_components, np.bool_)
    for use, label in enumerate(labels):
        is_present[label] = True
        for k in range(dims):
            of_unit[label, k] += weights[use] * contexts[use, k]
        if use + 1 == len(labels) or units[use + 1] != units[use]:
            _add_products(products, of_unit, is_present, -1.0)
            for done in range(n_components):
                if is_present[done]:
                    for k in range(dims):
                        sums[done, k] += of_unit[done, k]
                        of_unit[done, k] = 0
            is_present[:] = False
    _add_products(products, sums, ~is_present, 1.0)
    return sums, products


@subroutine
def _add_products(products: Floats, rows: Floats, is_taken: Numbers, sign: float) -> None:
    for first in range(len(rows)):
        for second in range(len(rows) * is_taken[first]):
            product = 0.0
            for k in range(rows.shape[1] * is_taken[second]):
                product += rows[first, k] * rows[second, k]
            products[first, second] += sign * product
