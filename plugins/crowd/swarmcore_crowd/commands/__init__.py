"""`swarmcore crowd`, the group of the crowd's own commands."""

import click

from swarmcore_crowd.commands.import_drawing import import_
from swarmcore_crowd.commands.report import report
from swarmcore_crowd.commands.verify import verify


@click.group(commands=[import_, report, verify])
def crowd() -> None:
    """Tools for evacuation studies."""
