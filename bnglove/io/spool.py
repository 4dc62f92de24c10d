"""An array that grows in memory up to a limit, and then in a temporary file."""

import itertools
import mmap
import os
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from bnglove._utils.arrays import Numbers
from bnglove._utils.messages import keyword
from bnglove._utils.threads import run_all

_BYTES_A_BLOCK = 2**24
_MOST_RESERVED = 2**26  # items


class Spool:
    """Append first, and read afterwards.

    The file has no name, so the system removes it however the process ends.
    """

    def __init__(self, dtype: DTypeLike, most_in_memory: int, expected: int = 0) -> None:
        # Growing is slow, and the pages of a reserve that stay unwritten cost no memory.
        self._array = np.empty(min(expected, most_in_memory, _MOST_RESERVED), dtype)
        self._most_in_memory = most_in_memory
        self._length = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._length

    def append(self, values: Numbers) -> None:
        """Add `values` at the end."""
        self.extend([values], threads=1)

    def extend(self, parts: Sequence[Numbers], threads: int) -> None:
        """Add several arrays. The first touch of fresh memory is slow, so threads share it."""
        starts = list(itertools.accumulate(map(len, parts), initial=self._length))
        if starts[-1] <= self._most_in_memory:
            if starts[-1] > len(self._array):
                self._array.resize(starts[-1], refcheck=False)

            def copy(n: int) -> None:
                self._array[starts[n] : starts[n + 1]] = parts[n]

            run_all(copy, range(len(parts)), threads if len(parts) > 1 else 1)
        else:
            for values in parts:
                self._write(np.ascontiguousarray(values, self._array.dtype))
        self._length = starts[-1]

    def __getitem__(self, span: slice) -> Numbers:
        start, stop, _ = span.indices(self._length)
        if self._file is None:
            return self._array[start:stop]
        with self._lock:
            self._file.seek(start * self._array.itemsize)
            values = np.empty(max(0, stop - start), self._array.dtype)
            self._file.readinto(values.data)  # type: ignore[attr-defined]
        return values

    def whole(self) -> Numbers:
        """Return everything with no copy: the file is mapped, read-only. This outlives `close`."""
        if self._file is None:
            self._array.resize(self._length, refcheck=False)
            return self._array
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, self._array.dtype)

    def close(self) -> None:
        """Give back the memory or the disk."""
        self._array = np.empty(0, self._array.dtype)
        if self._file is not None:
            self._file.raw.close()  # type: ignore[attr-defined]  # never retries a failed write
            self._file.close()

    def _write(self, values: Numbers) -> None:
        try:
            if self._file is None:
                _warn_if_elsewhere()
                self._file = tempfile.TemporaryFile(prefix="bnglove-")  # noqa: SIM115
                self._file.write(self._array[: self._length].data)
                self._array = np.empty(0, values.dtype)
            self._file.write(values.data)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                (
                    f"cannot write to the temporary folder {tempfile.gettempdir()}: "
                    f"{error.strerror}; set the environment variable TMPDIR to one with more "
                    "room, or raise " + keyword("memory")
                ),
            ) from None


def _warn_if_elsewhere() -> None:
    """Say so if Python has passed over the folder that TMPDIR names."""
    named, used = os.environ.get("TMPDIR"), tempfile.gettempdir()
    if named and Path(named).resolve() != Path(used).resolve():
        warnings.warn(
            f"TMPDIR names {named}, which cannot be used, so what does not fit in memory goes to "
            f"{used}.",
            stacklevel=1,
        )


def in_blocks(array: Numbers) -> Iterator[Numbers]:
    """Yield a flat array piece by piece. If it is a mapped file, its pages do not pile up."""
    step = _BYTES_A_BLOCK // array.itemsize
    for start in range(0, len(array), step):
        yield array[start : start + step]
        release_pages(array)


def release_pages(array: Numbers) -> None:
    """If `array` is a file mapped read-only, give back the memory that reading it has taken."""
    may_release = not array.flags.writeable and hasattr(mmap, "MADV_DONTNEED")
    if may_release and (mapped := map_behind(array)) is not None:
        mapped.madvise(mmap.MADV_DONTNEED)


def map_behind(array: Numbers) -> mmap.mmap | None:
    """Return the mapped file of which `array` is a view, if there is one."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return owner if isinstance(owner, mmap.mmap) else None
