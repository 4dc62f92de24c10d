"""The options of `fit` that can be checked without the counts."""

import dataclasses
import inspect
from typing import Any

from numpy.typing import DTypeLike

from bnglove._utils.checks import check_choice, check_integer, check_seed, suggest
from bnglove._utils.messages import keyword
from bnglove.embedding import Embedding
from bnglove.fitting.suited_counting import COUNTING_OPTIONS
from bnglove.gpu import Device
from bnglove.io.archive import check_archive_path
from bnglove.io.reading import AnyPath
from bnglove.model.density import LARGEST_TRUNCATION
from bnglove.model.hyperparameters import Hyperparameters, check_hyperparameters
from bnglove.model.pairs import check_dtype
from bnglove.priors.predictor import check_priors
from bnglove.vi.advi import AdviSettings
from bnglove.vi.search import SearchSettings

_SETTINGS: dict[str, Any] = {"deterministic": SearchSettings, "advi": AdviSettings}
_OTHER_OPTIONS = "init", "callback", "threads", "progress"  # which `fit` checks itself


@dataclasses.dataclass(frozen=True)
class FitOptions:
    """Checked options. `settings` is the algorithm's own `SearchSettings` or `AdviSettings`."""

    algorithm: str
    likelihood: str
    subwords: bool
    prior: Embedding | None
    max_dims: int | None
    max_clusters: int | None
    dtype: str | None
    seed: int
    checkpoint: AnyPath | None
    device: Device | None
    hyperparameters: Hyperparameters
    settings: Any


def check_options(
    *,
    algorithm: str = "deterministic",
    likelihood: str = "auto",
    max_dims: int | None = None,
    subwords: bool = False,
    prior: Embedding | None = None,
    hyperparameters: object = None,
    max_clusters: int | None = None,
    dtype: DTypeLike | None = None,
    seed: int = 0,
    checkpoint: AnyPath | None = None,
    client: Any = None,
    device: Any = None,
    device_memory: int | str | None = None,
    **settings: Any,
) -> FitOptions:
    """Check options of `fit`, each alone and all together."""
    check_choice("algorithm", algorithm, _SETTINGS)
    check_choice("likelihood", likelihood, ("auto", "exact", "sampled"))
    check_priors(subwords, prior)
    if checkpoint is not None:
        check_archive_path(checkpoint)
    if device is None and device_memory is not None:
        needed = keyword("device") + ", such as " + keyword("device", "cuda")
        raise ValueError(keyword("device_memory") + " needs " + needed)
    if client is not None and device is not None:
        raise ValueError(
            "Dask's workers use their CPUs, so drop " + keyword("device") + " or client="
        )

    not_for_advi = {
        keyword("likelihood", "sampled"): likelihood == "sampled",
        keyword("subwords"): subwords,
        keyword("prior"): prior is not None,
        keyword("checkpoint"): checkpoint is not None,
        keyword("client"): client is not None,
        keyword("device"): device is not None,
    }
    for name, is_given in not_for_advi.items():
        if is_given and algorithm == "advi":
            raise ValueError(
                name + " is for the default algorithm, and not for " + keyword("algorithm", "advi")
            )

    return FitOptions(
        algorithm,
        likelihood,
        subwords,
        prior,
        _limit("max_dims", max_dims),
        _limit("max_clusters", max_clusters),
        None if dtype is None else check_dtype(dtype),
        int(check_seed(seed)),
        checkpoint,
        None if device is None else Device(device, device_memory),
        check_hyperparameters(hyperparameters),
        _settings(algorithm, settings),
    )


def _limit(name: str, value: int | None) -> int | None:
    return None if value is None else int(check_integer(name, value, most=LARGEST_TRUNCATION))


def _settings(algorithm: str, given: dict[str, Any]) -> Any:
    names = {key: [f.name for f in dataclasses.fields(kind)] for key, kind in _SETTINGS.items()}
    for name in given:
        if name in names[algorithm]:
            continue
        for other in names:
            if name in names[other]:
                owner = keyword("algorithm", other)
                raise TypeError(f"{name}= is a setting of " + owner + f", not {algorithm!r}")
        known = [*inspect.getfullargspec(check_options).kwonlyargs, *_OTHER_OPTIONS]
        known += COUNTING_OPTIONS
        raise TypeError(f"fit() has no option {name!r}{suggest(name, known + names[algorithm])}")

    settings = _SETTINGS[algorithm](**given)
    if "adapt_iter" in given and settings.fixed_eta is not None:
        raise ValueError("eta is not being adapted, so adapt_iter would be ignored; drop it")
    return settings
