"""The transport problem, by successive shortest paths with potentials."""

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.jit import kernel


@kernel
def least_cost(costs: Floats, supplies: Ints, demands: Ints) -> float:
    """Return the least Σ flow_ij cost_ij. Supplies and demands have one total, and are used up.

    A target has a price. Each source sends only to targets at which cost + price is its least, and
    a target with demand left has the price 0. So the flows are always the cheapest for their sums.
    """
    n_sources, n_targets = costs.shape
    flows, prices = np.zeros((n_targets, n_sources), np.int64), np.zeros(n_targets)
    distances, is_settled = np.empty(n_targets), np.empty(n_targets, np.bool_)
    senders = np.empty(n_targets, np.int64)  # the source before each target on its path
    givers = np.empty(n_sources, np.int64)  # the target before each source, or -1 if not reached
    for first in range(n_sources):
        while supplies[first]:
            # Dijkstra's search for the nearest target with demand left.
            for j in range(n_targets):
                distances[j], senders[j], is_settled[j] = costs[first, j] + prices[j], first, False
            givers[:] = -1
            while True:
                last, nearest = -1, np.inf
                for j in range(n_targets):
                    if distances[j] < nearest and not is_settled[j]:
                        last, nearest = j, distances[j]
                if demands[last]:
                    break
                is_settled[last] = True
                for i in range(first):
                    if flows[last, i] and givers[i] < 0:
                        givers[i], start = last, nearest - costs[i, last] - prices[last]
                        for j in range(n_targets):
                            onward = start + costs[i, j] + prices[j]
                            if onward < distances[j] and not is_settled[j]:
                                distances[j], senders[j] = onward, i
            for j in range(n_targets):
                if is_settled[j]:
                    prices[j] += nearest - distances[j]

            # Send along its path as much as the flows that it turns back allow.
            amount, source = min(supplies[first], demands[last]), senders[last]
            while source != first:
                amount = min(amount, flows[givers[source], source])
                source = senders[givers[source]]
            supplies[first] -= amount
            demands[last] -= amount
            source = senders[last]
            flows[last, source] += amount
            while source != first:
                giver = givers[source]
                flows[giver, source] -= amount
                source = senders[giver]
                flows[giver, source] += amount

    total = 0.0
    for j in range(n_targets):
        for i in range(n_sources):
            total += flows[j, i] * costs[i, j]
    return total
