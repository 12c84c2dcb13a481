"""`swarmcore new`."""

import shlex

import click

import swarmcore as sc
from swarmcore.cli.output import printable, reporting


@click.command()
@click.argument("name")
@click.option("--cython", is_flag=True, help="Add a compiled agent.")
@click.option("--folder", metavar="DIR", help="Where to write it; ./NAME by default.")
def new(name: str, cython: bool, folder: str | None) -> None:
    """Write a plugin package to start from, with a world called NAME."""
    with reporting(clear_stdout=True):
        made = sc.new_plugin(name, folder, cython=cython)
    commands = [*made.install, *(f"swarmcore {verb} {name}" for verb in ("check", "run", "view"))]
    if cython:
        commands.append(f"swarmcore run {name} --agents {made.agents[-1]}=400")
    rules = shlex.quote(str(made.folder / "src" / made.module))
    click.echo(printable(f"Wrote {made.folder}, with the world's code in {rules}. Next:\n"))
    for command in commands:
        click.echo(printable(f"  {command}"))
