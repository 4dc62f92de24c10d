"""Poincaré embeddings (Nickel and Kiela 2017) and LINE (Tang et al. 2015).

Both train on edges that are drawn by weight, in lock-free threads.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Csr, Floats, padded, padded_zeros
from bnglove._utils.checks import check_between, check_choice, check_integer
from bnglove._utils.messages import keyword
from bnglove._utils.native import native, simd_variant
from bnglove.counting import Counts
from bnglove.counting.access import checked_matrix
from bnglove.embedding import Embedding
from bnglove.embedding.geometry import unit_vectors
from bnglove.embedding.vectors import embedding_around
from bnglove.graphs.adjacency import adjacency, check_edges, degrees
from bnglove.methods.run import MOST_NOISE, NOISE_POWER, Training, fill_at_random, variant_of

_PRODUCTS_A_TASK = 2**23  # of two numbers
_TASKS_A_ROUND = 128

_POINCARE_DRAWS_A_NODE = 2000
_SPREAD = 1e-3  # of the starting points

# Near the rim a point can hardly change its direction, so the layout must form before the points
# get there. In the burn-in, the rate rises geometrically. The radius rises for longer.
_BURN_IN = 0.2  # of the run
_FIRST_RATE = 0.01  # of the learning rate
_WIDENING = 0.7  # of the run
_CROWDED = 0.1  # of the nodes

_LINE_DRAWS_A_NODE = 1000


class Pass(NamedTuple):
    """One thread's piece of work."""

    n_edges: int
    span: tuple[float, float]  # as fractions of the whole run
    seed: int


def _checked_links(edges: Counts) -> Csr:
    """Return the directed edges that a method draws from."""
    check_edges("edges", edges)
    checked_matrix(edges)
    links = adjacency(edges)
    if links.nnz == 0:
        raise ValueError("no edge joins two different nodes, so there is nothing to fit")
    links.sort_indices()
    links.data /= links.data.max()  # their sum must not overflow
    return links


def _native_graph(links: Csr) -> native.Graph:
    """Return the sampler of edges."""
    return native.Graph(links.indptr, links.indices, links.data)


def _set_default_epochs(links: Csr, draws_a_node: int, run: Training) -> None:
    """Choose enough epochs to give the average node this many steps."""
    n_draws = draws_a_node * np.count_nonzero(degrees(links))
    run.epochs = run.settings["epochs"] = math.ceil(n_draws / links.nnz)


def _train_edges(
    links: Csr, products_an_edge: int, work: Callable[[Pass], float], table: Floats, run: Training
) -> None:
    """Draw as many edges in each epoch as there are.

    The rounds are not the epochs, since a small graph's epoch would not fill the threads.
    """
    n_edges = run.epochs * links.nnz
    n_rounds = math.ceil(n_edges * products_an_edge / (_PRODUCTS_A_TASK * _TASKS_A_ROUND))
    n_tasks = n_rounds * _TASKS_A_ROUND

    def tasks_of(number: int) -> Iterator[list[Pass]]:
        seeds = run.rng.integers(2**63, size=_TASKS_A_ROUND).tolist()
        yield [
            Pass(
                (task + 1) * n_edges // n_tasks - task * n_edges // n_tasks,
                (task / n_tasks, (task + 1) / n_tasks),
                seed,
            )
            for task, seed in enumerate(seeds, number * _TASKS_A_ROUND)
        ]

    run.train(tasks_of, _TASKS_A_ROUND, work, [table], n_rounds)


def poincare(
    edges: Counts,
    *,
    dims: int = 10,
    loss: Literal["softmax", "logistic"] = "softmax",
    geometry: Literal["poincare", "euclidean"] = "poincare",
    negative: int = 50,
    noise: Literal["auto", "uniform", "degree"] = "auto",
    radius: float | None = None,
    temperature: float | None = None,
    epochs: int | None = None,
    learning_rate: float = 0.5,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Place nodes in the Poincaré ball, each nearer to its neighbours than to noise nodes.

    A seed repeats the result on one thread. On several, steps are lock-free, and runs differ.

    Parameters
    ----------
    edges : Counts
        From `bnglove.read_edges`, or of words. For a hierarchy, give the
        `bnglove.transitive_closure` of edges from descendants to ancestors. Edges are drawn by
        weight, self-loops never.
    dims : int
    loss : {"softmax", "logistic"}
        With d the distance from an edge's source: the softmax of -d over its target and the
        noise nodes, or the cross-entropy of P(edge) = 1 / (1 + exp((d - radius) / temperature)).
    geometry : {"poincare", "euclidean"}
        The second is the baseline: the same loss on plain distances.
    negative : int
        The noise nodes for each edge.
    noise : {"auto", "uniform", "degree"}
        "uniform" draws them from the source's non-neighbours, as the paper does. "degree" draws
        any but the edge's ends, by their total weight. That suits word counts, in which a frequent
        word neighbours most others. "auto" takes it for an undirected graph with varied weights
        in which the source of the average drawn edge neighbours over a tenth of the nodes.
        With "degree", a word's depth says little about how general it is.
    radius, temperature : float, optional
        Of the logistic loss, by default 7 and 1.
    epochs : int, optional
        Each draws as many edges as there are. By default, enough for 2,000 draws a node.
    learning_rate : float
        It is reached after a fifth of the run, and then falls in a straight line to nearly zero.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
        In float64, with this `geometry`. A node with no edge stays at the origin.
    """
    is_ball = check_choice("geometry", geometry, ("poincare", "euclidean")) == "poincare"
    check_choice("noise", noise, ("auto", "uniform", "degree"))
    negative = check_integer("negative", negative, most=MOST_NOISE)
    if check_choice("loss", loss, ("softmax", "logistic")) == "logistic":
        radius = check_between("radius", 7 if radius is None else radius, 0, 100)
        temperature = 1 if temperature is None else temperature
        temperature = check_between("temperature", temperature, 0.01, 100)
    elif radius is not None or temperature is not None:
        raise ValueError(
            keyword("radius")
            + " and "
            + keyword("temperature")
            + " apply only to "
            + keyword("loss", "logistic")
        )
    options = {"loss": loss, "negative": negative, "radius": radius, "temperature": temperature}
    common = "poincare", dims, seed, threads, progress
    run = Training(
        *common, epochs=1 if epochs is None else epochs, learning_rate=learning_rate, **options
    )
    links = _checked_links(edges)
    run.check_memory(len(edges.words), 24, 80 * links.nnz)
    if epochs is None:
        _set_default_epochs(links, _POINCARE_DRAWS_A_NODE, run)

    graph, weights, simd = _native_graph(links), degrees(links), simd_variant()
    points = padded_zeros(len(edges.words), run.dims, "float64")
    points[:, : run.dims] = run.rng.uniform(-_SPREAD, _SPREAD, (len(points), run.dims))
    points[weights == 0] = 0
    by_degree, evenly = map(native.AliasSampler, (weights, np.sign(weights)))
    is_uniform = noise == "uniform" or (noise == "auto" and not _is_crowded(edges, links))
    run.settings["noise"] = "uniform" if is_uniform else "degree"

    def work(task: Pass) -> float:
        start, end = task.span
        shape = _logistic_at(start, radius, temperature, negative)
        measure = native.DistanceLoss(run.dims, negative, is_ball, *shape)
        sampler = evenly if is_uniform and start >= _BURN_IN else by_degree
        how = graph, task.n_edges, (_rate_at(start, run), _rate_at(end, run)), task.seed, simd
        return native.train_points(points, measure, sampler, is_uniform, *how)

    _train_edges(links, (run.dims + 8) * (1 + negative), work, points, run)
    settings = run.settings | {"counts": dict(edges.settings)}
    return embedding_around(points[:, : run.dims].copy(), edges.words, settings, geometry)


@variant_of(poincare, "geometry")
def euclidean(edges: Counts, **options: Any) -> Embedding:
    """Run `poincare` with ``geometry="euclidean"``: its baseline, on plain distances.

    Parameters
    ----------
    edges, dims, loss, negative, noise, radius, temperature, epochs, learning_rate
        As in `poincare`.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding
    """
    return poincare(edges, geometry="euclidean", **options)


def _is_crowded(edges: Counts, links: Csr) -> bool:
    if edges.ordered or links.data.min() == links.data.max():
        return False
    n_neighbours = np.average(np.diff(links.indptr), weights=links.sum(axis=1))
    return bool(n_neighbours > _CROWDED * len(edges.words))


def _rate_at(fraction_done: float, run: Training) -> float:
    if fraction_done < _BURN_IN:
        return run.rate * _FIRST_RATE ** (1 - fraction_done / _BURN_IN)
    return run.falling_rate((fraction_done - _BURN_IN) / (1 - _BURN_IN))


def _logistic_at(
    fraction_done: float, radius: float | None, temperature: float | None, negative: int
) -> tuple[float, float]:
    """Return the radius and the temperature, or zeros for the softmax."""
    if radius is None or temperature is None:
        return 0, 0
    first = -temperature * math.log(negative)  # at distance 0, the noise just balances the edge
    return first + (radius - first) * min(fraction_done / _WIDENING, 1), temperature


def line(
    edges: Counts,
    *,
    dims: int = 100,
    order: Literal["first", "second", "both"] = "both",
    negative: int = 5,
    epochs: int | None = None,
    learning_rate: float = 0.025,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Train each node's vector to tell its neighbours from noise nodes.

    A seed repeats the result on one thread. On several, steps are lock-free, and runs differ.

    Parameters
    ----------
    edges : Counts
        From `bnglove.read_edges`, or of words. Edges are drawn by weight, self-loops never.
    dims : int
    order : {"both", "first", "second"}
        In the first order, neighbours become similar, whichever way their edge points. In the
        second, nodes with the same neighbours do, and a node with no edge out gets zeros. "both"
        joins the unit vectors of the two, each with half of `dims`.
    negative : int
        The noise nodes for each edge. They are drawn by degree to the power 3/4.
    epochs : int, optional
        Each draws as many edges as there are. By default, enough for 1,000 draws a node.
    learning_rate : float
        At the start. It falls in a straight line to nearly zero.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding

    Raises
    ------
    DivergenceError
    """
    check_choice("order", order, ("both", "first", "second"))
    negative = check_integer("negative", negative, most=MOST_NOISE)
    common = "line", dims, seed, threads, progress
    run = Training(
        *common,
        epochs=1 if epochs is None else epochs,
        learning_rate=learning_rate,
        order=order,
        negative=negative,
    )
    if order == "both" and run.dims == 1:
        raise ValueError(
            keyword("order", "both") + " needs a dimension for each order, and dims is 1"
        )
    links = _checked_links(edges)
    run.check_memory(len(edges.words), 20, 80 * links.nnz)
    if epochs is None:
        _set_default_epochs(links, _LINE_DRAWS_A_NODE, run)

    if order == "both":
        widths = {"first": run.dims // 2, "second": run.dims - run.dims // 2}
        halves = [
            _train_one_order(links, name, width, negative, run) for name, width in widths.items()
        ]
        vectors = np.hstack(list(map(unit_vectors, halves)))
    else:
        vectors = _train_one_order(links, order, run.dims, negative, run)
    return run.embedding(vectors, edges.words, edges.settings, degrees(links) > 0)


def _train_one_order(links: Csr, order: str, width: int, negative: int, run: Training) -> Floats:
    n_nodes = links.shape[0]
    inputs = padded_zeros(n_nodes, width, "float32")
    fill_at_random(inputs[:, :width], 0.5 / width, run.rng)
    outputs = inputs if order == "first" else padded_zeros(n_nodes, width, "float32")
    drawn = sparse.csr_array(links + links.T) if order == "first" else links
    graph, simd = _native_graph(drawn), simd_variant()
    loss = native.NegativeSampling(degrees(links) ** NOISE_POWER, negative)

    def work(task: Pass) -> float:
        rates = run.falling_rate(task.span[0]), run.falling_rate(task.span[1])
        how = graph, task.n_edges, rates, task.seed, simd
        return native.train_line(inputs, outputs, width, loss, *how)

    _train_edges(links, padded(width) * (1 + negative), work, inputs, run)
    inputs[np.diff(drawn.indptr) == 0] = 0
    return inputs[:, :width]
