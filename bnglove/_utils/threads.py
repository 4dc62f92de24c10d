"""Python threads for kernels that release the GIL, and the hold on the threads of BLAS."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_integer

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_THREADS = 1024
_SECONDS_A_WAIT = 0.2  # on Windows, Ctrl-C is seen only between waits

_ROWS_A_CHUNK = 1024
_CHUNKS_A_THREAD = 2  # with fewer, starting a thread costs more than it saves


def resolve_threads(threads: int | None) -> int:
    """Return `threads`, or for None the number of cores that this process may use."""
    if threads is not None:
        return check_integer("threads", threads, most=_MOST_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    threads: int,
    is_over: threading.Event | None = None,
    ahead_a_thread: int = 4,
) -> Generator[Result, None, None]:
    """Yield `work(task)` in order, drawing only a few tasks ahead so that memory stays bounded.

    Running tasks are waited for even after Ctrl-C, so long ones should watch `is_over`.
    """
    if threads == 1:
        for task in tasks:
            yield work(task)
        return

    pool = ThreadPoolExecutor(threads, thread_name_prefix="bnglove")
    try:
        yield from in_order(pool, work, tasks, ahead_a_thread * threads)
    finally:
        if is_over is not None:
            is_over.set()
        pool.shutdown(cancel_futures=True)


def in_order(
    pool: Executor, work: Callable[[Task], Result], tasks: Iterable[Task], n_ahead: int
) -> Iterator[Result]:
    """Yield the results of `pool` in order, with at most `n_ahead` tasks waiting."""
    pending: deque[Future[Result]] = deque()
    for task in tasks:
        pending.append(pool.submit(work, task))
        if len(pending) > n_ahead:
            yield result_of(pending.popleft())
    while pending:
        yield result_of(pending.popleft())


def result_of(future: Future[Result]) -> Result:
    """Wait for a result in a way that Ctrl-C can break on every system."""
    while not future.done():
        wait([future], _SECONDS_A_WAIT)
    return future.result()


def interruptible(work: Callable[[], Result]) -> Result:
    """Return the result of one long call into a library. After Ctrl-C, it runs on unseen."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="bnglove", daemon=True).start()
    return result_of(future)


def run_all(work: Callable[[Task], object], tasks: Iterable[Task], threads: int) -> None:
    """Run `work` on every task for its effects."""
    deque(ordered_map(work, tasks, threads), maxlen=0)


def map_chunks(work: Callable[[slice], Result], n_rows: int, threads: int) -> Iterator[Result]:
    """Yield `work` of each chunk of rows. The chunks do not depend on the threads."""

    def quietly(start: int) -> Result:
        with np.errstate(all="ignore"):  # the setting is a thread's own
            return work(slice(start, start + _ROWS_A_CHUNK))

    starts = range(0, n_rows, _ROWS_A_CHUNK)
    return ordered_map(quietly, starts, max(1, min(threads, len(starts) // _CHUNKS_A_THREAD)))


def for_chunks(work: Callable[[slice], object], n_rows: int, threads: int) -> None:
    """Run `work` on each chunk of rows, for its effects."""
    for _ in map_chunks(work, n_rows, threads):
        pass


def sum_chunks(work: Callable[[slice], Floats], n_rows: int, threads: int) -> Floats:
    """Add up the arrays that `work` returns, in float64 and in order."""
    return sum(map_chunks(work, n_rows, threads), start=np.zeros(1))


def row_products(first: Floats, second: Floats) -> Floats:
    """Return the inner products of matching rows."""
    return np.einsum("id,id->i", first, second)


@cache
def _blas() -> ThreadpoolController:
    """Find the BLAS of NumPy and of SciPy once, since that takes longer than a query."""
    import scipy.linalg  # noqa: F401 (its own copy of BLAS must be loaded to be limited)

    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """A limit that lasts while any thread is inside.

    OpenBLAS has one setting for the process, which only the thread that changed it may change
    back. Callers come and go in any order, so a thread of its own does both.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_inside = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._keeper = ThreadPoolExecutor(1)
                self._keeper.submit(
                    lambda: self._limit.enter_context(_blas().limit(limits=1))
                ).result()
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._keeper.submit(self._limit.close)
                self._keeper.shutdown()


_shared_limit = _SharedLimit()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on one thread: its idle threads would spin against ours, and change its sums.

    The second limit is for libraries with a setting for each thread.
    """
    blas = _blas()
    with _shared_limit, blas.limit(limits=1):
        yield
