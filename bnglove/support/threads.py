"""Python threads for kernels that release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from bnglove.support.checks import check_integer

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_THREADS = 1024


def resolve_threads(threads: int | None) -> int:
    """Return `threads`, or for None the number of cores that this process may use."""
    if threads is not None:
        return check_integer("threads", threads, most=_MOST_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Yield `work(task)` in order, drawing only a few tasks ahead so that memory stays bounded."""
    if threads == 1:
        yield from map(work, tasks)
        return

    pool = ThreadPoolExecutor(threads, thread_name_prefix="bnglove")
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside.

    Its idle threads would spin against ours, and its sums depend on their number.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_inside = 0
        self._limits: Any = None

    def __enter__(self) -> None:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if self._n_inside == 0:
                self._limits = threadpool_limits(1, user_api="blas")
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._limits.restore_original_limits()


serial_blas = _SerialBlas()


def run_all(work: Callable[[Task], object], tasks: Iterable[Task], threads: int) -> None:
    """Run `work` on every task for its effects."""
    deque(ordered_map(work, tasks, threads), maxlen=0)
