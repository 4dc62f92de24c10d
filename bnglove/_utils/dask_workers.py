"""The few things that we ask of a Dask client."""

import contextlib
import functools
import itertools
import secrets
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from scipy import sparse

from bnglove._utils.extras import require
from bnglove._utils.messages import brief, keyword

_SECONDS_FOR_A_WORKER = 120
_SECONDS_BETWEEN_LOOKS = 5
_LOST = (
    "the Dask cluster was lost, or its work was cancelled; a fit with "
    + keyword("checkpoint")
    + " can go on later"
)


class _LostError(OSError):
    """Work was cancelled, as it is when scattered data dies with its worker."""


class _Parcel:
    """Hides a value from Dask, which would search lists and tuples for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _opened(value: Any) -> Any:
    return value.value if isinstance(value, _Parcel) else value


@functools.cache
def _teach_sizes() -> None:
    """Older Dask takes SciPy's sparse arrays for weightless, and so would never spill them."""
    sizeof = require("dask.sizeof", "dask").sizeof
    sizeof.register(sparse.csr_array)(lambda m: m.data.nbytes + m.indices.nbytes + m.indptr.nbytes)


def _run(work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    _teach_sizes()
    return work(*map(_opened, arguments), **{key: _opened(each) for key, each in options.items()})


class DaskWorkers:
    """A running client with at least one worker."""

    def __init__(self, client: object) -> None:
        self._distributed = require("distributed", "dask")
        if not isinstance(client, self._distributed.Client):
            raise TypeError(f"client must be a dask.distributed.Client, got {brief(client)}")
        self.client: Any = client
        self._timeouts = TimeoutError, self._distributed.TimeoutError  # alike from Python 3.11 on
        if not self.is_open:
            raise ValueError("the Dask client is closed; make a new one")
        demand = self.client.submit(int, pure=False)  # an adaptive cluster grows only for tasks
        self._await_a_worker()
        self.n_threads: int = max(1, sum(self.client.nthreads().values()))
        demand.release()

    @property
    def is_open(self) -> bool:
        """Whether the client still runs."""
        return bool(self.client.status == "running")

    def homes(self) -> Iterator[str | None]:
        """Yield the worker of each thread, there and back, so that falling costs even out."""
        threads = [name for name, n in self.client.nthreads().items() for _ in range(n)]
        return itertools.cycle([*threads, *threads[::-1]] or [None])

    def submit(
        self, work: Callable[..., Any], *arguments: Any, home: str | None = None, **options: Any
    ) -> Any:
        """Return a future. Arguments that are futures arrive as their results.

        The task runs on the worker `home`, as long as that lives.
        """
        if not self.is_open:
            raise OSError(_LOST)
        key = f"bnglove-{work.__name__.strip('_')}-{secrets.token_hex(12)}"
        wrapped = {name: self._wrapped(value) for name, value in options.items()}
        if home is not None:
            wrapped |= {"workers": [home], "allow_other_workers": True}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # so that it can be resent
            task = functools.partial(_run, work)
            return self.client.submit(task, *map(self._wrapped, arguments), key=key, **wrapped)

    def map(self, work: Callable[..., Any], *columns: Iterable[Any], **options: Any) -> list[Any]:
        """Return a future for each row of arguments."""
        return [self.submit(work, *row, **options) for row in zip(*columns, strict=True)]

    def send(self, value: Any, home: str | None = None) -> Any:
        """Return a future of a value that is here."""
        return self.submit(_opened, value, home=home)

    def map_with(
        self, work: Callable[..., Any], held: list[Any], own: list[Any], shared: Any
    ) -> Iterator[tuple[int, Any]]:
        """Yield `work` of each future in `held`, its value in `own`, and `shared`, after its place.

        Each result is fetched as soon as it is ready, while the workers go on. The values are
        scattered, which is quick but dies with a worker. They then go as tasks.
        """
        if not self.is_open:
            raise OSError(_LOST)
        left = set(range(len(held)))
        with contextlib.suppress(_LostError):
            for place, result in self._as_they_end(self._with_scattered(work, held, own, shared)):
                left.remove(place)
                yield place, result
        if left:
            sent = self.send(shared)
            yield from self._as_they_end(
                {n: self.submit(work, held[n], own[n], sent) for n in left}
            )

    def _with_scattered(
        self, work: Callable[..., Any], held: list[Any], own: list[Any], shared: Any
    ) -> dict[int, Any]:
        try:
            holders = self.client.who_has(held)
            places = [holders.get(future.key) or None for future in held]
            sent = self._scattered(shared, places[0])
            return {
                n: self.submit(work, held[n], self._scattered(own[n], place), sent)
                for n, place in enumerate(places)
            }
        except (OSError, CancelledError, *self._timeouts):
            raise _LostError(_LOST) from None

    def _as_they_end(self, futures: dict[int, Any]) -> Iterator[tuple[int, Any]]:
        while futures:
            with contextlib.suppress(CancelledError):  # `gather` names the fault
                if not self._have_ended(list(futures.values()), "FIRST_COMPLETED"):
                    self._await_a_worker()
            ended = [n for n, future in futures.items() if future.status != "pending"]
            if ended:
                yield from zip(ended, self.gather([futures.pop(n) for n in ended]), strict=True)

    def _scattered(self, value: Any, workers: list[str] | None) -> Any:
        options = {"workers": workers, "hash": False, "timeout": _SECONDS_BETWEEN_LOOKS}
        return self.client.scatter([_Parcel(value)], **options)[0]

    def gather(self, futures: list[Any]) -> list[Any]:
        """Wait for the results."""
        try:
            while not self._have_ended(futures):
                self._await_a_worker()
            return list(self.client.gather(futures))
        except self._distributed.KilledWorker as error:
            raise OSError(f"workers keep dying, perhaps for lack of memory: {error}") from None
        except CancelledError:
            raise _LostError(_LOST) from None

    def _have_ended(self, futures: list[Any], when: str = "ALL_COMPLETED") -> bool:
        try:
            with self.client.as_current():
                self._distributed.wait(futures, _SECONDS_BETWEEN_LOOKS, when)
        except self._timeouts:
            return any(future.status == "error" for future in futures)
        return True

    def _await_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
        except self._timeouts:
            raise OSError(
                f"the Dask cluster has had no worker for {_SECONDS_FOR_A_WORKER} s"
            ) from None

    def _wrapped(self, value: Any) -> Any:
        return value if isinstance(value, self._distributed.Future) else _Parcel(value)
