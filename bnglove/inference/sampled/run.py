"""Sets up the sampled optimiser for a fit, or for placing new words."""

import math

import numpy as np

from bnglove.inference.deterministic.mixture import one_cluster
from bnglove.inference.deterministic.search import SearchSettings
from bnglove.inference.deterministic.state import Solution
from bnglove.inference.expected_rates import Likelihood, Words
from bnglove.inference.monitor import Ending, Monitor
from bnglove.inference.posterior import Posterior
from bnglove.inference.request import Outcome, Request, all_dimensions_live
from bnglove.inference.sampled.position import Position
from bnglove.inference.sampled.prior import SweepPrior
from bnglove.inference.sampled.search import SampledSearch
from bnglove.inference.sampled.start import KRYLOV_BLOCKS, first_cloud, warm_cloud
from bnglove.inference.sampled.sweep import Problem
from bnglove.model.local_rows import LocalRows
from bnglove.support.arrays import Ints

# Estimates of the peak memory, for each word and dimension or cluster.
_BYTES_A_DIMENSION = 110
_BYTES_A_CLUSTER = 32


def run_sampled(request: Request, settings: SearchSettings, monitor: Monitor) -> Outcome:
    """Run the optimiser for large vocabularies."""
    max_dims, max_clusters = request.limits
    dims, clusters = min(max_dims, request.n_words), min(max_clusters, request.n_words)
    n_bytes = request.n_words * (dims * _BYTES_A_DIMENSION + clusters * _BYTES_A_CLUSTER)
    n_bytes += 32 * min(KRYLOV_BLOCKS * dims, request.n_words) ** 2  # the start's eigenvectors
    request.check_memory(n_bytes, dims, clusters)

    dtype = request.dtype or "float32"
    ending, solution, error = _search(request, settings, monitor, dims, dtype)

    notes = []
    if ending == "converged" and solution.dims == max_dims and solution.strengths.min() > 1:
        notes.append(all_dimensions_live(max_dims))
    if ending == "converged" and len(solution.mixture) == max_clusters > 1:
        notes.append(
            f"All {max_clusters} clusters are in use, so the data may support more. Raise "
            "max_clusters to find out how many."
        )
    layout, q = solution.gaussian()
    used = {"max_dims": max_dims, "max_clusters": max_clusters, "dtype": dtype}
    model = request.model(layout.dims, layout.clusters)
    return Outcome(model, q, ending, used, notes, lambda: (solution.elbo, error))


def _search(
    request: Request, settings: SearchSettings, monitor: Monitor, dims: int, dtype: str
) -> tuple[Ending, Solution, float]:
    problem = Problem(request.kernel.summary, request.engine(dtype), dtype, request.threads)
    start = request.restore(lambda record: Position.read(record, problem))
    start = start or _first_position(request, problem, dims)
    search = SampledSearch(
        problem, start, (dims, request.limits[1]), settings, monitor, request.rng
    )
    del start  # the search lets go of each position as it moves on
    try:
        return search.run(), *search.finish()
    except KeyboardInterrupt:
        if not monitor.trace:
            raise
        return "interrupted", search.so_far(), math.nan


def _first_position(request: Request, problem: Problem, most: int) -> Position:
    if request.earlier is None or len(request.earlier.posterior.live_dims) == 0:
        cloud = first_cloud(problem, most, request.rng)
    else:
        posterior, places = request.earlier
        live = posterior.live_dims
        kept = live[np.argsort(-posterior.dimension_weights[live], kind="stable")][:most]
        n_more = min(max(len(kept) // 2, 8), most - len(kept))
        cloud = warm_cloud(problem, posterior, places, kept, n_more, request.rng)
    return Position(cloud, SweepPrior.single(cloud, problem.threads))


def place_by_sampling(
    likelihood: Likelihood, earlier: Posterior, places: Ints
) -> tuple[Words, bool, tuple[float, float]]:
    """Do as `place_words` does. Also return the ELBO and its standard error."""
    kernel, threads, rng = likelihood.kernel, likelihood.threads, np.random.default_rng(0)
    engine = LocalRows(kernel.counts.matrix, "float32", threads)
    problem = Problem(kernel.summary, engine, "float32", threads, movable=places < 0)
    weights = earlier.dimension_weights
    cloud = warm_cloud(problem, earlier, places, np.arange(len(weights)), 0, rng)

    # One broad cluster comes first: a tight one would hold a word wherever it starts.
    first = Position(cloud, SweepPrior(weights, one_cluster(earlier.points), np.zeros(1)))
    held = SweepPrior(weights, earlier.clusters, earlier.log_cluster_weights)
    search = SampledSearch(
        problem, first, (len(weights), len(held)), SearchSettings(), Monitor(), rng, held
    )
    ending = search.run()
    solution, error = search.finish()
    return solution.words, ending == "converged", (solution.elbo, error)
