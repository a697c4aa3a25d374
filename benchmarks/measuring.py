"""Timing a process, and reporting a ratio against its goal."""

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


# A child's peak memory starts at its parent's, so a small process stands between them.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
print(f"\\n{wall} {cpu} {used.ru_maxrss} {os.waitstatus_to_exitcode(status)}", end="")
"""


def run(*command, statuses=(0,), **options):
    """Run a command to its end, and measure it."""
    printed = subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", LAUNCHER, *command],
        stderr=subprocess.DEVNULL,
        text=True,
        **options,
    )
    output, _, figures = printed.rpartition("\n")
    wall, cpu, memory, status = map(float, figures.split())
    if status not in statuses:
        raise RuntimeError(f"{command} failed:\n{output[-2000:]}")
    megabytes = memory / (2**20 if sys.platform == "darwin" else 2**10)
    return Process(output, wall, cpu, megabytes, int(status))


def timed(function, *arguments, **options):
    """A function's result and its CPU seconds."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def report(what, value, at_least=None, at_most=None):
    met = value >= at_least if at_most is None else value <= at_most
    goal = f"at least {at_least:,g}" if at_most is None else f"at most {at_most:,g}"
    print(f"{what}: {value:,.2f} (goal {goal}: {'met' if met else 'MISSED'})", flush=True)
