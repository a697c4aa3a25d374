"""The `tinsley` command."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from tinsley.checks.comparison import compare
from tinsley.cli import storage
from tinsley.cli.data import data_command
from tinsley.cli.reporting import NOT_CONVERGED, plain_errors, print_json, results_only, say
from tinsley.config.input_file import Job, read_input
from tinsley.config.standard import cosmological_model
from tinsley.errors import InputError
from tinsley.inference.fit import fit
from tinsley.inference.methods import prepare
from tinsley.inference.settings import Settings
from tinsley.inference.trial import trial
from tinsley.model.model import format_description
from tinsley.output.run_folder import TRIANGLE, check_writable, load
from tinsley.output.triangle import MOST_PARAMETERS, triangle
from tinsley.posterior.posterior import Posterior
from tinsley.version import __version__

_PATH = click.Path(path_type=Path)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _model_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--data", multiple=True, metavar="NAMES", help="Data sets, parted by commas."),
        click.option("--cosmology", metavar="NAME", help="lcdm, wcdm or w0wa, in place of a file."),
        click.argument("input_file", metavar="[INPUT]", required=False, type=_PATH),
    ):
        command = option(command)
    return command


def _job(input_file: Path | None, cosmology: str | None, data: tuple[str, ...]) -> tuple[Job, str]:
    """The job, and a name for its folder."""
    if input_file and not (cosmology or data):
        return read_input(input_file), input_file.stem
    if input_file or not (cosmology and data):
        raise InputError("give an input file, or else both --cosmology and --data a,b.")
    names = [name for entry in data for name in entry.replace(",", " ").split()]
    job = Job(
        cosmological_model(cosmology, names), Settings(), {"cosmology": cosmology, "data": names}
    )
    return job, "-".join([cosmology.strip(), *names]).lower()


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tinsley")
def main() -> None:
    """Bayesian inference for cosmology.

    Exit status: 0 done, 2 bad input, 3 not converged, 1 anything else.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


main.add_command(data_command)


@main.command("run")
@_model_options
@click.option("-o", "--output", type=_PATH, help="The run's folder; by default a new one in runs/.")
@click.option("--seed", type=int, help="Overrides the input's seed.")
@click.option("--method", help="auto, metropolis, grid, laplace or nuts; overrides the input.")
@click.option("--force", is_flag=True, help="Replace a run that is in the folder.")
@click.option("--no-plot", is_flag=True, help="Skip the triangle plot.")
@_json_option
@plain_errors()
def run_command(
    output: Path | None,
    seed: int | None,
    method: str | None,
    force: bool,
    no_plot: bool,
    as_json: bool,
    **model: Any,
) -> None:
    """Fit a model: the posterior, the evidence and the best fit."""
    with results_only():
        job, name = _job(**model)
        changes: dict[str, Any] = {"seed": seed, "method": method}
        given = {key: value for key, value in changes.items() if value is not None}
        job = replace(job, settings=replace(job.settings, **given))
        folder = output or Path("runs", name)
        if not (output or force):
            folder = storage.free_folder(folder)
        if force:
            check_writable(folder, overwrite=True)
        stored = None if force else storage.finished_run(job, folder)
        posterior = stored or fit(job.model, **asdict(job.settings)).posterior
    if stored:
        say(f"{folder} already holds this run; showing it. Use --force to run it again.")
    else:
        posterior = replace(posterior, provenance={**posterior.provenance, "input": job.source})
    try:
        if not stored:
            folder = storage.save_somewhere(posterior, folder, force)
            say(f"Saved in {folder}")
    finally:
        _show(posterior, as_json, folder)  # even if the disk is full
    if not no_plot and not (folder / TRIANGLE).exists():
        _plot(posterior, folder / TRIANGLE)
    sys.exit(0 if posterior.converged else NOT_CONVERGED)


def _show(posterior: Posterior, as_json: bool, folder: Path) -> None:
    if as_json:
        print_json(posterior.summary().to_dict() | {"folder": str(folder)})
    else:
        click.echo(f"{format_description(posterior.provenance.get('model', {}))}\n\n{posterior}")


def _plot(posterior: Posterior, path: Path) -> None:
    os.environ["MPLBACKEND"] = "agg"
    try:
        triangle(posterior, path)
    except Exception as error:  # the numbers are printed and stored, and stand without the plot
        say(f"warning: no triangle plot: {type(error).__name__}: {error}")
        return
    partial = f" (the first {MOST_PARAMETERS} parameters)" * (
        len(posterior.sampled) > MOST_PARAMETERS
    )
    say(f"Triangle plot in {path}{partial}")


@main.command("check")
@_model_options
@plain_errors()
def check_command(**model: Any) -> None:
    """Validate an input, try it at a few points, and print the model as understood."""
    with results_only():
        job, _ = _job(**model)
        trial(prepare(job.settings, job.model.free_target())[1])
    settings = {
        name: str(value) for name, value in asdict(job.settings).items() if value is not None
    }
    click.echo(format_description(job.model.describe() | {"Sampler": settings}))


@main.command("summary")
@click.argument("path", type=_PATH)
@_json_option
@plain_errors()
def summary_command(path: Path, as_json: bool) -> None:
    """Print the constraints of a stored run."""
    posterior = load(path)
    _show(posterior, as_json, path)
    sys.exit(0 if posterior.converged else NOT_CONVERGED)


@main.command("compare")
@click.argument("a", type=_PATH)
@click.argument("b", type=_PATH)
@_json_option
@plain_errors()
def compare_command(a: Path, b: Path, as_json: bool) -> None:
    """The Bayes factor and Δχ² of run B against run A."""
    comparison = compare(load(a), load(b))
    if as_json:
        print_json(comparison.to_dict())
    else:
        click.echo(f"A: {a}\nB: {b}\n{comparison}")
    sys.exit(0 if comparison.converged else NOT_CONVERGED)
