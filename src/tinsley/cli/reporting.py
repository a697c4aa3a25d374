"""What the commands print, and the status that they exit with."""

import contextlib
import json
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tinsley.errors import EvaluationError, InputError

BAD_INPUT = 2
NOT_CONVERGED = 3
FAILED = 1


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    click.echo(message, err=True)


def print_json(content: dict[str, Any]) -> None:
    """One strict JSON object."""
    click.echo(json.dumps(content, indent=2, allow_nan=False))


def results_only() -> contextlib.AbstractContextManager[object]:
    """While users' code runs, send what it prints to standard error."""
    return contextlib.redirect_stdout(sys.stderr)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the failures that are not bugs in Tinsley into a message and an exit status."""
    try:
        yield
    except InputError as error:
        say(f"error: {error}")
        sys.exit(BAD_INPUT)
    except EvaluationError as error:
        say(f"error: {error}{_users_line(error.__cause__)}")
        sys.exit(FAILED)
    except BrokenPipeError:
        raise  # click ends quietly when the reader of a pipe has gone
    except OSError as error:
        say(f"error: {error}")
        sys.exit(FAILED)


def _users_line(error: BaseException | None) -> str:
    """The deepest line in the file that Tinsley called into."""
    package = Path(__file__).parents[1]
    frames = traceback.extract_tb(error.__traceback__) if error else []
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(package)]
    if not theirs:
        return ""
    frame = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]
    return f"\nIt was raised from {frame.filename}, line {frame.lineno}: {frame.line}"
