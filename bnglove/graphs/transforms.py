"""New graphs from old: the closure of a hierarchy, and held-out edges."""

import graphlib
import itertools
from typing import Any

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Ints, Numbers
from bnglove._utils.checks import check_positive, check_seed
from bnglove._utils.memory import check_memory
from bnglove._utils.messages import brief, keyword
from bnglove.counting.access import (
    matrix_of,
)
from bnglove.counting.counts import Counts
from bnglove.graphs.adjacency import adjacency, check_edges, sources_of

_BYTES_AN_EDGE = 40
_EDGES_BETWEEN_CHECKS = 10**7
_LONGEST_CYCLE_SHOWN = 20


def as_graph(matrix: Any, nodes: list[str], is_directed: bool) -> Counts:
    """Return counts whose settings say that they are edges."""
    edges = Counts(matrix, nodes, ordered=is_directed)
    edges.settings = {"graph": True, "ordered": bool(is_directed)}
    return edges


def transitive_closure(edges: Counts) -> Counts:
    """Join each node of a hierarchy to all its ancestors.

    Parameters
    ----------
    edges : Counts
        Directed, from each node to its parents. Weights and self-loops are ignored.

    Returns
    -------
    Counts
        With the same nodes, and weights of 1.

    Raises
    ------
    ValueError
        If the edges make a cycle, which it shows.
    """
    if not check_edges("edges", edges).ordered:
        raise ValueError(
            "a hierarchy needs directed edges; read them with " + keyword("directed", True)
        )
    links = adjacency(edges)
    listed = links.indices.tolist()
    parents = [listed[begin:end] for begin, end in itertools.pairwise(links.indptr.tolist())]
    order = _from_the_top(parents, edges.words)

    depths = [0] * len(parents)
    for node in order:
        depths[node] = max((1 + depths[parent] for parent in parents[node]), default=0)
    _check_size(sum(depths))  # a node has at least as many ancestors as its depth

    ancestors: list[Ints] = [np.empty(0, np.int32)] * len(parents)
    n_edges = n_checked = 0
    for node in order:
        inherited = [ancestors[parent] for parent in parents[node]]
        found = np.concatenate([np.array(parents[node], np.int32), *inherited])
        ancestors[node] = np.unique(found) if len(inherited) > 1 else found
        n_edges += len(ancestors[node])
        if n_edges > n_checked + _EDGES_BETWEEN_CHECKS:
            _check_size(n_checked := n_edges)

    offsets = np.cumsum([0, *map(len, ancestors)])
    arrays = np.ones(n_edges, np.int64), np.concatenate(ancestors), offsets
    return as_graph(sparse.csr_array(arrays, shape=links.shape), edges.words, True)


def _from_the_top(parents: list[list[int]], words: list[str]) -> list[int]:
    try:
        return list(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order())
    except graphlib.CycleError as error:
        cycle = [brief(words[node]) for node in reversed(error.args[1])]
    if len(cycle) > _LONGEST_CYCLE_SHOWN:
        cycle[_LONGEST_CYCLE_SHOWN - 2 : -2] = [f"({len(cycle) - _LONGEST_CYCLE_SHOWN:,} more)"]
    raise ValueError(
        f"a hierarchy can have no cycle, and this has {' -> '.join(cycle)}; remove one of them"
    )


def _check_size(n_edges: int) -> None:
    work = f"a closure of {n_edges:,} edges or more"
    check_memory(_BYTES_AN_EDGE * n_edges, work, "use the edges as they are")


def split_edges(edges: Counts, held_out: float = 0.1, *, seed: int = 0) -> tuple[Counts, Counts]:
    """Set some edges aside at random, to test the prediction of links.

    Every node keeps one of its edges, and in a directed graph one each way that it has.

    Parameters
    ----------
    edges : Counts
    held_out : float
        The fraction to set aside, of those that are not self-loops.
    seed : int

    Returns
    -------
    training, held_out : Counts
        Both have all the nodes.
    """
    matrix = matrix_of(check_edges("edges", edges))
    fraction = check_positive("held_out", held_out, below=1)
    ends = np.stack([sources_of(matrix), matrix.indices], axis=1)
    links = np.flatnonzero(ends[:, 0] != ends[:, 1])
    links = np.random.default_rng(check_seed(seed)).permutation(links)

    # A node keeps its last edge, and the first of the others are set aside.
    roles = ends[links] + np.array([0, len(edges.words) * edges.ordered])
    last_of_role = np.full(2 * len(edges.words), -1)
    np.maximum.at(last_of_role, roles, np.arange(len(links))[:, None])
    spare = links[(last_of_role[roles] != np.arange(len(links))[:, None]).all(axis=1)]
    n_wanted = max(1, round(fraction * len(links)))
    if n_wanted > len(spare):
        raise ValueError(
            f"only {len(spare):,} of {len(links):,} edges can be held out without leaving a node "
            "bare; hold out fewer, or for a hierarchy split its transitive closure"
        )
    is_held = np.zeros(matrix.nnz, bool)
    is_held[spare[:n_wanted]] = True

    def part(is_taken: Numbers) -> Counts:
        cells = matrix.data[is_taken], tuple(ends[is_taken].T)
        return as_graph(sparse.coo_array(cells, matrix.shape), edges.words, edges.ordered)

    return part(~is_held), part(is_held)
