"""Saves a search between rounds, so that it can go on to the same result after a kill."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_choice
from bnglove._utils.messages import keyword
from bnglove.io.archive import Record, check_archive_path, open_archive, write_archive
from bnglove.io.reading import AnyPath, check_path
from bnglove.vi.mixture.prior import (
    Mixture,
    Predict,
    RegressionMixture,
    less,
    mixture_of,
)
from bnglove.vi.monitor import Monitor, Round
from bnglove.vi.rule import Move, StepRule
from bnglove.vi.search import STAGES, Position
from bnglove.vi.state import State
from bnglove.vi.words import WordParameters

KIND = "Checkpoint"

_WORK_BETWEEN_SAVES = 10  # times as long as a save takes
_VECTORS, _INTERCEPTS = WordParameters._fields[:2], WordParameters._fields[2:]


def rounds_as_array(trace: Iterable[Round]) -> Floats:
    """Return a row for each round."""
    return np.array(list(map(dataclasses.astuple, trace)), np.float64).reshape(-1, 5)


def read_rounds(record: Record) -> list[Round]:
    """Undo `rounds_as_array`."""
    rows = record.array("trace", "f8", (None, 5)).tolist()
    return [Round(int(row[0]), row[1], int(row[2]), int(row[3]), row[4]) for row in rows]


def saved_setting(path: AnyPath | None, name: str) -> object:
    """Return a setting of the checkpoint at `path`, if there is one."""
    if path is None or not check_path(path).is_file():
        return None
    with open_archive(path, is_mapped=False) as (kind, record):
        return record.value("settings", dict).get(name) if kind == KIND else None


class Checkpoint:
    """One file, for one fit. `identity` is every input and option that the result depends on."""

    def __init__(
        self,
        path: AnyPath,
        identity: dict[str, Any],
        rule: StepRule[Any],
        monitor: Monitor,
        predict: Predict | None = None,
    ) -> None:
        check_archive_path(path)
        self._path, self._identity, self._rule, self._monitor = path, identity, rule, monitor
        self._predict, self._next_save = predict, 0.0

    def restore(
        self, migrated: Callable[[Record, StepRule[Any]], Position | None]
    ) -> Position | None:
        """Return the saved position, if any, having restored the trace and the random numbers.

        `migrated` reads the position if it is in an old form.
        """
        if not check_path(self._path).exists():
            return None
        with open_archive(self._path, is_mapped=False) as (kind, record):
            saved = record.value("settings", dict) if kind == KIND else {}
            names = {**self._identity, **saved}
            changed = [name for name in names if saved.get(name) != self._identity.get(name)]
            if not changed:
                self._rule.rng.bit_generator.state = record.value("random", dict)
                self._monitor.resume(read_rounds(record))
                position, rule = record.part("position"), self._rule
                read = partial(read_state, rule=rule, predict=self._predict)
                return migrated(position, rule) or read_position(position, read)
        what = f"is for a fit with other {', '.join(changed)}" if saved else f"holds a {kind}"
        raise ValueError(
            f"{self._path} {what}; give " + keyword("checkpoint") + " a new name, or delete it"
        )

    def save(self, position: Position) -> None:
        """Save a position, unless saving would take over a tenth of the time."""
        start = time.perf_counter()
        if start < self._next_save:
            return
        states = {
            "state": position.state,
            "best": None if position.best is position.state else position.best,
            "fallback": position.fallback,
        }
        contents = {name: state and self._state_content(state) for name, state in states.items()}
        entries = {
            "settings": self._identity,
            "random": self._rule.rng.bit_generator.state,
            "trace": rounds_as_array(self._monitor.trace),
            "position": vars(position) | contents,
        }
        write_archive(self._path, KIND, entries)
        end = time.perf_counter()
        self._next_save = end + _WORK_BETWEEN_SAVES * (end - start)

    def _state_content(self, state: State[Any]) -> dict[str, Any]:
        mixture = mixture_of(state.prior)
        assert mixture is not None, "a checkpoint has no place for another prior"
        prior = {"weights": mixture.weights, "responsibilities": mixture.responsibilities}
        if isinstance(state.prior, RegressionMixture):
            prior["prior_offsets"] = state.prior.offsets
        return state.words._asdict() | prior | self._rule.saved_memory(state)


def read_position(
    record: Record, read: Callable[[Record], State[Any]], fallback_name: str = "fallback"
) -> Position:
    """Return a saved position, each of whose states is given by `read`."""
    stage = check_choice("stage", record.value("stage", str), STAGES)
    state = read(record.part("state"))
    best, fallback = (
        read(record.part(name)) if name in record else None for name in ("best", fallback_name)
    )
    return Position(
        stage,
        state,
        best or state,
        fallback,
        record.value("n_steps", int),
        record.value("n_fine_rounds", int),
        record.value("batch", int),
        record.value("has_pruned", bool),
    )


def read_state(
    record: Record,
    rule: StepRule[Any],
    predict: Predict | None = None,
    responsibilities_name: str = "responsibilities",
) -> State[Any]:
    """Return a saved state."""
    weights, n_words = record.array("weights", "f8", (None,)), rule.likelihood.n_words
    vectors = (record.array(name, "f4 f8", (n_words, len(weights))) for name in _VECTORS)
    words = WordParameters(*vectors, *(record.array(n, "f8", (n_words,)) for n in _INTERCEPTS))
    responsibilities = record.array(responsibilities_name, "f4 f8", (None, n_words))
    clusters = weights, responsibilities, rule.likelihood.threads, rule.hyperparameters
    if predict is None or "prior_offsets" not in record:
        return rule.restored(Move(words, Mixture.in_order(words, *clusters)), record)
    offsets = record.array("prior_offsets", "f4 f8", words.means.shape)
    mixture = Mixture.in_order(less(words, offsets), *clusters)
    return rule.restored(Move(words, RegressionMixture(predict, offsets, mixture)), record)
