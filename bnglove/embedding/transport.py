"""The earth mover's distance between two weighted sets of points."""

import numpy as np
from scipy import sparse

from bnglove._utils.arrays import Floats, Numbers

_MOST_ROUTES = 1_000_000  # pairs of points, each a variable of the linear program


def earth_movers_distance(
    sources: Floats, supplies: Numbers, targets: Floats, demands: Numbers
) -> float:
    """Return the least mean Euclidean distance that moves the one distribution onto the other."""
    from scipy.optimize import linprog
    from scipy.spatial.distance import cdist

    n, m = len(sources), len(targets)
    if n * m > _MOST_ROUTES:
        raise ValueError(
            f"the documents have {n:,} and {m:,} distinct words, whose product may be at most "
            f"{_MOST_ROUTES:,}; compare shorter passages, or use n_similarity"
        )
    # The flows form an n × m table, whose rows and columns have the given sums.
    ends = np.r_[np.repeat(np.arange(n), m), n + np.tile(np.arange(m), n)]
    sums = sparse.csr_array((np.ones(2 * n * m), (ends, np.tile(np.arange(n * m), 2))))
    masses = np.r_[supplies / supplies.sum(), demands / demands.sum()]
    costs = cdist(sources, targets).ravel()
    return float(linprog(costs, A_eq=sums, b_eq=masses).fun)  # type: ignore[call-overload]
