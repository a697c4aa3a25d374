"""`tinsley compare`."""

import sys
from pathlib import Path

import click

from tinsley.checks.comparison import compare
from tinsley.cli.options import PATH, json_option
from tinsley.cli.reporting import NOT_CONVERGED, plain_errors, print_json
from tinsley.output.loading import load


@click.command("compare")
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@json_option
@plain_errors()
def compare_command(a: Path, b: Path, as_json: bool) -> None:
    """The Bayes factor and Δχ² of run B against run A."""
    comparison = compare(load(a), load(b))
    if as_json:
        print_json(comparison.to_dict())
    else:
        click.echo(f"A: {a}\nB: {b}\n{comparison}")
    sys.exit(0 if comparison.converged else NOT_CONVERGED)
