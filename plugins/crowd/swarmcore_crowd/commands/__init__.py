"""`swarmcore crowd`, the group of the crowd's own commands."""

import click

from swarmcore_crowd.commands.import_drawing import import_
from swarmcore_crowd.commands.report import report


@click.group(commands=[import_, report])
def crowd() -> None:
    """Tools for evacuation studies."""
