"""`python -m tinsley`."""

from tinsley.cli.main import main

main(prog_name="tinsley")
