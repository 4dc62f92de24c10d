"""Saves a search between rounds, so that it can go on to the same result after a kill."""

import dataclasses
import hashlib
import json
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from bnglove.inference.monitor import Monitor, Round
from bnglove.support.archive import Record, check_archive_path, open_archive, write_archive
from bnglove.support.arrays import Floats, Numbers
from bnglove.support.reading import AnyPath, check_path

KIND = "Checkpoint"

_WORK_BETWEEN_SAVES = 10  # times as long as a save takes

Position = TypeVar("Position")


def rounds_as_array(trace: Iterable[Round]) -> Floats:
    """Return a row for each round."""
    return np.array(list(map(dataclasses.astuple, trace)), np.float64).reshape(-1, 5)


def read_rounds(record: Record) -> list[Round]:
    """Undo `rounds_as_array`."""
    rows = record.array("trace", "f8", (None, 5)).tolist()
    return [Round(int(row[0]), row[1], int(row[2]), int(row[3]), row[4]) for row in rows]


def fingerprint(words: list[str], arrays: Iterable[Numbers]) -> str:
    """Return a hash of what a fit starts from."""
    digest = hashlib.sha256(json.dumps(words).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()


class Checkpoint:
    """One file, for one fit. `identity` is every input and option that the result depends on."""

    def __init__(
        self, path: AnyPath, identity: dict[str, Any], monitor: Monitor, rng: np.random.Generator
    ) -> None:
        check_archive_path(path)
        self._path, self._identity, self._monitor, self._rng = path, identity, monitor, rng
        self._next_save = 0.0

    def restore(self, read: Callable[[Record], Position]) -> Position | None:
        """Return the saved position, if any, having restored the trace and the random numbers."""
        if not check_path(self._path).exists():
            return None
        position = None
        with open_archive(self._path, is_mapped=False) as (kind, record):
            saved = record.value("settings", dict) if kind == KIND else {}
            changed = [name for name, value in self._identity.items() if saved.get(name) != value]
            if not changed:
                position = read(record.part("position"))
                self._rng.bit_generator.state = record.value("random", dict)
                self._monitor.resume(read_rounds(record))
        if changed:
            what = f"is for a fit with other {', '.join(changed)}" if saved else f"holds a {kind}"
            raise ValueError(f"{self._path} {what}; give checkpoint= a new name, or delete it")
        return position

    def save(self, content: Callable[[], dict[str, Any]]) -> None:
        """Save a position, unless saving would take over a tenth of the time."""
        start = time.perf_counter()
        if start < self._next_save:
            return
        entries = {
            "settings": self._identity,
            "random": self._rng.bit_generator.state,
            "trace": rounds_as_array(self._monitor.trace),
            "position": content(),
        }
        write_archive(self._path, KIND, entries)
        end = time.perf_counter()
        self._next_save = end + _WORK_BETWEEN_SAVES * (end - start)
