"""Sets up each optimiser for some counts, and turns its result into a Gaussian over a model."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bnglove.inference.advi import Advi, AdviSettings
from bnglove.inference.deterministic.placement import place_words, warm_state
from bnglove.inference.deterministic.search import Search, SearchSettings
from bnglove.inference.expected_rates import Likelihood
from bnglove.inference.gaussian import Gaussian
from bnglove.inference.monitor import DivergenceError, Ending, Monitor
from bnglove.inference.posterior import Posterior
from bnglove.model import Model
from bnglove.model.layout import Layout
from bnglove.model.pairs import PairKernel
from bnglove.support.arrays import Ints
from bnglove.support.checks import check_memory

MOST_DIMS = 200
MOST_CLUSTERS = 100
_ADVI_TRUNCATION = 20

# Estimates of the peak memory, for each word and dimension or cluster.
_SEARCH_BYTES_A_DIMENSION = 800
_SEARCH_BYTES_A_CLUSTER = 64
_ADVI_BYTES_A_PARAMETER = 200


class Earlier(NamedTuple):
    """A fit to start from, and each present word's position in it, or -1."""

    posterior: Posterior
    places: Ints


@dataclass(frozen=True, kw_only=True)
class Request:
    """The checked options of `fit` that both optimisers take."""

    kernel: PairKernel
    max_dims: int | None
    max_clusters: int | None
    dtype: str | None
    threads: int
    rng: np.random.Generator
    earlier: Earlier | None

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.kernel.totals)

    def model(self, dims: int, clusters: int) -> Model:
        """Return the model of this size on the counts."""
        return Model._on_kernel(self.kernel, dims, clusters, self.dtype or "float64", self.threads)

    def check_memory(self, n_bytes: int, dims: int, clusters: int) -> None:
        """Refuse a fit that this machine cannot hold."""
        check_memory(
            n_bytes,
            f"a fit of {self.n_words:,} words with up to {dims:,} dimensions and {clusters:,} "
            "clusters",
            "lower max_dims or max_clusters, or count with a lower max_words",
        )


class Outcome(NamedTuple):
    """What an optimiser found, with the settings that it chose and its caveats."""

    model: Model
    q: Gaussian
    ending: Ending
    settings: dict[str, Any]
    notes: list[str]


def run_deterministic(request: Request, settings: SearchSettings, monitor: Monitor) -> Outcome:
    """Run the default optimiser."""
    n_words = request.n_words
    max_dims, max_clusters = request.max_dims or MOST_DIMS, request.max_clusters or MOST_CLUSTERS
    dims, clusters = min(max_dims, n_words), min(max_clusters, n_words)
    n_bytes = n_words * (dims * _SEARCH_BYTES_A_DIMENSION + clusters * _SEARCH_BYTES_A_CLUSTER)
    request.check_memory(n_bytes, dims, clusters)

    dtype = request.dtype or _sufficient_dtype(request.kernel, settings.tol * n_words)
    likelihood = Likelihood(request.kernel, dtype, request.threads)
    search = Search(likelihood, dims, max_clusters, settings, monitor, request.rng)
    earlier = request.earlier
    try:
        ending = search.run(earlier and warm_state(likelihood, *earlier, dims, max_clusters))
        notes = _binding_limits(search, max_dims, max_clusters) if ending == "converged" else []
    except KeyboardInterrupt:
        if not monitor.trace:
            raise
        ending, notes = "interrupted", []
    if not math.isfinite(search.best.elbo):
        raise DivergenceError(f"the rates overflow {dtype} from the start; try dtype='float64'")

    layout, q = search.best.gaussian()
    used = {"max_dims": max_dims, "max_clusters": max_clusters, "dtype": dtype}
    return Outcome(request.model(layout.dims, layout.clusters), q, ending, used, notes)


def _binding_limits(search: Search, max_dims: int, max_clusters: int) -> list[str]:
    notes = []
    if search.wants_more_dims():
        notes.append(
            f"All {max_dims} dimensions are live, so the data may support more. Raise max_dims "
            "to find out how many."
        )
    if search.wants_more_clusters():
        notes.append(
            f"The data support more than {max_clusters} cluster(s). Raise max_clusters to find "
            "out how many."
        )
    return notes


def _sufficient_dtype(kernel: PairKernel, tolerance: float) -> str:
    """Choose float32 if its rounding of the likelihood is below what convergence must see."""
    values = kernel.counts.matrix.data.astype(np.float64)
    rounding = 4 * np.finfo(np.float32).eps * math.sqrt(values @ values)
    return "float32" if rounding < tolerance / 4 else "float64"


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
    return Outcome(model, q, ending, used, [])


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
