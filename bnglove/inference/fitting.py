"""`fit`: its options, and the steps that all algorithms share."""

import dataclasses
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bnglove.counting import Counts
from bnglove.inference.advi import Advi, AdviSettings
from bnglove.inference.gaussian import draw_elbo
from bnglove.inference.monitor import Callback, DivergenceError, FitWarning, Monitor
from bnglove.inference.result import Fit
from bnglove.model import Model
from bnglove.support.checks import check_choice, check_seed
from bnglove.support.progress import progress_bar


def fit(
    counts: Counts,
    *,
    max_dims: int = 20,
    max_clusters: int = 20,
    algorithm: str = "advi",
    seed: int = 0,
    callback: Callback | None = None,
    dtype: DTypeLike = "float64",
    threads: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Fit:
    """Fit the model to counts by Stan's mean-field ADVI."""
    check_choice("algorithm", algorithm, ["advi"])
    rng = np.random.default_rng(check_seed(seed))
    chosen = AdviSettings(**settings)
    model = Model(counts, max_dims, max_clusters, dtype=dtype, threads=threads)

    with progress_bar("fitting", chosen.max_iter, "steps", progress) as advance:
        monitor = Monitor(callback, advance)
        advi = Advi(model, chosen, rng)
        try:
            q, eta, ending = advi.run(
                advi.random_start(model.size),
                lambda step, elbo: monitor.should_stop(step, elbo, model.dims, model.clusters),
            )
        except DivergenceError as error:
            raise DivergenceError(f"ADVI diverged: {error}; try a smaller eta") from None
    if ending == "limit":
        monitor.note_iteration_limit(chosen.max_iter)
    for note in monitor.notes:
        warnings.warn(note, FitWarning, stacklevel=2)

    estimates = draw_elbo(model.log_density, q, 100, rng).paired
    return Fit(
        model=model,
        mean=q.mean,
        sd=q.sd,
        elbo=float(estimates.mean()),
        elbo_error=float(estimates.std(ddof=1) / math.sqrt(len(estimates))),
        converged=ending == "converged",
        trace=tuple(monitor.trace),
        notes=tuple(monitor.notes),
        settings={"algorithm": algorithm, "seed": seed, **dataclasses.asdict(chosen), "eta": eta},
    )
