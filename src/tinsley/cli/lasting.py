"""What long commands share: workers, MPI launchers, a time limit, and stopping on a signal."""

import _thread
import math
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tinsley.cli.options import PATH, Command
from tinsley.errors import InputError, Stopped, extra

# Where Open MPI, MPICH and its kin, MVAPICH and Slurm's srun say how many copies they started.
_LAUNCHED = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_LAST_WAIT = 60  # seconds
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@contextmanager
def _chosen_workers(given: str | None) -> Iterator[Any]:
    """Under a launcher the first copy goes on, and the others serve it and then exit."""
    copies = next(
        (int(os.environ[name]) for name in _LAUNCHED if os.environ.get(name, "").isdigit()), 1
    )
    if copies == 1:
        yield int(given) if given and given.isdecimal() and len(given) < 9 else given
        return
    if given:
        raise InputError(
            "under an MPI launcher its other ranks are the workers; leave out --workers."
        )
    try:
        world = extra("mpi4py.MPI", "mpi").COMM_WORLD
    except (InputError, ImportError, RuntimeError) as error:
        raise InputError(
            f"a launcher started {copies} copies, which need MPI to be one run; {error}"
        ) from None
    if world.size != copies:
        raise InputError(
            f"a launcher started {copies} copies, but mpi4py sees {world.size}: it uses another "
            "MPI."
        )
    if world.rank:
        sys.stdout = sys.stderr
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    with extra("mpi4py.futures", "mpi").MPICommExecutor(world) as executor:
        try:
            if executor is not None:
                yield executor
        finally:
            if executor is not None:  # a rank that has hung would keep all the others waiting
                ending = threading.Timer(_LAST_WAIT, world.Abort, [1])
                ending.daemon = True
                ending.start()
    if executor is None:
        sys.exit(0)


def workers_option(command: Command) -> Command:
    """Run the command with the workers that it, or an MPI launcher, names."""

    @click.option(
        "--workers", metavar="N", help="So many processes, or a Dask scheduler's address."
    )
    @wraps(command)
    def with_workers(workers: str | None, **arguments: Any) -> None:
        from tinsley.inference.parallel.dispatch import working

        with _chosen_workers(workers) as chosen, working(chosen):
            command(**arguments)

    return with_workers


def seconds_in(text: str) -> float:
    """A duration such as 90, 30m, 2.5h or 01:30:00."""
    if clock := re.fullmatch(r"(\d{1,5}):(\d\d):(\d\d)", text.strip()):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
    if plain := re.fullmatch(r"(\d+\.?\d*) *([smhd]?)", text.strip().lower()):
        return float(plain[1]) * _UNITS.get(plain[2], 1)
    raise InputError(f"--max-time takes a duration such as 90s, 30m, 2h or 01:30:00, not '{text}'.")


@contextmanager
def _stopping_on_signals(grace: float) -> Iterator[threading.Event]:
    """A first signal asks the run to save and stop. A second one, or a long wait, makes it."""
    stop = threading.Event()
    timer = threading.Timer(grace, _thread.interrupt_main)
    timer.daemon = True

    def handle(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        timer.start()

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, handle))
        stack.callback(timer.cancel)
        try:
            yield stop
        except KeyboardInterrupt:
            raise Stopped from None


def long_run_options(command: Command) -> Command:
    """The same, and give the command its `circumstances`."""

    @workers_option
    @click.option("--max-time", metavar="TIME", help="Save and stop after this long, such as 30m.")
    @click.option(
        "--reuse", multiple=True, type=PATH, help="A run that has calls of the same slow theory."
    )
    @wraps(command)
    def with_circumstances(max_time: str | None, reuse: tuple[Path, ...], **arguments: Any) -> None:
        from tinsley.inference.run import GRACE, Circumstances
        from tinsley.output.run_folder import load_run

        deadline = time.monotonic() + (seconds_in(max_time) if max_time else math.inf)
        earlier = [load_run(path) for path in reuse]
        with _stopping_on_signals(GRACE + 2) as stop:
            command(
                circumstances=Circumstances(reuse=earlier, deadline=deadline, stop=stop),
                **arguments,
            )

    return with_circumstances
