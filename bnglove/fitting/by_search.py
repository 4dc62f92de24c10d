"""The default algorithm, from its start to a Gaussian over θ."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove._utils.checks import DivergenceError
from bnglove._utils.heap import release_free_memory
from bnglove._utils.messages import keyword
from bnglove.fitting import notes
from bnglove.fitting.request import Outcome, Request
from bnglove.gpu import device_rule
from bnglove.model.hyperparameters import changed_values
from bnglove.priors.predictor import Predictor, uses_of
from bnglove.vi.checkpoint import Checkpoint, saved_limit
from bnglove.vi.choice import MOST_EXACT_SPARSE_WORDS, step_rule
from bnglove.vi.gaussian import estimate_elbo
from bnglove.vi.init import first_state
from bnglove.vi.mean_field import gaussian_of, prior_offsets_of
from bnglove.vi.monitor import Ending
from bnglove.vi.placement import warm_state
from bnglove.vi.rule import StepRule
from bnglove.vi.search import Position, Search
from bnglove.vi.state import Solution

DEFAULT_MAX_DIMS = 200
DEFAULT_MAX_CLUSTERS = 1000
_MAX_CLUSTERS_OF_0_1_0 = 100  # its checkpoints go on with that default
_USUAL_CLUSTERS = 200  # for the estimate of memory, unless a limit is given

# Estimates of the peak memory: bytes for each word and dimension, and each word and cluster.
_BYTES = {"exact": (800, 64), "sampled": (48, 8)}
_BYTES_A_KRYLOV_CELL = 32  # of the matrix whose eigenvectors give the start


def fit_by_search(request: Request) -> Outcome:
    """Search for the size and the parameters that maximise the ELBO.

    Sampled steps treat each word's partners as typical, so they cannot settle where one count
    outweighs all the others. The exact likelihood then takes over, if it is affordable.
    """
    try:
        return _fit(request)
    except DivergenceError:
        if request.options.likelihood == "exact" or request.n_words > MOST_EXACT_SPARSE_WORDS:
            raise
    request.monitor.trace.clear()
    options = dataclasses.replace(request.options, likelihood="exact", checkpoint=None)
    outcome = _fit(dataclasses.replace(request, options=options))
    return outcome._replace(
        settings=outcome.settings | {"likelihood": "exact"},
        notes=[notes.ON_TURNING_EXACT, *outcome.notes],
    )


def _fit(request: Request) -> Outcome:
    options = request.options
    max_dims = options.max_dims or DEFAULT_MAX_DIMS
    max_clusters = options.max_clusters or DEFAULT_MAX_CLUSTERS
    if options.max_clusters is None and saved_limit(options.checkpoint) == _MAX_CLUSTERS_OF_0_1_0:
        max_clusters = _MAX_CLUSTERS_OF_0_1_0
    rule = step_rule(
        request.backend,
        options.likelihood,
        options.dtype,
        request.rng,
        options.settings.tol,
        options.hyperparameters,
        None if options.device is None else device_rule(),
    )
    _check_memory(request, rule, max_dims)

    solution, ending, caveats = _search(request, rule, max_dims, max_clusters)
    if ending != "interrupted" and not math.isfinite(solution.expected.value):
        remedy = keyword("dtype", "float64")
        remedy = remedy if rule.schedule.is_exact else keyword("likelihood", "exact")
        raise DivergenceError(f"the rates overflow {rule.likelihood.dtype}; try " + remedy)

    release_free_memory(solution.words.means.nbytes)
    layout, q = gaussian_of(solution)
    model = request.model(layout.dims, layout.clusters)

    # The model's density knows nothing of priors from spelling or pretrained vectors.
    is_known = solution.sampling_error is not None or request.priors is not None
    known = (solution.elbo(), solution.sampling_error or 0.0) if is_known else None

    def measure() -> tuple[float, float]:
        return known or estimate_elbo(model, q, request.rng, request.backend.log_density(model))

    used = {"max_dims": max_dims, "max_clusters": max_clusters, "dtype": rule.likelihood.dtype}
    offsets = None if request.priors is None else prior_offsets_of(solution)
    return Outcome(model, q, ending, used, caveats, measure, offsets)


def _search(
    request: Request, rule: StepRule[Any], max_dims: int, max_clusters: int
) -> tuple[Solution, Ending, list[str]]:
    options, monitor, checkpoint = request.options, request.monitor, None
    counts, priors = request.backend.kernel.counts, request.priors
    predict = None if priors is None else Predictor(priors, counts.words, uses_of(counts))
    if options.checkpoint is not None:
        identity = _identity(request, max_dims, max_clusters)
        checkpoint = Checkpoint(options.checkpoint, identity, rule, monitor, predict)

    limits = min(max_dims, request.n_words), max_clusters
    start = (checkpoint and checkpoint.restore()) or _first_position(request, rule, *limits)
    search = Search(rule, start, *limits, options.settings.max_iter, monitor, predict)
    del start  # the search lets go of each state as it moves on
    try:
        ending = search.run(checkpoint.save if checkpoint else None)
        caveats = []
        if ending == "converged" and search.wants_more_dims():
            caveats.append(notes.on_dimension_limit(max_dims))
        if ending == "converged" and search.wants_more_clusters():
            caveats.append(notes.on_cluster_limit(max_clusters, rule.schedule.is_exact))
        return rule.solution(search.position.best), ending, caveats
    except KeyboardInterrupt:
        if not monitor.trace:
            raise
        return rule.solution(search.position.best, is_hurried=True), "interrupted", []


def _first_position(
    request: Request, rule: StepRule[Any], max_dims: int, max_clusters: int
) -> Position:
    if request.earlier is None or len(request.earlier.posterior.live_dims) == 0:
        state = first_state(rule, max_dims)
        return Position("first", state, state)
    state = warm_state(rule, *request.earlier, max_dims, max_clusters)
    return Position("rough", state, state)


def _check_memory(request: Request, rule: StepRule[Any], max_dims: int) -> None:
    n_words = request.n_words
    dims = min(max_dims, n_words)
    clusters = min(request.options.max_clusters or _USUAL_CLUSTERS, n_words)
    a_dimension, a_cluster = _BYTES[request.options.likelihood]
    n_bytes = n_words * (dims * a_dimension + clusters * a_cluster)
    n_blocks, first_dims = (
        rule.schedule.krylov_size[0],
        dims if not rule.schedule.is_exact else rule.starting_dims(),
    )
    krylov_size = min(n_blocks * first_dims, n_words)
    request.check_memory(n_bytes + _BYTES_A_KRYLOV_CELL * krylov_size**2, dims, clusters)


def _identity(request: Request, max_dims: int, max_clusters: int) -> dict[str, Any]:
    """Return what a checkpoint must match, under the names that an error gives."""
    options, kernel, earlier = request.options, request.backend.kernel, request.earlier
    words = [*kernel.counts.words, str(request.backend.checksum())]
    priors: dict[str, Any] = {}  # named only if they are used
    if changed := changed_values(options.hyperparameters):
        priors["hyperparameters"] = changed
    if request.priors is not None and request.priors.subwords:
        priors["subwords"] = True
    if request.priors is not None and (pretrained := request.priors.pretrained) is not None:
        priors["prior"] = _fingerprint(
            [], [pretrained.features_of(kernel.counts.words).sum(axis=1)]
        )
    return priors | {
        "counts": _fingerprint(words, [kernel.margins]),
        "init": earlier and _fingerprint([], [*earlier.posterior.q, earlier.places]),
        "max_dims": max_dims,
        "max_clusters": max_clusters,
        "dtype": options.dtype,
        "likelihood": options.likelihood,
        "seed": options.seed,
        "tol": float(options.settings.tol),
    }


def _fingerprint(words: list[str], arrays: Iterable[Numbers]) -> str:
    digest = hashlib.sha256(json.dumps(words).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()
