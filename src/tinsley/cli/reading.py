"""`tinsley summary` and `tinsley export`."""

from pathlib import Path
from typing import Any

import click

from tinsley.cli.options import PATH, chain_options, json_option, listed, load_all, names_option
from tinsley.cli.reporting import finish, plain_errors, say, show, tell_about
from tinsley.errors import InputError
from tinsley.output.loading import export
from tinsley.output.tables import table


@click.command("summary")
@click.argument("paths", nargs=-1, required=True, type=PATH)
@names_option
@click.option("--format", "form", help="A table for a paper: text, markdown, csv or latex.")
@click.option("--level", type=float, help="That table's credible level; by default 68.")
@click.option("--title", multiple=True, help="A run's heading in it; give one for each.")
@chain_options
@json_option
@plain_errors()
def summary_command(
    paths: tuple[Path, ...],
    parameters: tuple[str, ...],
    form: str | None,
    level: float | None,
    title: tuple[str, ...],
    as_json: bool,
    **how: Any,
) -> None:
    """Print the constraints of a run, or of another code's chains; of several, side by side."""
    tabulated = len(paths) > 1 or bool(parameters or form or title) or level is not None
    if as_json and tabulated:
        raise InputError("--json gives all of one run; for a table of numbers use --format csv.")
    runs = load_all(paths, title, **how)
    if tabulated:
        click.echo(
            table(
                runs,
                listed(parameters) or None,
                format=form or "text",
                level=68 if level is None else level,
            )
        )
        tell_about(runs)
    else:
        show(*runs.values(), as_json=as_json, folder=paths[0])
    finish(runs.values())


@click.command("export")
@click.argument("path", type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="The files' root; by default getdist/chain in the run's folder.",
)
@click.option("--force", is_flag=True, help="Replace files of those names.")
@chain_options
@plain_errors()
def export_command(path: Path, output: Path | None, force: bool, **how: Any) -> None:
    """Write the samples as GetDist's files, and print their root."""
    runs = load_all([path], **how)
    [posterior] = runs.values()
    if output is None and posterior.foreign:
        raise InputError("say where to write, with -o ROOT.")
    root = output or (path if path.is_dir() else path.parent) / "getdist"
    written = export(
        posterior, root / "chain" if output is None or root.is_dir() else root, overwrite=force
    )
    tell_about(runs)
    say(f"Wrote {', '.join(file.name for file in written)}")
    click.echo(written[0].with_suffix(""))
