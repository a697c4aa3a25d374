"""`tinsley run` and `tinsley check`."""

import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from tinsley.cli.lasting import long_run_options
from tinsley.cli.options import PATH, json_option, together
from tinsley.cli.reporting import NOT_CONVERGED, finish, plain_errors, results_only, say, show
from tinsley.cli.storage import Place, default_folder
from tinsley.config.input_file import Job, read_cobaya, read_input
from tinsley.config.standard import cosmological_model
from tinsley.errors import InputError, Stopped
from tinsley.inference.methods import prepare
from tinsley.inference.rehearsal import rehearse
from tinsley.inference.run import Circumstances
from tinsley.inference.settings import Settings
from tinsley.model.description import format_description
from tinsley.output.run_folder import TRIANGLE, holds_run, load_run
from tinsley.posterior.posterior import Posterior

_model_options = together(
    click.argument("input_file", metavar="[INPUT]", required=False, type=PATH),
    click.option("--cobaya", is_flag=True, help="The input is Cobaya's. This runs any code in it."),
    click.option("--cosmology", metavar="NAME", help="lcdm, wcdm or w0wa, in place of a file."),
    click.option("--data", multiple=True, metavar="NAMES", help="Data sets, parted by commas."),
)


def _job(
    input_file: Path | None, cobaya: bool, cosmology: str | None, data: tuple[str, ...]
) -> tuple[Job, str]:
    """The job, and a name for its folder."""
    if input_file and not (cosmology or data):
        return (read_cobaya if cobaya else read_input)(input_file), input_file.stem
    if input_file or cobaya or not (cosmology and data):
        raise InputError("give an input file, or else both --cosmology and --data a,b.")
    names = [name for entry in data for name in entry.replace(",", " ").split()]
    job = Job(
        cosmological_model(cosmology, names), Settings(), {"cosmology": cosmology, "data": names}
    )
    return job, "-".join([cosmology.strip(), *names]).lower()


@click.command("run")
@_model_options
@click.option("-o", "--output", type=PATH, help="The run's folder; by default a new one in runs/.")
@click.option("--seed", type=int, help="Overrides the input's seed.")
@click.option("--method", help="auto, metropolis, grid, laplace or nuts; overrides the input.")
@click.option("--force", is_flag=True, help="Replace a run that is in the folder.")
@click.option("--no-plot", is_flag=True, help="Skip the triangle plot.")
@json_option
@plain_errors()
@long_run_options
def run_command(
    output: Path | None,
    seed: int | None,
    method: str | None,
    force: bool,
    no_plot: bool,
    as_json: bool,
    circumstances: Circumstances,
    **model: Any,
) -> None:
    """Fit a model: the posterior, the evidence and the best fit.

    The same command resumes a run that was interrupted.
    """
    with results_only():
        job, name = _job(**model)
        changes: dict[str, Any] = {"seed": seed, "method": method}
        given = {key: value for key, value in changes.items() if value is not None}
        job = replace(job, settings=replace(job.settings, **given))
        usual = Path("runs", name)
        place = Place(job, output or (usual if force else default_folder(job, usual)), force)
        if place.answer:
            say(f"{place.folder} already holds this run; showing it. Use --force to run it again.")
        elif place.resuming:
            say(f"Resuming the run in {place.folder}")
        try:
            posterior = place.answer or place.fit(circumstances)
        except Stopped as stop:
            say(f"{place.folder}: {stop}")
            if not holds_run(place.folder):
                sys.exit(NOT_CONVERGED)
            place.answer = posterior = load_run(place.folder)
            stopped = True
        else:
            stopped = False
    try:
        if not place.answer:
            place.keep(posterior)
            say(f"Saved in {place.folder}")
    finally:
        show(posterior, as_json=as_json, folder=place.folder)  # even if the disk is full
    if stopped:
        sys.exit(NOT_CONVERGED)
    folder = place.folder
    if not no_plot and not (folder / TRIANGLE).exists():
        _plot(posterior, folder / TRIANGLE)
    finish([posterior])


def _plot(posterior: Posterior, path: Path) -> None:
    from tinsley.output.plots.distributions import DEFAULT_PARAMETERS, triangle

    try:
        triangle(posterior, path)
    except Exception as error:  # the numbers are printed and stored, and stand without the plot
        say(f"warning: no triangle plot: {type(error).__name__}: {error}")
        return
    partial = f" (the first {DEFAULT_PARAMETERS} parameters)" * (
        len(posterior.sampled) > DEFAULT_PARAMETERS
    )
    say(f"Triangle plot in {path}{partial}")


@click.command("check")
@_model_options
@plain_errors()
def check_command(**model: Any) -> None:
    """Validate an input, try it at a few points, and print the model as understood."""
    with results_only():
        job, _ = _job(**model)
        rehearse(job.model, prepare(job.settings, job.model.free_target())[1])
    settings = {
        name: str(value) for name, value in asdict(job.settings).items() if value is not None
    }
    click.echo(format_description(job.model.describe() | {"Sampler": settings}))
