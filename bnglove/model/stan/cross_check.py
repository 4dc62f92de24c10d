"""Compares our density with a live CmdStan's on random problems."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnglove.counting import Counts
from bnglove.model.density import Model
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.model.stan.cmdstan import StanModel

VALUE_TOLERANCE = 1e-10
GRADIENT_TOLERANCE = 1e-8

# (V, D, K): the smallest, one-sided ones, and one of several blocks.
_EDGE_SHAPES = [(1, 1, 1), (7, 1, 4), (7, 4, 1), (250, 20, 20)]


class Comparison(NamedTuple):
    """Ours against Stan's at one θ."""

    model: Model
    jacobian: bool
    ours: float
    stan: float
    gradient_error: float  # the largest of |ours - Stan's| / max(1, |Stan's|)

    @property
    def value_error(self) -> float:
        """The relative difference of the log densities."""
        return abs(self.ours - self.stan) / abs(self.stan)

    @property
    def agrees(self) -> bool:
        """Whether both differences are within their tolerances."""
        return self.value_error <= VALUE_TOLERANCE and self.gradient_error <= GRADIENT_TOLERANCE


def random_hyperparameters(rng: np.random.Generator) -> Hyperparameters:
    """Draw them all. One of the two concentrations is fixed."""
    fixed, shape, rate, *others = rng.lognormal(size=7).tolist()
    both = [fixed, (shape, rate)][:: rng.choice([-1, 1])]
    return Hyperparameters(
        dimension_alpha=both[0],
        group_alpha=both[1],
        group_sigma=(others[0], others[1]),
        centre_sd=others[2],
        intercept_sd=others[3],
    )


def compare_with_stan(n_random: int, seed: int, threads: int | None) -> Iterator[Comparison]:
    """Compare on the edge shapes and on `n_random` more, with and without the Jacobian.

    Every other problem has random hyperparameters.
    """
    rng = np.random.default_rng(seed)
    shapes = _EDGE_SHAPES + rng.integers(2, [200, 40, 25], size=(n_random, 3)).tolist()

    for number, (n_words, dims, clusters) in enumerate(shapes):
        matrix = np.triu(rng.poisson(rng.lognormal(rng.uniform(-3, 2), 1.5, (n_words, n_words))))
        matrix[0, 0] += 1
        counts = Counts(matrix, map(str, range(n_words)))
        hyperparameters = random_hyperparameters(rng) if number % 2 == 0 else None
        model = Model(counts, dims, clusters, hyperparameters=hyperparameters, threads=threads)
        stan = StanModel(model)

        for jacobian in (True, False):
            theta = rng.normal(scale=0.7, size=model.size)
            value, gradient = model.log_density_gradient(theta, jacobian=jacobian)
            stan_value, stan_gradient = stan.log_density_gradient(theta, jacobian=jacobian)
            errors = np.abs(gradient - stan_gradient) / np.maximum(1, np.abs(stan_gradient))
            yield Comparison(model, jacobian, value, stan_value, float(errors.max()))
