"""`fit`: validate, count, initialise, iterate and summarise."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from bnglove._utils.checks import DivergenceError
from bnglove._utils.messages import brief, keyword
from bnglove._utils.progress import progress_bar
from bnglove._utils.threads import resolve_threads, serial_blas
from bnglove.backends import Backend, open_backend
from bnglove.corpus import Corpus
from bnglove.counting import Counts
from bnglove.counting.packed import packed_counts
from bnglove.embedding import Embedding
from bnglove.fitting import notes
from bnglove.fitting.optimisers import (
    Outcome,
    Problem,
    WarmStart,
    exact_outcome,
    initialise,
    may_turn_exact,
    outcome_without_dimensions,
)
from bnglove.fitting.options import FitOptions, check_options, passed_on
from bnglove.fitting.suited_counting import COUNTING_OPTIONS, suited_counts, without_copies
from bnglove.gpu import TorchBackend
from bnglove.io.reading import AnyPath
from bnglove.model.hyperparameters import Hyperparameters, changed_values
from bnglove.model.pairs import PairKernel
from bnglove.posterior import Fit
from bnglove.posterior.fit import (
    has_lost_folds,
    noise_of,
    posterior_of,
    with_measured_noise,
    with_priors,
)
from bnglove.posterior.other_counts import places_in
from bnglove.priors.predictor import Priors
from bnglove.vi.checkpoint import saved_setting
from bnglove.vi.choice import suited_likelihood
from bnglove.vi.monitor import FitWarning, Monitor, Round


class FitInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped `fit` after at least one round.

    Attributes
    ----------
    fit : Fit
        The fit so far, marked as not converged. It can be the ``init=`` of another.
    """

    def __init__(self, fit: Fit) -> None:
        super().__init__("the fit so far is this exception's .fit")
        self.fit = fit

    def __reduce__(self) -> tuple[Any, ...]:
        return FitInterrupted, (self.fit,)


def fit(
    counts: Counts | Corpus | Iterable[Iterable[str]],
    *,
    subwords: bool | None = None,
    prior: Embedding | Literal[False] | None = None,
    hyperparameters: Hyperparameters | Mapping[str, Any] | None = None,
    max_dims: int | None = None,
    max_clusters: int | None = None,
    algorithm: Literal["deterministic", "advi"] = "deterministic",
    likelihood: Literal["auto", "exact", "sampled"] = "auto",
    min_count: int | None = None,
    max_words: int | None = None,
    independent: Any = None,
    keep_copies: bool | None = None,
    init: Fit | None = None,
    checkpoint: AnyPath | None = None,
    callback: Callable[[Round], object] | None = None,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    threads: int | None = None,
    client: Any = None,
    device: Any = None,
    device_memory: int | str | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Fit:
    """Fit the model to text or to counts. The data choose the dimensions and the clusters.

    A seed gives the same bytes on any number of threads.

    Parameters
    ----------
    counts : Counts, Corpus or iterable of iterable of str
        Counts must be whole numbers, and unordered. A corpus or token lists are first counted with
        the settings that measure best for their size, which ``Fit.model.counts.settings`` then
        shows. A generator is read once, and held in memory at four bytes a token.
    subwords : bool, optional
        If true, words that are spelled alike learn from each other, in any script.
    prior : Embedding, optional
        Pretrained vectors of any width, which may lack some words. The data decide how far to
        trust them: see `Fit.prior_trust`.
    hyperparameters : Hyperparameters or dict, optional
        The constants in the model's own priors. By default, the published ones.
    max_dims, max_clusters : int, optional
        Limits, by default 200 and 1,000. A fit that one of them holds back says so. For ADVI they
        are the fixed truncations, by default 20 and 20.
    algorithm : {"deterministic", "advi"}
        Our optimiser, or Stan's stochastic one, which stops far from the optimum.
    likelihood : {"auto", "exact", "sampled"}
        The exact one takes time in V² D. The sampled one estimates the rates of the pairs with no
        count, and takes time in the non-zero cells times D. "auto" is exact up to 2,000 words,
        or 30,000 if they have under 50 partners on average, as in most graphs.
        ``Fit.settings["likelihood"]`` says which was used.
    min_count, max_words : int, optional
        For text, as in `count`: they choose the words.
    independent : str, list of str or sequence, optional
        For text, as in `count`: the units of evidence for the intervals. By default they are found.
    keep_copies : bool, optional
        Fit copies and near-copies as if they were new evidence. By default, if there are enough to
        matter, each document is fitted once, with a warning.
    init : Fit, optional
        An earlier fit to start from. `counts` may have other words than it had. The axes are
        then chosen afresh, so the new columns do not match the old: see `Embedding.align_to`.
        Unless you give others, it passes on its `subwords`, `prior`, `hyperparameters` and
        `keep_copies`, and the options that its text was counted with. If it did not converge, it
        also passes on its limits, `tol` and `likelihood`. ``prior=False`` drops its prior.
    checkpoint : path, optional
        A file to save to as the fit goes. If it exists, the same call goes on from there to the
        same result. It is left in place at the end.
    callback : callable, optional
        Called with a `Round` after every round. If it returns true, the fit so far is returned,
        marked as not converged.
    seed : int
    dtype : {"float64", "float32"}, optional
        The precision of the sums over pairs. By default the deterministic optimiser steps in
        float32 unless the counts are too large for it; ADVI and the exact ELBO use float64.
    threads : int, optional
        All available cores by default.
    client : dask.distributed.Client, optional
        Keep the counts, and take the sums over pairs, on its workers.
    device : str or torch.device, optional
        Take the sums over pairs through PyTorch: on ``"cuda"``, ``"cuda:1"`` or ``"cpu"``. On a
        GPU a seed does not repeat a fit exactly, since sparse products add their terms in a varying
        order. Keep PyTorch's TF32 off, since it lowers the precision.
    device_memory : int or str, optional
        The most to use there, in bytes or as in ``"4GB"``. By default 60% of what is free.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.
    **settings
        For text, any other option of `count`, such as ``window=5``. It takes the place of the
        suited one, and the weights of the distances follow it.

        For the deterministic optimiser, ``max_iter=5000`` steps, and ``tol=0.005``: it has
        converged when a round raises the ELBO by less than this for each word parameter.

        For ADVI, Stan's: ``max_iter=10000`` (its ``iter``), ``grad_samples=1``,
        ``elbo_samples=100``, ``eta`` (adapted unless given), ``adapt_engaged``,
        ``adapt_iter=50``, ``tol_rel_obj=0.01``, ``eval_elbo=100`` and ``init_radius=2``.

    Returns
    -------
    Fit

    Raises
    ------
    DivergenceError
        If the rates overflow and the optimiser cannot recover.
    FitInterrupted
        On Ctrl-C, with the fit so far.

    Warns
    -----
    FitWarning
        If a limit binds, the fit did not converge, or the counts show no structure.
    """
    # Validate.
    counting = {"min_count": min_count, "max_words": max_words, "independent": independent}
    counting = {name: value for name, value in counting.items() if value is not None}
    counting |= {name: settings.pop(name) for name in COUNTING_OPTIONS if name in settings}
    _check_start_and_callback(init, callback, settings)
    recipe: dict[str, Any] = settings | {
        "algorithm": algorithm,
        "likelihood": likelihood,
        "subwords": subwords,
        "prior": prior,
        "hyperparameters": hyperparameters,
        "max_dims": max_dims,
        "max_clusters": max_clusters,
        "keep_copies": keep_copies,
    }
    options = check_options(
        **recipe | passed_on(init, recipe),
        dtype=dtype,
        seed=seed,
        checkpoint=checkpoint,
        client=client,
        device=device,
        device_memory=device_memory,
    )

    # Count.
    work = {"seed": seed, "threads": threads, "client": client, "progress": progress}
    may_pack = options.likelihood != "exact" and algorithm != "advi"
    counts = _counted(counts, counting, init, may_pack=may_pack, **work)
    counts, on_copies = without_copies(counts, options.keep_copies, resolve_threads(threads))
    if options.likelihood == "auto":
        was_exact = saved_setting(options.checkpoint, "likelihood") == "exact"
        suited = "exact" if algorithm == "advi" or was_exact else suited_likelihood(counts)
        options = dataclasses.replace(options, likelihood=suited)
    if options.likelihood == "sampled" and client is None:
        counts = packed_counts(counts, resolve_threads(threads))
    backend = _backend_for(counts, options, resolve_threads(threads), client)

    earlier = None
    if init is not None:
        earlier = WarmStart(posterior_of(init), places_in(init.model.counts, counts))
    rng, monitor = np.random.default_rng(options.seed), Monitor(callback)
    with (
        serial_blas(),
        np.errstate(all="ignore"),  # overflow is met by the line search, or by DivergenceError
        progress_bar("fitting", None, "steps", progress) as monitor.advance,
    ):
        # Initialise, and iterate.
        priors = Priors.of(options.subwords, options.prior, counts.words)
        problem = Problem(options, backend, earlier, rng, monitor, priors)
        try:
            outcome = initialise(problem).iterate()
        except DivergenceError:
            if not may_turn_exact(problem):
                raise
            outcome = exact_outcome(problem)

        # Summarise.
        result = _summarise(problem, outcome._replace(notes=[*on_copies, *outcome.notes]))
        if _is_all_noise(result):
            outcome = outcome_without_dimensions(problem)
            result = _summarise(problem, outcome._replace(notes=on_copies))

    for note in result.notes:
        warnings.warn(note, FitWarning, stacklevel=2)
    remarks = notes.on_intervals(counts, bool(on_copies))
    result = dataclasses.replace(result, notes=(*result.notes, *remarks))
    if client is not None:
        noise_of(result).fetch_from_workers()
    return result


def _counted(source: Any, counting: dict[str, Any], init: Fit | None, **work: Any) -> Counts:
    if isinstance(source, Counts):
        for name in sorted(counting):
            raise ValueError("these are counts already, so give " + keyword(name) + " to count")
        if has_lost_folds(source):
            raise ValueError(
                "these counts are from a fit that was pickled, or saved without their folds, so a "
                "new fit would have too narrow intervals, and take noise for dimensions; give the "
                "text in their place, or save the fit with " + keyword("folds", True)
            )
        return source
    if getattr(source, "ndim", 1) != 1 and np.asarray(source).dtype.kind != "U":
        raise TypeError(
            f"expected Counts or text, got a {type(source).__name__}; for a column of texts, "
            "use bnglove.read_texts, and for a matrix of counts, bnglove.Counts(matrix, words)"
        )
    if counting.get("ordered"):
        raise ValueError("the model is symmetric, so " + keyword("ordered", True) + " cannot apply")
    if isinstance(weights := counting.get("weights"), str) and weights == "harmonic":
        raise ValueError("the model needs whole counts, so not " + keyword("weights", weights))
    return suited_counts(source, None if init is None else init.model.counts, **counting, **work)


def _backend_for(counts: Counts, options: FitOptions, threads: int, client: Any) -> Backend:
    if options.device is not None:
        return TorchBackend(PairKernel(counts), threads, options.device)
    return open_backend(counts, threads, client)


def _check_start_and_callback(init: object, callback: object, settings: dict[str, Any]) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of one Round, got {brief(callback)}")
    if init is not None and not isinstance(init, Fit):
        raise TypeError(f"init must be an earlier Fit, got {brief(init)}")
    if init is not None and "init_radius" in settings:
        raise ValueError(
            keyword("init") + " is the start, so init_radius would be ignored; drop one of the two"
        )


def _summarise(problem: Problem, outcome: Outcome) -> Fit:
    """Measure the ELBO and the noise, and return the fit with its notes. Ctrl-C raises it."""
    trace, ending = problem.monitor.trace, outcome.ending
    result = Fit(
        model=outcome.model,
        mean=outcome.q.mean,
        sd=outcome.q.sd,
        elbo=trace[-1].elbo,
        elbo_error=math.nan,
        converged=False,
        trace=tuple(trace),
        notes=(),
        settings=_settings_used(problem.options, outcome),
    )
    try:
        if ending != "interrupted":
            elbo, error = outcome.measure()
            converged = ending == "converged"
            ended = dataclasses.replace(result, elbo=elbo, elbo_error=error, converged=converged)
            result = with_measured_noise(ended)
    except KeyboardInterrupt:
        ending = "interrupted"

    if problem.priors is not None and outcome.prior_offsets is not None:
        result = with_priors(result, problem.priors, outcome.prior_offsets)
    caveats = *notes.on_ending(result, ending), *outcome.notes, *notes.on_priors(result)
    result = dataclasses.replace(result, notes=caveats)
    if ending == "interrupted":
        raise FitInterrupted(result)
    return result


def _is_all_noise(result: Fit) -> bool:
    """Return whether our own search ended with live dimensions, of which none replicates."""
    is_searched = result.converged and result.settings["algorithm"] == "deterministic"
    return is_searched and len(result.live_dims) > 0 == result.n_dims


def _settings_used(options: FitOptions, outcome: Outcome) -> dict[str, Any]:
    """Return `Fit.settings`, which name a prior only if it is not the published one."""
    settings = {
        "algorithm": options.algorithm,
        "likelihood": options.likelihood,
        "seed": options.seed,
        **dataclasses.asdict(options.settings),
        **outcome.settings,
    }
    if changed := changed_values(options.hyperparameters):
        settings["hyperparameters"] = changed
    if options.subwords:
        settings["subwords"] = True
    if options.keep_copies:
        settings["keep_copies"] = True
    return settings | options.prior_names
