"""Who makes each call: the journal, if it was made before; or this process; or a worker.

A function of one point gives the same result wherever it runs, so its calls are grouped freely. A
batched model may round differently in another batch, so its chunks are fixed by the executor.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.errors import WorkerLost
from tinsley.inference.parallel.pool import Job, Pool, Workers
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import (
    CALLER,
    Arguments,
    Function,
    PointError,
    Results,
    as_table,
    count_of,
)
from tinsley.model.target import Target

if TYPE_CHECKING:
    from tinsley.inference.resuming.journal import Journal

_GROUP_SECONDS = 0.25
_WORTH_KEEPING = 3e-4  # seconds a call
_SLOW_CHUNK, _WORTH_STARTING = 0.03, 1.5  # seconds a chunk, and spent on such chunks so far
_ALLOWED, _UNPHYSICAL, _REJECTED = 0, 1, 2

POOL: ContextVar[Pool | None] = ContextVar("pool", default=None)


class Dispatcher:
    """With a `timeout`, or if it may `reject` fatal points, users' code never runs here."""

    def __init__(
        self,
        journal: "Journal | None" = None,
        tick: Callable[[int], None] = lambda calls: None,
        timeout: float | None = None,
        reject: bool = False,
    ) -> None:
        self._pool, self._journal, self._tick = POOL.get(), journal, tick
        self._timeout, self._reject, self._guarded = timeout, reject, bool(timeout or reject)
        self._jobs: dict[tuple[int, object], tuple[object, Job]] = {}
        self.rejected = 0

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        token = CALLER.set(self)
        try:
            yield
        finally:
            CALLER.reset(token)

    def _job(self, owner: object, form: object, make: Callable[[], Job]) -> Job:
        if (key := (id(owner), form)) not in self._jobs:
            self._jobs = dict(list(self._jobs.items())[-100:]) | {key: (owner, make())}
        return self._jobs[key][1]

    def __call__(self, function: Function, arrays: Arguments, shape: tuple[int, ...]) -> Results:
        if function.traits.batched and not self._guarded:
            return function.run(arrays, shape)
        form = str(function), shape
        job = self._job(
            function.function,
            form,
            lambda: Job(partial(function.bare().run_rows, shape), function.name),
        )
        count, table = count_of(arrays), as_table(arrays)
        # Each row holds the results and then the point's fate.
        found, todo = np.zeros((count, math.prod(shape) + 1)), np.ones(count, dtype=bool)
        label = f"{form} {function.fingerprint}"
        for row in range(count) if self._journal and self._journal.replaying else ():
            if self._journal and (kept := self._journal.get(label, table[row])) is not None:
                found[row], todo[row] = kept, False

        def own(rows: Indices) -> tuple[Arguments, Indices]:
            return {name: array[rows] for name, array in arrays.items()}, rows

        waiting, done = np.flatnonzero(todo), 0
        groups = (
            iter([waiting][: len(waiting)])
            if function.traits.batched
            else self._groups(job, waiting)
        )
        with closing(self._map(job, groups, own, self._pool)) as answers:
            for rows, answer in answers:
                if not isinstance(answer, WorkerLost):
                    found[rows, :-1], found[rows, -1] = answer[0].reshape(len(rows), -1), answer[1]
                elif self._reject:
                    found[rows, -1] = _REJECTED
                else:
                    raise PointError(int(rows[0])) from answer
                if self._journal and (job.pace > _WORTH_KEEPING or found[rows[0], -1] == _REJECTED):
                    for row in rows:
                        self._journal.put(label, table[row], found[row])
                self._tick(done := done + len(rows))
        self.rejected += int(np.count_nonzero(found[:, -1] == _REJECTED))
        return found[:, :-1].copy().reshape(count, *shape), found[:, -1] != _ALLOWED

    def _groups(self, job: Job, rows: Indices) -> Iterator[Indices]:
        """Short enough to lose little, and ever shorter so that the workers end together."""
        shares = 2 * self._pool.size if self._pool else 1
        while len(rows):
            fitting = min(_GROUP_SECONDS / max(job.pace, 1e-9), 8 * job.rows)
            size = max(int(min(fitting, max(len(rows) / shares, 0.002 / max(job.pace, 1e-9)))), 1)
            yield rows[:size]
            rows = rows[size:]

    def _map(
        self,
        job: Job,
        groups: Iterator[Indices],
        arguments: Callable[[Indices], Any],
        pool: Pool | None,
    ) -> Any:
        if pool:
            yield from pool.map(job, groups, arguments, lambda: self._tick(0), self._timeout)
        for rows in groups:
            start = time.perf_counter()
            result = job.function(*arguments(rows))
            job.note(len(rows), time.perf_counter() - start)
            yield rows, result

    def evaluate(self, target: Target, chunks: Sequence[Floats]) -> Iterator[Evaluation]:
        """Each chunk of a batched model, in order."""
        job = self._job(target, None, lambda: Job(target.evaluate, "the model"))
        label = f"{target.prior.names} {target.limits} {target.traits}"
        ready: dict[int, Evaluation] = {}
        for index, x in enumerate(chunks if self._journal and self._journal.replaying else ()):
            if self._journal and (kept := self._journal.get(label, x)) is not None:
                ready[index] = Evaluation.unpacked(kept, x)
        slow = job.rows and job.pace > _SLOW_CHUNK and job.seconds > _WORTH_STARTING
        pool = self._pool if slow and len(chunks) > 1 and not self._guarded else None
        groups = (np.array([index]) for index in range(len(chunks)) if index not in ready)
        with closing(self._map(job, groups, lambda rows: (chunks[rows[0]],), pool)) as answers:
            for index in range(len(chunks)):
                while index not in ready:
                    [done], answer = next(answers)
                    if isinstance(answer, WorkerLost):
                        raise answer
                    ready[done] = answer = replace(answer, x=chunks[done])
                    if self._journal and job.pace > _SLOW_CHUNK:
                        self._journal.put(label, chunks[done], answer.packed())
                yield ready[index]


@contextmanager
def working(workers: Workers | None) -> Iterator[None]:
    """Within this, whatever Tinsley computes may use these workers."""
    if workers is None:
        yield
        return
    with closing(Pool(workers)) as pool:
        token = POOL.set(pool)
        try:
            with Dispatcher().in_charge():
                yield
        finally:
            POOL.reset(token)


def each(
    function: Callable[[Any], Any], items: Sequence[Any], name: str
) -> Iterator[tuple[int, Any]]:
    """Each item's place and its function(item), as they finish. A brief job stays here."""
    job, pool = Job(function, name), POOL.get()
    groups = (np.array([index]) for index in range(len(items)))
    early = itertools.takewhile(lambda _: job.seconds < _WORTH_STARTING, itertools.count())
    dispatcher = Dispatcher(timeout=math.inf)
    answers = itertools.chain.from_iterable(
        dispatcher._map(job, own, lambda rows: (items[rows[0]],), where)
        for own, where in (
            ((rows for _, rows in zip(early, groups, strict=False)), None),
            (groups, pool),
        )
    )
    for [index], answer in answers:
        if isinstance(answer, WorkerLost):
            raise answer
        yield int(index), answer
