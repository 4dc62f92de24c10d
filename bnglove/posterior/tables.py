"""The methods of `Fit` that give it as named columns, and as ArviZ's data."""

import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_choice, check_flag, check_integer, check_seed, check_strings
from bnglove._utils.extras import require
from bnglove.model.arviz import AXES, container, dataset
from bnglove.posterior.from_posterior import weight_draws
from bnglove.posterior.uncertainty import FitUncertainty

Columns: TypeAlias = dict[str, Any]

_CALIBRATED = {"dimension": ("d",), "word_embedding": ("word", "live_d")}


class FitTables(FitUncertainty):
    """A part of `Fit`."""

    def word_table(self) -> Any:
        """Return a pandas DataFrame with a row for each word.

        Its columns are ``frequency`` (if the counts know it), ``cluster``,
        ``cluster_probability``, ``intercept``, ``uncertainty`` and ``dispersion``. The uncertainty
        is the part of the vector's expected squared length that is noise, from 0 to 1.
        """
        return as_frame(word_columns(self))

    def cluster_table(self, topn: int = 10) -> Any:
        """Return a pandas DataFrame with a row for each cluster that has words.

        Its columns are ``n_words``, ``weight`` (π), ``spread`` (σ) and ``typical_words``.

        Parameters
        ----------
        topn : int
            As in `cluster_words`.
        """
        return as_frame(cluster_columns(self, topn))

    def dimension_table(self, topn: int = 10, *, prob: float = 0.9) -> Any:
        """Return a pandas DataFrame with a row for each dimension.

        Its columns are ``weight`` (ω), ``low``, ``high``, ``live``, ``lowest_words`` and
        ``highest_words``.

        Parameters
        ----------
        topn : int
            As in `dimension_words`.
        prob : float
        """
        return as_frame(dimension_columns(self, topn, prob))

    def to_arviz(
        self,
        n: int = 500,
        *,
        var_names: Iterable[str] | None = None,
        calibrated: bool | None = None,
        seed: int = 0,
    ) -> Any:
        """Return draws as one chain for ArviZ, with the coordinates ``word``, ``d`` and ``k``.

        Parameters
        ----------
        n : int
        var_names : iterable of str, optional
            Names that `draws` takes. By default all but ``"theta"`` and
            ``"weighted_word_embedding"``.
        calibrated : bool, optional
            If true, the draws are those behind the intervals, of ``"dimension"`` (ω) and
            ``"word_embedding"`` (the vectors of `embedding`). If false, they are those of `draws`,
            which are too narrow for error bars. By default it is false, with a warning.
        seed : int

        Returns
        -------
        arviz.InferenceData, or xarray.DataTree from ArviZ 1.0 on
        """
        if calibrated is None:
            warnings.warn(
                "These are the raw draws of the mean-field Gaussian, which are far too narrow for "
                "error bars. Pass calibrated=True for those behind the intervals, or "
                "calibrated=False to silence this.",
                stacklevel=2,
            )
        is_calibrated = calibrated is not None and check_flag("calibrated", calibrated)
        return arviz_data(self, n, var_names, is_calibrated, seed)


def word_columns(fit: FitUncertainty) -> Columns:
    """Describe each word."""
    posterior, frequencies = fit._posterior, fit.model.counts.frequencies
    mean = posterior.scaled_means("raw")
    noise = fit.n_dims * fit._source_of_counts().variances() if fit.n_dims else np.zeros(len(mean))
    total = noise + np.square(mean).sum(axis=1)
    return {
        "word": list(fit.words),
        **({} if frequencies is None else {"frequency": frequencies}),
        "cluster": fit.cluster_labels,
        "cluster_probability": posterior.cluster_probabilities.max(axis=1),
        "intercept": posterior.mean["word_intercept"].copy(),
        "uncertainty": np.divide(noise, total, out=np.ones_like(total), where=total > 0),
        "dispersion": fit.word_dispersion,
    }


def cluster_columns(fit: FitUncertainty, topn: int) -> Columns:
    """Describe each cluster that is some word's likeliest."""
    clusters, sizes = np.unique(fit.cluster_labels, return_counts=True)
    return {
        "cluster": clusters,
        "n_words": sizes,
        "weight": fit.cluster_weights[clusters],
        "spread": np.exp(fit._posterior.clusters.log_sigmas[clusters]),
        "typical_words": [fit.cluster_words(cluster, topn) for cluster in clusters],
    }


def dimension_columns(fit: FitUncertainty, topn: int, prob: float) -> Columns:
    """Describe each dimension."""
    dimensions = np.arange(fit.model.dims)
    low, high = fit.dimension_weight_intervals(prob=prob)
    lowest, highest = zip(*(fit.dimension_words(d, topn) for d in dimensions.tolist()), strict=True)
    return {
        "dimension": dimensions,
        "weight": fit.dimension_weights,
        "low": low,
        "high": high,
        "live": np.isin(dimensions, fit.live_dims),
        "lowest_words": list(lowest),
        "highest_words": list(highest),
    }


def as_rows(columns: Columns) -> list[tuple[Any, ...]]:
    """Return rows of plain Python values."""
    listed = (each.tolist() if isinstance(each, np.ndarray) else each for each in columns.values())
    return list(zip(*listed, strict=True))


def as_frame(columns: Columns) -> Any:
    """Return a DataFrame whose index is the first column."""
    return require("pandas", "pandas").DataFrame(columns).set_index(next(iter(columns)))


def arviz_data(
    fit: FitUncertainty, n: int, var_names: Iterable[str] | None, is_calibrated: bool, seed: int
) -> Any:
    """Return draws as one chain, in the container of the installed ArviZ."""
    default = [name for name in AXES if name != "weighted_word_embedding"]
    default = list(_CALIBRATED) if is_calibrated else default
    names = default if var_names is None else check_strings("var_names", var_names)
    variables = {}
    for name in names:
        with np.errstate(over="ignore"):  # the concentration of a stick with no breaks is vague
            draws = (
                _calibrated_draws(fit, name, n, seed)
                if is_calibrated
                else fit.draws(name, n, seed=seed)
            )
        axes = _CALIBRATED[name] if is_calibrated else AXES.get(name, ("parameter",))
        if axes[-1:] == ("live_d",) and draws.shape[-1] > fit.n_dims:
            axes = "word", "column"  # the pretrained ones follow the live dimensions
        variables[name] = ("chain", "draw", *axes), draws[None]

    calibrated = "yes" if is_calibrated else "no: too narrow for error bars"
    return container({"posterior": dataset(variables, fit.words, calibrated=calibrated)})


def _calibrated_draws(fit: FitUncertainty, name: str, n: int, seed: int) -> Floats:
    if check_choice("var_names", name, _CALIBRATED) == "word_embedding":
        return fit.word_draws(fit.words, n, seed=seed)
    return weight_draws(fit._posterior, check_integer("n", n), check_seed(seed))
