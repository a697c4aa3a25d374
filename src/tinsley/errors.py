"""The errors that Tinsley raises on purpose."""

import difflib
import importlib.util
from collections.abc import Iterable
from typing import Any


class TinsleyError(Exception):
    """An error whose message is complete without a traceback."""


class InputError(TinsleyError, ValueError):
    """The model, the settings or a file cannot be used as given.

    `about` names the parameter or component at fault, so that a reader of files can add its line.
    """

    def __init__(self, message: str, about: str | None = None) -> None:
        super().__init__(message)
        self.about = about


class MissingName(InputError, KeyError):
    """A posterior has no column of that name."""

    __str__ = InputError.__str__


class EvaluationError(TinsleyError, RuntimeError):
    """A component raised or gave NaN at a point of the prior."""


class DownloadError(TinsleyError, OSError):
    """A data release is not on this machine, and could not be fetched."""


class WorkerLost(TinsleyError, RuntimeError):
    """A worker died or hung at the same call twice, or could not make a call at all."""


class Stopped(TinsleyError):
    """A run reached its time limit, or was told to stop. It can be resumed."""

    def __str__(self) -> str:
        return "the run has stopped before its end; the same call or command resumes it."


class Unphysical(Exception):
    """Raise this in a likelihood or a theory to give a point zero probability."""


def require_extra(module: str, name: str | None = None, about: str | None = None) -> None:
    """An error that says what to install, unless this optional library is there."""
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        name = name or module
        raise InputError(
            f"this needs the extra '{name}': pip install '.[{name}]' in the checkout.", about
        )


def extra(module: str, name: str | None = None) -> Any:
    """The library itself."""
    require_extra(module, name)
    return importlib.import_module(module)


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` most resembles, whatever its letter case."""
    by_fold = {candidate.casefold(): candidate for candidate in valid}
    matches = difflib.get_close_matches(name.casefold()[:100], by_fold, n=1, cutoff=0.6)
    return by_fold[matches[0]] if matches else None


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence to append to a message: the nearest valid name, or else the choices."""
    choices = sorted(set(valid))
    if match := nearest(name, choices):
        return f" Did you mean '{match}'?"
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 40 else ""


def choose(name: str, valid: Iterable[str], kind: str) -> str:
    """The valid spelling of `name`, which may differ from it in letter case alone."""
    by_fold = {candidate.casefold(): candidate for candidate in valid}
    if not isinstance(name, str) or name.strip().casefold() not in by_fold:
        raise InputError(f"unknown {kind} '{name}'.{suggestion(str(name), by_fold.values())}")
    return by_fold[name.strip().casefold()]
