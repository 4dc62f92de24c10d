"""The state of a vectorizer that 0.1.0 or 0.2.0 pickled, in today's terms."""

import dataclasses
import inspect
from typing import Any

import numpy as np

from bnglove.corpus import Tokenizer
from bnglove.migrations.records import dispersion_of_contrast
from bnglove.posterior import Fit
from bnglove.uncertainty import bootstrap
from bnglove.uncertainty.noise import Measured

# The defaults of 0.2.0 that have changed since. Release 0.1.0 lacked most of them as options.
_FORMER_DEFAULTS = {"window": 5, "subsample": None, "subwords": False, "weighting": "mean"}
_LASTING = "weighting", "smoothing", "scaling", "window", "subsample"
_METHODS_OF_TEXT = "word2vec", "lsa", "topic_vectors"


class DocumentNoise:
    """Unpickles the tuple of 0.2.0, whose moves had three axes, as today's."""

    def __new__(cls, moves: Any, *others: Any) -> Any:
        """Return a `bootstrap.DocumentNoise`."""
        return bootstrap.DocumentNoise(*bootstrap.with_own_rows(moves), *others)


def migrated_vectorizer(state: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return a state that reads, counts and weights as the pickled one did.

    Its "_features", if it was fitted, is a dict of the arguments of `Features`.
    """
    state = defaults | _FORMER_DEFAULTS | state
    if isinstance(kind := state["tokenizer"], str) and kind != "whitespace":
        state["tokenizer"] = Tokenizer(kind, lowercase=False, edition=1)
    elif kind is None:
        state["tokenizer"] = Tokenizer(edition=1)
    if isinstance(earlier := (state["method_options"] or {}).get("init"), Fit):
        state["method_options"] = {**state["method_options"], "init": _migrated_fit(earlier)}
    reads_text = _reads_text(state["method"])
    if "embedding_" in state:
        state |= _fitted_state(state)
        state["_lasting"] = _with_present_counting(state["_lasting"], reads_text)
    return _with_present_counting(state, reads_text)


def _fitted_state(state: dict[str, Any]) -> dict[str, Any]:
    fit = state["fit_"] and _migrated_fit(state["fit_"])
    if "_features" in state:
        features = vars(state["_features"])
        return {"fit_": fit, "_features": features | {"inferring": features["inferring"] and fit}}
    return {  # of 0.1.0
        "fit_": fit,
        "_features": {"embedding": state["embedding_"]},
        "_names": np.array([f"dimension{d}" for d in fit.live_dims], object),
        "_lasting": {name: state[name] for name in _LASTING},
        "_text": None,
        "_n_tokens": 0,
    }


def _migrated_fit(old: object) -> Fit:
    state: dict[str, Any] = {"_n_reference_words": vars(old).get("_n_anchors")} | vars(old)
    names = {each.name for each in dataclasses.fields(Fit)}
    fit = Fit(**{name: value for name, value in state.items() if name in names})

    of_counts, dispersion = vars(fit.model.counts), state.get("dispersion")
    contrast = of_counts.pop("_contrast", None) or of_counts.pop("_bootstrap", None)
    if dispersion is None and contrast is not None:
        dispersion = dispersion_of_contrast(fit, *contrast.items)
    return dataclasses.replace(fit, _measured=Measured(state.get("_noise"), dispersion))


def _reads_text(method: Any) -> bool:
    if not callable(method):
        return method in _METHODS_OF_TEXT
    return next(iter(inspect.signature(method).parameters), "") not in ("counts", "edges")


def _with_present_counting(options: dict[str, Any], reads_text: bool) -> dict[str, Any]:
    """Spell out what ``auto=`` meant. A method of text had its own default for any left alone."""
    options = dict(options)
    is_suited = options.pop("auto", False)
    options["binary"] = "auto" if is_suited or reads_text else False
    for name in ("window", "subsample"):
        if is_suited or (reads_text and options[name] == _FORMER_DEFAULTS[name]):
            options[name] = "auto"
    return options
