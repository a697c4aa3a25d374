"""`tinsley sweep`."""

from pathlib import Path

import click

from tinsley.cli import storage
from tinsley.cli.options import PATH, json_option, listed, names_option
from tinsley.cli.reporting import finish, plain_errors, print_json, results_only, say
from tinsley.config.sweep_file import read_sweep
from tinsley.errors import InputError, choose, suggestion
from tinsley.output.run_folder import check_writable, save
from tinsley.output.sweep_table import comparisons, sweep_table
from tinsley.output.tables import FORMATS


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
def sweep_command(
    input_file: Path,
    output: Path | None,
    parameters: tuple[str, ...],
    form: str,
    force: bool,
    as_json: bool,
) -> None:
    """Fit each model to each combination of data, and print one table.

    A run that is already in its folder is not made again.
    """
    form, root = choose(form, FORMATS, "format"), output or Path("runs", input_file.stem)
    runs, stored = {}, {}
    with results_only():
        cells, shown = read_sweep(input_file)
        names = listed(parameters) or shown
        known = {
            n for c in cells for t in [c.job.model.target()] for n in (*t.prior.names, *t.derived)
        }
        for name in set(names or ()) - known:
            raise InputError(f"no run has '{name}' to show.{suggestion(name, known)}")
        for cell in cells:
            try:
                stored[cell.folder] = storage.finished_run(cell.job, root / cell.folder)
            except InputError:
                if not force:
                    raise
                check_writable(root / cell.folder, overwrite=True)
        for number, cell in enumerate(cells, 1):
            folder, posterior = root / cell.folder, stored.get(cell.folder)
            say(
                f"[{number}/{len(cells)}] {cell.model}, "
                f"{cell.combination}{': done before' * bool(posterior)}"
            )
            if posterior is None:
                posterior = storage.fitted(cell.job, folder)
                save(posterior, folder, overwrite=force)
            runs[cell.combination, cell.model] = posterior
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
