"""The names under which release 0.1.0 pickled its classes, so that its pickles still load."""

import sys
from types import ModuleType
from typing import Any

from bnglove._utils import words
from bnglove.counting import counts
from bnglove.posterior import Fit
from bnglove.vi import monitor


class _OldFit:
    """Becomes a `Fit` as it is unpickled."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        del state["_similarities"]
        state["_n_reference_words"] = state.pop("_n_anchors")
        fitted = vars(state["model"].counts)
        fitted["_bootstrap"] = fitted.pop("_contrast", None)
        vars(self).update(state, _has_diagonal_draws=True)
        self.__class__ = Fit  # type: ignore[assignment]


def register() -> None:
    """Make the old names importable."""
    for name in ("bnglove.support", "bnglove.inference", "bnglove.inference.result"):
        sys.modules[name] = ModuleType(name)
    vars(sys.modules["bnglove.inference.result"])["Fit"] = _OldFit
    sys.modules["bnglove.inference.monitor"] = monitor
    sys.modules["bnglove.support.words"] = words
    vars(counts)["Contrast"] = counts.BootstrapRows
