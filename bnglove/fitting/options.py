"""The options of `fit` that can be checked without the counts."""

import dataclasses
import inspect
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from bnglove._utils.checks import check_choice, check_flag, check_integer, check_seed, suggest
from bnglove._utils.messages import keyword, option
from bnglove.embedding import Embedding
from bnglove.embedding.hub import MODEL_SETTINGS
from bnglove.fitting.suited_counting import COUNTING_OPTIONS
from bnglove.gpu import Device
from bnglove.io.archive import check_archive_path
from bnglove.io.reading import AnyPath
from bnglove.model.density import LARGEST_TRUNCATION
from bnglove.model.hyperparameters import Hyperparameters, check_hyperparameters
from bnglove.model.pairs import check_dtype
from bnglove.posterior.fit import Fit, priors_of
from bnglove.priors.predictor import check_priors, name_of_prior
from bnglove.priors.pretrained import Pretrained
from bnglove.vi.advi import AdviSettings
from bnglove.vi.search import SearchSettings

_SETTINGS: dict[str, Any] = {"deterministic": SearchSettings, "advi": AdviSettings}
_OTHER_OPTIONS = "init", "callback", "threads", "progress"  # which `fit` checks itself
# What `init` passes on. A finished fit keeps its limits to itself, so that the next one can grow.
_OF_THE_MODEL = "subwords", "hyperparameters", "keep_copies"
_OF_THE_SEARCH = "max_dims", "max_clusters", "tol", "likelihood"


@dataclasses.dataclass(frozen=True)
class FitOptions:
    """Checked options. `settings` is the algorithm's own `SearchSettings` or `AdviSettings`."""

    algorithm: str
    likelihood: str
    subwords: bool
    prior: Embedding | Pretrained | None
    prior_names: dict[str, str]  # for `Fit.settings`
    keep_copies: bool
    max_dims: int | None
    max_clusters: int | None
    dtype: str | None
    seed: int
    checkpoint: AnyPath | None
    device: Device | None
    hyperparameters: Hyperparameters
    settings: Any


class _EarlierPrior(NamedTuple):
    pretrained: Pretrained
    names: dict[str, str]


def passed_on(init: Fit | None, given: dict[str, Any]) -> dict[str, Any]:
    """Return the options of an earlier fit, for those that the user left open."""
    if init is None:
        return {}
    used = init.settings
    earlier = {name: used[name] for name in _OF_THE_MODEL if name in used}
    if (fitted := priors_of(init)) is not None and fitted.priors.pretrained is not None:
        names: dict[str, str] = {
            name: used[name] for name in used if name == "prior" or name.startswith("pretrained_")
        }
        earlier["prior"] = _EarlierPrior(fitted.priors.pretrained, names)
    if not init.converged and used["algorithm"] == given["algorithm"] == "deterministic":
        earlier |= {name: used[name] for name in _OF_THE_SEARCH if name in used}
    is_open = {name: given.get(name) is None for name in earlier}
    is_open["likelihood"] = given["likelihood"] == "auto"
    earlier = {name: value for name, value in earlier.items() if is_open[name]}
    for name in (
        sorted({"subwords", "prior"} & set(earlier)) if given["algorithm"] == "advi" else ()
    ):
        raise ValueError(
            keyword("init") + " has " + option(name) + ", which ADVI cannot take; use the default "
            f"algorithm, or in Python pass {name}=False"
        )
    return earlier


def check_options(
    *,
    algorithm: str = "deterministic",
    likelihood: str = "auto",
    max_dims: int | None = None,
    subwords: bool | None = None,
    prior: Any = None,
    keep_copies: bool | None = None,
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
    subwords, prior = False if subwords is None else subwords, None if prior is False else prior
    check_priors(subwords, None if isinstance(prior, _EarlierPrior) else prior)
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
        prior.pretrained if isinstance(prior, _EarlierPrior) else prior,
        prior.names if isinstance(prior, _EarlierPrior) else _names_of(prior),
        keep_copies is not None and check_flag("keep_copies", keep_copies),
        _limit("max_dims", max_dims),
        _limit("max_clusters", max_clusters),
        None if dtype is None else check_dtype(dtype),
        int(check_seed(seed)),
        checkpoint,
        None if device is None else Device(device, device_memory),
        check_hyperparameters(hyperparameters),
        _settings(algorithm, settings),
    )


def _names_of(prior: Embedding | None) -> dict[str, str]:
    if prior is None:
        return {}
    of_model = (name for name in MODEL_SETTINGS if name in prior.settings)
    return {"prior": name_of_prior(prior)} | {
        f"pretrained_{name}": str(prior.settings[name]) for name in of_model
    }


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
