"""Sets up each optimiser of the exact likelihood, and turns its result into a Gaussian."""

import math
from dataclasses import replace

import numpy as np

from bnglove.inference.advi import Advi, AdviSettings
from bnglove.inference.deterministic.placement import place_words, warm_state
from bnglove.inference.deterministic.position import Position
from bnglove.inference.deterministic.search import Search, SearchSettings, first_position
from bnglove.inference.engine_likelihood import EngineLikelihood
from bnglove.inference.expected_rates import Likelihood
from bnglove.inference.gaussian import Gaussian, estimate_elbo
from bnglove.inference.monitor import Monitor
from bnglove.inference.request import Outcome, Request, all_dimensions_live
from bnglove.model.layout import Layout
from bnglove.support.checks import DivergenceError

_ADVI_TRUNCATION = 20

# Estimates of the peak memory, for each word and dimension or cluster.
_SEARCH_BYTES_A_DIMENSION = 800
_SEARCH_BYTES_A_CLUSTER = 64
_ADVI_BYTES_A_PARAMETER = 200


def run_deterministic(request: Request, settings: SearchSettings, monitor: Monitor) -> Outcome:
    """Run the default optimiser."""
    n_words = request.n_words
    max_dims, max_clusters = request.limits
    dims, clusters = min(max_dims, n_words), min(max_clusters, n_words)
    n_bytes = n_words * (dims * _SEARCH_BYTES_A_DIMENSION + clusters * _SEARCH_BYTES_A_CLUSTER)
    request.check_memory(n_bytes, dims, clusters)

    likelihood = _likelihood(request, settings.tol * n_words)
    dtype = likelihood.dtype
    start = request.restore(lambda record: Position.read(record, likelihood))
    if start is None and request.earlier is not None:
        state = warm_state(likelihood, *request.earlier, dims, max_clusters)
        start = Position("rough", state, state)
    start = start or first_position(likelihood, dims, request.rng)

    search = Search(likelihood, start, dims, max_clusters, settings, monitor, request.rng)
    del start  # the search lets go of each state as it moves on
    try:
        ending = search.run()
        notes = _binding_limits(search, max_dims, max_clusters) if ending == "converged" else []
    except KeyboardInterrupt:
        if not monitor.trace:
            raise
        ending, notes = "interrupted", []
    if not math.isfinite(search.best.elbo):
        raise DivergenceError(f"the rates overflow {dtype} from the start; try dtype='float64'")

    layout, q = search.best.gaussian()
    used = {"max_dims": max_dims, "max_clusters": max_clusters, "dtype": dtype}
    model = request.model(layout.dims, layout.clusters)
    density = likelihood.log_density(layout) if isinstance(likelihood, EngineLikelihood) else None
    return Outcome(
        model, q, ending, used, notes, lambda: estimate_elbo(model, q, request.rng, density)
    )


def _binding_limits(search: Search, max_dims: int, max_clusters: int) -> list[str]:
    notes = []
    if search.wants_more_dims():
        notes.append(all_dimensions_live(max_dims))
    if search.wants_more_clusters():
        notes.append(
            f"The data support more than {max_clusters} cluster(s). Raise max_clusters to find "
            "out how many."
        )
    return notes


def _likelihood(request: Request, tolerance: float) -> Likelihood:
    """Choose float32 if its rounding of the likelihood is below what convergence must see."""
    kernel, is_here = request.kernel, request.cluster is None and request.device is None
    # Our own kernel rounds cell by cell, and an engine row by row.
    squares = kernel.summary.squares if is_here else kernel.totals @ kernel.totals
    rounding = 4 * np.finfo(np.float32).eps * math.sqrt(squares)
    dtype = request.dtype or ("float32" if rounding < tolerance / 4 else "float64")
    if is_here:
        return Likelihood(kernel, dtype, request.threads)
    return EngineLikelihood(kernel, dtype, request.threads, request.engine(dtype))


def run_advi(request: Request, settings: AdviSettings, monitor: Monitor) -> Outcome:
    """Run Stan's rule."""
    dims, clusters = _advi_truncations(request)
    size = Layout(request.n_words, dims, clusters).size
    request.check_memory(size * _ADVI_BYTES_A_PARAMETER, dims, clusters)
    model = request.model(dims, clusters)
    advi = Advi(model, settings, request.rng, is_warm=request.earlier is not None)

    try:
        start = advi.random_start(size) if request.earlier is None else _advi_start(request)
        q, eta, ending = advi.run(
            start, lambda step, elbo: monitor.should_stop(step, elbo, dims, clusters)
        )
    except KeyboardInterrupt:
        if not monitor.trace:
            raise
        q, eta, ending = advi.latest._replace(ending="interrupted")
    except DivergenceError as error:
        raise DivergenceError(
            f"ADVI diverged: {error}; try a smaller eta or init_radius, or the default algorithm"
        ) from None
    used = {"max_dims": dims, "max_clusters": clusters, "dtype": model.dtype, "eta": eta}
    return Outcome(model, q, ending, used, [], lambda: estimate_elbo(model, q, request.rng))


def _advi_truncations(request: Request) -> tuple[int, int]:
    if request.earlier is None:
        return request.max_dims or _ADVI_TRUNCATION, request.max_clusters or _ADVI_TRUNCATION

    layout = request.earlier.posterior.layout
    asked = request.max_dims or layout.dims, request.max_clusters or layout.clusters
    if asked != (layout.dims, layout.clusters):
        raise ValueError(
            f"ADVI keeps the {layout.dims} dimensions and {layout.clusters} clusters of init, "
            f"and cannot go to {asked[0]} and {asked[1]}; leave out max_dims and max_clusters"
        )
    return asked


def _advi_start(request: Request) -> Gaussian:
    assert request.earlier is not None
    posterior, places = request.earlier
    q = Gaussian(posterior.q.mean.copy(), posterior.q.sd.copy())
    if not np.array_equal(places, np.arange(posterior.layout.n_words)):
        likelihood = Likelihood(request.kernel, "float64", request.threads)
        q = posterior.with_words(place_words(likelihood, posterior, places)[0], places)

    # A stick with no breaks leaves its concentration so vague that noisy steps overflow it.
    layout = replace(posterior.layout, n_words=request.n_words)
    for name, size in (("dimension_alpha", layout.dims), ("group_alpha", layout.clusters)):
        if size == 1:
            layout.split(q.mean)[name][...], layout.split(q.sd)[name][...] = 0, 1
    return q
