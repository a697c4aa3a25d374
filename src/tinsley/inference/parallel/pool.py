"""Any concurrent.futures executor as a pool: a job is sent once, and a lost call is tried again."""

import math
import os
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tinsley.arrays import Indices
from tinsley.errors import InputError, WorkerLost, extra
from tinsley.inference.parallel.local import LocalWorkers
from tinsley.inference.parallel.remote import Reply, serve, timed

Workers: TypeAlias = int | str | futures.Executor
"""So many processes on this machine, the address of a Dask scheduler, or any executor."""

MAX_WORKERS = 1024
# With no timeout given, a call has hung once it has taken this many times the slowest so far.
_PATIENCE, _SHORTEST_WAIT = 100, 300.0


@dataclass(eq=False)
class Job:
    """A function that is run many times, and what is known of its pace."""

    function: Callable[..., Any]
    name: str
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    seconds: float = 0.0
    rows: int = 0
    slowest: float = 0.0

    @property
    def pace(self) -> float:
        """Seconds a row; infinite before the first."""
        return self.seconds / self.rows if self.rows else math.inf

    def note(self, rows: int, seconds: float) -> None:
        self.rows, self.seconds = self.rows + rows, self.seconds + seconds
        self.slowest = max(self.slowest, seconds)

    @cached_property
    def parcel(self) -> bytes:
        import cloudpickle

        try:
            return bytes(cloudpickle.dumps(self.function))
        except Exception as error:
            raise InputError(
                f"{self.name} cannot be sent to a worker: {error}. Put it in a file that the "
                "workers can import, or that the input names with python."
            ) from error


class _Flight(NamedTuple):
    rows: Indices
    start: float
    again: bool


class Pool:
    def __init__(self, workers: Workers) -> None:
        self._stack, self._local = ExitStack(), None
        self._executor: Any = workers
        if type(workers) is int and 1 <= workers <= MAX_WORKERS:
            self._executor = self._local = self._stack.enter_context(closing(LocalWorkers(workers)))
        elif isinstance(workers, str) and "://" in workers:
            client = extra("distributed", "dask").Client(workers, set_as_default=False)
            self._executor = self._stack.enter_context(client).get_executor(pure=False)
        elif not isinstance(workers, futures.Executor):
            raise InputError(
                f"workers is a number from 1 to {MAX_WORKERS}, a Dask scheduler's address such as "
                f"tcp://host:8786, or an executor; not {workers!r:.60}."
            )

    @property
    def size(self) -> int:
        """How many calls run at once. The interface does not say, but each executor knows."""
        if client := getattr(self._executor, "_client", None):
            return max(sum(client.nthreads().values()), 1)
        sizes = (getattr(self._executor, name, None) for name in ("num_workers", "_max_workers"))
        return next(filter(None, sizes), 64)

    def close(self) -> None:
        self._stack.close()

    def _submit(self, job: Job, arguments: tuple[Any, ...], whole: bool) -> "futures.Future[Any]":
        if isinstance(self._executor, futures.ThreadPoolExecutor):
            return self._executor.submit(timed, job.function, arguments)
        try:
            return self._executor.submit(
                serve, job.key, job.parcel if whole else None, arguments, os.getpid()
            )
        except futures.BrokenExecutor as error:
            raise WorkerLost(f"the executor has broken: {error}") from error

    def _release(self, future: "futures.Future[Any]", sound: bool) -> None:
        """Others' workers are theirs to replace."""
        if self._local:
            self._local.release(future, sound)
        elif not sound:
            future.cancel()

    def map(
        self,
        job: Job,
        groups: Iterator[Indices],
        arguments: Callable[[Indices], tuple[Any, ...]],
        tick: Callable[[], None],
        timeout: float | None = None,
    ) -> Iterator[tuple[Indices, Any]]:
        """job(*arguments(rows)) for each group, in any order; a WorkerLost for a row that is lost.

        A group whose worker dies or hangs is halved and tried again, until one row has failed
        twice. `timeout` is for a row.
        """
        flights: dict[futures.Future[Any], _Flight] = {}
        suspects: deque[Indices] = deque()
        size = self.size

        def launch(rows: Indices, again: bool, whole: bool = False) -> None:
            flights[self._submit(job, arguments(rows), whole)] = _Flight(
                rows, time.monotonic(), again
            )

        try:
            while True:
                while len(flights) < size and not (
                    flights and self._local and not self._local.ready
                ):
                    again = bool(suspects)
                    if (rows := suspects.popleft() if again else next(groups, None)) is None:
                        break
                    launch(rows, again)
                if not flights:
                    return
                done, _ = futures.wait(flights, 0.05, futures.FIRST_COMPLETED)
                for future in [
                    f for f in flights if f in done or _overdue(job, flights[f], timeout)
                ]:
                    rows, _, again = flights.pop(future)
                    sound = future in done and not (future.cancelled() or future.exception())
                    self._release(future, sound)
                    if sound and future.result() is None:
                        launch(rows, again, whole=True)
                    elif sound:
                        yield rows, _opened(future.result(), job, rows, arguments)
                    elif again and len(rows) == 1:
                        event = "its worker died" if future in done else "it hung"
                        yield rows, WorkerLost(f"{event}, and did so again when it was tried alone")
                    else:
                        suspects.extend(part for part in np.array_split(rows, 2) if len(part))
                tick()
        finally:
            for future in flights:
                self._release(future, sound=False)


def _overdue(job: Job, flight: _Flight, timeout: float | None) -> bool:
    limit = max(_PATIENCE * job.slowest, _SHORTEST_WAIT) if job.rows else math.inf
    if timeout:
        # A fresh worker has first to start, and to load the job.
        limit = timeout + min(job.pace, timeout) * (len(flight.rows) - 1) + 3
    return time.monotonic() - flight.start > limit


def _opened(reply: Reply, job: Job, rows: Indices, arguments: Callable[..., Any]) -> Any:
    if reply.error:
        job.function(*arguments(rows))  # here it raises with its whole story
        raise WorkerLost(f"{job.name} runs here, but not in a worker:\n{reply.error}")
    job.note(len(rows), reply.seconds)
    return reply.result
