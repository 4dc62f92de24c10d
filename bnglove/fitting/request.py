"""What `fit` asks of an optimiser, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints
from bnglove._utils.checks import check_memory
from bnglove._utils.messages import option
from bnglove.backends import Backend
from bnglove.fitting.options import Options
from bnglove.model.density import Model, model_on
from bnglove.model.layout import Layout
from bnglove.priors.predictor import Priors
from bnglove.vi.gaussian import Gaussian
from bnglove.vi.mean_field import MeanField
from bnglove.vi.monitor import Ending, Monitor


class Earlier(NamedTuple):
    """A fit to start from, and each present word's position in it, or -1."""

    posterior: MeanField
    places: Ints


@dataclass(frozen=True)
class Request:
    """The checked arguments of `fit`."""

    options: Options
    backend: Backend
    earlier: Earlier | None
    rng: np.random.Generator
    monitor: Monitor
    priors: Priors | None = None

    @property
    def n_words(self) -> int:
        """V."""
        return len(self.backend.kernel.totals)

    def model(self, dims: int, clusters: int) -> Model:
        """Return the model of this size on the counts."""
        backend, options = self.backend, self.options
        layout = Layout(self.n_words, dims, clusters, options.hyperparameters)
        return model_on(backend.kernel, layout, options.dtype or "float64", backend.threads)

    def check_memory(self, n_bytes: int, dims: int, clusters: int) -> None:
        """Refuse a fit that this machine cannot hold."""
        limits = option("max_dims") + " or " + option("max_clusters")
        check_memory(
            n_bytes,
            f"a fit of {self.n_words:,} words with up to {dims:,} dimensions and {clusters:,} "
            "clusters",
            "lower " + limits + ", or count with a lower " + option("max_words"),
        )


class Outcome(NamedTuple):
    """What an optimiser found, with the settings that it chose and its caveats."""

    model: Model
    q: Gaussian
    ending: Ending
    settings: dict[str, Any]
    notes: list[str]
    measure: Callable[[], tuple[float, float]]  # the ELBO and its standard error
    prior_offsets: Floats | None = None
