"""A fit's words, clusters and dimensions as named columns, and its draws as ArviZ's data."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import (
    check_integer,
    check_positive,
    check_strings,
)
from bnglove._utils.frames import data_frame
from bnglove.embedding.geometry import largest
from bnglove.model import Model
from bnglove.model.arviz import AXES, container, dataset
from bnglove.uncertainty.draws import central
from bnglove.uncertainty.laplace import weight_draws
from bnglove.uncertainty.noise import Noise
from bnglove.vi.mean_field import Posterior

Columns: TypeAlias = dict[str, Any]


class _Fit(Protocol):
    """What is needed here of a `Fit`, whose module imports this one."""

    @property
    def model(self) -> Model: ...
    @property
    def replicating_dims(self) -> Ints: ...
    @property
    def _posterior(self) -> Posterior: ...
    @property
    def _noise(self) -> Noise: ...


def word_columns(fit: _Fit) -> Columns:
    """Describe each word."""
    posterior, counts, noise = fit._posterior, fit.model.counts, fit._noise
    n_dims, frequencies = len(posterior.live_dims), counts.frequencies
    mean = posterior.scaled_means("raw")
    blur = n_dims * noise.source().variances() if n_dims else np.zeros(len(mean))
    total = blur + np.square(mean).sum(axis=1)
    return {
        "word": list(counts.words),
        **({} if frequencies is None else {"frequency": frequencies}),
        "cluster": posterior.cluster_labels.copy(),
        "cluster_probability": posterior.cluster_probabilities.max(axis=1),
        "intercept": posterior.mean["word_intercept"].copy(),
        "uncertainty": np.divide(blur, total, out=np.ones_like(total), where=total > 0),
        "dispersion": noise.word_dispersion,
    }


def cluster_columns(fit: _Fit, topn: int) -> Columns:
    """Describe each cluster that is some word's likeliest."""
    posterior, words = fit._posterior, fit.model.counts.words
    clusters, sizes = np.unique(posterior.cluster_labels, return_counts=True)
    return {
        "cluster": clusters,
        "n_words": sizes,
        "weight": posterior.cluster_weights[clusters],
        "spread": np.exp(posterior.clusters.log_sigmas[clusters]),
        "typical_words": [typical_words(posterior, words, cluster, topn) for cluster in clusters],
    }


def dimension_columns(fit: _Fit, topn: int, prob: float) -> Columns:
    """Describe each dimension."""
    posterior, words = fit._posterior, fit.model.counts.words
    dimensions = np.arange(posterior.layout.dims)
    low, high = central(weight_draws(posterior), check_positive("prob", prob, below=1))
    ends = (extreme_words(posterior, words, d, topn) for d in dimensions.tolist())
    lowest, highest = zip(*ends, strict=True)
    return {
        "dimension": dimensions,
        "weight": posterior.dimension_weights.copy(),
        "low": low,
        "high": high,
        "live": np.isin(dimensions, posterior.live_dims),
        "replicates": np.isin(dimensions, fit.replicating_dims),
        "lowest_words": list(lowest),
        "highest_words": list(highest),
    }


def typical_words(posterior: Posterior, words: list[str], cluster: int, topn: int) -> list[str]:
    """Return the members of a cluster that are expected to lie nearest its centre."""
    check_integer("cluster", cluster, least=0, most=posterior.layout.clusters - 1)
    members = np.flatnonzero(posterior.cluster_labels == cluster)
    scores = posterior.typicality[members]
    return [words[n] for n in members[largest(scores, check_integer("topn", topn))]]


def extreme_words(
    posterior: Posterior, words: list[str], dimension: int, topn: int
) -> tuple[list[str], list[str]]:
    """Return the lowest and the highest words of a dimension."""
    dimension = check_integer("dimension", dimension, least=0, most=posterior.layout.dims - 1)
    topn = check_integer("topn", topn)
    values = posterior.mean["word_embedding"][:, dimension]
    lowest, highest = ([words[n] for n in largest(v, topn)] for v in (-values, values))
    return lowest, highest


def as_rows(columns: Columns) -> list[tuple[Any, ...]]:
    """Return rows of plain Python values."""
    listed = (each.tolist() if isinstance(each, np.ndarray) else each for each in columns.values())
    return list(zip(*listed, strict=True))


def as_frame(columns: Columns) -> Any:
    """Return a DataFrame whose index is the first column."""
    return data_frame(columns, index=next(iter(columns)))


def arviz_data(
    draw: Callable[[str], Floats], words: list[str], var_names: Iterable[str] | None, label: str
) -> Any:
    """Return draws as one chain, in the container of the installed ArviZ."""
    default = [name for name in AXES if name != "weighted_word_embedding"]
    variables = {}
    for name in default if var_names is None else check_strings("var_names", var_names):
        with np.errstate(over="ignore"):  # the concentration of a stick with no breaks is vague
            variables[name] = ("chain", "draw", *AXES.get(name, ("parameter",))), draw(name)[None]
    return container({"posterior": dataset(variables, words, calibrated=label)})
