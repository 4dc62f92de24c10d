"""CmdStan on the published form of the model, and on a form that is written for speed."""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.special import gammaln

import bnglove
from benchmarks.measure import seconds, timed
from bnglove.model.stan import cached_executable, compile_program

# STAN_FLAGS names CmdStan's own objects, which must be rebuilt with the same alignment.
TUNED = {"CXXFLAGS_OPTIM": "-march=native", "STAN_NO_RANGE_CHECKS": True, "STAN_FLAGS": "_tuned"}


class Published(bnglove.StanModel):
    build = ()

    def _compile(self):
        return compile_program(self.program, **dict(self.build))


class Vectorised(Published):
    program = Path(__file__).with_name("vectorised.stan")
    build = ("stanc_options", {"O1": True}), ("cpp_options", TUNED)


def uncompiled():
    kinds = Published, Vectorised
    return [it for it in kinds if not cached_executable(it.program, **dict(it.build)).exists()]


def compile_side_by_side(kinds):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda kind: compile_program(kind.program, **dict(kind.build)), kinds))


def gradient_seconds(kind, model, theta, n_steps):
    """Time a gradient as ADVI uses it: a long run less a run of one step, so loading cancels."""
    stan = kind(model)
    theirs, ours = (each.log_density_gradient(theta) for each in (stan, model))
    np.testing.assert_allclose(np.append(*theirs), np.append(*ours), atol=1e-6)

    def run(steps):
        quiet = {"elbo_samples": 1, "eval_elbo": 10**6, "draws": 1, "require_converged": False}
        options = {"eta": 0.01, "adapt_engaged": False, "inits": 0.1, "seed": 1, **quiet}
        return seconds(lambda: stan.variational(iter=steps, **options))

    return (run(1 + n_steps) - run(1)) / n_steps


def advi(model):
    """Return the last ELBO and the seconds of Stan's ADVI on the vectorised program.

    It is given the published step size, since Stan's search for one can end in a NaN.
    """
    stan = Vectorised(model)
    with tempfile.TemporaryDirectory() as folder:
        options = {"seed": 1, "draws": 1, "require_converged": False, "output_dir": folder}
        _, duration = timed(stan.variational, eta=0.1, adapt_engaged=False, **options)
        console = next(Path(folder).glob("*stdout*")).read_text(encoding="utf-8")
    last = re.findall(r"^ +\d+ +(-?\d+\.\d+) ", console, re.MULTILINE)[-1]
    return float(last) - gammaln(model.counts.matrix.data + 1).sum(), duration  # it has no log X!
