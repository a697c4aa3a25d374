"""From a model to its posterior."""

import math
import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from tinsley.errors import InputError
from tinsley.inference.parallel.dispatch import working
from tinsley.inference.parallel.pool import Workers
from tinsley.inference.result import Fit, posterior_of
from tinsley.inference.resuming.checkpoint import Checkpoint
from tinsley.inference.run import Circumstances, Run
from tinsley.inference.settings import Settings
from tinsley.model.model import Model, as_tuple
from tinsley.posterior.posterior import Posterior, Record

_MOST_FOR_AUTO = 50


def fit(
    model: Model,
    method: str = Settings.method,
    *,
    reuse: Fit | Posterior | Sequence[Fit | Posterior] = (),
    workers: Workers | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    max_time: float | None = None,
    progress: bool = True,
    **settings: Any,
) -> Fit:
    """Sample the posterior, and find the evidence and the best fit.

    The `settings` are `seed`, and those of an input file's sampler: `ess`, `max_calls`,
    `covariance`, `emulate`, `tolerance`, `max_slow_calls`, `timeout` and `on_crash`.
    `reuse` lends earlier runs' calls of a slow theory. The same call with the same `checkpoint`
    folder goes on where it was interrupted, or where `max_time` seconds raised Stopped.
    Problems and warnings go to standard error, as does the progress of a run that lasts.
    """
    if not isinstance(model, Model):
        raise InputError("fit takes a Model; for a bare function use Model.from_function.")
    if max_time is not None and checkpoint is None:
        raise InputError("max_time needs a checkpoint, or the run's work would be lost.")
    earlier = [
        posterior_of(run) for run in ([reuse] if isinstance(reuse, Posterior) else as_tuple(reuse))
    ]
    with working(workers), ExitStack() as stack:
        kept = stack.enter_context(closing(Checkpoint(Path(checkpoint)))) if checkpoint else None
        circumstances = Circumstances(
            progress,
            reuse=earlier,
            checkpoint=kept,
            deadline=time.monotonic() + (math.inf if max_time is None else max_time),
        )
        result = fit_with(model, Settings.of(method=method, **settings), circumstances)
    tell_faults(result.posterior.record)
    return result


def tell_faults(record: Record) -> None:
    """Print the problems and warnings to standard error."""
    for label, texts in (("not converged", record.problems), ("warning", record.warnings)):
        for text in texts:
            print(f"tinsley: {label}: {text}", file=sys.stderr)


def fit_with(model: Model, settings: Settings, circumstances: Circumstances) -> Fit:
    """The same as `fit`, but it leaves the telling of faults to its caller."""
    return Fit(model, Run(model, settings, circumstances).posterior())


def refit(result: Fit, model: Model, hurried: bool = False) -> Fit:
    """A related model, fitted quietly with the seed of an earlier fit.

    It may have a far wider posterior, which only the default method can be trusted to find.
    """
    earlier = result.posterior.provenance.get("settings", {})
    large = len(model.target().prior.names) > _MOST_FOR_AUTO
    settings = Settings(
        earlier.get("method", "auto") if large else "auto",
        seed=earlier.get("seed", 0),
        emulate="off",
    )
    return fit_with(model, settings, Circumstances(progress=False, hurried=hurried))
