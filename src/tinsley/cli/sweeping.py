"""`tinsley sweep`."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from tinsley.cli.lasting import long_run_options
from tinsley.cli.options import PATH, json_option, listed, names_option
from tinsley.cli.reporting import finish, plain_errors, print_json, results_only, say
from tinsley.cli.storage import Place
from tinsley.config.input_file import Job
from tinsley.config.sweep_file import read_sweep
from tinsley.errors import InputError, Stopped, choose, suggestion
from tinsley.inference.fit import fit_with
from tinsley.inference.parallel.dispatch import POOL, each
from tinsley.inference.run import Circumstances
from tinsley.output.sweep_table import comparisons, sweep_table
from tinsley.output.tables import FORMATS
from tinsley.posterior.posterior import Posterior


@click.command("sweep")
@click.argument("input_file", metavar="INPUT", type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="The folder of the runs; by default runs/ and the file's name.",
)
@names_option
@click.option("--format", "form", default="text", help="text, markdown, csv or latex.")
@click.option("--force", is_flag=True, help="Replace the runs whose input has changed.")
@json_option
@plain_errors()
@long_run_options
def sweep_command(
    input_file: Path,
    output: Path | None,
    parameters: tuple[str, ...],
    form: str,
    force: bool,
    as_json: bool,
    circumstances: Circumstances,
) -> None:
    """Fit each model to each combination of data, and print one table.

    A run that is already in its folder is not made again.
    """
    form, root = choose(form, FORMATS, "format"), output or Path("runs", input_file.stem)
    with results_only():
        cells, shown = read_sweep(input_file)
        names = listed(parameters) or shown
        known = {
            n for c in cells for t in [c.job.model.target()] for n in (*t.prior.names, *t.derived)
        }
        for name in set(names or ()) - known:
            raise InputError(f"no run has '{name}' to show.{suggestion(name, known)}")
        places = [_place(cell.job, root / cell.folder, force) for cell in cells]
        titles = [f"{cell.model}, {cell.combination}" for cell in cells]
        found = _completed(places, titles, circumstances)
    runs = {(cell.combination, cell.model): run for cell, run in zip(cells, found, strict=True)}
    if as_json:
        weighed = comparisons(runs)
        rows = [
            {"data": key[0], "model": key[1], "folder": str(root / cell.folder)}
            | {
                "summary": run.summary().to_dict(),
                "comparison": (c := weighed.get(key)) and c.to_dict(),
            }
            for cell, (key, run) in zip(cells, runs.items(), strict=True)
        ]
        print_json({"runs": rows})
    else:
        click.echo(sweep_table(runs, names, form))
    say(f"The runs are in {root}")
    finish(runs.values())


def _place(job: Job, folder: Path, force: bool) -> Place:
    try:
        return Place(job, folder)
    except InputError:
        if not force:
            raise
        return Place(job, folder, force)


def _fitted(jobs: list[Job], index: int) -> Posterior:
    return fit_with(
        jobs[index].model, jobs[index].settings, Circumstances(progress=False)
    ).posterior


def _completed(places: list[Place], titles: list[str], how: Circumstances) -> list[Posterior]:
    """Quick runs go to the workers whole. The others take turns, and lend on their slow calls."""
    done: dict[int, Posterior] = {}

    def note(index: int, posterior: Posterior) -> None:
        done[index], before = posterior, places[index].answer
        say(f"[{len(done)}/{len(places)}] {titles[index]}{': done before' * bool(before)}")
        if not before:
            places[index].keep(posterior)
        if len(done) < len(places) and (how.stop.is_set() or time.monotonic() > how.deadline):
            raise Stopped

    quick = [
        index
        for index, place in enumerate(places)
        if POOL.get()
        and not (place.answer or place.resuming)
        and place.job.model.target().traits.batched
    ]
    for k, posterior in each(partial(_fitted, [place.job for place in places]), quick, "the sweep"):
        note(quick[k], posterior)
    for index, place in enumerate(places):
        if index not in done:
            note(index, place.answer or place.fit(replace(how, reuse=[*how.reuse, *done.values()])))
    return [done[index] for index in range(len(places))]
