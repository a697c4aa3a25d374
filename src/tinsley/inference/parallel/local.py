"""Processes on this machine. Each has its own loky executor, so one can die or be ended alone."""

import os
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tinsley.inference.parallel.remote import THREAD_VARIABLES, follow_parent

# loky replaces a worker that has grown by so many bytes. Its own 300 MB is less than a Boltzmann
# code needs, so such workers would do little but start.
_GROWTH = "LOKY_MAX_MEMORY_LEAK_SIZE"
_START_SECONDS = 0.25  # about what a core needs to start one


@dataclass(eq=False)
class _Worker:
    executor: Any
    future: "Future[Any] | None" = None


class LocalWorkers:
    """They start as work comes for them, a few at a time, so that the first are soon of use."""

    def __init__(self, count: int) -> None:
        self.num_workers = count
        self._workers: list[_Worker] = []
        self._next_start = 0.0

    def _idle(self) -> _Worker | None:
        return next((w for w in self._workers if w.future is None), None)

    @property
    def ready(self) -> bool:
        """Whether to give them another call now."""
        return self._idle() is not None or time.monotonic() >= self._next_start

    def _started(self) -> _Worker:
        import loky
        import psutil

        cores = loky.cpu_count()
        threads = os.environ.get(THREAD_VARIABLES[0], str(max(cores // self.num_workers, 1)))
        room = max(0.7 * psutil.virtual_memory().total / self.num_workers, 1e9)
        growth = os.environ.get(_GROWTH, str(room))
        executor = loky.ProcessPoolExecutor(
            1,
            env=dict.fromkeys(THREAD_VARIABLES, threads) | {_GROWTH: growth},
            initializer=follow_parent,
            initargs=(os.getpid(),),
        )
        self._workers.append(_Worker(executor))
        if len(self._workers) >= cores:
            self._next_start = time.monotonic() + _START_SECONDS / cores
        return self._workers[-1]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        worker = self._idle() or self._started()
        try:
            worker.future = future = worker.executor.submit(function, *arguments)
        except BrokenExecutor:  # it was killed while it had nothing to do
            self._end(worker)
            return self.submit(function, *arguments)
        return future

    def release(self, future: "Future[Any]", sound: bool) -> None:
        """Free this call's worker for another call; or if it is not sound, end it."""
        [worker] = (worker for worker in self._workers if worker.future is future)
        worker.future = None
        # First in line, since a call that it could not serve comes straight back with the job.
        self._workers.insert(0, self._workers.pop(self._workers.index(worker)))
        if not sound:
            self._end(worker)

    def _end(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.executor.shutdown(kill_workers=True)

    def close(self) -> None:
        with ThreadPoolExecutor(32) as threads:  # each waits for its process to go
            threads.map(self._end, list(self._workers))
