"""Timing a process, and reporting a ratio against its goal."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TINSLEY = Path(sys.executable).with_name("tinsley")


class Process(NamedTuple):
    output: str
    wall: float
    cpu: float
    megabytes: float
    status: int


def run(*command, statuses=(0,), **options):
    """Run a command to its end, and measure it."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **options
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if (status := os.waitstatus_to_exitcode(status)) not in statuses:
        raise RuntimeError(f"{command} failed:\n{output[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Process(
        output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, status
    )


def timed(function, *arguments, **options):
    """A function's result and its CPU seconds."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def report(what, value, at_least=None, at_most=None):
    met = value >= at_least if at_most is None else value <= at_most
    goal = f"at least {at_least:,g}" if at_most is None else f"at most {at_most:,g}"
    print(f"{what}: {value:,.2f} (goal {goal}: {'met' if met else 'MISSED'})", flush=True)
