"""`tinsley compare`, `audit` and `profile`."""

import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from tinsley.checks.comparison import compare
from tinsley.cli.lasting import workers_option
from tinsley.cli.options import (
    PATH,
    chain_options,
    has_code,
    input_option,
    json_option,
    listed,
    load_all,
)
from tinsley.cli.reporting import (
    NOT_CONVERGED,
    finish,
    plain_errors,
    print_json,
    results_only,
    say,
    tell_about,
)
from tinsley.errors import InputError
from tinsley.inference.result import Fit, posterior_of
from tinsley.output.loading import load
from tinsley.output.run_folder import REPORT, holds_run
from tinsley.posterior.posterior import Posterior
from tinsley.posterior.summary import strict

_null_option = click.option(
    "--null",
    multiple=True,
    metavar="NAME=VALUE",
    help="Where the larger model is the smaller, if that is not plain.",
)
_mocks_option = click.option(
    "--mocks",
    default=0,
    type=click.IntRange(0),
    help="Calibrate the significance on so many mocks.",
)


def _null(entries: tuple[str, ...]) -> dict[str, float]:
    try:
        return {
            name.strip(): float(value) for name, value in (e.split("=") for e in listed(entries))
        }
    except ValueError:
        raise InputError("--null takes NAME=VALUE, as in --null w_1=-1,w_2=-1.") from None


def _with_model(posterior: Posterior, path: Path, input_file: Path | None) -> Fit:
    from tinsley.config.rebuilding import rebuilt

    return rebuilt(posterior, path, input_file)


@click.command("compare")
@click.argument("paths", nargs=-1, required=True, type=PATH)
@_null_option
@click.option(
    "--widths",
    is_flag=True,
    help="Also give ln B against the width of each extra parameter's prior.",
)
@_mocks_option
@click.option(
    "--input",
    "inputs",
    multiple=True,
    type=PATH,
    help="The input of a run that has code; give it twice if both do.",
)
@click.option(
    "--same-data", is_flag=True, help="Vouch that other codes' chains used one likelihood."
)
@json_option
@plain_errors()
def compare_command(
    paths: tuple[Path, ...],
    null: tuple[str, ...],
    widths: bool,
    mocks: int,
    inputs: tuple[Path, ...],
    same_data: bool,
    as_json: bool,
) -> None:
    """Weigh the second run, and any more, against the first: ln B, Δχ², AIC, BIC and DIC."""
    if len(paths) < 2 or len(inputs) > 2:
        raise InputError("compare takes two or more runs, and --input for at most the first two.")
    runs: list[Any] = [load(path) for path in paths]
    files = (
        inputs
        if len(inputs) == 2
        else [next(iter(inputs), None) if has_code(run) else None for run in runs[:2]]
    )
    if null:  # with its model, they can be checked
        with results_only(), suppress(*() if inputs else [InputError]):
            runs[1] = _with_model(runs[1], paths[1], files[1])
    with results_only():
        comparison = compare(*runs, null=_null(null), same_data=same_data)
    more: dict[str, Any] = {}
    if widths or mocks:
        from tinsley.checks.robustness import calibrate, prior_widths

        with results_only():
            a, b = map(_with_model, map(posterior_of, runs), paths, files)
            more |= {"prior_widths": prior_widths(a, b, null=_null(null))} if widths else {}
            more |= {"calibration": calibrate(a, b, mocks)} if mocks else {}
    if as_json:
        extras = {
            key: part.to_dict() if key == "calibration" else asdict(part)
            for key, part in more.items()
        }
        print_json(comparison.to_dict() | strict(extras))
    else:
        key = "\n".join(
            f"{title}: {path}" for title, path in zip(comparison.probabilities, paths, strict=True)
        )
        click.echo("\n\n".join(map(str, [key, comparison, *more.values()])))
    sys.exit(
        0 if all(each.converged for each in (comparison, *comparison.others)) else NOT_CONVERGED
    )


@click.command("audit")
@click.argument("path", type=PATH)
@click.option("--against", type=PATH, help="A run of another model on the same data.")
@_null_option
@_mocks_option
@click.option(
    "-o", "--output", type=PATH, help="The report; by default report.html in the run's folder."
)
@click.option("--no-report", is_flag=True, help="Only print.")
@input_option
@click.option("--against-input", type=PATH, help="The same for the other run.")
@chain_options
@json_option
@plain_errors()
@workers_option
def audit_command(
    path: Path,
    against: Path | None,
    null: tuple[str, ...],
    mocks: int,
    output: Path | None,
    no_report: bool,
    input_file: Path | None,
    against_input: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """The referee's checks: goodness of fit, who constrains what, tensions, priors and profiles."""
    from tinsley.checks.auditing import audit
    from tinsley.cli.storage import free_path
    from tinsley.config.rebuilding import NoModel

    def best_known(posterior: Posterior, place: Path, given: Path | None) -> Fit | Posterior:
        try:
            return _with_model(posterior, place, given)
        except NoModel as reason:
            say(f"Auditing the samples alone: {reason}")
            return posterior

    [(title, posterior)] = load_all([path], **how).items()
    other = load(against) if against else None
    with results_only():
        result = best_known(posterior, path, input_file)
        base = best_known(other, against, against_input) if other and against else None
        other_title = against.resolve().name if against else title
        titles = (other_title, title) if other_title != title else None
        found = audit(result, base, null=_null(null), mocks=mocks, titles=titles)
    default = path / REPORT if holds_run(path) else free_path(Path(REPORT))
    output = None if no_report else output or default
    if as_json:
        print_json(found.to_dict() | {"report": output and str(output)})
    else:
        click.echo(found)
    if output:
        from tinsley.output.report import report

        with results_only():
            say(f"Report in {report(found, output, title)}")
    finish(filter(None, [posterior, other]))


@click.command("profile")
@click.argument("path", type=PATH)
@click.argument("names", nargs=-1, required=True)
@click.option("--points", type=int, help="Along each axis.")
@click.option(
    "--range", "ranges", multiple=True, type=(float, float), help="Once for each parameter."
)
@click.option("-o", "--output", type=PATH, help="Also draw it, as .pdf, .png or .svg.")
@input_option
@json_option
@plain_errors()
@workers_option
def profile_command(
    path: Path,
    names: tuple[str, ...],
    points: int | None,
    ranges: tuple[tuple[float, float], ...],
    output: Path | None,
    input_file: Path | None,
    as_json: bool,
) -> None:
    """The profile likelihood of one or two of a run's parameters."""
    from tinsley.checks.profiles import profile
    from tinsley.cli.storage import free_path

    posterior = load(path)
    with results_only():
        result = _with_model(posterior, path, input_file)
        found = profile(result, *listed(names), points=points, ranges=ranges or None)
    if as_json:
        print_json(found.to_dict())
    else:
        click.echo(found)
    # A grid in two parameters says little as text.
    if output or (len(found.names) == 2 and not as_json):
        from tinsley.output.plots.checks import profile as draw

        output = output or free_path(Path("profile.pdf"))
        draw(result, found, output)
        say(f"Figure in {output}")
    tell_about({str(path): posterior})
    finish([posterior])
