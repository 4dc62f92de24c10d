"""From token ids, or the edges of a graph, to co-occurrence counts."""

from bnglove.counting.counter import count
from bnglove.counting.counts import Counts
from bnglove.counting.edges import read_edges
from bnglove.counting.graphs import split_edges, transitive_closure

__all__ = ["Counts", "count", "read_edges", "split_edges", "transitive_closure"]
