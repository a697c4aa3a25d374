"""`tinsley data`: the built-in data sets and their files."""

import shutil
from pathlib import Path

import click

from tinsley.cli.reporting import plain_errors
from tinsley.datasets import releases
from tinsley.datasets.catalogue import CATALOGUE
from tinsley.errors import choose
from tinsley.posterior.text import table


@click.group("data")
def data_command() -> None:
    """List the built-in data sets, or fetch their files."""


@data_command.command("list")
@plain_errors()
def list_command() -> None:
    """Each data set, and whether its files are on this machine."""
    rows = []
    for name, listing in CATALOGUE.items():
        size = sum(releases.pinned()[file].bytes for file in listing.files) / 1e6
        here = all(map(releases.find, listing.files))
        state = f"{size:.2g} MB, {'here' if here else 'to download'}" if size else "built in"
        rows.append([name, state])
    summaries = [(listing.build.__doc__ or "").partition("\n")[0] for listing in CATALOGUE.values()]
    for line, summary in zip(table(rows).splitlines(), summaries, strict=True):
        click.echo(f"{line}  {summary}")
    click.echo(f"\nDownloads go to {releases.cache_folder() / 'data'}")


@data_command.command("fetch")
@click.argument("names", nargs=-1)
@click.option("--to", type=click.Path(path_type=Path), help="A folder to use as TINSLEY_DATA.")
@plain_errors()
def fetch_command(names: tuple[str, ...], to: Path | None) -> None:
    """Get the files of these data sets, or of all, for use with no network."""
    chosen = [
        choose(name, CATALOGUE, "data set") for name in " ".join(names).replace(",", " ").split()
    ]
    files = list(dict.fromkeys(f for name in chosen or CATALOGUE for f in CATALOGUE[name].files))
    if to is None:
        paths = releases.locate(files)
    else:
        paths, found = [to / file for file in files], {file: releases.find(file) for file in files}
        for file, source in found.items():
            if source and source.resolve() != (to / file).resolve():
                (to / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, to / file)
        releases.download([file for file, source in found.items() if source is None], to)
    click.echo("\n".join(map(str, paths)) or "These data are built in.")
