"""The two algorithms, each from its start to a Gaussian over θ."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import DivergenceError
from bnglove._utils.memory import check_memory, release_free_memory
from bnglove._utils.messages import keyword, option
from bnglove.backends import Backend
from bnglove.fitting import notes
from bnglove.fitting.options import FitOptions
from bnglove.gpu import DeviceRule
from bnglove.migrations.records import migrated_position
from bnglove.model.density import Model, model_on
from bnglove.model.hyperparameters import changed_values
from bnglove.model.layout import Layout
from bnglove.priors.predictor import Predictor, Priors, uses_of
from bnglove.vi.advi import Advi
from bnglove.vi.checkpoint import Checkpoint, saved_setting
from bnglove.vi.choice import MOST_EXACT_SPARSE_WORDS, step_rule
from bnglove.vi.gaussian import Gaussian, estimate_elbo
from bnglove.vi.init import first_state, state_from
from bnglove.vi.mean_field import Posterior, gaussian_of, prior_offsets_of
from bnglove.vi.monitor import Ending, Monitor
from bnglove.vi.placement import place_words, warm_state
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

_ADVI_TRUNCATION = 20  # of the published fit
_ADVI_BYTES_A_PARAMETER = 200  # an estimate of the peak memory


class WarmStart(NamedTuple):
    """A fit to start from, and each present word's position in it, or -1."""

    posterior: Posterior
    places: Ints


@dataclass(frozen=True)
class Problem:
    """The checked arguments of `fit`."""

    options: FitOptions
    backend: Backend
    earlier: WarmStart | None
    rng: np.random.Generator
    monitor: Monitor
    priors: Priors | None = None
    has_no_dimension: bool = False  # because none of those in a first fit replicated

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.backend.kernel.totals)

    def model(self, dims: int, clusters: int) -> Model:
        """Return the model of this size on the counts."""
        backend, options = self.backend, self.options
        layout = Layout(self.n_words, dims, clusters, options.hyperparameters)
        return model_on(backend.kernel, layout, options.dtype or "float64", backend.threads)

    def check_memory(self, n_bytes: int, dims: int, clusters: int) -> None:
        """Refuse a fit that this machine cannot hold."""
        limits = option("max_dims") + " or " + option("max_clusters")
        check_memory(
            n_bytes,
            f"a fit of {self.n_words:,} words with up to {dims:,} dimensions and {clusters:,} "
            "clusters",
            "lower " + limits + ", or count with a lower " + option("max_words"),
        )


class Outcome(NamedTuple):
    """What an optimiser found, with the settings that it chose and its caveats."""

    model: Model
    q: Gaussian
    ending: Ending
    settings: dict[str, Any]
    notes: list[str]
    measure: Callable[[], tuple[float, float]]  # the ELBO and its standard error
    prior_offsets: Floats | None = None


def initialise(problem: Problem) -> "DeterministicOptimiser | AdviOptimiser":
    """Return the optimiser that the options name, at its start."""
    is_advi = problem.options.algorithm == "advi"
    return AdviOptimiser(problem) if is_advi else DeterministicOptimiser(problem)


def may_turn_exact(problem: Problem) -> bool:
    """Return whether the exact likelihood can take over from sampled steps that diverge.

    Those treat each word's partners as typical, so they cannot settle where one count outweighs
    all the others.
    """
    return problem.options.likelihood == "sampled" and problem.n_words <= MOST_EXACT_SPARSE_WORDS


def outcome_without_dimensions(problem: Problem) -> Outcome:
    """Fit the intercepts alone."""
    problem.monitor.trace.clear()
    options = replace(problem.options, checkpoint=None)
    return initialise(replace(problem, options=options, has_no_dimension=True)).iterate()


def exact_outcome(problem: Problem) -> Outcome:
    """Start again with the exact likelihood, and say so."""
    problem.monitor.trace.clear()
    options = replace(problem.options, likelihood="exact", checkpoint=None)
    outcome = initialise(replace(problem, options=options)).iterate()
    return outcome._replace(
        settings=outcome.settings | {"likelihood": "exact"},
        notes=[notes.ON_TURNING_EXACT, *outcome.notes],
    )


class DeterministicOptimiser:
    """The default algorithm, which searches for the size and the parameters of the best ELBO."""

    def __init__(self, problem: Problem) -> None:
        options, monitor, priors = problem.options, problem.monitor, problem.priors
        max_dims, max_clusters = _limits(options)
        rule = step_rule(
            problem.backend,
            options.likelihood,
            options.dtype,
            problem.rng,
            options.settings.tol,
            options.hyperparameters,
            sampled_rule=None if options.device is None else DeviceRule,
        )
        _check_memory(problem, rule, max_dims)

        counts, checkpoint = problem.backend.kernel.counts, None
        predict = None if priors is None else Predictor(priors, counts.words, uses_of(counts))
        if options.checkpoint is not None:
            identity = _identity(problem, max_dims, max_clusters)
            checkpoint = Checkpoint(options.checkpoint, identity, rule, monitor, predict)

        limits = min(max_dims, problem.n_words), max_clusters
        start = (checkpoint and checkpoint.restore(migrated_position)) or _first_position(
            problem, rule, *limits
        )
        self._search = Search(rule, start, *limits, options.settings.max_iter, monitor, predict)
        self._problem, self._rule, self._checkpoint = problem, rule, checkpoint
        self._max_dims, self._max_clusters = max_dims, max_clusters

    def iterate(self) -> Outcome:
        """Search, and turn the solution into a Gaussian over θ. This can be done only once."""
        problem, rule = self._problem, self._rule
        solution, ending, caveats = self._solve()
        del self._search  # its states are as large as the solution
        if ending != "interrupted" and not math.isfinite(solution.expected.value):
            remedy = keyword("dtype", "float64")
            remedy = remedy if rule.schedule.is_exact else keyword("likelihood", "exact")
            raise DivergenceError(f"the rates overflow {rule.likelihood.dtype}; try " + remedy)

        release_free_memory(solution.words.means.nbytes)
        layout, q = gaussian_of(solution)
        model = problem.model(layout.dims, layout.clusters)

        # The model's density knows nothing of priors from spelling or pretrained vectors.
        is_known = solution.sampling_error is not None or problem.priors is not None
        known = (solution.elbo(), solution.sampling_error or 0.0) if is_known else None

        def measure() -> tuple[float, float]:
            return known or estimate_elbo(model, q, problem.rng, problem.backend.log_density(model))

        limits = {"max_dims": self._max_dims, "max_clusters": self._max_clusters}
        used = limits | {"dtype": rule.likelihood.dtype}
        offsets = None if problem.priors is None else prior_offsets_of(solution)
        return Outcome(model, q, ending, used, caveats, measure, offsets)

    def _solve(self) -> tuple[Solution, Ending, list[str]]:
        search, rule = self._search, self._rule
        try:
            ending = search.run(self._checkpoint.save if self._checkpoint else None)
            caveats = []
            if ending == "converged" and search.wants_more_dims():
                caveats.append(notes.on_dimension_limit(self._max_dims))
            if ending == "converged" and search.wants_more_clusters():
                caveats.append(notes.on_cluster_limit(self._max_clusters, rule.schedule.is_exact))
            return rule.solution(search.position.best), ending, caveats
        except KeyboardInterrupt:
            if not self._problem.monitor.trace:
                raise
            return rule.solution(search.position.best, is_hurried=True), "interrupted", []


def _limits(options: FitOptions) -> tuple[int, int]:
    """Return the most dimensions and the most clusters."""
    max_clusters = options.max_clusters or DEFAULT_MAX_CLUSTERS
    saved = saved_setting(options.checkpoint, "max_clusters")
    if options.max_clusters is None and saved == _MAX_CLUSTERS_OF_0_1_0:
        max_clusters = _MAX_CLUSTERS_OF_0_1_0
    return options.max_dims or DEFAULT_MAX_DIMS, max_clusters


def _first_position(
    problem: Problem, rule: StepRule[Any], max_dims: int, max_clusters: int
) -> Position:
    if problem.has_no_dimension:  # zero vectors have no gradient, so they stay
        state = state_from(rule, np.zeros((problem.n_words, 1)))
        return Position("fine", state, state)
    if problem.earlier is None or len(problem.earlier.posterior.live_dims) == 0:
        state = first_state(rule, max_dims)
        return Position("first", state, state)
    state = warm_state(rule, *problem.earlier, max_dims, max_clusters)
    return Position("rough", state, state)


def _check_memory(problem: Problem, rule: StepRule[Any], max_dims: int) -> None:
    n_words = problem.n_words
    dims = min(max_dims, n_words)
    clusters = min(problem.options.max_clusters or _USUAL_CLUSTERS, n_words)
    a_dimension, a_cluster = _BYTES[problem.options.likelihood]
    n_bytes = n_words * (dims * a_dimension + clusters * a_cluster)
    n_blocks, first_dims = (
        rule.schedule.krylov_size[0],
        dims if not rule.schedule.is_exact else rule.starting_dims(),
    )
    krylov_size = min(n_blocks * first_dims, n_words)
    problem.check_memory(n_bytes + _BYTES_A_KRYLOV_CELL * krylov_size**2, dims, clusters)


def _identity(problem: Problem, max_dims: int, max_clusters: int) -> dict[str, Any]:
    """Return what a checkpoint must match, under the names that an error gives."""
    options, kernel, earlier = problem.options, problem.backend.kernel, problem.earlier
    words = [*kernel.counts.words, str(problem.backend.checksum())]
    priors: dict[str, Any] = {}  # named only if they are used
    if changed := changed_values(options.hyperparameters):
        priors["hyperparameters"] = changed
    if problem.priors is not None and problem.priors.subwords:
        priors["subwords"] = True
    if problem.priors is not None and (pretrained := problem.priors.pretrained) is not None:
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


class AdviOptimiser:
    """Stan's algorithm, at fixed truncations."""

    def __init__(self, problem: Problem) -> None:
        earlier, (dims, clusters) = problem.earlier, _advi_truncations(problem)
        size = Layout(problem.n_words, dims, clusters).size
        problem.check_memory(size * _ADVI_BYTES_A_PARAMETER, dims, clusters)
        self._problem, self._model = problem, problem.model(dims, clusters)
        self._advi = Advi(
            self._model, problem.options.settings, problem.rng, is_warm=earlier is not None
        )
        with _naming_advi():
            self._start = (
                self._advi.random_start(size) if earlier is None else _advi_start(problem, earlier)
            )

    def iterate(self) -> Outcome:
        """Ascend until Stan's rule says to stop."""
        advi, model, monitor = self._advi, self._model, self._problem.monitor
        should_stop = partial(monitor.should_stop, dims=model.dims, clusters=model.clusters)
        try:
            with _naming_advi():
                q, eta, ending = advi.run(self._start, should_stop)
        except KeyboardInterrupt:
            if not monitor.trace:
                raise
            q, eta, ending = advi.latest._replace(ending="interrupted")

        limits = {"max_dims": model.dims, "max_clusters": model.clusters}
        used = limits | {"dtype": model.dtype, "eta": eta}
        measure = partial(estimate_elbo, model, q, self._problem.rng)
        return Outcome(model, q, ending, used, list(advi.doubts.values()), measure)


@contextmanager
def _naming_advi() -> Iterator[None]:
    try:
        yield
    except DivergenceError as error:
        raise DivergenceError(
            f"ADVI diverged: {error}; try a smaller eta or init_radius, or the default algorithm"
        ) from None


def _advi_truncations(problem: Problem) -> tuple[int, int]:
    dims, clusters = problem.options.max_dims, problem.options.max_clusters
    if problem.earlier is None:
        return dims or _ADVI_TRUNCATION, clusters or _ADVI_TRUNCATION

    layout = problem.earlier.posterior.layout
    asked = dims or layout.dims, clusters or layout.clusters
    if asked != (layout.dims, layout.clusters):
        limits = option("max_dims") + " and " + option("max_clusters")
        raise ValueError(
            f"ADVI keeps the {layout.dims} dimensions and {layout.clusters} clusters of "
            f"init, and cannot go to {asked[0]} and {asked[1]}; leave out " + limits
        )
    return asked


def _advi_start(problem: Problem, earlier: WarmStart) -> Gaussian:
    posterior, places = earlier
    q = Gaussian(posterior.q.mean.copy(), posterior.q.sd.copy())
    if not np.array_equal(places, np.arange(posterior.layout.n_words)):
        given = problem.options.hyperparameters
        rule = step_rule(problem.backend, "exact", "float64", problem.rng, hyperparameters=given)
        q = posterior.with_words(place_words(rule, posterior, places)[0].words, places)

    # A stick with no breaks leaves its concentration so vague that noisy steps overflow it.
    layout = replace(posterior.layout, n_words=problem.n_words)
    for name, size in (("dimension_alpha", layout.dims), ("group_alpha", layout.clusters)):
        if size == 1:
            layout.split(q.mean)[name][...], layout.split(q.sd)[name][...] = 0, 1
    return q
