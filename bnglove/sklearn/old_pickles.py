"""The state of a vectorizer that an earlier release pickled, in today's terms."""

from typing import Any

import numpy as np

from bnglove.corpus import Tokenizer
from bnglove.sklearn import training
from bnglove.sklearn.features import Features

# The defaults of 0.2.0 that have changed since. Release 0.1.0 lacked most of them as options.
_FORMER_DEFAULTS = {"window": 5, "subsample": None, "subwords": False, "weighting": "mean"}


def migrated(state: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return a state that reads, counts and weights as the pickled one did."""
    if "binary" in state:  # every later pickle has this option
        return state
    state = defaults | _FORMER_DEFAULTS | state
    if "embedding_" in state and "_features" not in state:  # 0.1.0
        names = [f"dimension{d}" for d in state["fit_"].live_dims]
        state |= {"_features": Features(state["embedding_"]), "_text": None, "_n_tokens": 0}
        state |= {"_lasting": training.lasting_options(state), "_names": np.array(names, object)}

    if isinstance(kind := state["tokenizer"], str) and kind != "whitespace":
        state["tokenizer"] = Tokenizer(kind, lowercase=False)
    reads_text = training.reads_text(state["method"])
    if "_lasting" in state:
        state["_lasting"] = _with_present_counting(state["_lasting"], reads_text)
    return _with_present_counting(state, reads_text)


def _with_present_counting(options: dict[str, Any], reads_text: bool) -> dict[str, Any]:
    """Spell out what ``auto=`` meant. A method of text had its own default for any left alone."""
    options = dict(options)
    is_suited = options.pop("auto", False)
    options["binary"] = training.AUTO if is_suited or reads_text else False
    for name in ("window", "subsample"):
        if is_suited or (reads_text and options[name] == _FORMER_DEFAULTS[name]):
            options[name] = training.AUTO
    return options
