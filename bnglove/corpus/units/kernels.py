"""The loops of the search for communities, on the graph of texts.

A sparse matrix comes as the `offsets`, `columns` and `values` of its CSR form.
"""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel, vectorised_kernel

_MOST_PASSES = 10
_SETTLED = 0.01  # the share of the nodes that may still move in the last pass


@kernel
def fill_bags(
    ids: Ints, starts: Ints, ends: Ints, texts: Ints, words: Ints, counts: Ints, n_holders: Ints
) -> Ints:
    """Count the words of each text, and the texts that hold each word.

    The documents ids[start:end] make up the `texts`, whose numbers rise from 0. Return the offsets
    of the texts in `words` and `counts`.
    """
    offsets, cell_of = np.zeros(texts[-1] + 2, np.int64), np.full(len(n_holders), -1)
    n_cells = 0
    for document, text in enumerate(texts):
        first = offsets[text]
        for word in ids[starts[document] : ends[document]]:
            is_new = cell_of[word] < first
            cell = n_cells if is_new else cell_of[word]
            cell_of[word], words[cell] = cell, word
            counts[cell] += 1
            n_holders[word] += is_new
            n_cells += is_new
        offsets[text + 1] = n_cells
    return offsets


@kernel
def unit_tfidf(offsets: Ints, words: Ints, counts: Ints, idf: Floats) -> tuple[Floats, Ints, Ints]:
    """Return the rows (1 + log count) idf at unit length, without the words whose idf is 0."""
    values, columns = np.empty(len(words), np.float32), np.empty(len(words), np.int32)
    new_offsets, n_cells = np.zeros(len(offsets), np.int64), 0
    for row in range(len(offsets) - 1):
        square = 0.0
        for cell in range(offsets[row], offsets[row + 1]):
            value = idf[words[cell]]
            if value:
                value *= np.float32(1 + np.log(counts[cell]) if counts[cell] > 1 else 1)
                values[n_cells], columns[n_cells] = value, words[cell]
                square, n_cells = square + value * value, n_cells + 1
        for cell in range(new_offsets[row], n_cells):
            values[cell] /= np.sqrt(square)
        new_offsets[row + 1] = n_cells
    return values[:n_cells], columns[:n_cells], new_offsets


@kernel
def nearest_rows(
    matrix: tuple[Ints, Ints, Floats],
    transposed: tuple[Ints, Ints, Floats],
    first: int,
    nearest: Ints,
    products: Floats,
) -> None:
    """Fill each row's nearest other rows and their products, best first, from row `first` on."""
    (offsets, words, values), (word_offsets, holders, held) = matrix, transposed
    sums, touched = np.zeros(len(offsets) - 1, np.float32), np.empty(len(offsets), np.int32)
    last = nearest.shape[1] - 1
    for out in range(len(nearest)):
        n_touched = 0
        for cell in range(offsets[first + out], offsets[first + out + 1]):
            value = values[cell]
            for at in range(word_offsets[words[cell]], word_offsets[words[cell] + 1]):
                other = np.uint32(holders[at])
                touched[n_touched] = other
                n_touched += sums[other] == 0
                sums[other] += value * held[at]
        for other in touched[:n_touched]:
            product, sums[other], rank = sums[other], 0, last
            if product > products[out, last] and other != first + out:
                while rank and product > products[out, rank - 1]:
                    products[out, rank] = products[out, rank - 1]
                    nearest[out, rank] = nearest[out, rank - 1]
                    rank -= 1
                products[out, rank], nearest[out, rank] = product, other


@kernel
def move_nodes(offsets: Ints, columns: Ints, values: Floats, degrees: Floats, price: float) -> Ints:
    """Move each node to the community of a neighbour while that raises the modularity.

    Joining a community gains the node's links to it, less `price` times both their degrees.
    """
    communities, totals = np.arange(len(degrees)), degrees.copy()
    links, touched = np.zeros(len(degrees)), np.empty(len(degrees) + 1, np.int64)
    for _ in range(_MOST_PASSES):
        n_moved = 0
        for node, degree in enumerate(degrees):
            n_touched = 0
            for cell in range(offsets[node], offsets[node + 1]):
                if columns[cell] != node:
                    touched[n_touched] = community = communities[columns[cell]]
                    n_touched += links[community] == 0
                    links[community] += values[cell]
            best = communities[node]
            totals[best] -= degree
            most = links[best] - price * degree * totals[best]
            for community in touched[:n_touched]:
                gain, links[community] = links[community] - price * degree * totals[community], 0
                if gain > most:
                    best, most = community, gain
            n_moved += best != communities[node]
            communities[node] = best
            totals[best] += degree
        if n_moved <= _SETTLED * len(degrees):
            break
    return communities


@vectorised_kernel
def reassign(
    offsets: Ints,
    words: Ints,
    rows: Ints,
    prior: Floats,
    limits: Floats,
    n_sweeps: int,
    clusters: Ints,
) -> None:
    """Move each of `rows` in turn to the cluster whose other members best predict its words.

    A cluster with n_w holders of word w, and n in all, gives it (n_w + prior_w) / (n + Σ prior).
    One that has reached its limit for n takes no newcomer. A row in cluster -1 has none yet.
    """
    n_clusters, prior_size, one = len(limits), prior.sum(), np.float32(1)
    odds, steps = np.zeros((len(prior), n_clusters), np.float32), one / prior  # 1 + n_w / prior_w
    logs = np.zeros_like(odds)
    sizes, scores = np.zeros(n_clusters), np.empty(n_clusters, np.float32)
    for place, row in enumerate(rows):
        if clusters[place] >= 0:
            sizes[clusters[place]] += offsets[row + 1] - offsets[row]
            for word in words[offsets[row] : offsets[row + 1]]:
                odds[word, clusters[place]] += steps[word]
    for word in range(len(prior)):
        for cluster in range(n_clusters):
            odds[word, cluster] += one
            if odds[word, cluster] > one:
                logs[word, cluster] = np.log(odds[word, cluster])
    log_sizes = np.log(sizes + prior_size).astype(np.float32)

    for _ in range(n_sweeps):
        for place, row in enumerate(rows):
            start, end, own = offsets[row], offsets[row + 1], clusters[place]
            length = np.float32(end - start)
            for cluster in range(n_clusters):
                scores[cluster] = -length * log_sizes[cluster]
            for cell in range(start, end):
                word = np.uint32(words[cell])
                for cluster in range(n_clusters):
                    scores[cluster] += logs[word, cluster]

            best, most = own, -np.inf
            if own >= 0:  # without the row itself
                most, product = -length * np.log(sizes[own] - length + prior_size), 1.0
                for cell in range(start, end):
                    word = np.uint32(words[cell])
                    product *= odds[word, np.uint32(own)] - steps[word]
                    if product > 1e200:
                        most, product = most + np.log(product), 1.0
                most += np.log(product)
            for cluster in range(n_clusters):
                if scores[cluster] > most and cluster != own and sizes[cluster] < limits[cluster]:
                    best, most = cluster, scores[cluster]

            clusters[place] = best
            for cluster, change in ((own, -one), (best, one)):
                if best != own and cluster >= 0:
                    sizes[cluster] += change * length
                    log_sizes[cluster] = np.log(sizes[cluster] + prior_size)
                    for cell in range(start, end):
                        word = np.uint32(words[cell])
                        odds[word, cluster] += change * steps[word]
                        logs[word, cluster] = np.log(odds[word, cluster])
