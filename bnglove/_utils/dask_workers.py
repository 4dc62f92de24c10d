"""The few things that we ask of a Dask client."""

import contextlib
import functools
import secrets
import warnings
from collections.abc import Callable, Iterable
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

    def submit(self, work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Return a future. Arguments that are futures arrive as their results."""
        if not self.is_open:
            raise OSError(_LOST)
        key = f"bnglove-{work.__name__.strip('_')}-{secrets.token_hex(12)}"
        wrapped = {name: self._wrapped(value) for name, value in options.items()}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # so that it can be resent
            task = functools.partial(_run, work)
            return self.client.submit(task, *map(self._wrapped, arguments), key=key, **wrapped)

    def map(self, work: Callable[..., Any], *columns: Iterable[Any], **options: Any) -> list[Any]:
        """Return a future for each row of arguments."""
        return [self.submit(work, *row, **options) for row in zip(*columns, strict=True)]

    def send(self, value: Any) -> Any:
        """Return a future of a value that is here."""
        return self.submit(_opened, value)

    def map_with(
        self, work: Callable[..., Any], held: list[Any], own: list[Any], shared: Any
    ) -> list[Any]:
        """Return `work` of each future in `held`, its value in `own`, and `shared`.

        The values are scattered, which is quick but dies with a worker. They then go as tasks.
        """
        if not self.is_open:
            raise OSError(_LOST)
        try:
            holders = self.client.who_has(held)
            places = [holders.get(future.key) or None for future in held]
            sent = self._scattered(shared, places[0])
            futures = [
                self.submit(work, future, self._scattered(value, place), sent)
                for future, value, place in zip(held, own, places, strict=True)
            ]
        except (OSError, CancelledError, *self._timeouts):
            pass
        else:
            with contextlib.suppress(_LostError):
                return self.gather(futures)
        return self.gather(self.map(work, held, own, [self.send(shared)] * len(held)))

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

    def _have_ended(self, futures: list[Any]) -> bool:
        try:
            with self.client.as_current():
                self._distributed.wait(futures, _SECONDS_BETWEEN_LOOKS)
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
