"""Options that several commands share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tinsley.posterior.posterior import Posterior

PATH = click.Path(path_type=Path)
Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
input_option = click.option(
    "--input",
    "input_file",
    type=PATH,
    help="The run's input file, if the run does not hold its model.",
)


def listed(entries: Iterable[str]) -> list[str]:
    """The names in options that may be repeated, and parted by commas."""
    return [name.strip() for entry in entries for name in entry.split(",") if name.strip()]


def has_code(run: "Posterior") -> bool:
    """Whether its model comes back only from an input that the user names."""
    source = run.provenance.get("input") or {}
    return run.foreign or bool(source.get("code")) or "cobaya" in source.get("text", "")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for several options."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


names_option = click.option(
    "-p", "--parameters", multiple=True, metavar="NAMES", help="What to show, parted by commas."
)
chain_options = together(
    click.option(
        "--burn-in", type=float, help="The share of each Markov chain to remove; by default 0.3."
    ),
    click.option(
        "--code", help="Whose files these are, if they do not show it: getdist, plain, ..."
    ),
    click.option(
        "--columns", multiple=True, metavar="NAMES", help="The names of a plain table's columns."
    ),
)


def load_all(
    paths: Sequence[Path], titles: Sequence[str] = (), *, columns: Sequence[str], **how: Any
) -> dict[str, "Posterior"]:
    """The runs under these titles, or else their names. A burn-in is for those that have one."""
    from tinsley.errors import InputError
    from tinsley.output.loading import load
    from tinsley.output.run_folder import holds_run

    if titles and len(titles) != len(paths):
        raise InputError(f"there are {len(paths)} runs, but {len(titles)} titles.")
    titles = titles or [path.resolve().name for path in paths]
    if len(set(titles)) < len(titles):
        titles = [f"{k + 1}. {path}" for k, path in enumerate(paths)]
    return {
        title: load(path)
        if len(paths) > 1 and holds_run(path)
        else load(path, names=listed(columns) or None, **how)
        for title, path in zip(titles, paths, strict=True)
    }
