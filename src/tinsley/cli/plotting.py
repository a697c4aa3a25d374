"""`tinsley plot`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from tinsley.cli.options import (
    PATH,
    chain_options,
    has_code,
    input_option,
    listed,
    load_all,
    names_option,
)
from tinsley.cli.reporting import plain_errors, results_only, tell_about
from tinsley.errors import InputError, choose
from tinsley.output.labels import Result
from tinsley.posterior.formulas import reader, stored_values

_KINDS = ("triangle", "marginals", "contours", "traces", "data")


@click.command("plot")
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option(
    "-o", "--output", type=PATH, help="A .pdf, .png or .svg file; by default a new KIND.pdf."
)
@click.option("--kind", default="triangle", help=f"One of {', '.join(_KINDS)}.")
@click.option("--band", metavar="FORMULA", help="Draw the band of a formula in z, such as 'w(z)'.")
@click.option("--range", "ends", type=(float, float), default=(0, 2.5), help="Of z, for a band.")
@names_option
@click.option("--title", multiple=True, help="A run's name in the legend; give one for each.")
@input_option
@chain_options
@plain_errors()
def plot_command(
    paths: tuple[Path, ...],
    output: Path | None,
    kind: str,
    band: str | None,
    ends: tuple[float, float],
    parameters: tuple[str, ...],
    title: tuple[str, ...],
    input_file: Path | None,
    **how: Any,
) -> None:
    """Draw one or more runs, or other codes' chains, and print the figure's path.

    With --kind data, -p names data sets.
    """
    from tinsley.cli.storage import free_path
    from tinsley.output import plots

    kind = "band" if band else choose(kind, _KINDS, "kind of plot")
    runs, z = load_all(paths, title, **how), np.linspace(*ends, 101)
    if kind in ("traces", "data") and len(runs) > 1:
        raise InputError(f"--kind {kind} is for one run.")
    output = output or free_path(Path(f"{kind}.pdf"))
    results: dict[str, Result] = dict(runs)
    with results_only():
        for path, (name, run) in zip(paths, runs.items(), strict=True):
            if kind == "data" or (band and stored_values(run, reader(band, {"z": z}))[1]):
                from tinsley.config.rebuilding import rebuilt

                own = len(runs) > 1 and not has_code(run)
                results[name] = rebuilt(run, path, None if own else input_file)
        if band:
            plots.band(results, band, output, z=z)
        else:
            shown = results if kind != "data" else next(iter(results.values()))
            getattr(plots, kind)(shown, output, listed(parameters) or None)
    tell_about(runs)
    click.echo(output)
