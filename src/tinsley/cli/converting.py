"""`tinsley convert`."""

import sys
from pathlib import Path

import click

from tinsley.cli.options import PATH
from tinsley.cli.reporting import BAD_INPUT, plain_errors, say
from tinsley.cli.storage import free_path
from tinsley.config.conversion.converter import Conversion
from tinsley.errors import InputError


@click.command("convert")
@click.argument("source", metavar="COBAYA_INPUT", type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="A new file; by default NAME-tinsley.yaml beside it."
)
@plain_errors()
def convert_command(source: Path, output: Path | None) -> None:
    """Write our input for a Cobaya input, and print its path. Nothing in the source is run."""
    conversion = Conversion(source)
    if output and output.exists():
        raise InputError(f"{output} exists; choose another name.")
    output = output or free_path(source.with_name(f"{source.stem}-tinsley.yaml"))
    with output.open("x", encoding="utf-8") as stream:
        stream.write(conversion.text)
    for label, texts in (("note", conversion.notes), ("not converted", conversion.lost)):
        for text in texts:
            say(f"{label}: {text}")
    click.echo(output)
    if conversion.lost:
        say("Without those it is another model. Add them by hand, or use 'tinsley run --cobaya'.")
        sys.exit(BAD_INPUT)
