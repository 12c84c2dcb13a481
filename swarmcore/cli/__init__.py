"""The `swarmcore` command: a thin layer over the library, and the only part that prints."""

import click

from swarmcore import __version__
from swarmcore.cli.calibrate import calibrate
from swarmcore.cli.catalog import describe, list_
from swarmcore.cli.check import check
from swarmcore.cli.group import Commands
from swarmcore.cli.new import new
from swarmcore.cli.options import read_settings
from swarmcore.cli.output import print_json, print_table, printable, reporting
from swarmcore.cli.plot import plot
from swarmcore.cli.profile import profile
from swarmcore.cli.render import render
from swarmcore.cli.run import resume, run
from swarmcore.cli.sensitivity import sensitivity
from swarmcore.cli.sweep import ending_on_sigterm, read_grid, sweep
from swarmcore.cli.view import view

# What the commands of plugins may use, to read options and to end as ours do.
__all__ = [
    "ending_on_sigterm",
    "main",
    "print_json",
    "print_table",
    "printable",
    "read_grid",
    "read_settings",
    "reporting",
]


@click.group(
    cls=Commands,
    commands=[
        list_,
        describe,
        run,
        resume,
        sweep,
        sensitivity,
        calibrate,
        plot,
        profile,
        render,
        view,
        check,
        new,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="swarmcore")
def main() -> None:
    """Run agent-based simulations. Try: swarmcore run flock"""
