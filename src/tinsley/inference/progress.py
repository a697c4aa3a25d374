"""Progress on standard error, once a run has lasted long enough to need it."""

import sys
import time
from datetime import timedelta

QUIET_SECONDS = 2.0
_TERMINAL_INTERVAL = 0.2
_LOG_INTERVAL = 10.0


class Reporter:
    """One line that rewrites itself on a terminal, and a plain line now and then in a log."""

    def __init__(self, enabled: bool) -> None:
        self._activity = "starting"
        self._start = time.monotonic()
        self._next = QUIET_SECONDS if enabled else float("inf")
        self._width = 0
        self._goal: float | None = None
        self._marks = [(self._start, 0)]

    def announce(self, activity: str, calls_left: float | None = None, calls: int = 0) -> None:
        """Say what the run is doing now, and about how many calls will follow these."""
        self._activity, self._goal = activity, None if calls_left is None else calls + calls_left
        self._marks = [*self._marks[-3:], (time.monotonic(), calls)]

    def announce_now(self, activity: str) -> None:
        """The same, for a job that counts no calls."""
        self.announce(activity)
        self(None)

    def __call__(self, calls: int | None) -> None:
        elapsed = time.monotonic() - self._start
        if elapsed < self._next:
            return
        count = "" if calls is None else f", {calls:,} likelihood calls"
        line = f"[{elapsed:.0f} s{count}] {self._activity}"
        since, before = self._marks[0]
        if self._goal and calls and before < calls < self._goal:
            left = (self._goal - calls) * (time.monotonic() - since) / (calls - before)
            line += f", about {timedelta(seconds=round(left))} left" * (left > 1)
        if sys.stderr.isatty():
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width, self._next = len(line), elapsed + _TERMINAL_INTERVAL
        else:
            print(line, file=sys.stderr, flush=True)
            self._next = elapsed + max(_LOG_INTERVAL, elapsed / 20)

    def close(self) -> None:
        """Leave the terminal's line clear."""
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
