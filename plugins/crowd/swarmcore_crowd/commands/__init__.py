"""`swarmcore crowd`, the group of the crowd's own commands."""

import click


@click.group()
def crowd() -> None:
    """Tools for evacuation studies."""
