"""`swarmcore crowd`, the group of the crowd's own commands."""

import click

from swarmcore_crowd.commands.import_drawing import import_


@click.group(commands=[import_])
def crowd() -> None:
    """Tools for evacuation studies."""
