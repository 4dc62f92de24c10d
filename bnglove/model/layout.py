"""The order of the unconstrained vector θ, and its transforms, as in csrc/model/density.h."""

import math
from dataclasses import dataclass

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.model.hyperparameters import PUBLISHED, Hyperparameters

POSITIVE = ("dimension_alpha", "group_alpha", "group_sigma")
BREAKS = ("dimension_breaks", "group_breaks")


@dataclass(frozen=True)
class Layout:
    """θ for V words, D dimensions and K clusters, under the names of the Stan program."""

    n_words: int
    dims: int
    clusters: int
    hyperparameters: Hyperparameters = PUBLISHED

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The parameters, in order."""
        return {
            "dimension_alpha": (),
            "dimension_breaks": (self.dims - 1,),
            "group_alpha": (),
            "group_breaks": (self.clusters - 1,),
            "group_sigma": (self.clusters,),
            "group_word_embedding": (self.clusters, self.dims),
            "word_intercept": (self.n_words,),
            "word_embedding": (self.n_words, self.dims),
        }

    @property
    def size(self) -> int:
        """The length of θ."""
        return sum(map(math.prod, self.shapes.values()))

    def split(self, theta: Floats) -> dict[str, Floats]:
        """Return views of the parts of θ, still unconstrained. Leading axes are kept."""
        parts = {}
        start = 0
        for name, shape in self.shapes.items():
            stop = start + math.prod(shape)
            parts[name] = theta[..., start:stop].reshape(theta.shape[:-1] + shape)
            start = stop
        return parts

    def join(self, parts: dict[str, Floats]) -> Floats:
        """Return the θ that `split` would cut into `parts`."""
        return np.concatenate([np.ravel(parts[name]) for name in self.shapes])

    def constrain(self, name: str, values: Floats) -> Floats:
        """Map the unconstrained values of one parameter to its own scale."""
        if isinstance(fixed := getattr(self.hyperparameters, name, None), float):
            return np.full_like(values, fixed)
        if name in POSITIVE:
            return np.exp(values)
        if name in BREAKS:
            return np.exp(log_sigmoid(values))
        return values


def log_sigmoid(logits: Floats) -> Floats:
    """Return log(1 / (1 + exp(-x)))."""
    return -np.logaddexp(0, -logits)


def join_breaks(log_taken: Floats, log_left: Floats) -> Floats:
    """Return log w_n = log x_n + Σ_{l<n} log(1 - x_l); the last weight takes what is left."""
    zero = np.zeros((*log_taken.shape[:-1], 1))
    return np.concatenate([log_taken, zero], -1) + np.concatenate([zero, log_left.cumsum(-1)], -1)


def log_stick(logits: Floats) -> Floats:
    """Return the log weights whose breaks have these logits, along the last axis."""
    return join_breaks(log_sigmoid(logits), log_sigmoid(-logits))
