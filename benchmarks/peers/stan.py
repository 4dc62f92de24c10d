"""CmdStan's gradient, for the reference program and for two tuned ones."""

import statistics
from pathlib import Path

import numpy as np

import bnglove
from benchmarks.data import typical_theta
from benchmarks.measure import seconds
from bnglove.model.stan import compile_program

# STAN_FLAGS names CmdStan's own objects, which must be rebuilt with the same alignment.
TUNED = {"CXXFLAGS_OPTIM": "-march=native", "STAN_NO_RANGE_CHECKS": True, "STAN_FLAGS": "_tuned"}


class Published(bnglove.StanModel):
    def _compile(self):
        return compile_program(self.program)


class Vectorised(bnglove.StanModel):
    program = Path(__file__).with_name("vectorised.stan")

    def _compile(self):
        return compile_program(self.program, stanc_options={"O1": True}, cpp_options=TUNED)


class VectorisedThreaded(Vectorised):
    program = Path(__file__).with_name("vectorised_threaded.stan")


def gradient_seconds(kind, model, n_steps):
    """Time a gradient as ADVI uses it: a long run less a run of one step, so loading cancels."""
    stan = kind(model)
    theta = typical_theta(model)
    np.testing.assert_allclose(
        stan.log_density_gradient(theta)[1], model.log_density_gradient(theta)[1], atol=1e-6
    )

    def run(steps):
        quiet = {"elbo_samples": 1, "eval_elbo": 10**6, "draws": 1, "require_converged": False}
        options = {"eta": 0.01, "adapt_engaged": False, "inits": 0.1, "seed": 1, **quiet}
        return seconds(lambda: stan.variational(iter=steps, **options))

    return statistics.median((run(1 + n_steps) - run(1)) / n_steps for _ in range(3))
