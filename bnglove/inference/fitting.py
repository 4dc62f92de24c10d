"""`fit`: its options, and what it says about the result."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from bnglove.counting import Counts
from bnglove.inference.advi import AdviSettings
from bnglove.inference.checkpoint import Checkpoint, fingerprint
from bnglove.inference.deterministic.search import SearchSettings
from bnglove.inference.monitor import FitWarning, Monitor, Round
from bnglove.inference.request import Earlier, Request, suited_likelihood
from bnglove.inference.result import Fit
from bnglove.inference.runs import run_advi, run_deterministic
from bnglove.model.density import LARGEST_TRUNCATION
from bnglove.model.pairs import PairKernel, check_dtype
from bnglove.model.summary import cell_checksum
from bnglove.model.torch_device import Device
from bnglove.support.archive import check_archive_path
from bnglove.support.blas import serial_blas
from bnglove.support.checks import brief, check_choice, check_integer, check_seed, suggest
from bnglove.support.cluster import Cluster
from bnglove.support.progress import progress_bar
from bnglove.support.reading import AnyPath
from bnglove.support.threads import resolve_threads

_SETTINGS: dict[str, Any] = {"deterministic": SearchSettings, "advi": AdviSettings}
_WILD_ERROR = 0.25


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
    counts: Counts,
    *,
    max_dims: int | None = None,
    max_clusters: int | None = None,
    algorithm: Literal["deterministic", "advi"] = "deterministic",
    likelihood: Literal["auto", "exact", "sampled"] = "auto",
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
    """Fit the model to counts. The data choose the dimensions and the clusters.

    A seed gives the same bytes on any number of threads.

    Parameters
    ----------
    counts : Counts
        Whole numbers, unordered.
    max_dims, max_clusters : int, optional
        Limits, by default 200 and 100. A fit that one of them holds back says so. For ADVI they
        are the fixed truncations, by default 20 and 20.
    algorithm : {"deterministic", "advi"}
        Our optimiser, or Stan's stochastic one, which stops far from the optimum.
    likelihood : {"auto", "exact", "sampled"}
        The exact one takes time in V² D. The sampled one estimates the rates of the pairs with no
        count, and takes time in the non-zero cells times D. "auto" is exact up to 4,000 words,
        or 30,000 if they have under 50 partners on average, as in most graphs.
        ``Fit.settings["likelihood"]`` says which was used.
    init : Fit, optional
        An earlier fit to start from. `counts` may have other words than it had.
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
        Take the sums over pairs through PyTorch: on ``"cuda"``, ``"cuda:1"`` or ``"cpu"``.
    device_memory : int or str, optional
        The most to use there, in bytes or as in ``"4GB"``. By default 60% of what is free.
    progress : bool, optional
        Whether to draw a bar on standard error. By default, only on a terminal.
    **settings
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
    chosen = check_options(
        algorithm=algorithm,
        max_dims=max_dims,
        max_clusters=max_clusters,
        dtype=dtype,
        likelihood=likelihood,
        checkpoint=checkpoint,
        client=client,
        device=device,
        device_memory=device_memory,
        **settings,
    )
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of one Round, got {brief(callback)}")
    if init is not None and not isinstance(init, Fit):
        raise TypeError(f"init must be an earlier Fit, got {brief(init)}")

    if init is not None and "init_radius" in settings:
        raise ValueError("init= is the start, so init_radius would be ignored; drop one of the two")
    if "adapt_iter" in settings and chosen.fixed_eta is not None:
        raise ValueError("eta is not being adapted, so adapt_iter would be ignored; drop it")

    rng, n_threads = np.random.default_rng(check_seed(seed)), resolve_threads(threads)
    torch_device = None if device is None else Device(device, device_memory)
    kernel, cluster = _kernel(counts, client)
    if likelihood == "auto":
        likelihood = "exact" if algorithm == "advi" else suited_likelihood(counts)

    monitor = Monitor(callback)
    request = Request(
        max_dims=max_dims and int(max_dims),
        max_clusters=max_clusters and int(max_clusters),
        dtype=None if dtype is None else check_dtype(dtype),
        threads=n_threads,
        rng=rng,
        kernel=kernel,
        earlier=None if init is None else Earlier(init._posterior, init._places_of(counts)),
        cluster=cluster,
        device=torch_device,
        checkpoint=None,
    )
    if checkpoint is not None:
        identity = _identity(request) | {
            "likelihood": likelihood,
            "seed": int(seed),
            "tol": float(chosen.tol),
        }
        saver = Checkpoint(checkpoint, identity, monitor, rng)
        request, monitor.save = dataclasses.replace(request, checkpoint=saver), saver.save

    run: Any = run_advi if algorithm == "advi" else run_deterministic
    if likelihood == "sampled":
        from bnglove.inference.sampled.run import run_sampled as run  # it loads numba
    with (
        serial_blas(),
        np.errstate(all="ignore"),  # overflow is met by the line search, or by DivergenceError
        progress_bar("fitting", None, "steps", progress) as monitor.advance,
    ):
        outcome = run(request, chosen, monitor)
        elbo, elbo_error = monitor.trace[-1].elbo, math.nan
        try:
            if outcome.ending != "interrupted":
                elbo, elbo_error = outcome.measure()
        except KeyboardInterrupt:
            outcome = outcome._replace(ending="interrupted")

    result = Fit(
        model=outcome.model,
        mean=outcome.q.mean,
        sd=outcome.q.sd,
        elbo=elbo,
        elbo_error=elbo_error,
        converged=outcome.ending == "converged",
        trace=tuple(monitor.trace),
        notes=(),
        settings={
            "algorithm": algorithm,
            "likelihood": likelihood,
            "seed": int(seed),
            **dataclasses.asdict(chosen),
            **outcome.settings,
        },
    )
    notes = [*_notes_on(result, outcome.ending), *outcome.notes]
    if outcome.ending == "interrupted":
        raise FitInterrupted(dataclasses.replace(result, notes=tuple(notes)))
    for note in notes:
        warnings.warn(note, FitWarning, stacklevel=2)
    result = dataclasses.replace(result, notes=tuple(notes))
    if client is not None:
        result.dispersion  # noqa: B018 (it may need the workers, which may be gone later)
    return result


def _kernel(counts: Counts, client: Any) -> tuple[PairKernel, Any]:
    """Return the kernel, and with a client the counts on its cluster."""
    if client is None:
        return PairKernel(counts), None
    from bnglove.model.cluster_rows import ClusterCounts

    held = ClusterCounts(counts, Cluster(client))
    return PairKernel(counts, held.summary), held


def _identity(request: Request) -> dict[str, Any]:
    """Return what a checkpoint must match, under the names that an error gives."""
    kernel, earlier = request.kernel, request.earlier
    if request.cluster is None:
        checksum = cell_checksum(kernel.counts.matrix, 0)
    else:
        checksum = request.cluster.checksum()
    return {
        "counts": fingerprint([*kernel.counts.words, str(checksum)], [kernel.margins]),
        "init": earlier and fingerprint([], [*earlier.posterior.q, earlier.places]),
        "max_dims": request.limits[0],
        "max_clusters": request.limits[1],
        "dtype": request.dtype,
    }


def check_options(
    *,
    algorithm: str = "deterministic",
    max_dims: int | None = None,
    max_clusters: int | None = None,
    dtype: DTypeLike | None = None,
    likelihood: str = "auto",
    checkpoint: AnyPath | None = None,
    client: Any = None,
    device: Any = None,
    device_memory: int | str | None = None,
    **settings: Any,
) -> Any:
    """Check options of `fit`, with no counts, and return the optimiser's settings."""
    check_choice("algorithm", algorithm, _SETTINGS)
    for name, limit in (("max_dims", max_dims), ("max_clusters", max_clusters)):
        if limit is not None:
            check_integer(name, limit, most=LARGEST_TRUNCATION)
    if dtype is not None:
        check_dtype(dtype)
    check_choice("likelihood", likelihood, ("auto", "exact", "sampled"))

    if checkpoint is not None:
        check_archive_path(checkpoint)
    if device is not None:
        Device(device, device_memory)
    elif device_memory is not None:
        raise ValueError("device_memory= needs device=, such as device='cuda'")
    if client is not None and device is not None:
        raise ValueError("a cluster's workers use their CPUs, so drop device= or client=")
    for_default = {
        "likelihood='sampled'": likelihood == "sampled",
        "checkpoint=": checkpoint is not None,
        "client=": client is not None,
        "device=": device is not None,
    }
    for option, is_given in for_default.items():
        if is_given and algorithm == "advi":
            raise ValueError(f"{option} is for the default algorithm, and not for algorithm='advi'")

    names = {key: [f.name for f in dataclasses.fields(kind)] for key, kind in _SETTINGS.items()}
    for name in settings:
        if name in names[algorithm]:
            continue
        for other in names:
            if name in names[other]:
                raise TypeError(f"{name}= is a setting of algorithm={other!r}, not {algorithm!r}")
        known = [*(fit.__kwdefaults__ or ()), *names[algorithm]]
        raise TypeError(f"fit() has no option {name!r}{suggest(name, known)}")
    return _SETTINGS[algorithm](**settings)


def _notes_on(result: Fit, ending: str) -> list[str]:
    if ending == "interrupted":
        return ["The fit was interrupted. Go on from here with init=."]
    if ending == "limit":
        return [
            f"The fit did not converge in max_iter={result.settings['max_iter']} steps. Raise "
            "max_iter, or go on from here with init=."
        ]
    if ending == "stalled":
        cause = "the counts are too large for the precision"
        remedy = "Pass dtype='float64'." if result.settings["dtype"] == "float32" else ""
        return [f"The fit stalled short of the optimum: {cause}. {remedy}".strip()]
    if ending == "converged" and result.n_dims == 0:
        other = ", or likelihood='exact'," * (result.settings["likelihood"] == "sampled")
        return [
            "No dimension is live: beyond how frequent each word is, the counts show no structure "
            f"that the model can describe, so the vectors are empty. More text{other} may show "
            "some."
        ]
    if ending == "converged" and result.elbo_error > _WILD_ERROR * abs(result.elbo):
        return [
            "A few draws give enormous rates, so the ELBO is unreliable and the fit is far from "
            "the optimum. Use the default algorithm, or a smaller eta and tol_rel_obj."
        ]
    return []
