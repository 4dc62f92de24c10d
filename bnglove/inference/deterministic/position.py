"""Where the search stands between two rounds, and how a checkpoint holds that."""

from dataclasses import dataclass
from typing import Any

from bnglove.inference.deterministic.mixture import Mixture
from bnglove.inference.deterministic.state import State
from bnglove.inference.expected_rates import Likelihood, Words
from bnglove.support.archive import Record
from bnglove.support.checks import check_choice

STAGES = ("first", "rough", "growing", "seeding", "fine", "pruning", "done")


@dataclass(frozen=True)
class Position:
    """All that the next round depends on."""

    stage: str
    state: State
    best: State  # the highest ELBO at the end of any round
    smaller: State | None = None  # from before the dimensions that are on trial
    n_steps: int = 0
    batch: int = 0  # how many weak dimensions to try without
    has_pruned: bool = False

    def content(self) -> dict[str, Any]:
        """Return what a checkpoint holds."""
        return {
            "stage": self.stage,
            "state": _state_content(self.state),
            "best": None if self.best is self.state else _state_content(self.best),
            "smaller": self.smaller and _state_content(self.smaller),
            "n_steps": self.n_steps,
            "batch": self.batch,
            "has_pruned": self.has_pruned,
        }

    @classmethod
    def read(cls, record: Record, likelihood: Likelihood) -> "Position":
        """Undo `content`."""
        state = _read_state(record.part("state"), likelihood)
        best, smaller = (
            _read_state(record.part(name), likelihood) if name in record else None
            for name in ("best", "smaller")
        )
        return cls(
            check_choice("stage", record.value("stage", str), STAGES),
            state,
            best or state,
            smaller,
            record.value("n_steps", int),
            record.value("batch", int),
            record.value("has_pruned", bool),
        )


def _state_content(state: State) -> dict[str, Any]:
    mixture = state.mixture
    return state.words._asdict() | {"weights": mixture.weights, "shares": mixture.shares}


def _read_state(record: Record, likelihood: Likelihood) -> State:
    weights, n_words = record.array("weights", "f8", (None,)), len(likelihood.kernel.totals)
    words = Words._make(
        record.array(name, "f8", (n_words,) if "intercept" in name else (n_words, len(weights)))
        for name in Words._fields
    )
    shares = record.array("shares", "f8", (None, n_words))
    mixture = Mixture.in_order(words, weights, shares, likelihood.threads)
    return State(words, likelihood.expect(words), mixture)
