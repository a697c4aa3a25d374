"""The `tinsley` command. Each subcommand's module is loaded only when it is called."""

import importlib
import io
import sys

import click

from tinsley.version import __version__

_COMMANDS = {
    "run": ("running", "Fit a model: the posterior, the evidence and the best fit."),
    "check": ("running", "Validate an input, and print the model as understood."),
    "summary": ("reading", "Print the constraints of runs, or of other codes' chains."),
    "plot": ("plotting", "Draw triangles, marginals, bands, data or traces."),
    "export": ("reading", "Write GetDist's files."),
    "compare": ("judging", "Weigh models against each other."),
    "audit": ("judging", "Run a referee's checks, and write a report."),
    "profile": ("judging", "Give the profile likelihood of one or two parameters."),
    "sweep": ("sweeping", "Fit several models to several combinations of data."),
    "convert": ("converting", "Write our input for one of Cobaya's."),
    "data": ("data", "List the built-in data sets, or fetch their files."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            from tinsley.errors import suggestion

            ctx.fail(f"no such command '{cmd_name}'.{suggestion(cmd_name, _COMMANDS)}")
        module = importlib.import_module(f"tinsley.cli.{_COMMANDS[cmd_name][0]}")
        return getattr(module, f"{cmd_name}_command")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in _COMMANDS.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tinsley")
def main() -> None:
    """Bayesian inference for cosmology.

    Exit status: 0 done, 2 bad input, 3 not converged, 1 anything else.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
