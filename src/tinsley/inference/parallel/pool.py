"""Any concurrent.futures executor as a pool: a job is sent once, and a lost call is tried again."""

import math
import os
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from tinsley.arrays import Indices
from tinsley.errors import InputError, WorkerLost, extra
from tinsley.inference.parallel.remote import THREAD_VARIABLES, Reply, follow_parent, serve, timed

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
    sent: int = 0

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
    alone: bool


class Pool:
    """It starts its own workers only when there is work for them."""

    def __init__(self, workers: Workers) -> None:
        self._given, self._stack = workers, ExitStack()
        self._executor: Any = workers if isinstance(workers, futures.Executor) else None
        if isinstance(workers, str) and "://" in workers:
            client = extra("distributed", "dask").Client(workers, set_as_default=False)
            self._executor = self._stack.enter_context(client).get_executor(pure=False)
        elif self._executor is None and not (type(workers) is int and 1 <= workers <= MAX_WORKERS):
            raise InputError(
                f"workers is a number from 1 to {MAX_WORKERS}, a Dask scheduler's address such as "
                f"tcp://host:8786, or an executor; not {workers!r:.60}."
            )

    @property
    def size(self) -> int:
        """How many calls run at once. The interface does not say, but each executor knows."""
        if isinstance(self._given, int):
            return self._given
        if client := getattr(self._executor, "_client", None):
            return max(sum(client.nthreads().values()), 1)
        sizes = (getattr(self._executor, name, None) for name in ("num_workers", "_max_workers"))
        return next(filter(None, sizes), 64)

    def close(self) -> None:
        self._discard()
        self._stack.close()

    def _discard(self) -> None:
        """End our own workers, whatever they are doing. Others' are theirs to replace."""
        if isinstance(self._given, int) and self._executor:
            self._executor, old = None, self._executor
            old.shutdown(kill_workers=True)

    def _submit(self, job: Job, arguments: tuple[Any, ...], whole: bool) -> "futures.Future[Any]":
        if self._executor is None:
            import loky

            threads = str(max(loky.cpu_count() // self.size, 1))
            env = {name: os.environ.get(THREAD_VARIABLES[0], threads) for name in THREAD_VARIABLES}
            self._executor = loky.ProcessPoolExecutor(
                self.size, env=env, initializer=follow_parent, initargs=(os.getpid(),)
            )
        if isinstance(self._executor, futures.ThreadPoolExecutor):
            return self._executor.submit(timed, job.function, arguments)
        job.sent += whole
        return self._executor.submit(
            serve, job.key, job.parcel if whole else None, arguments, os.getpid()
        )

    def map(
        self,
        job: Job,
        groups: Iterator[Indices],
        arguments: Callable[[Indices], tuple[Any, ...]],
        tick: Callable[[], None],
        timeout: float | None = None,
    ) -> Iterator[tuple[Indices, Any]]:
        """job(*arguments(rows)) for each group, in any order; a WorkerLost for a row that is.

        After a death or a hang, what was in flight runs again one group at a time, and a group that
        fails so is halved until one row is left to blame. `timeout` is for a row.
        """
        flights: dict[futures.Future[Any], _Flight] = {}
        suspects: deque[Indices] = deque()
        size = self.size

        def launch(rows: Indices, alone: bool, whole: bool) -> None:
            try:
                future = self._submit(job, arguments(rows), whole or job.sent < size)
            except futures.BrokenExecutor as error:
                if not isinstance(self._given, int):
                    raise WorkerLost(f"the executor has broken: {error}") from error
                future = futures.Future()
                future.set_exception(error)
            flights[future] = _Flight(rows, time.monotonic(), alone)

        try:
            while True:
                if suspects and not flights:
                    launch(suspects.popleft(), True, False)
                while (
                    not suspects
                    and len(flights) < size
                    and not any(f.alone for f in flights.values())
                ):
                    if (rows := next(groups, None)) is None:
                        break
                    launch(rows, False, False)
                if not flights:
                    return
                done, _ = futures.wait(flights, 0.2, futures.FIRST_COMPLETED)
                lost = {f: "its worker died" for f in done if f.cancelled() or f.exception()}
                lost |= {
                    f: "it hung"
                    for f in flights.keys() - done
                    if _overdue(job, flights[f], timeout)
                }
                for future in done - lost.keys():
                    rows, _, alone = flights.pop(future)
                    if (reply := future.result()) is None:
                        launch(rows, alone, True)
                    else:
                        yield rows, _opened(reply, job, rows, arguments)
                if lost and isinstance(self._given, int):
                    lost = dict.fromkeys(flights, "") | lost
                    self._discard()
                    job.sent = 0
                for future, reason in lost.items():
                    rows, _, alone = flights.pop(future)
                    if not isinstance(self._given, int):
                        future.cancel()
                    if alone and len(rows) == 1:
                        yield (
                            rows,
                            WorkerLost(f"{reason}, and did so again when it was tried alone"),
                        )
                    else:
                        middle = len(rows) // 2 * alone
                        suspects.extend(
                            part for part in (rows[:middle], rows[middle:]) if len(part)
                        )
                tick()
        finally:
            for future in () if isinstance(self._given, int) else flights:
                with suppress(Exception):
                    future.cancel()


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
