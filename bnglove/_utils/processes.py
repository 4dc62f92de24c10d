"""Worker processes, which end at once on Ctrl-C."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from bnglove._utils.threads import result_of

# loky takes a worker that grows by 300 MB for a leak, and would replace it with an empty one.
_NEVER_REPLACED = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_MOST_ON_WINDOWS = 60  # it can wait for only so many processes at once

_held: list[Any] = []  # in a worker


def may_start_processes() -> bool:
    """Return whether this process may have children."""
    return not multiprocessing.current_process().daemon


@contextmanager
def worker_processes(n_workers: int) -> Iterator[Executor]:
    """Yield a pool, and kill its workers afterwards."""
    import loky  # unlike multiprocessing, it needs no `if __name__ == "__main__"` in the script

    n_workers = min(n_workers, _MOST_ON_WINDOWS) if os.name == "nt" else n_workers
    pool = loky.ProcessPoolExecutor(n_workers, initializer=_ignore_ctrl_c, env=_NEVER_REPLACED)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def holding(make: Callable[[], Any], in_worker: bool) -> Iterator[Callable[[str], Any]]:
    """Make an object, here or in a worker, and yield a function that calls its methods by name."""
    if not (in_worker and may_start_processes()):
        held = make()
        yield lambda name: getattr(held, name)()
        return
    with worker_processes(1) as pool:
        result_of(pool.submit(_hold, make))
        yield lambda name: result_of(pool.submit(_call, name))


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the workers


def _hold(make: Callable[[], Any]) -> None:
    _held.append(make())


def _call(name: str) -> Any:
    return getattr(_held[0], name)()
