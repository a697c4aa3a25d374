"""What runs in a worker. It imports little, so that a worker starts quickly."""

import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_KEPT = 4
_jobs: dict[str, Callable[..., Any]] = {}


class Reply(NamedTuple):
    """A result, or the text of what was raised instead."""

    result: Any
    error: str | None
    seconds: float


def timed(job: Callable[..., Any], arguments: tuple[Any, ...]) -> Reply:
    """Nothing that the job raises has to survive pickling."""
    start = time.perf_counter()
    try:
        return Reply(job(*arguments), None, time.perf_counter() - start)
    except Exception:
        return Reply(None, traceback.format_exc(), 0.0)


def serve(key: str, parcel: bytes | None, arguments: tuple[Any, ...], sender: int) -> Reply | None:
    """Run the job of this key; None if this worker lacks it, and it has not come along."""
    if (job := _jobs.get(key)) is None:
        if parcel is None:
            return None
        if os.getpid() != sender and os.environ.keys().isdisjoint(THREAD_VARIABLES):
            from threadpoolctl import threadpool_limits

            os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
            threadpool_limits(1)
        job, error, _ = timed(pickle.loads, (parcel,))
        if error:
            return Reply(None, error, 0.0)
        _jobs[key] = job
        for old in list(_jobs)[:-_KEPT]:
            _jobs.pop(old, None)
    return timed(job, arguments)


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, keep off its standard output, and end when it has gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=watch, daemon=True).start()
