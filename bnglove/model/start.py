"""A θ from which other people's optimisers and samplers can start."""

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.model.layout import Layout

_VECTOR_SD = 0.3  # zero vectors are a saddle, where their gradient vanishes


def initial_point(layout: Layout, margins: Floats, rng: np.random.Generator) -> Floats:
    """Return a θ whose rates are near those of independent words."""
    theta, margins = np.zeros(layout.size), margins + 1
    parts = layout.split(theta)
    for name in ("dimension_breaks", "group_breaks"):  # the breaks 1 / n, 1 / (n - 1) and so on
        parts[name][:] = -np.log(np.arange(len(parts[name]), 0, -1))
    parts["word_intercept"][:] = np.log(margins / np.sqrt(margins.sum()))
    parts["word_embedding"][:] = rng.normal(0, _VECTOR_SD, parts["word_embedding"].shape)
    words = rng.choice(layout.n_words, layout.clusters, replace=layout.clusters > layout.n_words)
    parts["group_word_embedding"][:] = parts["word_embedding"][words]
    return theta
