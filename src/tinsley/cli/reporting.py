"""What the commands print, and the status that they exit with."""

import contextlib
import json
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from tinsley.errors import EvaluationError, InputError, Stopped, WorkerLost
from tinsley.model.description import format_description

if TYPE_CHECKING:
    from tinsley.posterior.posterior import Posterior

BAD_INPUT = 2
NOT_CONVERGED = 3
FAILED = 1


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    click.echo(message, err=True)


def print_json(content: dict[str, Any]) -> None:
    """One strict JSON object."""
    click.echo(json.dumps(content, indent=2, allow_nan=False))


def show(posterior: "Posterior", *, as_json: bool, folder: Path) -> None:
    """The model and the summary of a run."""
    if as_json:
        print_json(posterior.summary().to_dict() | {"folder": str(folder)})
    else:
        model = format_description(posterior.provenance.get("model", {}))
        click.echo(f"{model}\n\n{posterior}".lstrip("\n"))


def tell_about(runs: Mapping[str, "Posterior"]) -> None:
    """Beside a table or a figure: what is wrong with a run, and how another code's was read."""
    for title, run in runs.items():
        for text in (*run.record.problems, *run.record.warnings, *run.record.notes * run.foreign):
            say(f"{title}: {text}")


def finish(posteriors: Iterable["Posterior"]) -> NoReturn:
    """Exit with the status that these results call for."""
    sys.exit(NOT_CONVERGED * any(posterior.converged is False for posterior in posteriors))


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
    except (Stopped, WorkerLost) as error:
        say(f"{'error: ' * isinstance(error, WorkerLost)}{error}")
        sys.exit(NOT_CONVERGED if isinstance(error, Stopped) else FAILED)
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
