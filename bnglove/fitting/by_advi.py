"""Stan's algorithm, from its start to a Gaussian over θ."""

from dataclasses import replace

import numpy as np

from bnglove._utils.checks import DivergenceError
from bnglove._utils.messages import option
from bnglove.fitting.request import Earlier, Outcome, Request
from bnglove.model.layout import Layout
from bnglove.vi.advi import Advi
from bnglove.vi.choice import step_rule
from bnglove.vi.gaussian import Gaussian, estimate_elbo
from bnglove.vi.placement import place_words

_DEFAULT_TRUNCATION = 20  # of the published fit
_BYTES_A_PARAMETER = 200  # an estimate of the peak memory


def fit_by_advi(request: Request) -> Outcome:
    """Run ADVI at fixed truncations."""
    earlier, monitor = request.earlier, request.monitor
    dims, clusters = _truncations(request)
    size = Layout(request.n_words, dims, clusters).size
    request.check_memory(size * _BYTES_A_PARAMETER, dims, clusters)
    model = request.model(dims, clusters)
    advi = Advi(model, request.options.settings, request.rng, is_warm=earlier is not None)

    try:
        start = advi.random_start(size) if earlier is None else _warm_start(request, earlier)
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
    doubts = list(advi.doubts.values())
    return Outcome(model, q, ending, used, doubts, lambda: estimate_elbo(model, q, request.rng))


def _truncations(request: Request) -> tuple[int, int]:
    dims, clusters = request.options.max_dims, request.options.max_clusters
    if request.earlier is None:
        return dims or _DEFAULT_TRUNCATION, clusters or _DEFAULT_TRUNCATION

    layout = request.earlier.posterior.layout
    asked = dims or layout.dims, clusters or layout.clusters
    if asked != (layout.dims, layout.clusters):
        limits = option("max_dims") + " and " + option("max_clusters")
        raise ValueError(
            f"ADVI keeps the {layout.dims} dimensions and {layout.clusters} clusters of "
            f"init, and cannot go to {asked[0]} and {asked[1]}; leave out " + limits
        )
    return asked


def _warm_start(request: Request, earlier: Earlier) -> Gaussian:
    posterior, places = earlier
    q = Gaussian(posterior.q.mean.copy(), posterior.q.sd.copy())
    if not np.array_equal(places, np.arange(posterior.layout.n_words)):
        given = request.options.hyperparameters
        rule = step_rule(request.backend, "exact", "float64", request.rng, hyperparameters=given)
        q = posterior.with_words(place_words(rule, posterior, places)[0].words, places)

    # A stick with no breaks leaves its concentration so vague that noisy steps overflow it.
    layout = replace(posterior.layout, n_words=request.n_words)
    for name, size in (("dimension_alpha", layout.dims), ("group_alpha", layout.clusters)):
        if size == 1:
            layout.split(q.mean)[name][...], layout.split(q.sd)[name][...] = 0, 1
    return q
