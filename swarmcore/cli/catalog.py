"""`swarmcore list` and `swarmcore describe`."""

import math
from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.options import json_option
from swarmcore.cli.output import print_json, print_table, printable, reporting

MOST_NAMES = 12  # of a column's categories


@click.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the installed worlds and agents."""
    with reporting(clear_stdout=True):
        found = sc.list_plugins()
    if as_json:
        print_json(found)
    else:
        print_table(
            ["World", "Package", ""],
            [(w["name"], w["package"], w["summary"]) for w in found["worlds"]],
        )
        _print_agents(found["agents"])
    for problem in found["problems"]:
        click.echo(f"Warning: {printable(problem)}", err=True)


@click.command()
@click.argument("world")
@json_option
def describe(world: str, as_json: bool) -> None:
    """Show a world's parameters and metrics, and the agents that can join it."""
    with reporting(clear_stdout=True):
        found = sc.describe(world)
    if as_json:
        print_json(found)
        return
    click.echo(printable(f"{found['name']} ({found['package']})\n{found['description']}\n"))
    cast = ", ".join(f"{name}={count}" for name, count in found["default_agents"].items())
    populations = found["populations"] or []
    has_states = any(each["state_alone"] for each in populations)
    if cast or not has_states:
        click.echo(printable(f"Default agents: {cast or 'none'}"))
    time, metrics = found["meanings"]["time"], found["meanings"]["metrics"]
    if time["unit"]:
        click.echo(f"Unit of time: {time['unit']}")
    if time["description"]:
        click.echo(f"Time: {time['description']}")
    if found["default_until"] == math.inf:
        click.echo("Default end: when the world finishes")
    elif found["default_until"] is not None:
        click.echo(f"Default end: time {found['default_until']} {time['unit']}".rstrip())
    elif found["default_steps"] is not None:
        click.echo(f"Default end: {found['default_steps']} steps")
    if found["parameters"]:
        click.echo()
        print_table(
            ["Parameter", "Default", "Type", ""],
            [
                (
                    p["name"],
                    "required" if p["required"] else f"{p['default']!s:.40}",
                    p["type"],
                    p["description"],
                )
                for p in found["parameters"]
            ],
        )
    if metrics:
        click.echo()
        print_table(
            ["Metric", "Unit", ""], [(k, m["unit"], m["description"]) for k, m in metrics.items()]
        )
    columns = [(each["name"], column) for each in populations for column in each["columns"]]
    if columns and (has_states or any("categories" in column for _, column in columns)):
        click.echo()
        print_table(
            ["Population", "Column", "Default", "Type"],
            [(name, c["name"], c["default"], _type_of(c)) for name, c in columns],
        )
    if found["agents"]:
        _print_agents(found["agents"])


def _type_of(column: dict[str, Any]) -> str:
    names = column.get("categories")
    if names is None:
        return str(column["type"])
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return f"one of {', '.join(map(str, names[:MOST_NAMES]))}{more}"


def _print_agents(agents: list[dict[str, Any]]) -> None:
    click.echo()
    keys = ("name", "form", "actions", "package", "summary")
    print_table(
        ["Agent", "Form", "Written for", "Package", ""], [[a[k] for k in keys] for a in agents]
    )
